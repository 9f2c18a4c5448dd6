/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A hook's xr_slaves (xroce/ingress.h). */
#ifndef XR_LOADER_SLAVES_H
#define XR_LOADER_SLAVES_H

#include "loader/hook.h"

int xr_hook_read_slave(const struct xr_hook *hook, __u32 ifindex, struct xr_map_slave *slave);
int xr_hook_write_slave(const struct xr_hook *hook, __u32 ifindex,
			const struct xr_map_slave *slave);
void xr_hook_delete_slave(const struct xr_hook *hook, __u32 ifindex);

/* Returns how many there are. */
unsigned int xr_hook_list_slaves(const struct xr_hook *hook, __u32 ifindices[XR_BOND_SLAVES_MAX]);

#endif
