// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "engine/core/peer.h"

struct xr_peer *xr_peer_get(struct xr_core *core, const struct xr_path *path, uint32_t qpn)
{
	const struct xr_peer_key key = {
		.sgid = path->attr.sgid,
		.dgid = path->attr.dgid,
		.block = qpn >> XR_QPN_BLOCK_SHIFT,
		.vlan = path->attr.vlan,
		.traffic_class = path->attr.traffic_class,
		.sl = path->attr.sl,
		.route = path->attr.route,
	};
	struct xr_peer *peer;

	HASH_FIND(hh, core->peers, &key, sizeof(key), peer);
	if (!peer) {
		peer = calloc(1, sizeof(*peer));
		if (!peer)
			return NULL;
		peer->key = key;
		HASH_ADD(hh, core->peers, key, sizeof(key), peer);
		if (!peer->hh.tbl) {
			free(peer);
			return NULL;
		}
	}
	peer->refs++;
	return peer;
}

void xr_peer_put(struct xr_core *core, struct xr_peer *peer)
{
	if (--peer->refs)
		return;
	xr_frame_flush(&core->framer);
	HASH_DEL(core->peers, peer);
	free(peer);
}
