# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Who gets which route, and that all of them work side by side.

load lib/test
load wire/sleeper

# many COUNT: so many pairs at once, each of a user of its own if RUNNER is as_user.
many() {
	local i program=(ibv_rc_pingpong -g 0 -c -e -n 300)

	for ((i = 0; i < $1; i++)); do
		TEST_UID=$((60000 + i)) spawn "server$i" verbs a "${program[@]}" -p $((20000 + i))
	done
	for ((i = 0; i < $1; i++)); do
		wait_until 20 listening a $((20000 + i))
	done
	assert_number "$(query a 'map(.pid) | unique | length' res show qp)" == "$1"
	for ((i = 0; i < $1; i++)); do
		TEST_UID=$((60000 + i)) spawn "client$i" verbs b "${program[@]}" -p $((20000 + i)) "$A4"
	done
	for ((i = 0; i < $1; i++)); do
		finish "client$i"
		finish "server$i"
		refute grep 'invalid data' "$WORK/server$i.log"
	done
}

direct_is() {
	[[ $(query a '.[0].direct' link show) == "$1" ]]
}

@test "root takes the direct route unasked" {
	topology_pair
	devices_add
	run -0 pair ib_write_bw -F -n 2000
	assert_counter b tx_direct '>' 0
	assert_counter a rx_direct '>' "$(counter a rx_shared)"
}

@test "a user with no privilege takes the shared route unasked" {
	topology_pair
	devices_add
	RUNNER=as_user run -0 pair ib_write_bw -F -n 200
	assert_counter b tx_shared '>' 0
	assert_counter b tx_direct == 0
	assert_counter a rx_direct == 0
}

@test "--direct fails without CAP_NET_RAW" {
	topology_pair
	device_add a
	RUNNER=as_user ROUTE=direct run -1 verbs a ibv_devinfo
	assert_output --partial CAP_NET_RAW
	run ! as_user a env XROCE_ROUTE=direct rdmactl run ibv_rc_pingpong -g 0
	assert_output --partial CAP_NET_RAW
}

@test "--direct fails while another process has the queues, and works as soon as it is killed" {
	topology_pair
	devices_add
	ROUTE=direct sleeper_start
	assert_equal "$(query a '.[0].pid' link show)" "$(pid_of sleeper)"
	ROUTE=direct run -1 verbs a ibv_devinfo
	assert_output --partial 'direct route'

	stop sleeper KILL
	ROUTE=direct run -0 pair ibv_rc_pingpong -g 0 -c -n 100
	ROUTE=direct run -0 pair ibv_rc_pingpong -g 0 -c -n 100
	wait_until 5 direct_is free
}

@test "a process that only holds a QP leaves the direct route to one that sends" {
	topology_pair
	devices_add
	spawn idle verbs a ibv_rc_pingpong -g 0 -p 20000
	wait_until 10 listening a 20000
	PORT=18515 ROUTE=direct run -0 pair ibv_rc_pingpong -g 0 -c -n 100
}

@test "a second process works while the first has the queues" {
	topology_pair
	devices_add
	ROUTE=direct sleeper_start
	run -0 pair ibv_rc_pingpong -g 0 -c -n 100
	assert_counter a rx_shared '>=' 100
}

@test "ten unprivileged processes run at once on one NIC" {
	topology_pair
	devices_add
	RUNNER=as_user many 10
	assert_counter a rx_shared '>=' 3000
	assert_counter a rx_direct == 0
}

@test "a veth with four queues needs no tuning" {
	QUEUES=4 topology_pair
	devices_add
	assert_equal "$(query a '.[0].queues' link show)" 4
	ROUTE=direct run -0 pair ib_write_bw -F -q 16 -n 50
	ROUTE=shared run -0 pair ib_write_bw -F -q 16 -n 50
	many 6
	assert_counter a qp_errors == 0
	assert_counter b tx_tapped == 0
	assert_number "$(on a ethtool -S eth0 | grep -c 'rx_queue_._xdp_redirect: [1-9]')" '>' 1
}

@test "the tap is for a privileged process's RC frames, to this host or out of a veth" {
	topology_pair
	devices_add
	ROUTE=shared run -0 pair ibv_rc_pingpong -g 0 -c -n 100 -s 64
	ROUTE=direct run -0 pair ibv_uc_pingpong -g 0 -c -n 100 -s 64
	RUNNER=as_user CLIENT=b SERVER=b run -0 pair ibv_rc_pingpong -g 0 -c -n 100 -s 64
	assert_counter b tx_tapped == 0
	ROUTE=direct run -0 pair ibv_rc_pingpong -g 0 -c -n 100 -s 64
	assert_counter b tx_tapped '>=' 100
	CLIENT=b SERVER=b run -0 pair ibv_rc_pingpong -g 0 -c -n 100 -s 64
	assert_counter b tx_tapped '>=' 300
}

@test "a veth whose peer starts and stops taking XDP frames carries on" {
	local tapped

	topology_bridge
	devices_add
	ROUTE=direct spawn server verbs a ibv_rc_pingpong -g 0 -e -s 64 -n 100000000
	wait_until 10 listening a
	ROUTE=direct spawn client verbs b ibv_rc_pingpong -g 0 -e -s 64 -n 100000000 "$A4"
	wait_until 10 counter_reaches b tx_direct 100
	assert_counter b tx_tapped == 0

	on mid ethtool -K to-b gro on
	wait_until 10 counter_reaches b tx_tapped 100

	on mid ethtool -K to-b gro off
	tapped=$(counter b tx_tapped)
	wait_until 10 counter_reaches b tx_direct $(($(counter b tx_direct) + 100))
	assert_counter b tx_tapped == "$tapped"
}

@test "every route works where there is no /dev/net/tun" {
	topology_pair
	daemon_start_untapped a
	devices_add
	ROUTE=direct run -0 pair ibv_rc_pingpong -g 0 -c -n 100 -s 64
	CLIENT=a run -0 pair ibv_rc_pingpong -g 0 -c -n 100 -s 64
	assert_counter a tx_tapped == 0
}

@test "generic XDP carries both routes" {
	topology_pair
	devices_add xdp generic
	ROUTE=direct run -0 pair ibv_rc_pingpong -g 0 -c -n 100 -s 65536
	ROUTE=shared run -0 pair ibv_rc_pingpong -g 0 -c -n 100 -s 65536
}

@test "both routes cross a router, over IPv4 and IPv6" {
	local route

	topology_router
	devices_add
	for route in direct shared; do
		ROUTE=$route run -0 pair ib_write_bw -F -n 100 --hop_limit=64
		ROUTE=$route run -0 pair ib_read_bw -F -n 100 --hop_limit=64 -x "$(gid_index a "$A6")"
	done
}
