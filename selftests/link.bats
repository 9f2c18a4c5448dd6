#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Devices on netdevs, and the daemon's own life.

load lib/test

setup() {
	topology_pair
}

link_is() {
	[[ $(query a ".[0].$1" link show) == "$2" ]]
}

xdp_of() {
	ip_on a -j link show dev "$1" | jq -r '.[0].xdp.prog.id // "none"'
}

tc_state() {
	on a sh -c 'tc qdisc show; tc filter show dev eth0 egress'
	tc_programs a
}

# filter_add PRIORITY: someone else's, which lets no later filter see a frame.
filter_add() {
	on a tc filter add dev eth0 ingress prio "$1" protocol all bpf \
		bytecode '1,6 0 0 1' classid :1
}

steers() {
	local before

	before=$(counter a xdp_drop_unknown_qp)
	on b bash -c "echo -n 'not for any QP' >/dev/udp/$A4/4791"
	wait_until 5 counter_reaches a xdp_drop_unknown_qp $((before + 1))
}

peer_is_gone() {
	! ip_on b link show dev eth0 &>/dev/null
}

@test "the port and the MTU follow the netdev" {
	device_add a
	link_is state ACTIVE
	ip_on b link set eth0 down
	wait_until 5 link_is state DOWN
	ip_on a link set eth0 mtu 9000
	ip_on b link set eth0 mtu 9000 up
	wait_until 5 link_is state ACTIVE
	link_is mtu 9000
}

@test "link add says why the hook is not native XDP, and its command makes it so" {
	local name="e'0;\$x*"

	ip_on a link set eth0 down
	ip_on a link set eth0 name "$name" up
	run -0 --separate-stderr on a rdmactl link add xroce0 netdev "$name" extensions off
	assert_output ''
	# shellcheck disable=SC2154
	assert_regex "$stderr" 'xroce0 has the tc hook '
	[[ $stderr == *"$name is a veth"* ]]
	run -0 on a sh -ec "${stderr##*for native XDP: }"
	assert_output ''
	link_is xdp native
	link_is extensions false
	link_is netdev "$name"
}

@test "a device keeps its GUID and its netdev through a new MAC and a new name" {
	ip_on a link set eth0 address 02:11:22:33:44:55
	device_add a
	link_is guid 0011:22ff:fe33:4455
	ip_on a link set eth0 down
	ip_on a link set eth0 address 02:00:00:00:00:09 name lan0 up
	wait_until 5 link_is netdev lan0
	link_is guid 0011:22ff:fe33:4455
}

@test "a netdev that is down, or is given by an alternative name, can be added" {
	ip_on a link property add dev eth0 altname a-name-longer-than-ifnamsiz
	ip_on a link set eth0 down
	daemon_start a
	on a rdmactl link add xroce0 netdev a-name-longer-than-ifnamsiz
	link_is netdev eth0
	link_is state DOWN
}

@test "a software netdev gets tc unless another hook is asked for, and each hook steers" {
	local hook

	HOOK='' device_add a
	link_is xdp tc
	assert_equal "$(xdp_of eth0)" none
	on a rdmactl link del xroce0
	for hook in native generic tc; do
		device_add a xdp "$hook"
		link_is xdp "$hook"
		steers
		assert_counter a xdp_drop_unknown_qp == 1
		on a rdmactl link del xroce0
	done
}

@test "a hook that the netdev cannot have is refused, and nothing is left behind" {
	daemon_start a
	ip_on a link add br0 up type bridge
	address_add a br0 198.51.100.1/24
	run -1 on a rdmactl link add xroce0 netdev br0 xdp native
	assert_output --partial 'try "xdp tc"'
	assert_equal "$(xdp_of br0)" none
	on a rdmactl link add xroce0 netdev br0
	link_is xdp tc
}

@test "other people's qdiscs and filters stay, and ours comes before them if it can" {
	local before qdisc

	for qdisc in clsact ingress; do
		on a tc qdisc add dev eth0 "$qdisc"
		on a tc filter add dev eth0 ingress prio 1 protocol arp u32 match u32 0 0
		filter_add 3
		before=$(tc_state)
		device_add a xdp tc
		steers
		on a rdmactl link del xroce0
		assert_equal "$(tc_state)" "$before"
		on a tc qdisc del dev eth0 "$qdisc"
	done
}

