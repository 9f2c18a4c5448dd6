# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# xroce on host a, against Linux's Soft-RoCE in a guest. In a run of "traffic" each side is both
# requester and responder, and checks every byte.

load ../lib/test
load ../cm/cm
load guest

TRAFFIC=$BUILD/selftests/verbs/traffic
ROUTES=(direct shared)

setup_file() {
	MTU=4200 topology_guest
	device_add a
	guest sh -ec 'modprobe -a rdma_rxe rdma_ucm veth 8021q; rdma link add rxe0 type rxe netdev eth0'
	RXE_GID4=$(wait_until 10 rxe_gid rxe0 "$B4")
	RXE_GID6=$(wait_until 10 rxe_gid rxe0 "$B6")
	export RXE_GID4 RXE_GID6
}

setup() {
	needs_sockets jumbo
}

teardown() {
	sandbox_logs
	stop server KILL
	stop capture
	rm -f "$WORK"/{server,capture,tshark}.log
	loss_stop 2>/dev/null || true
}

# traffic FAMILY OPTION...: for a second. An emulated peer can be slow to answer. No message is
# empty, since Soft-RoCE fails on a READ that is repeated after an empty one.
# See docs/guide/interop.md.
traffic() {
	local own=A$1 theirs=RXE_GID$1 options=(-D 1 -q 2 -t 8 -z 1 -s 16384 -u 16 "${@:2}")

	echo "${ROUTE-} IPv$1 ${*:2}"
	spawn server verbs a "$TRAFFIC" -g "$(gid_index a "${!own}")" "${options[@]}"
	wait_until 20 server_ready a
	run -0 guest "$TRAFFIC" -d rxe0 -g "${!theirs}" "${options[@]}" "${!own}"
	finish server 20
}

# by_each_route COMMAND...
by_each_route() {
	local route before

	for route in "${ROUTES[@]}"; do
		before=$(counter a "tx_$route")
		ROUTE=$route "$@"
		assert_counter a "tx_$route" '>' "$before"
	done
}

rc_traffic() {
	traffic "$@"
	assert_all_operations
}

@test "RC: SEND, WRITE, READ and atomics, by both routes, over IPv4 and IPv6" {
	by_each_route rc_traffic 4
	by_each_route rc_traffic 6
	assert_counter a drop_icrc == 0
}

@test "empty SENDs and WRITEs" {
	traffic 4 -o send,write,write-imm -z 0 -s 2
}

@test "UC and UD, by both routes, over IPv4 and IPv6" {
	local type family

	for type in uc ud; do
		for family in 4 6; do
			by_each_route traffic "$family" -c "$type"
		done
	done
}

@test "each path MTU from 256 to 2048; the other tests use 4096" {
	local mtu

	run -0 guest ibv_devinfo -d rxe0
	assert_line --regexp 'active_mtu:.*4096'
	for mtu in 256 512 1024 2048; do
		by_each_route rc_traffic 4 -m "$mtu" -s $((4 * mtu + 3))
	done
}

@test "Soft-RoCE never sees an extension" {
	local segmented

	segmented=$(counter a tx_segmented) # UC and UD may have sent standard packets in GSO batches
	capture_start "udp dst port 4791 and src host $A4"
	by_each_route traffic 4 -m 1024
	capture_stop
	assert_counter a qps_extended == 0
	assert_counter a tx_bundles == 0
	assert_counter a tx_segmented == "$segmented"

	# Standard RC packets within the path MTU and with no UDP checksum, but for a vendor-class Get,
	# and the Send of that class that xroced adds when it answers for a starved process.
	run -0 capture_fields 'infiniband.bth.opcode <= 20' frame.number
	assert_number "${#lines[@]}" '>' 100
	run -0 capture_fields '!(infiniband.bth.opcode <= 20 && udp.checksum == 0 && ip.len <= 1120)' \
		infiniband.bth.opcode infiniband.bth.destqp infiniband.mad.mgmtclass infiniband.mad.method
	assert_line $'100\t0x000001\t0x0f\t0x01'
	run -1 grep -Evx $'100\t0x000001\t0x0f\t0x0[13]' <<<"$output"
}

