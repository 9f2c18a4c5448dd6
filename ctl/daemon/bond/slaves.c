// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "ctl/daemon/bond/slaves.h"

#include <bpf/bpf.h>

#include "ctl/daemon/loop.h"
#include "ctl/daemon/offloads.h"
#include "ctl/daemon/service.h"

#define INACTIVE_LEASE (2 * XR_TICK)

/* The map is the only record, so the next daemon goes on from it. -1 if there is none. */
static int map_of(const struct xr_device *device)
{
	const struct xr_receiver *receiver = TAILQ_FIRST(&device->receivers);

	if (!receiver || receiver->hook.config.ingress != XR_INGRESS_BOND)
		return -1;
	return receiver->hook.slaves_fd;
}

static bool has_slave(const struct xr_bond *bond, __u32 ifindex)
{
	for (__u32 i = 0; i < bond->count; i++)
		if (bond->slaves[i].ifindex == ifindex)
			return true;
	return false;
}

static void release_all_but(int map, const struct xr_bond *bond)
{
	__u32 ifindex, next;
	bool more = !bpf_map_get_next_key(map, NULL, &next);

	while (more) {
		struct xr_map_slave entry;

		ifindex = next;
		more = !bpf_map_get_next_key(map, &ifindex, &next);
		if (has_slave(bond, ifindex) || bpf_map_lookup_elem(map, &ifindex, &entry))
			continue;
		xr_offloads_restore(ifindex, entry.offloads_off);
		bpf_map_delete_elem(map, &ifindex);
	}
}

/* A write replaces the element under the program's feet, so a receiving slave's is left alone. */
static void update(int map, const struct xr_slave *slave)
{
	const struct xr_netdev *netdev = xr_netdev_find(slave->ifindex);
	bool receives = slave->flags & XR_SLAVE_RECEIVES;
	struct xr_map_slave entry;

	if (bpf_map_lookup_elem(map, &slave->ifindex, &entry))
		entry = (struct xr_map_slave){
			.is_veth = xr_netdev_is(netdev, "veth"),
			.offloads_off = xr_offloads_take(netdev),
		};
	else if (receives && !entry.inactive_until)
		return;
	entry.inactive_until = receives ? 0 : xr_loop_now() + INACTIVE_LEASE;
	bpf_map_update_elem(map, &slave->ifindex, &entry, BPF_ANY);
}

void xr_slaves_follow(const struct xr_device *device)
{
	int map = map_of(device);

	if (map < 0)
		return;
	release_all_but(map, &device->bond);
	for (__u32 i = 0; i < device->bond.count; i++)
		update(map, &device->bond.slaves[i]);
}

void xr_slaves_release(const struct xr_device *device)
{
	static const struct xr_bond no_slaves;

	if (map_of(device) >= 0)
		release_all_but(map_of(device), &no_slaves);
}

void xr_slaves_set_sockets(const struct xr_device *device, const struct xr_sockets_info *info)
{
	int map = map_of(device);

	for (__u32 i = 0; map >= 0 && i < device->bond.count; i++) {
		__u32 ifindex = device->bond.slaves[i].ifindex;
		struct xr_map_slave entry;

		if (bpf_map_lookup_elem(map, &ifindex, &entry))
			continue;
		entry.sockets = 0;
		for (__u32 key = 0; info && key < info->count; key++)
			if (info->sockets[key].ifindex == ifindex && !entry.sockets++)
				entry.first_socket = key;
		bpf_map_update_elem(map, &ifindex, &entry, BPF_EXIST);
	}
}
