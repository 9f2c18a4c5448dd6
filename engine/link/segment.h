/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * From the frame of a ring's record (xroce/ring.h) to the frames that were on the wire. A batch is
 * cut up as the kernel would: each segment gets its own lengths, IPv4 id, TCP sequence number and
 * flags, and checksums, also inside a tunnel. Nothing in the frame is trusted.
 */
#ifndef XR_LINK_SEGMENT_H
#define XR_LINK_SEGMENT_H

#include <stdint.h>

#include "xroce/ring.h"

/* An IP header and the header that follows it, as offsets in the frame. */
struct xr_segment_layer {
	uint32_t network;
	uint32_t transport;
	uint8_t proto;
	bool ipv4;
};

struct xr_segments {
	const uint8_t *frame;
	uint32_t len;
	uint32_t size; /* of a segment's payload */
	uint32_t
		payload; /* the offset of the first payload, which is 0 if the frame is no batch, */
	uint32_t at;	 /* and of the next */
	uint32_t index;	 /* of the next segment in its batch */
	struct xr_segment_layer inner;
	struct xr_segment_layer tunnel; /* all 0 if there is none */
};

/* The frame has info->len bytes, and must last until the last call of xr_segments_next(). */
void xr_segments_begin(struct xr_segments *segments, const struct xr_frame_info *info,
		       const uint8_t *frame);

/*
 * Write the next frame to out and return its length, or 0 at the end. One that is longer than room
 * is left out; none is longer than info->len. A frame that is no batch of UDP or TCP comes once, as
 * it is.
 */
uint32_t xr_segments_next(struct xr_segments *segments, uint8_t *out, uint32_t room);

#endif
