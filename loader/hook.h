/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The program on one netdev (bpf/hook.bpf.c). */
#ifndef XR_LOADER_HOOK_H
#define XR_LOADER_HOOK_H

#include "loader/maps.h"
#include "loader/netlink.h"
#include "xroce/ctl_admin.h"

struct xr_hook {
	struct xr_hook_config config;
	__u32 prog_id;
	int prog_fd;
	int queues_fd;
	int slaves_fd;
	__u32 ifindex;	       /* once attached */
	enum xr_xdp_mode mode; /* likewise */
	struct hook_bpf *skeleton;
};

/* If heir_of is not 0, the sockets in that hook's queues go on receiving through this one. */
int xr_hook_load(struct xr_hook *hook, const struct xr_maps *maps,
		 const struct xr_hook_config *config, __u32 heir_of, struct xr_error *error);

/* Leaves the program attached. */
void xr_hook_close(struct xr_hook *hook);

/*
 * Attach to a netdev that has no program or, if replace is not 0, in the place of the program with
 * that id and mode. After a failure netlink->reason says why.
 */
int xr_hook_attach(struct xr_hook *hook, struct xr_netlink *netlink, __u32 ifindex,
		   enum xr_xdp_mode mode, __u32 replace);

/*
 * Stand for the attached hook that this one is the heir of, instead of replacing it. The kernel
 * lets no program be changed while a netdev above has one.
 */
void xr_hook_stand_for(struct xr_hook *hook, __u32 ifindex, enum xr_xdp_mode mode, __u32 prog_id);

/* After a failure netlink->reason says why. */
int xr_hook_detach(const struct xr_hook *hook, struct xr_netlink *netlink);

/* The direct route's socket for a receive queue. The map does not keep the socket open. */
int xr_hook_set_socket(const struct xr_hook *hook, __u32 queue, int fd);
void xr_hook_clear_sockets(const struct xr_hook *hook);

/* Let a lane send out of the netdev. Returns a new descriptor for the receipts, or a negative
 * errno. */
int xr_hook_open_exit(const struct xr_hook *hook, const struct xr_maps *maps, __u32 lane);

#endif
