// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "ctl/net/netdev.h"

#include <errno.h>
#include <linux/if.h>
#include <linux/if_bonding.h>
#include <linux/if_ether.h>
#include <net/if_arp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ctl/net/address.h"
#include "ctl/net/netns.h"

#define DUMP_TRIES 8

struct xr_netdevs xr_netdevs;

/* Room for one more in an array whose capacity is the next power of two. NULL if there is none. */
static void *grow(void *array, size_t count, size_t size)
{
	return count & (count - 1) ? array : reallocarray(array, count ? 2 * count : 1, size);
}

static void copy_string(char *to, size_t size, const struct nlattr *attr)
{
	snprintf(to, size, "%s", attr ? mnl_attr_get_str(attr) : "");
}

static void parse_vlan(struct xr_netdev *netdev, const struct nlattr *data)
{
	const struct nlattr *attrs[IFLA_VLAN_MAX + 1], *attr;

	xr_netlink_parse_nest(data, attrs, IFLA_VLAN_MAX);
	if (!attrs[IFLA_VLAN_ID] || !attrs[IFLA_VLAN_PROTOCOL] ||
	    mnl_attr_get_u16(attrs[IFLA_VLAN_PROTOCOL]) != htons(ETH_P_8021Q))
		return;
	netdev->vlan = mnl_attr_get_u16(attrs[IFLA_VLAN_ID]);
	if (!attrs[IFLA_VLAN_EGRESS_QOS])
		return;
	mnl_attr_for_each_nested(attr, attrs[IFLA_VLAN_EGRESS_QOS]) {
		const struct ifla_vlan_qos_mapping *mapping = mnl_attr_get_payload(attr);

		if (mapping->from < XR_PRIORITIES)
			netdev->egress_pcp[mapping->from] = mapping->to;
	}
}

static void parse_bond(struct xr_netdev *netdev, const struct nlattr *data)
{
	const struct nlattr *attrs[IFLA_BOND_MAX + 1], *lacp[IFLA_BOND_AD_INFO_MAX + 1];

	xr_netlink_parse_nest(data, attrs, IFLA_BOND_MAX);
	xr_netlink_parse_nest(attrs[IFLA_BOND_AD_INFO], lacp, IFLA_BOND_AD_INFO_MAX);
	netdev->bond.mode = xr_netlink_u8(attrs[IFLA_BOND_MODE]);
	netdev->bond.policy = xr_netlink_u8(attrs[IFLA_BOND_XMIT_HASH_POLICY]);
	netdev->bond.all_slaves_active = xr_netlink_u8(attrs[IFLA_BOND_ALL_SLAVES_ACTIVE]);
	netdev->bond.aggregator = xr_netlink_u16(lacp[IFLA_BOND_AD_INFO_AGGREGATOR]);
	netdev->bond.active_slave = xr_netlink_u32(attrs[IFLA_BOND_ACTIVE_SLAVE]);
}

/* Like the bond, go by the carrier: the operational state follows it up to a second later. */
static void parse_slave(struct xr_netdev *netdev, const struct nlattr *data, unsigned int flags)
{
	const struct nlattr *attrs[IFLA_BOND_SLAVE_MAX + 1];

	xr_netlink_parse_nest(data, attrs, IFLA_BOND_SLAVE_MAX);
	netdev->slave.up = (flags & IFF_UP) && (flags & IFF_LOWER_UP) &&
			   xr_netlink_u8(attrs[IFLA_BOND_SLAVE_MII_STATUS]) == BOND_LINK_UP;
	netdev->slave.backup = xr_netlink_u8(attrs[IFLA_BOND_SLAVE_STATE]) == BOND_STATE_BACKUP;
	netdev->slave.collecting = xr_netlink_u8(attrs[IFLA_BOND_SLAVE_AD_ACTOR_OPER_PORT_STATE]) &
				   LACP_STATE_COLLECTING;
	netdev->slave.aggregator = xr_netlink_u16(attrs[IFLA_BOND_SLAVE_AD_AGGREGATOR_ID]);
}

