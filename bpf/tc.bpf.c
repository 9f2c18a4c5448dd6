// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The hook at tc ingress. It only reads the skb, so the kernel neither copies nor linearizes it. */
typedef struct __sk_buff frame_ctx;

#include <linux/pkt_cls.h>

#include "bpf/steer.bpf.h"

static __always_inline __u32 frame_len(frame_ctx *ctx)
{
	return ctx->len;
}

static __always_inline struct buffer frame_first_buffer(frame_ctx *ctx)
{
	return (struct buffer){ (void *)(long)ctx->data, (void *)(long)ctx->data_end };
}

static __always_inline bool frame_load(frame_ctx *ctx, __u32 offset, void *to, __u64 len)
{
	return !bpf_skb_load_bytes(ctx, offset, to, len);
}

static __always_inline struct arrival arrival_of(frame_ctx *ctx)
{
	struct arrival arrival = { .segment_size = ctx->gso_size };

	if (ctx->vlan_present)
		arrival.tag = (struct hidden_tag){ ctx->vlan_proto, ctx->vlan_tci };
	return arrival;
}

static __always_inline bool redirect(frame_ctx *ctx, const struct arrival *arrival)
{
	return false;
}

/*
 * TC_ACT_UNSPEC goes on to the next program. What a filter steals, its qdisc does not count as a
 * drop. tcx has no such verdict, and counts nothing.
 */
SEC("tc")
int xroce_hook(frame_ctx *ctx)
{
	const struct xr_map_device *device =
		config.ingress == XR_INGRESS_NONE ? NULL : own_device();

	if (!device || steer(ctx, device) == PASSED)
		return TC_ACT_UNSPEC;
	return config.is_filter ? TC_ACT_STOLEN : TC_ACT_SHOT;
}
