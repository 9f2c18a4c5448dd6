/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The bond below a device, and what rdmactl asks about it. Neither request needs a session. */
#ifndef XROCE_CTL_BOND_H
#define XROCE_CTL_BOND_H

#include "xroce/ctl.h"
#include "xroce/ingress.h"

enum xr_ctl_bond_op {
	/* xr_ctl_device_id -> xr_bond */
	XR_CTL_BOND_GET = XR_CTL_BOND_BASE,
	/* xr_bond_query -> xr_bond_answer, once the neighbour is known. */
	XR_CTL_BOND_RESOLVE,
};

/* How a packet's slave is chosen. */
enum xr_bond_choice {
	XR_BOND_NONE,	/* the device is not on a bond */
	XR_BOND_ACTIVE, /* there is one active slave */
	XR_BOND_HASH,	/* by the transmit hash policy */
	XR_BOND_KERNEL, /* by state that only the kernel has */
};

enum xr_slave_flags {
	XR_SLAVE_UP = 1 << 0,	    /* it has a carrier, and the bond's monitor agrees */
	XR_SLAVE_SENDS = 1 << 1,    /* the bond may choose it */
	XR_SLAVE_RECEIVES = 1 << 2, /* the bond accepts what it receives */
};

struct xr_slave {
	__u32 ifindex;
	__u32 flags;
	char name[16];
};

struct xr_bond {
	__u32 ifindex; /* the device's own netdev, or the one below it if that is a VLAN */
	char name[16];
	__u8 choice; /* enum xr_bond_choice */
	__u8 mode;   /* BOND_MODE_* */
	__u8 policy; /* BOND_XMIT_POLICY_* */
	__u8 reserved;
	__u32 count;
	struct xr_slave slaves[XR_BOND_SLAVES_MAX]; /* in order of enslavement */
};

enum xr_bond_query_flags {
	XR_BOND_QUERY_ALL_SLAVES = 1 << 0, /* as with XR_LINK_HASH_ALL_SLAVES */
};

struct xr_bond_query {
	__u32 device;
	__u16 flags;
	__u16 udp_sport;
	union xr_gid dgid;
	union xr_gid sgid; /* zero for the one that the kernel would send from */
};

struct xr_bond_answer {
	struct xr_slave slave; /* all zero if there is no bond, or the destination is local */
	union xr_gid sgid;
};

#endif
