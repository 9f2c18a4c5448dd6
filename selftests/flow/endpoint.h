/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A raw packet or UD QP with its receives posted, and rules for it, by the public verbs alone. */
#ifndef XR_SELFTESTS_FLOW_ENDPOINT_H
#define XR_SELFTESTS_FLOW_ENDPOINT_H

#include <infiniband/verbs.h>
#include <stdbool.h>

#define ENDPOINT_DEPTH 256 /* buffers, each of them posted */
#define ENDPOINT_RECEIVES_MAX 2048
#define ENDPOINT_FRAME_MAX 9216
#define ENDPOINT_QKEY 0x1234

struct endpoint {
	struct ibv_pd *pd;
	struct ibv_comp_channel *channel;
	struct ibv_cq_ex *recv_cq;
	struct ibv_cq *send_cq;
	struct ibv_qp *qp;
	struct ibv_mr *mr;
	uint8_t (*buffers)[ENDPOINT_FRAME_MAX]; /* the last is for sending */
};

struct arrival {
	uint8_t bytes[ENDPOINT_FRAME_MAX];
	uint32_t len;
	uint32_t tag;
};

struct rule {
	struct ibv_flow_attr attr;
	uint8_t specs[512];
};

/* Unless they say otherwise, these exit on failure. */

struct ibv_context *open_device(void);
void endpoint_open(struct endpoint *endpoint, struct ibv_context *context, enum ibv_qp_type type);
void endpoint_close(struct endpoint *endpoint);
void endpoint_post_recv(struct endpoint *endpoint, uint64_t index);

/* wr has the destination, for UD. Returns the completion's status. */
enum ibv_wc_status endpoint_send(struct endpoint *endpoint, const void *bytes, uint32_t len,
				 struct ibv_send_wr wr);

/* Sleeps on the completion channel. False if nothing comes in time. */
bool endpoint_receive(struct endpoint *endpoint, struct arrival *arrival, int timeout_ms);

struct rule rule_of_type(enum ibv_flow_attr_type type);
struct rule rule_for_udp(uint16_t dport);
void rule_append(struct rule *rule, const void *spec, size_t size);

/* RULE_ADD(&rule, action_tag, ACTION_TAG, .tag_id = 1) */
#define RULE_ADD(rule, name, kind, ...)                                                  \
	rule_append(rule,                                                                \
		    &(struct ibv_flow_spec_##name){ IBV_FLOW_SPEC_##kind,                \
						    sizeof(struct ibv_flow_spec_##name), \
						    __VA_ARGS__ },                       \
		    sizeof(struct ibv_flow_spec_##name))

#endif
