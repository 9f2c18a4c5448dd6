/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Recognising a RoCEv2 frame, and finding whose it is. */
#ifndef XR_BPF_ROCE_H
#define XR_BPF_ROCE_H

#include <linux/if_ether.h>
#include <linux/in.h>
#include <linux/ip.h>
#include <linux/ipv6.h>
#include <linux/udp.h>

#include "bpf/maps.bpf.h"

#define VLAN_ID_MASK 0x0fff
#define IP_MORE_FRAGMENTS 0x2000
#define IP_FRAGMENT_OFFSET 0x1fff

struct vlan_tag {
	__be16 tci;
	__be16 proto;
};

struct cursor {
	void *at;
	void *end;
	__u32 offset;
};

struct frame {
	union xr_gid sgid;
	union xr_gid dgid;
	__u16 vlan;
	bool ipv4;
	bool irregular; /* has IP options or is a first fragment, which RoCEv2 does not allow */
};

/* The next len bytes, or NULL if the frame's first buffer ends before them. */
static __always_inline void *cursor_take(struct cursor *cursor, __u32 len)
{
	void *start = cursor->at;

	if (start + len > cursor->end)
		return NULL;
	cursor->at += len;
	cursor->offset += len;
	return start;
}

static __always_inline struct cursor cursor_start(const struct xdp_md *ctx)
{
	return (struct cursor){ (void *)(long)ctx->data, (void *)(long)ctx->data_end };
}

static __always_inline bool parse_ipv4(struct cursor *cursor, struct frame *frame)
{
	const struct iphdr *ip = cursor_take(cursor, sizeof(*ip));
	__u32 header_len;

	if (!ip || ip->protocol != IPPROTO_UDP)
		return false;
	frame->ipv4 = true;
	frame->sgid = xr_gid_from_ipv4(ip->saddr);
	frame->dgid = xr_gid_from_ipv4(ip->daddr);

	header_len = ip->ihl * 4;
	if (likely(header_len == sizeof(*ip) &&
		   !(ip->frag_off & __cpu_to_be16(IP_MORE_FRAGMENTS | IP_FRAGMENT_OFFSET))))
		return true;

	frame->irregular = true;
	if (header_len < sizeof(*ip) || (ip->frag_off & __cpu_to_be16(IP_FRAGMENT_OFFSET)))
		return false;
	cursor->at = (void *)ip + header_len;
	return true;
}

static __always_inline bool parse_ipv6(struct cursor *cursor, struct frame *frame)
{
	const struct ipv6hdr *ip = cursor_take(cursor, sizeof(*ip));

	if (!ip || ip->nexthdr != IPPROTO_UDP)
		return false;
	frame->sgid = *(const union xr_gid *)&ip->saddr;
	frame->dgid = *(const union xr_gid *)&ip->daddr;

	/* A mapped address would pass for the IPv4 GID that it spells. */
	return !xr_gid_is_ipv4(&frame->sgid) && !xr_gid_is_ipv4(&frame->dgid);
}

/* Whether this is UDP to the RoCEv2 port. If so, the cursor is left at the BTH. */
static __always_inline bool parse_roce(struct cursor *cursor, struct frame *frame)
{
	const struct ethhdr *eth = cursor_take(cursor, sizeof(*eth));
	const struct udphdr *udp;
	__be16 proto;

	if (!eth)
		return false;
	proto = eth->h_proto;
	if (proto == __cpu_to_be16(ETH_P_8021Q)) {
		const struct vlan_tag *tag = cursor_take(cursor, sizeof(*tag));

		if (!tag)
			return false;
		frame->vlan = __be16_to_cpu(tag->tci) & VLAN_ID_MASK;
		proto = tag->proto;
	}

	if (proto == __cpu_to_be16(ETH_P_IP)) {
		if (!parse_ipv4(cursor, frame))
			return false;
	} else if (proto != __cpu_to_be16(ETH_P_IPV6) || !parse_ipv6(cursor, frame)) {
		return false;
	}

	udp = cursor_take(cursor, sizeof(*udp));
	return udp && udp->dest == __cpu_to_be16(XR_UDP_PORT);
}

/* The slow way to the QPN: the BTH may lie in a later buffer, and a hello names its own QP. */
static __always_inline int load_qpn(struct xdp_md *ctx, __u32 offset)
{
	struct xr_hello hello;
	struct xr_bth bth;

	if (bpf_xdp_load_bytes(ctx, offset, &bth, sizeof(bth)))
		return -1;
	if (xr_bth_qpn(&bth) != XR_QPN_GSI || bth.opcode != (XR_OP_UD | XR_OP_SEND_ONLY))
		return xr_bth_qpn(&bth);

	offset += sizeof(bth) + sizeof(struct xr_deth);
	if (bpf_xdp_load_bytes(ctx, offset, &hello, sizeof(hello)) ||
	    hello.mad.mgmt_class != XR_HELLO_CLASS || hello.magic != __cpu_to_be32(XR_HELLO_MAGIC))
		return XR_QPN_GSI;
	return __be32_to_cpu(hello.dest_qpn) & XR_24BIT_MASK;
}

/* The QPN whose owner gets the frame, or -1 if the frame ends too soon. */
static __always_inline int parse_qpn(struct xdp_md *ctx, const struct cursor *cursor)
{
	const struct xr_bth *bth = cursor->at;

	if (likely((void *)(bth + 1) <= cursor->end)) {
		__u32 qpn = xr_bth_qpn(bth);

		if (likely(qpn != XR_QPN_GSI))
			return qpn;
	}
	return load_qpn(ctx, cursor->offset);
}

static __always_inline bool device_has_gid(const struct xr_map_device *device, __u32 slot,
					   const struct frame *frame, union xr_gid gid)
{
	struct xr_map_gid key;

	if (likely(frame->ipv4 && !frame->vlan && gid.word[3] == device->ipv4 && gid.word[3]))
		return true;
	key = (struct xr_map_gid){ .gid = gid, .vlan = frame->vlan, .slot = slot };
	return bpf_map_lookup_elem(&xr_gids, &key);
}

/* The owner of a QPN outside the daemon's block. */
static __always_inline struct xr_map_block block_of(__u32 qpn)
{
	__u32 index = qpn >> XR_QPN_BLOCK_SHIFT;
	const __u32 *stored = bpf_map_lookup_elem(&xr_blocks, &index);
	union {
		__u32 word;
		struct xr_map_block block;
	} copy = { stored ? *(const volatile __u32 *)stored : 0 };

	return copy.block;
}

static __always_inline int counted(__u64 *counter, int verdict)
{
	(*counter)++;
	return verdict;
}

/* Lane 0 is never in the map, and neither is a lane whose process has died. */
static __always_inline int to_lane(__u32 lane, struct xr_map_counters *counters, __u64 *delivered)
{
	if (bpf_redirect_map(&xr_lanes, lane, 0) != XDP_REDIRECT)
		return counted(&counters->xdp_drop_unknown_qp, XDP_DROP);
	return counted(delivered, XDP_REDIRECT);
}

#endif
