# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Running commands on a host, in the foreground or the background.

# on HOST COMMAND...: run as root, for at most $DEADLINE seconds, and on core $CPU if set.
on() {
	local command=(ip netns exec "$(netns "$1")" ${CPU:+taskset -c "$CPU"} "${@:2}")

	[[ -z ${spawning-} ]] || exec "${command[@]}"
	timeout --foreground -k 2 $((${DEADLINE:-60} * ${XROCE_PATIENCE:-1})) "${command[@]}"
}

# public PATH: the path of a copy that any user can read and run, wherever the checkout is.
public() {
	local copy=$WORK/public$1

	if [[ ! -e $copy ]]; then
		(umask 022 && mkdir -p "${copy%/*}")
		cp -r "$1" "$copy.$BASHPID"
		chmod -R a+rX "$copy.$BASHPID"
		mv -T "$copy.$BASHPID" "$copy" 2>/dev/null || true
	fi
	echo "$copy"
}

# as_user HOST COMMAND...: as "on", for user $TEST_UID with no capability. Arguments that name
# files of the checkout or the build are replaced by public copies.
as_user() {
	local host=$1 uid=${TEST_UID:-65534} command=() word bin
	shift

	public "$BUILD/lib" >/dev/null
	bin=$(public "$BUILD/bin")
	for word; do
		[[ -f $word && ($word == "$ROOT"/* || $word == "$BUILD"/*) ]] && word=$(public "$word")
		command+=("$word")
	done
	on "$host" setpriv --reuid "$uid" --regid "$uid" --clear-groups --inh-caps=-all \
		env -C / HOME=/ PATH="$bin:/usr/bin:/bin:/usr/sbin:/sbin" "${command[@]}"
}

# spawn NAME RUNNER HOST COMMAND...: run in the background, with the output in $WORK/NAME.log.
# RUNNER is on, as_user or verbs. The recorded pid is that of the command itself.
spawn() {
	local name=$1 spawning=1
	shift

	: >"$WORK/$name.log"
	"$@" >>"$WORK/$name.log" 2>&1 </dev/null 3>&- 4>&- &
	echo $! >"$WORK/pids/$name"
}

pid_of() {
	echo "$(<"$WORK/pids/$1")"
}

log_of() {
	cat "$WORK/$1.log"
}

# exited NAME: a zombie counts, since its parent may be another shell.
exited() {
	local stat

	{ read -r stat <"/proc/$(pid_of "$1")/stat"; } 2>/dev/null || return 0
	[[ ${stat##*) } == Z* ]]
}

# finish NAME [SECONDS]: wait for it and return its status, in the shell that spawned it.
finish() {
	local pid

	wait_until "${2:-${DEADLINE:-60}}" exited "$1" || return
	pid=$(pid_of "$1")
	rm "$WORK/pids/$1"
	wait "$pid"
}

# stop NAME [SIGNAL]: end it, whatever its status.
stop() {
	[[ -e $WORK/pids/$1 ]] || return 0
	{
		exited "$1" || kill -s "${2:-TERM}" "$(pid_of "$1")" || true
		wait_until 5 exited "$1" || kill -s KILL "$(pid_of "$1")" || true
		finish "$1" 5 || true
	} 2>/dev/null
}

# wait_log NAME REGEX [SECONDS]
wait_log() {
	wait_until "${3:-10}" grep -Eq -- "$2" "$WORK/$1.log"
}

# listening HOST PORT: on TCP. With no port, on any.
listening() {
	[[ -n $(ss -N "$(netns "$1")" -Hltn ${2:+sport = ":$2"}) ]]
}

# cpu_ns NAME: the processor time that its threads have used.
cpu_ns() {
	awk '{ sum += $1 } END { printf "%.0f\n", sum }' "/proc/$(pid_of "$1")"/task/*/schedstat
}
