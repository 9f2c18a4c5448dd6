// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Whether a new request becomes a connection, and the answers to those that do not. */
#include <sys/param.h>

#include "ctl/daemon/cm/conn.h"

/* Answer without a connection. */
void cm_reply(const struct cm_arrival *in, struct cm_mad mad)
{
	mad.tid = in->mad.tid;
	mad.local_id = mad.attr == XR_CM_SIDR_REP ? in->mad.local_id : in->mad.remote_id;
	mad.remote_id = in->mad.local_id;
	cm_send(in->cm, in->peer, &in->peer->path, &mad);
}

void cm_refuse(const struct cm_arrival *in, enum xr_cm_reason reason)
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
	cm_reply(in, rej);
}

bool cm_may_refuse_unknown(const struct cm_arrival *in)
{
	if (in->now >= in->cm->refuse_from)
		return true;
	in->cm->counters->drop_unexpected++;
	return false;
}

/* A peer that offers a QP which we take to be connected has lost that connection. End it too. */
bool cm_end_stale(const struct cm_arrival *in)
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
static struct xr_path_record reverse_path(const struct cm_arrival *in)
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

static void refuse_service(const struct cm_arrival *in)
{
	if (!cm_may_refuse_unknown(in))
		return;
	in->cm->counters->no_listener++;
	if (in->mad.attr == XR_CM_REQ)
		cm_refuse(in, XR_CM_REJ_INVALID_SERVICE_ID);
	else
		cm_reply(in, (struct cm_mad){ .attr = XR_CM_SIDR_REP,
					      .reason = XR_CM_SIDR_UNSUPPORTED,
					      .path.service_id = in->mad.path.service_id });
}

/* Hand a request to its listener. One that is not taken leaves nothing behind. */
static void offer(const struct cm_arrival *in)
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
static enum xr_cm_reason check_req(const struct cm_arrival *in)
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
	return cm_end_stale(in) ? XR_CM_REJ_STALE : 0;
}

void cm_admit_req(struct cm_conn *none, const struct cm_arrival *in)
{
	enum xr_cm_reason reason;

	if (in->mad.path.mtu < IBV_MTU_256 || in->mad.path.mtu > IBV_MTU_4096) {
		in->cm->counters->drop_malformed++;
		return;
	}
	reason = check_req(in);
	if (reason)
		cm_refuse(in, reason);
	else
		offer(in);
}

void cm_admit_sidr_req(struct cm_conn *none, const struct cm_arrival *in)
{
	offer(in);
}
