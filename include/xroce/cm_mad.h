/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The InfiniBand communication manager's messages (IBTA volume 1, chapter 12 and annex A11). */
#ifndef XROCE_CM_MAD_H
#define XROCE_CM_MAD_H

#include "xroce/wire.h"

#define XR_MAD_BASE_VERSION 1
#define XR_CM_CLASS 0x07
#define XR_CM_CLASS_VERSION 2

enum xr_cm_attr {
	XR_CM_REQ = 0x10,
	XR_CM_MRA,
	XR_CM_REJ,
	XR_CM_REP,
	XR_CM_RTU,
	XR_CM_DREQ,
	XR_CM_DREP,
	XR_CM_SIDR_REQ,
	XR_CM_SIDR_REP,
};

#define XR_CM_ATTRS (XR_CM_SIDR_REP - XR_CM_REQ + 1)

/* What an MRA acknowledges or a REJ rejects. */
enum xr_cm_subject {
	XR_CM_SUBJECT_REQ,
	XR_CM_SUBJECT_REP,
	XR_CM_SUBJECT_OTHER,
};

enum xr_cm_transport {
	XR_CM_TRANSPORT_RC,
	XR_CM_TRANSPORT_UC,
};

enum xr_cm_reason {
	XR_CM_REJ_NO_RESOURCES = 3,
	XR_CM_REJ_TIMEOUT = 4,
	XR_CM_REJ_INVALID_COMM_ID = 6,
	XR_CM_REJ_INVALID_SERVICE_ID = 8,
	XR_CM_REJ_INVALID_TRANSPORT = 9,
	XR_CM_REJ_STALE = 10,
	XR_CM_REJ_INVALID_GID = 12,
	XR_CM_REJ_INVALID_ALT_GID = 18,
	XR_CM_REJ_INVALID_MTU = 26,
	XR_CM_REJ_CONSUMER = 28,
	XR_CM_REJ_VENDOR_OPTION = 35,
};

enum xr_cm_sidr_status {
	XR_CM_SIDR_SUCCESS,
	XR_CM_SIDR_UNSUPPORTED,
	XR_CM_SIDR_REJECT,
};

/* The start of the private data in a REQ or SIDR_REQ for an IP port space. */
struct xr_cm_ip_hdr {
	__u8 version;	 /* major in the high nibble; 0 */
	__u8 ip_version; /* in the high nibble */
	__be16 src_port;
	union xr_gid src; /* IPv4 is the last four bytes, after zeros */
	union xr_gid dst;
};

_Static_assert(sizeof(struct xr_cm_ip_hdr) == 36, "as on the wire");

/* The private data that each message has room for. */
#define XR_CM_REQ_PRIVATE 92
#define XR_CM_MRA_PRIVATE 222
#define XR_CM_REJ_PRIVATE 148
#define XR_CM_REP_PRIVATE 196
#define XR_CM_DREQ_PRIVATE 220
#define XR_CM_SIDR_REQ_PRIVATE 216
#define XR_CM_SIDR_REP_PRIVATE 136
#define XR_CM_PRIVATE_MAX 224

#define XR_CM_RETRY_INFINITE 7

/* What one end's consumer tells the other's, as the sender sees it. In host byte order. */
struct xr_cm_params {
	__u32 qpn;
	__u32 qkey;
	__u32 psn; /* the first that the sender expects to receive */
	__u32 ece_vendor;
	__u32 ece_options;
	__u8 transport; /* enum xr_cm_transport */
	__u8 responder_resources;
	__u8 initiator_depth;
	__u8 flow_control;
	__u8 srq;
	__u8 retry_count;     /* for both QPs */
	__u8 rnr_retry_count; /* for the receiver's QP */
	__u8 ack_timeout;     /* in a REQ, for both QPs; in a REP, the sender's ACK delay */
	__u8 private_data[XR_CM_PRIVATE_MAX];
};

_Static_assert(sizeof(struct xr_cm_params) == 252, "no padding: it crosses the control socket");

#endif
