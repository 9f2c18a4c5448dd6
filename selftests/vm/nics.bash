# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# xroce on the real drivers of a guest's NICs, with host a as the peer. Each NIC is eth0 in a
# namespace that has its tap's name. $NIC is the one that a test is about.

load ../cm/cm
load ../flow/helpers
load ../mcast/mcast
load guest

TRAFFIC=$BUILD/selftests/verbs/traffic
NIC4=192.0.2.3

# topology_nics NIC...: as for topology_guest.
topology_nics() {
	MTU=9000 topology_guest "$@"
	device_add a
	# shellcheck disable=SC2016
	guest sh -ec 'n=0; for nic; do
		n=$((n + 1))
		ip netns add $nic
		ip link set eth$n netns $nic name eth0
	done' sh "${@%%,*}"
}

# on_nic COMMAND...
on_nic() {
	guest ip netns exec "$NIC" "$@"
}

nic_answers() {
	on a ping -c 1 -W 1 "$NIC4" >/dev/null
}

# use_nic NAME MTU
use_nic() {
	NIC=$1
	ip_on a link set eth0 mtu "$2"
	ip_on a neighbour flush to "$NIC4"
	on_nic sh -ec "ip link set eth0 mtu $2 up; ip address add $NIC4/24 dev eth0"
	wait_until 20 nic_answers
}

teardown() {
	local name

	sandbox_logs
	for name in server client sink source rule member; do
		stop "$name" KILL
		rm -f "$WORK/$name.log"
	done
	on mid tc qdisc del dev to-a root 2>/dev/null || true
	[[ -z ${NIC-} ]] || on_nic sh -c '! rdmactl link show 2>/dev/null | grep -q . || rdmactl link del xroce0
		ip address flush dev eth0; ip link set eth0 down'
}

# What "link add" may change, and "link del" must give back.
nic_settings() {
	on_nic sh -ec "ethtool -k eth0; tc qdisc show dev eth0 ingress; ${TCX@Q} list eth0
		ip link show eth0 | grep -c xdp || true"
}

# nic_add HOOK: leaves what "link add" has said in $output.
nic_add() {
	run -0 on_nic rdmactl link add xroce0 netdev eth0
	assert_regex "$(on_nic rdmactl link show)" " xdp $1 "
	wait_until 20 nic_answers
}

# nic_counters JQ-CONDITION
nic_counters() {
	local counters

	counters=$(on_nic rdmactl -j stat show | jq '.[0].counters | with_entries(select(.value > 0))')
	jq -e "$1" <<<"$counters" >/dev/null || fail "not $1: $counters"
}

# checked_traffic [OPTION]: of "rdmactl run" in the guest, which can be slow to answer.
checked_traffic() {
	local command=("$TRAFFIC" -D 1 -q 8 -t 4 -u 18)

	spawn server verbs a "${command[@]}"
	wait_until 20 server_ready a
	run -0 on_nic rdmactl run "$@" "${command[@]}" "$A4"
	finish server 20
	assert_all_operations
}

# rule_and_group BYTES: a flow rule takes a datagram of that size, and a member gets such messages.
rule_and_group() {
	local text

	spawn rule on_nic rdmactl run "$RAWQP" -u 9000
	spawn member on_nic rdmactl run "$MEMBER" -b "$1" -r 16 "$NIC4" 239.1.2.3
	wait_log rule ^ready 30
	wait_log member ^ready 30
	text=$(printf '%*s' "$1" 'for the rule')
	SENDER=a udp 9000 "$text" "$NIC4"
	got rule '  for the rule'
	send a 239.1.2.3 16 -b "$1"
	received member 16
	stop rule
}
