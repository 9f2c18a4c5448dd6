/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Copying frames into rings (xroce/ring.h and xroce/capture.h). */
#ifndef XR_BPF_RING_H
#define XR_BPF_RING_H

#include "bpf/frame.bpf.h"

#define ROOM_MIN 64

/* What one record holds: a whole frame, or one segment of a batch behind the batch's headers. */
struct extent {
	struct hidden_tag tag;
	__u32 from;
	__u32 to;
	__u32 packets; /* how many it was on the wire */
	__u16 headers; /* the bytes before the first segment's payload */
	__u16 segment_size;
	__u8 first_segment;
	__u8 flags;
};

union label {
	struct {
		__u32 qpn;
		__u32 tag;
	};
	__u64 time_ns;
};

/* The two kinds of record differ only in their labels. */
struct record {
	union label label;
	struct xr_frame_info frame;
	__u8 bytes[];
};

_Static_assert(offsetof(struct record, frame) == offsetof(struct xr_ring_record, frame), "alike");
_Static_assert(offsetof(struct record, frame) == offsetof(struct xr_capture_record, frame),
	       "alike");

/* headers is where a UDP or TCP payload starts, or 0 if there is none, as in a GRE tunnel. */
static __always_inline struct extent whole_frame(frame_ctx *ctx, const struct arrival *arrival,
						 __u32 headers)
{
	struct extent whole = {
		.tag = arrival->tag,
		.to = frame_len(ctx),
		.packets = 1,
		.flags = arrival->flags,
	};

	if (arrival->segment_size && headers < whole.to) {
		whole.headers = headers;
		whole.segment_size = arrival->segment_size;
		whole.packets = DIV_ROUND_UP(whole.to - headers, arrival->segment_size);
	}
	return whole;
}

static __always_inline __u32 tag_len(const struct extent *extent)
{
	return extent->tag.proto ? sizeof(struct vlan_tag) : 0;
}

static __always_inline __u64 wire_bytes(const struct extent *whole)
{
	return whole->to + tag_len(whole) +
	       (whole->packets - 1) * (whole->headers + tag_len(whole));
}

/*
 * The value, or 0 if it is out of bounds. From C, the compiler tests a copy that is then not used.
 */
static __always_inline __u64 within(__u64 value, __u64 least, __u64 most)
{
	asm("if %0 < %1 goto +1; if %0 <= %2 goto +1; %0 = 0"
	    : "+&r"(value)
	    : "r"(least), "r"(most));
	return value;
}

/*
 * The reader can see a record while it is being filled, so no byte of another segment is ever
 * put there. The verifier adds the bounds of headers and len, so headers_max is the bound of
 * headers.
 */
static __always_inline bool fill_record(frame_ctx *ctx, void *ring, __u64 label,
					const struct extent *extent, __u64 headers,
					__u64 headers_max)
{
	__u64 len = extent->to - extent->from, room = ROOM_MIN;
	const __u32 gap = tag_len(extent);
	struct record *record;
	bool loaded;

	if (gap + headers + len > XR_RING_FRAME_MAX)
		return false;
	len = within(len, sizeof(struct xr_bth), XR_RING_FRAME_MAX);
	if (!len)
		return false;

	/* The verifier wants a constant size. It follows this loop, and finds one at each exit. */
	while (room < len && room < XR_RING_FRAME_MAX)
		room += ROUND_UP(room / 2, 8);
	record = bpf_ringbuf_reserve(
		ring, sizeof(*record) + sizeof(struct vlan_tag) + headers_max + room, 0);
	if (!record)
		return false;
	loaded = (!headers_max || frame_load(ctx, 0, record->bytes + gap, headers)) &&
		 frame_load(ctx, extent->from, record->bytes + gap + headers, len);
	if (gap)
		insert_tag(record->bytes, extent->tag);
	record->label.time_ns = label;
	record->frame =
		(struct xr_frame_info){ loaded ? gap + headers + len : 0, extent->segment_size,
					extent->first_segment, extent->flags };
	bpf_ringbuf_submit(record, 0);
	return loaded;
}

/* A global function is verified once, and not for every way that leads to it. */
__noinline int ring_put(frame_ctx *ctx, __u32 index, __u64 label, const struct extent *extent)
{
	void *ring = bpf_map_lookup_elem(&xr_rings, &index);
	__u64 headers;

	if (!ring || !extent)
		return false;
	if (likely(!extent->from))
		return fill_record(ctx, ring, label, extent, 0, 0);
	headers = within(extent->headers, ETH_HLEN, HEADERS_MAX);
	return headers && fill_record(ctx, ring, label, extent, headers, HEADERS_MAX);
}

/* Whether a process still holds the owner's token. */
static __always_inline bool has_token(__u32 owner)
{
	struct bpf_sock *token = bpf_map_lookup_elem(&xr_tokens, &owner);

	if (!token)
		return false;
	bpf_sk_release(token);
	return true;
}

/* The same for the process that had the number when the cookie was noted. */
static __always_inline bool owner_lives(__u32 number, __u64 cookie)
{
	const struct xr_map_owner *owner = bpf_map_lookup_elem(&xr_owners, &number);

	return owner && owner->cookie == cookie && has_token(number);
}

/* Copy into an owner's ring, and count the packets as delivered or as dropped. */
static __always_inline void post(frame_ctx *ctx, __u32 owner, union label label,
				 const struct extent *extent, struct xr_map_counters *counters,
				 __u64 *delivered)
{
	__u64 *drops;

	if (likely(ring_put(ctx, owner, label.time_ns, extent))) {
		count(delivered, extent->packets);
		return;
	}
	count(&counters->xdp_drop_ring, extent->packets);
	drops = bpf_map_lookup_elem(&xr_drops, &owner);
	if (drops)
		count(drops, extent->packets);
}

#endif
