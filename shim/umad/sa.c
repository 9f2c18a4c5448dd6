// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* An SA MAD as a query to xroced, and the answer as a MAD. */
#include "shim/umad/umad.h"

#define HEADER_LEN offsetof(struct umad_sa_packet, data)
/* RMPP counts the SA's own header as payload. */
#define SA_HEADER_LEN (HEADER_LEN - offsetof(struct umad_sa_packet, sm_key))
#define RMPP_TYPE_DATA 1
#define RMPP_FIRST_AND_LAST 0x6

static struct umad_sa_packet *packet_of(struct mad_response *response)
{
	return (struct umad_sa_packet *)response->umad.data;
}

/* There is always room for a whole MAD. Frees the response if it fails. */
static struct mad_response *append(struct mad_response *response, const void *bytes, size_t len)
{
	struct mad_response *grown =
		realloc(response, sizeof(*response) + response->len + len + XR_MAD_LEN);

	if (!grown) {
		free(response);
		return NULL;
	}
	memcpy(grown->umad.data + grown->len, bytes, len);
	grown->len += len;
	memset(grown->umad.data + grown->len, 0, XR_MAD_LEN);
	return grown;
}

static struct mad_response *collect(struct ibv_context *context,
				    const struct umad_sa_packet *request,
				    struct mad_response *response)
{
	struct xr_sa_query query = {
		.attribute = be16toh(request->mad_hdr.attr_id),
		.method = request->mad_hdr.method,
		.modifier = be32toh(request->mad_hdr.attr_mod),
		.mask = be64toh(request->comp_mask),
	};
	struct xr_sa_answer answer;

	memcpy(&query.record, request->data, sizeof(request->data));
	do {
		if (xroce_sa_query(context, &query, &answer)) {
			packet_of(response)->mad_hdr.status = htobe16(answer.status);
			response->len = HEADER_LEN;
			break;
		}
		if (answer.count)
			packet_of(response)->attr_offset = htobe16(answer.record_len / 8);
		response =
			append(response, answer.records, (size_t)answer.count * answer.record_len);
		query.cursor = answer.next;
	} while (response && query.cursor);
	return response;
}

/* A table comes as the kernel hands it over: reassembled, behind its first segment's headers. */
static void frame(struct mad_response *response)
{
	struct umad_sa_packet *packet = packet_of(response);

	if (packet->mad_hdr.method != UMAD_SA_METHOD_GET_TABLE_RESP) {
		response->len = XR_MAD_LEN;
		return;
	}
	packet->rmpp_hdr = (struct umad_rmpp_hdr){
		.rmpp_version = UMAD_RMPP_VERSION,
		.rmpp_type = RMPP_TYPE_DATA,
		.rmpp_rtime_flags = UMAD_RMPP_FLAG_ACTIVE | RMPP_FIRST_AND_LAST,
		.seg_num = htobe32(1),
		.paylen_newwin = htobe32(response->len - HEADER_LEN + SA_HEADER_LEN),
	};
}

struct mad_response *mad_ask_sa(struct ibv_context *context, const struct umad_sa_packet *request)
{
	struct umad_sa_packet header = { .mad_hdr = request->mad_hdr,
					 .comp_mask = request->comp_mask };
	struct mad_response *response = calloc(1, sizeof(*response));
	const bool understood = header.mad_hdr.base_version == UMAD_BASE_VERSION &&
				header.mad_hdr.class_version == UMAD_SA_CLASS_VERSION;

	header.mad_hdr.method = header.mad_hdr.method == UMAD_METHOD_SET ?
					UMAD_METHOD_GET_RESP :
					header.mad_hdr.method | UMAD_METHOD_RESP_MASK;
	header.mad_hdr.status = htobe16(understood ? 0 : UMAD_STATUS_BAD_VERSION);
	if (response)
		response = append(response, &header, HEADER_LEN);
	if (response && understood)
		response = collect(context, request, response);
	if (response)
		frame(response);
	return response;
}
