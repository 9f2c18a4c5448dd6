// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* rdmactl link: add, set, del and show. */
#include <ctype.h>
#include <errno.h>
#include <linux/capability.h>
#include <string.h>

#include "ctl/daemon/datapath/direct.h"
#include "ctl/daemon/datapath/owner.h"
#include "ctl/daemon/device/adopt.h"
#include "ctl/daemon/device/lifecycle.h"
#include "ctl/daemon/device/receiver.h"
#include "ctl/daemon/device/udp_port.h"
#include "ctl/daemon/net/nexthop.h"
#include "ctl/daemon/rpc/privilege.h"
#include "ctl/daemon/rpc/request.h"
#include "ctl/daemon/rpc/service.h"
#include "ctl/daemon/rpc/session.h"
#include "ctl/net/address.h"
#include "ctl/net/quote.h"
#include "loader/program.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."

static int reply_with_link(struct xr_request *request, const struct xr_device *device)
{
	const struct xr_owner *direct = xr_owner_by_number(device->link.direct_owner);
	const struct xr_session *session;
	struct xr_link_info link = {
		.device = device->info,
		.options = device->link.options,
		.xdp_mode = device->link.mode,
		.xdp_prog_id = device->hook.prog_id,
		.hides_tags = device->steering.hides_tags,
		.queues = xr_direct_queues(device),
		.direct_mtu_max = xr_direct_mtu_max(),
		.direct_taken = direct != NULL,
		.choice = device->choice,
	};

	TAILQ_FOREACH(session, &device->sessions, device_entry)
		link.sessions++;
	if (direct)
		link.direct = xr_owner_process(direct);
	return xr_reply(request, &link, sizeof(link));
}

/* What was done with ip(8) a moment ago must count. */
static int catch_up(struct xr_request *request)
{
	if (request->session->device)
		return xr_refuse(
			request, -EISCONN,
			"links cannot be changed through an open device; use a new connection");
	return xr_adopt_refresh(&request->error);
}

static int check_request(struct xr_request *request)
{
	const struct xr_link_request *wish = request->body;

	if (!memchr(wish->name, 0, sizeof(wish->name)) ||
	    !memchr(wish->netdev, 0, sizeof(wish->netdev)))
		return xr_refuse(request, -ENAMETOOLONG, "a name is too long");
	if ((wish->options_mask & ~XR_LINK_OPTIONS) || wish->xdp_mode > XR_XDP_TC)
		return xr_refuse(
			request, -EOPNOTSUPP,
			"xroced does not know that link option; restart it from this build");
	return 0;
}

static __u32 apply_options(__u32 options, const struct xr_link_request *wish)
{
	return (options & ~wish->options_mask) | (wish->options & wish->options_mask);
}

static int check_name(struct xr_request *request, const char *name)
{
	const struct xr_device *device = xr_device_by_name(name);

	if (!isalnum((unsigned char)name[0]) || name[strspn(name, NAME_CHARACTERS)])
		return xr_refuse(
			request, -EINVAL,
			"a device name starts with a letter or digit, and has only those, '_', '-' and '.'");
	if (device)
		return xr_refuse(request, -EEXIST,
				 "the name %s is already taken by the device on %s; choose another",
				 name, device->info.netdev);
	return 0;
}

/* Every IPv6 netdev has a link-local address, so that one says nothing of the user's intent. */
static int check_addresses(struct xr_request *request, const struct xr_netdev *netdev)
{
	xr_for_each_address(address) {
		const struct xr_netdev *holder = xr_netdev_find(address->ifindex);

		if (holder && (holder == netdev || holder->lower == netdev->ifindex) &&
		    !xr_gid_is_link_local(&address->gid))
			return 0;
	}
	if (netdev->loopback)
		return xr_refuse(request, -EADDRNOTAVAIL,
				 "%s has no IP address; bring it up with \"ip link set %s up\"",
				 netdev->name, xr_quote(netdev->name).text);
	return xr_refuse(
		request, -EADDRNOTAVAIL,
		"%s has no IP address (a link-local one is not enough); add one with \"ip address add ADDRESS/LENGTH dev %s\"",
		netdev->name, xr_quote(netdev->name).text);
}

static int check_program(struct xr_request *request, const struct xr_netdev *netdev)
{
	struct xr_program program;
	int status;

	if (!netdev->xdp_prog_id)
		return 0;
	status = xr_program_inspect(netdev->xdp_prog_id, &program);
	if (status)
		return xr_refuse(request, status, "cannot inspect the XDP program of %s: %m",
				 netdev->name);
	if (program.kind != XR_PROGRAM_FOREIGN)
		return 0;
	return xr_refuse(
		request, -EBUSY,
		"%s already has the XDP program \"%s\" (id %u, loaded by uid %u); stop its owner, or run \"ip link set dev %s %s off\"",
		netdev->name, program.name, netdev->xdp_prog_id, program.uid,
		xr_quote(netdev->name).text,
		netdev->xdp_mode == XR_XDP_GENERIC ? "xdpgeneric" : "xdp");
}

