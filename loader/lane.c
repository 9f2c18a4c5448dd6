// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "loader/lane.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/veth.h>
#include <net/if.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#include "loader/program.h"
#include "loader/tap.h"
#include "xroce/capture.h"

#define LANE_RX_CHUNKS 1024

static void describe_end(struct nlmsghdr *nlh, struct ifinfomsg *link, __u32 ifindex,
			 const char *name)
{
	link->ifi_index = (int)ifindex;
	mnl_attr_put_strz(nlh, IFLA_IFNAME, name);
	mnl_attr_put_u32(nlh, IFLA_MTU, XR_IP_MTU_MAX + sizeof(struct xr_mirror_header));
	mnl_attr_put_u32(nlh, IFLA_NUM_RX_QUEUES, 1);
	mnl_attr_put_u32(nlh, IFLA_NUM_TX_QUEUES, 1);
}

static int add_pair(struct xr_netlink *netlink, __u32 lane)
{
	union xr_netlink_request request;
	struct nlmsghdr *nlh = &request.nlh;
	struct ifinfomsg *link =
		xr_netlink_start(&request, RTM_NEWLINK, NLM_F_CREATE | NLM_F_EXCL, sizeof(*link));
	struct nlattr *info, *data, *peer;

	describe_end(nlh, link, XR_LANE_INNER_IFINDEX(lane), "inner");
	info = mnl_attr_nest_start(nlh, IFLA_LINKINFO);
	mnl_attr_put_strz(nlh, IFLA_INFO_KIND, "veth");
	data = mnl_attr_nest_start(nlh, IFLA_INFO_DATA);
	peer = mnl_attr_nest_start(nlh, VETH_INFO_PEER);
	link = mnl_nlmsg_put_extra_header(nlh, sizeof(*link));
	describe_end(nlh, link, XR_LANE_OUTER_IFINDEX(lane), "outer");
	mnl_attr_nest_end(nlh, peer);
	mnl_attr_nest_end(nlh, data);
	mnl_attr_nest_end(nlh, info);
	return xr_netlink_talk(netlink, &request, NULL, NULL);
}

/* With a link-local address the namespace's own stack would talk on the lane. */
static int silence_ipv6(struct xr_netlink *netlink, __u32 ifindex)
{
	union xr_netlink_request request;
	struct ifinfomsg *link = xr_netlink_start(&request, RTM_SETLINK, 0, sizeof(*link));
	struct nlattr *families = mnl_attr_nest_start(&request.nlh, IFLA_AF_SPEC);
	struct nlattr *ipv6 = mnl_attr_nest_start(&request.nlh, AF_INET6);
	int status;

	link->ifi_index = (int)ifindex;
	mnl_attr_put_u8(&request.nlh, IFLA_INET6_ADDR_GEN_MODE, IN6_ADDR_GEN_MODE_NONE);
	mnl_attr_nest_end(&request.nlh, ipv6);
	mnl_attr_nest_end(&request.nlh, families);
	status = xr_netlink_talk(netlink, &request, NULL, NULL);
	return status == -EAFNOSUPPORT ? 0 : status;
}

static int start_end(struct xr_netlink *netlink, __u32 ifindex, int prog_fd)
{
	union xr_netlink_request request;
	struct ifinfomsg *link = xr_netlink_start(&request, RTM_SETLINK, 0, sizeof(*link));
	int status = silence_ipv6(netlink, ifindex);

	*link = (struct ifinfomsg){ .ifi_index = (int)ifindex,
				    .ifi_flags = IFF_UP,
				    .ifi_change = IFF_UP };
	if (!status)
		status = xr_program_swap(netlink, ifindex, XR_XDP_NATIVE, 0, prog_fd);
	return status ? status : xr_netlink_talk(netlink, &request, NULL, NULL);
}

static int make_netdevs(const struct xr_maps *maps, __u32 lane, bool has_tap,
			struct xr_error *error)
{
	struct xr_netlink netlink;
	int status = xr_netlink_open(&netlink);

	if (status)
		return xr_fail(error, status, "cannot make a lane: %m");
	status = add_pair(&netlink, lane);
	if (!status)
		status = start_end(&netlink, XR_LANE_INNER_IFINDEX(lane), maps->lane_rx_fd);
	if (!status)
		status = start_end(&netlink, XR_LANE_OUTER_IFINDEX(lane), maps->lane_tx_fd);
	if (!status && has_tap)
		status = start_end(&netlink, XR_LANE_TAP_IFINDEX(lane), maps->lane_tx_fd);
	if (status)
		xr_fail(error, status, "cannot make a lane's veth pair: %s%s", netlink.reason,
			status == -EOPNOTSUPP ? "; use a kernel with CONFIG_VETH" : "");
	xr_netlink_close(&netlink);
	return status;
}

/* Runs inside the lane's namespace, which is where a devmap looks for an ifindex. */
static int furnish(const struct xr_maps *maps, __u32 lane, struct xr_sockets *sockets,
		   struct xr_error *error)
{
	__u32 outer = XR_LANE_OUTER_IFINDEX(lane);
	int status;

	*sockets = (struct xr_sockets){};
	xr_sockets_plan(sockets, XR_LANE_INNER_IFINDEX(lane), 1);
	status = xr_sockets_open(sockets, LANE_RX_CHUNKS);
	if (status)
		return xr_fail(error, status, "cannot make a lane's socket: %m");

	/* Containers are often given no /dev/net/tun. The lane is then slower, and no less able. */
	xr_sockets_set_extra(sockets, xr_tap_create(XR_LANE_TAP_IFINDEX(lane)));
	status = make_netdevs(maps, lane, sockets->info.extra, error);
	if (status) {
		xr_sockets_close(sockets);
		return status;
	}
	status = xr_sockets_bind(sockets);
	if (!status)
		status = xr_map_write(maps, XR_MAP_LANE_SOCKETS, lane, &sockets->fds[1]);
	if (!status)
		status = xr_map_write(maps, XR_MAP_LANES, lane, &outer);
	if (!status)
		return 0;
	xr_sockets_close(sockets);
	return xr_fail(error, status, "cannot bind a lane's socket: %m");
}

int xr_lane_create(const struct xr_maps *maps, __u32 lane, struct xr_sockets *sockets,
		   struct xr_error *error)
{
	int home = open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC);
	int status;

	if (home < 0)
		return xr_fail(error, -errno, "cannot make a lane: %m");
	if (unshare(CLONE_NEWNET)) {
		status = xr_fail(error, -errno, "cannot make a lane's network namespace: %m%s",
				 errno == ENOSPC ? "; raise the sysctl user.max_net_namespaces" :
						   "");
	} else {
		status = furnish(maps, lane, sockets, error);

		/* To go on in the wrong namespace is worse than to be restarted. */
		if (setns(home, CLONE_NEWNET))
			abort();
	}
	close(home);
	return status;
}

bool xr_lane_exists(const struct xr_maps *maps, __u32 lane)
{
	__u32 ifindex;

	return xr_map_read(maps, XR_MAP_LANES, lane, &ifindex) != -ENOENT;
}
