// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The slave that xroced names for a random flow, against the one by which the kernel sends it. */
#include <net/if.h> /* before the kernel's */

#include <arpa/inet.h>
#include <linux/if_bonding.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "selftests/vm/bond.h"

#define FLOWS 200 /* for each policy, number of slaves and family */
#define NETDEVS 4
#define SOURCES 3
#define NEIGHBOURS 16
#define SLAVES 3

static const struct {
	const char *name;
	int vlan;
} netdevs[NETDEVS] = { { "bond0" }, { "bond0.7", 7 }, { "bond0.8", 8 }, { "bond0.2049", 2049 } };

static const char *const policies[] = {
	[BOND_XMIT_POLICY_LAYER2] = "layer2",	 [BOND_XMIT_POLICY_LAYER34] = "layer3+4",
	[BOND_XMIT_POLICY_LAYER23] = "layer2+3", [BOND_XMIT_POLICY_ENCAP23] = "encap2+3",
	[BOND_XMIT_POLICY_ENCAP34] = "encap3+4", [BOND_XMIT_POLICY_VLAN_SRCMAC] = "vlan+srcmac",
};

/* By family and netdev: the host's addresses, and then its neighbours'. */
static union xr_gid addresses[2][NETDEVS][SOURCES + NEIGHBOURS];
static unsigned short seed[3];

static __u32 draw(__u32 below)
{
	return (__u32)nrand48(seed) % below;
}

static void add_address(FILE *batch, bool ipv6, int netdev, int index)
{
	const char *name = netdevs[netdev].name;
	char text[INET6_ADDRSTRLEN];

	if (ipv6)
		snprintf(text, sizeof(text), "2001:db8:%d:0:%x:%x:%x:%x", 1 + netdev, draw(65536),
			 draw(65536), draw(65536), draw(65536));
	else
		snprintf(text, sizeof(text), "10.%d.%u.%u", netdev, 13 * index + draw(13),
			 1 + draw(254));
	addresses[ipv6][netdev][index] = gid_of(text);
	if (index < SOURCES)
		fprintf(batch, "address add %s/%d dev %s\n", text, ipv6 ? 64 : 16, name);
	else
		fprintf(batch, "neighbour add %s dev %s lladdr 02:00:00:%02x:%02x:%02x\n", text,
			name, draw(256), draw(256), draw(256));
}

static void populate(void)
{
	/* NOLINTNEXTLINE(cert-env33-c): a fixed command */
	FILE *batch = popen("ip -batch -", "we");

	memset(seed, 0, sizeof(seed));
	for (int netdev = 0; netdev < NETDEVS; netdev++) {
		if (netdevs[netdev].vlan)
			fprintf(batch,
				"link add link bond0 name %s up address 02:%02x:%02x:%02x:%02x:%02x type vlan id %d\n",
				netdevs[netdev].name, draw(256), draw(256), draw(256), draw(256),
				draw(256), netdevs[netdev].vlan);
		for (int index = 0; index < 2 * (SOURCES + NEIGHBOURS); index++)
			add_address(batch, index % 2, netdev, index / 2);
	}
	assert_int_equal(pclose(batch), 0);
	eventually(link_show().device.gid_count >= 2 + NETDEVS * (2 * SOURCES + 1));
}

static struct xr_bond_query draw_flow(bool ipv6)
{
	const union xr_gid *subnet = addresses[ipv6][draw(NETDEVS)];
	struct xr_bond_query flow = { .device = rig.device, .udp_sport = 5000 + draw(60536) };

	flow.sgid = subnet[draw(SOURCES)];
	flow.dgid = subnet[SOURCES + draw(NEIGHBOURS)];
	return flow;
}

static __u32 resolve(const struct xr_bond_query *flow)
{
	struct xr_bond_answer answer;

	if (xr_ctl_ask(&rig.admin, XR_CTL_BOND_RESOLVE, flow, sizeof(*flow), &answer,
		       sizeof(answer)))
		fail_msg("%s", rig.admin.error);
	return answer.slave.ifindex;
}

