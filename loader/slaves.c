// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "loader/slaves.h"

#include <bpf/bpf.h>

int xr_hook_read_slave(const struct xr_hook *hook, __u32 ifindex, struct xr_map_slave *slave)
{
	return bpf_map_lookup_elem(hook->slaves_fd, &ifindex, slave);
}

int xr_hook_write_slave(const struct xr_hook *hook, __u32 ifindex, const struct xr_map_slave *slave)
{
	return bpf_map_update_elem(hook->slaves_fd, &ifindex, slave, BPF_ANY);
}

void xr_hook_delete_slave(const struct xr_hook *hook, __u32 ifindex)
{
	bpf_map_delete_elem(hook->slaves_fd, &ifindex);
}

unsigned int xr_hook_list_slaves(const struct xr_hook *hook, __u32 ifindices[XR_BOND_SLAVES_MAX])
{
	unsigned int count = 0;

	while (count < XR_BOND_SLAVES_MAX &&
	       !bpf_map_get_next_key(hook->slaves_fd, count ? &ifindices[count - 1] : NULL,
				     &ifindices[count]))
		count++;
	return count;
}
