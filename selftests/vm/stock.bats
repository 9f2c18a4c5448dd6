# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The kernel that Debian 12 installs, which is the oldest that xroce runs on.

load ../lib/test
load nics

setup_file() {
	VMRUN_KERNEL=linux-image-amd64 topology_nics virtio,virtio_net,queues=2
	assert_regex "$(guest uname -r)" '^6\.1\.'
}

@test "Linux 6.1 runs both routes under native XDP, a flow rule and a group" {
	use_nic virtio 1500
	on_nic ethtool -L eth0 combined 2
	nic_add native
	checked_traffic --direct
	checked_traffic --shared
	rule_and_group 1024
	nic_counters '.rx_direct and .tx_direct and .rx_shared and .tx_segmented and (.drop_icrc | not)'

	# The next daemon must take over what this one leaves, and answer.
	guest kill -s KILL "$(guest pgrep -x xroced)"
	on_nic rdmactl link set xroce0 extensions on
	run -1 on_nic setpriv --bounding-set=-net_admin rdmactl link del xroce0
	assert_output --partial CAP_NET_ADMIN
}

@test "Linux 6.1 has the tc hook as a filter, and link del removes a qdisc that nobody else uses" {
	local side

	use_nic virtio 1500
	FOUND=$(nic_settings)
	on_nic rdmactl link add xroce0 netdev eth0 xdp tc
	assert_regex "$(on_nic tc filter show dev eth0 ingress)" xroce_hook
	guest kill -s KILL "$(guest pgrep -x xroced)"
	on_nic rdmactl link del xroce0
	assert_equal "$(nic_settings)" "$FOUND"

	for side in ingress egress; do
		run -0 on_nic sh -ec "rdmactl link add xroce0 netdev eth0 xdp tc
			tc filter add dev eth0 $side prio 5 protocol arp u32 match u32 0 0
			rdmactl link del xroce0
			tc filter show dev eth0 ingress
			tc filter show dev eth0 egress
			tc qdisc del dev eth0 clsact"
		assert_output --partial 'pref 5 u32'
		refute_output --partial xroce_hook
	done
}

# The daemon that "link add" has started ends with its last device.
has_no_device() {
	[[ $(on_nic rdmactl link show 2>&1) == *'xroced is not running'* ]]
}

@test "on Linux 6.1 a device goes with the qdisc of its filter" {
	use_nic virtio 1500
	on_nic rdmactl link add xroce0 netdev eth0 xdp tc
	on_nic tc qdisc del dev eth0 clsact
	wait_until 20 has_no_device
}

direct_is() {
	[[ $(on_nic rdmactl -j link show | jq -r '.[0].direct') == "$1" ]]
}

@test "Linux 6.1 carries jumbo frames, by the shared route, and says why" {
	local command=("$TRAFFIC" -D 600 -q 2 -t 4 -u 18)

	use_nic virtio 1500
	FOUND=$(nic_settings)
	nic_add native
	spawn server verbs a "${command[@]}"
	wait_until 20 server_ready a
	spawn client on_nic rdmactl run "${command[@]}" "$A4"
	wait_log client '^connected' 20
	direct_is taken
	ip_on a link set eth0 mtu 9000
	on_nic ip link add link eth0 name vlan type vlan id 100
	guest kill -s STOP "$(guest pgrep -x xroced)"
	on_nic sh -ec 'ip link set eth0 mtu 9000; ip link set vlan mtu 8000'
	guest kill -s CONT "$(guest pgrep -x xroced)"
	wait_until 20 direct_is free

	# Under XDP this driver would drop long frames now, whoever they are for.
	assert_regex "$(on_nic rdmactl link show)" ' xdp tc '
	on a ping -c 1 -w 20 -M "do" -s 8972 "$NIC4"
	assert_equal "$(on_nic sh -ec 'cat /sys/class/net/vlan/mtu; ip link del vlan')" 8000
	kill -s USR1 "$(pid_of server)"
	guest kill -s USR1 "$(on_nic rdmactl -j res show qp | jq '.[0].pid')"
	finish server 20
	finish client 20

	run -1 on_nic rdmactl run --direct ibv_devinfo
	assert_output --partial 'above an MTU of 3000 the direct route needs Linux 6.6'
	run -0 on_nic rdmactl doctor "$A4"
	assert_line --partial 'this kernel allows only the shared route'
	assert_line --partial 'packets of 9000 bytes pass'

	on_nic rdmactl link del xroce0
	assert_equal "$(nic_settings)" "$FOUND"
	nic_add tc
	checked_traffic
	rule_and_group 4096
	cm_server rping -s -a "$A4" -V -C 5 -S 20000
	run -0 on_nic rdmactl run rping -c -V -C 5 -S 20000 -a "$A4"
	finish server 20
}