static int make_device(struct xr_request *request, struct xr_map_link link,
		       const struct xr_netdev *netdev)
{
	const struct xr_link_request *wish = request->body;
	struct xr_device *device;

	memcpy(link.name, wish->name, sizeof(link.name));
	link.options = apply_options(link.options, wish);
	link.mode = wish->xdp_mode;
	return xr_device_add(&link, netdev, &device, &request->error) ?:
		       reply_with_link(request, device);
}

static int link_add(struct xr_request *request)
{
	const struct xr_link_request *wish = request->body;
	__u32 options = XR_LINK_DEFAULT_OPTIONS;
	const struct xr_netdev *netdev;
	__u32 ifindex = 0;
	int status = check_request(request);

	if (status)
		return status;
	status = xr_netdev_resolve(wish->netdev, &ifindex);
	if (status && status != -ENODEV)
		return xr_refuse(request, status, "cannot look up the netdev: %m");
	status = catch_up(request) ?: check_name(request, wish->name);
	if (status)
		return status;

	netdev = xr_netdev_find(ifindex);
	if (!netdev)
		return xr_refuse(
			request, -ENODEV,
			"no such netdev \"%s\" in this network namespace; see \"ip link show\"",
			wish->netdev);
	options = apply_options(options | (netdev->loopback ? XR_LINK_SHARED_PORT : 0), wish);
	status = xr_device_check_netdev(netdev, &request->error);
	if (!status)
		status = check_program(request, netdev)		  ?:
				 check_addresses(request, netdev) ?:
				 xr_udp_port_check(options, &request->error);
	return status ?: make_device(request, (struct xr_map_link){ .options = options }, netdev);
}

static int find_named(struct xr_request *request, struct xr_device **device)
{
	const struct xr_link_request *wish = request->body;
	int status = check_request(request) ?: catch_up(request);

	if (status)
		return status;
	*device = xr_device_by_name(wish->name);
	if (*device)
		return 0;
	xr_refuse(request, -ENODEV, "no such device \"%s\"; see \"rdmactl link show\"", wish->name);
	return -ENODEV;
}

/* An upgrade cannot know which hook had been asked for, so links.conf may still say. */
static int change_hook(struct xr_request *request, struct xr_device *device)
{
	const struct xr_netdev *netdev = xr_netdev_find(device->link.ifindex);
	const struct xr_map_link link = device->link;
	int status;

	if (!device->upgraded)
		return xr_refuse(request, -EOPNOTSUPP,
				 "%s: the hook cannot change; delete the link and add it again",
				 link.name);
	status = device->link.mode == XR_XDP_TC ? check_program(request, netdev) : 0;
	if (!status)
		status = xr_receiver_detach(device, &request->error);
	if (status)
		return status;
	xr_device_delete(device);
	return make_device(request, link, netdev);
}

static int link_set(struct xr_request *request)
{
	const struct xr_link_request *wish = request->body;
	struct xr_device *device;
	int status = find_named(request, &device);

	if (status)
		return status;
	if (device->link.options & XR_LINK_SHARED_PORT)
		status = xr_udp_port_check(apply_options(device->link.options, wish),
					   &request->error);
	if (status)
		return status;
	if (wish->xdp_mode && wish->xdp_mode != device->link.mode)
		return change_hook(request, device);
	device->link.options = apply_options(device->link.options, wish);
	xr_device_save(device);
	xr_udp_port_follow();
	xr_device_refresh(device);
	xr_nexthops_refresh();
	return reply_with_link(request, device);
}

static int link_del(struct xr_request *request)
{
	struct xr_device *device;
	int status = find_named(request, &device);

	if (status)
		return status;
	status = xr_receiver_detach(device, &request->error);
	if (!status)
		xr_device_delete(device);
	return status;
}

static int link_next(struct xr_request *request)
{
	const struct xr_ctl_device_id *from = request->body;
	const struct xr_device *device;

	/* A dump of every netdev is too much work to do at any user's bidding. */
	if (!from->id && !request->session->device &&
	    xr_session_capable(request->session, CAP_NET_ADMIN))
		xr_adopt_refresh(&request->error);
	xr_owners_reap();
	device = xr_device_next(from->id);
	return device ? reply_with_link(request, device) :
			xr_refuse(request, -ENODEV, "no more devices");
}

static const struct xr_op ops[] = {
	{ XR_CTL_LINK_ADD, link_add, sizeof(struct xr_link_request), XR_NEEDS_NET_ADMIN },
	{ XR_CTL_LINK_SET, link_set, sizeof(struct xr_link_request), XR_NEEDS_NET_ADMIN },
	{ XR_CTL_LINK_DEL, link_del, sizeof(struct xr_link_request), XR_NEEDS_NET_ADMIN },
	{ XR_CTL_LINK_NEXT, link_next, sizeof(struct xr_ctl_device_id) },
};

static struct xr_service admin_service = { .ops = ops, .op_count = ARRAY_SIZE(ops) };
XR_SERVICE(admin_service);
