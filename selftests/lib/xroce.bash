# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Daemons, devices, and verbs programs on them.

daemon_answers() {
	on "$1" rdmactl link show &>/dev/null
}

# daemon_start HOST [COMMAND...]: its name, for pid_of, log_of and stop, is xroced-HOST.
daemon_start() {
	spawn "xroced-$1" on "$1" "${2:-xroced}" "${@:3}"
	wait_until 10 daemon_answers "$1"
}

# device_add HOST [OPTION...]: xroce0 on eth0, with a daemon if there is none yet. Unless the
# options name a hook, HOOK=native, tc or generic does.
device_add() {
	local hook=${HOOK-} said

	[[ " ${*:2} " != *" xdp "* ]] || hook=
	[[ -e $WORK/pids/xroced-$1 ]] || daemon_start "$1"
	said=$(on "$1" rdmactl link add xroce0 netdev eth0 ${hook:+xdp "$hook"} "${@:2}" 2>&1) ||
		die "$said"
}

# devices_add [OPTION...]: on both a and b.
# shellcheck disable=SC2120
devices_add() {
	device_add a "$@"
	device_add b "$@"
}

TCX=$BUILD/selftests/tcx/tcx

# tc_programs HOST [NETDEV]: what runs at its ingress, by tcx or as a filter.
tc_programs() {
	on "$1" "$TCX" list "${2:-eth0}" || echo "$TCX failed"
	on "$1" tc filter show dev "${2:-eth0}" ingress
}

# tc_hook_remove HOST: behind the daemon's back.
tc_hook_remove() {
	on "$1" "$TCX" del eth0 || on "$1" tc filter del dev eth0 ingress
}

# verbs HOST PROGRAM...: "rdmactl run". ROUTE=direct or shared forces a route, and RUNNER=as_user
# drops privileges.
verbs() {
	"${RUNNER:-on}" "$1" rdmactl run ${ROUTE:+"--$ROUTE"} "${@:2}"
}

# query HOST JQ-FILTER ARGUMENT...: part of the answer of "rdmactl -j".
query() {
	local answer

	answer=$(on "$1" rdmactl -j "${@:3}") && jq -r "$2" <<<"$answer"
}

# counter HOST NAME: summed over the host's devices, and over processes live and gone.
counter() {
	query "$1" "map(.counters.$2 // error(\"no counter $2\")) | add" stat show
}

# counter_reaches HOST NAME VALUE: for wait_until.
counter_reaches() {
	(($(counter "$1" "$2") >= $3))
}

# gid_index HOST ADDRESS
gid_index() {
	query "$1" ".[] | select(.address == \"$2\") | .index" gid show
}

server_ready() {
	exited server || "${READY:-listening}" "$@"
}

# pair PROGRAM [ARGUMENT...]: run a server on a, then a client on b with the server's address as
# its last argument. Prints the client's output and then the server's; fails if either does.
#   SERVER, CLIENT  other hosts, or the same one
#   ADDRESS         what the client is given
#   SERVER_CPU, CLIENT_CPU  cores to stay on
#   READY           a command, given the host, that succeeds once the server is ready; by default
#                   that is when it listens on a TCP port, or on $PORT
pair() {
	local server=${SERVER:-a} status=0
	local address=${ADDRESS:-$(address_of "$server")}

	CPU=${SERVER_CPU-} spawn server verbs "$server" "$@"
	wait_until 20 server_ready "$server" "${PORT-}" || status=$?
	((status)) || CPU=${CLIENT_CPU-} verbs "${CLIENT:-b}" "$@" "$address" 2>&1 || status=$?
	((status)) || finish server 20 || status=$?
	stop server KILL
	log_of server
	return "$status"
}
