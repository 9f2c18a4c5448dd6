// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Who gets which frame: rings and the direct route. */
#include "selftests/daemon/client.h"
#include "xroce/ring.h"

#define IPV6_HEADERS 62
#define PAYLOAD_MAX ((size_t)rig.mtu - XR_IPV4_UDP_LEN)

RIG_HOOK_TEST(a_frame_reaches_only_the_owner_of_its_qpn)
{
	struct client *one = client_start(NOBODY, rig.device), *other = client_start(0, rig.device);
	__u8 frame[FRAME_MAX];

	peer_send(HOST4, one->qpn + XR_QPN_BLOCK_SIZE - 1, PAYLOAD_MAX);
	eventually(by_ring(one, frame) == IPV4_HEADERS + PAYLOAD_MAX);
	for (size_t i = sizeof(struct xr_bth); i < PAYLOAD_MAX; i++)
		assert_int_equal(frame[IPV4_HEADERS + i], i % 251);

	peer_send(HOST6, other->qpn, 100);
	eventually(by_ring(other, NULL) == IPV6_HEADERS + 100);
	assert_int_equal(by_ring(one, NULL), 0);
	assert_int_equal(by_ring(other, NULL), 0);
	assert_int_equal(counter("xdp_ring"), 2);
}

RIG_HOOK_TEST(a_local_hop_crosses_devices_but_a_nic_does_not)
{
	struct client *one = client_start(0, rig.device), *other;
	struct xr_nexthop_info hop;
	__u32 second;

	second_device_add(&second);
	other = client_start(0, second);

	assert_int_equal(client_hop(one, SECOND4, 0, &hop), 0);
	assert_int_equal(hop.flags, XR_NEXTHOP_LOCAL);

	peer_send(HOST4, other->qpn, 100);
	eventually(counter("xdp_drop_unknown_qp") == 1);
}

RIG_HOOK_TEST(a_closed_session_loses_its_qpns_though_it_keeps_its_ring)
{
	struct client *one = client_start(NOBODY, rig.device), *other = client_start(0, rig.device);

	xr_ctl_close(&one->ctl);
	eventually(link_show().sessions == 1);
	peer_send(HOST4, one->qpn, 100);
	eventually(counter("xdp_drop_unknown_qp") == 1);
	assert_int_equal(by_ring(one, NULL), 0);
	assert_int_equal(by_ring(other, NULL), 0);
}

RIG_TEST(the_direct_sockets_cover_four_queues_once_started)
{
	struct client *client = client_start(0, rig.device);

	assert_int_equal(client_claim(client), 0);
	assert_int_equal(client->direct.info.count, 4);
	peer_send(HOST4, client->qpn, 100);
	eventually(by_ring(client, NULL));

	assert_int_equal(client_ask(client, XR_CTL_DIRECT_START), 0);
	for (int i = 0; i < 40; i++) {
		peer_send(HOST4, client->qpn, PAYLOAD_MAX);
		eventually(by_direct_route(client, NULL) == IPV4_HEADERS + PAYLOAD_MAX);
	}
	assert_int_equal(counter("xdp_direct"), 40);

	sockets_close(&client->direct);
	assert_int_equal(client_ask(client, XR_CTL_DIRECT_RELEASE), 0);
	peer_send(HOST4, client->qpn, 100);
	eventually(by_ring(client, NULL));
}

RIG_HOOK_TEST(the_direct_route_is_for_one_privileged_process)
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

RIG_HOOK_TEST(the_direct_route_can_be_claimed_straight_after_its_owner_has_gone)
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
	eventually(by_direct_route(owner, NULL));
}

static void expect_drops_kept(struct client *client, __u64 drops)
{
	client_close(client);
	eventually(!link_show().sessions);
	assert_int_equal(counter("socket_drops"), drops);
}

