/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The daemon's handles on the kernel, for its one network namespace. */
#ifndef XR_NET_NETNS_H
#define XR_NET_NETNS_H

#include "loader/drops.h"
#include "loader/maps.h"
#include "loader/tc.h"

extern struct xr_netns {
	struct xr_netlink netlink; /* for requests */
	int ioctl_fd;
	__u64 cookie;
	bool is_private; /* the daemon has no BPF: no maps, and no eye for programs on netdevs */
	struct xr_maps maps; /* from xr_adopt_start() on */
	struct xr_drops drops;
	const struct xr_tc *tc; /* likewise; without it, no netdev shows a tc program */
} xr_netns;

int xr_netns_open(struct xr_error *error);

#endif
