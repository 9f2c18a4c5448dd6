// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Resolving next hops, and following them. */
#include "selftests/daemon/client.h"

#define IPV4_INDEX 0
#define IPV6_INDEX 1
#define LINK_LOCAL_INDEX 2

#define await_hop(client, hop, condition) \
	while (!(condition))              \
	client_event(client, XR_EVENT_NEXTHOP, &(hop), sizeof(hop))

static struct client *open_client(void)
{
	struct client *client = client_connect(NOBODY);

	assert_int_equal(client_open(client, rig.device), 0);
	return client;
}

static struct xr_nexthop_info resolve(struct client *client, const char *address, __u16 sgid_index)
{
	struct xr_nexthop_info hop;

	if (client_hop(client, address, sgid_index, &hop))
		fail_msg("%s", client->ctl.error);
	return hop;
}

RIG_TEST(a_neighbour_resolves_to_its_mac)
{
	struct client *client = open_client();
	const struct xr_nexthop_info hops[] = {
		resolve(client, PEER4, IPV4_INDEX),
		resolve(client, PEER4, IPV4_INDEX),
		resolve(client, PEER6, IPV6_INDEX),
		resolve(client, "fe80::ff:fe00:2", LINK_LOCAL_INDEX),
	};

	for (size_t i = 0; i < ARRAY_SIZE(hops); i++) {
		assert_int_equal(hops[i].flags, 0);
		assert_memory_equal(hops[i].dmac, PEER_MAC, 6);
		assert_memory_equal(hops[i].smac, client->device.mac, 6);
		assert_int_equal(hops[i].ip_mtu, rig.mtu);
		assert_int_equal(hops[i].hop_limit, 64);
		assert_int_equal(hops[i].egress_ifindex, client->device.ifindex);
	}
}

RIG_TEST(own_and_multicast_destinations_need_no_neighbour)
{
	struct client *client = open_client();

	assert_int_equal(resolve(client, HOST4, IPV4_INDEX).flags, XR_NEXTHOP_LOCAL);
	assert_int_equal(resolve(client, HOST6, IPV6_INDEX).ip_mtu, XR_IP_MTU_MAX);
	assert_memory_equal(resolve(client, "239.129.2.3", IPV4_INDEX).dmac,
			    "\x01\x00\x5e\x01\x02\x03", 6);
	assert_memory_equal(resolve(client, "ff0e::102:304", IPV6_INDEX).dmac,
			    "\x33\x33\x01\x02\x03\x04", 6);
}

RIG_TEST(a_next_hop_that_cannot_be_had_says_why)
{
	static const struct {
		const char *address;
		__u16 sgid_index;
		int status;
		const char *words;
	} cases[] = {
		{ "198.51.100.7", IPV4_INDEX, -ENETUNREACH, "no route to 198.51.100.7" },
		{ "2001:db8:1::7", IPV6_INDEX, -ENETUNREACH, "no route to 2001:db8:1::7" },
		{ "192.0.2.255", IPV4_INDEX, -ENETUNREACH, "192.0.2.255" },
		{ "127.0.0.1", IPV4_INDEX, -ENETUNREACH, "this host's address on lo" },
		{ PEER6, IPV4_INDEX, -EINVAL, "mix IPv4 and IPv6" },
		{ "::", IPV6_INDEX, -EINVAL, "LID" },
		{ PEER4, 77, -EADDRNOTAVAIL, "no GID at index 77" },
		{ PEER4, 0xffff, -EADDRNOTAVAIL, "no GID" },
		{ "192.0.2.99", IPV4_INDEX, -ETIMEDOUT, "192.0.2.99 does not answer on eth0" },
	};
	struct client *client = open_client();
	struct xr_nexthop_info hop;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_int_equal(client_hop(client, cases[i].address, cases[i].sgid_index, &hop),
				 cases[i].status);
		assert_says(client->ctl, cases[i].words);
	}
}

