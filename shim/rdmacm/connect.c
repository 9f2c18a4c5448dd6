// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Making and ending connections. Each call queues one message, and none waits for the daemon. */
#include <ctype.h>
#include <sys/param.h>

#include "shim/rdmacm/cm.h"

#define TIMEOUT_VARIABLE "XROCE_CM_TIMEOUT_MS"
#define TIMEOUT_MS_MAX 250000

/* For a program that gives a QP and no parameters. */
static const struct rdma_conn_param default_param = {
	.responder_resources = RDMA_MAX_RESP_RES,
	.initiator_depth = RDMA_MAX_INIT_DEPTH,
	.retry_count = 7,
	.rnr_retry_count = XR_CM_RETRY_INFINITE,
};

static int read_timeout(uint32_t *ms)
{
	const char *text = getenv(TIMEOUT_VARIABLE);
	unsigned long value;
	char *end;

	*ms = 0;
	if (!text || !*text)
		return 0;
	value = strtoul(text, &end, 10);
	while (isspace((unsigned char)*end))
		end++;
	if (*end || !value || value > TIMEOUT_MS_MAX) {
		xroce_warn("%s is \"%s\", not a number of milliseconds from 1 to %d",
			   TIMEOUT_VARIABLE, text, TIMEOUT_MS_MAX);
		return -EINVAL;
	}
	*ms = value;
	return 0;
}

static int copy_private(struct xr_cm_params *params, const void *data, size_t len, size_t room)
{
	if (!data)
		return 0;
	if (len > room)
		return -EINVAL;
	memcpy(params->private_data, data, len);
	return 0;
}

static int choose_depth(uint8_t asked, uint8_t wanted_by_peer, uint8_t max, uint8_t *depth)
{
	*depth = asked == RDMA_MAX_RESP_RES ? MIN(wanted_by_peer, max) : asked;
	return *depth > max ? -EINVAL : 0;
}

static int choose_depths(const struct cm_id *id, const struct rdma_conn_param *param,
			 struct xr_cm_params *params)
{
	bool passive = id->flags & XR_CM_PASSIVE;

	if (id->flags & XR_CM_DATAGRAM)
		return 0;
	return choose_depth(param->responder_resources,
			    passive ? id->theirs.initiator_depth : UINT8_MAX,
			    id->device->max_responder_resources, &params->responder_resources) ?:
		       choose_depth(param->initiator_depth,
				    passive ? id->theirs.responder_resources : UINT8_MAX,
				    id->device->max_initiator_depth, &params->initiator_depth);
}

/* Check what the application offers, and take it as our end of the connection. */
static int make_params(struct cm_id *id, const struct rdma_conn_param *param, size_t room)
{
	struct xr_cm_params *params = &id->offer;
	const struct ibv_qp *qp = id->rdma.qp;
	int err;

	if (!param && !qp && !(id->flags & XR_CM_DATAGRAM))
		return -EINVAL;
	param = param ?: &default_param;
	*params = (struct xr_cm_params){
		.qpn = qp ? qp->qp_num : param->qp_num,
		.qkey = id->flags & XR_CM_DATAGRAM ? RDMA_UDP_QKEY : 0,
		.psn = id->ours.psn,
		.ece_vendor = id->ours.ece.vendor_id,
		.ece_options = id->ours.ece.options,
		.transport = id->transport,
		.flow_control = !!param->flow_control,
		.srq = qp ? !!qp->srq : !!param->srq,
		.retry_count = MIN(param->retry_count, 7),
		.rnr_retry_count = MIN(param->rnr_retry_count, XR_CM_RETRY_INFINITE),
	};
	err = choose_depths(id, param, params) ?:
		      copy_private(params, param->private_data, param->private_data_len, room);
	if (err)
		return err;
	id->ours.responder_resources = params->responder_resources;
	id->ours.initiator_depth = params->initiator_depth;
	id->ours.rnr_retry_count = params->rnr_retry_count;
	id->conn.local_qpn = params->qpn;
	return 0;
}

static int send_and_enter(struct cm_id *id, struct xr_cm_msg *msg, enum id_state state)
{
	int err = cm_link_send(id, msg);

	if (!err)
		id->state = state;
	return err;
}

