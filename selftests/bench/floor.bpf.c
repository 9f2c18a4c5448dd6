// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The least XDP work that gets a frame to an AF_XDP socket. */
#include <linux/bpf.h>
#include <linux/if_ether.h>

#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

struct {
	__uint(type, BPF_MAP_TYPE_XSKMAP);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u32);
} socket_map SEC(".maps");

SEC("xdp.frags")
int to_socket(struct xdp_md *ctx)
{
	const struct ethhdr *eth = (void *)(long)ctx->data;

	if ((void *)(eth + 1) > (void *)(long)ctx->data_end ||
	    (eth->h_proto != bpf_htons(ETH_P_802_EX1) && eth->h_proto != bpf_htons(ETH_P_IP)))
		return XDP_PASS;
	return bpf_redirect_map(&socket_map, 0, XDP_DROP);
}

char LICENSE[] SEC("license") = "Dual BSD/GPL";
