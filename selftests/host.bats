# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# xroce is a good guest: the host's traffic, its NIC and its processors.

load lib/test
load wire/sleeper

setup() {
	topology_pair
}

assert_tcp_flows() {
	wait_until 5 tcp_passes $(($(tcp_bytes) + 200000))
}

# assert_no_gap NAME: that ping had an answer to every request.
assert_no_gap() {
	stop "$1"
	run -0 awk -F 'icmp_seq=| ttl' '/bytes from/ && $2 != ++seen { print "lost", seen; exit }
		END { if (!seen) print "no answer" }' "$WORK/$1.log"
	assert_output ''
}

nic_state() {
	local host

	for host in a b; do
		ip_on "$host" -d address show
		on "$host" sh -c 'ethtool -k eth0; ethtool -l eth0; tc qdisc show; ip maddress show'
	done
}

# assert_idle NAME: once its timers have run out, it does not run at all.
assert_idle() {
	wait_until 5 rests "$1"
}

rests() {
	local before

	before=$(cpu_ns "$1")
	sleep 1
	(($(cpu_ns "$1") == before))
}

@test "ping and TCP go on through link add, traffic by each route, and link del" {
	needs_linux 6.6 tcx
	spawn ping4 on b ping -i 0.01 "$A4"
	spawn ping6 on b ping -i 0.01 "$A6"
	spawn tcp-server on a iperf3 -s
	wait_until 5 listening a 5201
	spawn tcp-client on b iperf3 -c "$A4" -t 100 -b 20M
	assert_tcp_flows

	devices_add
	assert_tcp_flows
	PORT=18515 ROUTE=direct run -0 pair ib_write_bw -F -n 2000
	PORT=18515 ROUTE=shared run -0 pair ib_write_bw -F -n 2000
	assert_tcp_flows
	on a rdmactl link del xroce0
	on b rdmactl link del xroce0
	assert_tcp_flows
	assert_no_gap ping4
	assert_no_gap ping6
}

@test "the tc hook comes and goes without a qdisc, whose coming and going would stop the netdev" {
	local before

	needs_linux 6.6 tcx
	before=$(on a tc qdisc show)
	devices_add xdp tc
	assert_equal "$(on a tc qdisc show)" "$before"

	run -0 pair ibv_rc_pingpong -g 0 -n 10
	assert_equal "$(ip_on a -j -s link show dev eth0 | jq '.[0].stats64.rx.dropped')" 0
}

@test "a stopped process that has the NIC's queues does not hold up the host" {
	needs_sockets veth
	devices_add xdp native
	ROUTE=direct spawn server verbs a ib_write_bw -F -n 10000000
	wait_until 10 listening a
	ROUTE=direct spawn client verbs b ib_write_bw -F -n 10000000 "$A4"
	wait_until 10 counter_reaches a rx_direct 1000
	kill -s STOP "$(pid_of server)"
	assert_pings b 20 0.01 "$A4"
}

@test "link del leaves the NIC as it was found, under any hook" {
	local before hook

	daemon_start a
	daemon_start b
	before=$(nic_state)
	for hook in native generic tc; do
		devices_add xdp "$hook"
		ROUTE=direct run -0 pair ibv_rc_pingpong -g 0 -n 10
		on a rdmactl link del xroce0
		on b rdmactl link del xroce0
		assert_equal "$(nic_state)" "$before"
	done
}

@test "a veth's default hook takes no offload from either end" {
	local before

	before=$(on a ethtool -k eth0 && on b ethtool -k eth0)
	HOOK='' devices_add
	assert_equal "$(on a ethtool -k eth0 && on b ethtool -k eth0)" "$before"
}

@test "an idle process with a connected QP uses no CPU, and nor does the daemon" {
	device_add a
	sleeper_start
	assert_idle sleeper
	assert_idle xroced-a
}

@test "a WRITE into a sleeping process lands, and it goes back to sleep" {
	local route

	device_add a
	for route in direct shared; do
		ROUTE=$route sleeper_start
		scapy_write
		wait_until 5 qp_received 16
		assert_idle sleeper
		run -0 sleeper_report
		assert_output "inside 16 outside 0 text 'written by scapy'"
		finish sleeper
	done
}

# The server of ib_write_bw waits in read() on its TCP socket for the whole run.
@test "WRITEs into a sleeping process complete" {
	devices_add
	run -0 pair ib_write_bw -F -n 100
	assert_counter a thread_wakeups '>' 0
}
