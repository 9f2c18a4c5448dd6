// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The ends of every lane. None has a way to any kernel stack, nor to a NIC but by xr_exits. */
#include "bpf/inspect.bpf.h"
#include "bpf/mcast.bpf.h"
#include "bpf/roce.bpf.h"
#include "bpf/tag.bpf.h"

const volatile struct xr_veth_layout veth;

static __always_inline bool slot_has_gid(__u32 slot, const struct frame *frame, union xr_gid gid)
{
	__u32 key = slot;
	const struct xr_map_device *device = bpf_map_lookup_elem(&xr_devices, &key);

	return device && device->id && device_has_gid(device, slot, frame, gid);
}

/* Whether a generic hook, blind to this tag, has taken the frame for a GID that it is not for. */
static __always_inline bool is_astray(struct xdp_md *ctx, __u32 slot, struct hidden_tag tag)
{
	struct cursor cursor = cursor_start(ctx);
	struct frame frame = {};

	if (!parse_roce(&cursor, &frame) || !slot_has_gid(slot, &frame, frame.dgid))
		return false;
	return !frame_apply_tag(&frame, tag) || !slot_has_gid(slot, &frame, frame.dgid);
}

/* The inner end: whatever has been steered into the lane is for its socket. */
SEC("xdp.frags")
int xroce_lane_rx(struct xdp_md *ctx)
{
	__u32 lane = XR_LANE_OF_IFINDEX(ctx->ingress_ifindex);
	struct hidden_tag tag = veth_tag(ctx, &veth);

	if (unlikely(tag.proto)) {
		const struct xr_map_owner *owner = bpf_map_lookup_elem(&xr_owners, &lane);
		__u32 slot = owner ? owner->slot : XR_DEVICES_MAX;
		struct xr_map_counters *counters = bpf_map_lookup_elem(&xr_counters, &slot);

		if (!counters)
			return XDP_DROP;
		if (is_astray(ctx, slot, tag) || !push_tag(ctx, tag))
			return counted(&counters->xdp_drop_wrong_vlan, XDP_DROP);
	}
	return bpf_redirect_map(&xr_lane_sockets, lane, XDP_DROP);
}

struct gsi_search {
	const struct frame *frame;
	__u32 own_slot;
	struct xr_map_block found;
};

static long try_device(__u32 index, struct gsi_search *search)
{
	__u32 slot = (search->own_slot + index) % XR_DEVICES_MAX;
	const struct xr_map_device *device = bpf_map_lookup_elem(&xr_devices, &slot);

	if (!device || !slot_has_gid(slot, search->frame, search->frame->dgid))
		return LOOP_NEXT;
	search->found = (struct xr_map_block){ .lane = device->gsi_lane, .slot = slot };
	return LOOP_END;
}

/* Every device has a QP1, so the address decides. The sender's own device is tried first. */
static __always_inline struct xr_map_block gsi_of(const struct frame *frame, __u32 own_slot)
{
	struct gsi_search search = { frame, own_slot };

	bpf_loop(XR_DEVICES_MAX, try_device, &search, 0);
	return search.found;
}

/* XDP_PASS if it is not RoCE. Not inlined, so that its stack and inspect()'s do not add up. */
static __noinline int send_locally(struct xdp_md *ctx, const struct xr_map_owner *owner,
				   struct xr_map_counters *counters)
{
	struct cursor cursor = cursor_start(ctx);
	const __u32 slot = owner->slot;
	struct xr_map_block block;
	struct frame frame = {};
	int qpn;

	if (!parse_roce(&cursor, &frame))
		return XDP_PASS;
	if (frame.irregular || !slot_has_gid(slot, &frame, frame.sgid))
		return counted(&counters->xdp_drop_refused, XDP_DROP);

	qpn = parse_qpn(ctx, &cursor);
	if (qpn < 0)
		return counted(&counters->xdp_drop_truncated, XDP_DROP);
	if (unlikely(qpn == XR_QPN_MULTICAST)) {
		counters->xdp_multicast += fan_out(ctx, &frame, owner->device_id, 0, counters);
		return XDP_DROP;
	}
	block = likely((__u32)qpn >= XR_QPN_BLOCK_SIZE) ? block_of(qpn) : gsi_of(&frame, slot);
	if (block.lane && !slot_has_gid(block.slot, &frame, frame.dgid))
		return counted(&counters->xdp_drop_refused, XDP_DROP);
	return to_lane(block.lane, counters, &counters->xdp_local);
}

/* Frames for this host have no source MAC. */
static __always_inline bool is_outbound(const struct xdp_md *ctx)
{
	struct cursor cursor = cursor_start(ctx);
	const __u16 *macs = cursor_take(&cursor, 2 * ETH_ALEN);

	return macs && (macs[3] | macs[4] | macs[5]);
}

/* The outer end and the tap: what the process sends, which may be anything at all. */
SEC("xdp.frags")
int xroce_lane_tx(struct xdp_md *ctx)
{
	__u32 lane = XR_LANE_OF_IFINDEX(ctx->ingress_ifindex);
	const struct xr_map_owner *owner;
	struct xr_map_counters *counters;
	int verdict;

	if (is_outbound(ctx) && bpf_redirect_map(&xr_exits, lane, 0) == XDP_REDIRECT)
		return XDP_REDIRECT;
	owner = bpf_map_lookup_elem(&xr_owners, &lane);
	if (!owner || !owner->device_id)
		return XDP_DROP;
	counters = bpf_map_lookup_elem(&xr_counters, &(__u32){ owner->slot });
	if (!counters)
		return XDP_DROP;
	verdict = send_locally(ctx, owner, counters);
	if (verdict != XDP_PASS)
		return verdict;
	if (!inspect_mirror(ctx, lane, owner))
		counters->xdp_drop_refused++;
	return XDP_DROP;
}

char LICENSE[] SEC("license") = "Dual BSD/GPL";
