// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Parsing what comes off the wire. */
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/udp.h>

#include "engine/core/packet.h"
#include "engine/core/path.h"

/* Both return the length of the IP packet, or 0. */
static uint32_t parse_ipv4(struct xr_envelope *env)
{
	struct iphdr ip;

	memcpy(&ip, env->ip, sizeof(ip));
	if (ip.version != 4 || ip.ihl != 5 || ip.protocol != IPPROTO_UDP ||
	    be16toh(ip.frag_off) & (IP_MF | IP_OFFMASK))
		return 0;
	env->source = xr_gid_from_ipv4(ip.saddr);
	env->destination = xr_gid_from_ipv4(ip.daddr);
	env->congested = IPTOS_ECN(ip.tos) == IPTOS_ECN_CE;
	return be16toh(ip.tot_len);
}

static uint32_t parse_ipv6(struct xr_envelope *env)
{
	struct ip6_hdr ip;

	memcpy(&ip, env->ip, sizeof(ip));
	memcpy(&env->source, &ip.ip6_src, sizeof(env->source));
	memcpy(&env->destination, &ip.ip6_dst, sizeof(env->destination));
	if (ip.ip6_nxt != IPPROTO_UDP || xr_gid_is_ipv4(&env->source) ||
	    xr_gid_is_ipv4(&env->destination))
		return 0;
	env->congested = IPTOS_ECN(be32toh(ip.ip6_flow) >> 20) == IPTOS_ECN_CE;
	return sizeof(ip) + be16toh(ip.ip6_plen);
}

bool xr_envelope_parse(struct xr_envelope *env, uint8_t *ip, uint32_t len)
{
	const uint32_t least = sizeof(struct xr_bth) + XR_ICRC_LEN;
	uint32_t header_len, total;
	struct udphdr udp;

	if (len < XR_IPV4_UDP_LEN + least)
		return false;
	env->ip = ip;
	env->ipv6 = ip[0] >> 4 == 6;
	header_len = env->ipv6 ? XR_IPV6_UDP_LEN : XR_IPV4_UDP_LEN;
	total = env->ipv6 ? parse_ipv6(env) : parse_ipv4(env);
	if (total > len || total < header_len + least || total % 4)
		return false;

	memcpy(&udp, ip + header_len - sizeof(udp), sizeof(udp));
	env->transport = ip + header_len;
	env->transport_len = total - header_len - XR_ICRC_LEN;
	return be16toh(udp.dest) == XR_UDP_PORT &&
	       be16toh(udp.len) == total - header_len + sizeof(udp);
}

bool xr_packet_parse(struct xr_packet *pkt, const uint8_t *data, uint32_t size)
{
	const struct xr_bth *bth = (const struct xr_bth *)data;
	const struct xr_opcode_info *info;
	uint32_t pad;

	if (size < sizeof(*bth) || bth->flags & XR_BTH_VERSION_MASK)
		return false;
	info = &xr_opcodes[bth->opcode];
	pad = (bth->flags & XR_BTH_PAD_MASK) >> XR_BTH_PAD_SHIFT;
	if (size < info->header_len + pad)
		return false;

	pkt->bth = bth;
	pkt->flags = info->flags;
	pkt->size = size;
	pkt->payload = data + info->header_len;
	pkt->len = size - info->header_len - pad;
	return !pkt->len || !pkt->flags || pkt->flags & XR_PKT_PAYLOAD;
}
