/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The rings in xr_inboxes. Each is kernel memory, and counts against its user until freed. */
#ifndef XR_DAEMON_FLOW_RINGS_H
#define XR_DAEMON_FLOW_RINGS_H

#include "ctl/daemon/request.h"

/* Put a new ring at an index. Returns its descriptor, or refuses the request. */
int xr_rings_install(struct xr_request *request, __u32 index, __u32 size);

/* Reply with the descriptor, and close it. Returns 0. */
int xr_rings_hand_over(struct xr_request *request, int fd);

/* Once this returns, XDP has finished with the ring that was there. */
void xr_rings_withdraw(__u32 index);

#endif
