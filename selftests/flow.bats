# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Flow rules and raw packet QPs, between two hosts.

load lib/test
load flow/helpers

setup() {
	topology_pair
	devices_add
}

@test "the flow verbs keep their contract, for a user who has only CAP_NET_RAW" {
	# Sniffers and default rules would get the hosts' MLD reports and router solicitations too.
	for host in a b; do
		on "$host" sysctl -qw net.ipv6.conf.eth0.disable_ipv6=1
	done
	public "$BUILD/lib" >/dev/null
	run -0 on a setpriv --reuid 65534 --regid 65534 --clear-groups --inh-caps=-all,+net_raw \
		--ambient-caps=+net_raw env -C / "$(public "$BUILD/bin")/rdmactl" run \
		"$(public "$BUILD/selftests/flow/rules")"
	wait_until 5 has_rules 0
}

@test "a normal rule takes its frames from the kernel, and two processes' work side by side" {
	tap one -u 9000
	tap two -u 9001
	udp 9001 second
	udp 9000 first
	udp 9000 over-ipv6 "$A6"
	udp 9002 neither
	got one first
	got one over-ipv6
	got two second
	missed one second
	wait_until 5 kernel_has 1
}

@test "a rule that does not trap lets later rules and the kernel have the frame too" {
	tap early -u 9000 -d
	udp 9000 shared
	got early shared
	wait_until 5 kernel_has 1

	tap late -u 9000 -p 1
	udp 9000 taken
	got early taken
	got late taken
	kernel_has 1
}

@test "a sniffer sees unicast, multicast, dropped frames and RoCE, and takes nothing" {
	tap sniffer -s
	tap owner -u 9000
	rule udp dport 9001 action drop
	udp 9000 owned
	udp 9001 dropped
	udp 9002 kernel
	frame 01:00:5e:01:02:03 88b5 group
	for text in owned dropped kernel group; do
		got sniffer "$text"
	done
	got owner owned
	wait_until 5 kernel_has 1
	run -0 pair ibv_rc_pingpong -g "$(gid_index a "$A4")" -n 5 -c
	wait_log sniffer '^tag 0 len [0-9]+ [0-9a-f]{72}12b7'
}

@test "default rules get what no other rule takes, the multicast one first" {
	tap all -a
	tap multicast -m
	tap normal -u 9000
	ip_on b neigh add 192.0.2.77 lladdr 02:00:00:00:00:77 dev eth0
	udp 9000 claimed 192.0.2.77
	udp 9001 stray 192.0.2.77
	frame 01:00:5e:01:02:03 88b5 group
	frame 02:00:00:00:00:77 88b5 single
	got normal claimed
	got all stray
	got multicast group
	got all single
	missed all claimed
	missed all group
	missed multicast single
}

@test "under a default rule the host stays reachable, at old addresses and new" {
	tap all -a
	ip_on a address add 192.0.2.9/24 dev eth0
	for address in "$A4" "$A6" 192.0.2.9; do
		on b ping -c 1 -w 5 "$address"
	done
	udp 9000 own
	udp 9000 everyone ff02::1%eth0
	got all everyone
	missed all own
	on b ping -c 1 -w 5 -L -I eth0 ff02::1
	run -0 pair ibv_rc_pingpong -g "$(gid_index a "$A4")" -n 5 -c
	refute grep -Eq '^tag 0 len [0-9]+ [0-9a-f]{24}0806' "$WORK/all.log"
}

@test "an operator's rules count, pass and drop, until they are deleted" {
	count=$(rule udp action count)
	pass=$(rule priority 1 udp dport 9001 action pass)
	drop=$(rule priority 2 udp dport 9000/0xfffe action drop)
	udp 9000 dropped
	udp 9001 passed
	wait_until 5 kernel_has 1
	assert_equal "$(hits "$count") $(hits "$pass") $(hits "$drop")" "2 1 1"
	assert_counter a xdp_drop_rule == 1

	on a rdmactl flow del xroce0 id "$drop"
	udp 9000 back
	wait_until 5 kernel_has 2
	run -1 on a rdmactl flow del xroce0 id "$drop"
	assert_output --partial "no flow rule with id $drop"
}

@test "an operator tags frames, and steers them to a raw QP for as long as that lives" {
	tap bare
	rule udp sport 1/0 dport 9000 action tag 7
	rule priority 1 udp dport 9000 action qp "$(qpn_of bare)"
	rule udp dport 9001 action qp "$(qpn_of bare)" tag 0xffffffff
	udp 9000 marked
	udp 9001 tagged
	wait_log bare "^tag 7 .*$(hex marked)"
	wait_log bare "^tag 4294967295 .*$(hex tagged)"
	stop bare KILL
	wait_until 5 has_rules 1
}

@test "domains rank user, ethtool, rfs, nic, whatever the priorities" {
	nic=$(rule domain nic priority 0 udp dport 9000 action drop)
	rfs=$(rule domain rfs priority 1 udp action drop)
	ethtool=$(rule priority 2 ipv4 action drop)
	tap user -u 9000 -p 4095
	run -0 query a 'map(.domain) | join(" ")' flow show
	assert_output "user ethtool rfs nic"

	udp 9000 first
	got user first
	stop user
	wait_until 5 has_rules 3
	for id in "$ethtool" "$rfs" "$nic"; do
		has_hits "$id" 0
		udp 9000 next
		wait_until 5 has_hits "$id" 1
		on a rdmactl flow del xroce0 id "$id"
	done
}

