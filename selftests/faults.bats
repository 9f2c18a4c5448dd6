# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Faults in the middle of a checked transfer, which either ends whole or gives back all its work.

load lib/test
load cm/cm
load flow/helpers
load mcast/mcast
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

program_tag() {
	bpftool -j prog show id "$(query "$1" '.[0].prog_id' link show)" | jq -er .tag
}

@test "a newer build takes over options, rules, joins, listeners and connections" {
	local tag drop

	topology_pair
	devices_add extensions off
	peers_connect
	member member a 239.1.1.1 -r 20
	tap tap -u 9001
	drop=$(rule udp dport 9000 action drop)
	tag=$(program_tag a)

	daemon_replaced a
	assert_not_equal "$("/proc/$(pid_of xroced-a)/exe" --version)" "$(xroced --version)"
	assert_not_equal "$(program_tag a)" "$tag"
	run -0 on a rdmactl link show
	assert_output --partial 'extensions off'
	udp 9000 dropped
	udp 9001 taken
	got tap taken
	has_hits "$drop" 1
	wait_until 10 counts_are a 239.1.1.1 "1 0 0 0"
	send b 239.1.1.1 20
	received member 20
	wait_until 10 cm_ids_are a ESTABLISHED 1
	client_disconnects
	spawn client verbs b "$PEER" connect "$A4" 7000
	wait_log client 'ESTABLISHED 0'
}

@test "programs say so if xroced speaks another version, and their traffic goes on" {
	local complaint='xroced is another version than this program'

	bridged
	peers_connect
	transfer_start data b
	stop xroced-b
	spawn xroced-b on b "$BUILD/selftests/faults/xroced-other_protocol"
	wait_log data-far "$complaint"
	wait_log client "$complaint"
	run -1 on b rdmactl link show
	assert_output --partial "$complaint"
	run verbs b ibv_devices
	assert_output --partial "$complaint"
	transfer_ends_whole data

	daemon_killed b
	wait_until 10 cm_ids_are b ESTABLISHED 1
	client_disconnects
}

@test "xroced says so if it cannot read the maps, and the old device's work comes back in error" {
	bridged
	transfer_start data b -u "$IMPATIENT"
	stop xroced-b
	daemon_start b "$BUILD/selftests/faults/xroced-other_maps"
	wait_log xroced-b 'eth0: its device was made by another version'
	wait_log data-far '^event: local catastrophic error'
	transfer_fails data
	transfer_start data b
	transfer_ends_whole data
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

@test "a transfer outlasts a NIC that is set down and up" {
	outlasts nic_flaps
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
		on a ping -q -c 3 -i 0.01 -w 10 "$B4"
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

@test "a killed process's rules go, and their frames are the kernel's again" {
	topology_pair
	device_add a
	tap doomed -u 9001
	has_rules 1
	stop doomed KILL
	wait_until 5 has_rules 0
	udp 9001 after
	wait_until 5 kernel_has 1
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
