// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "ctl/daemon/device/receiver.h"

#include <errno.h>
#include <linux/if_ether.h>
#include <stdlib.h>
#include <sys/param.h>

#include "ctl/daemon/bond/slaves.h"
#include "ctl/daemon/device/choice.h"
#include "ctl/daemon/device/mtus.h"
#include "ctl/daemon/device/offloads.h"
#include "ctl/daemon/loop.h"
#include "ctl/net/address.h"
#include "ctl/net/netns.h"
#include "ctl/net/nic.h"
#include "loader/program.h"

static const struct xr_netdev *netdev_of(const struct xr_device *device)
{
	return xr_netdev_find(device->link.ifindex);
}

static bool hides_tags(const struct xr_netdev *netdev, enum xr_xdp_mode mode)
{
	if (mode == XR_XDP_TC)
		return false;

	/* A software netdev gets its frames from one that has taken the tag out. */
	return (mode == XR_XDP_GENERIC && xr_netdev_is_software(netdev)) ||
	       xr_netdev_find_source(netdev, xr_offloads_hide_tags);
}

static enum xr_ingress_kind ingress_kind(const struct xr_netdev *netdev, enum xr_xdp_mode mode)
{
	if (netdev->loopback)
		return XR_INGRESS_NONE;
	if (mode != XR_XDP_NATIVE)
		return XR_INGRESS_PLAIN;
	if (xr_netdev_is(netdev, "bond"))
		return XR_INGRESS_BOND;
	return xr_netdev_is(netdev, "veth") ? XR_INGRESS_VETH : XR_INGRESS_PLAIN;
}

static int load(struct xr_hook *hook, const struct xr_device *device, enum xr_xdp_mode mode,
		__u32 heir_of, struct xr_error *error)
{
	const struct xr_hook_config config = {
		.slot = device->slot,
		.device_id = device->link.id,
		.mode = mode,
		.ingress = ingress_kind(netdev_of(device), mode),
		.is_filter = xr_netns.tc->is_filter,
	};

	return xr_hook_load(hook, &xr_netns.maps, &config, heir_of, error);
}

/* Put a hook, or nothing, in the place of our program old_id, if that is not 0. */
static int swap(__u32 ifindex, enum xr_xdp_mode mode, __u32 old_id, const struct xr_hook *hook)
{
	const int fd = hook ? hook->prog_fd : -1;
	const int status = mode == XR_XDP_TC ?
				   xr_netns.tc->swap(&xr_netns.netlink, ifindex, old_id, fd) :
				   xr_program_swap(&xr_netns.netlink, ifindex, mode, old_id, fd);

	if (!status)
		xr_netdev_note_program(ifindex, hook ? hook->prog_id : 0, mode);
	return status;
}

static int swap_tc(const struct xr_netdev *netdev, const struct xr_hook *hook)
{
	return swap(netdev->ifindex, XR_XDP_TC, netdev->tc_prog_id, hook);
}

static int provide_qdisc(struct xr_device *device)
{
	const int status =
		xr_netns.tc->is_filter ? xr_clsact_add_qdisc(device->link.ifindex) : -EEXIST;

	device->link.made_clsact |= !status;
	xr_device_save(device);
	return status == -EEXIST ? 0 : status;
}

static int attach_tc(struct xr_hook *hook, struct xr_device *device, struct xr_error *error)
{
	const struct xr_netdev *netdev = netdev_of(device);
	int status = load(hook, device, XR_XDP_TC, 0, error);

	if (status)
		return status;
	status = provide_qdisc(device) ?: swap_tc(netdev, hook);
	if (!status)
		return 0;
	xr_hook_close(hook);
	return xr_fail(error, status, "cannot attach a tc program to %s: %m%s", netdev->name,
		       status == -ENOENT && xr_netns.tc->is_filter ?
			       "; use a kernel with CONFIG_NET_SCH_INGRESS and CONFIG_NET_CLS_BPF" :
			       "");
}

static void note_offer(struct xr_device *device)
{
	device->link.offered_mtu = MIN(netdev_of(device)->mtu, ETH_MAX_MTU);
	xr_device_save(device);
}

static int attach_xdp(struct xr_device *device, __u32 heir_of, struct xr_error *error)
{
	const struct xr_netdev *netdev = netdev_of(device);
	const enum xr_xdp_mode mode = device->link.mode;
	struct xr_hook *hook = &device->hook;
	int status = load(hook, device, mode, heir_of, error);

	if (status)
		return status;

	/*
	 * An earlier daemon's program stays if it is the same, because a bond never frees one that
	 * is replaced. It must stay, too, while a netdev above has a program.
	 */
	status = heir_of && xr_hook_is_copy_of(hook, heir_of) ?
			 -EALREADY :
			 swap(netdev->ifindex, mode, netdev->xdp_prog_id, hook);
	if (!status)
		note_offer(device);
	else if (heir_of)
		hook->prog_id = heir_of;
	if (!status || heir_of)
		return 0;
	xr_hook_close(hook);
	return xr_fail(error, status, "cannot attach XDP to %s: %s%s", netdev->name,
		       xr_netns.netlink.reason, netdev->xdp_prog_id ? "" : "; try \"xdp tc\"");
}

