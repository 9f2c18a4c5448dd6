# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Hosts are network namespaces, known by short names. Every topology has the hosts a and b, each
# with a NIC named eth0, and takes its MTU and queue count from $MTU and $QUEUES.

# In topology_pair and topology_bridge, host N has 192.0.2.N and 2001:db8::N.
export A4=192.0.2.1 A6=2001:db8::1 B4=192.0.2.2 B6=2001:db8::2

# netns HOST: the namespace's name, which is unique to the sandbox.
netns() {
	echo "xr-${WORK##*.}-$1"
}

# ip_on HOST ARGUMENT...
ip_on() {
	ip -n "$(netns "$1")" "${@:2}"
}

# host_add HOST...
host_add() {
	local host

	sandbox_open
	for host; do
		touch "$WORK/hosts/$host"
		ip netns add "$(netns "$host")"
		on "$host" sh -c 'echo 0 >/proc/sys/net/ipv6/conf/default/accept_dad &&
			ip link set lo up'
	done
}

# Whatever runs in the namespace was started by this sandbox, if only by way of "link add".
host_del() {
	ip netns pids "$(netns "$1")" 2>/dev/null | xargs -r kill -s KILL 2>/dev/null || true
	ip netns del "$(netns "$1")" 2>/dev/null || true
	rm -f "$WORK/hosts/$1"
}

nic_is_up() {
	[[ $(ip_on "$1" -o link show dev "$2") == *"state UP"* ]]
}

# cable HOST NIC HOST NIC: a veth pair, up at both ends.
cable() {
	local options=(mtu "${MTU:-1500}" numtxqueues "${QUEUES:-1}" numrxqueues "${QUEUES:-1}")

	ip_on "$1" link add name "$2" up "${options[@]}" type veth \
		peer name "$4" "${options[@]}" netns "$(netns "$3")"
	ip_on "$3" link set dev "$4" up
	wait_until 5 nic_is_up "$1" "$2"
	wait_until 5 nic_is_up "$3" "$4"
}

# address_add HOST NIC ADDRESS/LENGTH...
address_add() {
	local address

	for address in "${@:3}"; do
		echo "address add $address dev $2"
	done | ip_on "$1" -batch -
}

# address_of HOST [4|6]: the first global address of its NIC.
address_of() {
	ip_on "$1" "-${2:-4}" -o address show dev eth0 scope global |
		awk '{ sub("/.*", "", $4); print $4; exit }'
}

# a --- b
topology_pair() {
	host_add a b
	cable a eth0 b eth0
	address_add a eth0 "$A4/24" "$A6/64"
	address_add b eth0 "$B4/24" "$B6/64"
}

# to_middle HOST: a cable to the host "mid", whose end is named to-HOST. A veth would hand a
# GSO batch over in one piece, where a wire carries, and loses, single frames.
to_middle() {
	cable "$1" eth0 mid "to-$1"
	on "$1" ethtool -K eth0 tx-udp-segmentation off >/dev/null
}

# topology_bridge [HOST...]: a, b and any further hosts on the bridge br0 of the host "mid".
# shellcheck disable=SC2120
topology_bridge() {
	local host number=0

	host_add mid a b "$@"
	ip_on mid link add br0 up mtu "${MTU:-1500}" type bridge mcast_snooping 0
	for host in a b "$@"; do
		number=$((number + 1))
		to_middle "$host"
		ip_on mid link set dev "to-$host" master br0
		address_add "$host" eth0 "192.0.2.$number/24" "2001:db8::$number/64"
	done
	wait_until 5 nic_is_up mid br0
}

# behind_router HOST IPV4-PREFIX IPV6-PREFIX NUMBER
behind_router() {
	to_middle "$1"
	address_add mid "to-$1" "$2.254/24" "$3::fe/64"
	address_add "$1" eth0 "$2.$4/24" "$3::$4/64"
	ip_on "$1" route add default via "$2.254"
	ip_on "$1" route add default via "$3::fe"
}

# a --- mid --- b, with b on another subnet: see address_of.
topology_router() {
	host_add mid a b
	on mid sysctl -qw net.ipv4.ip_forward=1 net.ipv6.conf.all.forwarding=1
	behind_router a 192.0.2 2001:db8 1
	behind_router b 198.51.100 2001:db8:1 2
}

# tcp_bytes: what the iperf3 server on a has received.
tcp_bytes() {
	ss -N "$(netns a)" -Htin sport = :5201 |
		awk -F bytes_received: '{ sum += $2 } END { printf "%.0f\n", sum }'
}

# tcp_passes BYTES: for wait_until.
tcp_passes() {
	(($(tcp_bytes) > $1))
}
