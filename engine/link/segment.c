// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "engine/link/segment.h"

#include <net/ethernet.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/tcp.h>
#include <netinet/udp.h>
#include <string.h>
#include <sys/param.h>

#include "engine/link/checksum.h"

#define VLAN_TAG_LEN 4
#define TCP_DATA_OFFSET_AT 12
#define TCP_CWR 0x80
#define GRE_HAS_CHECKSUM 0x80
#define GRE_CHECKSUM_AT 4
/* From the outer IP header's end to the inner one's. Geneve's options can fill most of this. */
#define TUNNEL_HEADERS_MAX 352

/* A frame's headers need not be aligned. */
static uint32_t get16(const uint8_t *at)
{
	return at[0] << 8 | at[1];
}

static void put16(uint8_t *at, uint32_t value)
{
	at[0] = value >> 8;
	at[1] = value;
}

static bool is_extension(uint8_t proto)
{
	return proto == IPPROTO_HOPOPTS || proto == IPPROTO_ROUTING || proto == IPPROTO_DSTOPTS;
}

/* The frame has at least an IPv4 header's length from at on. */
static struct xr_segment_layer layer_at(const struct xr_segments *segments, uint32_t at, bool ipv4)
{
	const uint8_t *frame = segments->frame;
	struct xr_segment_layer layer = { .network = at, .ipv4 = ipv4 };

	if (ipv4) {
		const uint32_t header_len = (frame[at] & 0xfU) * 4;

		layer.proto = frame[at + offsetof(struct ip, ip_p)];
		layer.transport = at + header_len;
		if (header_len < sizeof(struct ip))
			layer.proto = IPPROTO_NONE;
		return layer;
	}
	layer.proto = frame[at + offsetof(struct ip6_hdr, ip6_nxt)];
	at += sizeof(struct ip6_hdr);
	while (is_extension(layer.proto) && at + sizeof(struct ip6_ext) <= segments->len) {
		layer.proto = frame[at];
		at += (frame[at + 1] + 1) * 8;
	}
	layer.transport = at;
	return layer;
}

static bool find_outermost(struct xr_segments *segments)
{
	uint32_t at = offsetof(struct ether_header, ether_type), type;

	for (;; at += VLAN_TAG_LEN) {
		if (at + sizeof(uint16_t) + sizeof(struct ip) > segments->len)
			return false;
		type = get16(segments->frame + at);
		if (type != ETH_P_8021Q && type != ETH_P_8021AD)
			break;
	}
	segments->inner = layer_at(segments, at + sizeof(uint16_t), type == ETH_P_IP);
	return type == ETH_P_IP || type == ETH_P_IPV6;
}

static uint64_t pseudo_header_sum(const struct xr_segment_layer *layer, const uint8_t *frame,
				  uint32_t frame_len)
{
	const uint8_t *ip = frame + layer->network;
	const uint64_t sum = htonl(layer->proto + frame_len - layer->transport);

	if (layer->ipv4)
		return xr_checksum_add(sum, ip + offsetof(struct ip, ip_src),
				       2 * sizeof(struct in_addr));
	return xr_checksum_add(sum, ip + offsetof(struct ip6_hdr, ip6_src),
			       2 * sizeof(struct in6_addr));
}

/* Whether an IP header is there whose packet ends where the frame does. */
static bool spans_the_rest(const struct xr_segments *segments, uint32_t at)
{
	const uint8_t *ip = segments->frame + at;
	const uint32_t rest = segments->len - at;

	if (ip[0] >> 4 == 4)
		return get16(ip + offsetof(struct ip, ip_len)) == rest;
	return ip[0] >> 4 == 6 &&
	       get16(ip + offsetof(struct ip6_hdr, ip6_plen)) + sizeof(struct ip6_hdr) == rest;
}

/* GSO and GRO leave the sum of the whole batch's pseudo-header in the place of the checksum. */
static bool has_batch_checksum(const struct xr_segments *segments,
			       const struct xr_segment_layer *layer)
{
	const uint64_t sum = pseudo_header_sum(layer, segments->frame, segments->len);
	const uint32_t check =
		layer->transport + (layer->proto == IPPROTO_TCP ? offsetof(struct tcphdr, th_sum) :
								  offsetof(struct udphdr, uh_sum));

	return (layer->proto == IPPROTO_TCP || layer->proto == IPPROTO_UDP) &&
	       check + sizeof(uint16_t) <= segments->len &&
	       (get16(segments->frame + check) ^ 0xffff) ==
		       ntohs(xr_checksum(sum, segments->frame, 0));
}

/*
 * tc is not told that a batch is a tunnel's, nor where the tunnel's headers end. So look for inner
 * headers that describe the whole batch, which no payload of one segment could know to do.
 */
static void find_tunnel(struct xr_segments *segments)
{
	const struct xr_segment_layer outer = segments->inner;
	const uint32_t end = MIN(outer.transport + TUNNEL_HEADERS_MAX, segments->len);

	for (uint32_t at =
		     outer.transport + (outer.proto == IPPROTO_UDP ? sizeof(struct udphdr) : 0);
	     at + sizeof(struct ip6_hdr) <= end; at += sizeof(uint16_t)) {
		struct xr_segment_layer inner;

		if (!spans_the_rest(segments, at))
			continue;
		inner = layer_at(segments, at, segments->frame[at] >> 4 == 4);
		if (has_batch_checksum(segments, &inner)) {
			segments->tunnel = outer;
			segments->inner = inner;
		}
		return;
	}
}

