// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Who gets which frame: lanes, local delivery and the direct route. */
#include "selftests/daemon/client.h"

#define IPV6_HEADERS 62

RIG_TEST(a_frame_reaches_only_the_owner_of_its_qpn)
{
	struct client *one = client_start(NOBODY, rig.device), *other = client_start(0, rig.device);
	__u8 frame[FRAME_MAX];

	peer_send(HOST4, one->qpn + XR_QPN_BLOCK_SIZE - 1, 8972);
	eventually(sockets_receive(&one->lane, frame) == IPV4_HEADERS + 8972);
	for (size_t i = sizeof(struct xr_bth); i < 8972; i++)
		assert_int_equal(frame[IPV4_HEADERS + i], i % 251);

	peer_send(HOST6, other->qpn, 100);
	eventually(sockets_receive(&other->lane, NULL) == IPV6_HEADERS + 100);
	assert_int_equal(sockets_receive(&one->lane, NULL), 0);
	assert_int_equal(sockets_receive(&other->lane, NULL), 0);
	assert_int_equal(counter("xdp_lane"), 2);
}

RIG_TEST(a_lane_delivers_the_largest_frame_on_this_host)
{
	struct client *one = client_start(NOBODY, rig.device), *other = client_start(0, rig.device);

	client_send(one, HOST4, HOST4, other->qpn, XR_IP_MTU_MAX);
	eventually(sockets_receive(&other->lane, NULL) == 14 + XR_IP_MTU_MAX);
	assert_int_equal(counter("xdp_local"), 1);
}

RIG_TEST(a_lane_carries_only_the_hosts_own_addresses)
{
	struct client *one = client_start(NOBODY, rig.device), *other = client_start(0, rig.device);

	client_send(one, PEER4, HOST4, other->qpn, 100);
	client_send(one, HOST4, PEER4, other->qpn, 100);
	client_send(one, "0.0.0.0", HOST4, other->qpn, 100);
	eventually(counter("xdp_drop_refused") == 3);
	assert_int_equal(sockets_receive(&other->lane, NULL), 0);
}

RIG_TEST(local_delivery_crosses_devices_but_a_nic_does_not)
{
	struct client *one = client_start(0, rig.device), *other;
	struct xr_hop_info hop;
	__u32 second;

	host_run(
		"ip link add eth1 type veth peer name eth2; ip address add 198.51.100.1/24 dev eth1");
	assert_int_equal(link_add("second", "eth1", &second), 0);
	other = client_start(0, second);

	assert_int_equal(client_hop(one, "198.51.100.1", 0, &hop), 0);
	assert_int_equal(hop.flags, XR_HOP_LOCAL);
	client_send(one, HOST4, "198.51.100.1", other->qpn, 100);
	eventually(sockets_receive(&other->lane, NULL));

	peer_send(HOST4, other->qpn, 100);
	eventually(counter("xdp_drop_unknown_qp") == 1);
}

RIG_TEST(a_closed_session_loses_its_qpns_though_it_keeps_its_socket)
{
	struct client *one = client_start(NOBODY, rig.device), *other = client_start(0, rig.device);

	xr_ctl_close(&one->ctl);
	eventually(link_show().sessions == 1);
	client_send(one, HOST4, HOST4, other->qpn, 100);
	peer_send(HOST4, one->qpn, 100);
	eventually(counter("xdp_drop_unknown_qp") == 1);
	assert_int_equal(sockets_receive(&one->lane, NULL), 0);
	assert_int_equal(sockets_receive(&other->lane, NULL), 0);
}

RIG_TEST(the_direct_sockets_cover_every_queue_once_started)
{
	struct client *client = client_start(0, rig.device);

	assert_int_equal(client_claim(client), 0);
	assert_int_equal(client->direct.info.count, 4);
	peer_send(HOST4, client->qpn, 100);
	eventually(sockets_receive(&client->lane, NULL));

	assert_int_equal(client_ask(client, XR_CTL_DIRECT_START), 0);
	for (int i = 0; i < 40; i++) {
		peer_send(HOST4, client->qpn, 8000);
		eventually(sockets_receive(&client->direct, NULL) == IPV4_HEADERS + 8000);
	}
	assert_int_equal(counter("xdp_direct"), 40);

	sockets_close(&client->direct);
	assert_int_equal(client_ask(client, XR_CTL_DIRECT_RELEASE), 0);
	peer_send(HOST4, client->qpn, 100);
	eventually(sockets_receive(&client->lane, NULL));
}

RIG_TEST(the_direct_route_is_for_one_privileged_process)
{
	struct client *user = client_start(NOBODY, rig.device);
	struct client *first = client_start(0, rig.device), *second = client_start(0, rig.device);

	assert_int_equal(client_claim(user), -EPERM);
	assert_says(user->ctl, "CAP_NET_RAW");
	client_go_direct(first);
	assert_int_equal(client_claim(second), -EBUSY);
	assert_int_equal(client_ask(user, XR_CTL_DIRECT_START), -EPERM);
	assert_int_equal(client_ask(user, XR_CTL_DIRECT_RELEASE), 0);
	assert_true(link_show().direct_taken);
}

