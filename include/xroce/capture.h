/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Capturing a device's frames, and showing XDP the frames that a process sends past it. */
#ifndef XROCE_CAPTURE_H
#define XROCE_CAPTURE_H

#include "xroce/base.h"

#define XR_CAPTURES_MAX 16 /* in a namespace */
#define XR_CAPTURE_RING_SIZE (32U << 20)

/* A record in a capture's BPF ring buffer is this, and then an Ethernet frame. */
struct xr_capture_header {
	__u64 time_ns; /* CLOCK_MONOTONIC */
};

/*
 * What leaves by the NIC never meets XDP. To have it seen, a process also sends it into its lane,
 * behind this header, which stands where an Ethernet header would.
 */
struct xr_mirror_header {
	__u32 missed; /* frames since the last header for which the lane had no room */
	__u32 reserved[2];
	__be16 kind; /* an EtherType of those set aside for local use */
	__u16 padding;
};

#define XR_MIRROR_ROCE 0x88b5 /* for captures */
#define XR_MIRROR_RAW 0x88b6  /* from a raw packet QP: for flow rules too */

#endif
