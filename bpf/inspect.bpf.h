/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The second look that a frame gets while its device has flow rules or is being captured. */
#ifndef XR_BPF_INSPECT_H
#define XR_BPF_INSPECT_H

#include "bpf/flow.bpf.h"

enum origin {
	FROM_WIRE,
	FROM_RAW_QP,
	FROM_ROCE_QP, /* meets no rule */
};

struct capture {
	struct xr_flow_table *table;
	struct stage *stage;
	__u64 frames; /* that a failure loses */
	__u16 captures;
};

static __always_inline union xr_flow_device flow_device(__u32 slot)
{
	const struct xr_flow_table *table = flow_table();

	return (union xr_flow_device){
		.busy = table ? *(const volatile __u32 *)&table->devices[slot % XR_DEVICES_MAX] : 0
	};
}

static long capture_one(__u32 index, const struct capture *capture)
{
	index %= XR_CAPTURES_MAX;
	if ((capture->captures >> index & 1) &&
	    (!capture->stage || !stage_output(capture->stage, XR_CAPTURE_RING(index))))
		__sync_fetch_and_add(&capture->table->capture_drops[index], capture->frames);
	return LOOP_NEXT;
}

static __always_inline void capture_staged(struct xr_flow_table *table, __u16 captures)
{
	struct capture capture = { table, this_stage(), 1, captures };

	if (capture.stage)
		capture.stage->capture.time_ns = bpf_ktime_get_ns();
	bpf_loop(XR_CAPTURES_MAX, capture_one, &capture, 0);
}

static __always_inline void capture_missed(__u32 slot, __u32 frames)
{
	struct capture capture = { flow_table(), NULL, frames, flow_device(slot).captures };

	if (capture.table)
		bpf_loop(XR_CAPTURES_MAX, capture_one, &capture, 0);
}

static __always_inline struct search *this_search(void)
{
	return bpf_map_lookup_elem(&xr_search, &(__u32){ 0 });
}

/*
 * These are global functions, so each is verified once and not for every way that leads to it, and
 * their frames do not add up: a whole chain of calls has 512 bytes of stack.
 */
__noinline int search_begin(struct xdp_md *ctx, __be16 hidden_proto, __u16 hidden_tci)
{
	struct search *search = this_search();

	if (!search)
		return false;
	search->staged = false;
	return dissect(ctx, (struct hidden_tag){ hidden_proto, hidden_tci }, &search->frame);
}

__noinline int search_is_spare(struct xdp_md *ctx)
{
	const struct search *search = this_search();

	return search && is_spare(ctx, &search->frame);
}

/* Nonzero if a rule has taken the frame. */
__noinline int inspect(struct xdp_md *ctx, __u32 slot, enum origin origin, __be16 hidden_proto,
		       __u16 hidden_tci)
{
	const union xr_flow_device device = flow_device(slot);
	__u32 key = slot;
	struct classifier classifier = {
		.ctx = ctx,
		.table = flow_table(),
		.search = this_search(),
		.counters = bpf_map_lookup_elem(&xr_counters, &key),
	};
	struct search *search = classifier.search;
	bool taken = false;

	if (!classifier.table || !search || !classifier.counters ||
	    !search_begin(ctx, hidden_proto, hidden_tci))
		return false;

	if (device.masks && origin != FROM_ROCE_QP) {
		/* A program that forwards what a default rule gives it must not get that back. */
		if (classifier.table->defaults[slot % XR_DEVICES_MAX] &&
		    (origin == FROM_WIRE || is_to_group(&search->frame.key)) &&
		    search_is_spare(ctx))
			search->frame.key.layers |= XR_FLOW_SPARE;
		taken = classify(&classifier, device.masks);
	}
	if (device.captures && (taken || origin == FROM_RAW_QP || is_roce(&search->frame.key))) {
		stage_once(ctx, search);
		capture_staged(classifier.table, device.captures);
	}
	return taken;
}

/* What a process sends into its lane behind a mirror header. False if it is not that. */
static __always_inline bool inspect_mirror(struct xdp_md *ctx, __u32 lane,
					   const struct xr_map_owner *owner)
{
	const struct xr_flow_table *table = flow_table();
	struct cursor cursor = cursor_start(ctx);
	const struct xr_mirror_header *mirror = cursor_take(&cursor, sizeof(*mirror));
	bool raw;

	if (!table || !mirror)
		return false;
	raw = mirror->kind == __cpu_to_be16(XR_MIRROR_RAW);
	if (raw ? table->raw_senders[lane % XR_LANES_MAX] != owner->cookie :
		  mirror->kind != __cpu_to_be16(XR_MIRROR_ROCE))
		return false;
	if (mirror->missed)
		capture_missed(owner->slot, mirror->missed);
	if (flow_device(owner->slot).busy && !bpf_xdp_adjust_head(ctx, sizeof(*mirror)))
		inspect(ctx, owner->slot, raw ? FROM_RAW_QP : FROM_ROCE_QP, 0, 0);
	return true;
}

#endif
