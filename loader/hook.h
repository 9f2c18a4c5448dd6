/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* One steering program on one netdev (bpf/steer.bpf.h), under XDP or tc. */
#ifndef XR_LOADER_HOOK_H
#define XR_LOADER_HOOK_H

#include "loader/maps.h"
#include "xroce/ctl_admin.h"

struct xr_hook {
	struct xr_hook_config config;
	__u32 prog_id; /* of what is attached: this program, or the one that it is the heir of */
	int prog_fd;
	int queues_fd; /* under XDP; else negative */
	int slaves_fd; /* likewise */
	struct bpf_object *object;
};

/*
 * Load the program for config->mode. If heir_of is not 0, the sockets in that hook's queues go on
 * receiving through this one.
 */
int xr_hook_load(struct xr_hook *hook, const struct xr_maps *maps,
		 const struct xr_hook_config *config, __u32 heir_of, struct xr_error *error);

/* Whether the program with that id has the hook's instructions and constants. */
bool xr_hook_is_copy_of(const struct xr_hook *hook, __u32 prog_id);

/* Leaves the program attached. */
void xr_hook_close(struct xr_hook *hook);

/* The direct route's socket for a receive queue. The map does not keep the socket open. */
int xr_hook_set_socket(const struct xr_hook *hook, __u32 queue, int fd);
void xr_hook_clear_sockets(const struct xr_hook *hook);

#endif
