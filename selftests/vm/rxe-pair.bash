# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# In a guest: Soft-RoCE devices rxe-server and rxe-client at the ends of a veth, on the host "rxe".

RXE_SERVER=198.51.100.1 RXE_CLIENT=198.51.100.2

# rxe_end NETDEV ADDRESS PEER: Soft-RoCE lives only in the first namespace, so both ends share it,
# and routing rules have to keep their packets off the loopback.
rxe_end() {
	ip -batch - <<-END
		address add $2/24 dev $1
		link set $1 up
		rule add pref 10 iif $1 lookup local
		route add $3 dev $1 src $2 table 20
	END
	rdma link add "rxe-$1" type rxe netdev "$1"
}

rxe_pair() {
	[[ -e /run/busybox ]] || die 'This changes the routing rules: run it under vmrun.' || exit
	sandbox_open
	modprobe -a rdma_rxe rdma_ucm veth
	sysctl -qw net.ipv4.conf.{all,default}.rp_filter=0 net.ipv4.conf.all.{accept_local,arp_ignore}=1
	ip -batch - <<-END
		rule add pref 100 lookup local
		rule del pref 0
		rule add pref 20 lookup 20
		link add server type veth peer name client
	END
	rxe_end server "$RXE_SERVER" "$RXE_CLIENT"
	rxe_end client "$RXE_CLIENT" "$RXE_SERVER"

	# Not by host_add: sandbox_close would end every process in the guest.
	ip netns attach "$(netns rxe)" $$
}
