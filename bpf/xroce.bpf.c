// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * What "ip link set dev DEV xdp obj" loads. It only marks the netdev: xroced knows these programs
 * by name, and swaps in its own.
 */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

SEC("xdp")
int xroce_marker(struct xdp_md *ctx)
{
	return XDP_PASS;
}

SEC("xdp.frags")
int xroce_marker_mb(struct xdp_md *ctx)
{
	return XDP_PASS;
}

char LICENSE[] SEC("license") = "Dual BSD/GPL";
