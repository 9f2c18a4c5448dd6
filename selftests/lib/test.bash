# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# What a BATS file loads: "load lib/test". Hosts made in setup or in a test go at its end, and hosts
# made in setup_file at the end of the file.

bats_require_minimum_version 1.5.0
bats_load_library bats-support
bats_load_library bats-assert

# shellcheck source=selftests/lib/all.bash
source "${BASH_SOURCE[0]%/*}/all.bash"

teardown() {
	sandbox_logs
	[[ ${WORK-} == "${FILE_WORK-}" ]] || sandbox_close
}

teardown_file() {
	sandbox_close
}

# A test inherits the sandbox that setup_file opened, if it opened one.
FILE_WORK=${WORK-}

# needs_linux VERSION WHAT: skip on an older kernel.
needs_linux() {
	printf '%s\n' "$1" "$(uname -r)" | sort -CV || skip "$2 needs Linux $1"
}

# needs_sockets jumbo|veth: skip unless this kernel's AF_XDP can carry such frames.
needs_sockets() {
	local -A since=([jumbo]=6.6 [veth]=6.3)

	needs_linux "${since[$1]}" "AF_XDP for $1 frames"
}

# assert_number VALUE OPERATOR VALUE: in the shell's arithmetic, as in assert_number "$n" '>=' 10.
assert_number() {
	[[ $1 =~ ^-?[0-9]+$ ]] || fail "expected a number, got '$1'" || return
	local claim="$1 $2 $3"

	((claim)) || fail "expected $claim"
}

# assert_pings HOST COUNT INTERVAL ADDRESS: each has an answer, which may be slow.
# shellcheck disable=SC2154
assert_pings() {
	run -0 on "$1" ping -c "$2" -i "$3" -w 30 "$4"
	assert_equal "$(grep -o 'icmp_seq=[0-9]*' <<<"$output" | sed -n "$2p")" "icmp_seq=$2"
}

# assert_counter HOST NAME OPERATOR VALUE
assert_counter() {
	assert_number "$(counter "$1" "$2")" "$3" "$4" || fail "counter $2 on $1"
}
