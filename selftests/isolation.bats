# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# What strangers on the wire can and cannot do. For local users, see selftests/daemon.

load lib/test
load cm/cm
load soak/transfer
load soak/census

# A leak of 16 bytes for each packet of a flood would be more than this.
SLACK_KIB=512

# flood junk|requests FIRST COUNT TARGET...: from b, or as if from $SOURCE, to a.
flood() {
	on b "$ROOT/selftests/faults/flood.py" "$(on a cat /sys/class/net/eth0/address)" \
		"${SOURCE:-$B4}" "$A4" "$@"
}

memory_on_a() {
	echo $(($(memory_kib xroced-a) + $(memory_kib data-near)))
}

# withstands junk|requests TARGET...: the first wave fills what is bounded, and the second is measured.
withstands() {
	local memory

	flood "$1" 2 10000 "${@:2}"
	memory=$(memory_on_a)
	flood "$1" 20000 50000 "${@:2}"
	assert_number "$(memory_on_a)" '<=' $((memory + SLACK_KIB))
	transfer_ends_whole data
	assert_equal "$(cm_ids a ESTABLISHED)" 1
}

connected_hosts() {
	topology_pair
	devices_add
	peers_connect
	PAUSE_MS=10 transfer_start data b -s 4096
}

@test "a flood of junk from the peer's own address leaves memory flat and connections alive" {
	local qpns

	connected_hosts
	mapfile -t qpns < <(query a '.[].lqpn' res show qp)
	withstands junk 1 "${qpns[@]}"
	assert_counter a drop_icrc '>' 1000
	assert_counter a xdp_drop_unknown_qp '>' 1000
	client_disconnects
}

@test "a flood of REQs, for a closed port and a full backlog, leaves memory flat and connections alive" {
	connected_hosts
	kill -s STOP "$(pid_of server)"
	withstands requests 7000 7001
	assert_counter a cm_drop_backlog '>' 1000
	assert_counter a cm_no_listener '>' 1000
	stop server KILL
	finish client 20
	wait_until 20 cm_is_empty a
	rping_pair "$A4"
}

@test "a REQ from an address that does not answer leaves nothing in the host's neighbour table" {
	topology_pair
	device_add a
	SOURCE=192.0.2.77 flood requests 2 1 7000
	wait_until 10 counter_reaches a cm_drop_no_route 1
	ip_on a neighbour del 192.0.2.77 dev eth0
	# Longer than the daemon would take to ask again.
	sleep 1.5
	run -0 ip_on a neighbour show to 192.0.2.77
	refute_output
}

# Print each captured packet's padding, and whatever follows the packet in its frame.
padding() {
	capture_fields 'infiniband.bth.padcnt > 0' infiniband.bth.padcnt udp.payload eth.padding eth.trailer |
		awk '{ print substr($2, length($2) - 7 - 2 * $1, 2 * $1) $3 $4 }'
}

@test "padding is zero, though every buffer has held other bytes" {
	local route

	topology_bridge
	devices_add extensions off
	capture_start
	for route in direct shared; do
		PAUSE_MS=10 ROUTE=$route transfer_start data b -s 3000
		wait_until 20 counter_reaches b tx_packets $(($(counter b tx_packets) + 500))
		transfer_ends_whole data
	done
	capture_stop
	run -0 padding
	assert_number "${#lines[@]}" '>' 100
	refute_output --regexp '[1-9a-f]'
}
