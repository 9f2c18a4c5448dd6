// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What the consumer asks of the state machine. */
#include <errno.h>

#include "ctl/daemon/cm/conn.h"

#define LID_PERMISSIVE 0xffff

static void new_transaction(struct cm_conn *conn, enum xr_cm_attr request)
{
	conn->tid = (uint64_t)request << 32 | conn->ids.local_id;
}

/* The shortest response time with which the retries last as long as was asked. */
static uint8_t response_time_for(uint64_t timeout_ns)
{
	uint8_t time = CM_TIME_FIRST_WAIT;

	if (!timeout_ns)
		return CM_TIME_RESPONSE;
	while (time < CM_TIME_MAX && (CM_RETRIES + 1) * cm_time_ns(time) < timeout_ns)
		time++;
	return time;
}

int cm_connect(struct cm_machine *cm, const struct cm_connect *args, void *consumer,
	       struct cm_conn **connp, uint64_t now)
{
	struct cm_conn *conn = cm_conn_create(cm, args->peer, &args->path, args->local_id);
	uint8_t response_time = response_time_for(args->timeout_ns);
	struct cm_mad mad;

	if (!conn)
		return -ENOMEM;
	cm_conn_adopt(conn, consumer);
	new_transaction(conn, XR_CM_REQ);
	cm_conn_set_timewait(conn, args->params->ack_timeout);
	conn->ids.local_qpn = args->params->qpn & XR_24BIT_MASK;
	conn->keep_mtu = args->keep_mtu;

	mad = cm_conn_mad(conn, args->datagram ? XR_CM_SIDR_REQ : XR_CM_REQ);
	mad.guid = args->peer->guid;
	mad.params = *args->params;
	mad.path = args->path;
	mad.subnet_local = args->path.hop_limit <= 1;
	mad.local_lid = mad.remote_lid = mad.subnet_local ? 0 : LID_PERMISSIVE;
	mad.remote_timeout = mad.local_timeout = response_time;
	mad.max_retries = CM_RETRIES;

	cm_exchange_terms(conn, response_time, CM_RETRIES);
	if (args->timeout_ns)
		conn->patience_ns = args->timeout_ns;
	cm_exchange_start(conn, args->datagram ? CM_SIDR_REQ_SENT : CM_REQ_SENT, &mad, now);
	*connp = conn;
	return 0;
}

/* Timewait keeps the answer for a request that comes again. */
static void answer_sidr(struct cm_conn *conn, enum xr_cm_sidr_status status,
			const struct xr_cm_params *params, uint64_t now)
{
	struct cm_mad mad = cm_conn_mad(conn, XR_CM_SIDR_REP);

	mad.local_id = conn->ids.remote_id;
	mad.reason = status;
	mad.path = conn->path;
	mad.params = *params;
	cm_conn_send(conn, &mad);
	cm_conn_enter(conn, CM_TIMEWAIT, now);
}

int cm_accept(struct cm_conn *conn, const struct xr_cm_params *params, uint64_t now)
{
	struct cm_mad mad = cm_conn_mad(conn, XR_CM_REP);

	if (conn->state != CM_REQ_RCVD && conn->state != CM_SIDR_REQ_RCVD)
		return -EINVAL;
	conn->ids.local_qpn = params->qpn & XR_24BIT_MASK;
	if (conn->state == CM_SIDR_REQ_RCVD) {
		answer_sidr(conn, XR_CM_SIDR_SUCCESS, params, now);
		return 0;
	}
	mad.guid = conn->peer->guid;
	mad.params = *params;
	cm_exchange_start(conn, CM_REP_SENT, &mad, now);
	return 0;
}

int cm_reject(struct cm_conn *conn, uint16_t reason, const struct xr_cm_params *params,
	      uint64_t now)
{
	struct cm_mad mad = cm_conn_mad(conn, XR_CM_REJ);

	switch (conn->state) {
	case CM_SIDR_REQ_RCVD:
		answer_sidr(conn, XR_CM_SIDR_REJECT, params, now);
		return 0;
	case CM_REQ_RCVD:
		mad.subject = XR_CM_SUBJECT_REQ;
		break;
	case CM_REP_RCVD:
		mad.subject = XR_CM_SUBJECT_REP;
		break;
	default:
		return -EINVAL;
	}
	mad.reason = reason;
	mad.params = *params;
	cm_conn_send(conn, &mad);
	cm_conn_enter(conn, CM_TIMEWAIT, now);
	return 0;
}