@test "flow show prints each field as flow add takes it, and each rule's owner" {
	fields=(dmac 02:00:00:00:00:01 smac 02:00:00:00:00:00/ff:ff:ff:00:00:00 ethertype 0x86dd
		vlan 100 pcp 5 src 2001:db8::/32 dst ::1/::ff proto 6 tos 0xb8/0xfc ttl 64
		flowlabel 0xfedcb sport 1024/0xfc00 dport 80)
	rule "${fields[@]}" action drop
	rule SRC 192.0.2.77/255.255.255.0 DST 192.0.2.1/32 IPFLAGS 2 UDP DPORT 0x50 ACTION Pass
	tap sniffer -s
	run -0 on a rdmactl flow show
	assert_line --index 1 --partial "owner process pid $(pid_of sniffer)"
	assert_line --index 2 --partial "priority 0 ${fields[*]} action drop"
	assert_line --index 3 --partial "owner operator"
	assert_line --index 4 --partial "src 192.0.2.0/24 dst 192.0.2.1 proto 17 ipflags 2 dport 80"
	run -0 as_user a rdmactl -j flow show
	assert_equal "$(jq length <<<"$output")" 2
}

@test "rdmactl names the word that is wrong, and adds nothing" {
	while read -r word words; do
		# shellcheck disable=SC2086
		run ! on a rdmactl flow add xroce0 $words
		assert_output --partial "$word"
	done <<-EOF
		4096 priority 4096 action drop
		galaxy domain galaxy action drop
		weird type weird action drop
		explode action explode
		sctp sctp action drop
		sctp sctp dport 1 action drop
		65536 udp dport 65536 action drop
		dport dport 80 action drop
		udp tcp udp action drop
		ipv6 src 192.0.2.1 ipv6 action drop
		/33 src 192.0.2.1/33 action drop
		ethertype ethertype 0x806 udp action drop
		normal type sniffer udp action count
		sniffer type sniffer action drop
		dont-trap udp dont-trap action drop
		12345 udp action qp 12345
		action udp dport 80
	EOF
	has_rules 0
}

@test "raw QPs and rules need CAP_NET_RAW, and an operator's CAP_NET_ADMIN" {
	RUNNER=as_user run -1 verbs a "$RAWQP"
	assert_line --partial "ibv_create_qp: Operation not permitted"
	RUNNER=as_user run -1 verbs a "$RAWQP" -U -s
	assert_line --partial "ibv_create_flow: Operation not permitted"
	run -1 as_user a rdmactl flow add xroce0 action drop
	assert_output --partial CAP_NET_ADMIN
}

@test "a UD QP gets the datagrams that its rule matches, whatever their QPN" {
	tap ud -U -u 4791
	run -0 verbs b "$RAWQP" datagram "$(gid_index b "$B4")" "$A4" steered
	got ud steered
}

@test "rules outlast the daemon, and those of a process that ends meanwhile do not" {
	drop=$(rule udp dport 9000 action drop)
	tap stays -u 9001
	tap dies -u 9002
	tap regrets -u 9003
	stop xroced-a KILL
	stop dies KILL
	kill -s USR1 "$(pid_of regrets)"
	udp 9000 dropped
	udp 9001 meanwhile
	got stays meanwhile
	wait_log regrets '^destroyed 0'

	daemon_start a
	wait_until 10 has_rules 2
	has_hits "$drop" 1
	wait_until 5 rule udp dport 9004 action qp "$(qpn_of stays)"
	for port in 9002 9003 9004; do
		udp "$port" after
	done
	got stays after
	wait_until 5 kernel_has 2
}

@test "a device's rules go with it" {
	rule action drop
	on a rdmactl link del xroce0
	device_add a
	has_rules 0
	on b ping -c 1 -w 5 "$A4"
}

@test "rules work on jumbo frames, under any hook" {
	ip_on a link set eth0 mtu 9000
	ip_on b link set eth0 mtu 9000
	for mode in native generic tc; do
		on a rdmactl link del xroce0
		device_add a xdp "$mode"
		tap "$mode" -a
		frame ff:ff:ff:ff:ff:ff 88b5 "$(printf %08997d 1)end"
		wait_log "$mode" "^tag 0 len 9014 .*$(hex 001end)$"
	done
}

@test "a rule opens the NIC's address filter for as long as it lasts" {
	tap sniffer -s
	assert_regex "$(ip_on a -d link show eth0)" 'promiscuity 1'
	kill -s USR1 "$(pid_of sniffer)"
	wait_log sniffer ^destroyed
	assert_regex "$(ip_on a -d link show eth0)" 'promiscuity 0'
}

mac_of() {
	ip_on "$1" -j link show eth0 | jq -r '.[0].address'
}

@test "raw_ethernet_lat and raw_ethernet_bw run" {
	to_a=(-B "$(mac_of b)" -E "$(mac_of a)") to_b=(-B "$(mac_of a)" -E "$(mac_of b)")
	spawn server verbs a raw_ethernet_lat --server -n 100 "${to_b[@]}"
	wait_until 10 has_rules 1
	run -0 verbs b raw_ethernet_lat --client -n 100 "${to_a[@]}"
	assert_output --partial t_typical
	finish server
	wait_until 5 has_rules 0

	spawn server verbs a raw_ethernet_bw --server -n 200 "${to_b[@]}"
	wait_until 10 has_rules 1
	run -0 verbs b raw_ethernet_bw --client -n 20000 "${to_a[@]}"
	finish server
	assert_regex "$(log_of server)" 'MsgRate'
}
