/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Who owns which lane and which QPN blocks. */
#ifndef XR_DAEMON_LANE_H
#define XR_DAEMON_LANE_H

#include "loader/sockets.h"
#include "xroce/ctl_admin.h"
#include "xroce/maps.h"

struct xr_device;
struct xr_session;

/*
 * Make the daemon's own lane on a device, which gets the frames for QPN block 0 until the device
 * goes. The sockets are the caller's, and closing them ends it.
 */
int xr_lane_open_gsi(struct xr_device *device, struct xr_sockets *sockets, struct xr_error *error);

/* Whether a QPN lies in one of the session's blocks. */
bool xr_session_owns_qpn(const struct xr_session *session, __u32 qpn);

/* The rest is for the daemon's core. */

/*
 * A lane is the user's for as long as it exists, which the kernel decides. It may be without a
 * session, as the daemon's own are and as all are after a restart, and without a device.
 */
struct xr_lane {
	__u32 number;
	struct xr_map_owner owner;
	struct xr_session *session;
	unsigned int blocks;
};

/* NULL for XR_LANE_NONE. */
struct xr_lane *xr_lane_by_number(__u32 number);

/* NULL if nobody owns it. */
struct xr_lane *xr_lane_of_qpn(__u32 qpn);

/* Whether the lane of this number is still the one that had the cookie, and has its device. */
bool xr_lane_is_held(__u32 number, __u64 cookie);

/* Its session's process or, with no session, as much of that as the maps have. */
struct xr_process xr_lane_process(const struct xr_lane *lane);

/* Read what an earlier daemon left in the maps. */
int xr_lanes_recover(struct xr_error *error);

/* The lane of this device whose socket fd is, which must not be another session's. */
int xr_lane_find_orphan(const struct xr_device *device, int fd, struct xr_lane **lane,
			struct xr_error *error);
void xr_lane_give(struct xr_lane *lane, struct xr_session *session);

/* Take back the blocks, the NIC's queues and the right to send. */
void xr_lane_retire(struct xr_lane *lane);
void xr_lanes_retire_device(__u32 device_id);

/* The frames that the sockets of the device's lanes, past and present, had no room for. */
__u64 xr_lanes_drops(const struct xr_device *device);

/* Free the lanes that have no session and are gone. */
void xr_lanes_reap(void);

#endif
