// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A user's SA MADs, through libibumad's translation and xroced's subnet administrator. Each gets a
 * response to its transaction, and the user's groups end with the session.
 */
#include "selftests/fuzz/stand/daemon.h"
#include "shim/umad/umad.h"

#define MADS_MAX 16

static struct stand_client client;

/* In the place of libibverbs. A path that waits for a neighbour is taken as refused. */
int xroce_sa_query(struct ibv_context *context, const struct xr_sa_query *query,
		   struct xr_sa_answer *answer)
{
	const int status = stand_ask(&client, XR_CTL_SA_QUERY, query, sizeof(*query));

	*answer = (struct xr_sa_answer){ .status = UMAD_STATUS_BUSY };
	if (status)
		return status;
	if (client.reply_len > sizeof(*answer))
		abort();
	memcpy(answer, client.reply, client.reply_len);
	return answer->error;
}

static void make_mad(struct input *input, struct umad_sa_packet *mad)
{
	static const uint8_t methods[] = { UMAD_METHOD_GET, UMAD_METHOD_SET,
					   UMAD_SA_METHOD_GET_TABLE, UMAD_SA_METHOD_DELETE };
	static const uint16_t attributes[] = {
		UMAD_ATTR_CLASS_PORT_INFO,  UMAD_SA_ATTR_NODE_REC, UMAD_SA_ATTR_PORT_INFO_REC,
		UMAD_SA_ATTR_GUID_INFO_REC, UMAD_SA_ATTR_PATH_REC, UMAD_SA_ATTR_MCMEMBER_REC,
	};
	const uint32_t byte = input_number(input, 1);
	const uint16_t attribute = attributes[byte / 4 % ARRAY_SIZE(attributes)];
	const union xr_gid far = stand_address(input), near = stand_address(input);
	/* A path's two GIDs follow its service id, and a member's come first. */
	uint8_t *gids = mad->data + (attribute == UMAD_SA_ATTR_PATH_REC ? sizeof(__be64) : 0);

	mad->mad_hdr = (struct umad_hdr){ .base_version = UMAD_BASE_VERSION,
					  .class_version = UMAD_SA_CLASS_VERSION,
					  .method = methods[byte % 4],
					  .attr_id = htobe16(attribute) };
	mad->comp_mask = htobe64(input_number(input, 3));
	memcpy(gids, &far, sizeof(far));
	memcpy(gids + sizeof(far), &near, sizeof(near));
	input_spoil(input, gids + 2 * sizeof(far),
		    sizeof(struct umad_sa_mcmember_record) - 2 * sizeof(far));
	if (byte >= 192)
		input_spoil(input, mad, sizeof(*mad));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct input input = { data, size };
	struct umad_sa_packet mad = {};

	stand_connect(&client, STAND_USER);
	stand_open_device(&client);
	if (stand_ask(&client, XR_CTL_MCAST_LIST, &(struct xr_mcast_cursor){},
		      sizeof(struct xr_mcast_cursor)) ||
	    client.reply_len)
		abort();
	for (int i = 0; i < MADS_MAX && input.left; i++) {
		struct mad_response *response;

		make_mad(&input, &mad);
		response = mad_ask_sa(NULL, &mad);
		if (!response || ((struct umad_hdr *)response->umad.data)->tid != mad.mad_hdr.tid)
			abort();
		free(response);
	}
	stand_close(&client);
	return 0;
}