/* 0 unless the frame has whole UDP or TCP headers, and something after them. */
static uint32_t find_payload(struct xr_segments *segments)
{
	const struct xr_segment_layer *inner = &segments->inner;
	uint32_t header_len = sizeof(struct udphdr);

	if (!find_outermost(segments))
		return 0;
	if (inner->proto != IPPROTO_TCP && inner->proto != IPPROTO_NONE)
		find_tunnel(segments);
	if (inner->proto == IPPROTO_TCP) {
		if (inner->transport + sizeof(struct tcphdr) > segments->len)
			return 0;
		header_len = (segments->frame[inner->transport + TCP_DATA_OFFSET_AT] >> 4) * 4;
		if (header_len < sizeof(struct tcphdr))
			return 0;
	} else if (inner->proto != IPPROTO_UDP) {
		return 0;
	}
	return inner->transport + header_len < segments->len ? inner->transport + header_len : 0;
}

void xr_segments_begin(struct xr_segments *segments, const struct xr_frame_info *info,
		       const uint8_t *frame)
{
	*segments = (struct xr_segments){
		.frame = frame,
		.len = info->len,
		.size = info->segment_size,
		.index = info->first_segment,
	};
	if (segments->size)
		segments->payload = find_payload(segments);
	if (!segments->payload)
		segments->size = segments->len;
	segments->at = segments->payload;
}

static void finish_ip(const struct xr_segment_layer *layer, uint32_t index, uint8_t *out,
		      uint32_t frame_len)
{
	uint8_t *ip = out + layer->network;
	uint8_t *id = ip + offsetof(struct ip, ip_id), *check = ip + offsetof(struct ip, ip_sum);
	const uint32_t len = frame_len - layer->network;

	if (!layer->ipv4) {
		put16(ip + offsetof(struct ip6_hdr, ip6_plen), len - sizeof(struct ip6_hdr));
		return;
	}
	put16(ip + offsetof(struct ip, ip_len), len);
	put16(id, get16(id) + index);
	put16(check, 0);
	put16(check, ntohs(xr_checksum(0, ip, layer->transport - layer->network)));
}

/* In UDP, a checksum of 0 means that there is none. */
static void finish_udp(uint8_t *udp, uint32_t len, uint64_t pseudo_header)
{
	uint8_t *check = udp + offsetof(struct udphdr, uh_sum);

	put16(udp + offsetof(struct udphdr, uh_ulen), len);
	put16(check, 0);
	put16(check, ntohs(xr_checksum(pseudo_header, udp, len)) ?: 0xffff);
}

static void finish_tcp(const struct xr_segments *segments, uint8_t *tcp, uint32_t len,
		       uint64_t pseudo_header)
{
	struct tcphdr header;

	memcpy(&header, tcp, sizeof(header));
	header.th_seq = htonl(ntohl(header.th_seq) + segments->index * segments->size);
	if (segments->index)
		header.th_flags &= ~TCP_CWR;
	if (segments->at < segments->len)
		header.th_flags &= ~(TH_FIN | TH_PUSH);
	header.th_sum = 0;
	memcpy(tcp, &header, sizeof(header));
	put16(tcp + offsetof(struct tcphdr, th_sum), ntohs(xr_checksum(pseudo_header, tcp, len)));
}

/* A tunnel's own checksum is optional. */
static void finish_tunnel(const struct xr_segments *segments, uint8_t *out, uint32_t len)
{
	const struct xr_segment_layer *tunnel = &segments->tunnel;
	const uint64_t sum = pseudo_header_sum(tunnel, out, len);
	uint8_t *header = out + tunnel->transport;

	finish_ip(tunnel, segments->index, out, len);
	len -= tunnel->transport;
	if (tunnel->proto == IPPROTO_UDP && get16(header + offsetof(struct udphdr, uh_sum))) {
		finish_udp(header, len, sum);
	} else if (tunnel->proto == IPPROTO_UDP) {
		put16(header + offsetof(struct udphdr, uh_ulen), len);
	} else if (tunnel->proto == IPPROTO_GRE && header[0] & GRE_HAS_CHECKSUM) {
		put16(header + GRE_CHECKSUM_AT, 0);
		put16(header + GRE_CHECKSUM_AT, ntohs(xr_checksum(0, header, len)));
	}
}

static void finish_headers(const struct xr_segments *segments, uint8_t *out, uint32_t len)
{
	const struct xr_segment_layer *inner = &segments->inner;
	const uint64_t sum = pseudo_header_sum(inner, out, len);

	finish_ip(inner, segments->index, out, len);
	if (inner->proto == IPPROTO_UDP)
		finish_udp(out + inner->transport, len - inner->transport, sum);
	else
		finish_tcp(segments, out + inner->transport, len - inner->transport, sum);
	if (segments->tunnel.network)
		finish_tunnel(segments, out, len);
}

uint32_t xr_segments_next(struct xr_segments *segments, uint8_t *out, uint32_t room)
{
	const uint32_t headers = segments->payload;
	uint32_t written = 0;

	for (; !written && segments->at < segments->len; segments->index++) {
		const uint8_t *payload = segments->frame + segments->at;
		const uint32_t len = MIN(segments->size, segments->len - segments->at);

		segments->at += len;
		if (headers + len > room)
			continue;
		written = headers + len;
		memcpy(out, segments->frame, headers);
		memcpy(out + headers, payload, len);
		if (headers)
			finish_headers(segments, out, written);
	}
	return written;
}