static void parse_kind(struct xr_netdev *netdev, const struct nlattr *linkinfo, unsigned int flags)
{
	const struct nlattr *attrs[IFLA_INFO_MAX + 1];

	xr_netlink_parse_nest(linkinfo, attrs, IFLA_INFO_MAX);
	copy_string(netdev->kind, sizeof(netdev->kind), attrs[IFLA_INFO_KIND]);
	copy_string(netdev->master_kind, sizeof(netdev->master_kind), attrs[IFLA_INFO_SLAVE_KIND]);
	if (xr_netdev_is(netdev, "vlan"))
		parse_vlan(netdev, attrs[IFLA_INFO_DATA]);
	if (xr_netdev_is(netdev, "bond"))
		parse_bond(netdev, attrs[IFLA_INFO_DATA]);
	if (!strcmp(netdev->master_kind, "bond"))
		parse_slave(netdev, attrs[IFLA_INFO_SLAVE_DATA], flags);
}

static void parse_xdp(struct xr_netdev *netdev, const struct nlattr *xdp)
{
	const struct xr_netdev *before = xr_netdev_find(netdev->ifindex);
	const struct nlattr *attrs[IFLA_XDP_MAX + 1];

	xr_netlink_parse_nest(xdp, attrs, IFLA_XDP_MAX);
	netdev->xdp_mode = attrs[IFLA_XDP_SKB_PROG_ID] ? XR_XDP_GENERIC : XR_XDP_NATIVE;
	netdev->xdp_prog_id =
		xr_netlink_u32(attrs[IFLA_XDP_SKB_PROG_ID] ?: attrs[IFLA_XDP_DRV_PROG_ID]);
	netdev->xdp_is_new = !before || before->xdp_prog_id != netdev->xdp_prog_id;
}

static int add_netdev(const struct nlmsghdr *nlh, void *data)
{
	const unsigned int running = IFF_UP | IFF_RUNNING | IFF_LOWER_UP;
	const struct ifinfomsg *link = mnl_nlmsg_get_payload(nlh);
	const struct nlattr *attrs[IFLA_MAX + 1];
	struct xr_netdevs *all = data;
	struct xr_netdev *netdev = grow(all->netdevs, all->netdev_count, sizeof(*netdev));

	if (!netdev)
		return -ENOMEM;
	all->netdevs = netdev;
	netdev += all->netdev_count++;

	xr_netlink_parse(nlh, sizeof(*link), attrs, IFLA_MAX);
	*netdev = (struct xr_netdev){
		.ifindex = link->ifi_index,
		.master = xr_netlink_u32(attrs[IFLA_MASTER]),
		.mtu = xr_netlink_u32(attrs[IFLA_MTU]),
		.ethernet = link->ifi_type == ARPHRD_ETHER && attrs[IFLA_ADDRESS],
		.loopback = link->ifi_flags & IFF_LOOPBACK,
		.running = (link->ifi_flags & running) == running,
	};
	copy_string(netdev->name, sizeof(netdev->name), attrs[IFLA_IFNAME]);
	if (netdev->ethernet)
		memcpy(netdev->mac, mnl_attr_get_payload(attrs[IFLA_ADDRESS]), ETH_ALEN);
	parse_kind(netdev, attrs[IFLA_LINKINFO], link->ifi_flags);
	if (!xr_netns.is_private)
		parse_xdp(netdev, attrs[IFLA_XDP]);
	if (netdev->vlan && !attrs[IFLA_LINK_NETNSID])
		netdev->lower = xr_netlink_u32(attrs[IFLA_LINK]);
	return 0;
}

static int add_address(const struct nlmsghdr *nlh, void *data)
{
	const struct ifaddrmsg *header = mnl_nlmsg_get_payload(nlh);
	const struct nlattr *attrs[IFA_MAX + 1];
	struct xr_netdevs *all = data;
	struct xr_address *addresses;
	union xr_gid gid;

	xr_netlink_parse(nlh, sizeof(*header), attrs, IFA_MAX);
	gid = xr_gid_from_attr(attrs[IFA_LOCAL] ?: attrs[IFA_ADDRESS]);
	if (header->ifa_family != xr_gid_family(&gid) || xr_gid_is_multicast(&gid) ||
	    (header->ifa_flags & IFA_F_DADFAILED))
		return 0;

	addresses = grow(all->addresses, all->address_count, sizeof(*addresses));
	if (!addresses)
		return -ENOMEM;
	all->addresses = addresses;
	addresses[all->address_count++] = (struct xr_address){
		.gid = gid,
		.ifindex = header->ifa_index,
		.usable = !(header->ifa_flags & IFA_F_TENTATIVE),
	};
	return 0;
}