# Under loss, Soft-RoCE spoils a READ that follows a SEND or a WRITE. See docs/guide/interop.md.
@test "RC recovers from 1% loss in both directions, by both routes" {
	local operations

	loss_start 1
	for operations in send,write,write-imm read; do
		by_each_route traffic 4 -D 2 -m 1024 -o "$operations,fetch-add,compare-swap"
		assert_line --regexp "${operations##*,} [1-9].* compare-swap [1-9]"
	done
	assert_number "$(loss_count)" '>' 5
}

# Soft-RoCE takes a retry_cnt of 7 for endless, so its own count shows what kept it waiting.
@test "Soft-RoCE waits on xroced's RNR NAKs for a process that is stopped, and then goes on" {
	local options=(-D 3 -q 2 -t 8 -z 1 -s 16384 -u 15) before

	before=$(counter a stand_in_naks)
	spawn server verbs a "$TRAFFIC" "${options[@]}"
	wait_until 20 server_ready a
	spawn client guest "$TRAFFIC" -d rxe0 -g "$RXE_GID4" "${options[@]}" "$A4"
	wait_log server '^connected' 30
	kill -s STOP "$(pid_of server)"
	wait_until 30 counter_reaches a stand_in_naks $((before + 4))
	kill -s CONT "$(pid_of server)"
	finish server 30
	finish client 30
	run -0 guest cat /sys/class/infiniband/rxe0/ports/1/hw_counters/rcvd_rnr_err
	assert_number "$output" '>=' 2
}

# perftest sets each side's max_rd_atomic to the other's max_qp_rd_atom, unchecked.
@test "ib_read_lat and ib_atomic_lat need no option for depth, and ask the peer for no more than 16" {
	local program

	for program in ib_read_lat ib_atomic_lat; do
		spawn server verbs a "$program" -F -n 20
		wait_until 20 server_ready a
		run -0 guest "$program" -F -n 20 -d rxe0 -x "$RXE_GID4" "$A4"
		assert_line --regexp 'Outstand reads +: 128$'
		finish server 20
		assert_regex "$(log_of server)" 'Outstand reads +: 16'
	done
}

rxe_listens() {
	exited server || guest rdma res show cm_id | grep -q LISTEN
}

# cm_both_ways FAMILY PROGRAM SERVER-OPTIONS CLIENT-OPTIONS: each ends where the address goes.
cm_both_ways() {
	local own=A$1 theirs=B$1 server client

	echo "$ROUTE IPv$1 $2"
	read -ra server <<<"$2 $3"
	read -ra client <<<"$2 $4"
	cm_server "${server[@]}" "${!own}"
	run -0 guest "${client[@]}" "${!own}"
	finish server 20

	spawn server guest "${server[@]}" "${!theirs}"
	wait_until 20 rxe_listens
	CLIENT=a cm_client "${client[@]}" "${!theirs}"
}

cm_programs() {
	cm_both_ways "$1" rping '-s -V -C 10 -S 9000 -a' '-c -V -v -C 10 -S 9000 -a'
	assert_line --partial 'rdma-ping-9: '
	cm_both_ways "$1" ucmatose '-c 2 -b' '-c 2 -s'
	assert_line 'data transfers complete'
	cm_both_ways "$1" udaddy '-c 2 -b' '-c 2 -s'
	assert_line 'data transfers complete'
}

@test "rping, ucmatose and udaddy, as server and as client, over IPv4" {
	ROUTE=direct cm_programs 4
}

@test "rping, ucmatose and udaddy, as server and as client, over IPv6" {
	ROUTE=shared cm_programs 6
}

# Each side checks every byte, and outruns the other's first credits and buffers.
@test "rstream and riostream against rdma-core's rsockets, as server and as client" {
	local small='-T v -T b -B 8192 -S 101 -C 600' mapped='-T v -T b -S 70001 -C 1 -I 3'

	ROUTE=direct cm_both_ways 4 rstream "$small -b" "$small -s"
	assert_line --regexp '^custom +101 +600 '
	ROUTE=shared cm_both_ways 6 riostream "$mapped -b" "$mapped -s"
	assert_line --regexp '^custom +68k +1 +3 '
}

