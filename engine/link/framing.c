// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "engine/link/framing.h"

#include <endian.h>
#include <linux/if_ether.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/udp.h>
#include <string.h>
#include <sys/param.h>

#include "engine/link/checksum.h"
#include "engine/link/icrc.h"

#define VLAN_PRIORITY_SHIFT 13
#define IPV6_VERSION_SHIFT 28
#define IPV6_CLASS_SHIFT 20

/* A packet's own copy of its headers, laid out so that they begin with its GRH. */
struct headers {
	union {
		uint8_t grh[XR_GRH_LEN];
		struct ip6_hdr ipv6;
		struct {
			uint8_t zero[XR_GRH_LEN - sizeof(struct iphdr)];
			struct iphdr ipv4;
		};
	};
	struct udphdr udp;
};

static void set_lengths(struct headers *headers, bool ipv4, uint32_t len, uint16_t id)
{
	const uint32_t udp_len = sizeof(headers->udp) + len + XR_ICRC_LEN;

	headers->udp.len = htobe16(udp_len);
	if (!ipv4) {
		headers->ipv6.ip6_plen = headers->udp.len;
		return;
	}
	headers->ipv4.tot_len = htobe16(sizeof(headers->ipv4) + udp_len);
	headers->ipv4.id = htobe16(id);
	headers->ipv4.check = 0;
	headers->ipv4.check = xr_checksum(0, &headers->ipv4, sizeof(headers->ipv4));
}

void xr_framing_write_headers(const struct xr_path_attr *attr, uint8_t *ip, uint32_t len,
			      uint16_t id, uint16_t sport)
{
	const uint32_t traffic_class = xr_framing_traffic_class(attr);
	struct headers headers = { .udp = { .source = htobe16(sport),
					    .dest = htobe16(XR_UDP_PORT) } };

	if (xr_gid_is_ipv4(&attr->dgid)) {
		headers.ipv4 = (struct iphdr){
			.version = IPVERSION,
			.ihl = sizeof(headers.ipv4) / 4,
			.tos = traffic_class,
			.frag_off = htobe16(IP_DF),
			.ttl = attr->hop_limit,
			.protocol = IPPROTO_UDP,
			.saddr = attr->sgid.word[3],
			.daddr = attr->dgid.word[3],
		};
		set_lengths(&headers, true, len, id);
		memcpy(ip, (uint8_t *)&headers + sizeof(headers.zero), XR_IPV4_UDP_LEN);
		return;
	}
	headers.ipv6.ip6_flow = htobe32(6U << IPV6_VERSION_SHIFT |
					traffic_class << IPV6_CLASS_SHIFT | attr->flow_label);
	headers.ipv6.ip6_nxt = IPPROTO_UDP;
	headers.ipv6.ip6_hlim = attr->hop_limit;
	memcpy(&headers.ipv6.ip6_src, &attr->sgid, sizeof(attr->sgid));
	memcpy(&headers.ipv6.ip6_dst, &attr->dgid, sizeof(attr->dgid));
	set_lengths(&headers, false, len, id);
	memcpy(ip, &headers, XR_IPV6_UDP_LEN);
}

void xr_framing_seal(struct xr_sealer *sealer, const struct xr_path_attr *attr, uint8_t *frame,
		     uint32_t len, uint16_t id, uint16_t sport)
{
	uint32_t icrc;

	if (sealer->len != len || sealer->sport != sport) {
		uint8_t ip[XR_IPV6_UDP_LEN];

		xr_framing_write_headers(attr, ip, len, 0, sport);
		*sealer = (struct xr_sealer){ xr_icrc_seed(ip), len, sport };
	}
	if (!xr_gid_is_ipv4(&attr->dgid) || xr_framing_takes_any_id(frame))
		id = 0;
	icrc = htole32(xr_icrc(sealer->seed, id, frame, len));
	memcpy(frame + len, &icrc, sizeof(icrc));
}

uint32_t xr_framing_write_ethernet(const struct xr_path_attr *attr, uint8_t *header,
				   const uint8_t *dmac, const uint8_t *smac)
{
	const __be16 tag[] = { htobe16(ETH_P_8021Q),
			       htobe16((attr->sl & 7) << VLAN_PRIORITY_SHIFT | attr->vlan) };
	const __be16 type = htobe16(xr_gid_is_ipv4(&attr->dgid) ? ETH_P_IP : ETH_P_IPV6);
	uint8_t *at = mempcpy(mempcpy(header, dmac, ETH_ALEN), smac, ETH_ALEN);

	if (attr->vlan)
		at = mempcpy(at, tag, sizeof(tag));
	return (uint8_t *)mempcpy(at, &type, sizeof(type)) - header;
}

uint32_t xr_framing_strip_ethernet(const uint8_t *frame, uint32_t len, uint16_t *vlan)
{
	__be16 tag[2];

	*vlan = 0;
	if (len < XR_ETHERNET_MAX)
		return len;
	memcpy(tag, frame + offsetof(struct ethhdr, h_proto), sizeof(tag));
	if (tag[0] != htobe16(ETH_P_8021Q))
		return ETH_HLEN;
	*vlan = be16toh(tag[1]) & XR_VLAN_ID_MASK;
	return XR_ETHERNET_MAX;
}

