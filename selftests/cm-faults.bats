# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The connection manager when messages are lost, peers are absent and things are taken away.

load lib/test
load cm/cm

setup() {
	topology_bridge
	devices_add
}

# lose_first ATTRIBUTE: the first CM message of that kind from each host, after the UDP header,
# the BTH and the DETH.
lose_first() {
	drop_start "@th,104,24 1 @th,232,8 7 @th,352,16 $1 numgen inc mod 1000000 0"
}

# send_mads KIND: from b, to port 7000 of a.
send_mads() {
	on b "$ROOT/selftests/cm/mads.py" "$(on a cat /sys/class/net/eth0/address)" "$B4" "$A4" 7000 "$1"
}

restart_daemon() {
	stop "xroced-$1" KILL
	daemon_start "$1"
}

@test "each message of a connection may be lost" {
	local attribute

	for attribute in 0x10 0x13 0x14 0x15 0x16; do
		lose_first "$attribute"
		cmatose_pair ucmatose "$A4"
		assert_number "$(loss_count)" '>=' 1
		loss_stop
		lose_first "$attribute"
		rping_pair "$A4"
		loss_stop
	done
}

@test "each message of a datagram service may be lost" {
	local attribute

	for attribute in 0x17 0x18; do
		lose_first "$attribute"
		cmatose_pair udaddy "$A4"
		assert_number "$(loss_count)" == 1
		loss_stop
	done
}

@test "a closed port is rejected, at once or after a lost REJ" {
	run -1 verbs b "$PEER" connect "$A4" 7000
	assert_line 'RDMA_CM_EVENT_REJECTED 8'
	assert_counter a cm_no_listener '>=' 1
	lose_first 0x12
	run -1 verbs b "$PEER" connect "$A4" 7000
	assert_line 'RDMA_CM_EVENT_REJECTED 8'
	assert_number "$(loss_count)" == 1
}

@test "a stopped server is waited for past the timeout, though an MRA is lost" {
	cm_server "$PEER" listen "$A4" 7000
	kill -s STOP "$(pid_of server)"
	lose_first 0x11
	XROCE_CM_TIMEOUT_MS=1000 spawn client verbs b "$PEER" connect "$A4" 7000
	wait_until 10 counter_reaches b cm_rx_mra 4
	kill -s CONT "$(pid_of server)"
	wait_log client 'ESTABLISHED 0'
	assert_number "$(loss_count)" == 1
}

@test "an address that does not answer, or has no route, is an error in the time asked for" {
	run -1 verbs b "$PEER" -w 200 connect 192.0.2.99 7000
	assert_output 'RDMA_CM_EVENT_ADDR_ERROR -110'
	run -1 verbs b "$PEER" connect 198.51.100.1 7000
	assert_output 'RDMA_CM_EVENT_ADDR_ERROR -101'
}

@test "a silent peer is unreachable in the time asked for" {
	drop_start '' b
	XROCE_CM_TIMEOUT_MS=300 DEADLINE=10 run -1 verbs b "$PEER" connect "$A4" 7000
	assert_line 'RDMA_CM_EVENT_UNREACHABLE -110'
	XROCE_CM_TIMEOUT_MS=soon run -1 verbs b "$PEER" connect "$A4" 7000
	assert_line --partial 'XROCE_CM_TIMEOUT_MS is "soon", not a number of milliseconds'
}

@test "a port is one process's, and a low one is root's" {
	cm_server "$PEER" listen 0.0.0.0 1023
	run -1 verbs a "$PEER" listen "$A4" 1023
	assert_output --partial 'Address already in use'
	RUNNER=as_user run -1 verbs a "$PEER" listen "$A4" 1022
	assert_output --partial 'Permission denied'
	RUNNER=as_user spawn user verbs a "$PEER" listen 0.0.0.0 7000
	wait_log user listening
	TEST_UID=65533 RUNNER=as_user run -1 verbs a "$PEER" listen "$A4" 7000
	assert_output --partial 'Address already in use'
}

@test "a killed process's peer is disconnected, and its port is free" {
	peers_connect
	stop server KILL
	finish client 10
	wait_log client 'DISCONNECTED 0'
	peers_connect
	stop client KILL
	wait_log server 'DISCONNECTED 0'
}

@test "hosts with different MTUs connect at the smaller, or say which they have" {
	ip_on a link set eth0 mtu 1000
	peers_connect
	wait_log client 'path MTU 512'
	wait_log xroced-a "$B4 asked for path MTU 1024, but the most here is 512"
	run -1 verbs b "$PEER" -m 1024 connect "$A4" 7000
	assert_line --partial 'refuses path MTU 1024, and can do 512'
	assert_line 'RDMA_CM_EVENT_REJECTED 26'
	stop server
	rping_pair "$A4" -S 4000
	SERVER=b CLIENT=a rping_pair "$B4" -S 4000
}

