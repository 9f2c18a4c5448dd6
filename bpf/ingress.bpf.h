/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* How a frame came to the program on a netdev, as far as the frame itself does not say. */
#ifndef XR_BPF_INGRESS_H
#define XR_BPF_INGRESS_H

#include "bpf/tag.bpf.h"

#define NO_SOCKET XR_SOCKETS_MAX

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, XR_BOND_SLAVES_MAX);
	__type(key, __u32);
	__type(value, struct xr_map_slave);
} xr_slaves SEC(".maps");

struct ingress {
	__u32 socket; /* the key in xr_queues */
	struct hidden_tag tag;
	bool inactive; /* on a slave whose frames the bond would drop */
};

static __always_inline struct ingress slave_ingress(const struct xdp_md *ctx,
						    const volatile struct xr_hook_config *config)
{
	__u32 ifindex = ctx->ingress_ifindex, queue = ctx->rx_queue_index;
	const struct xr_map_slave *slave = bpf_map_lookup_elem(&xr_slaves, &ifindex);
	struct ingress ingress = { .socket = NO_SOCKET };

	if (!slave)
		return ingress;
	if (queue < slave->sockets)
		ingress.socket = slave->first_socket + queue;
	if (slave->is_veth)
		ingress.tag = veth_tag(ctx, &config->veth);
	ingress.inactive = slave->inactive_until && bpf_ktime_get_ns() < slave->inactive_until;
	return ingress;
}

static __always_inline struct ingress ingress_of(const struct xdp_md *ctx,
						 const volatile struct xr_hook_config *config)
{
	struct ingress ingress = { .socket = ctx->rx_queue_index };

	if (config->ingress == XR_INGRESS_BOND)
		return slave_ingress(ctx, config);
	if (config->ingress == XR_INGRESS_VETH)
		ingress.tag = veth_tag(ctx, &config->veth);
	if (config->vlan) {
		ingress.socket = NO_SOCKET;
		ingress.tag = (struct hidden_tag){ __cpu_to_be16(ETH_P_8021Q), config->vlan };
	}
	return ingress;
}

#endif
