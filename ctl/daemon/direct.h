/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The direct route: which lane's process has the sockets on a device's queues. */
#ifndef XR_DAEMON_DIRECT_H
#define XR_DAEMON_DIRECT_H

struct xr_device;

void xr_direct_release(struct xr_device *device);

#endif