/* With the flow as its payload. A label that the kernel invents would come with a random hash. */
static void send_flow(const struct xr_bond_query *flow)
{
	struct sockaddr_in6 from = { AF_INET6, htons(flow->udp_sport) };
	struct sockaddr_in6 to = { AF_INET6, htons(XR_UDP_PORT) };
	int fd = socket(AF_INET6, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	memcpy(&from.sin6_addr, &flow->sgid, sizeof(flow->sgid));
	memcpy(&to.sin6_addr, &flow->dgid, sizeof(flow->dgid));
	assert_int_equal(setsockopt(fd, SOL_IPV6, IPV6_AUTOFLOWLABEL, &(int){ 0 }, sizeof(int)), 0);
	assert_int_equal(bind(fd, (struct sockaddr *)&from, sizeof(from)), 0);
	assert_int_equal(sendto(fd, flow, sizeof(*flow), 0, (struct sockaddr *)&to, sizeof(to)),
			 sizeof(*flow));
	close(fd);
}

/* A tap sees the packet on its VLAN netdev, on the bond, and last on the slave. */
static __u32 observe(int tap, const struct xr_bond_query *flow)
{
	struct sockaddr_ll place = {};
	socklen_t place_len = sizeof(place);
	__u32 ifindex = 0;
	char frame[256];
	ssize_t len;

	send_flow(flow);
	while ((len = recvfrom(tap, frame, sizeof(frame), MSG_DONTWAIT, (struct sockaddr *)&place,
			       &place_len)) > 0)
		if (place.sll_pkttype == PACKET_OUTGOING && memmem(frame, len, flow, sizeof(*flow)))
			ifindex = place.sll_ifindex;
	return ifindex;
}

static void compare(enum xr_bond_query_flags flags, int flows)
{
	int tap = socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, htons(ETH_P_ALL));
	bool spread = false;
	__u32 first = 0;

	for (int i = 0; i < 2 * flows; i++) {
		struct xr_bond_query flow = draw_flow(i % 2);
		__u32 observed = observe(tap, &flow);

		flow.flags = flags;
		assert_int_equal(resolve(&flow), observed);
		first = first ?: observed;
		spread |= observed != first;
	}
	close(tap);
	assert_true(spread);
}

static void compare_policies(int flows)
{
	for (size_t policy = 0; policy < ARRAY_SIZE(policies); policy++) {
		host_run("ip link set bond0 type bond xmit_hash_policy %s", policies[policy]);
		eventually(bond_show().policy == policy);
		compare(0, flows);
	}
}

/* The order of enslavement is neither that of the names nor that of the indices. */
static void start(const char *mode, const char *peer_type)
{
	bond_make(mode);
	peer_make(peer_type);
	for (int number = 0; number < SLAVES; number++)
		cable_lay(number);
	cable_enslave(2);
	cable_enslave(0);

	/* The kernel has no native XDP for vlan+srcmac. */
	device_add("netdev bond0 xdp generic");
	eventually(port_is_up() && slaves_with(XR_SLAVE_SENDS) == 2);
	populate();
}

RIG_BARE_TEST(resolve_names_the_live_kernels_slave_under_every_policy)
{
	start("mode balance-xor", "bond mode balance-xor");
	compare_policies(FLOWS);
	cable_enslave(1);
	eventually(slaves_with(XR_SLAVE_SENDS) == 3);
	compare_policies(FLOWS);
}

/* Each flow's slave with all-slaves, after a check that only those of a failed slave have moved. */
static void expect_moves_only_from(const char *failed, const struct xr_bond_query *flows,
				   __u32 *slaves)
{
	__u32 ifindex = if_nametoindex(failed);

	for (int i = 0; i < FLOWS; i++) {
		__u32 slave = resolve(&flows[i]);

		assert_int_not_equal(slave, ifindex);
		assert_true(slave == slaves[i] || slaves[i] == ifindex);
		slaves[i] = slave;
	}
}

RIG_BARE_TEST(resolve_follows_lacp_and_all_slaves_moves_only_a_failed_slaves_flows)
{
	struct xr_bond_query flows[FLOWS];
	__u32 slaves[FLOWS];

	start("mode 802.3ad lacp_rate fast xmit_hash_policy layer3+4",
	      "bond miimon 50 mode 802.3ad lacp_rate fast");
	cable_enslave(1);
	eventually(slaves_with(XR_SLAVE_SENDS) == 3);
	compare(0, FLOWS / 2);
	compare(XR_BOND_QUERY_ALL_SLAVES, FLOWS / 2);

	host_run(RDMACTL "link set xroce0 hash all-slaves");
	for (int i = 0; i < FLOWS; i++) {
		flows[i] = draw_flow(i % 2);
		slaves[i] = resolve(&flows[i]);
	}
	peer_run("ip link set p0 down");
	eventually(slaves_with(XR_SLAVE_SENDS) == 2);
	expect_moves_only_from("s0", flows, slaves);

	host_run(RDMACTL "link set xroce0 hash usable-slaves");
	compare(0, FLOWS / 2);
}
