/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the multicast test programs share. Whatever cannot be set up ends the program. */
#ifndef XR_SELFTESTS_MCAST_RIG_H
#define XR_SELFTESTS_MCAST_RIG_H

#include <infiniband/umad_sa_mcm.h>
#include <rdma/rdma_cma.h>
#include <stdbool.h>

#define GRH_LEN 40
#define MESSAGE_MAX 4096

/* How many receives an endpoint posts. */
extern unsigned int rig_depth;

#define must(ok) rig_must(ok, #ok)
void rig_must(bool ok, const char *what);

double rig_seconds(void);

/* The address so many after this one. */
struct sockaddr *rig_address(const char *text, unsigned int offset, struct sockaddr_in6 *room);
union ibv_gid rig_gid(const char *text, unsigned int offset);
#define ADDRESS(text) rig_address(text, 0, &(struct sockaddr_in6){})

/* A synchronous id, unless it is given a channel, bound to a local address. */
struct rdma_cm_id *rig_bind(const char *local, struct rdma_event_channel *channel);
int rig_join(struct rdma_cm_id *id, struct sockaddr *group, uint32_t flag);

/* An id with a UD QP, all of whose receives are posted. */
struct endpoint {
	struct rdma_cm_id *id;
	struct ibv_mr *mr;
	uint8_t (*slots)[GRH_LEN + MESSAGE_MAX]; /* one for each receive, then one to send from */
};

struct endpoint rig_endpoint(const char *local, struct ibv_cq *recv_cq);
void rig_post_recv(const struct endpoint *endpoint, uint64_t slot);
void rig_send(const struct endpoint *endpoint, struct ibv_ah *ah, uint32_t len);

/* libibumad's way to the SA. */
struct sa {
	int port;
	int agent;
	void *umad;
	struct umad_sa_packet *response;
	int length; /* of the response */
};

struct sa sa_open(void);
void sa_close(struct sa *sa);
struct umad_sa_packet sa_request(uint8_t method, uint16_t attribute, uint64_t mask,
				 const void *record, size_t len);
/* Returns the response's status. */
int sa_call(struct sa *sa, struct umad_sa_packet request);

#endif
