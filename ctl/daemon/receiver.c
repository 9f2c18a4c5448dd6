// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "ctl/daemon/receiver.h"

#include <errno.h>
#include <linux/ethtool.h>
#include <stdlib.h>
#include <string.h>

#include "ctl/daemon/host.h"
#include "ctl/daemon/loop.h"
#include "loader/ethtool.h"
#include "loader/program.h"

static __u32 offloads_of(const struct xr_netdev *netdev)
{
	return xr_ethtool_offloads(xr_host.ioctl_fd, netdev->name);
}

void xr_offloads_take(struct xr_device *device)
{
	const struct xr_netdev *netdev = xr_netdev_find(device->link.ifindex);
	__u32 offloads = offloads_of(netdev);

	if ((offloads & ETH_FLAG_RXVLAN) &&
	    !xr_ethtool_set_offloads(xr_host.ioctl_fd, netdev->name, offloads & ~ETH_FLAG_RXVLAN)) {
		device->link.offloads_off |= ETH_FLAG_RXVLAN;
		xr_device_save(device);
	}
}

void xr_offloads_restore(const struct xr_map_link *link)
{
	const struct xr_netdev *netdev = xr_netdev_find(link->ifindex);

	if (netdev && link->offloads_off)
		xr_ethtool_set_offloads(xr_host.ioctl_fd, netdev->name,
					offloads_of(netdev) | link->offloads_off);
}

/* Whether the netdev has a hook that an earlier daemon attached for this device. */
static bool has_old_hook(const struct xr_device *device, const struct xr_netdev *netdev)
{
	struct xr_program program;

	return netdev->xdp_prog_id && !xr_program_inspect(netdev->xdp_prog_id, &program) &&
	       program.kind == XR_PROGRAM_HOOK && program.netns_cookie == xr_host.netns_cookie &&
	       program.config.device_id == device->link.id && device->inherited;
}

static enum xr_ingress_kind ingress_kind(const struct xr_netdev *netdev, enum xr_xdp_mode mode)
{
	if (mode == XR_XDP_GENERIC)
		return XR_INGRESS_PLAIN;
	if (!strcmp(netdev->kind, "bond"))
		return XR_INGRESS_BOND;
	return strcmp(netdev->kind, "veth") ? XR_INGRESS_PLAIN : XR_INGRESS_VETH;
}

static int attach_as(struct xr_hook *hook, const struct xr_device *device,
		     const struct xr_netdev *netdev, enum xr_xdp_mode mode, struct xr_error *error)
{
	struct xr_hook_config config = {
		.slot = device->slot,
		.device_id = device->link.id,
		.vlan = xr_device_has_vlan(device, netdev) ? netdev->vlan : XR_VLAN_NONE,
		.ingress = ingress_kind(netdev, mode),
	};
	__u32 old = netdev->xdp_prog_id, heir_of = has_old_hook(device, netdev) ? old : 0;
	int status = xr_hook_load(hook, &xr_host.maps, &config, heir_of, error);

	if (status)
		return status;
	status = xr_hook_attach(hook, &xr_host.netlink, netdev->ifindex, mode, old);
	if (status && heir_of)
		xr_hook_stand_for(hook, netdev->ifindex, mode, old);
	if (!status || heir_of)
		return 0;
	xr_hook_close(hook);
	return xr_fail(error, status, "cannot attach XDP to %s: %s%s", netdev->name,
		       xr_host.netlink.reason,
		       mode == XR_XDP_NATIVE && !old ? "; try the generic mode" : "");
}

static int attach(struct xr_hook *hook, const struct xr_device *device,
		  const struct xr_netdev *netdev, enum xr_xdp_mode mode, struct xr_error *error)
{
	if (netdev->xdp_prog_id)
		mode = netdev->xdp_mode;
	if (mode != XR_XDP_AUTO)
		return attach_as(hook, device, netdev, mode, error);

	/* A driver that has native XDP may still refuse it, at this MTU or number of queues. */
	if (!attach_as(hook, device, netdev, XR_XDP_NATIVE, error))
		return 0;
	return attach_as(hook, device, netdev, XR_XDP_GENERIC, error);
}

static unsigned int count_queues(const struct xr_receiver *receiver, const struct xr_netdev *netdev)
{
	/* A bond hands a native program to its slaves, whose frames no socket on the bond can take.
	 */
	if (receiver->hook.config.vlan ||
	    (receiver->hook.mode == XR_XDP_NATIVE && !strcmp(netdev->kind, "bond")))
		return 0;
	return xr_ethtool_queues(xr_host.ioctl_fd, netdev->name);
}

