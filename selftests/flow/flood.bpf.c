// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Send each frame on to every entry of a map. */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

struct {
	__uint(type, BPF_MAP_TYPE_DEVMAP);
	__uint(max_entries, 64);
	__type(key, __u32);
	__type(value, __u32);
} exits SEC(".maps");

SEC("xdp")
int multiply(struct xdp_md *ctx)
{
	return bpf_redirect_map(&exits, 0, BPF_F_BROADCAST);
}

char LICENSE[] SEC("license") = "Dual BSD/GPL";