RIG_TEST(a_next_hop_follows_its_route)
{
	struct client *client = open_client();
	struct xr_nexthop_info hop;

	host_run("ip route add default via " PEER4 " mtu 1400 hoplimit 9");
	hop = resolve(client, "198.51.100.7", IPV4_INDEX);
	assert_int_equal(hop.flags, XR_NEXTHOP_GATEWAY);
	assert_int_equal(hop.ip_mtu, 1400);
	assert_int_equal(hop.hop_limit, 9);
	assert_memory_equal(hop.dmac, PEER_MAC, 6);

	host_run(
		"ip neighbour add 2001:db8::3 dev eth0 lladdr 02:00:00:00:00:03; ip -4 route replace default via inet6 2001:db8::3");
	await_hop(client, hop, hop.dmac[5] == 3 && hop.ip_mtu == rig.mtu);
	host_run("ip neighbour show 2001:db8::3 | grep -q PERMANENT; ip route del default");
	await_hop(client, hop, hop.flags & XR_NEXTHOP_DOWN);
}

RIG_TEST(a_next_hop_follows_macs_the_mtu_and_the_link)
{
	struct client *client = open_client();
	struct xr_nexthop_info hop = resolve(client, PEER4, IPV4_INDEX);

	host_run("ip link set eth0 mtu 1500");
	await_hop(client, hop, hop.ip_mtu == 1500);
	peer_run("ip link set eth0 address 02:00:00:00:00:22");
	host_run("ip neighbour flush dev eth0");
	await_hop(client, hop, hop.dmac[5] == 0x22);
	host_run("ip link set eth0 down");
	await_hop(client, hop, hop.flags & XR_NEXTHOP_DOWN);
	host_run("ip link set eth0 address 02:00:00:00:00:11 up");
	await_hop(client, hop, !hop.flags && hop.smac[5] == 0x11);
	host_run("ip address del " HOST4 "/24 dev eth0");
	await_hop(client, hop, hop.flags & XR_NEXTHOP_DOWN);
}

RIG_TEST(a_silent_change_of_mac_is_found_without_any_traffic)
{
	struct client *client = open_client();
	struct xr_nexthop_info hop;

	host_run(
		"cd /proc/sys/net/ipv4/neigh/eth0; echo 200 >base_reachable_time_ms; echo 0 >delay_first_probe_time; echo 50 >retrans_time_ms");
	hop = resolve(client, PEER4, IPV4_INDEX);
	peer_run("ip link set eth0 address 02:00:00:00:00:22");
	await_hop(client, hop, hop.dmac[5] == 0x22);
}

RIG_TEST(changes_that_overran_netlink_are_not_lost)
{
	struct client *client = open_client();
	struct xr_nexthop_info hop = resolve(client, PEER4, IPV4_INDEX);

	daemon_pause();
	host_try(
		"seq 5000 | awk '{ print \"route add 2001:db8:1::\" $1 \" dev eth0\" }' | ip -batch -;"
		"ip address add 192.0.2.9/24 dev eth0;"
		"ip neighbour replace " PEER4 " dev eth0 lladdr 02:00:00:00:00:33");
	host_run("awk '$2 == 0 && $9 > 0 { dropped = 1 } END { exit !dropped }' /proc/net/netlink");
	daemon_resume();
	await_hop(client, hop, hop.dmac[5] == 0x33);
	assert_int_equal(link_show().device.gid_count, 4);
}

RIG_TEST(a_client_that_reads_no_events_stalls_nobody_and_ends_up_current)
{
	struct client *client = open_client();

	for (unsigned int mtu = 2000; mtu < 2150; mtu++) {
		host_run("ip link set eth0 mtu %u", mtu);
		eventually(link_show().device.link_mtu == mtu);
	}
	for (int events = 0; client->device.link_mtu != 2149; events++) {
		assert_true(events < 149);
		client_event(client, XR_EVENT_DEVICE, &client->device, sizeof(client->device));
	}
}
