# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# A sandbox is the scratch folder $WORK, and every host and process that is recorded in it. State
# is kept in files, so that subshells and later tests of the same file all see it.

ROOT=$(realpath "${BASH_SOURCE[0]%/*}/../..")
BUILD=$(realpath -m "${XROCE_BUILD:-$ROOT/build}")
export ROOT BUILD PATH=$BUILD/bin:$PATH:/usr/sbin:/sbin

# die MESSAGE...: explain on stderr, and fail.
die() {
	echo "$*" >&2
	return 1
}

# Open the sandbox unless it is open. Making a host does this too.
sandbox_open() {
	[[ -d ${WORK-} && $WORK == /tmp/xroce.* ]] && return
	WORK=$(mktemp -d /tmp/xroce.XXXXXX)
	export WORK XROCE_LOG=$WORK/xroced.log
	chmod 755 "$WORK"
	mkdir "$WORK"/{hosts,pids}
}

# End every process and remove every host. Call it from teardown, teardown_file or an EXIT trap.
sandbox_close() {
	[[ -d ${WORK-} && $WORK == /tmp/xroce.* ]] || return 0
	local path

	for path in "$WORK"/pids/*; do
		[[ ! -e $path ]] || stop "${path##*/}" KILL
	done
	for path in "$WORK"/hosts/*; do
		[[ ! -e $path ]] || host_del "${path##*/}"
	done
	rm -rf "$WORK"
	unset WORK
}

# Print the end of every background process's output. BATS shows it only if the test fails.
sandbox_logs() {
	local log

	for log in "${WORK:-/nonexistent}"/*.log; do
		[[ ! -s $log ]] || tail -v -n 25 "$log"
	done
}

# wait_until SECONDS COMMAND...: repeat the command until it succeeds, or fail at the deadline.
wait_until() {
	local limit=$1 deadline=$((${EPOCHREALTIME/[.,]/} + $1 * ${XROCE_PATIENCE:-1} * 1000000))
	shift

	until "$@"; do
		((${EPOCHREALTIME/[.,]/} < deadline)) || die "not within $limit s: $*" || return
		sleep 0.02
	done
}
