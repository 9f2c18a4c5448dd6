/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* RoCEv2 around a frame: the Ethernet, IP and UDP headers, and the ICRC. */
#ifndef XR_LINK_FRAMING_H
#define XR_LINK_FRAMING_H

#include <netinet/ip.h>

#include "engine/link/link.h"
#include "xroce/ring.h"

#define XR_ETHERNET_MAX 18 /* a header with a VLAN tag */

/* Of the IP and UDP headers, for either of a frame's GIDs. */
static inline uint32_t xr_framing_header_len(const union xr_gid *gid)
{
	return xr_gid_is_ipv4(gid) ? XR_IPV4_UDP_LEN : XR_IPV6_UDP_LEN;
}

static inline uint32_t xr_framing_overhead(const union xr_gid *gid)
{
	return xr_framing_header_len(gid) + XR_ICRC_LEN;
}

/* With ECT(0) for a sender that takes marks, unless the traffic class sets the field itself. */
static inline uint8_t xr_framing_traffic_class(const struct xr_path_attr *attr)
{
	const bool invites = attr->takes_marks && !IPTOS_ECN(attr->traffic_class);

	return attr->traffic_class | (invites ? IPTOS_ECN_ECT0 : 0);
}

/* The IP and UDP headers for a frame of len bytes. id is the IPv4 identification. */
void xr_framing_write_headers(const struct xr_path_attr *attr, uint8_t *ip, uint32_t len,
			      uint16_t id, uint16_t sport);

static inline bool xr_framing_takes_any_id(const uint8_t *frame)
{
	return frame[offsetof(struct xr_bth, psn)] & XR_BTH_ANY_ID >> 24;
}

/* The seed of the ICRC, kept for as long as frames have one length and one source port. */
struct xr_sealer {
	uint32_t seed;
	uint16_t len; /* 0 at first */
	uint16_t sport;
};

/* Put the ICRC behind a frame that is to travel under such headers. */
void xr_framing_seal(struct xr_sealer *sealer, const struct xr_path_attr *attr, uint8_t *frame,
		     uint32_t len, uint16_t id, uint16_t sport);

/* Returns the header's length. */
uint32_t xr_framing_write_ethernet(const struct xr_path_attr *attr, uint8_t *header,
				   const uint8_t *dmac, const uint8_t *smac);

/* The length of an Ethernet frame's header, and its VLAN or 0. */
uint32_t xr_framing_strip_ethernet(const uint8_t *frame, uint32_t len, uint16_t *vlan);

/*
 * Check an IP packet, which may end in padding or stand for several segments, and give the inlet
 * the frame in each. env comes with what the headers cannot say. Returns the number of segments.
 */
unsigned int xr_framing_receive(struct xr_inlet *inlet, struct xr_envelope *env, const uint8_t *ip,
				struct xr_frame_info info);

#endif
