/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* From a frame to its flow key. A header that is cut short or malformed is one that is absent. */
#ifndef XR_BPF_DISSECT_H
#define XR_BPF_DISSECT_H

#include "bpf/tag.bpf.h"

#define VLAN_TAGS_MAX 2
#define EXTENSION_HEADERS_MAX 8
#define IP_FLAGS_SHIFT 13
#define IPV6_FRAGMENT_OFFSET 0xfff8
#define IPV6_FLOW_LABEL_MASK 0xfffff
#define IPV6_CLASS_SHIFT 20

struct dissection {
	struct xr_flow_key key;
	/* What follows the IP headers, as offsets in the frame. A later fragment has nothing. */
	__u32 payload;
	__u32 end;
	struct hidden_tag hidden;
};

struct extension_header {
	__u8 next;
	__u8 len;
	__be16 fragment_offset;
};

static __always_inline bool is_tag(__be16 ether_type)
{
	return ether_type == __cpu_to_be16(ETH_P_8021Q) ||
	       ether_type == __cpu_to_be16(ETH_P_8021AD);
}

/* The next bytes of the IP packet, which are not the link's padding, in whichever buffer. */
static __always_inline bool peek(struct xdp_md *ctx, const struct dissection *frame, void *to,
				 __u32 len)
{
	return frame->payload + len <= frame->end &&
	       !bpf_xdp_load_bytes(ctx, frame->payload, to, len);
}

static __always_inline void dissect_ipv4(struct cursor *cursor, struct dissection *frame)
{
	const __u32 start = cursor->offset;
	const struct iphdr *ip = cursor_take(cursor, sizeof(*ip));
	struct xr_flow_key *key = &frame->key;

	if (!ip || ip->version != 4 || ip->ihl * 4 < (int)sizeof(*ip))
		return;
	key->layers |= XR_FLOW_IP;
	key->src = xr_gid_from_ipv4(ip->saddr);
	key->dst = xr_gid_from_ipv4(ip->daddr);
	key->proto = ip->protocol;
	key->tos = ip->tos;
	key->ttl = ip->ttl;
	key->ip_flags = __be16_to_cpu(ip->frag_off) >> IP_FLAGS_SHIFT;
	frame->payload = start + ip->ihl * 4;
	if (!(ip->frag_off & __cpu_to_be16(IP_FRAGMENT_OFFSET)))
		frame->end = start + __be16_to_cpu(ip->tot_len);
}

static __always_inline bool is_extension(__u8 proto)
{
	return proto == IPPROTO_HOPOPTS || proto == IPPROTO_ROUTING || proto == IPPROTO_FRAGMENT ||
	       proto == IPPROTO_AH || proto == IPPROTO_DSTOPTS;
}

struct extension_walk {
	struct xdp_md *ctx;
	struct dissection *frame;
};

static long skip_extension(__u32 index, const struct extension_walk *walk)
{
	struct dissection *frame = walk->frame;
	const __u8 proto = frame->key.proto;
	struct extension_header header;

	if (!is_extension(proto) || !peek(walk->ctx, frame, &header, sizeof(header)))
		return 1;
	frame->key.proto = header.next;
	if (proto == IPPROTO_AH)
		frame->payload += (header.len + 2) * 4;
	else if (proto != IPPROTO_FRAGMENT)
		frame->payload += (header.len + 1) * 8;
	else if (header.fragment_offset & __cpu_to_be16(IPV6_FRAGMENT_OFFSET))
		frame->end = 0;
	else
		frame->payload += 8;
	return 0;
}

static __always_inline void dissect_ipv6(struct xdp_md *ctx, struct cursor *cursor,
					 struct dissection *frame)
{
	const struct ipv6hdr *ip = cursor_take(cursor, sizeof(*ip));
	struct xr_flow_key *key = &frame->key;

	if (!ip || ip->version != 6)
		return;
	key->layers |= XR_FLOW_IP;
	key->src = *(const union xr_gid *)&ip->saddr;
	key->dst = *(const union xr_gid *)&ip->daddr;
	key->proto = ip->nexthdr;
	key->tos = __be32_to_cpu(*(const __be32 *)ip) >> IPV6_CLASS_SHIFT;
	key->flow_label = *(const __be32 *)ip & __cpu_to_be32(IPV6_FLOW_LABEL_MASK);
	key->ttl = ip->hop_limit;
	frame->payload = cursor->offset;
	frame->end = cursor->offset + __be16_to_cpu(ip->payload_len);
	if (is_extension(key->proto))
		bpf_loop(EXTENSION_HEADERS_MAX, skip_extension,
			 &(struct extension_walk){ ctx, frame }, 0);
}

/* frame is in a map: on the stack, the verifier would follow every value that it can take. */
static __always_inline bool dissect(struct xdp_md *ctx, struct hidden_tag hidden,
				    struct dissection *frame)
{
	struct cursor cursor = cursor_start(ctx);
	const struct ethhdr *eth = cursor_take(&cursor, sizeof(*eth));
	struct xr_flow_key *key = &frame->key;

	if (!eth)
		return false;
	*frame = (struct dissection){ .hidden = hidden };
	__builtin_memcpy(key, eth, sizeof(*eth));
	if (hidden.proto) {
		key->vlan = __cpu_to_be16(hidden.tci);
		key->layers = XR_FLOW_VLAN;
	}
	for (int i = 0; i < VLAN_TAGS_MAX && is_tag(key->ether_type); i++) {
		const struct vlan_tag *tag = cursor_take(&cursor, sizeof(*tag));

		if (!tag)
			break;
		if (!key->layers)
			key->vlan = tag->tci;
		key->layers |= XR_FLOW_VLAN;
		key->ether_type = tag->proto;
	}

	if (key->ether_type == __cpu_to_be16(ETH_P_IP))
		dissect_ipv4(&cursor, frame);
	else if (key->ether_type == __cpu_to_be16(ETH_P_IPV6))
		dissect_ipv6(ctx, &cursor, frame);

	if ((key->proto == IPPROTO_UDP || key->proto == IPPROTO_TCP) &&
	    peek(ctx, frame, &key->sport, sizeof(key->sport) + sizeof(key->dport)))
		key->layers |= XR_FLOW_PORTS;
	return true;
}

static __always_inline bool is_roce(const struct xr_flow_key *key)
{
	return key->proto == IPPROTO_UDP && key->dport == __cpu_to_be16(XR_UDP_PORT);
}

static __always_inline bool is_to_group(const struct xr_flow_key *key)
{
	return key->dmac[0] & 1;
}

#endif
