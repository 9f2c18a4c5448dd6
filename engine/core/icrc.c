// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The invariant CRC: CRC-32 over eight bytes of ones and then the IP packet, in which every field
 * that a router may change reads as ones. Masking in place lets one call cover all of it.
 */
#include <isa-l/crc.h>

#include "engine/core/packet.h"
#include "engine/core/path.h"

/* The CRC-32 of the eight bytes of ones that stand in for an InfiniBand LRH. */
#define LRH_CRC 0x2144df1cU

/* Byte offsets of the 32-bit words with variant fields, and those fields. */
struct variant {
	uint32_t offset;
	uint32_t mask;
};

enum {
	VARIANTS = 4
};

static const struct variant ipv4_variants[VARIANTS] = {
	{ 0, 0x00ff0000 },		     /* type of service */
	{ 8, 0xff00ffff },		     /* time to live, header checksum */
	{ XR_IPV4_UDP_LEN - 4, 0x0000ffff }, /* UDP checksum */
	{ XR_IPV4_UDP_LEN + 4, 0xff000000 }, /* FECN, BECN */
};

static const struct variant ipv6_variants[VARIANTS] = {
	{ 0, 0x0fffffff }, /* traffic class, flow label */
	{ 4, 0x000000ff }, /* hop limit */
	{ XR_IPV6_UDP_LEN - 4, 0x0000ffff },
	{ XR_IPV6_UDP_LEN + 4, 0xff000000 },
};

uint32_t xr_icrc(uint8_t *ip, uint32_t len)
{
	const struct variant *variants = ip[0] >> 4 == 6 ? ipv6_variants : ipv4_variants;
	uint32_t saved[VARIANTS], crc;

	for (int i = 0; i < VARIANTS; i++) {
		saved[i] = xr_get_be32(ip + variants[i].offset);
		xr_put_be32(ip + variants[i].offset, saved[i] | variants[i].mask);
	}
	crc = crc32_gzip_refl(LRH_CRC, ip, len);
	for (int i = 0; i < VARIANTS; i++)
		xr_put_be32(ip + variants[i].offset, saved[i]);
	return crc;
}
