// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Telling a new daemon what the old one knew of an id. */
#include "shim/rdmacm/cm.h"

enum keeps {
	KEEPS_NOTHING,
	KEEPS_PORT,
	KEEPS_ROUTE,
	KEEPS_CONNECTION,
};

static const enum keeps keeps[ID_REMOVED + 1] = {
	[ID_BOUND] = KEEPS_PORT,
	[ID_LISTENING] = KEEPS_PORT,
	[ID_RESOLVING] = KEEPS_PORT,
	[ID_RESOLVED] = KEEPS_ROUTE,
	[ID_ROUTED] = KEEPS_ROUTE,
	[ID_CONNECTING] = KEEPS_ROUTE,
	[ID_RESPONDED] = KEEPS_CONNECTION,
	[ID_REQUESTED] = KEEPS_CONNECTION,
	[ID_ACCEPTING] = KEEPS_CONNECTION,
	[ID_CONNECTED] = KEEPS_CONNECTION,
	[ID_DISCONNECTING] = KEEPS_CONNECTION,
};

static void register_again(struct cm_id *id)
{
	struct xr_cm_msg msg = {
		.op = XR_CM_RESTORE,
		.flags = id->state < ID_CONNECTED ? XR_CM_UNREADY : 0,
		.local = id->bound,
		.remote = id->remote,
		.backlog = id->state == ID_LISTENING ? id->backlog : 0,
		.params.transport = id->transport,
	};

	if (keeps[id->state] == KEEPS_NOTHING || !id->bound.port)
		return;
	if (keeps[id->state] >= KEEPS_ROUTE)
		msg.route = id->route;
	if (keeps[id->state] == KEEPS_CONNECTION)
		msg.conn = id->conn;
	if (cm_link_send(id, &msg))
		cm_id_fail(id, RDMA_CM_EVENT_ADDR_ERROR, -ENOMEM);
}

static void fail_waiting(struct cm_id *id)
{
	if (id->call)
		cm_link_answer(id, -ENODEV);
	if (id->state == ID_RESOLVING)
		cm_id_fail(id, RDMA_CM_EVENT_ADDR_ERROR, -ENODEV);
	if (id->state == ID_CONNECTING || id->state == ID_ACCEPTING)
		cm_id_fail(id, RDMA_CM_EVENT_CONNECT_ERROR, -ENODEV);
	if (id->state == ID_DISCONNECTING)
		cm_id_fail(id, RDMA_CM_EVENT_DISCONNECTED, -ETIMEDOUT);
}

static void resume(struct cm_id *id)
{
	struct xr_cm_msg msg;

	switch (id->state) {
	case ID_RESOLVING:
		msg = cm_id_resolve_msg(id);
		cm_link_send(id, &msg);
		break;
	case ID_DISCONNECTING:
		cm_link_send(id, &(struct xr_cm_msg){ .op = XR_CM_DISCONNECT });
		break;
	case ID_CONNECTING:
	case ID_ACCEPTING:
		/* To a peer that has had it, it is a duplicate. */
		msg = cm_id_offer_msg(id);
		cm_link_send(id, &msg);
		break;
	default:
		break;
	}
	if (id->call) {
		msg = *id->call;
		cm_link_send(id, &msg);
	}
}

void cm_id_restore(struct cm_id *id, bool give_up)
{
	id->registered = false;
	if (give_up)
		fail_waiting(id);
	/* The next daemon is not told of a connection that has ended. */
	if (id->lingers && id->state != ID_REMOVED)
		cm_id_fail(id, RDMA_CM_EVENT_TIMEWAIT_EXIT, 0);
	register_again(id);
	resume(id);
}
