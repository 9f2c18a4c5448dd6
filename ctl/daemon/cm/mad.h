/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* CM messages to and from their 256 bytes. */
#ifndef XROCED_CM_MAD_H
#define XROCED_CM_MAD_H

#include <stdint.h>

#include "xroce/cm_mad.h"
#include "xroce/path_record.h"

/* Any CM message, in host byte order and from the sender's side. What it lacks is zero. */
struct cm_mad {
	uint16_t attr; /* enum xr_cm_attr */
	uint64_t tid;
	uint32_t local_id; /* in SIDR_REQ and SIDR_REP alike, the request id */
	uint32_t remote_id;
	uint64_t guid;
	struct xr_cm_params params; /* a DREQ's qpn is the receiver's */

	/* REQ. SIDR uses the service id and the P_Key. */
	struct xr_path_record path;
	uint16_t local_lid;
	uint16_t remote_lid;
	uint16_t alternate_lid;
	uint8_t subnet_local;
	uint8_t extended_transport;
	uint8_t remote_timeout; /* how long the receiver has to answer, or an MRA's sender needs */
	uint8_t local_timeout;	/* how long the sender has to answer */
	uint8_t max_retries;

	/* MRA, REJ and SIDR_REP */
	uint8_t subject; /* enum xr_cm_subject */
	uint16_t reason; /* enum xr_cm_reason or xr_cm_sidr_status */
	uint8_t info_len;
	uint64_t info; /* the first eight bytes of the additional information */
};

/* Where the MTU that the rejecting side can do lies in the info of XR_CM_REJ_INVALID_MTU. */
#define CM_INFO_MTU_SHIFT 60

/* That MTU, or 0 if the message names none. */
static inline uint8_t cm_mad_rejected_mtu(const struct cm_mad *mad)
{
	uint8_t mtu = mad->info >> CM_INFO_MTU_SHIFT;
	bool named =
		mad->attr == XR_CM_REJ && mad->reason == XR_CM_REJ_INVALID_MTU && mad->info_len;

	return named && mtu <= IBV_MTU_4096 ? mtu : 0;
}

/* Values too wide for their fields lose their high bits. */
void cm_mad_encode(const struct cm_mad *mad, uint8_t wire[XR_MAD_LEN]);

/* -EBADMSG if it is not a whole MAD, and -EOPNOTSUPP if it is not one of the CM messages. */
int cm_mad_decode(const uint8_t *wire, size_t len, struct cm_mad *mad);

/*
 * For a MAD that was -EOPNOTSUPP: the response that says so. Returns false if it is not a Get or
 * a Set, which alone are owed one.
 */
bool cm_mad_refuse(const uint8_t request[XR_MAD_LEN], uint8_t response[XR_MAD_LEN]);

#endif
