# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Programs that connect by IP address.

load lib/test
load cm/cm

perftest_with_cm() {
	local server=${SERVER:-a} program

	for program in "ib_write_bw" "ib_send_lat" "ib_read_bw -q 2" "ib_send_bw -c UD -s 512"; do
		wait_until 10 cm_ids_are "$server" LISTEN 0
		# shellcheck disable=SC2086
		READY=cm_listens run -0 pair $program -R -F -n 50
		assert_line --regexp 'rdma_cm QPs.*: ON'
		assert_line --regexp '^ *[0-9]+ +50 |^ *[0-9]+ +100 '
	done
}

@test "librdmacm's examples run over IPv4" {
	topology_pair
	devices_add
	stock_programs "$A4"
	assert_counter a cm_established '>=' 207
	wait_until 10 cm_is_empty a
	wait_until 10 cm_is_empty b
}

@test "librdmacm's examples run over IPv6" {
	topology_pair
	devices_add
	stock_programs "$A6"
}

@test "librdmacm's examples run through a router, over both families" {
	topology_router
	devices_add
	stock_programs "$A4"
	rping_pair "$A6"
	cmatose_pair udaddy "$A6"
}

@test "librdmacm's examples run on one host" {
	topology_pair
	device_add a
	CLIENT=a stock_programs "$A4"
	CLIENT=a rping_pair 127.0.0.1
	CLIENT=a rping_pair ::1
}

@test "librdmacm's examples run for an unprivileged user" {
	topology_pair
	devices_add
	RUNNER=as_user stock_programs "$A4"
}

@test "perftest connects by the CM: directly, on one host and unprivileged" {
	topology_pair
	devices_add
	perftest_with_cm
	CLIENT=a READY=cm_listens run -0 pair ib_write_bw -R -F -n 50
	RUNNER=as_user READY=cm_listens run -0 pair ib_write_bw -R -F -n 50
}

@test "perftest connects by the CM through a router" {
	topology_router
	devices_add
	READY=cm_listens run -0 pair ib_write_bw -R -F -n 50
}

@test "a persistent rping serves several clients at once, on a wildcard of both families" {
	topology_pair
	devices_add
	cm_server rping -s -P -V -a ::
	# rping keeps a request in one variable, so the next must not come before it has been accepted.
	spawn lasting verbs b rping -c -V -a "$A4"
	wait_until 10 cm_ids_are a ESTABLISHED 1
	run -0 verbs b rping -c -V -C 10 -a "$A6"
	run -0 verbs a rping -c -V -C 10 -a "$A4"
	run ! exited lasting
	assert_counter a cm_established == 4
}

@test "link-local addresses connect" {
	local address

	topology_pair
	devices_add
	address=$(query a 'map(.address | select(startswith("fe80")))[0]' gid show)
	rping_pair "$address%eth0"
}

@test "two devices of one host connect to each other" {
	topology_pair
	cable a eth1 b eth1
	address_add a eth1 198.51.100.1/24
	device_add a
	on a rdmactl link add xroce1 netdev eth1
	cm_server rping -s -V -C 10 -a 198.51.100.1
	CLIENT=a cm_client rping -c -V -C 10 -I "$A4" -a 198.51.100.1
}

@test "the library's calls keep their contracts" {
	topology_pair
	device_add a
	run -0 verbs a "$BUILD/selftests/cm/api"
	wait_until 10 cm_is_empty a
}

@test "a user has a quota, and cannot offer root's QP" {
	topology_pair
	devices_add
	peers_connect
	RUNNER=as_user run -0 verbs a "$BUILD/selftests/cm/api" "$(query a '.[0].lqpn' res show qp)"
	client_disconnects
}

@test "the connection tests of rdma-core's suite pass, and none skips" {
	local tests=(sync_traffic async_traffic async_reject_traffic async_traffic_external_qp
		async_udp_traffic async_read async_write)

	topology_pair
	device_add a
	cp -r /usr/share/doc/rdma-core/tests "$WORK/tests"
	gunzip -r "$WORK/tests"
	run -0 verbs a /usr/bin/python3 "$WORK/tests/run_tests.py" --dev xroce0 -v \
		"${tests[@]/#/tests.test_rdmacm.CMTestCase.test_rdmacm_}"
	assert_line --regexp "^Ran ${#tests[@]} tests"
	assert_line OK
}

@test "res show cm_id lists listeners and connections, to their owners and to root" {
	topology_pair
	devices_add
	peers_connect
	run -0 query a '.[] | "\(.state) \(.link) \(.ps) \(.src) \(.sport) \(.dst) \(.pid)"' \
		res show cm_id port 7000
	assert_output "LISTEN xroce0 TCP $A4 7000 null $(pid_of server)
ESTABLISHED xroce0 TCP $A4 7000 $B4 $(pid_of server)"
	assert_equal "$(query a '.[1].rqpn' res show cm_id)" "$(query b '.[0].lqpn' res show qp)"
	run -0 as_user a rdmactl -j res show cm_id
	assert_output --regexp '^\[\s*\]$'
}