struct xr_cm_msg cm_id_offer_msg(const struct cm_id *id)
{
	return (struct xr_cm_msg){
		.op = id->flags & XR_CM_PASSIVE ? XR_CM_ACCEPT : XR_CM_CONNECT,
		.route = id->route,
		.conn = id->conn,
		.params = id->offer,
		.timeout_ms = id->timeout_ms,
	};
}

static int send_offer(struct cm_id *id, enum id_state state)
{
	struct xr_cm_msg msg = cm_id_offer_msg(id);

	return send_and_enter(id, &msg, state);
}

static int connect_locked(struct cm_id *id, const struct rdma_conn_param *param)
{
	size_t room = id->flags & XR_CM_DATAGRAM ? XR_CM_SIDR_REQ_PRIVATE : XR_CM_REQ_PRIVATE;
	int err;

	if (id->state != ID_ROUTED)
		return id->state == ID_REMOVED ? -ENODEV : -EINVAL;
	err = read_timeout(&id->timeout_ms) ?:
		      make_params(id, param, room - sizeof(struct xr_cm_ip_hdr));
	if (err)
		return err;
	id->offer.ack_timeout = cm_ack_timeout(&id->route.path, id->device->ack_delay);
	id->retry_count = id->offer.retry_count;
	id->conn.local_id = arc4random();
	return send_offer(id, ID_CONNECTING);
}

int rdma_connect(struct rdma_cm_id *rdma, struct rdma_conn_param *conn_param)
{
	struct cm_id *id = cm_id_of(rdma);

	cm_lock();
	return cm_id_finish(id, connect_locked(id, conn_param));
}

static int establish_locked(struct cm_id *id)
{
	if (id->state != ID_RESPONDED)
		return -EINVAL;
	return send_and_enter(id, &(struct xr_cm_msg){ .op = XR_CM_ESTABLISH }, ID_CONNECTED);
}

int rdma_establish(struct rdma_cm_id *id)
{
	int err;

	cm_lock();
	err = id->qp ? -EINVAL : establish_locked(cm_id_of(id));
	cm_unlock();
	return cm_result(err);
}

/* With a QP of ours, the application hears of the response only as ESTABLISHED. */
bool cm_take_response(struct cm_event *event)
{
	struct cm_id *id = event->owner;
	int err = cm_qp_connect(id);
	bool superseded;

	cm_lock();
	cm_id_show_path(id);
	superseded = id->state == ID_CLOSED || id->state == ID_REMOVED;
	if (id->rdma.qp && !err && id->state == ID_RESPONDED)
		err = establish_locked(id);
	if (err)
		send_and_enter(id, &(struct xr_cm_msg){ .op = XR_CM_REJECT }, ID_CLOSED);
	cm_unlock();
	if (id->rdma.qp)
		event->rdma.event = err ? RDMA_CM_EVENT_CONNECT_ERROR : RDMA_CM_EVENT_ESTABLISHED;
	event->rdma.status = err;
	if (err)
		cm_qp_fail(id);
	return !superseded;
}

/* The daemon needs to hear of room in the backlog only before it runs out of it. */
static void note_taken(struct cm_id *listener)
{
	struct xr_cm_msg msg = { .op = XR_CM_TAKEN };

	listener->taken = (listener->taken + 1) % (listener->backlog / 4 + 1);
	if (listener->taken)
		cm_link_append(listener, &msg);
	else
		cm_link_send(listener, &msg);
}

bool cm_take_request(struct cm_event *event)
{
	struct cm_id *id = cm_id_of(event->rdma.id), *listener = event->owner;
	struct rdma_event_channel *own = NULL;
	int err = cm_id_publish(id);
	bool deliver;

	if (!err && listener->synchronous) {
		own = rdma_create_event_channel();
		err = own ? 0 : -errno;
	}
	if (err)
		xroce_warn("a connection request is refused: %s", strerror(-err));
	cm_lock();
	note_taken(listener);
	deliver = !err && (own || listener->rdma.channel);
	if (deliver) {
		id->rdma.context = listener->rdma.context;
		id->synchronous = own;
		cm_id_set_channel(id, own ?: listener->rdma.channel);
	} else {
		cm_id_free(id);
	}
	cm_unlock();
	return deliver;
}

