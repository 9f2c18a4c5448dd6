/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * An inbox: a BPF ring buffer through which XDP gives one process copies of frames. XDP has one
 * verdict for each frame, so whatever has several takers, or must also reach the kernel, goes so.
 */
#ifndef XROCE_INBOX_H
#define XROCE_INBOX_H

#include "xroce/ctl.h"

#define XR_INBOX_SIZE (4U << 20)
#define XR_INBOX_FRAME_MAX 16384 /* a longer frame is not copied */

/* nothing -> nothing, [BPF ring buffer of XR_INBOX_SIZE]. Needs a lane, and lasts as long. */
#define XR_CTL_INBOX XR_CTL_FLOW_BASE

/* In the place of a QPN: the frame is RoCE, to be received as if it had come by the lane. */
#define XR_INBOX_ROCE 0

/* A record is this, and then an Ethernet frame. */
struct xr_inbox_header {
	__u32 qpn;
	__u32 tag;
};

#endif
