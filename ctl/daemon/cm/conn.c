// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Connections: their lives, and the tables that find them. */
#include <sys/param.h>

#include "ctl/daemon/cm/conn.h"

struct cm_machine *cm_machine_create(struct cm_host *host, struct xr_cm_counters *counters)
{
	struct cm_machine *cm = calloc(1, sizeof(*cm));

	if (!cm)
		return NULL;
	cm->host = host;
	cm->counters = counters;
	for (size_t i = 0; i < ARRAY_SIZE(cm->timers); i++)
		TAILQ_INIT(&cm->timers[i]);
	return cm;
}

void cm_machine_destroy(struct cm_machine *cm)
{
	struct cm_conn *conn, *next;

	HASH_ITER(by_local_id, cm->by_local_id, conn, next)
		cm_conn_free(conn);
	free(cm);
}

void cm_machine_withhold_refusals(struct cm_machine *cm, uint64_t until)
{
	cm->refuse_from = until;
}

unsigned int cm_machine_count(const struct cm_machine *cm)
{
	return HASH_CNT(by_local_id, cm->by_local_id);
}

void cm_peer_init(struct cm_peer *peer)
{
	*peer = (struct cm_peer){};
	TAILQ_INIT(&peer->waiting);
}

struct cm_conn *cm_find_local_id(struct cm_machine *cm, uint32_t id)
{
	struct cm_conn *conn;

	HASH_FIND(by_local_id, cm->by_local_id, &id, sizeof(id), conn);
	return conn;
}

struct cm_conn *cm_find_remote_id(struct cm_machine *cm, const struct cm_peer *peer, uint32_t id)
{
	struct cm_key key = { peer, id };
	struct cm_conn *conn;

	HASH_FIND(by_remote_id, cm->by_remote_id, &key, sizeof(key), conn);
	return conn;
}

struct cm_conn *cm_find_remote_qpn(struct cm_machine *cm, const struct cm_peer *peer, uint32_t qpn)
{
	struct cm_key key = { peer, qpn };
	struct cm_conn *conn;

	HASH_FIND(by_remote_qpn, cm->by_remote_qpn, &key, sizeof(key), conn);
	return conn;
}

/* The id is all that keeps a stranger from ending the connection, so it cannot be guessed. */
static void set_local_id(struct cm_conn *conn, uint32_t id)
{
	struct cm_machine *cm = conn->cm;

	while (!id || cm_find_local_id(cm, id))
		id = cm->host->random(cm->host);
	conn->ids.local_id = id;
	HASH_ADD(by_local_id, cm->by_local_id, ids.local_id, sizeof(id), conn);
}

/* For want of memory, a connection can be missing from a table. Its messages are then as lost. */
#define FORGET(table, conn)                                          \
	do {                                                         \
		if ((conn)->table.tbl)                               \
			HASH_DELETE(table, (conn)->cm->table, conn); \
		(conn)->table.tbl = NULL;                            \
	} while (0)

static void forget_local_id(struct cm_conn *conn)
{
	FORGET(by_local_id, conn);
}

void cm_conn_renumber(struct cm_conn *conn)
{
	forget_local_id(conn);
	set_local_id(conn, 0);
}

void cm_conn_set_remote_id(struct cm_conn *conn, uint32_t id)
{
	conn->ids.remote_id = id;
	conn->id_key = (struct cm_key){ conn->peer, id };
	HASH_ADD(by_remote_id, conn->cm->by_remote_id, id_key, sizeof(conn->id_key), conn);
}

void cm_conn_set_remote_qpn(struct cm_conn *conn, uint32_t qpn)
{
	conn->ids.remote_qpn = qpn;
	conn->qpn_key = (struct cm_key){ conn->peer, qpn };
	HASH_ADD(by_remote_qpn, conn->cm->by_remote_qpn, qpn_key, sizeof(conn->qpn_key), conn);
}

void cm_conn_set_timewait(struct cm_conn *conn, uint8_t ack_timeout)
{
	conn->timewait = MIN(MAX(ack_timeout, CM_TIME_TIMEWAIT), CM_TIME_MAX);
}

