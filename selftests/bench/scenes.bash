# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The hosts that rows run between. TCP's scenes have no XDP program, since attaching one turns off
# the segmentation offloads of the veth at the other end.

scene_bare() {
	topology_pair
}

scene_bare_jumbo() {
	MTU=9000 topology_pair
}

scene_no_offload() {
	local host

	topology_pair
	for host in a b; do
		on "$host" ethtool -K eth0 tso off gso off gro off >/dev/null
	done
}

# The floor program attaches XDP while it runs, so TCP does not share its hosts.
scene_floor() {
	topology_pair
}

scene_floor_jumbo() {
	MTU=9000 topology_pair
}

scene_xroce() {
	topology_pair
	devices_add
}

scene_xroce_jumbo() {
	MTU=9000 scene_xroce
}

# As on a physical NIC, which gets no frame from a tap.
scene_untapped() {
	local host

	topology_pair
	for host in a b; do
		daemon_start_untapped "$host"
	done
	devices_add
}

scene_standard() {
	topology_pair
	devices_add extensions off
}

scene_bridged() {
	topology_bridge
	devices_add
}

scene_daemon() {
	topology_pair
	daemon_start a
}