/* A ring that fills marks like any other queue: only what an ECN-capable sender has sent. */
static void read_ecn(struct xr_envelope *env, uint8_t traffic_class)
{
	env->congested = IPTOS_ECN(traffic_class) == IPTOS_ECN_CE;
	env->backlogged &= IPTOS_ECN(traffic_class) != IPTOS_ECN_NOT_ECT;
}

/* Both return the length that the header gives the IP packet, or -1. */
static int parse_ipv4(struct xr_envelope *env, const struct iphdr *ip)
{
	if (ip->version != IPVERSION || ip->ihl != sizeof(*ip) / 4 || ip->protocol != IPPROTO_UDP ||
	    be16toh(ip->frag_off) & (IP_MF | IP_OFFMASK))
		return -1;
	env->source = xr_gid_from_ipv4(ip->saddr);
	env->destination = xr_gid_from_ipv4(ip->daddr);
	read_ecn(env, ip->tos);
	return be16toh(ip->tot_len);
}

static int parse_ipv6(struct xr_envelope *env, const struct ip6_hdr *ip)
{
	memcpy(&env->source, &ip->ip6_src, sizeof(env->source));
	memcpy(&env->destination, &ip->ip6_dst, sizeof(env->destination));
	if (ip->ip6_nxt != IPPROTO_UDP || xr_gid_is_ipv4(&env->source) ||
	    xr_gid_is_ipv4(&env->destination))
		return -1;
	read_ecn(env, be32toh(ip->ip6_flow) >> IPV6_CLASS_SHIFT);
	return (int)sizeof(*ip) + be16toh(ip->ip6_plen);
}

/* The length of the UDP payload, or 0 if the headers are malformed. */
static uint32_t parse(struct xr_envelope *env, const struct headers *headers, uint32_t header_len,
		      struct xr_frame_info info)
{
	const int total = header_len == XR_IPV4_UDP_LEN ? parse_ipv4(env, &headers->ipv4) :
							  parse_ipv6(env, &headers->ipv6);

	if (total < 0 || headers->udp.dest != htobe16(XR_UDP_PORT))
		return 0;
	if (info.segment_size)
		return info.len - header_len;
	if ((uint32_t)total > info.len || (uint32_t)total < header_len ||
	    be16toh(headers->udp.len) != total - header_len + sizeof(headers->udp))
		return 0;
	return total - header_len;
}

/*
 * GSO counts the IPv4 id up, but GRO also merges packets that share one. A foreign sender may have
 * set the reserved bit that stands for any id.
 */
static bool is_intact(uint32_t seed, uint16_t *id, uint16_t first_id, const uint8_t *frame,
		      uint32_t len)
{
	uint32_t icrc;

	memcpy(&icrc, frame + len, sizeof(icrc));
	icrc = le32toh(icrc);
	if ((xr_framing_takes_any_id(frame) && likely(icrc == xr_icrc(seed, 0, frame, len))) ||
	    likely(icrc == xr_icrc(seed, *id, frame, len)))
		return true;
	*id = first_id;
	return icrc == xr_icrc(seed, *id, frame, len);
}

unsigned int xr_framing_receive(struct xr_inlet *inlet, struct xr_envelope *env, const uint8_t *ip,
				struct xr_frame_info info)
{
	const bool ipv4 = !info.len || ip[0] >> 4 != 6;
	const uint32_t header_len = ipv4 ? XR_IPV4_UDP_LEN : XR_IPV6_UDP_LEN;
	struct xr_counters *counters = inlet->counters;
	struct headers headers = { 0 };
	uint8_t *own_ip = (uint8_t *)(&headers + 1) - header_len;
	const uint8_t *frame = ip + header_len;
	uint32_t left = 0, seed = 0, seeded_size = 0;
	unsigned int count = 0;
	uint16_t first_id;

	if (likely(info.len > header_len)) {
		memcpy(own_ip, ip, ipv4 ? XR_IPV4_UDP_LEN : XR_IPV6_UDP_LEN);
		left = parse(env, &headers, header_len, info);
	}
	first_id = ipv4 ? be16toh(headers.ipv4.id) : 0;
	env->grh = headers.grh;
	do {
		const uint32_t size = MIN(left, info.segment_size ?: left),
			       len = size - XR_ICRC_LEN;
		const bool malformed = size < sizeof(struct xr_bth) + XR_ICRC_LEN || size % 4 ||
				       header_len + size > XR_IP_MTU_MAX;
		uint16_t id = first_id + (ipv4 ? info.first_segment + count : 0);

		if (size != seeded_size && !malformed) {
			if (info.segment_size)
				set_lengths(&headers, ipv4, len, id);
			seed = xr_icrc_seed(own_ip);
			seeded_size = size;
		}
		counters->rx_bytes += info.segment_size ? header_len + size : info.len;
		if (unlikely(malformed)) {
			counters->drop_malformed++;
		} else if (likely(is_intact(seed, &id, first_id, frame, len))) {
			if (info.segment_size)
				set_lengths(&headers, ipv4, len, id);
			counters->rx_ecn_marks += env->congested;
			inlet->frame(inlet, env, frame, len);
		} else {
			counters->drop_icrc++;
		}
		count++;
		frame += size;
		left -= size;
	} while (left);
	return count;
}
