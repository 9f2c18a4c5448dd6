// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What each message does in each state (IBTA volume 1, 12.9.7). */
#include <errno.h>
#include <sys/param.h>

#include "ctl/daemon/cm/conn.h"

struct arrival {
	struct cm_machine *cm;
	struct cm_peer *peer;
	struct cm_mad mad;
	uint64_t now;
};

/* Answer without a connection. */
static void reply(const struct arrival *in, struct cm_mad mad)
{
	mad.tid = in->mad.tid;
	mad.local_id = mad.attr == XR_CM_SIDR_REP ? in->mad.local_id : in->mad.remote_id;
	mad.remote_id = in->mad.local_id;
	cm_send(in->cm, in->peer, &in->peer->path, &mad);
}

static void refuse(const struct arrival *in, enum xr_cm_reason reason)
{
	struct cm_mad rej = {
		.attr = XR_CM_REJ,
		.subject = in->mad.attr == XR_CM_REQ ? XR_CM_SUBJECT_REQ : XR_CM_SUBJECT_REP,
		.reason = reason,
	};

	if (reason == XR_CM_REJ_INVALID_MTU) {
		rej.info = (uint64_t)in->peer->path.mtu << CM_INFO_MTU_SHIFT;
		rej.info_len = 1;
	}
	reply(in, rej);
}

static bool may_refuse_unknown(const struct arrival *in)
{
	if (in->now >= in->cm->refuse_from)
		return true;
	in->cm->counters->drop_unexpected++;
	return false;
}

/* A peer that offers a QP which we take to be connected has lost that connection. End it too. */
static bool end_stale(const struct arrival *in)
{
	struct cm_conn *old = cm_find_remote_qpn(in->cm, in->peer, in->mad.params.qpn);

	if (!old)
		return false;
	in->cm->counters->stale++;
	if (old->state == CM_ESTABLISHED || old->state == CM_REP_SENT) {
		cm_conn_start_dreq(old, in->now);
	} else {
		cm_conn_notify(old, RDMA_CM_EVENT_REJECTED, XR_CM_REJ_STALE, NULL);
		cm_reject(old, XR_CM_REJ_STALE, &(struct xr_cm_params){}, in->now);
	}
	return true;
}

/* The way back: the peer's choices for the flow, on our own route. */
static struct xr_path_record reverse_path(const struct arrival *in)
{
	const struct xr_path_record *theirs = &in->mad.path;
	struct xr_path_record path = in->peer->path;

	path.service_id = theirs->service_id;
	if (in->mad.attr == XR_CM_SIDR_REQ)
		return path;
	path.flow_label = theirs->flow_label;
	path.mtu = theirs->mtu;
	path.rate = theirs->rate;
	path.lifetime = MAX(in->mad.params.ack_timeout, 1) - 1;
	path.sl = theirs->sl;
	path.traffic_class = theirs->traffic_class;
	return path;
}

static void refuse_service(const struct arrival *in)
{
	if (!may_refuse_unknown(in))
		return;
	in->cm->counters->no_listener++;
	if (in->mad.attr == XR_CM_REQ)
		refuse(in, XR_CM_REJ_INVALID_SERVICE_ID);
	else
		reply(in, (struct cm_mad){ .attr = XR_CM_SIDR_REP,
					   .reason = XR_CM_SIDR_UNSUPPORTED,
					   .path.service_id = in->mad.path.service_id });
}

/* Hand a request to its listener. One that is not taken leaves nothing behind. */
static void offer(const struct arrival *in)
{
	struct xr_path_record path = reverse_path(in);
	struct cm_conn *conn = cm_conn_create(in->cm, in->peer, &path, 0);
	struct cm_host *host = in->cm->host;
	bool busy = false;
	void *consumer;

	if (!conn) {
		in->cm->counters->drop_no_resources++;
		return;
	}
	conn->tid = in->mad.tid;
	conn->state = in->mad.attr == XR_CM_REQ ? CM_REQ_RCVD : CM_SIDR_REQ_RCVD;
	cm_conn_set_remote_id(conn, in->mad.local_id);
	if (conn->state == CM_REQ_RCVD) {
		cm_conn_set_remote_qpn(conn, in->mad.params.qpn);
		cm_conn_set_timewait(conn, in->mad.params.ack_timeout);
		cm_exchange_terms(conn, in->mad.local_timeout, in->mad.max_retries);
	}

	consumer = host->request(host, conn, &in->mad, &busy);
	if (consumer) {
		cm_conn_adopt(conn, consumer);
		return;
	}
	if (busy)
		in->cm->counters->drop_backlog++;
	else
		refuse_service(in);
	cm_conn_free(conn);
}