/* The filter is there before XDP leaves frames to it, and stays until XDP has stopped doing so. */
static int follow_filter(struct xr_device *device, struct xr_error *error)
{
	const struct xr_netdev *netdev = netdev_of(device);
	const bool hidden = hides_tags(netdev, device->link.mode);
	const bool needed = hidden || device->link.mode == XR_XDP_GENERIC;
	int status = 0;

	if (device->link.mode == XR_XDP_TC)
		return 0;
	device->lacks_redirect = device->link.mode == XR_XDP_NATIVE &&
				 xr_netdev_find_source(netdev, xr_nic_lacks_redirect);
	if (needed && (!netdev->tc_prog_id || netdev->tc_prog_id != device->filter.prog_id)) {
		xr_hook_close(&device->filter);
		status = attach_tc(&device->filter, device, error);
	}
	if (device->steering.hides_tags != hidden) {
		device->steering.hides_tags = hidden;
		xr_device_save(device);
	}
	if (!needed && netdev->tc_prog_id && !swap_tc(netdev, NULL))
		xr_hook_close(&device->filter);
	return status;
}

/*
 * A change of rxvlan resets some NICs, so it waits until the driver has accepted the program, which
 * steers nothing before follow_filter() has found that it sees the tags.
 */
static int attach_as(struct xr_device *device, enum xr_xdp_mode mode, struct xr_error *error)
{
	const struct xr_netdev *netdev = netdev_of(device);
	__u32 *at_stake;
	int status;

	device->link.mode = mode;
	device->steering.hides_tags = mode != XR_XDP_TC;
	if (mode == XR_XDP_TC)
		return attach_tc(&device->hook, device, error);
	at_stake = xr_offloads_at_stake();
	if (!at_stake)
		return xr_fail(error, -ENOMEM, "xroced is out of memory");
	xr_device_save(device);
	status = attach_xdp(device, 0, error);
	if (!status) {
		device->link.offloads_off = xr_offloads_take(netdev);
		xr_offloads_note_lost(&device->link, at_stake);
	}
	free(at_stake);
	if (status)
		return status;
	xr_device_save(device);
	xr_slaves_follow(device);
	return 0;
}

/* A driver that has native XDP may still refuse it, at this MTU or number of queues. */
static int attach_best(struct xr_device *device, struct xr_error *error)
{
	const struct xr_netdev *netdev = netdev_of(device);

	if (xr_choice_tries_native(&device->choice, netdev)) {
		xr_netns.netlink.reason[0] = '\0';
		if (!attach_as(device, XR_XDP_NATIVE, error))
			return 0;
		xr_choice_refused(&device->choice, netdev,
				  *xr_netns.netlink.reason ? xr_netns.netlink.reason : error->text);
	}
	return attach_as(device, XR_XDP_TC, error);
}

int xr_receiver_add(struct xr_device *device, enum xr_xdp_mode mode, struct xr_error *error)
{
	const struct xr_netdev *netdev = netdev_of(device);
	int status;

	if (netdev->loopback && (netdev->xdp_prog_id || (mode && mode != XR_XDP_TC)))
		return xr_fail(error, -EOPNOTSUPP,
			       "a device on %s receives no frames, and takes no XDP program",
			       netdev->name);
	if (netdev->loopback)
		return xr_netns.is_private ? 0 : attach_as(device, XR_XDP_TC, error);
	if (netdev->xdp_prog_id)
		mode = netdev->xdp_mode;
	status = mode == XR_XDP_AUTO ? attach_best(device, error) : attach_as(device, mode, error);
	return status ?: follow_filter(device, error);
}

int xr_receiver_inherit(struct xr_device *device, struct xr_error *error)
{
	if (device->link.mode == XR_XDP_TC)
		return attach_tc(&device->hook, device, error);
	return attach_xdp(device, netdev_of(device)->xdp_prog_id, error);
}

bool xr_receiver_is_attached(const struct xr_device *device)
{
	if (xr_netns.is_private)
		return true;
	return device->hook.prog_id &&
	       xr_netdev_program(netdev_of(device), device->link.mode) == device->hook.prog_id;
}

static int detach(const struct xr_map_link *link, __u32 prog_id, struct xr_error *error)
{
	const int status = swap(link->ifindex, link->mode, prog_id, NULL);

	if (status)
		return xr_fail(error, status, "cannot detach %s from %s: %s%s",
			       link->mode == XR_XDP_TC ? "the tc program" : "XDP",
			       xr_netdev_name(link->ifindex), xr_netns.netlink.reason,
			       status == -EEXIST ? "; remove that one first" : "");
	return 0;
}

