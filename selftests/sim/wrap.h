/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* For tests that play a link's part. */
#ifndef SIM_WRAP_H
#define SIM_WRAP_H

#include "engine/link/framing.h"

/* Put IP, UDP and the ICRC around a frame that is in place. Returns the IP packet's length. */
static inline uint32_t wrap_frame(const struct xr_path_attr *attr, uint8_t *ip, uint32_t len,
				  uint16_t id, uint16_t sport)
{
	const uint32_t header_len = xr_framing_header_len(&attr->dgid);

	xr_framing_write_headers(attr, ip, len, id, sport);
	xr_framing_seal(&(struct xr_sealer){ 0 }, attr, ip + header_len, len, id, sport);
	return header_len + len + XR_ICRC_LEN;
}

#endif
