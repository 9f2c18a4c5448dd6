# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Bash completion for rdmactl, which itself says what may come next.

_rdmactl() {
	local word current=${COMP_WORDS[COMP_CWORD]}

	COMPREPLY=()
	while IFS= read -r word; do
		case $word in
		:file)
			compopt -o default 2>/dev/null
			;;
		:program)
			mapfile -t -O ${#COMPREPLY[@]} COMPREPLY < <(compgen -c -- "$current")
			;;
		"$current"*)
			printf -v 'COMPREPLY[${#COMPREPLY[@]}]' %q "$word"
			;;
		esac
	done < <("$1" complete -- "${COMP_WORDS[@]:1:COMP_CWORD-1}" 2>/dev/null)
}

complete -F _rdmactl rdmactl
