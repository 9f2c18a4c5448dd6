/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The namespace's netdevs and addresses, as of the last look. They are always read whole, so a
 * notification that was lost, or has been overtaken, cannot leave them wrong.
 */
#ifndef XR_NET_NETDEV_H
#define XR_NET_NETDEV_H

#include <net/if.h>
#include <string.h>

#include "xroce/ctl_admin.h"

#define XR_PRIORITIES 16

struct xr_netdev {
	__u32 ifindex;
	char name[IFNAMSIZ];
	char kind[16];	      /* "veth", "bond" and so on; empty for hardware */
	char master_kind[16]; /* likewise, of the master */
	__u32 master;
	__u32 lower; /* of a VLAN netdev, if that is in this namespace */
	__u32 mtu;
	bool ethernet;
	bool loopback;
	bool running; /* up, with a carrier */
	__u8 mac[6];
	__u16 vlan;			/* of an 802.1Q netdev, or XR_VLAN_NONE */
	__u8 egress_pcp[XR_PRIORITIES]; /* its map from socket priority */
	struct {
		__u8 mode, policy;
		bool all_slaves_active;
		__u16 aggregator; /* the active one */
		__u32 active_slave;
	} bond; /* of a bond */
	struct {
		bool up; /* with a carrier, and the bond's monitor agrees */
		bool backup;
		bool collecting; /* says LACP */
		__u16 aggregator;
	} slave; /* of a bond's slave */
	__u32 xdp_prog_id;
	enum xr_xdp_mode xdp_mode;
	bool xdp_is_new;  /* the look before found another program, or none */
	__u32 tc_prog_id; /* of our own filter at tc ingress */
};

struct xr_address {
	union xr_gid gid;
	__u32 ifindex;
	bool usable; /* not while it is checked for duplicates */
};

/* Pointers into these last until the next xr_netdevs_refresh(). */
extern struct xr_netdevs {
	struct xr_netdev *netdevs; /* in order of ifindex */
	size_t netdev_count;
	struct xr_address *addresses; /* IPv4 first, and a netdev's primary ones first of those */
	size_t address_count;
} xr_netdevs;

#define xr_for_each_netdev(netdev)                                  \
	for (const struct xr_netdev *(netdev) = xr_netdevs.netdevs; \
	     (netdev) != xr_netdevs.netdevs + xr_netdevs.netdev_count; (netdev)++)
#define xr_for_each_address(address)                                    \
	for (const struct xr_address *(address) = xr_netdevs.addresses; \
	     (address) != xr_netdevs.addresses + xr_netdevs.address_count; (address)++)

/* After a failure the old state stands. */
int xr_netdevs_refresh(void);

const struct xr_netdev *xr_netdev_find(__u32 ifindex);

static inline bool xr_netdev_is(const struct xr_netdev *netdev, const char *kind)
{
	return !strcmp(netdev->kind, kind);
}

static inline bool xr_netdev_is_software(const struct xr_netdev *netdev)
{
	return *netdev->kind;
}

/* A netdev that brings its frames, which is itself or a bond's slave, and for which test() holds.
 */
const struct xr_netdev *xr_netdev_find_source(const struct xr_netdev *netdev,
					      bool (*test)(const struct xr_netdev *source));

/* The id of the program that is attached in that mode, or 0. netdev may be NULL. */
static inline __u32 xr_netdev_program(const struct xr_netdev *netdev, enum xr_xdp_mode mode)
{
	if (!netdev)
		return 0;
	return mode == XR_XDP_TC ? netdev->tc_prog_id : netdev->xdp_prog_id;
}

/* Record a program that the daemon itself has just attached, or with id 0 detached. */
void xr_netdev_note_program(__u32 ifindex, __u32 prog_id, enum xr_xdp_mode mode);

/* For messages: never NULL. */
const char *xr_netdev_name(__u32 ifindex);

/* Ask the kernel for the ifindex that goes with a name or an alternative name. */
int xr_netdev_resolve(const char *name, __u32 *ifindex);

#endif
