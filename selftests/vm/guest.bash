# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# topology_bridge, with a guest as host b: its eth0 is a virtio-net whose tap is the middle's to-b.

AGENT=$ROOT/selftests/vm/agent
export XROCE_PATIENCE=${XROCE_PATIENCE:-3}

# guest COMMAND...: like "on", and also a RUNNER for spawn.
guest() {
	on a "$AGENT" run "$B4" "$@"
}

guest_answers() {
	! exited guest || die "the guest has stopped" || exit
	DEADLINE=1 guest true &>/dev/null
}

topology_guest() {
	host_add mid a
	ip_on mid link add br0 up mtu "$MTU" type bridge mcast_snooping 0
	to_middle a
	ip_on mid tuntap add to-b mode tap
	ip_on mid link set to-a master br0
	ip_on mid link set to-b up mtu "$MTU" master br0
	address_add a eth0 "$A4/24" "$A6/64"

	# Fetching the kernel takes the machine's own network.
	"$ROOT/selftests/vm/vmrun" -f
	spawn guest on mid "$ROOT/selftests/vm/vmrun" -T 1500 -t to-b sh -ec "
		echo 0 | tee /proc/sys/net/ipv6/conf/*/accept_dad >/dev/null
		ip link set eth0 up mtu $MTU
		ip address add $B4/24 dev eth0
		ip address add $B6/64 dev eth0
		PATH=$BUILD/bin:\$PATH exec $AGENT listen"
	wait_until 60 guest_answers
}

# rxe_gid DEVICE ADDRESS: its index, in the guest.
rxe_gid() {
	guest ibv_devinfo -v -d "$1" | sed -n "s/.*GID\[ *\([0-9]*\)\]:.*[[:space:]:]$2, RoCE v2/\1/p" | grep .
}