static int prepare_accept(struct cm_id *id, const struct rdma_conn_param *param)
{
	size_t room = id->flags & XR_CM_DATAGRAM ? XR_CM_SIDR_REP_PRIVATE : XR_CM_REP_PRIVATE;
	int err;

	cm_lock();
	err = id->state == ID_REQUESTED ? make_params(id, param, room) : -EINVAL;
	if (!err) {
		id->offer.ack_timeout = id->device->ack_delay;
		id->offer.ece_vendor = id->theirs.ece.vendor_id;
	}
	cm_unlock();
	return err;
}

/* Nothing follows the answer to a SIDR_REQ. */
static int accept_datagram(struct cm_id *id)
{
	int err;

	cm_id_ack_last(id);
	cm_lock();
	err = send_offer(id, ID_CLOSED);
	cm_unlock();
	return err;
}

int rdma_accept(struct rdma_cm_id *rdma, struct rdma_conn_param *conn_param)
{
	struct cm_id *id = cm_id_of(rdma);
	int err = prepare_accept(id, conn_param);

	if (!err && id->flags & XR_CM_DATAGRAM)
		return cm_result(accept_datagram(id));
	err = err ?: cm_qp_connect(id);
	cm_lock();
	if (!err)
		err = id->state == ID_REQUESTED ? send_offer(id, ID_ACCEPTING) : -EINVAL;
	return cm_id_finish(id, err);
}

static int reject(struct cm_id *id, enum xr_cm_reason reason, const void *data, uint8_t len)
{
	size_t room = id->flags & XR_CM_DATAGRAM ? XR_CM_SIDR_REP_PRIVATE : XR_CM_REJ_PRIVATE;
	struct xr_cm_msg msg = { .op = XR_CM_REJECT, .status = reason };
	int err = copy_private(&msg.params, data, len, room);

	cm_lock();
	if (id->state != ID_REQUESTED && id->state != ID_RESPONDED)
		err = -EINVAL;
	err = err ?: send_and_enter(id, &msg, ID_CLOSED);
	cm_unlock();
	return cm_result(err);
}

int rdma_reject(struct rdma_cm_id *id, const void *private_data, uint8_t private_data_len)
{
	return reject(cm_id_of(id), XR_CM_REJ_CONSUMER, private_data, private_data_len);
}

int rdma_reject_ece(struct rdma_cm_id *id, const void *private_data, uint8_t private_data_len)
{
	return reject(cm_id_of(id), XR_CM_REJ_VENDOR_OPTION, private_data, private_data_len);
}

int rdma_notify(struct rdma_cm_id *rdma, enum ibv_event_type event)
{
	struct cm_id *id = cm_id_of(rdma);
	int err = -EINVAL;

	cm_lock();
	if (event == IBV_EVENT_COMM_EST && id->state == ID_ACCEPTING)
		err = cm_link_send(id, &(struct xr_cm_msg){ .op = XR_CM_ESTABLISH });
	else if (event == IBV_EVENT_COMM_EST && id->state == ID_CONNECTED)
		err = -EISCONN;
	cm_unlock();
	return cm_result(err);
}

static int disconnect_locked(struct cm_id *id)
{
	struct xr_cm_msg msg = { .op = XR_CM_DISCONNECT };

	if (id->state < ID_CONNECTING)
		return -EINVAL;
	if (id->state == ID_ACCEPTING || id->state == ID_CONNECTED)
		return send_and_enter(id, &msg, ID_DISCONNECTING);
	if (id->state == ID_DISCONNECTED)
		return send_and_enter(id, &msg, ID_CLOSED);
	return 0;
}

int rdma_disconnect(struct rdma_cm_id *rdma)
{
	struct cm_id *id = cm_id_of(rdma);
	int err = rdma->verbs ? cm_qp_fail(id) : -EINVAL;

	cm_lock();
	err = err ?: disconnect_locked(id);
	if (id->state == ID_DISCONNECTING || !TAILQ_EMPTY(&id->events))
		return cm_id_finish(id, err);
	cm_unlock();
	return cm_result(err);
}