static void forget_remote_id(struct cm_conn *conn)
{
	FORGET(by_remote_id, conn);
}

static void forget_remote_qpn(struct cm_conn *conn)
{
	FORGET(by_remote_qpn, conn);
}

/* It starts as an orphan. local_id is 0 for a new one. */
struct cm_conn *cm_conn_create(struct cm_machine *cm, struct cm_peer *peer,
			       const struct xr_path_record *path, uint32_t local_id)
{
	struct cm_conn *conn = calloc(1, sizeof(*conn));

	if (!conn)
		return NULL;
	conn->cm = cm;
	conn->peer = peer;
	conn->path = *path;
	conn->timewait = CM_TIME_TIMEWAIT;
	conn->response_time = CM_TIME_RESPONSE;
	set_local_id(conn, local_id);
	if (!conn->by_local_id.tbl) {
		free(conn);
		return NULL;
	}
	peer->refs++;
	cm->orphans++;
	return conn;
}

void cm_conn_adopt(struct cm_conn *conn, void *consumer)
{
	conn->consumer = consumer;
	conn->cm->orphans--;
}

/* The connection has no timer and no place in the window, or the whole machine is going. */
void cm_conn_free(struct cm_conn *conn)
{
	struct cm_machine *cm = conn->cm;
	struct cm_peer *peer = conn->peer;

	forget_remote_id(conn);
	forget_remote_qpn(conn);
	forget_local_id(conn);
	cm->orphans -= !conn->consumer;
	free(conn);
	if (!--peer->refs)
		cm->host->peer_unused(cm->host, peer);
}

void cm_conn_enter(struct cm_conn *conn, enum cm_state state, uint64_t now)
{
	cm_exchange_stop(conn, now);
	conn->state = state;
	switch (state) {
	case CM_ESTABLISHED:
		conn->cm->counters->established++;
		break;
	case CM_DREQ_SENT:
	case CM_DREQ_RCVD:
		conn->was_connected = true;
		forget_remote_qpn(conn);
		break;
	case CM_TIMEWAIT:
		forget_remote_qpn(conn);
		cm_timer_start(conn, conn->timewait, now);
		break;
	case CM_IDLE:
		forget_remote_id(conn);
		forget_remote_qpn(conn);
		if (!conn->consumer)
			cm_conn_free(conn);
		break;
	default:
		break;
	}
}

void cm_conn_notify(struct cm_conn *conn, enum rdma_cm_event_type type, int status,
		    const struct cm_mad *mad)
{
	if (conn->consumer)
		conn->cm->host->event(conn->cm->host, conn->consumer, type, status, mad);
}

enum cm_state cm_conn_state(const struct cm_conn *conn)
{
	return conn->state;
}

const struct xr_cm_conn_ids *cm_conn_ids(const struct cm_conn *conn)
{
	return &conn->ids;
}

const struct xr_path_record *cm_conn_path(const struct cm_conn *conn)
{
	return &conn->path;
}

struct cm_peer *cm_conn_peer(const struct cm_conn *conn)
{
	return conn->peer;
}

const char *cm_state_name(enum cm_state state)
{
	static const char *const names[CM_STATES] = {
		[CM_IDLE] = "CLOSED",
		[CM_REQ_SENT] = "REQ_SENT",
		[CM_REQ_RCVD] = "REQ_RCVD",
		[CM_REP_SENT] = "REP_SENT",
		[CM_REP_RCVD] = "REP_RCVD",
		[CM_ESTABLISHED] = "ESTABLISHED",
		[CM_DREQ_SENT] = "DREQ_SENT",
		[CM_DREQ_RCVD] = "DREQ_RCVD",
		[CM_TIMEWAIT] = "TIMEWAIT",
		[CM_SIDR_REQ_SENT] = "SIDR_REQ_SENT",
		[CM_SIDR_REQ_RCVD] = "SIDR_REQ_RCVD",
	};

	return names[state];
}
