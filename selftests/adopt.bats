#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Devices made with "ip link", and devices that an earlier daemon left.

load lib/test

RELEASE=$BUILD/selftests/upgrade/release

setup() {
	topology_pair
}

# mark HOST NIC [SECTION [MODE]]
mark() {
	ip_on "$1" link set dev "$2" "${4:-xdp}" obj "$BUILD/lib/xroce/xroce.bpf.o" sec "${3:-xdp}"
}

links_are() {
	[[ $(query "$1" 'map("\(.link):\(.netdev):\(.xdp)") | join(" ")' link show) == "$2" ]]
}

assert_untouched() {
	refute_regex "$(ip_on a link show dev eth0)" xdp
	refute_regex "$(on a tc qdisc show)" clsact
	assert_equal "$(tc_programs a)" ''
	on a ethtool -k eth0 | grep -x "rx-vlan-offload: on"
}

restart() {
	stop xroced-a "${1:-KILL}"
	daemon_start a
}

@test "the object harms no traffic with no daemon, and a later one adopts it" {
	mark a eth0
	on b ping -c 1 -W 2 "$A4"
	daemon_start a
	links_are a xroce0:eth0:native
	assert_equal "$(gid_index a "$A4")" 0
	on b ping -c 1 -W 2 "$A6"
}

@test "a running daemon adopts it under the next free name, and xdp off removes the device" {
	device_add a xdp native
	cable a eth1 b eth1
	mark a eth1 xdp xdpgeneric
	wait_log xroced-a "xroce1: added on eth1"
	links_are a "xroce0:eth0:native xroce1:eth1:generic"

	ip_on a link set dev eth0 xdp off
	wait_log xroced-a "xroce0: removed"
	links_are a xroce1:eth1:generic
	on a ethtool -k eth0 | grep -x "rx-vlan-offload: on"
}

@test "xdp.frags serves for jumbo frames" {
	MTU=9000 cable a eth1 b eth1
	daemon_start a
	mark a eth1 xdp.frags
	wait_until 5 links_are a xroce0:eth1:native
}

@test "a netdev that is down, of which the kernel announces nothing, is adopted too" {
	ip_on a link set eth0 down
	daemon_start a
	mark a eth0
	wait_log xroced-a "xroce0: added on eth0"
}

@test "a marked slave is not adopted, and the log says why" {
	ip_on a link add br0 type bridge
	ip_on a link set eth0 master br0
	mark a eth0
	daemon_start a
	wait_log xroced-a "cannot adopt eth0: eth0 is a slave of br0"
	links_are a ""
}

@test "a new daemon has the same devices, hooks, options and GID indices" {
	local links gids signal

	device_add a xdp tc extensions off
	cable a eth1 b eth1
	address_add a eth1 198.51.100.1/24
	on a rdmactl link add other netdev eth1 xdp generic
	cable a eth2 b eth2
	address_add a eth2 203.0.113.1/24
	on a rdmactl link add third netdev eth2 xdp native
	address_add a eth0 2001:db8:1::1/64
	ip_on a address del "$A6/64" dev eth0
	links=$(query a 'map(del(.prog_id))' link show)
	gids=$(query a . gid show)

	for signal in KILL TERM; do
		restart "$signal"
		assert_equal "$(query a 'map(del(.prog_id))' link show)" "$links"
		assert_equal "$(query a . gid show)" "$gids"
	done
	address_add a eth0 "$A6/64"
	assert_equal "$(gid_index a "$A6")" 1
}

# The bonding driver of Linux 6.12 leaks each program that is replaced, and the maps that it holds.
@test "a new daemon leaves in place an XDP program that is the same as its own" {
	local attached

	devices_add xdp native
	attached=$(ip_on a -j link show dev eth0 | jq -e '.[0].xdp.prog.id')
	restart
	assert_equal "$(ip_on a -j link show dev eth0 | jq '.[0].xdp.prog.id')" "$attached"
	run -0 pair ibv_rc_pingpong -g 0 -n 10
}

@test "a new daemon catches up, and gives back what the old one took" {
	local hook

	for hook in native generic tc; do
		device_add a xdp "$hook"
		stop xroced-a KILL
		address_add a eth0 198.51.100.1/24
		daemon_start a
		assert_equal "$(gid_index a 198.51.100.1)" 3
		assert_number "$(tc_programs a | grep -c xroce_hook)" '<=' 1

		on a rdmactl link del xroce0
		assert_untouched
		ip_on a address del 198.51.100.1/24 dev eth0
	done
}

@test "a filter whose XDP program went while no daemon ran goes too" {
	device_add a xdp generic
	stop xroced-a KILL
	ip_on a link set dev eth0 xdpgeneric off
	daemon_start a
	links_are a ""
	assert_untouched
}

@test "a NIC that moves to another namespace becomes a new device there" {
	host_add c
	device_add a xdp native extensions off
	daemon_start c
	ip_on a link set eth0 netns "$(netns c)"
	wait_until 5 links_are a ""
	wait_until 5 links_are c xroce0:eth0:native
	assert_equal "$(query c length gid show)" 0
}

@test "the daemon of a NIC's new namespace removes the tc hook that came with it" {
	host_add c
	device_add a xdp tc
	daemon_start c
	ip_on a link set eth0 netns "$(netns c)"
	wait_until 5 links_are a ""
	links_are c ""
	assert_equal "$(tc_programs c)" ''
}

@test "an upgrade keeps a device's name, GUID and options, and chooses its hook again" {
	ip_on a link add upper link eth0 type macvlan
	on a ethtool -K eth0 rxvlan off
	on a "$RELEASE" eth0 fabric 2 4 upper
	daemon_start a
	links_are a fabric:eth0:tc
	assert_equal "$(query a '.[0] | "\(.guid) \(.extensions)"' link show)" '0102:0304:0506:0708 false'
	assert_equal "$(gid_index a "$A4")" 0
	refute_regex "$(ip_on a link show)" xdp
	on a rdmactl link del fabric
	assert_untouched
}

@test "after an upgrade, links.conf still gets the hook that it asks for" {
	needs_sockets veth
	on a "$RELEASE" eth0 fabric 1 4
	daemon_start a
	on a rdmactl -b - --keep <<<'link add fabric netdev eth0 xdp native'
	links_are a fabric:eth0:native
	assert_equal "$(query a '.[0] | "\(.guid) \(.extensions)"' link show)" '0102:0304:0506:0708 true'
	refute_regex "$(on a tc qdisc show)" clsact
}

@test "a device of an unknown version starts anew" {
	on a "$RELEASE" eth0 fabric 0 99
	daemon_start a
	links_are a xroce0:eth0:native
	wait_log xroced-a 'another version'
}
