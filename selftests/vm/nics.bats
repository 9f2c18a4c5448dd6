# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The drivers of the NICs that qemu has.

load ../lib/test
load nics

# The tap of "virtio" takes no more from the guest while 16 KiB wait, as a NIC on a slow link does.
setup_file() {
	topology_nics virtio,virtio_net,queues=4,sndbuf=16384 intel,e1000e vmware,vmxnet3

	# A frame that passes netfilter stops counting against its tap.
	on mid sysctl -qwe net.bridge.bridge-nf-call-iptables=0
}

# exercise HOOK BYTES: all that a device does, and then "link del" leaves no trace of it.
exercise() {
	checked_traffic --direct
	checked_traffic --shared
	rule_and_group "$2"
	nic_counters '.tx_direct and .rx_shared and .tx_segmented and (.drop_icrc | not)'
	if [[ $1 == native ]]; then
		nic_counters .rx_direct
	else
		assert_equal "$(on_nic ethtool -k eth0)" "$(grep -v '^qdisc\|^0' <<<"$FOUND")"
	fi
	on_nic rdmactl link del xroce0
	assert_equal "$(nic_settings)" "$FOUND"
}

@test "e1000e has no native XDP, gets tc, and keeps its offloads" {
	use_nic intel 1500
	FOUND=$(nic_settings)
	nic_add tc
	assert_output --regexp '^rdmactl: xroce0 has the tc hook .* does not support XDP in native mode\)$'
	exercise tc 1024
}

@test "vmxnet3 gets native XDP at MTU 1500, and tc once that is raised" {
	use_nic vmware 1500
	FOUND=$(nic_settings)
	nic_add native
	assert_output ''
	exercise native 1024

	nic_add native
	ip_on a link set eth0 mtu 9000
	on_nic ip link set eth0 mtu 9000
	on a ping -c 1 -w 20 -M "do" -s 8972 "$NIC4"
	assert_regex "$(on_nic rdmactl link show)" ' xdp tc '
	on_nic rdmactl link del xroce0
	assert_equal "$(nic_settings)" "$FOUND"
}

