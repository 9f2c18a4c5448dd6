/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* BPF ring buffers, made to be passed to a process. */
#ifndef XR_LOADER_RING_H
#define XR_LOADER_RING_H

#include "loader/maps.h"

/*
 * Make a ring and enter it in a map of rings. Returns its descriptor or a negative errno. Like any
 * change to such a map, this waits until no program can still be using what was there.
 */
int xr_ring_install(const struct xr_maps *maps, enum xr_map map, __u32 index, __u32 size);

/* Return once every run of an XDP program that had begun has ended: some milliseconds. */
int xr_rings_wait_for_programs(const struct xr_maps *maps);

/* The id of the ring at an index, or 0. */
__u32 xr_ring_id(const struct xr_maps *maps, enum xr_map map, __u32 index);

/* A descriptor for it, or a negative errno. */
int xr_ring_open(const struct xr_maps *maps, enum xr_map map, __u32 index);

/* Whether anything still holds the ring: a map, a descriptor or a mapping. */
bool xr_ring_exists(__u32 id);

#endif
