# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Members of multicast groups, for the tests and the benchmark.

MEMBER=$BUILD/selftests/mcast/member

# local_address HOST GROUP: the host's address of the group's family.
local_address() {
	if [[ $2 == *:* ]]; then address_of "$1" 6; else address_of "$1" 4; fi
}

# member NAME HOST GROUP [OPTION...]: in the background; returns once it has joined.
member() {
	spawn "$1" verbs "$2" "$MEMBER" "${@:4}" "$(local_address "$2" "$3")" "$3"
	wait_log "$1" '^ready|^member:' 30
	! grep '^member:' "$WORK/$1.log"
}

# send HOST GROUP COUNT [OPTION...]: as a send-only member, unless an option says otherwise.
send() {
	verbs "$1" "$MEMBER" -j sendonly -s "$3" "${@:4}" "$(local_address "$1" "$2")" "$2"
}

# received NAME COUNT...: it ends, and its QPs have had so many messages, each once and whole.
received() {
	finish "$1" 20
	grep -qx "received ${*:2} duplicates 0 corrupt 0" "$WORK/$1.log" || die "$1: $(log_of "$1")"
}

# received_nothing NAME
received_nothing() {
	kill "$(pid_of "$1")"
	received "$1" 0
}

# counts HOST [GROUP]: for each group its four counts, in the order of the JoinState's bits.
counts() {
	query "$1" 'map(.counts[]) | join(" ")' mcast show "${@:2}"
}

# counts_are HOST GROUP COUNTS: for wait_until.
counts_are() {
	[[ $(counts "$1" "$2") == "$3" ]]
}

# kernel_is_in HOST GROUP
kernel_is_in() {
	ip_on "$1" maddress show dev eth0 | grep -Eq "inet6? +$2( |$)"
}

not() {
	! "$@"
}
