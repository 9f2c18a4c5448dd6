/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A lane: a veth pair and a tap in a network namespace that only their descriptors keep alive. */
#ifndef XR_LOADER_LANE_H
#define XR_LOADER_LANE_H

#include "loader/maps.h"
#include "loader/sockets.h"

/* Make a lane and enter it in xr_lanes and xr_lane_sockets. The calling thread visits it. */
int xr_lane_create(const struct xr_maps *maps, __u32 lane, struct xr_sockets *sockets,
		   struct xr_error *error);

/* True until some time after the last of its descriptors and mappings has gone. */
bool xr_lane_exists(const struct xr_maps *maps, __u32 lane);

#endif