int xr_receiver_add(struct xr_device *device, const struct xr_netdev *netdev, enum xr_xdp_mode mode,
		    struct xr_error *error)
{
	struct xr_receiver *receiver = calloc(1, sizeof(*receiver));
	int status;

	if (!receiver)
		return xr_fail(error, -ENOMEM, "xroced is out of memory");
	if (mode == XR_XDP_AUTO && !strcmp(netdev->kind, "bond"))
		mode = XR_XDP_GENERIC;
	status = attach(&receiver->hook, device, netdev, mode, error);
	if (status) {
		free(receiver);
		return status;
	}
	xr_netdev_note_program(netdev->ifindex, receiver->hook.prog_id, receiver->hook.mode);
	receiver->queues = count_queues(receiver, netdev);
	TAILQ_INSERT_TAIL(&device->receivers, receiver, entry);
	return 0;
}

struct xr_receiver *xr_receiver_find(__u32 ifindex)
{
	struct xr_receiver *receiver;
	struct xr_device *device;

	TAILQ_FOREACH(device, &xr_devices, entry)
		TAILQ_FOREACH(receiver, &device->receivers, entry)
			if (receiver->hook.ifindex == ifindex)
				return receiver;
	return NULL;
}

bool xr_receiver_is_attached(const struct xr_receiver *receiver)
{
	const struct xr_netdev *netdev = xr_netdev_find(receiver->hook.ifindex);

	return netdev && netdev->xdp_prog_id == receiver->hook.prog_id;
}

/* Last to first: the kernel leaves a program where it is while a netdev above has one. */
int xr_receivers_detach(struct xr_device *device, struct xr_error *error)
{
	const struct xr_receiver *receiver;

	TAILQ_FOREACH_REVERSE(receiver, &device->receivers, xr_receiver_list, entry) {
		__u32 ifindex = receiver->hook.ifindex;
		int status;

		if (!xr_receiver_is_attached(receiver))
			continue;
		status = xr_hook_detach(&receiver->hook, &xr_host.netlink);
		if (status)
			return xr_fail(error, status, "cannot detach XDP from %s: %s%s",
				       xr_netdev_name(ifindex), xr_host.netlink.reason,
				       status == -EEXIST ? "; remove that one first" : "");
		xr_netdev_note_program(ifindex, 0, XR_XDP_NATIVE);
	}
	return 0;
}

static void remove_receiver(struct xr_device *device, struct xr_receiver *receiver)
{
	xr_hook_close(&receiver->hook);
	TAILQ_REMOVE(&device->receivers, receiver, entry);
	free(receiver);
}

void xr_receivers_remove(struct xr_device *device)
{
	struct xr_error error;

	if (xr_receivers_detach(device, &error))
		xr_log("%s: %s", device->link.name, error.text);
	for (struct xr_receiver *next, *receiver = TAILQ_FIRST(&device->receivers); receiver;
	     receiver = next) {
		next = TAILQ_NEXT(receiver, entry);
		remove_receiver(device, receiver);
	}
}

bool xr_device_has_vlan(const struct xr_device *device, const struct xr_netdev *netdev)
{
	return netdev && netdev->lower == device->link.ifindex &&
	       !xr_device_by_ifindex(netdev->ifindex);
}

/*
 * Whether a tag can arrive beside the frame instead of in it. XDP then sees no tag, finds no such
 * GID and passes the frame, so it has to be caught again on the VLAN netdev.
 */
static bool hides_tags(const struct xr_device *device)
{
	const struct xr_netdev *netdev = xr_netdev_find(device->link.ifindex);

	return netdev->xdp_mode == XR_XDP_GENERIC || !strcmp(netdev->kind, "veth") ||
	       (offloads_of(netdev) & ETH_FLAG_RXVLAN);
}

static bool wants_receiver(const struct xr_device *device, const struct xr_netdev *netdev)
{
	if (!xr_device_has_vlan(device, netdev) || xr_receiver_find(netdev->ifindex))
		return false;
	return netdev->xdp_prog_id ? has_old_hook(device, netdev) : hides_tags(device);
}

void xr_receivers_follow(struct xr_device *device)
{
	struct xr_error error;

	for (struct xr_receiver *next, *receiver = TAILQ_FIRST(&device->receivers); receiver;
	     receiver = next) {
		next = TAILQ_NEXT(receiver, entry);
		if (xr_receiver_is_attached(receiver))
			receiver->queues =
				count_queues(receiver, xr_netdev_find(receiver->hook.ifindex));
		else
			remove_receiver(device, receiver);
	}
	xr_for_each_netdev(netdev)
		if (wants_receiver(device, netdev) &&
		    xr_receiver_add(device, netdev, XR_XDP_GENERIC, &error))
			xr_log("%s: %s", device->link.name, error.text);
}
