/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Giving a group's frame to every process that has a QP attached to the group. */
#ifndef XR_BPF_MCAST_H
#define XR_BPF_MCAST_H

#include "bpf/inbox.bpf.h"
#include "bpf/roce.bpf.h"

struct fan {
	struct xr_taker_key at;
	__u32 served; /* the last lane */
	struct xr_map_counters *counters;
};

static long fan_step(__u64 index, void *data)
{
	struct fan *fan = data;
	const struct xr_taker *taker = bpf_map_lookup_elem(&xr_takers, &fan->at);
	const struct xr_map_owner *owner;
	__u32 lane = fan->at.lane;
	__u64 cookie;

	if (!taker) {
		fan->at.lane = XR_LANE_NONE;
		return lane == XR_LANE_NONE;
	}
	cookie = taker->cookie;
	fan->at.lane = taker->next;

	if (lane > fan->served) {
		fan->served = lane;
		owner = bpf_map_lookup_elem(&xr_owners, &lane);
		if (owner && owner->cookie == cookie)
			inbox_post(lane, XR_INBOX_ROCE, 0, fan->counters);
	}
	return fan->at.lane == XR_LANE_NONE;
}

/* Whether the frame is a datagram for the QPs of a group. The cursor is at its BTH. */
static __always_inline bool is_for_group(struct xdp_md *ctx, const struct cursor *cursor,
					 const struct frame *frame)
{
	return xr_gid_is_multicast(&frame->dgid) && !frame->irregular &&
	       parse_qpn(ctx, cursor) == XR_QPN_MULTICAST;
}

/* False if the group has no takers on the device. lost_vlan is as for inbox_stage(). */
static __always_inline bool fan_out(struct xdp_md *ctx, const struct frame *frame, __u32 device_id,
				    __u16 lost_vlan, struct xr_map_counters *counters)
{
	struct fan fan = {
		.at = { .mgid = frame->dgid, .device_id = device_id, .vlan = frame->vlan },
		.counters = counters,
	};
	const struct xr_taker *head = bpf_map_lookup_elem(&xr_takers, &fan.at);

	if (!head)
		return false;
	fan.at.lane = head->next;
	inbox_stage(ctx, lost_vlan);
	/* Twice the longest list leaves room for starting again. */
	bpf_loop(2 * XR_LANES_MAX, fan_step, &fan, 0);
	return true;
}

#endif
