// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "ctl/daemon/device/adopt.h"

#include <stdio.h>
#include <string.h>

#include "ctl/daemon/datapath/owner.h"
#include "ctl/daemon/device/lifecycle.h"
#include "ctl/daemon/device/receiver.h"
#include "ctl/daemon/device/upgrade.h"
#include "ctl/daemon/loop.h"
#include "ctl/daemon/rpc/service.h"
#include "ctl/net/netns.h"
#include "loader/program.h"

static int adopt(const struct xr_netdev *netdev, struct xr_error *error)
{
	struct xr_device *device;
	struct xr_map_link wish = { .options = XR_LINK_DEFAULT_OPTIONS };
	unsigned int number = 0;

	do
		snprintf(wish.name, sizeof(wish.name), "xroce%u", number++);
	while (xr_device_by_name(wish.name));
	return xr_device_check_netdev(netdev, error) ?:
						       xr_device_add(&wish, netdev, &device, error);
}

static void log_other_version(const struct xr_netdev *netdev)
{
	xr_log("%s: its device was made by another version of xroced, and starts anew; restart the programs that use it",
	       netdev->name);
}

/* A tc program that no device has came from another namespace, or from maps that are lost. */
static void replace_filter(const struct xr_netdev *netdev)
{
	struct xr_program program;
	struct xr_error error;
	const bool was_the_hook = !netdev->xdp_prog_id &&
				  !xr_program_inspect(netdev->tc_prog_id, &program) &&
				  program.other_version;

	xr_receiver_restore(&(struct xr_map_link){ .ifindex = netdev->ifindex });
	if (!was_the_hook)
		return;
	log_other_version(netdev);
	if (adopt(netdev, &error))
		xr_log("cannot adopt %s: %s", netdev->name, error.text);
}

/* A hook with no device came from another namespace, or from maps that are lost. */
static void consider(const struct xr_netdev *netdev)
{
	struct xr_program program;
	struct xr_error error;

	if (xr_program_inspect(netdev->xdp_prog_id, &program) || program.kind == XR_PROGRAM_FOREIGN)
		return;
	if (program.other_version && netdev->xdp_is_new)
		log_other_version(netdev);
	if (adopt(netdev, &error) && netdev->xdp_is_new)
		xr_log("cannot adopt %s: %s", netdev->name, error.text);
}

static void reconcile(void)
{
	for (struct xr_device *next, *device = TAILQ_FIRST(&xr_devices); device; device = next) {
		next = TAILQ_NEXT(device, entry);
		if (xr_receiver_is_attached(device))
			xr_device_refresh(device);
		else
			xr_device_delete(device);
	}
	xr_for_each_netdev(netdev) {
		const struct xr_device *device = xr_device_by_ifindex(netdev->ifindex);

		if (netdev->tc_prog_id && !device)
			replace_filter(netdev);
		if (netdev->xdp_prog_id && (!device || device->link.mode == XR_XDP_TC))
			consider(netdev);
	}
}

static int look(struct xr_error *error)
{
	int status = xr_netdevs_refresh();

	return status ? xr_fail(error, status, "cannot list the netdevs: %m") : 0;
}

int xr_adopt_refresh(struct xr_error *error)
{
	int status = look(error);

	if (!status)
		reconcile();
	return status;
}

/* 1 if the program is a hook of one of this namespace's devices, 0 if not, or an errno. */
static int find_hook(__u32 prog_id, struct xr_program *program, struct xr_error *error)
{
	int status;

	if (!prog_id)
		return 0;
	status = xr_program_inspect(prog_id, program);
	if (status)
		return xr_fail(error, status, "cannot inspect the BPF program %u: %m", prog_id);
	return program->kind == XR_PROGRAM_HOOK && program->netns_cookie == xr_netns.cookie;
}

static int open_maps(__u32 *maps_id, struct xr_error *error)
{
	xr_for_each_netdev(netdev) {
		const __u32 prog_id = netdev->tc_prog_id ?: netdev->xdp_prog_id;
		struct xr_program program;
		int found = find_hook(prog_id, &program, error);

		if (found < 0)
			return found;
		if (found) {
			*maps_id = program.maps_id;
			return xr_maps_open(&xr_netns.maps, prog_id, error);
		}
	}
	return xr_maps_open(&xr_netns.maps, 0, error);
}

static int inherit_slot(__u32 slot, __u32 maps_id, struct xr_error *error)
{
	struct xr_map_link link = {};
	struct xr_program program;
	int found;

	xr_map_read(&xr_netns.maps, XR_MAP_LINKS, slot, &link);
	if (!link.id)
		return 0;
	found = find_hook(xr_netdev_program(xr_netdev_find(link.ifindex), link.mode), &program,
			  error);
	if (found < 0)
		return found;
	if (found && program.maps_id == maps_id && program.config.device_id == link.id)
		return xr_device_inherit(slot, &link, error);
	xr_device_erase(slot, &link);
	return 0;
}

/*
 * A failure here ends the daemon with the traffic still flowing, for the next one to try.
 */
static int inherit(__u32 maps_id, struct xr_error *error)
{
	int status = xr_owners_recover(error);
	struct xr_device *device;

	for (__u32 slot = 0; !status && slot < XR_DEVICES_MAX; slot++)
		status = inherit_slot(slot, maps_id, error);
	TAILQ_FOREACH(device, &xr_devices, entry)
		if (!status)
			status = xr_services_add_device(device, error);
	return status;
}

int xr_adopt_start(struct xr_error *error)
{
	__u32 maps_id = 0;
	int status;

	xr_netns.drops.maps = &xr_netns.maps;
	if (xr_netns.is_private)
		return look(error);
	xr_netns.tc = xr_tcx_exists() ? &xr_tcx : &xr_clsact;
	status = look(error) ?: open_maps(&maps_id, error);
	if (status)
		return status;
	status = xr_drops_open(&xr_netns.drops, &xr_netns.maps);
	if (status)
		xr_log("socket_drops will leave out the AF_XDP sockets: %s; that needs CONFIG_BPF_EVENTS",
		       strerror(-status));

	status = maps_id ? inherit(maps_id, error) : 0;
	if (status)
		return status;
	xr_upgrade_devices();
	reconcile();
	return 0;
}