@test "bad MADs are counted, an unknown Get is refused, and QP1 goes on" {
	send_mads bad
	wait_until 5 counter_reaches a cm_refused_mads 1
	assert_counter a cm_drop_malformed == 4
	assert_counter a cm_drop_unsupported == 2
	wait_until 5 counter_reaches b cm_drop_unsupported 1
	rping_pair "$A4"
}

@test "a flood of REQs is held to the backlog, and spares a connection" {
	cm_server "$PEER" -b 8 listen "$A4" 7000
	spawn client verbs b "$PEER" connect "$A4" 7000
	wait_log server 'path MTU'
	kill -s STOP "$(pid_of server)"
	send_mads flood
	wait_until 5 counter_reaches a cm_drop_backlog 192
	assert_equal "$(cm_ids a REQ_RCVD)" 8
	kill -s CONT "$(pid_of server)"
	client_disconnects
}

@test "an address that goes, and a device that goes, are events" {
	peers_connect
	ip_on a address del "$A4/24" dev eth0
	wait_log server ADDR_CHANGE
	address_add a eth0 "$A4/24"
	on b rdmactl link del xroce0
	wait_log client DEVICE_REMOVAL
	wait_log server 'DISCONNECTED 0'
	on a rdmactl link del xroce0
	wait_log server DEVICE_REMOVAL
}

@test "listeners and connections outlive both daemons" {
	peers_connect
	restart_daemon a
	restart_daemon b
	wait_until 10 cm_ids_are a ESTABLISHED 1
	wait_until 10 cm_ids_are b ESTABLISHED 1
	client_disconnects
	spawn client verbs b "$PEER" connect "$A4" 7000
	wait_log client 'ESTABLISHED 0'
}

@test "a connection in timewait leaves it, though its daemon is killed" {
	peers_connect
	kill -s USR1 "$(pid_of client)"
	wait_log server 'DISCONNECTED 0'
	restart_daemon a
	wait_log server TIMEWAIT_EXIT
}

@test "the next daemon disconnects the peers of a dead process, and waits for a stopped one" {
	peers_connect
	spawn stopped verbs b "$PEER" connect "$A4" 7000
	wait_until 10 cm_ids_are a ESTABLISHED 2
	kill -s STOP "$(pid_of stopped)"
	stop xroced-b KILL
	stop client KILL
	daemon_start b
	wait_log server 'DISCONNECTED 0'
	assert_equal "$(cm_ids a ESTABLISHED)" 1
	stop stopped KILL
	wait_until 10 cm_ids_are a ESTABLISHED 0
}

@test "the next daemon disconnects a dead server's clients" {
	peers_connect
	stop xroced-a KILL
	stop server KILL
	daemon_start a
	finish client 10
	wait_log client 'DISCONNECTED 0'
}

user_listens() {
	RUNNER=as_user spawn user verbs a "$PEER" listen "$A4" "$1"
	wait_log user 'listening|in use'
	grep -q listening "$WORK/user.log"
}

@test "a new daemon holds listeners' ports for their user, and a dead one's only for a while" {
	cm_server "$PEER" listen 0.0.0.0 7000
	spawn dead verbs a "$PEER" listen "$A4" 7001
	wait_log dead listening
	kill -s STOP "$(pid_of server)"
	stop xroced-a KILL
	stop dead KILL
	daemon_start a
	refute user_listens 7000
	refute user_listens 7001
	kill -s CONT "$(pid_of server)"
	spawn client verbs b "$PEER" connect "$A4" 7000
	wait_log client 'ESTABLISHED 0'
	wait_until 20 user_listens 7001
}

@test "what is asked while there is no daemon is done by the next" {
	peers_connect
	stop xroced-a KILL
	spawn second verbs b "$PEER" connect "$A4" 7000
	wait_log second ROUTE_RESOLVED
	daemon_start a
	wait_log second 'ESTABLISHED 0'
	stop xroced-b KILL
	kill -s USR1 "$(pid_of client)"
	daemon_start b
	finish client 20
	wait_log server 'DISCONNECTED 0'
}

@test "handshakes go on when a daemon is killed in their midst" {
	cm_server "$PEER" listen "$A4" 7000
	drop_start "@th,352,16 0x13" a
	spawn client verbs b "$PEER" connect "$A4" 7000
	wait_until 10 cm_ids_are a REP_SENT 1
	restart_daemon a
	restart_daemon b
	loss_stop
	wait_log client 'ESTABLISHED 0'
	wait_log server 'ESTABLISHED 0'
	assert_equal "$(log_of server | grep -c CONNECT_REQUEST)" 1
	client_disconnects
}
