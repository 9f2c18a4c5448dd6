// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The one place where IP and UDP headers are built. */
#include <endian.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/udp.h>
#include <string.h>

#include "engine/core/path.h"

static size_t build_ipv4(uint8_t *header, const struct xr_path_attr *attr)
{
	const struct iphdr ip = {
		.version = 4,
		.ihl = sizeof(ip) / 4,
		.tos = attr->traffic_class,
		.frag_off = htobe16(IP_DF),
		.ttl = attr->hop_limit,
		.protocol = IPPROTO_UDP,
		.saddr = attr->sgid.word[3],
		.daddr = attr->dgid.word[3],
	};

	memcpy(header, &ip, sizeof(ip));
	return sizeof(ip);
}

static size_t build_ipv6(uint8_t *header, const struct xr_path_attr *attr)
{
	struct ip6_hdr ip = { 0 };

	ip.ip6_flow = htobe32(6U << 28 | attr->traffic_class << 20 | attr->flow_label);
	ip.ip6_nxt = IPPROTO_UDP;
	ip.ip6_hlim = attr->hop_limit;
	memcpy(&ip.ip6_src, &attr->sgid, sizeof(ip.ip6_src));
	memcpy(&ip.ip6_dst, &attr->dgid, sizeof(ip.ip6_dst));
	memcpy(header, &ip, sizeof(ip));
	return sizeof(ip);
}

void xr_path_refresh(struct xr_path *path)
{
	const struct xr_path_attr *attr = &path->attr;
	size_t len = (xr_gid_is_ipv4(&attr->dgid) ? build_ipv4 : build_ipv6)(path->header, attr);

	path->header_len = len + sizeof(struct udphdr);
}

void xr_path_init(struct xr_path *path, const struct xr_path_attr *attr)
{
	*path = (struct xr_path){ .refs = 1, .attr = *attr };
	xr_path_refresh(path);
}

static void put_be16(uint8_t *at, uint16_t value)
{
	value = htobe16(value);
	memcpy(at, &value, sizeof(value));
}

/* The checksum of the template once the length and the id, which it has as zero, are put in. */
static uint16_t ipv4_checksum(const uint8_t *header, uint16_t len, uint16_t id)
{
	uint64_t sum = htobe16(len) + htobe16(id);
	uint32_t words[sizeof(struct iphdr) / 4];

	memcpy(words, header, sizeof(words));
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		sum += words[i];
	while (sum >> 16)
		sum = (sum & 0xffff) + (sum >> 16);
	return be16toh(~sum);
}

void xr_path_write_header(const struct xr_path *path, uint8_t *ip, uint32_t len, uint16_t id,
			  uint16_t sport)
{
	const uint32_t ip_len = path->header_len - sizeof(struct udphdr);
	const struct udphdr udp = {
		.source = htobe16(sport),
		.dest = htobe16(XR_UDP_PORT),
		.len = htobe16(len - ip_len),
	};

	if (ip_len == sizeof(struct iphdr)) {
		memcpy(ip, path->header, sizeof(struct iphdr));
		put_be16(ip + offsetof(struct iphdr, tot_len), len);
		put_be16(ip + offsetof(struct iphdr, id), id);
		put_be16(ip + offsetof(struct iphdr, check), ipv4_checksum(path->header, len, id));
	} else {
		memcpy(ip, path->header, sizeof(struct ip6_hdr));
		put_be16(ip + offsetof(struct ip6_hdr, ip6_plen), len - ip_len);
	}
	memcpy(ip + ip_len, &udp, sizeof(udp));
}
