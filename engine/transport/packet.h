/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Reading and writing transport packets: what each opcode carries, and where. */
#ifndef XR_TRANSPORT_PACKET_H
#define XR_TRANSPORT_PACKET_H

#include <endian.h>
#include <stdint.h>
#include <string.h>

#include "xroce/wire.h"

enum xr_packet_flags {
	XR_PKT_SEND = 1 << 0,
	XR_PKT_WRITE = 1 << 1,
	XR_PKT_READ = 1 << 2,
	XR_PKT_ATOMIC = 1 << 3,
	XR_PKT_ATOMIC_WRITE = 1 << 4,
	XR_PKT_RESPONSE = 1 << 5,
	XR_PKT_CONTROL = 1 << 6, /* outside the PSN sequence */

	XR_PKT_FIRST = 1 << 7,
	XR_PKT_LAST = 1 << 8,
	XR_PKT_PAYLOAD = 1 << 9,
	XR_PKT_EXTENSION = 1 << 10,

	/* A packet has at most one of these, straight after the BTH... */
	XR_PKT_DETH = 1 << 11,
	XR_PKT_RETH = 1 << 12,
	XR_PKT_ATOMIC_ETH = 1 << 13,
	XR_PKT_AETH = 1 << 14,
	/* ...and at most one of these, straight before the payload. */
	XR_PKT_IMM = 1 << 15,
	XR_PKT_IETH = 1 << 16,
	XR_PKT_SEGMENT = 1 << 17,
	XR_PKT_ORIGINAL = 1 << 18,
	XR_PKT_PIECE = 1 << 19,

	XR_PKT_ONLY = XR_PKT_FIRST | XR_PKT_LAST,
	XR_PKT_WANTS_REPLY = XR_PKT_READ | XR_PKT_ATOMIC | XR_PKT_ATOMIC_WRITE,
	XR_PKT_REQUEST = XR_PKT_SEND | XR_PKT_WRITE | XR_PKT_WANTS_REPLY,
};

struct xr_opcode_info {
	uint32_t flags;	     /* 0 for an opcode that we do not know */
	uint32_t header_len; /* from the start of the BTH */
};

extern const struct xr_opcode_info xr_opcodes[256];

/* The most that a packet with a payload has in front of it: BTH, RETH and immediate data. */
#define XR_DATA_HEADER_MAX 32

/* The most that any packet has: BTH and AtomicETH. */
#define XR_HEADER_MAX 40

/* A packet that has been checked against its opcode. The payload need not follow the headers. */
struct xr_packet {
	const struct xr_bth *bth;
	const uint8_t *payload;
	uint32_t len;  /* of the payload, without padding */
	uint32_t size; /* of the whole packet */
	uint32_t flags;
};

/* False if the packet is malformed. An unknown opcode parses, with no flags. */
bool xr_packet_parse(struct xr_packet *pkt, const uint8_t *data, uint32_t size);

static inline uint32_t xr_get_be32(const void *at)
{
	uint32_t value;

	memcpy(&value, at, sizeof(value));
	return be32toh(value);
}

static inline void xr_put_be32(void *at, uint32_t value)
{
	value = htobe32(value);
	memcpy(at, &value, sizeof(value));
}

static inline const void *xr_packet_header(const struct xr_packet *pkt)
{
	return pkt->bth + 1;
}

/* The immediate data, the rkey to invalidate, the segment size or a piece's place. */
static inline uint32_t xr_packet_word(const struct xr_packet *pkt)
{
	return xr_get_be32((const uint8_t *)pkt->bth + xr_opcodes[pkt->bth->opcode].header_len - 4);
}

static inline uint32_t xr_packet_size(uint8_t opcode, uint32_t len)
{
	return xr_opcodes[opcode].header_len + ROUND_UP(len, 4);
}

/* How many packets a message takes. */
static inline uint32_t xr_packet_count(uint32_t length, uint32_t segment)
{
	return length <= segment ? 1 : (length - 1) / segment + 1;
}

/* Write the BTH, and zero the padding of a payload of len bytes. Returns where that goes. */
static inline uint8_t *xr_packet_start(struct xr_bth *bth, uint8_t opcode, uint32_t qpn,
				       uint32_t psn, uint32_t len)
{
	uint8_t *payload = (uint8_t *)bth + xr_opcodes[opcode].header_len;
	uint32_t pad = -len & 3;

	bth->opcode = opcode;
	bth->flags = XR_BTH_MIGREQ | pad << XR_BTH_PAD_SHIFT;
	bth->pkey = htobe16(XR_PKEY_DEFAULT);
	bth->qpn = htobe32(qpn);
	bth->psn = htobe32(psn & XR_24BIT_MASK);
	if (pad)
		memset(payload + (len & ~3U), 0, 4);
	return payload;
}

static inline void xr_packet_write_ack(struct xr_bth *bth, uint32_t qpn, uint32_t psn,
				       uint8_t syndrome, uint32_t msn)
{
	xr_packet_start(bth, XR_OP_ACK, qpn, psn, 0);
	xr_put_be32(bth + 1, (uint32_t)syndrome << 24 | (msn & XR_24BIT_MASK));
}

/* A request, or a piece of one. */
static inline bool xr_packet_is_of_request(const struct xr_packet *pkt)
{
	return pkt->flags & XR_PKT_REQUEST || pkt->bth->opcode == XR_OP_REQUEST_PIECE;
}

#endif
