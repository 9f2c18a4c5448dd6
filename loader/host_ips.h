/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The map xr_host_ips. To replace its contents, add each address with a new stamp, and prune. */
#ifndef XR_LOADER_HOST_IPS_H
#define XR_LOADER_HOST_IPS_H

#include "loader/maps.h"

int xr_host_ips_add(const struct xr_maps *maps, const union xr_gid *address, __u32 stamp);

/* Delete those with any other stamp. */
void xr_host_ips_prune(const struct xr_maps *maps, __u32 stamp);

#endif
