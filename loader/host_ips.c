// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "loader/host_ips.h"

#include <bpf/bpf.h>

int xr_host_ips_add(const struct xr_maps *maps, const union xr_gid *address, __u32 stamp)
{
	return bpf_map_update_elem(maps->fds[XR_MAP_HOST_IPS], address, &stamp, BPF_ANY);
}

void xr_host_ips_prune(const struct xr_maps *maps, __u32 stamp)
{
	const int fd = maps->fds[XR_MAP_HOST_IPS];
	union xr_gid next;

	/* A walk that goes on from a deleted key starts over, so stay one key ahead. */
	for (bool more = !bpf_map_get_next_key(fd, NULL, &next); more;) {
		const union xr_gid address = next;
		__u32 stored;

		more = !bpf_map_get_next_key(fd, &address, &next);
		if (!bpf_map_lookup_elem(fd, &address, &stored) && stored != stamp)
			bpf_map_delete_elem(fd, &address);
	}
}
