/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Sockets made before they are asked for. Clearing their memory, and making a lane's namespace, is
 * most of what a process's first QP waits for.
 */
#ifndef XR_DAEMON_SPARE_H
#define XR_DAEMON_SPARE_H

#include "ctl/daemon/loop.h"
#include "loader/sockets.h"

/* Set make, which returns 0 or a negative errno. The rest starts zeroed. */
struct xr_spare {
	int (*make)(struct xr_sockets *sockets);
	sd_event_source *timer;
	bool ready;
	struct xr_sockets sockets;
};

/* Have it made, if that can be done, once a second has passed without another such call. */
void xr_spare_order(struct xr_spare *spare);

/* Whether it was ready. Its sockets are then the caller's. */
bool xr_spare_take(struct xr_spare *spare, struct xr_sockets *sockets);

/* Close it, or cancel the order. */
void xr_spare_drop(struct xr_spare *spare);

#endif
