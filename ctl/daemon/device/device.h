/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* An RDMA device: a netdev, its GIDs, and the hook that receives for it. */
#ifndef XR_DAEMON_DEVICE_H
#define XR_DAEMON_DEVICE_H

#include <sys/queue.h>

#include "loader/hook.h"
#include "xroce/ctl_admin.h"
#include "xroce/ctl_bond.h"

struct xr_session;

struct xr_device {
	struct xr_device_info info;	   /* as clients see it */
	TAILQ_HEAD(, xr_session) sessions; /* by device_entry, in order of their number */
	TAILQ_ENTRY(xr_device) entry;	   /* in xr_devices */
	bool inherited;			   /* from an earlier daemon */
	bool captured;			   /* a service's to set, before xr_device_refresh() */

	/* The core's. */
	struct xr_bond bond;
	unsigned int slot;
	unsigned int gids_left_out;
	struct xr_map_link link; /* xr_device_save() writes these two to the maps */
	struct xr_map_device steering;
	struct xr_hook hook;
	struct xr_hook filter; /* at tc, behind an XDP hook that needs one */
	struct xr_hook_choice choice;
	bool lacks_redirect; /* a driver under its native hook does */
	bool upgraded; /* from the first release, which did not record what hook was asked for */
	max_align_t service_data[];
};

/* In order of id. */
extern TAILQ_HEAD(xr_device_list, xr_device) xr_devices;

/* These return NULL if there is none. */
struct xr_device *xr_device_by_id(__u32 id);
struct xr_device *xr_device_by_name(const char *name);
struct xr_device *xr_device_by_ifindex(__u32 ifindex);

struct xr_device *xr_device_on_loopback(void);
/* The device with the lowest id that is not below this one. */
struct xr_device *xr_device_next(__u32 id);

/* The index of a GID on a VLAN (or XR_VLAN_NONE, or XR_VLAN_ANY), or -ENOENT. */
#define XR_VLAN_ANY 0xffff
int xr_device_find_gid(const struct xr_device *device, const union xr_gid *gid, __u16 vlan);

/* As xr_device_find_gid(), on any device. The one in *device, which may be NULL, is tried first. */
int xr_devices_find_gid(struct xr_device **device, const union xr_gid *gid, __u16 vlan);

/* The device that a request names, or NULL with the reason in error. */
struct xr_device *xr_device_lookup(__u32 id, struct xr_error *error);

/* For the core. */
void xr_device_save(const struct xr_device *device);

#endif