int cm_establish(struct cm_conn *conn, uint64_t now)
{
	struct cm_mad rtu = cm_conn_mad(conn, XR_CM_RTU);

	if (conn->state == CM_REP_RCVD)
		cm_conn_send(conn, &rtu);
	else if (conn->state == CM_REP_SENT)
		cm_conn_notify(conn, RDMA_CM_EVENT_ESTABLISHED, 0, NULL);
	else
		return -EINVAL;
	cm_conn_enter(conn, CM_ESTABLISHED, now);
	return 0;
}

void cm_conn_start_dreq(struct cm_conn *conn, uint64_t now)
{
	struct cm_mad mad;

	new_transaction(conn, XR_CM_DREQ);
	mad = cm_conn_mad(conn, XR_CM_DREQ);
	mad.params.qpn = conn->ids.remote_qpn;
	cm_exchange_terms(conn, conn->response_time, CM_RETRIES);
	cm_exchange_start(conn, CM_DREQ_SENT, &mad, now);
}

int cm_disconnect(struct cm_conn *conn, uint64_t now)
{
	struct cm_mad drep = cm_conn_mad(conn, XR_CM_DREP);

	switch (conn->state) {
	case CM_REP_SENT:
	case CM_ESTABLISHED:
		cm_conn_start_dreq(conn, now);
		return 0;
	case CM_DREQ_RCVD:
		cm_conn_send(conn, &drep);
		cm_conn_enter(conn, CM_TIMEWAIT, now);
		return 0;
	default:
		return -EINVAL;
	}
}

/* Stop waiting for the answer to a REQ, a REP or a SIDR_REQ. */
void cm_conn_abort(struct cm_conn *conn, uint64_t now)
{
	struct cm_mad mad = cm_conn_mad(conn, XR_CM_REJ);

	if (conn->state == CM_SIDR_REQ_SENT || conn->waits_for_window) {
		cm_conn_enter(conn, CM_IDLE, now);
		return;
	}
	/* The receiver's id may be unknown. Linux then finds the connection by our GUID and id. */
	mad.subject = XR_CM_SUBJECT_OTHER;
	mad.reason = XR_CM_REJ_TIMEOUT;
	mad.info = conn->peer->guid;
	mad.info_len = sizeof(mad.info);
	cm_conn_send(conn, &mad);
	cm_conn_enter(conn, CM_TIMEWAIT, now);
}

/* Returns with the connection idle, or on its way there with no help from a consumer. */
static void wind_down(struct cm_conn *conn, uint64_t now)
{
	if (conn->state == CM_REQ_SENT || conn->state == CM_SIDR_REQ_SENT)
		cm_conn_abort(conn, now);
	else if (cm_disconnect(conn, now))
		cm_reject(conn, XR_CM_REJ_CONSUMER, &(struct xr_cm_params){}, now);
}

void cm_release(struct cm_conn *conn, uint64_t now)
{
	struct cm_machine *cm = conn->cm;

	wind_down(conn, now);
	conn->consumer = NULL;
	if (++cm->orphans <= CM_ORPHANS_MAX && conn->state != CM_IDLE)
		return;
	if (conn->waits_for_window)
		cm_conn_resend(conn);
	cm_conn_enter(conn, CM_IDLE, now);
}

int cm_restore(struct cm_machine *cm, const struct cm_connect *args,
	       const struct xr_cm_conn_ids *ids, enum cm_state state, void *consumer,
	       struct cm_conn **connp)
{
	bool has_qp = state != CM_SIDR_REQ_RCVD;
	struct cm_conn *conn;

	if (!ids->local_id || cm_find_local_id(cm, ids->local_id) ||
	    cm_find_remote_id(cm, args->peer, ids->remote_id) ||
	    (has_qp && cm_find_remote_qpn(cm, args->peer, ids->remote_qpn)))
		return -EEXIST;
	conn = cm_conn_create(cm, args->peer, &args->path, ids->local_id);
	if (!conn)
		return -ENOMEM;
	cm_conn_adopt(conn, consumer);
	cm_conn_set_remote_id(conn, ids->remote_id);
	if (has_qp)
		cm_conn_set_remote_qpn(conn, ids->remote_qpn);
	cm_exchange_terms(conn, CM_TIME_RESPONSE, CM_RETRIES);
	conn->ids.local_qpn = ids->local_qpn;
	conn->state = state;
	*connp = conn;
	return 0;
}
