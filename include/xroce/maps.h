/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The BPF maps. One set serves all the devices of a network namespace, and every attached program
 * holds on to all of it, so the maps are also what one daemon leaves to the next.
 */
#ifndef XROCE_MAPS_H
#define XROCE_MAPS_H

#include "xroce/ctl.h"
#include "xroce/ingress.h"

/* Raise this with any change to a map: a daemon takes over only those of its own version. */
#define XR_MAPS_VERSION 5

#define XR_DEVICES_MAX 64
#define XR_OWNERS_MAX 4096
#define XR_OWNER_NONE 0

#define XR_HOOK_CONFIG_SECTION ".rodata.config"

/* The constants of the program on one netdev. */
struct xr_hook_config {
	__u32 version;
	__u32 slot;	 /* the device's index in the maps */
	__u32 device_id; /* a program that has outlived its device passes everything */
	__u32 mode;	 /* enum xr_xdp_mode */
	__u32 ingress;	 /* enum xr_ingress_kind */
	__u32 is_filter; /* under tc: on a qdisc, and not attached by tcx */
	struct xr_veth_layout veth;
};

/* xr_devices, by slot: what the programs read for each frame. */
struct xr_map_device {
	__u32 id;	    /* 0 if the slot is free */
	__be32 ipv4;	    /* an untagged GID that needs no look-up, or 0 */
	__u16 gsi_owner;    /* the daemon's, for QPN block 0 */
	__u16 direct_owner; /* whose frames go to the sockets on the NIC's queues */
	__u32 hides_tags;   /* XDP may miss a VLAN tag, so it leaves every frame to tc */
};

/* xr_gids: the set of addresses that are ours. */
struct xr_map_gid {
	union xr_gid gid;
	__u16 vlan;
	__u16 slot;
};

/* xr_blocks, by QPN block. All of a namespace's devices draw on one QPN space. */
struct xr_map_block {
	__u16 owner;
	__u16 slot;
};

/* xr_owners, by owner number. An owner is a shard of a process, or a device's QP1. */
struct xr_map_owner {
	__u64 cookie;	 /* of its token; 0 if the number is free */
	__u32 device_id; /* 0 once it has been retired: its token does nothing more */
	__u16 slot;
	__u16 shard; /* its place in its session */
	__u32 uid;
	__u32 pid;
};

struct xr_gid_slot {
	struct xr_gid_entry entry; /* who has the slot, or had it last */
	__u32 live;
};

struct xr_gid_table {
	struct xr_gid_slot slots[XR_GIDS_MAX];
};

struct xr_map_offloads {
	__u32 ifindex; /* 0 if the place is empty */
	__u32 offloads_off;
};

/* xr_links, by slot: what only a daemon reads. */
struct xr_map_link {
	__u64 netns_cookie;
	__be64 guid;
	char name[XR_NAME_MAX];
	__u32 id; /* 0 if the slot is free */
	__u32 ifindex;
	__u32 options;	     /* enum xr_link_option */
	__u32 offloads_off;  /* the ETH_FLAG_* that were turned off, and are owed back */
	__u32 direct_owner;  /* who has claimed the queues */
	__u32 direct_queues; /* a digest of which there were then */
	__u32 mode;	     /* enum xr_xdp_mode: the device goes when that program does */
	__u16 made_clsact;   /* the qdisc was not there before, and is to go again */
	__u16 offered_mtu;   /* at which the driver was last offered the native hook */
	struct xr_gid_table gids;
	struct xr_map_offloads below[XR_BOND_SLAVES_MAX]; /* what other netdevs are owed */
};

/* Under any hook. A GSO or GRO batch counts as the packets that it stands for. */
#define XR_XDP_COUNTERS(X)                                                                  \
	X(xdp_direct, "frames steered to a socket on the NIC's queues")                     \
	X(xdp_ring, "frames steered to a process's ring")                                   \
	X(xdp_multicast, "frames for a group that has QPs attached on this host")           \
	X(xdp_copies, "copies of frames put in a ring for a group or a flow rule")          \
	X(xdp_pass_foreign, "RoCE frames for another address or VLAN, left to the kernel")  \
	X(xdp_pass_irregular, "RoCE frames with IP options or in fragments, left likewise") \
	X(xdp_pass_inactive, "RoCE frames on an inactive slave, left for the bond to drop") \
	X(xdp_drop_truncated, "frames that ended inside the base transport header")         \
	X(xdp_drop_unknown_qp, "frames for a QPN that no process owns")                     \
	X(xdp_drop_ring, "frames and copies that found no room in a ring")                  \
	X(xdp_drop_rule, "frames that a flow rule dropped")                                 \
	X(xdp_drop_refused, "frames that a process showed to this host and had no right to send")

/* xr_counters, by slot and CPU. */
struct xr_map_counters {
#define XR_XDP_COUNTER_FIELD(name, help) __u64 name;
	XR_XDP_COUNTERS(XR_XDP_COUNTER_FIELD)
#undef XR_XDP_COUNTER_FIELD
};

_Static_assert(sizeof(struct xr_hook_config) == 28, "no padding");
_Static_assert(sizeof(struct xr_map_device) == 16, "no padding");
_Static_assert(sizeof(struct xr_map_gid) == 20, "no padding");
_Static_assert(sizeof(struct xr_map_block) == 4, "written in one store");
_Static_assert(sizeof(struct xr_map_owner) == 24, "no padding");
_Static_assert(sizeof(struct xr_map_link) == 112 + 28 * XR_GIDS_MAX + 8 * XR_BOND_SLAVES_MAX,
	       "no padding");

#endif