/* 0 if there is nothing wrong with a new REQ. */
static enum xr_cm_reason check_req(const struct arrival *in)
{
	const struct xr_path_record *ours = &in->peer->path;
	const struct cm_mad *req = &in->mad;

	if (req->params.transport > XR_CM_TRANSPORT_UC || req->extended_transport)
		return XR_CM_REJ_INVALID_TRANSPORT;
	if (!xr_gid_equal(&req->path.sgid, &ours->dgid) ||
	    !xr_gid_equal(&req->path.dgid, &ours->sgid))
		return XR_CM_REJ_INVALID_GID;
	if (req->alternate_lid)
		return XR_CM_REJ_INVALID_ALT_GID;
	if (req->path.mtu > ours->mtu) {
		in->cm->counters->mtu_mismatches++;
		in->cm->host->mtu_mismatch(in->cm->host, in->peer, req->path.mtu);
		return XR_CM_REJ_INVALID_MTU;
	}
	return end_stale(in) ? XR_CM_REJ_STALE : 0;
}

static void new_req(struct cm_conn *none, const struct arrival *in)
{
	enum xr_cm_reason reason;

	if (in->mad.path.mtu < IBV_MTU_256 || in->mad.path.mtu > IBV_MTU_4096) {
		in->cm->counters->drop_malformed++;
		return;
	}
	reason = check_req(in);
	if (reason)
		refuse(in, reason);
	else
		offer(in);
}

static void new_sidr_req(struct cm_conn *none, const struct arrival *in)
{
	offer(in);
}

static void duplicate(struct cm_conn *conn, const struct arrival *in)
{
	in->cm->counters->duplicates++;
}

static void duplicate_resend(struct cm_conn *conn, const struct arrival *in)
{
	duplicate(conn, in);
	cm_conn_resend(conn);
}

/* The consumer has yet to answer: ask the peer for patience. */
static void duplicate_mra(struct cm_conn *conn, const struct arrival *in)
{
	struct cm_mad mra = cm_conn_mad(conn, XR_CM_MRA);

	duplicate(conn, in);
	mra.subject = in->mad.attr == XR_CM_REQ ? XR_CM_SUBJECT_REQ : XR_CM_SUBJECT_REP;
	mra.remote_timeout = CM_TIME_SERVICE;
	cm_conn_send(conn, &mra);
}

static void duplicate_rtu(struct cm_conn *conn, const struct arrival *in)
{
	struct cm_mad rtu = cm_conn_mad(conn, XR_CM_RTU);

	duplicate(conn, in);
	rtu.tid = in->mad.tid;
	cm_conn_send(conn, &rtu);
}

/* If the connection ended with a refusal, that was lost, and it has the consumer's reason. */
static void duplicate_late(struct cm_conn *conn, const struct arrival *in)
{
	duplicate(conn, in);
	if (conn->last_attr == XR_CM_REJ || conn->last_attr == XR_CM_SIDR_REP)
		cm_conn_resend(conn);
	else if (in->mad.attr != XR_CM_SIDR_REQ)
		refuse(in, XR_CM_REJ_STALE);
}

static void on_mra(struct cm_conn *conn, const struct arrival *in)
{
	cm_exchange_extend(conn, in->mad.remote_timeout, in->now);
}

static void on_rep(struct cm_conn *conn, const struct arrival *in)
{
	if (cm_find_remote_id(in->cm, in->peer, in->mad.local_id) || end_stale(in)) {
		refuse(in, XR_CM_REJ_STALE);
		cm_conn_notify(conn, RDMA_CM_EVENT_REJECTED, XR_CM_REJ_STALE, NULL);
		cm_conn_enter(conn, CM_IDLE, in->now);
		return;
	}
	cm_conn_set_remote_id(conn, in->mad.local_id);
	cm_conn_set_remote_qpn(conn, in->mad.params.qpn);
	/* It keeps its place in the window, so that REPs come no faster than they are taken. */
	conn->state = CM_REP_RCVD;
	cm_conn_notify(conn, RDMA_CM_EVENT_CONNECT_RESPONSE, 0, &in->mad);
}