@test "other people's tcx programs stay, and ours comes before them, under each daemon" {
	needs_linux 6.6 tcx
	on a "$TCX" add eth0
	device_add a xdp tc
	steers
	stop xroced-a
	daemon_start a
	assert_equal "$(tc_programs a)" $'xroce_hook\nstranger'
	steers
	on a rdmactl link del xroce0
	assert_equal "$(tc_programs a)" stranger
}

@test "a device goes with its tc program, but XDP gets back the one behind it" {
	device_add a xdp tc
	tc_hook_remove a
	wait_log xroced-a "xroce0: removed"
	refute_regex "$(tc_state)" clsact

	device_add a xdp generic
	tc_hook_remove a
	link_is xdp generic
	steers
	ip_on a link set eth0 xdpgeneric off
	link_is link null
	refute_regex "$(tc_state)" 'clsact|xroce'
}

@test "native XDP that cannot read a veth's tags has tc behind it for as long as that is so" {
	needs_sockets veth
	daemon_start a unshare -m sh -c 'mount -t tmpfs none /sys/kernel/btf && exec xroced'
	device_add a xdp native
	link_is xdp native
	assert_regex "$(tc_state)" xroce_hook
	steers

	stop xroced-a
	daemon_start a
	refute_regex "$(tc_state)" xroce_hook
	steers
	on a rdmactl link del xroce0
	refute_regex "$(tc_state)" clsact
}

@test "a slave is refused, and its master named" {
	daemon_start a
	ip_on a link add br0 type bridge
	ip_on a link set eth0 master br0
	run -1 on a rdmactl link add xroce0 netdev eth0
	assert_output --partial "eth0 is a slave of br0"
	assert_equal "$(xdp_of eth0)" none
}

@test "a netdev that is not Ethernet is refused" {
	daemon_start a
	ip_on a tuntap add tun0 mode tun
	run -1 on a rdmactl link add xroce0 netdev tun0
	assert_output --partial "tun0 is not an Ethernet netdev"
}

@test "someone else's XDP program is named and left alone" {
	local id

	ip_on a link set eth0 xdp obj "$BUILD/selftests/daemon/stranger.bpf.o" sec xdp
	id=$(xdp_of eth0)
	daemon_start a
	run -1 on a rdmactl link add xroce0 netdev eth0
	assert_output --partial "\"stranger\" (id $id, loaded by uid 0)"
	assert_equal "$(xdp_of eth0)" "$id"
}

@test "a device whose program is replaced goes, and leaves the new program" {
	local id

	device_add a xdp native
	ip_on a -force link set eth0 xdp obj "$BUILD/selftests/daemon/stranger.bpf.o" sec xdp
	id=$(xdp_of eth0)
	wait_log xroced-a "xroce0: removed"
	assert_equal "$(xdp_of eth0)" "$id"
}

@test "a device below another one outlives the daemon, and is deleted after it" {
	device_add a xdp native
	ip_on a link add mv0 up link eth0 type macvlan
	address_add a mv0 198.51.100.1/24
	on a rdmactl link add upper netdev mv0 xdp generic
	stop xroced-a KILL
	daemon_start a

	run -1 on a rdmactl link del xroce0
	assert_output --partial "remove that one first"
	link_is link xroce0
	on a rdmactl link del upper
	on a rdmactl link del xroce0
	assert_equal "$(xdp_of eth0)" none
}

@test "tag stripping is off while there is a device under XDP, and then as it was" {
	device_add a xdp tc
	on a ethtool -k eth0 | grep -x "rx-vlan-offload: on"
	on a rdmactl link del xroce0

	device_add a xdp native
	on a ethtool -k eth0 | grep -x "rx-vlan-offload: off"
	on a rdmactl link del xroce0
	on a ethtool -k eth0 | grep -x "rx-vlan-offload: on"

	on a ethtool -K eth0 rxvlan off
	device_add a xdp native
	on a rdmactl link del xroce0
	on a ethtool -k eth0 | grep -x "rx-vlan-offload: off"
}

