/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Lowering a netdev's MTU for a moment. The kernel lowers those above it too, and leaves them so.
 */
#ifndef XR_DAEMON_MTUS_H
#define XR_DAEMON_MTUS_H

#include "ctl/net/netdev.h"

/* Returns what each of xr_netdevs had, or NULL if nothing was changed. */
int *xr_mtus_lower(const struct xr_netdev *netdev, int mtu);

/* Before the next xr_netdevs_refresh(). Frees mtus. */
void xr_mtus_restore(const struct xr_netdev *netdev, int *mtus);

#endif
