#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The GID table, as the netdev's addresses come and go.

load lib/test

setup() {
	topology_pair
	device_add a
	wait_until 5 count_is 3
}

# As "INDEX ADDRESS" lines.
table() {
	query a '.[] | "\(.index) \(.address)"' gid show
}

count_is() {
	(($(query a length gid show) == $1))
}

@test "IPv4 is index 0, then global IPv6, then link-local" {
	run -0 table
	assert_line -n 0 "0 $A4"
	assert_line -n 1 "1 $A6"
	assert_line -n 2 --regexp "^2 fe80::"
}

@test "a GID stays put while others come and go" {
	address_add a eth0 198.51.100.1/24 2001:db8:1::1/64
	wait_until 5 count_is 5
	run -0 table
	ip_on a address del "$A6/64" dev eth0
	ip_on a address del "$A4/24" dev eth0
	wait_until 5 count_is 3
	assert_equal "$(table)" "$(tail -n 3 <<<"$output")"

	address_add a eth0 203.0.113.1/24
	wait_until 5 count_is 4
	assert_equal "$(gid_index a 203.0.113.1)" 0
}

@test "every GID has its index back after the link flaps" {
	run -0 table
	ip_on a link set eth0 down
	wait_until 5 count_is 1
	ip_on a link set eth0 up
	wait_until 5 count_is 2
	address_add a eth0 "$A6/64"
	wait_until 5 count_is 3
	assert_equal "$(table)" "$output"
}

@test "an address that another host has never becomes a GID" {
	on a sysctl -qw net.ipv6.conf.eth0.accept_dad=1 net.ipv6.conf.eth0.router_solicitation_delay=0
	address_add a eth0 "$B6/64" 2001:db8::77/64
	wait_until 10 count_is 4
	run -0 table
	assert_line --regexp " 2001:db8::77$"
	refute_line --regexp " $B6$"
}

@test "addresses past the table's size wait for room, and the log says so" {
	address_add a eth0 2001:db8:1::{1..130}/64
	wait_log xroced-a "the GID table is full"
	count_is 128
	ip_on a address del "$A6/64" dev eth0
	run -0 table
	count_is 128
	refute_line "1 $A6"
}

@test "an address on a VLAN is a GID with that VLAN" {
	ip_on a link add link eth0 name eth0.100 up type vlan id 100 || skip "this kernel has no VLANs"
	address_add a eth0.100 198.51.100.1/24
	wait_until 5 count_is 5
	run -0 query a '.[] | select(.address == "198.51.100.1") | "\(.netdev) \(.vlan)"' gid show
	assert_output "eth0.100 100"

	run -1 on a rdmactl link add xroce1 netdev eth0.100
	assert_output --partial "GIDs of xroce0"
	on a rdmactl link del xroce0
	run -0 ip_on a link show
	refute_output --partial xdp
}
