/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Who owns which lane and which QPN blocks. */
#ifndef XR_DAEMON_LANE_H
#define XR_DAEMON_LANE_H

#include "loader/error.h"
#include "xroce/ctl.h"

struct xr_device;
struct xr_session;

/*
 * Make the daemon's own lane on a device, which gets the frames for QPN block 0 until the device
 * goes. info and fds are the caller's, as xr_port_add_lane() wants them. Once for each device.
 */
int xr_lane_open_gsi(struct xr_device *device, struct xr_sockets_info *info, int fds[2],
		     struct xr_error *error);

/* Whether a QPN lies in one of the session's blocks. */
bool xr_session_owns_qpn(const struct xr_session *session, __u32 qpn);

#endif
