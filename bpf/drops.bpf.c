// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Counts the frames that a socket had no room for. The socket counts them too, but only the process
 * holds it, and the figure would go with the process.
 */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#include "xroce/maps.h"

/* Of the tracepoint's arguments. */
#define ARG_MAP_ID 5
#define ARG_INDEX 6

/* By the id of a socket map: whose sockets it holds, or XR_LANE_NONE if the index says that. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 16 * XR_DEVICES_MAX);
	__type(key, __u32);
	__type(value, __u32);
} xr_socket_maps SEC(".maps");

__u64 drops[XR_LANES_MAX];

SEC("raw_tp/xdp_redirect_err")
int xroce_drops(struct bpf_raw_tracepoint_args *ctx)
{
	__u32 map_id = ctx->args[ARG_MAP_ID], index = ctx->args[ARG_INDEX];
	const __u32 *owner = bpf_map_lookup_elem(&xr_socket_maps, &map_id);

	if (owner)
		__sync_fetch_and_add(&drops[(*owner ? *owner : index) % XR_LANES_MAX], 1);
	return 0;
}

char LICENSE[] SEC("license") = "Dual BSD/GPL";