static void unknown_rep(struct cm_conn *conn, const struct arrival *in)
{
	if (may_refuse_unknown(in))
		refuse(in, XR_CM_REJ_INVALID_COMM_ID);
}

/* With no remote id, the connection is one whose REQ was given up on. */
static void late_rep(struct cm_conn *conn, const struct arrival *in)
{
	if (conn->ids.remote_id)
		duplicate_late(conn, in);
	else
		refuse(in, XR_CM_REJ_INVALID_COMM_ID);
}

static void on_rtu(struct cm_conn *conn, const struct arrival *in)
{
	cm_establish(conn, in->now);
}

/* Whether the REJ names something that a second REQ can put right, which is then done in conn. */
static bool can_ask_again(struct cm_conn *conn, const struct cm_mad *rej)
{
	uint8_t theirs = cm_mad_rejected_mtu(rej);

	if (rej->reason == XR_CM_REJ_STALE && !conn->was_stale) {
		conn->was_stale = true;
		return true;
	}
	if (rej->reason != XR_CM_REJ_INVALID_MTU)
		return false;
	conn->cm->counters->mtu_mismatches++;
	if (conn->keep_mtu || conn->path.mtu <= IBV_MTU_256)
		return false;
	conn->path.mtu = theirs && theirs < conn->path.mtu ? theirs : conn->path.mtu - 1;
	return true;
}

static void on_rej(struct cm_conn *conn, const struct arrival *in)
{
	cm_conn_notify(conn, RDMA_CM_EVENT_REJECTED, in->mad.reason, &in->mad);
	cm_conn_enter(conn, CM_TIMEWAIT, in->now);
}

static void on_rej_of_req(struct cm_conn *conn, const struct arrival *in)
{
	struct cm_mad req;

	if (!can_ask_again(conn, &in->mad)) {
		on_rej(conn, in);
		return;
	}
	cm_mad_decode(conn->last, sizeof(conn->last), &req);
	cm_conn_renumber(conn);
	req.tid = ++conn->tid;
	req.local_id = conn->ids.local_id;
	req.path.mtu = conn->path.mtu;
	conn->retries_left = CM_RETRIES;
	cm_exchange_start(conn, CM_REQ_SENT, &req, in->now);
}

/* A DREP; or a REJ from a peer that gave up on a connection which we thought made. */
static void on_ended(struct cm_conn *conn, const struct arrival *in)
{
	conn->was_connected = true;
	cm_conn_notify(conn, RDMA_CM_EVENT_DISCONNECTED, 0, NULL);
	cm_conn_enter(conn, CM_TIMEWAIT, in->now);
}

static void on_dreq(struct cm_conn *conn, const struct arrival *in)
{
	conn->tid = in->mad.tid;
	cm_conn_enter(conn, CM_DREQ_RCVD, in->now);
	cm_conn_notify(conn, RDMA_CM_EVENT_DISCONNECTED, 0, NULL);
}

/* The RTU was lost, but data may well have been exchanged: the consumer hears of both ends. */
static void on_dreq_before_rtu(struct cm_conn *conn, const struct arrival *in)
{
	cm_establish(conn, in->now);
	on_dreq(conn, in);
}

static void late_dreq(struct cm_conn *conn, const struct arrival *in)
{
	reply(in, (struct cm_mad){ .attr = XR_CM_DREP });
}

static void on_crossing_dreq(struct cm_conn *conn, const struct arrival *in)
{
	late_dreq(conn, in);
	on_ended(conn, in);
}

static void unknown_dreq(struct cm_conn *conn, const struct arrival *in)
{
	if (may_refuse_unknown(in))
		late_dreq(conn, in);
}

static void on_sidr_rep(struct cm_conn *conn, const struct arrival *in)
{
	cm_conn_notify(conn, in->mad.reason ? RDMA_CM_EVENT_UNREACHABLE : RDMA_CM_EVENT_ESTABLISHED,
		       in->mad.reason, &in->mad);
	cm_conn_enter(conn, CM_IDLE, in->now);
}

typedef void handler_fn(struct cm_conn *conn, const struct arrival *in);