RIG_HOOK_TEST(frames_that_find_a_full_ring_are_counted_beyond_the_session)
{
	struct client *client = client_start(0, rig.device);
	const __u64 sent = XR_RING_SIZE / PAYLOAD_MAX + 7;
	__u64 kept = 0;

	for (__u64 i = 0; i < sent; i++)
		peer_send(HOST4, client->qpn, PAYLOAD_MAX);
	eventually(counter("xdp_ring") + counter("xdp_drop_ring") == sent);
	while (by_ring(client, NULL))
		kept++;
	assert_in_range(kept, sent / 2, sent - 7);
	assert_int_equal(counter("socket_drops"), sent - kept);
	expect_drops_kept(client, sent - kept);
}

RIG_TEST(frames_that_find_a_full_socket_are_counted_beyond_the_session)
{
	struct client *client = client_go_direct(client_start(0, rig.device));
	const __u64 sent = 4 * client->direct.info.sockets[0].rx_chunks + 7;
	__u64 kept = 0;

	for (__u64 i = 0; i < sent; i++)
		peer_send(HOST4, client->qpn, 100);
	eventually((kept += !!by_socket(client, NULL), counter("xdp_direct") == sent));
	while (by_socket(client, NULL))
		kept++;
	assert_true(kept <= sent - 7);
	eventually(counter("socket_drops") == sent - kept);
	expect_drops_kept(client, sent - kept);
}

/* Such a netdev has no native XDP, and generic XDP may miss its VLAN tags. */
static void receives_on(const char *netdev)
{
	struct client *client;

	if (rig.hook == XR_XDP_NATIVE)
		rig.hook = XR_XDP_GENERIC;
	host_run("ip address flush dev eth0; ip link set %s up; ip address add " HOST4 "/24 dev %s",
		 netdev, netdev);
	assert_int_equal(link_add("upper", netdev, &rig.device), 0);
	assert_int_equal(link_show().xdp_mode, rig.hook);
	eventually(link_show().device.flags & XR_DEVICE_PORT_UP);
	client = client_start(0, rig.device);

	peer_send(HOST4, client->qpn, PAYLOAD_MAX);
	eventually(by_ring(client, NULL) == IPV4_HEADERS + PAYLOAD_MAX);
	client_go_direct(client);
	peer_send(HOST4, client->qpn, PAYLOAD_MAX);
	eventually(by_ring(client, NULL) == IPV4_HEADERS + PAYLOAD_MAX);
}

RIG_HOOK_TEST(a_bridge_feeds_the_ring_even_of_the_direct_owner)
{
	assert_int_equal(link_del("xroce0"), 0);
	host_run(
		"ip link add br0 address 02:00:00:00:00:01 mtu %u type bridge; ip link set eth0 master br0",
		rig.mtu);
	receives_on("br0");
}

RIG_HOOK_TEST(a_macvlan_feeds_the_ring_even_of_the_direct_owner)
{
	assert_int_equal(link_del("xroce0"), 0);
	host_run(
		"ip link set eth0 address 02:00:00:00:00:09; ip link add mv0 link eth0 address 02:00:00:00:00:01 type macvlan");
	receives_on("mv0");
}

RIG_HOOK_TEST(a_device_added_at_a_small_mtu_takes_jumbo_frames_later)
{
	struct client *client;

	assert_int_equal(link_del("xroce0"), 0);
	host_run("ip link set eth0 mtu 1500");
	peer_run("ip link set eth0 mtu 1500");
	assert_int_equal(link_add("xroce0", "eth0", &rig.device), 0);
	client = client_start(0, rig.device);
	client_go_direct(client);

	host_run("ip link set eth0 mtu %u", rig.mtu);
	peer_run("ip link set eth0 mtu %u", rig.mtu);
	client_event(client, XR_EVENT_DEVICE, &client->device, sizeof(client->device));
	assert_int_equal(client->device.link_mtu, rig.mtu);
	peer_send(HOST4, client->qpn, PAYLOAD_MAX);
	eventually(by_direct_route(client, NULL) == IPV4_HEADERS + PAYLOAD_MAX);
}
