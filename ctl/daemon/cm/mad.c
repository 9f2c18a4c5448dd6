// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <errno.h>
#include <infiniband/umad_types.h>

#include "ctl/daemon/cm/mad.h"

#define DATA_OFFSET sizeof(struct xr_mad_hdr)

/* Where a member of struct cm_mad lies in a message. Up to 64 bits it is a number, else bytes. */
struct field {
	uint16_t member;
	uint8_t member_size;
	uint8_t member_shift; /* the field holds the member's bits from this one up */
	uint8_t byte;	      /* from the end of the MAD header, as in the spec's tables */
	uint8_t bit;	      /* from the top of that byte */
	uint16_t bits;
};

#define PART(name, shift, byte, bit, bits)                                                      \
	{                                                                                       \
		offsetof(struct cm_mad, name), sizeof(((struct cm_mad *)0)->name), shift, byte, \
			bit, bits                                                               \
	}
#define FIELD(name, byte, bit, bits) PART(name, 0, byte, bit, bits)
#define COMM_IDS FIELD(local_id, 0, 0, 32), FIELD(remote_id, 4, 0, 32)
/* Private data always runs to the end of the MAD. */
#define PRIVATE(len) FIELD(params.private_data, XR_MAD_LEN - DATA_OFFSET - (len), 0, 8 * (len))

static const struct field req_fields[] = {
	FIELD(local_id, 0, 0, 32),
	FIELD(params.ece_vendor, 5, 0, 24),
	FIELD(path.service_id, 8, 0, 64),
	FIELD(guid, 16, 0, 64),
	FIELD(params.qkey, 28, 0, 32),
	FIELD(params.qpn, 32, 0, 24),
	FIELD(params.responder_resources, 35, 0, 8),
	FIELD(params.initiator_depth, 39, 0, 8),
	FIELD(remote_timeout, 43, 0, 5),
	FIELD(params.transport, 43, 5, 2),
	FIELD(params.flow_control, 43, 7, 1),
	FIELD(params.psn, 44, 0, 24),
	FIELD(local_timeout, 47, 0, 5),
	FIELD(params.retry_count, 47, 5, 3),
	FIELD(path.pkey, 48, 0, 16),
	FIELD(path.mtu, 50, 0, 4),
	FIELD(params.rnr_retry_count, 50, 5, 3),
	FIELD(max_retries, 51, 0, 4),
	FIELD(params.srq, 51, 4, 1),
	FIELD(extended_transport, 51, 5, 3),
	FIELD(local_lid, 52, 0, 16),
	FIELD(remote_lid, 54, 0, 16),
	FIELD(path.sgid, 56, 0, 128),
	FIELD(path.dgid, 72, 0, 128),
	FIELD(path.flow_label, 88, 0, 20),
	FIELD(path.rate, 91, 2, 6),
	FIELD(path.traffic_class, 92, 0, 8),
	FIELD(path.hop_limit, 93, 0, 8),
	FIELD(path.sl, 94, 0, 4),
	FIELD(subnet_local, 94, 4, 1),
	FIELD(params.ack_timeout, 95, 0, 5),
	FIELD(alternate_lid, 96, 0, 16),
	PRIVATE(XR_CM_REQ_PRIVATE),
	{},
};

static const struct field mra_fields[] = {
	COMM_IDS,
	FIELD(subject, 8, 0, 2),
	FIELD(remote_timeout, 9, 0, 5),
	PRIVATE(XR_CM_MRA_PRIVATE),
	{},
};

static const struct field rej_fields[] = {
	COMM_IDS,
	FIELD(subject, 8, 0, 2),
	FIELD(info_len, 9, 0, 7),
	FIELD(reason, 10, 0, 16),
	FIELD(info, 12, 0, 64),
	PRIVATE(XR_CM_REJ_PRIVATE),
	{},
};

static const struct field rep_fields[] = {
	COMM_IDS,
	FIELD(params.qkey, 8, 0, 32),
	FIELD(params.qpn, 12, 0, 24),
	PART(params.ece_vendor, 16, 15, 0, 8),
	PART(params.ece_vendor, 8, 19, 0, 8),
	FIELD(params.psn, 20, 0, 24),
	PART(params.ece_vendor, 0, 23, 0, 8),
	FIELD(params.responder_resources, 24, 0, 8),
	FIELD(params.initiator_depth, 25, 0, 8),
	FIELD(params.ack_timeout, 26, 0, 5),
	FIELD(params.flow_control, 26, 7, 1),
	FIELD(params.rnr_retry_count, 27, 0, 3),
	FIELD(params.srq, 27, 3, 1),
	FIELD(guid, 28, 0, 64),
	PRIVATE(XR_CM_REP_PRIVATE),
	{},
};

static const struct field ids_only_fields[] = {
	COMM_IDS,
	PRIVATE(XR_CM_PRIVATE_MAX),
	{},
};

static const struct field dreq_fields[] = {
	COMM_IDS,
	FIELD(params.qpn, 8, 0, 24),
	PRIVATE(XR_CM_DREQ_PRIVATE),
	{},
};

static const struct field sidr_req_fields[] = {
	FIELD(local_id, 0, 0, 32),
	FIELD(path.pkey, 4, 0, 16),
	FIELD(path.service_id, 8, 0, 64),
	PRIVATE(XR_CM_SIDR_REQ_PRIVATE),
	{},
};

