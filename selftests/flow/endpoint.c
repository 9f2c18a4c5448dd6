// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "selftests/flow/endpoint.h"

#include <err.h>
#include <netinet/in.h>
#include <poll.h>
#include <stdlib.h>

#define MUST(call) ((call) ?: (err(1, "%.*s", (int)strcspn(#call, "("), #call), NULL))

static void check(int error, const char *what)
{
	if (error)
		errx(1, "%s: %s", what, strerror(error));
}

struct ibv_context *open_device(void)
{
	struct ibv_device **devices = MUST(ibv_get_device_list(NULL));
	struct ibv_context *context;

	if (!*devices)
		errx(1, "there is no device");
	context = MUST(ibv_open_device(*devices));
	ibv_free_device_list(devices);
	return context;
}

void endpoint_post_recv(struct endpoint *endpoint, uint64_t index)
{
	struct ibv_sge sge = { (uintptr_t)endpoint->buffers[index], ENDPOINT_FRAME_MAX,
			       endpoint->mr->lkey };
	struct ibv_recv_wr wr = { .wr_id = index, .sg_list = &sge, .num_sge = 1 }, *bad;

	check(ibv_post_recv(endpoint->qp, &wr, &bad), "ibv_post_recv");
}

static void make_ready(struct ibv_qp *qp)
{
	const bool ud = qp->qp_type == IBV_QPT_UD;
	const int masks[] = {
		[IBV_QPS_INIT] = IBV_QP_PORT | (ud ? IBV_QP_PKEY_INDEX | IBV_QP_QKEY : 0),
		[IBV_QPS_RTS] = ud ? IBV_QP_SQ_PSN : 0,
	};

	for (int state = IBV_QPS_INIT; state <= IBV_QPS_RTS; state++) {
		struct ibv_qp_attr attr = { state, .port_num = 1, .qkey = ENDPOINT_QKEY };

		check(ibv_modify_qp(qp, &attr, IBV_QP_STATE | masks[state]), "ibv_modify_qp");
	}
}

void endpoint_open(struct endpoint *endpoint, struct ibv_context *context, enum ibv_qp_type type)
{
	const size_t size = (ENDPOINT_DEPTH + 1) * sizeof(*endpoint->buffers);
	struct ibv_cq_init_attr_ex cq = {
		.cqe = ENDPOINT_RECEIVES_MAX,
		.wc_flags = IBV_WC_EX_WITH_BYTE_LEN | IBV_WC_EX_WITH_FLOW_TAG,
	};
	struct ibv_qp_init_attr qp = { .cap = { 1, ENDPOINT_RECEIVES_MAX, 1, 1 },
				       .qp_type = type,
				       .sq_sig_all = true };

	endpoint->pd = MUST(ibv_alloc_pd(context));
	endpoint->buffers = MUST(malloc(size));
	endpoint->mr =
		MUST(ibv_reg_mr(endpoint->pd, endpoint->buffers, size, IBV_ACCESS_LOCAL_WRITE));
	cq.channel = endpoint->channel = MUST(ibv_create_comp_channel(context));
	endpoint->recv_cq = MUST(ibv_create_cq_ex(context, &cq));
	qp.recv_cq = ibv_cq_ex_to_cq(endpoint->recv_cq);
	qp.send_cq = endpoint->send_cq = MUST(ibv_create_cq(context, 1, NULL, NULL, 0));
	endpoint->qp = MUST(ibv_create_qp(endpoint->pd, &qp));
	make_ready(endpoint->qp);
	for (int i = 0; i < ENDPOINT_DEPTH; i++)
		endpoint_post_recv(endpoint, i);
}

void endpoint_close(struct endpoint *endpoint)
{
	check(ibv_destroy_qp(endpoint->qp)				 ?:
		      ibv_destroy_cq(endpoint->send_cq)			 ?:
		      ibv_destroy_cq(ibv_cq_ex_to_cq(endpoint->recv_cq)) ?:
		      ibv_destroy_comp_channel(endpoint->channel)	 ?:
		      ibv_dereg_mr(endpoint->mr)			 ?:
		      ibv_dealloc_pd(endpoint->pd),
	      "closing");
	free(endpoint->buffers);
}

enum ibv_wc_status endpoint_send(struct endpoint *endpoint, const void *bytes, uint32_t len,
				 struct ibv_send_wr wr)
{
	struct ibv_sge sge = { (uintptr_t)memcpy(endpoint->buffers[ENDPOINT_DEPTH], bytes, len),
			       len, endpoint->mr->lkey };
	struct ibv_send_wr *bad;
	struct ibv_wc wc;

	wr.opcode = IBV_WR_SEND;
	wr.sg_list = &sge;
	wr.num_sge = 1;
	check(ibv_post_send(endpoint->qp, &wr, &bad), "ibv_post_send");
	while (!ibv_poll_cq(endpoint->send_cq, 1, &wc))
		;
	return wc.status;
}

static bool take(struct endpoint *endpoint, struct arrival *arrival)
{
	struct ibv_cq_ex *cq = endpoint->recv_cq;
	uint64_t index;

	if (ibv_start_poll(cq, &(struct ibv_poll_cq_attr){}))
		return false;
	if (cq->status)
		errx(1, "receive: %s", ibv_wc_status_str(cq->status));
	index = cq->wr_id;
	arrival->len = ibv_wc_read_byte_len(cq);
	arrival->tag = ibv_wc_read_flow_tag(cq);
	ibv_end_poll(cq);
	memcpy(arrival->bytes, endpoint->buffers[index], arrival->len);
	endpoint_post_recv(endpoint, index);
	return true;
}

bool endpoint_receive(struct endpoint *endpoint, struct arrival *arrival, int timeout_ms)
{
	struct ibv_cq *cq = ibv_cq_ex_to_cq(endpoint->recv_cq);
	void *unused;

	for (;;) {
		check(ibv_req_notify_cq(cq, false), "ibv_req_notify_cq");
		if (take(endpoint, arrival))
			return true;
		if (poll(&(struct pollfd){ endpoint->channel->fd, POLLIN }, 1, timeout_ms) <= 0)
			return false;
		if (ibv_get_cq_event(endpoint->channel, &cq, &unused))
			err(1, "ibv_get_cq_event");
		ibv_ack_cq_events(cq, 1);
	}
}

struct rule rule_of_type(enum ibv_flow_attr_type type)
{
	return (struct rule){ { .type = type, .size = sizeof(struct ibv_flow_attr), .port = 1 } };
}

void rule_append(struct rule *rule, const void *spec, size_t size)
{
	memcpy((char *)rule + rule->attr.size, spec, size);
	rule->attr.size += size;
	rule->attr.num_of_specs++;
}

struct rule rule_for_udp(uint16_t dport)
{
	struct rule rule = rule_of_type(IBV_FLOW_ATTR_NORMAL);

	RULE_ADD(&rule, tcp_udp, UDP, .val.dst_port = htons(dport), .mask.dst_port = 0xffff);
	return rule;
}