/* CM_IDLE stands for no connection at all. A message with no handler is dropped and counted. */
static handler_fn *const handlers[][CM_STATES] = {
	[XR_CM_REQ] = { [CM_IDLE] = new_req,
			[CM_REQ_RCVD] = duplicate_mra,
			[CM_REP_SENT] = duplicate_resend,
			[CM_ESTABLISHED] = duplicate,
			[CM_DREQ_SENT] = duplicate,
			[CM_DREQ_RCVD] = duplicate,
			[CM_TIMEWAIT] = duplicate_late },
	[XR_CM_MRA] = { [CM_REQ_SENT] = on_mra, [CM_REP_SENT] = on_mra },
	[XR_CM_REJ] = { [CM_REQ_SENT] = on_rej_of_req,
			[CM_REQ_RCVD] = on_rej,
			[CM_REP_SENT] = on_rej,
			[CM_REP_RCVD] = on_rej,
			[CM_ESTABLISHED] = on_ended,
			[CM_DREQ_SENT] = on_ended,
			[CM_TIMEWAIT] = duplicate },
	[XR_CM_REP] = { [CM_IDLE] = unknown_rep,
			[CM_REQ_SENT] = on_rep,
			[CM_REP_RCVD] = duplicate_mra,
			[CM_ESTABLISHED] = duplicate_rtu,
			[CM_DREQ_SENT] = duplicate_rtu,
			[CM_DREQ_RCVD] = duplicate,
			[CM_TIMEWAIT] = late_rep },
	[XR_CM_RTU] = { [CM_REP_SENT] = on_rtu, [CM_ESTABLISHED] = duplicate },
	[XR_CM_DREQ] = { [CM_IDLE] = unknown_dreq,
			 [CM_REQ_SENT] = late_dreq,
			 [CM_REP_SENT] = on_dreq_before_rtu,
			 [CM_REP_RCVD] = on_dreq,
			 [CM_ESTABLISHED] = on_dreq,
			 [CM_DREQ_SENT] = on_crossing_dreq,
			 [CM_DREQ_RCVD] = duplicate,
			 [CM_TIMEWAIT] = late_dreq },
	[XR_CM_DREP] = { [CM_DREQ_SENT] = on_ended, [CM_TIMEWAIT] = duplicate },
	[XR_CM_SIDR_REQ] = { [CM_IDLE] = new_sidr_req,
			     [CM_SIDR_REQ_RCVD] = duplicate,
			     [CM_TIMEWAIT] = duplicate_late },
	[XR_CM_SIDR_REP] = { [CM_SIDR_REQ_SENT] = on_sidr_rep },
};

/* A message is a connection's only if it comes from its peer and has every number right. */
static struct cm_conn *find_conn(const struct arrival *in)
{
	const struct cm_mad *mad = &in->mad;
	struct cm_conn *conn;

	if (mad->attr == XR_CM_REQ || mad->attr == XR_CM_SIDR_REQ ||
	    (mad->attr == XR_CM_REJ && !mad->remote_id))
		return cm_find_remote_id(in->cm, in->peer, mad->local_id);

	conn = cm_find_local_id(in->cm,
				mad->attr == XR_CM_SIDR_REP ? mad->local_id : mad->remote_id);
	if (!conn || conn->peer != in->peer)
		return NULL;
	if (conn->id_key.peer && conn->ids.remote_id != mad->local_id)
		return NULL;
	if (mad->attr == XR_CM_DREQ && conn->ids.local_qpn != mad->params.qpn)
		return NULL;
	return conn;
}

static void refuse_mad(struct cm_machine *cm, struct cm_peer *peer, const uint8_t *wire)
{
	uint8_t response[XR_MAD_LEN];

	if (!cm_mad_refuse(wire, response)) {
		cm->counters->drop_unsupported++;
		return;
	}
	cm->counters->refused_mads++;
	cm->host->send(cm->host, peer, &peer->path, response);
}

void cm_machine_receive(struct cm_machine *cm, struct cm_peer *peer, const uint8_t *wire,
			size_t len, uint64_t now)
{
	struct arrival in = { .cm = cm, .peer = peer, .now = now };
	int err = cm_mad_decode(wire, len, &in.mad);
	struct cm_conn *conn;
	handler_fn *handler;

	if (err) {
		if (err == -EOPNOTSUPP)
			refuse_mad(cm, peer, wire);
		else
			cm->counters->drop_malformed++;
		return;
	}
	cm->counters->rx[in.mad.attr - XR_CM_REQ]++;
	conn = find_conn(&in);
	handler = handlers[in.mad.attr][conn ? conn->state : CM_IDLE];
	if (handler)
		handler(conn, &in);
	else
		cm->counters->drop_unexpected++;
}