RIG_TEST(a_tap_leads_to_the_nic_only_while_its_lane_has_the_direct_route)
{
	struct client *owner, *second;
	__u32 device, other;

	host_run("ip link add eth1 up type veth peer name eth2; ip link set eth2 up");
	host_run("ip address add 198.51.100.1/24 dev eth1");
	host_run("ip address add 198.51.100.2/24 dev eth2");
	assert_int_equal(link_add("single", "eth1", &device), 0);
	assert_int_equal(link_add("other", "eth2", &other), 0);
	owner = client_go_direct(client_start(0, device));
	second = client_start(0, device);
	assert_false(client_start(NOBODY, device)->lane.info.extra);
	rig.device = other;

	/* Only a frame that has crossed the veth can be counted at its other end. */
	client_tap(owner, PEER4, "198.51.100.2", XR_QPN_BLOCK_SIZE - 1);
	eventually(counter("xdp_lane") == 1);
	client_tap(second, PEER4, "198.51.100.2", XR_QPN_BLOCK_SIZE - 1);
	assert_int_equal(client_ask(owner, XR_CTL_DIRECT_RELEASE), 0);
	client_tap(owner, PEER4, "198.51.100.2", XR_QPN_BLOCK_SIZE - 1);
	assert_int_equal(counter("xdp_lane"), 1);
	rig.device = device;
	assert_int_equal(counter("xdp_drop_refused"), 2);
}

RIG_TEST(the_direct_route_can_be_claimed_straight_after_its_owner_has_gone)
{
	struct client *owner = client_start(0, rig.device);

	client_go_direct(owner);
	for (int i = 0; i < 5; i++) {
		struct client *next = client_start(0, rig.device);

		client_close(owner);
		client_go_direct(next);
		owner = next;
	}
	peer_send(HOST4, owner->qpn, 100);
	eventually(sockets_receive(&owner->direct, NULL));
}

RIG_TEST(new_queues_go_by_the_lane_until_the_owner_claims_again)
{
	struct client *client = client_start(0, rig.device);

	peer_run("ethtool -L eth0 tx 1");
	host_run("ethtool -L eth0 rx 1");
	eventually(link_show().queues == 1);
	client_go_direct(client);

	host_run("ethtool -L eth0 rx 4");
	peer_run("ethtool -L eth0 tx 4");
	for (int i = 0; i < 40; i++) {
		peer_send(HOST4, client->qpn, 100);
		eventually(sockets_receive(&client->direct, NULL) ||
			   sockets_receive(&client->lane, NULL));
	}
	assert_true(counter("xdp_lane"));

	client_event(client, XR_EVENT_QUEUES, NULL, 0);
	sockets_close(&client->direct);
	assert_int_equal(client_ask(client, XR_CTL_DIRECT_RELEASE), 0);
	client_go_direct(client);
	assert_int_equal(client->direct.info.count, 4);
}

RIG_TEST(frames_that_find_a_full_socket_are_counted_beyond_the_session)
{
	struct client *client = client_start(0, rig.device);
	__u32 room = client->lane.info.sockets[0].rx_chunks;
	__u64 drops;

	for (__u32 i = 0; i < room + 7; i++)
		peer_send(HOST4, client->qpn, 100);
	eventually(counter("socket_drops") == 7);

	client_go_direct(client);
	eventually((peer_send(HOST4, client->qpn, 100), counter("xdp_direct") > 0));
	while (counter("xdp_direct") < 4 * client->direct.info.sockets[0].rx_chunks + 1)
		peer_send(HOST4, client->qpn, 100);
	drops = counter("socket_drops");
	assert_true(drops > 7);

	client_close(client);
	eventually(!link_show().sessions);
	assert_true(counter("socket_drops") >= drops);
}

static void receives_on(const char *netdev)
{
	struct client *client;

	host_run("ip address flush dev eth0; ip link set %s up; ip address add " HOST4 "/24 dev %s",
		 netdev, netdev);
	assert_int_equal(link_add("upper", netdev, &rig.device), 0);
	assert_int_equal(link_show().xdp_mode, XR_XDP_GENERIC);
	eventually(link_show().device.flags & XR_DEVICE_PORT_UP);
	client = client_start(0, rig.device);

	peer_send(HOST4, client->qpn, 8000);
	eventually(sockets_receive(&client->lane, NULL) == IPV4_HEADERS + 8000);
	client_go_direct(client);
	peer_send(HOST4, client->qpn, 8000);
	eventually(sockets_receive(&client->lane, NULL) == IPV4_HEADERS + 8000);
}

RIG_TEST(a_bridge_feeds_the_lane_even_of_the_direct_owner)
{
	assert_int_equal(link_del("xroce0"), 0);
	host_run(
		"ip link add br0 address 02:00:00:00:00:01 mtu 9000 type bridge; ip link set eth0 master br0");
	receives_on("br0");
}

RIG_TEST(a_macvlan_feeds_the_lane_even_of_the_direct_owner)
{
	assert_int_equal(link_del("xroce0"), 0);
	host_run(
		"ip link set eth0 address 02:00:00:00:00:09; ip link add mv0 link eth0 address 02:00:00:00:00:01 type macvlan");
	receives_on("mv0");
}

RIG_TEST(a_device_added_at_a_small_mtu_takes_jumbo_frames_later)
{
	struct client *client;

	assert_int_equal(link_del("xroce0"), 0);
	host_run("ip link set eth0 mtu 1500");
	peer_run("ip link set eth0 mtu 1500");
	assert_int_equal(link_add("xroce0", "eth0", &rig.device), 0);
	client = client_start(0, rig.device);
	client_go_direct(client);

	host_run("ip link set eth0 mtu 9000");
	peer_run("ip link set eth0 mtu 9000");
	client_event(client, XR_EVENT_DEVICE, &client->device, sizeof(client->device));
	assert_int_equal(client->device.link_mtu, 9000);
	peer_send(HOST4, client->qpn, 8972);
	eventually(sockets_receive(&client->direct, NULL) == IPV4_HEADERS + 8972);
}
