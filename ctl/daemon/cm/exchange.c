// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Getting a message answered: the window, the timers and the retries.
 *
 * Linux waits the whole response time, 4.3 s, before each retry. We give up as late as it does and
 * retry no more often, but start early and back off, so that one lost message costs 67 ms.
 */
#include <errno.h>
#include <sys/param.h>

#include "ctl/daemon/cm/conn.h"

static void transmit(struct cm_machine *cm, struct cm_peer *peer, const struct xr_path_record *path,
		     uint16_t attr, const uint8_t *wire)
{
	cm->counters->tx[attr - XR_CM_REQ]++;
	cm->host->send(cm->host, peer, path, wire);
}

void cm_send(struct cm_machine *cm, struct cm_peer *peer, const struct xr_path_record *path,
	     const struct cm_mad *mad)
{
	uint8_t wire[XR_MAD_LEN];

	cm_mad_encode(mad, wire);
	transmit(cm, peer, path, mad->attr, wire);
}

struct cm_mad cm_conn_mad(const struct cm_conn *conn, enum xr_cm_attr attr)
{
	return (struct cm_mad){
		.attr = attr,
		.tid = conn->tid,
		.local_id = conn->ids.local_id,
		.remote_id = conn->ids.remote_id,
	};
}

static void keep(struct cm_conn *conn, const struct cm_mad *mad)
{
	cm_mad_encode(mad, conn->last);
	conn->last_attr = mad->attr;
}

void cm_conn_resend(struct cm_conn *conn)
{
	transmit(conn->cm, conn->peer, &conn->path, conn->last_attr, conn->last);
}

void cm_conn_send(struct cm_conn *conn, const struct cm_mad *mad)
{
	keep(conn, mad);
	cm_conn_resend(conn);
}

void cm_timer_start(struct cm_conn *conn, uint8_t time, uint64_t now)
{
	conn->timer_list = &conn->cm->timers[time];
	conn->expires_at = now + cm_time_ns(time);
	TAILQ_INSERT_TAIL(conn->timer_list, conn, link);
}

static void timer_stop(struct cm_conn *conn)
{
	if (conn->timer_list)
		TAILQ_REMOVE(conn->timer_list, conn, link);
	conn->timer_list = NULL;
}

static void await_answer(struct cm_conn *conn, uint64_t now)
{
	uint8_t time = conn->backoff;

	while (time > CM_TIME_MIN && now + cm_time_ns(time) > conn->give_up_at)
		time--;
	cm_timer_start(conn, time, now);
	conn->backoff = MIN(conn->backoff + 1, conn->backoff_max);
}

static void ask(struct cm_conn *conn, uint64_t now)
{
	conn->give_up_at = now + conn->patience_ns;
	cm_conn_resend(conn);
	await_answer(conn, now);
}

static void window_enter(struct cm_conn *conn, uint64_t now)
{
	conn->waits_for_window = conn->peer->unanswered == CM_WINDOW;
	if (conn->waits_for_window) {
		TAILQ_INSERT_TAIL(&conn->peer->waiting, conn, link);
		return;
	}
	conn->peer->unanswered++;
	conn->holds_window = true;
	ask(conn, now);
}

static void window_leave(struct cm_conn *conn, uint64_t now)
{
	struct cm_peer *peer = conn->peer;
	struct cm_conn *next = TAILQ_FIRST(&peer->waiting);

	if (conn->waits_for_window)
		TAILQ_REMOVE(&peer->waiting, conn, link);
	conn->waits_for_window = false;
	if (!conn->holds_window)
		return;
	conn->holds_window = false;
	peer->unanswered--;
	if (next) {
		TAILQ_REMOVE(&peer->waiting, next, link);
		window_enter(next, now);
	}
}

void cm_exchange_terms(struct cm_conn *conn, uint8_t response_time, uint8_t retries)
{
	response_time = MIN(MAX(response_time, CM_TIME_FIRST_WAIT), CM_TIME_MAX);
	conn->response_time = response_time;
	conn->backoff_max = MIN(response_time + 1, CM_TIME_MAX);
	conn->retries_left = retries;
	conn->patience_ns = (retries + 1) * cm_time_ns(response_time);
}

void cm_exchange_start(struct cm_conn *conn, enum cm_state state, const struct cm_mad *mad,
		       uint64_t now)
{
	cm_conn_enter(conn, state, now);
	keep(conn, mad);
	/* With few retries allowed, they are spread over the time and not spent at its start. */
	conn->backoff = MAX(CM_TIME_FIRST_WAIT, conn->backoff_max - conn->retries_left);
	/* The peer's own window paces our REPs. */
	if (state == CM_REP_SENT)
		ask(conn, now);
	else
		window_enter(conn, now);
}

void cm_exchange_extend(struct cm_conn *conn, uint8_t service_time, uint64_t now)
{
	/* A peer that answers only ever with MRAs holds us no longer than our retries last. */
	if (!conn->retries_left)
		return;
	conn->give_up_at =
		MAX(conn->give_up_at, now + cm_time_ns(MIN(service_time, CM_TIME_SERVICE)));
}

void cm_exchange_stop(struct cm_conn *conn, uint64_t now)
{
	timer_stop(conn);
	window_leave(conn, now);
}

static void give_up(struct cm_conn *conn, uint64_t now)
{
	conn->cm->counters->timeouts++;
	if (conn->state == CM_DREQ_SENT) {
		cm_conn_notify(conn, RDMA_CM_EVENT_DISCONNECTED, -ETIMEDOUT, NULL);
		cm_conn_enter(conn, CM_TIMEWAIT, now);
		return;
	}
	cm_conn_notify(conn, RDMA_CM_EVENT_UNREACHABLE, -ETIMEDOUT, NULL);
	cm_conn_abort(conn, now);
}

static void timer_expired(struct cm_conn *conn, uint64_t now)
{
	/* A slow consumer or a lost message must not hold up the other connections. */
	cm_exchange_stop(conn, now);
	if (conn->state == CM_REP_RCVD)
		return;
	if (conn->state == CM_TIMEWAIT) {
		if (conn->was_connected)
			cm_conn_notify(conn, RDMA_CM_EVENT_TIMEWAIT_EXIT, 0, NULL);
		cm_conn_enter(conn, CM_IDLE, now);
		return;
	}
	if (now >= conn->give_up_at) {
		give_up(conn, now);
		return;
	}
	if (conn->retries_left) {
		conn->retries_left--;
		conn->cm->counters->retransmits++;
		cm_conn_resend(conn);
	}
	await_answer(conn, now);
}

void cm_machine_expire(struct cm_machine *cm, uint64_t now)
{
	for (unsigned int time = CM_TIME_MIN; time <= CM_TIME_MAX; time++) {
		struct cm_conn *conn;

		while ((conn = TAILQ_FIRST(&cm->timers[time])) && conn->expires_at <= now)
			timer_expired(conn, now);
	}
}

uint64_t cm_machine_deadline(const struct cm_machine *cm)
{
	uint64_t deadline = XR_NEVER;

	for (unsigned int time = CM_TIME_MIN; time <= CM_TIME_MAX; time++) {
		const struct cm_conn *conn = TAILQ_FIRST(&cm->timers[time]);

		if (conn)
			deadline = MIN(deadline, conn->expires_at);
	}
	return deadline;
}

void cm_machine_drain(struct cm_machine *cm)
{
	for (struct cm_conn *conn = cm->by_local_id; conn; conn = conn->by_local_id.next)
		if (conn->waits_for_window && conn->state == CM_DREQ_SENT)
			cm_conn_resend(conn);
}