static int dump(struct xr_netdevs *all)
{
	union xr_netlink_request request;
	int status;

	xr_netlink_start(&request, RTM_GETLINK, NLM_F_DUMP, sizeof(struct ifinfomsg));
	mnl_attr_put_u32(&request.nlh, IFLA_EXT_MASK, RTEXT_FILTER_SKIP_STATS);
	status = xr_netlink_talk(&xr_netns.netlink, &request, add_netdev, all);
	for (size_t i = 0; !status && xr_netns.tc && i < all->netdev_count; i++) {
		struct xr_netdev *netdev = &all->netdevs[i];

		netdev->tc_prog_id = xr_netdev_program(xr_netdev_find(netdev->ifindex), XR_XDP_TC);
		status = xr_netns.tc->find(&xr_netns.netlink, netdev->ifindex, &netdev->tc_prog_id);
	}
	if (status)
		return status;
	xr_netlink_start(&request, RTM_GETADDR, NLM_F_DUMP, sizeof(struct ifaddrmsg));
	return xr_netlink_talk(&xr_netns.netlink, &request, add_address, all);
}

static int by_ifindex(const void *a, const void *b)
{
	const struct xr_netdev *x = a, *y = b;

	return (x->ifindex > y->ifindex) - (x->ifindex < y->ifindex);
}

static void release(struct xr_netdevs *all)
{
	free(all->netdevs);
	free(all->addresses);
}

int xr_netdevs_refresh(void)
{
	int status = -EINTR;

	for (int tries = 0; status == -EINTR && tries < DUMP_TRIES; tries++) {
		struct xr_netdevs all = {};

		status = dump(&all);
		release(status ? &all : &xr_netdevs);
		if (!status)
			xr_netdevs = all;
	}
	if (!status && xr_netdevs.netdevs)
		qsort(xr_netdevs.netdevs, xr_netdevs.netdev_count, sizeof(struct xr_netdev),
		      by_ifindex);
	return status;
}

const struct xr_netdev *xr_netdev_find(__u32 ifindex)
{
	struct xr_netdev key = { .ifindex = ifindex };

	if (!xr_netdevs.netdevs)
		return NULL;
	return bsearch(&key, xr_netdevs.netdevs, xr_netdevs.netdev_count, sizeof(key), by_ifindex);
}

const struct xr_netdev *xr_netdev_find_source(const struct xr_netdev *netdev,
					      bool (*test)(const struct xr_netdev *source))
{
	if (!xr_netdev_is(netdev, "bond"))
		return test(netdev) ? netdev : NULL;
	xr_for_each_netdev(slave)
		if (slave->master == netdev->ifindex && test(slave))
			return slave;
	return NULL;
}

void xr_netdev_note_program(__u32 ifindex, __u32 prog_id, enum xr_xdp_mode mode)
{
	struct xr_netdev *netdev = (struct xr_netdev *)xr_netdev_find(ifindex);

	if (mode == XR_XDP_TC) {
		netdev->tc_prog_id = prog_id;
	} else {
		netdev->xdp_prog_id = prog_id;
		netdev->xdp_mode = mode;
	}
}

const char *xr_netdev_name(__u32 ifindex)
{
	const struct xr_netdev *netdev = xr_netdev_find(ifindex);

	return netdev ? netdev->name : "another netdev";
}

static int take_ifindex(const struct nlmsghdr *nlh, void *data)
{
	const struct ifinfomsg *link = mnl_nlmsg_get_payload(nlh);

	*(__u32 *)data = link->ifi_index;
	return 0;
}

int xr_netdev_resolve(const char *name, __u32 *ifindex)
{
	union xr_netlink_request request;

	if (strlen(name) >= ALTIFNAMSIZ)
		return -ENODEV;
	xr_netlink_start(&request, RTM_GETLINK, 0, sizeof(struct ifinfomsg));
	mnl_attr_put_strz(&request.nlh, IFLA_ALT_IFNAME, name);
	return xr_netlink_talk(&xr_netns.netlink, &request, take_ifindex, ifindex);
}