@test "a daemon that cannot start says why" {
	daemon_start a
	run -1 on a xroced
	assert_output --partial "another xroced runs"
	run -1 as_user b xroced
	assert_output --partial "must run as root"
	run -1 on b setpriv --bounding-set -net_admin xroced
	assert_output --partial "lacks CAP_NET_ADMIN"
}

@test "the daemon keeps only the capabilities that it needs" {
	local mask

	device_add a
	mask=$(awk '/^CapPrm/ { print $2 }' "/proc/$(pid_of xroced-a)/status")
	# NET_ADMIN, NET_RAW, IPC_LOCK, SYS_PTRACE and SYS_ADMIN.
	assert_equal $((16#$mask & ~(1 << 12 | 1 << 13 | 1 << 14 | 1 << 19 | 1 << 21))) 0
}

@test "a capability counts if it is held, in the daemon's user namespace" {
	local rdmactl

	device_add a
	rdmactl=$(public "$BUILD/bin")/rdmactl
	run -1 on a setpriv --bounding-set -net_admin rdmactl link del xroce0
	assert_output --partial CAP_NET_ADMIN
	run -1 on a unshare --map-root-user rdmactl link del xroce0
	assert_output --partial CAP_NET_ADMIN
	on a setpriv --reuid 65534 --inh-caps +net_admin --ambient-caps +net_admin \
		"$rdmactl" link del xroce0
}

@test "a capability counts however many groups its holder is in" {
	device_add a
	on a setpriv --groups "$(seq -s, 1000 2500)" rdmactl link del xroce0
}

@test "from outside the daemon's PID namespace, root counts only with its capabilities" {
	needs_linux 6.5 SO_PEERPIDFD
	daemon_start a unshare --pid --fork --kill-child --mount-proc xroced
	device_add a
	run -1 on a setpriv --bounding-set -net_admin rdmactl link del xroce0
	assert_output --partial CAP_NET_ADMIN
	run -1 on a unshare --map-root-user rdmactl link del xroce0
	assert_output --partial CAP_NET_ADMIN
	run -1 on a unshare --pid --fork --mount-proc rdmactl link del xroce0
	assert_output --partial CAP_NET_ADMIN
	# shellcheck disable=SC2016
	run -1 on a unshare --mount sh -ec 'mount --bind "/proc/$PPID/status" "/proc/$$/status"
		exec setpriv --bounding-set -net_admin rdmactl link del xroce0'
	assert_output --partial CAP_NET_ADMIN
	on a rdmactl link del xroce0
	stop xroced-a KILL
}

@test "a daemon whose /proc is another PID namespace's does not take a client for another process" {
	needs_linux 6.5 SO_PEERPIDFD
	mkfifo "$WORK/orders"
	# The client is number 2 in the namespace, which in that /proc is kthreadd.
	# shellcheck disable=SC2016
	spawn xroced-a on a unshare --pid --fork --kill-child sh -c '
		setpriv --bounding-set -net_admin rdmactl -b "$0" & exec xroced' "$WORK/orders"
	wait_until 10 daemon_answers a
	device_add a
	echo 'link del xroce0' >"$WORK/orders"
	wait_log xroced-a CAP_NET_ADMIN
	stop xroced-a KILL
}

@test "a daemon on demand does not keep a deleted namespace alive" {
	ip_on a link set eth0 xdp obj "$BUILD/lib/xroce/xroce.bpf.o" sec xdp
	spawn xroced-a on a xroced --on-demand
	wait_log xroced-a "xroce0: added"
	ip netns del "$(netns a)"
	finish xroced-a 10
	wait_until 10 peer_is_gone

	# A NIC would take the hook back to the host. In a container the daemon cannot be sure enough.
	[[ $(readlink /proc/1/ns/pid) != 'pid:[4026531836]' ]] || wait_log xroced-a "xroce0: removed"
}

@test "a netdev that is not a bond has no slave, and that is no error" {
	device_add a hash all-slaves
	run -0 on a rdmactl bond resolve xroce0 dst "$B4" flow-label 5
	refute_output
	run -0 query a '.[0] | has("slave")' bond resolve xroce0 dst "$B6"
	assert_output false
	run -0 query a length bond show
	assert_output 0
	run -2 on a rdmactl bond resolve xroce0 dst "$B4" flow-label 5 sport 50000
	assert_output --partial "not both"
}
