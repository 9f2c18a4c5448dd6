# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Traffic between the processes of one host, which goes through shared memory.

load lib/test
load cm/cm
load soak/transfer

TRAFFIC=$BUILD/selftests/verbs/traffic

setup() {
	topology_pair
	device_add a
}

# pairs_of NAME: how many it has mapped for writing.
pairs_of() {
	grep -c 'rw-s .*xroce-pair' "/proc/$(pid_of "$1")/maps" || true
}

has_no_pairs() {
	(($(pairs_of "$1") == 0))
}

@test "two users exchange checked RC, UC and UD traffic, and none of it touches a netdev" {
	local type

	for type in rc uc ud; do
		TEST_UID=60001 RUNNER=as_user spawn server verbs a "$TRAFFIC" -c "$type" -D 1
		wait_until 10 listening a
		TEST_UID=60002 RUNNER=as_user run -0 verbs a "$TRAFFIC" -c "$type" -D 1 "$A4"
		finish server
	done
	assert_counter a rx_local '>' 1000
	assert_counter a tx_shared == 0
	assert_counter a rx_shared == 0
	assert_number "$(on a cat /sys/class/net/eth0/statistics/tx_packets)" '<' 100
}

@test "the first datagram to a new peer is not lost" {
	CLIENT=a run -0 pair ibv_ud_pingpong -g 0 -c -n 10 -s 1024
	CLIENT=a run -0 pair ibv_ud_pingpong -g "$(gid_index a "$A6")" -c -e -n 10 -s 1024
}

@test "a connection outlives xroced" {
	transfer_start data a
	stop xroced-a KILL
	transfer_ends_whole data
}

@test "a peer that is stopped holds up no other, and goes on where it was" {
	transfer_start data a
	kill -s STOP "$(pid_of data-far)"
	PORT=18515 CLIENT=a run -0 pair ibv_rc_pingpong -g 0 -c -n 100
	kill -s CONT "$(pid_of data-far)"
	transfer_ends_whole data
}

@test "a peer that is killed is as silent as over a wire, and its pair is let go" {
	spawn server verbs a ibv_rc_pingpong -g 0 -e -n 100000000
	wait_until 10 listening a
	spawn client verbs a ibv_rc_pingpong -g 0 -e -n 100000000 "$A4"
	wait_until 10 counter_reaches a rx_local 100
	assert_number "$(pairs_of server)" '>=' 1
	kill -s STOP "$(pid_of server)"
	stop client KILL
	kill -s CONT "$(pid_of server)"
	wait_until 10 eval 'exited server || has_no_pairs server'

	transfer_start data a -u "$IMPATIENT"
	stop data-far KILL
	transfer_fails data
}

addresses_of() {
	query a 'map(.address) | join(" ")' gid show "$1"
}

@test "a device on lo is every user's, outlives xroced, and has the addresses that no other has" {
	on a rdmactl link add xroce1 netdev lo
	assert_equal "$(addresses_of xroce1)" '127.0.0.1 ::1'
	on a rdmactl link del xroce0
	assert_regex "$(addresses_of xroce1)" "^127.0.0.1 ::1 $A4 $A6 "
	stop xroced-a KILL
	daemon_start a

	TEST_UID=60001 RUNNER=as_user cm_server rping -s -a 127.0.0.1 -V -C 10
	TEST_UID=60002 RUNNER=as_user CLIENT=a cm_client rping -c -a 127.0.0.1 -V -C 10
	assert_equal "$(on a ss -Hlun)" ''
	on a rdmactl link del xroce1
	assert_equal "$(tc_programs a lo)" ''
}
