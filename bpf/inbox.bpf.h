/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Giving processes copies of a frame (xroce/inbox.h): stage it once, and post it to each. */
#ifndef XR_BPF_INBOX_H
#define XR_BPF_INBOX_H

#include <linux/if_ether.h>

#include "bpf/tag.bpf.h"

#define VLAN_TAG_LEN 4

/* A ring takes a record of varying length only from one piece of memory, which a frame is not. */
struct stage {
	__u64 len;
	union {
		struct xr_inbox_header header;
		struct xr_capture_header capture;
	};
	__u8 frame[VLAN_TAG_LEN + XR_INBOX_FRAME_MAX];
};

XR_TABLE(PERCPU_ARRAY, struct stage, 1) xr_stage SEC(".maps");

static __always_inline struct stage *this_stage(void)
{
	__u32 zero = 0;

	return bpf_map_lookup_elem(&xr_stage, &zero);
}

/* Make the frame, as it is now and with any hidden tag, the one that inbox_post() copies. */
static __always_inline void stage_tagged(struct xdp_md *ctx, struct hidden_tag hidden)
{
	__u64 len = bpf_xdp_get_buff_len(ctx), room = hidden.proto ? VLAN_TAG_LEN : 0;
	struct stage *stage = this_stage();

	if (!stage)
		return;
	stage->len = 0;
	barrier_var(len);
	if (len < ETH_HLEN || len > XR_INBOX_FRAME_MAX ||
	    bpf_xdp_load_bytes(ctx, 0, stage->frame + room, len))
		return;
	if (room) {
		__be16 *tag = (void *)stage->frame + 2 * ETH_ALEN;

		move_macs_before_tag(stage->frame);
		tag[0] = hidden.proto;
		tag[1] = __cpu_to_be16(hidden.tci);
	}
	stage->len = len + room;
}

/* The same for a frame that has lost an 802.1Q tag, unless vlan is 0. */
static __always_inline void inbox_stage(struct xdp_md *ctx, __u16 vlan)
{
	stage_tagged(ctx, (struct hidden_tag){ vlan ? __cpu_to_be16(ETH_P_8021Q) : 0, vlan });
}

static __always_inline bool stage_output(struct stage *stage, __u32 index)
{
	void *ring = bpf_map_lookup_elem(&xr_inboxes, &index);
	__u64 len = stage->len;

	return ring && len && len <= sizeof(stage->frame) &&
	       !bpf_ringbuf_output(ring, &stage->header, sizeof(stage->header) + len, 0);
}

/* Copy the staged frame to the lane's process, for a QP or as XR_INBOX_ROCE, and count it. */
static __always_inline void inbox_post(__u32 lane, __u32 qpn, __u32 tag,
				       struct xr_map_counters *counters)
{
	struct stage *stage = this_stage();

	if (!stage)
		return;
	stage->header = (struct xr_inbox_header){ .qpn = qpn, .tag = tag };
	if (stage_output(stage, lane))
		counters->xdp_inbox++;
	else
		counters->xdp_drop_inbox++;
}

#endif
