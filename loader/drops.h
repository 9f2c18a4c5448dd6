/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The frames that found a process's receive rings full, by lane (bpf/drops.bpf.c). */
#ifndef XR_LOADER_DROPS_H
#define XR_LOADER_DROPS_H

#include "loader/maps.h"

/* Zeroed, it counts nothing, and the functions below may still be called. */
struct xr_drops {
	struct drops_bpf *skeleton;
};

/* Starts with the lanes' own sockets. Needs a kernel with CONFIG_BPF_EVENTS. */
int xr_drops_open(struct xr_drops *drops, const struct xr_maps *maps);

/* Count the drops of the sockets in a hook's map as a lane's, or stop. */
void xr_drops_watch(const struct xr_drops *drops, int map_fd, __u32 lane);
void xr_drops_unwatch(const struct xr_drops *drops, int map_fd);

__u64 xr_drops_read(const struct xr_drops *drops, __u32 lane);
void xr_drops_clear(const struct xr_drops *drops, __u32 lane);

#endif
