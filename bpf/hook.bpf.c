// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* On a NIC: hand RoCEv2 for the device's GIDs to the owner of the QPN, and pass all else. */
#include "bpf/ingress.bpf.h"
#include "bpf/inspect.bpf.h"
#include "bpf/mcast.bpf.h"
#include "bpf/roce.bpf.h"

const volatile struct xr_hook_config config;

/* The direct route's sockets, by receive queue. Each netdev has its own. */
XR_TABLE(XSKMAP, __u32, XR_SOCKETS_MAX) xr_queues SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u64);
} xr_receipts SEC(".maps");

static __always_inline int deliver(struct xdp_md *ctx, const struct xr_map_device *device,
				   struct xr_map_counters *counters, __u32 qpn, __u32 socket)
{
	__u32 lane = device->gsi_lane;

	if (likely(qpn >= XR_QPN_BLOCK_SIZE)) {
		struct xr_map_block block = block_of(qpn);

		if (!block.lane || block.slot != config.slot)
			return counted(&counters->xdp_drop_unknown_qp, XDP_DROP);
		lane = block.lane;

		/* On a queue without a socket the frame takes the lane, like anyone else's. */
		if (lane == device->direct_lane &&
		    bpf_redirect_map(&xr_queues, socket, 0) == XDP_REDIRECT)
			return counted(&counters->xdp_direct, XDP_REDIRECT);
	}
	return to_lane(lane, counters, &counters->xdp_lane);
}

/* On a VLAN netdev, the frame has been inspected already, on the netdev below. */
static __always_inline bool taken_by_rule(struct xdp_md *ctx, __u32 slot)
{
	const struct xr_map_device *device;
	struct ingress ingress;

	if (config.vlan || likely(!flow_device(slot).busy))
		return false;
	device = bpf_map_lookup_elem(&xr_devices, &(__u32){ slot });
	ingress = ingress_of(ctx, &config);
	return device && device->id == config.device_id && !ingress.inactive &&
	       inspect(ctx, slot, FROM_WIRE, ingress.tag.proto, ingress.tag.tci);
}

/* Not inlined, so that its stack and inspect()'s do not add up. */
static __noinline int steer(struct xdp_md *ctx)
{
	struct cursor cursor = cursor_start(ctx);
	const struct xr_map_device *device;
	struct xr_map_counters *counters;
	struct frame frame = {};
	__u32 slot = config.slot;
	struct ingress ingress;
	int qpn;

	if (!parse_roce(&cursor, &frame))
		return XDP_PASS;
	ingress = ingress_of(ctx, &config);
	if (!frame_apply_tag(&frame, ingress.tag))
		return XDP_PASS;

	device = bpf_map_lookup_elem(&xr_devices, &slot);
	counters = bpf_map_lookup_elem(&xr_counters, &slot);
	if (!device || !counters || device->id != config.device_id)
		return XDP_PASS;
	if (unlikely(ingress.inactive))
		return counted(&counters->xdp_pass_inactive, XDP_PASS);
	if (!device_has_gid(device, slot, &frame, frame.dgid)) {
		/* A switch may send our own frame back, which has been delivered by its lane. */
		if (is_for_group(ctx, &cursor, &frame) &&
		    !device_has_gid(device, slot, &frame, frame.sgid) &&
		    fan_out(ctx, &frame, device->id, ingress.tag.proto ? frame.vlan : 0, counters))
			return counted(&counters->xdp_multicast, XDP_DROP);
		return counted(&counters->xdp_pass_foreign, XDP_PASS);
	}
	if (unlikely(frame.irregular))
		return counted(&counters->xdp_pass_irregular, XDP_PASS);

	qpn = parse_qpn(ctx, &cursor);
	if (qpn < 0 || !push_tag(ctx, ingress.tag))
		return counted(&counters->xdp_drop_truncated, XDP_DROP);
	return deliver(ctx, device, counters, qpn, ingress.socket);
}

/* Always xdp.frags: it attaches at any MTU, and programs that share a devmap must agree. */
SEC("xdp.frags")
int xroce_hook(struct xdp_md *ctx)
{
	return taken_by_rule(ctx, config.slot) ? XDP_DROP : steer(ctx);
}

/* In xr_exits. It runs only once the kernel has found that the netdev takes XDP frames. */
SEC("xdp.frags/devmap")
int xroce_exit(struct xdp_md *ctx)
{
	__u64 *receipts = bpf_map_lookup_elem(&xr_receipts, &(__u32){ 0 });

	return receipts ? counted(receipts, XDP_PASS) : XDP_DROP;
}

char LICENSE[] SEC("license") = "Dual BSD/GPL";
