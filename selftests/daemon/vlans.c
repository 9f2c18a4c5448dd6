// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* VLAN netdevs above a device. The peer's offload decides whether the tag is in the frame. */
#include "selftests/daemon/client.h"

#define VLAN_MTU (rig.mtu - 1000)
#define VLAN_PAYLOAD (VLAN_MTU - XR_IPV4_UDP_LEN)
#define HOST_TAGGED "198.51.100.1"
#define PEER_TAGGED "198.51.100.2"

/* Returns the index of the new GID. */
static __u16 add_vlan(void)
{
	union xr_gid gid = gid_of(HOST_TAGGED);

	if (!host_try("ip link add link eth0 name eth0.100 up mtu %u type vlan id 100 2>/dev/null",
		      VLAN_MTU)) {
		print_message("# this kernel has no VLANs\n");
		skip();
	}
	host_run("ip address add " HOST_TAGGED "/24 dev eth0.100");
	peer_run("ip link add link eth0 name eth0.100 up type vlan id 100;"
		 "ip address add " PEER_TAGGED "/24 dev eth0.100");
	eventually(link_show().device.gid_count == 5);

	for (__u16 index = 0; index < XR_GIDS_MAX; index++) {
		struct xr_gid_entry entry = link_show().device.gids[index];

		if (xr_gid_equal(&entry.gid, &gid) && entry.vlan == 100)
			return index;
	}
	fail_msg("no GID on the VLAN");
	return 0;
}

static void expect_tagged(struct client *client, receive_fn *receive)
{
	__u8 frame[FRAME_MAX];

	peer_send(HOST_TAGGED, client->qpn, VLAN_PAYLOAD);
	eventually(receive(client, frame) == 46 + VLAN_PAYLOAD);
	assert_memory_equal(frame, "\x02\0\0\0\0\x01" PEER_MAC "\x81\x00\x00\x64\x08\x00", 18);
}

RIG_HOOK_TEST(a_vlans_frames_arrive_tagged_whether_or_not_the_sender_offloads_the_tag)
{
	struct client *client = client_start(0, rig.device);

	add_vlan();
	expect_tagged(client, by_ring);
	daemon_kill();
	daemon_start();
	assert_int_equal(client_resume(client, client->token), 0);
	client_go_direct(client);
	expect_tagged(client, by_direct_route);

	peer_run("ethtool -K eth0 txvlan off >/dev/null");
	expect_tagged(client, by_direct_route);
}

/* The peer sends to each address on the other's VLAN, and to both on one that the host lacks. */
static void expect_vlans_apart(struct client *client)
{
	static const char *const ways[][2] = { { "eth0.100", "eth0" }, { "eth0.200", "eth0.200" } };

	peer_run("ip link add link eth0 name eth0.200 up type vlan id 200");
	for (int round = 0; round < 4; round++) {
		const char *const *way = ways[round % 2];
		__u64 before = counter("xdp_pass_foreign");

		peer_run("ethtool -K eth0 txvlan %s >/dev/null;"
			 "ip route replace " HOST4 " dev %s; ip route replace " HOST_TAGGED
			 " dev %s;"
			 "ip neighbour replace " HOST4 " dev %s lladdr 02:00:00:00:00:01;"
			 "ip neighbour replace " HOST_TAGGED " dev %s lladdr 02:00:00:00:00:01",
			 round < 2 ? "on" : "off", way[0], way[1], way[0], way[1]);
		peer_send(HOST4, client->qpn, 100);
		peer_send(HOST_TAGGED, client->qpn, 100);
		eventually(counter("xdp_pass_foreign") >= before + 2);
		assert_int_equal(by_ring(client, NULL), 0);
		assert_int_equal(by_socket(client, NULL), 0);
	}
}

RIG_HOOK_TEST(a_frame_on_one_vlan_does_not_reach_a_gid_on_another)
{
	add_vlan();
	expect_vlans_apart(client_go_direct(client_start(0, rig.device)));
}

RIG_HOOK_TEST(vlans_stay_apart_on_a_bridge_where_xdp_sees_no_tag)
{
	struct client *client;

	assert_int_equal(link_del("xroce0"), 0);
	host_run("ip address flush dev eth0; ip link set eth0 down; ip link set eth0 name port0;"
		 "ip link add eth0 up address 02:00:00:00:00:01 mtu %u type bridge;"
		 "ip link set port0 up master eth0; ip address add " HOST4 "/24 dev eth0;"
		 "ip address add " HOST6 "/64 dev eth0",
		 rig.mtu);
	if (rig.hook == XR_XDP_NATIVE)
		rig.hook = XR_XDP_GENERIC;
	assert_int_equal(link_add("xroce0", "eth0", &rig.device), 0);
	add_vlan();
	client = client_go_direct(client_start(0, rig.device));
	expect_tagged(client, by_ring);
	expect_vlans_apart(client);
}

RIG_TEST(a_pair_stays_on_one_vlan)
{
	struct client *one = client_start(NOBODY, rig.device), *other = client_start(0, rig.device);
	struct xr_pair_key key = pair_key(HOST_TAGGED, HOST_TAGGED, other->qpn);
	struct half half;

	add_vlan();
	expect_pair(one, key, -EADDRNOTAVAIL);
	expect_pair(one, pair_key(HOST4, HOST_TAGGED, other->qpn), -ENOENT);
	key.vlan = 100;
	expect_pair(one, key, 0);
	client_take_pair(other, &half);
	assert_int_equal(half.info.vlan, 100);
	half_close(&half);
	key.dgid = gid_of(HOST4);
	expect_pair(one, key, -ENOENT);
}

RIG_TEST(a_next_hop_from_a_vlans_gid_stays_on_that_vlan)
{
	struct client *client = client_start(0, rig.device);
	__u16 index = add_vlan();
	struct xr_nexthop_info hop;

	assert_int_equal(client_hop(client, PEER_TAGGED, index, &hop), 0);
	assert_int_equal(hop.source.vlan, 100);
	assert_int_equal(hop.ip_mtu, VLAN_MTU);
	assert_int_equal(hop.egress_ifindex, client->device.ifindex);
	assert_memory_equal(hop.dmac, PEER_MAC, 6);

	assert_int_equal(client_hop(client, PEER4, index, &hop), -ENETUNREACH);
	assert_int_equal(client_hop(client, HOST4, index, &hop), -ENETUNREACH);
	assert_says(client->ctl, "same VLAN");
}
