// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Endpoints: synchronous ids that are set up in one call. */
#include "shim/rdmacm/cm.h"

/* Long enough for ARP to try again after a loss. */
#define RESOLVE_TIMEOUT_MS 2000

static int set_up_passive(struct cm_id *id, const struct rdma_addrinfo *res, struct ibv_pd *pd,
			  const struct ibv_qp_init_attr *attr)
{
	if (rdma_bind_addr(&id->rdma, res->ai_src_addr))
		return -1;
	id->rdma.pd = pd ?: id->rdma.pd;
	if (!attr)
		return 0;
	id->request_qp = malloc(sizeof(*attr));
	if (!id->request_qp)
		return -1;
	*id->request_qp = *attr;
	id->request_qp->qp_type = id->rdma.qp_type;
	return 0;
}

static int find_route(struct cm_id *id, const struct rdma_addrinfo *res)
{
	if (!res->ai_route_len)
		return rdma_resolve_route(&id->rdma, RESOLVE_TIMEOUT_MS);
	cm_lock();
	return cm_id_finish(id, cm_id_set_path(id, res->ai_route,
					       res->ai_route_len / sizeof(struct ibv_path_data)));
}

static int set_up_active(struct cm_id *id, const struct rdma_addrinfo *res, struct ibv_pd *pd,
			 struct ibv_qp_init_attr *attr)
{
	if (rdma_resolve_addr(&id->rdma, res->ai_src_addr, res->ai_dst_addr, RESOLVE_TIMEOUT_MS) ||
	    find_route(id, res))
		return -1;
	if (!attr)
		return 0;
	attr->qp_type = id->rdma.qp_type;
	return rdma_create_qp(&id->rdma, pd, attr);
}

int rdma_create_ep(struct rdma_cm_id **idp, struct rdma_addrinfo *res, struct ibv_pd *pd,
		   struct ibv_qp_init_attr *qp_init_attr)
{
	enum ibv_qp_type type = res->ai_qp_type ?: (int)cm_default_qp_type(res->ai_port_space);
	struct rdma_cm_id *id;
	int err = cm_id_create(NULL, res->ai_port_space, type, &id);

	if (err)
		return cm_result(err);
	if (res->ai_flags & RAI_PASSIVE ? set_up_passive(cm_id_of(id), res, pd, qp_init_attr) :
					  set_up_active(cm_id_of(id), res, pd, qp_init_attr)) {
		err = -errno;
		rdma_destroy_ep(id);
		return cm_result(err);
	}
	*idp = id;
	return 0;
}

void rdma_destroy_ep(struct rdma_cm_id *id)
{
	if (id->qp)
		rdma_destroy_qp(id);
	rdma_destroy_srq(id);
	rdma_destroy_id(id);
}

/* The request stays with the new id, so the listener can be destroyed before that is accepted. */
static struct rdma_cm_id *hand_over(struct cm_id *listener)
{
	struct cm_event *event = container_of(listener->rdma.event, struct cm_event, rdma);
	struct cm_id *id = cm_id_of(event->rdma.id);

	cm_lock();
	listener->rdma.event = NULL;
	listener->unacked--;
	id->unacked++;
	id->rdma.event = &event->rdma;
	event->owner = id;
	cm_unlock();
	return &id->rdma;
}

static int check_listener(const struct cm_id *id)
{
	if (!id->synchronous || id->state < ID_LISTENING)
		return -EINVAL;
	if (id->state == ID_LISTENING || !TAILQ_EMPTY(&id->events))
		return 0;
	return id->state == ID_REMOVED ? -ENODEV : -EINVAL;
}

int rdma_get_request(struct rdma_cm_id *listen, struct rdma_cm_id **idp)
{
	struct cm_id *listener = cm_id_of(listen);
	struct ibv_qp_init_attr attr;
	struct rdma_cm_id *id;
	int err;

	cm_lock();
	if (cm_id_finish(listener, check_listener(listener)))
		return -1;
	if (listen->event->event != RDMA_CM_EVENT_CONNECT_REQUEST)
		return cm_result(-EINVAL);
	id = hand_over(listener);
	if (listener->request_qp) {
		attr = *listener->request_qp;
		if (rdma_create_qp(id, listen->pd, &attr)) {
			err = -errno;
			rdma_destroy_id(id);
			return cm_result(err);
		}
	}
	*idp = id;
	return 0;
}
