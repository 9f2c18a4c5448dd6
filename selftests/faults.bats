# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Faults in the middle of a checked transfer, which either ends whole or gives back all its work.

load lib/test
load soak/transfer
load soak/faults
load soak/census

bridged() {
	topology_bridge
	devices_add
}

# outlasts FAULT: on b, by each route.
outlasts() {
	local route

	bridged
	for route in direct shared; do
		ROUTE=$route transfer_start data b
		"$1" b data
		transfer_ends_whole data
	done
}

# ends_in_errors FAULT: on b, which then works again and holds no more than before.
ends_in_errors() {
	local before

	bridged
	before=$(holdings a)
	transfer_start data b -u "$IMPATIENT"
	"$1" b data
	transfer_fails data
	wait_until 10 holdings_are a "$before"
	host_repair b "$B4"
	transfer_start data b
	transfer_ends_whole data
}

@test "no work request fails when xroced is killed" {
	outlasts daemon_killed
}

@test "no work request fails when xroced is replaced" {
	outlasts daemon_replaced
}

@test "a transfer goes on while neither host has a daemon" {
	bridged
	RUNNER=as_user transfer_start data b
	stop xroced-a KILL
	stop xroced-b KILL
	transfer_ends_whole data
}

@test "a transfer outlasts a link that is down for less than the retry time" {
	outlasts link_flaps
}

@test "a transfer follows a peer's new MAC" {
	outlasts mac_changes
}

@test "a transfer follows a new gateway" {
	topology_router
	devices_add
	transfer_start data b
	ip_on mid address del 198.51.100.254/24 dev to-b
	ip_on mid link set dev to-b address 02:00:00:00:00:fd
	address_add mid to-b 198.51.100.253/24
	ip_on b route replace default via 198.51.100.253
	transfer_ends_whole data
}

@test "a stopped process holds up no other, by either route, and then goes on" {
	local route

	bridged
	for route in direct shared; do
		ROUTE=$route transfer_start stopped b
		kill -s STOP "$(pid_of stopped-far)"
		RUNNER=as_user transfer_start other b
		transfer_ends_whole other
		kill -s CONT "$(pid_of stopped-far)"
		transfer_ends_whole stopped
	done
}

@test "a killed process disturbs no other, by either route, and all that it had is freed" {
	local route before

	bridged
	RUNNER=as_user transfer_start other b
	before=$(holdings b)
	for route in direct shared; do
		ROUTE=$route transfer_start doomed b -u "$IMPATIENT"
		refute holdings_are b "$before"
		process_killed b doomed
		transfer_fails doomed
		wait_until 10 holdings_are b "$before"
	done
	transfer_ends_whole other
}

@test "all work comes back in error when the link stays down" {
	ends_in_errors link_down
}

@test "all work comes back in error when the address is removed" {
	ends_in_errors address_removed
}

@test "all work comes back in error when the NIC is removed" {
	ends_in_errors nic_removed
}

@test "all work comes back in error when the XDP program is removed" {
	ends_in_errors program_removed
}

@test "a host that has restarted takes no packet of its former life" {
	bridged
	transfer_start old b -u 18
	stop old-far KILL
	stop xroced-b KILL
	ip_on b link del dev eth0
	daemon_start b
	host_repair b "$B4"
	transfer_start new b
	wait_until 10 counter_reaches b xdp_drop_unknown_qp 1
	transfer_ends_whole new
	transfer_fails old
}

# sweep verbs|cm memory|descriptors
sweep() {
	local said

	said=$(verbs a "$BUILD/selftests/faults/scarce" "$@" "$A4" "$B4")
	assert_number "${said% steps}" '>' 3
}

@test "the libraries fail cleanly wherever memory or descriptors run out" {
	topology_pair
	device_add a
	sweep verbs memory
	sweep verbs descriptors
	sweep cm memory
	sweep cm descriptors
}

@test "a short soak passes" {
	DURATION=1 SEED=1 run -0 env -u WORK "$ROOT/selftests/soak/run"
	assert_line --regexp '^passed: [1-9]'
}
