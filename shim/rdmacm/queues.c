// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The QP and the SRQ of an id, and the CQs that it makes when it is given none. */
#include <sys/param.h>

#include "shim/rdmacm/cm.h"

static int create_cq(struct rdma_cm_id *id, uint32_t depth, struct ibv_comp_channel **channel,
		     struct ibv_cq **cq)
{
	*channel = ibv_create_comp_channel(id->verbs);
	if (!*channel)
		return -errno;
	*cq = ibv_create_cq(id->verbs, (int)MAX(depth, 1), id, *channel, 0);
	return *cq ? 0 : -errno;
}

/* A program may have put one CQ, or one channel, in both places. */
static void destroy_cqs(struct rdma_cm_id *id)
{
	if (id->recv_cq)
		ibv_destroy_cq(id->recv_cq);
	if (id->send_cq && id->send_cq != id->recv_cq)
		ibv_destroy_cq(id->send_cq);
	if (id->recv_cq_channel)
		ibv_destroy_comp_channel(id->recv_cq_channel);
	if (id->send_cq_channel && id->send_cq_channel != id->recv_cq_channel)
		ibv_destroy_comp_channel(id->send_cq_channel);
	id->send_cq = id->recv_cq = NULL;
	id->send_cq_channel = id->recv_cq_channel = NULL;
}

/* A QP on an SRQ has no receive queue of its own to size its CQ by. */
static uint32_t receive_depth(const struct ibv_qp_init_attr_ex *attr)
{
	struct ibv_srq_attr srq;

	if (attr->cap.max_recv_wr || !attr->srq || ibv_query_srq(attr->srq, &srq))
		return attr->cap.max_recv_wr;
	return srq.max_wr;
}

static int supply_queues(struct rdma_cm_id *id, struct ibv_qp_init_attr_ex *attr)
{
	int err = 0;

	attr->srq = attr->srq ?: id->srq;
	if (!attr->recv_cq && !id->recv_cq)
		err = create_cq(id, receive_depth(attr), &id->recv_cq_channel, &id->recv_cq);
	if (!err && !attr->send_cq && !id->send_cq)
		err = create_cq(id, attr->cap.max_send_wr, &id->send_cq_channel, &id->send_cq);
	attr->recv_cq = attr->recv_cq ?: id->recv_cq;
	attr->send_cq = attr->send_cq ?: id->send_cq;
	return err;
}

static bool differ(const void *given, const void *own)
{
	return given && own && given != own;
}

static int check_qp(const struct cm_id *id, const struct ibv_qp_init_attr_ex *attr)
{
	const struct rdma_cm_id *rdma = &id->rdma;

	if (rdma->qp || !rdma->verbs || attr->pd->context != rdma->verbs ||
	    differ(attr->recv_cq, rdma->recv_cq) || differ(attr->send_cq, rdma->send_cq))
		return -EINVAL;
	if (attr->qp_type == IBV_QPT_XRC_SEND || attr->qp_type == IBV_QPT_XRC_RECV)
		return -EOPNOTSUPP;
	/* Until it connects, an id takes either connected transport from its QP. */
	if (id->flags & (XR_CM_DATAGRAM | XR_CM_PASSIVE))
		return attr->qp_type == rdma->qp_type ? 0 : -EINVAL;
	return attr->qp_type == IBV_QPT_RC || attr->qp_type == IBV_QPT_UC ? 0 : -EINVAL;
}

static int create_qp(struct cm_id *id, struct ibv_qp_init_attr_ex *attr)
{
	struct ibv_qp *qp = ibv_create_qp_ex(id->rdma.verbs, attr);
	int err;

	if (!qp)
		return -errno;
	cm_lock();
	id->rdma.qp_type = qp->qp_type;
	id->transport = qp->qp_type == IBV_QPT_UC ? XR_CM_TRANSPORT_UC : XR_CM_TRANSPORT_RC;
	cm_unlock();
	err = cm_qp_init(id, qp);
	if (err) {
		ibv_destroy_qp(qp);
		return err;
	}
	id->rdma.pd = qp->pd;
	id->rdma.qp = qp;
	return 0;
}

int rdma_create_qp_ex(struct rdma_cm_id *id, struct ibv_qp_init_attr_ex *attr)
{
	int err;

	if (!(attr->comp_mask & IBV_QP_INIT_ATTR_PD) || !attr->pd)
		attr->pd = id->pd;
	attr->comp_mask |= IBV_QP_INIT_ATTR_PD;
	err = attr->pd ? check_qp(cm_id_of(id), attr) : -EINVAL;
	if (err)
		return cm_result(err);
	err = supply_queues(id, attr) ?: create_qp(cm_id_of(id), attr);
	if (err)
		destroy_cqs(id);
	return cm_result(err);
}

int rdma_create_qp(struct rdma_cm_id *id, struct ibv_pd *pd, struct ibv_qp_init_attr *qp_init_attr)
{
	struct ibv_qp_init_attr_ex attr = { .comp_mask = IBV_QP_INIT_ATTR_PD, .pd = pd };

	/* The extended structure starts as the plain one, whose padding it uses. */
	memcpy(&attr, qp_init_attr, offsetof(struct ibv_qp_init_attr_ex, comp_mask));
	if (rdma_create_qp_ex(id, &attr))
		return -1;
	/* The CQs too: a program that passes one structure for many ids counts on sharing them. */
	memcpy(qp_init_attr, &attr, offsetof(struct ibv_qp_init_attr_ex, comp_mask));
	return 0;
}

void rdma_destroy_qp(struct rdma_cm_id *id)
{
	cm_multicast_detach_all(cm_id_of(id));
	if (id->qp)
		ibv_destroy_qp(id->qp);
	id->qp = NULL;
	destroy_cqs(id);
}

int rdma_create_srq_ex(struct rdma_cm_id *id, struct ibv_srq_init_attr_ex *attr)
{
	if (!(attr->comp_mask & IBV_SRQ_INIT_ATTR_TYPE) || !id->verbs || id->srq)
		return cm_result(-EINVAL);
	if (!(attr->comp_mask & IBV_SRQ_INIT_ATTR_PD) || !attr->pd)
		attr->pd = id->pd;
	attr->comp_mask |= IBV_SRQ_INIT_ATTR_PD;
	id->srq = ibv_create_srq_ex(id->verbs, attr);
	return id->srq ? 0 : -1;
}

int rdma_create_srq(struct rdma_cm_id *id, struct ibv_pd *pd, struct ibv_srq_init_attr *attr)
{
	struct ibv_srq_init_attr_ex attr_ex = {
		.srq_context = attr->srq_context,
		.attr = attr->attr,
		.comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD,
		.srq_type = IBV_SRQT_BASIC,
		.pd = pd,
	};

	if (rdma_create_srq_ex(id, &attr_ex))
		return -1;
	attr->attr = attr_ex.attr;
	return 0;
}

void rdma_destroy_srq(struct rdma_cm_id *id)
{
	if (id->srq)
		ibv_destroy_srq(id->srq);
	id->srq = NULL;
}
