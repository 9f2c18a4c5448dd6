/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Our program at a netdev's tc ingress. The kernel holds it, so it outlives the daemon. */
#ifndef XR_LOADER_TC_H
#define XR_LOADER_TC_H

#include "loader/netlink.h"

struct xr_tc {
	/* *prog_id is our program as it was last seen, and becomes the one there now; 0 is none. */
	int (*find)(struct xr_netlink *netlink, __u32 ifindex, __u32 *prog_id);

	/* As xr_program_swap(), but other people's programs may be there too. */
	int (*swap)(struct xr_netlink *netlink, __u32 ifindex, __u32 old_id, int fd);

	bool is_filter; /* it needs a qdisc */
};

/* From Linux 6.6. It runs before other programs and all filters. */
extern const struct xr_tc xr_tcx;
bool xr_tcx_exists(void);

/*
 * A filter at the lowest free priority, for older kernels. The kernel drops what a netdev sends
 * while its qdisc is added or removed.
 */
extern const struct xr_tc xr_clsact;

/* -EEXIST if the netdev has a clsact or an ingress qdisc already. */
int xr_clsact_add_qdisc(__u32 ifindex);

/* Remove the qdisc, unless it has a filter of anyone's. */
void xr_clsact_remove_qdisc(struct xr_netlink *netlink, __u32 ifindex);

#endif