@test "rcopy against rdma-core's rsockets, as server and as client" {
	cm_server rcopy
	run -0 guest rcopy "$TRAFFIC" "$A4:$WORK/copy"
	stop server KILL
	cmp "$TRAFFIC" "$WORK/copy"

	spawn server guest rcopy
	wait_until 20 rxe_listens
	run -0 verbs a rcopy "$TRAFFIC" "$B4:/run/copy"
	guest cmp "$TRAFFIC" /run/copy
}

inner_listens() {
	exited server || guest ss -N inner -Hltn | grep -q .
}

# vlan_pair XROCE-OPTIONS RXE-OPTIONS PROGRAM...: both in the guest, since it takes its kernel's VLANs.
vlan_pair() {
	local own theirs

	read -ra own <<<"$1"
	read -ra theirs <<<"$2"
	spawn server guest ip netns exec inner rdmactl run "--$ROUTE" "${@:3}" "${own[@]}"
	wait_until 20 inner_listens
	run -0 guest "${@:3}" -d rxe1 "${theirs[@]}" 198.51.100.1
	finish server 20
}

@test "on a VLAN, packets carry the tag and the SL's priority, through the egress map if shared" {
	local gid route priority=([0]=5 [1]=3)

	guest sh -ec '
		ip netns add inner
		ip link add v0 up type veth peer name v1 netns inner
		ip link add link v0 name v0.100 up type vlan id 100
		ip address add 198.51.100.2/24 dev v0.100
		rdma link add rxe1 type rxe netdev v0
		ip netns exec inner sh -ec "
			ip link set v1 up
			ip link add link v1 name v1.100 up type vlan id 100 egress-qos-map 5:3
			ip address add 198.51.100.1/24 dev v1.100
			rdmactl link add xroce0 netdev v1"'
	gid=$(wait_until 10 rxe_gid rxe1 198.51.100.2)

	for route in 0 1; do
		ROUTE=${ROUTES[route]} vlan_pair '' "-g $gid" "$TRAFFIC" -D 2 -q 2 -t 8 -z 1 -s 4096 -u 17
		assert_all_operations

		spawn capture guest tcpdump -Z root -nel -c 5 -Q in -i v0 'udp dst port 4791 and less 200'
		wait_log capture 'listening on' 20
		ROUTE=${ROUTES[route]} vlan_pair '-g 0 -l 5' "-g $gid" ibv_rc_pingpong -c -n 10 -s 64
		finish capture 20
		assert_equal "$(log_of capture | grep -c "vlan 100, p ${priority[route]},")" 5
	done
}

@test "xroce runs on virtio-net, natively and by both routes" {
	local route

	run -1 guest rdmactl link add xroce0 netdev eth0
	assert_output --regexp 'UDP port 4791 .* is in use'
	guest sh -ec 'rdma link del rxe0; rdmactl link add xroce0 netdev eth0 udp-port share'
	run -0 guest rdmactl link show
	assert_output --partial 'xdp native'
	for route in "${ROUTES[@]}"; do
		spawn server verbs a "$TRAFFIC" -D 2 -u 17
		wait_until 20 server_ready a
		run -0 guest rdmactl run "--$route" "$TRAFFIC" -D 2 -u 17 "$A4"
		finish server 20
		assert_all_operations
	done
	run -0 guest rdmactl -j stat show
	assert jq -e '.[0].counters | .rx_direct > 0 and .rx_shared > 0 and .qps_extended == 8' <<<"$output"
}

@test "link del gives back the offload that the kernel takes for generic XDP" {
	guest sh -c 'rdmactl link del xroce0; rdma link del rxe0; ethtool -K eth0 rx-gro-hw on'
	run -0 guest sh -ec '
		rdmactl link add xroce0 netdev eth0 xdp generic udp-port share
		ethtool -k eth0 | grep rx-gro-hw
		rdmactl link del xroce0
		ethtool -k eth0 | grep rx-gro-hw'
	assert_output $'rx-gro-hw: off\nrx-gro-hw: on'
}