static const struct field sidr_rep_fields[] = {
	FIELD(local_id, 0, 0, 32),
	FIELD(reason, 4, 0, 8),
	FIELD(params.qpn, 8, 0, 24),
	FIELD(path.service_id, 12, 0, 64),
	FIELD(params.qkey, 20, 0, 32),
	PRIVATE(XR_CM_SIDR_REP_PRIVATE),
	{},
};

static const struct field *const layouts[] = {
	[XR_CM_REQ] = req_fields,	    [XR_CM_MRA] = mra_fields,
	[XR_CM_REJ] = rej_fields,	    [XR_CM_REP] = rep_fields,
	[XR_CM_RTU] = ids_only_fields,	    [XR_CM_DREQ] = dreq_fields,
	[XR_CM_DREP] = ids_only_fields,	    [XR_CM_SIDR_REQ] = sidr_req_fields,
	[XR_CM_SIDR_REP] = sidr_rep_fields,
};

static uint64_t member_get(const void *member, size_t size)
{
	switch (size) {
	case 1:
		return *(const uint8_t *)member;
	case 2:
		return *(const uint16_t *)member;
	case 4:
		return *(const uint32_t *)member;
	default:
		return *(const uint64_t *)member;
	}
}

static void member_or(void *member, size_t size, uint64_t value)
{
	switch (size) {
	case 1:
		*(uint8_t *)member |= value;
		break;
	case 2:
		*(uint16_t *)member |= value;
		break;
	case 4:
		*(uint32_t *)member |= value;
		break;
	default:
		*(uint64_t *)member |= value;
	}
}

/* Private data follows every number, so the eight bytes from a number's first are in the MAD. */
static void field_encode(const struct field *field, const struct cm_mad *mad, uint8_t *data)
{
	const uint8_t *member = (const uint8_t *)mad + field->member;
	uint64_t value;
	__be64 window;

	if (field->bits > 64) {
		memcpy(data + field->byte, member, field->bits / 8);
		return;
	}
	value = member_get(member, field->member_size) >> field->member_shift;
	memcpy(&window, data + field->byte, sizeof(window));
	window |= htobe64(value << (64 - field->bits) >> field->bit);
	memcpy(data + field->byte, &window, sizeof(window));
}

static void field_decode(const struct field *field, const uint8_t *data, struct cm_mad *mad)
{
	uint8_t *member = (uint8_t *)mad + field->member;
	uint64_t value;
	__be64 window;

	if (field->bits > 64) {
		memcpy(member, data + field->byte, field->bits / 8);
		return;
	}
	memcpy(&window, data + field->byte, sizeof(window));
	value = be64toh(window) << field->bit >> (64 - field->bits);
	member_or(member, field->member_size, value << field->member_shift);
}

void cm_mad_encode(const struct cm_mad *mad, uint8_t wire[XR_MAD_LEN])
{
	memset(wire, 0, XR_MAD_LEN);
	*(struct xr_mad_hdr *)wire = (struct xr_mad_hdr){
		.base_version = XR_MAD_BASE_VERSION,
		.mgmt_class = XR_CM_CLASS,
		.class_version = XR_CM_CLASS_VERSION,
		.method = UMAD_METHOD_SEND,
		.tid = htobe64(mad->tid),
		.attr_id = htobe16(mad->attr),
		.attr_mod = htobe32(mad->params.ece_options),
	};
	for (const struct field *field = layouts[mad->attr]; field->bits; field++)
		field_encode(field, mad, wire + DATA_OFFSET);
}

static bool has_our_versions(const struct xr_mad_hdr *hdr)
{
	return hdr->base_version == XR_MAD_BASE_VERSION &&
	       (hdr->mgmt_class != XR_CM_CLASS || hdr->class_version == XR_CM_CLASS_VERSION);
}

int cm_mad_decode(const uint8_t *wire, size_t len, struct cm_mad *mad)
{
	const struct xr_mad_hdr *hdr = (const void *)wire;
	uint16_t attr;

	if (len != XR_MAD_LEN)
		return -EBADMSG;
	attr = be16toh(hdr->attr_id);
	if (!has_our_versions(hdr) || hdr->mgmt_class != XR_CM_CLASS ||
	    hdr->method != UMAD_METHOD_SEND || attr >= ARRAY_SIZE(layouts) || !layouts[attr])
		return -EOPNOTSUPP;

	*mad = (struct cm_mad){
		.attr = attr,
		.tid = be64toh(hdr->tid),
		.params.ece_options = be32toh(hdr->attr_mod),
	};
	for (const struct field *field = layouts[attr]; field->bits; field++)
		field_decode(field, wire + DATA_OFFSET, mad);
	return 0;
}

bool cm_mad_refuse(const uint8_t request[XR_MAD_LEN], uint8_t response[XR_MAD_LEN])
{
	struct xr_mad_hdr *hdr = (void *)response;

	memcpy(response, request, XR_MAD_LEN);
	if (hdr->method != UMAD_METHOD_GET && hdr->method != UMAD_METHOD_SET)
		return false;
	hdr->method = UMAD_METHOD_GET_RESP;
	hdr->status = htobe16(has_our_versions(hdr) ? UMAD_STATUS_ATTR_NOT_SUPPORTED :
						      UMAD_STATUS_BAD_VERSION);
	return true;
}