static void restore_offloads(const struct xr_map_link *link)
{
	xr_offloads_restore(link->ifindex, link->offloads_off);

	/* A netdev can have LRO only once the one above it has. */
	for (size_t i = 0; i < ARRAY_SIZE(link->below); i++)
		xr_offloads_restore(link->below[i].ifindex, link->below[i].offloads_off);
}

/* The tc program, which is attached already, becomes the hook. */
static int leave_xdp(struct xr_device *device, struct xr_error *error)
{
	struct xr_map_link *link = &device->link;
	const int status = detach(link, device->hook.prog_id, error);

	if (status)
		return status;
	xr_slaves_release(device);
	xr_drops_unwatch(&xr_netns.drops, device->hook.queues_fd);
	xr_hook_close(&device->hook);
	device->hook = device->filter;
	device->filter = (struct xr_hook){};

	restore_offloads(link);
	link->offloads_off = 0;
	memset(link->below, 0, sizeof(link->below));
	link->mode = XR_XDP_TC;
	device->steering.hides_tags = device->lacks_redirect = false;
	xr_device_save(device);
	xr_log("%s: now has the tc hook and not native XDP, since %s", link->name,
	       device->choice.reason);
	return 0;
}

/*
 * The device lives on, and its direct route finds that its sockets get no frames. The MTU is small
 * meanwhile: virtio_net in Linux 6.1 would refuse even to detach, and qemu's vmxnet3 takes long
 * frames only if LRO is back when the MTU rises.
 */
static int retreat_to_tc(struct xr_device *device, struct xr_error *error)
{
	int status, *mtus;

	xr_hook_close(&device->filter);
	status = attach_tc(&device->filter, device, error);
	if (status)
		return status;
	mtus = xr_mtus_lower(netdev_of(device), ETH_DATA_LEN);
	status = leave_xdp(device, error);
	if (mtus)
		xr_mtus_restore(netdev_of(device), mtus);
	return status;
}

/*
 * Some drivers check the MTU only when they are given a program. If it is raised later they drop
 * long frames, the host's too. So after a rise they are given a new copy, to accept or refuse.
 */
static int follow_mtu(struct xr_device *device, struct xr_error *error)
{
	const struct xr_netdev *netdev = netdev_of(device);
	struct xr_hook copy;
	int status;

	if (device->link.mode != XR_XDP_NATIVE || netdev->mtu <= device->link.offered_mtu ||
	    !xr_netdev_find_source(netdev, xr_nic_checks_mtu_once))
		return 0;
	status = load(&copy, device, XR_XDP_NATIVE, device->hook.prog_id, error);
	if (status)
		return status;
	status = swap(netdev->ifindex, XR_XDP_NATIVE, device->hook.prog_id, &copy);
	xr_hook_close(status ? &copy : &device->hook);
	if (status != -ENOMEM && status != -EMFILE)
		note_offer(device);
	if (!status) {
		device->hook = copy;
		return 0;
	}
	if (status != -EINVAL && status != -EOPNOTSUPP)
		return xr_fail(error, status, "cannot tell whether XDP works at an MTU of %u: %s",
			       netdev->mtu, xr_netns.netlink.reason);
	device->choice = (struct xr_hook_choice){};
	xr_choice_refused(&device->choice, netdev, xr_netns.netlink.reason);
	return retreat_to_tc(device, error);
}

void xr_receiver_follow(struct xr_device *device)
{
	struct xr_error error;

	xr_slaves_follow(device);
	if (follow_mtu(device, &error))
		xr_log("%s: %s", device->link.name, error.text);
	if (follow_filter(device, &error))
		xr_log("%s: %s", device->link.name, error.text);
}

int xr_receiver_detach(struct xr_device *device, struct xr_error *error)
{
	return xr_netns.is_private ? 0 : detach(&device->link, device->hook.prog_id, error);
}

void xr_receiver_remove(struct xr_device *device)
{
	const __u32 attached = xr_receiver_is_attached(device) ? device->hook.prog_id : 0;
	struct xr_error error;

	xr_slaves_release(device);

	/* Detaching takes a descriptor, and the lack of one may be why the device is going. */
	xr_hook_close(&device->hook);
	xr_hook_close(&device->filter);
	if (attached && detach(&device->link, attached, &error))
		xr_log("%s: %s", device->link.name, error.text);
}

void xr_receiver_restore(const struct xr_map_link *link)
{
	const struct xr_netdev *netdev = xr_netdev_find(link->ifindex);

	if (!netdev)
		return;
	if (netdev->tc_prog_id)
		swap_tc(netdev, NULL);
	if (link->made_clsact)
		xr_clsact_remove_qdisc(&xr_netns.netlink, link->ifindex);
	restore_offloads(link);
}

bool xr_device_feeds_sockets(const struct xr_device *device)
{
	return device->link.mode != XR_XDP_TC && !device->steering.hides_tags &&
	       !device->lacks_redirect;
}

bool xr_device_has_vlan(const struct xr_device *device, const struct xr_netdev *netdev)
{
	return netdev && netdev->lower == device->link.ifindex &&
	       !xr_device_by_ifindex(netdev->ifindex);
}
