/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * How a device receives: the hook on its netdev, and what is changed there for it. Behind an XDP
 * program that cannot see all that it needs to, there is a tc program as well.
 */
#ifndef XR_DAEMON_RECEIVER_H
#define XR_DAEMON_RECEIVER_H

#include "ctl/daemon/device/device.h"
#include "ctl/net/netdev.h"

/*
 * Choose a hook if mode is XR_XDP_AUTO, and attach it. It takes the place of any program of that
 * kind, which the caller has found to be ours. After a failure, xr_receiver_restore() is still
 * owed.
 */
int xr_receiver_add(struct xr_device *device, enum xr_xdp_mode mode, struct xr_error *error);

/* Put this daemon's program in the place of an earlier daemon's. */
int xr_receiver_inherit(struct xr_device *device, struct xr_error *error);

/* Whether the hook is still there. */
bool xr_receiver_is_attached(const struct xr_device *device);

/* Follow a bond's slaves, the MTU, and the offloads that decide whether XDP needs tc behind it. */
void xr_receiver_follow(struct xr_device *device);

/* After a failure the device still works. */
int xr_receiver_detach(struct xr_device *device, struct xr_error *error);

/* Detach and unload. */
void xr_receiver_remove(struct xr_device *device);

/* Undo all else that was done to the netdev: a tc program, its qdisc, and the offloads. */
void xr_receiver_restore(const struct xr_map_link *link);

/*
 * Whether the hook can redirect to AF_XDP sockets. If not, the direct owner receives by its ring.
 */
bool xr_device_feeds_sockets(const struct xr_device *device);

/* Whether a netdev is a VLAN whose addresses are this device's GIDs. */
bool xr_device_has_vlan(const struct xr_device *device, const struct xr_netdev *netdev);

#endif