@test "vmxnet3 gets tc at MTU 9000, and link add says why and what to do" {
	local commands

	use_nic vmware 9000
	FOUND=$(nic_settings)
	nic_add tc
	assert_line --index 0 --partial 'vmxnet3: MTU 9000 too large for XDP'
	commands=${lines[1]#*for native XDP: }
	run -0 on_nic rdmactl doctor
	assert_line --partial "fix: $commands"
	exercise tc 4096

	nic_add tc
	on_nic sh -ec "$commands"
	assert_regex "$(on_nic rdmactl link show)" ' xdp native '
}

@test "virtio-net gets native XDP on four queues, with jumbo frames" {
	use_nic virtio 9000
	on_nic ethtool -L eth0 combined 4
	FOUND=$(nic_settings)
	nic_add native
	assert_regex "$(on_nic rdmactl link show)" ' queues 4 '
	exercise native 4096
	assert_number "$(on_nic ethtool -S eth0 | grep -c 'rx._xdp_redirects: [1-9]')" '>' 1
}

# The program would otherwise be replaced at each restart, which leaks it on a bond.
@test "a new daemon does not ask virtio-net again about an MTU that it has accepted" {
	local attached

	use_nic virtio 1500
	nic_add native
	on_nic ip link set eth0 mtu 9000
	attached=$(on_nic rdmactl -j link show | jq -e '.[0].prog_id')
	# shellcheck disable=SC2016
	on_nic sh -ec 'kill -s KILL $(pgrep --ns $$ --nslist net -x xroced)'
	on_nic rdmactl link set xroce0 extensions on
	assert_equal "$(on_nic ip -j link show eth0 | jq '.[0].xdp.prog.id')" "$attached"
}

# The kernel leaves the interrupt off here, and looks at the queue every 20 ms by itself.
@test "a process that polls fetches frames from the NIC's queue before any interrupt" {
	local command=(ibv_rc_pingpong -g 0 -n 200)

	use_nic virtio 1500
	nic_add native
	on_nic sh -ec 'cd /sys/class/net/eth0; echo 20000000 >gro_flush_timeout; echo 1000000 >napi_defer_hard_irqs'
	spawn server verbs a "${command[@]}"
	wait_until 20 server_ready a
	on_nic nstat -n
	run on_nic rdmactl run --direct "${command[@]}" "$A4"
	on_nic sh -ec 'cd /sys/class/net/eth0; echo 0 >gro_flush_timeout; echo 0 >napi_defer_hard_irqs'
	assert_success
	finish server 20
	assert_number "$(on_nic nstat -sz TcpExtBusyPollRxPackets | awk '/Busy/ { print $2 }')" '>' 0
}

# slow_link JQ-CONDITION
slow_link() {
	on mid tc -s -j qdisc show dev to-a | jq -e ".[0] | $1" >/dev/null
}

slow_link_bytes() {
	on mid tc -s -j qdisc show dev to-a | jq '.[0].bytes'
}

# Without the extensions every frame goes by AF_XDP. The agent's own NIC is not slowed.
@test "ping gets through, and TCP gets its share, beside a bulk transfer on a slow link" {
	local command=(ib_write_bw -F -D 600 -u 22) link tcp share

	use_nic virtio 1500
	on_nic ethtool -L eth0 combined 1
	on_nic rdmactl link add xroce0 netdev eth0 extensions off
	on mid tc qdisc add dev to-a root tbf rate 10mbit burst 4k limit 4m
	spawn server verbs a "${command[@]}"
	wait_until 20 server_ready a
	spawn client on_nic rdmactl run --direct "${command[@]}" "$A4"
	wait_until 30 slow_link '.bytes > 2000000'
	assert slow_link '.backlog < 100000' # so the queue is in the guest's NIC

	assert_pings a 20 0.05 "$NIC4"
	echo "# ${lines[-1]}" >&3
	spawn sink on a iperf3 -s -1
	wait_until 10 listening a 5201
	spawn source on_nic iperf3 -c "$A4" -t 600 -w 64K
	wait_until 20 tcp_passes 50000
	link=$(slow_link_bytes) tcp=$(tcp_bytes)
	wait_until 20 tcp_passes $((tcp + 500000))
	share=$((100 * ($(tcp_bytes) - tcp) / ($(slow_link_bytes) - link)))
	echo "# TCP has $share% of the link" >&3
	assert_number "$share" '>=' 15
	refute exited client
	nic_counters '.tx_direct > 2000 and (.qp_errors | not)'
}

@test "link del gives a bond's slave back the LRO that XDP took" {
	local hook

	use_nic vmware 1500
	on_nic sh -ec "
		modprobe bonding max_bonds=0
		ip link add bond0 up type bond mode active-backup
		ip address flush dev eth0
		ip link set eth0 down master bond0
		ip address add $NIC4/24 dev bond0
		ethtool -K bond0 lro on; ethtool -K eth0 lro on"
	FOUND=$(nic_settings)
	assert_regex "$FOUND" 'large-receive-offload: on'
	for hook in generic native; do
		run -0 on_nic sh -ec "rdmactl link add xroce0 netdev bond0 xdp $hook; ethtool -k eth0"
		assert_line --partial 'large-receive-offload: off'
		on_nic rdmactl link del xroce0
		assert_equal "$(nic_settings)" "$FOUND"
	done
	on_nic ip link del bond0
}

# with_gid_type TYPE COMMAND...: where /sys shows an RDMA device, with a GID of that type, on the NIC.
with_gid_type() {
	# shellcheck disable=SC2016
	on_nic unshare -m sh -ec '
		types=/sys/bus/pci/devices/$(basename "$(readlink /sys/class/net/eth0/device)")
		types=$types/infiniband/own0/ports/1/gid_attrs/types
		mount -t tmpfs fake /sys/bus/pci/devices
		mkdir -p "$types"
		echo "$0" >"$types/1"
		exec "$@"' "$@"
}

@test "link add and doctor name a NIC's own RoCE, and doctor its interrupt moderation" {
	local fix

	use_nic intel 1500
	run -0 with_gid_type 'RoCE v2' rdmactl link add xroce0 netdev eth0
	assert_line --regexp 'eth0 has RoCE of its own.*unload the RDMA driver of 0000:'
	run -1 with_gid_type 'RoCE v2' rdmactl doctor
	assert_line --partial 'broken xroce0 nic: eth0 has RoCE of its own'

	run -0 with_gid_type 'IB/RoCE v1' rdmactl -j doctor
	fix=$(jq -er '.[] | select(.finding | test("interrupt moderation")) | .fix' <<<"$output")
	on_nic sh -ec "$fix"
	run -0 on_nic rdmactl doctor
	assert_line 'ok     xroce0 nic: eth0 does not delay its interrupts'
}
