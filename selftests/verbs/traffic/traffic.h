/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Two hosts send each other a seeded mix of pipelined operations, and check every byte. Each can
 * work out what the other sends, from the seed, the QP and the message's number.
 */
#ifndef XR_SELFTESTS_TRAFFIC_H
#define XR_SELFTESTS_TRAFFIC_H

#include <infiniband/verbs.h>
#include <stdbool.h>

enum operation {
	OP_SEND,
	OP_WRITE,
	OP_WRITE_IMM,
	OP_READ,
	OP_FETCH_ADD,
	OP_COMPARE_SWAP,
	OPERATIONS,
};

extern const char *const operation_names[OPERATIONS];

struct options {
	const char *server; /* NULL on the server */
	const char *tcp_port;
	const char *device;
	enum ibv_qp_type type;
	unsigned int operations; /* a bit for each */
	uint32_t qps, depth, min_size, max_size, seconds, mtu, gid_index, timeout, seed;
};

void options_parse(struct options *options, int argc, char **argv);

struct address {
	union ibv_gid gid;
	uint64_t memory;
	uint32_t qpn, psn, rkey, qkey;
};

/* A request that has been posted. */
struct request {
	enum operation operation;
	uint32_t length;
	uint64_t expected; /* an atomic's result, or a READ's offset */
};

/* One QP, with its memory and its model of the peer. */
struct stream {
	struct ibv_qp *qp;
	struct ibv_ah *ah;
	struct ibv_mr *mr;
	struct address peer;
	struct request *requests; /* a ring of depth */
	uint64_t own_key, peer_key;
	uint64_t posted, completed;
	uint64_t peer_counter;
	uint32_t sent, received; /* messages, which are the operations that the peer sees */
};

struct host {
	struct options options;
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_cq *cq;
	struct stream *streams;
	int socket;
	uint64_t done[OPERATIONS], checked_bytes;
};

/* All of these exit on failure. */

void host_connect(struct host *host);
void host_close(struct host *host);
void host_tell(struct host *host, const void *data, size_t len);
void host_hear(struct host *host, void *data, size_t len);

size_t stream_memory_size(const struct options *options);
void stream_start(struct host *host, struct stream *stream);
void stream_post(struct host *host, struct stream *stream);
void stream_complete(struct host *host, const struct ibv_wc *wc);

#endif
