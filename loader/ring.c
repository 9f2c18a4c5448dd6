// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "loader/ring.h"

#include <bpf/bpf.h>
#include <unistd.h>

int xr_ring_install(const struct xr_maps *maps, enum xr_map map, __u32 index, __u32 size)
{
	int fd = bpf_map_create(BPF_MAP_TYPE_RINGBUF, "xr_ring", 0, 0, size, NULL);
	int status = fd < 0 ? fd : xr_map_write(maps, map, index, &fd);

	if (status && fd >= 0)
		close(fd);
	return status ?: fd;
}

/* membarrier(2) says this more plainly, but fails on a host with nohz_full. */
int xr_rings_wait_for_programs(const struct xr_maps *maps)
{
	int fd = xr_ring_install(maps, XR_MAP_INBOXES, XR_LANE_NONE, getpagesize());

	return fd < 0 ? fd : close(fd);
}

__u32 xr_ring_id(const struct xr_maps *maps, enum xr_map map, __u32 index)
{
	__u32 id = 0;

	xr_map_read(maps, map, index, &id);
	return id;
}

int xr_ring_open(const struct xr_maps *maps, enum xr_map map, __u32 index)
{
	return bpf_map_get_fd_by_id(xr_ring_id(maps, map, index));
}

bool xr_ring_exists(__u32 id)
{
	__u32 next;

	return !bpf_map_get_next_id(id - 1, &next) && next == id;
}
