/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* VLAN tags that travel beside a frame instead of in it. */
#ifndef XR_BPF_TAG_H
#define XR_BPF_TAG_H

#include "bpf/roce.bpf.h"
#include "xroce/ingress.h"

/* As an skb has it. There is none if proto is 0. */
struct hidden_tag {
	__be16 proto;
	__u16 tci;
};

/* Only for a program that runs natively on a veth. */
static __always_inline struct hidden_tag veth_tag(const struct xdp_md *ctx,
						  const volatile struct xr_veth_layout *layout)
{
	struct hidden_tag tag = {};
	const char *skb = NULL;

	if (layout->tag)
		bpf_probe_read_kernel(&skb, sizeof(skb), (const char *)ctx + layout->skb);
	if (skb)
		bpf_probe_read_kernel(&tag, sizeof(tag), skb + layout->tag);
	return tag;
}

/* Put the frame on the tag's VLAN. False if that makes two tags, or is not 802.1Q. */
static __always_inline bool frame_apply_tag(struct frame *frame, struct hidden_tag tag)
{
	if (likely(!tag.proto))
		return true;
	if (frame->vlan || tag.proto != __cpu_to_be16(ETH_P_8021Q))
		return false;
	frame->vlan = tag.tci & VLAN_ID_MASK;
	return true;
}

/* Move the MACs down by a tag's length. A memmove() would spill them to the stack byte by byte. */
static __always_inline void move_macs_before_tag(void *frame)
{
	volatile __u16 *words = frame;

	for (size_t i = 0; i < 2 * ETH_ALEN / sizeof(*words); i++)
		words[i] = words[i + sizeof(struct vlan_tag) / sizeof(*words)];
}

/* Write the tag, if there is one, into the frame. */
static __always_inline bool push_tag(struct xdp_md *ctx, struct hidden_tag hidden)
{
	struct cursor cursor;
	struct vlan_tag *tag;
	struct ethhdr *eth;

	if (likely(!hidden.proto))
		return true;
	if (bpf_xdp_adjust_head(ctx, -(int)sizeof(*tag)))
		return false;
	cursor = cursor_start(ctx);
	eth = cursor_take(&cursor, sizeof(*eth) + sizeof(*tag));
	if (!eth)
		return false;
	tag = (void *)(eth + 1);
	move_macs_before_tag(eth);
	eth->h_proto = hidden.proto;
	tag->tci = __cpu_to_be16(hidden.tci);
	return true;
}

#endif
