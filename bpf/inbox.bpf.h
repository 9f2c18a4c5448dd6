/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Giving processes copies of a frame (xroce/inbox.h): stage it once, and post it to each. */
#ifndef XR_BPF_INBOX_H
#define XR_BPF_INBOX_H

#include <linux/if_ether.h>

#include "bpf/maps.bpf.h"

#define VLAN_TAG_LEN 4

/* A ring takes a record of varying length only from one piece of memory, which a frame is not. */
struct stage {
	__u64 len;
	struct xr_inbox_header header;
	__u8 frame[VLAN_TAG_LEN + XR_INBOX_FRAME_MAX];
};

XR_TABLE(PERCPU_ARRAY, struct stage, 1) xr_stage SEC(".maps");

static __always_inline struct stage *this_stage(void)
{
	__u32 zero = 0;

	return bpf_map_lookup_elem(&xr_stage, &zero);
}

/*
 * Make the frame, as it is now, the one that inbox_post() copies. If vlan is not 0, it is a tag
 * that the frame has lost, and the copies get back.
 */
static __always_inline void inbox_stage(struct xdp_md *ctx, __u16 vlan)
{
	__u64 len = bpf_xdp_get_buff_len(ctx), room = vlan ? VLAN_TAG_LEN : 0;
	struct stage *stage = this_stage();

	if (!stage)
		return;
	stage->len = 0;
	barrier_var(len);
	if (len < ETH_HLEN || len > XR_INBOX_FRAME_MAX ||
	    bpf_xdp_load_bytes(ctx, 0, stage->frame + room, len))
		return;
	if (vlan) {
		__be16 *tag = (void *)stage->frame + 2 * ETH_ALEN;

		__builtin_memmove(stage->frame, stage->frame + VLAN_TAG_LEN, 2 * ETH_ALEN);
		tag[0] = __cpu_to_be16(ETH_P_8021Q);
		tag[1] = __cpu_to_be16(vlan);
	}
	stage->len = len + room;
}

static __always_inline bool inbox_output(__u32 lane, __u32 qpn, __u32 tag)
{
	void *ring = bpf_map_lookup_elem(&xr_inboxes, &lane);
	struct stage *stage = this_stage();
	__u64 len;

	if (!ring || !stage)
		return false;
	len = stage->len;
	if (!len || len > sizeof(stage->frame))
		return false;
	stage->header = (struct xr_inbox_header){ .qpn = qpn, .tag = tag };
	return !bpf_ringbuf_output(ring, &stage->header, sizeof(stage->header) + len, 0);
}

/* Copy the staged frame to the lane's process, for a QP or as XR_INBOX_ROCE, and count it. */
static __always_inline void inbox_post(__u32 lane, __u32 qpn, __u32 tag,
				       struct xr_map_counters *counters)
{
	if (inbox_output(lane, qpn, tag))
		counters->xdp_inbox++;
	else
		counters->xdp_drop_inbox++;
}

#endif
