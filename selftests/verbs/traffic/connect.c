// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Meeting the peer over TCP, and connecting the QPs. */
#include <err.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <unistd.h>

#include "selftests/verbs/traffic/traffic.h"

#define QKEY 0x11223344
#define READS_IN_FLIGHT 8
#define ACCESS                                                                       \
	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | \
	 IBV_ACCESS_REMOTE_ATOMIC)

static void *need(void *object, const char *what)
{
	if (!object)
		err(1, "%s", what);
	return object;
}

static void check(int error, const char *what)
{
	if (error)
		errx(1, "%s: %s", what, strerror(error > 0 ? error : errno));
}

void host_tell(struct host *host, const void *data, size_t len)
{
	if (send(host->socket, data, len, MSG_NOSIGNAL) != (ssize_t)len)
		errx(1, "the peer has gone");
}

void host_hear(struct host *host, void *data, size_t len)
{
	if (recv(host->socket, data, len, MSG_WAITALL) != (ssize_t)len)
		errx(1, "the peer has gone");
}

static int accept_one(int listener, const struct addrinfo *address)
{
	int fd;

	check(setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)), "reuse");
	check(bind(listener, address->ai_addr, address->ai_addrlen), "bind");
	check(listen(listener, 1), "listen");
	fd = accept(listener, NULL, NULL);
	close(listener);
	return fd;
}

static int meet(const struct options *options)
{
	struct addrinfo *address, hints = { .ai_socktype = SOCK_STREAM };
	int fd, error = getaddrinfo(options->server ?: "::", options->tcp_port, &hints, &address);

	if (error)
		errx(1, "%s: %s", options->server ?: options->tcp_port, gai_strerror(error));
	fd = socket(address->ai_family, SOCK_STREAM, 0);
	if (options->server)
		check(connect(fd, address->ai_addr, address->ai_addrlen), options->server);
	else
		fd = accept_one(fd, address);
	freeaddrinfo(address);
	check(setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int)), "socket");
	return fd;
}

static struct ibv_context *open_device(const char *name)
{
	struct ibv_device **list = need(ibv_get_device_list(NULL), "ibv_get_device_list");
	struct ibv_device **device = list;
	struct ibv_context *context;

	while (*device && name && strcmp(ibv_get_device_name(*device), name) != 0)
		device++;
	if (!*device)
		errx(1, "no such device");
	context = need(ibv_open_device(*device), "ibv_open_device");
	ibv_free_device_list(list);
	return context;
}

static void agree_on_mtu(struct host *host)
{
	struct options *options = &host->options;
	struct ibv_port_attr port;
	uint32_t theirs;

	check(ibv_query_port(host->context, 1, &port), "ibv_query_port");
	options->mtu = options->mtu ?: 128U << port.active_mtu;
	host_tell(host, &options->mtu, sizeof(options->mtu));
	host_hear(host, &theirs, sizeof(theirs));
	if (theirs < options->mtu)
		options->mtu = theirs;
	if (options->type == IBV_QPT_UD && options->max_size > options->mtu)
		options->max_size = options->mtu;
	if (options->min_size > options->max_size)
		errx(2, "a datagram cannot be longer than the MTU");
}

/* A plain WRITE takes a second request, which tells the peer to look. */
static void create_stream(struct host *host, struct stream *stream)
{
	const struct options *options = &host->options;
	size_t size = stream_memory_size(options);
	struct ibv_qp_init_attr init = {
		.send_cq = host->cq,
		.recv_cq = host->cq,
		.cap = { 2 * options->depth, options->depth, 2, 2 },
		.qp_type = options->type,
	};
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_INIT, .qkey = QKEY, .qp_access_flags = ACCESS, .port_num = 1
	};

	stream->requests = need(calloc(options->depth, sizeof(struct request)), "calloc");
	stream->mr = need(ibv_reg_mr(host->pd, need(calloc(1, size), "calloc"), size, ACCESS),
			  "ibv_reg_mr");
	stream->qp = need(ibv_create_qp(host->pd, &init), "ibv_create_qp");
	check(ibv_modify_qp(
		      stream->qp, &attr,
		      IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT |
			      (options->type == IBV_QPT_UD ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS)),
	      "to INIT");
}

static void connect_stream(struct host *host, struct stream *stream, uint32_t psn)
{
	const struct options *options = &host->options;
	int rtr = IBV_QP_STATE, rts = IBV_QP_STATE | IBV_QP_SQ_PSN;
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_RTR,
		.path_mtu = __builtin_ctz(options->mtu / 128),
		.rq_psn = stream->peer.psn,
		.sq_psn = psn,
		.dest_qp_num = stream->peer.qpn,
		.ah_attr = { .grh = { stream->peer.gid, 0, options->gid_index, 64 },
			     .is_global = 1,
			     .port_num = 1 },
		.max_rd_atomic = READS_IN_FLIGHT,
		.max_dest_rd_atomic = READS_IN_FLIGHT,
		.min_rnr_timer = 8,
		.timeout = options->timeout,
		.retry_cnt = 7,
		.rnr_retry = 7,
	};

	if (options->type == IBV_QPT_UD)
		stream->ah = need(ibv_create_ah(host->pd, &attr.ah_attr), "ibv_create_ah");
	else
		rtr |= IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
	if (options->type == IBV_QPT_RC) {
		rtr |= IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
		rts |= IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
		       IBV_QP_MAX_QP_RD_ATOMIC;
	}
	check(ibv_modify_qp(stream->qp, &attr, rtr), "to RTR");
	attr.qp_state = IBV_QPS_RTS;
	check(ibv_modify_qp(stream->qp, &attr, rts), "to RTS");
}

static void open_stream(struct host *host, uint32_t index)
{
	struct stream *stream = &host->streams[index];
	/* Just short of the wrap, so that every run crosses it. */
	struct address own = { .psn = 0xffffff - (host->options.seed + 37 * index) % 200 };

	create_stream(host, stream);
	check(ibv_query_gid(host->context, 1, (int)host->options.gid_index, &own.gid), "GID");
	own.memory = (uintptr_t)stream->mr->addr;
	own.qpn = stream->qp->qp_num;
	own.rkey = stream->mr->rkey;
	own.qkey = QKEY;
	host_tell(host, &own, sizeof(own));
	host_hear(host, &stream->peer, sizeof(stream->peer));
	connect_stream(host, stream, own.psn);
	stream_start(host, stream);
}

void host_connect(struct host *host)
{
	const struct options *options = &host->options;
	int cq_depth = (int)(3 * options->qps * options->depth);

	host->context = open_device(options->device);
	host->pd = need(ibv_alloc_pd(host->context), "ibv_alloc_pd");
	host->cq = need(ibv_create_cq(host->context, cq_depth, NULL, NULL, 0), "ibv_create_cq");
	host->streams = need(calloc(options->qps, sizeof(struct stream)), "calloc");
	host->socket = meet(options);
	agree_on_mtu(host);
	for (uint32_t i = 0; i < options->qps; i++)
		open_stream(host, i);
}

void host_close(struct host *host)
{
	for (uint32_t i = 0; i < host->options.qps; i++) {
		struct stream *stream = &host->streams[i];
		void *memory = stream->mr->addr;

		check(ibv_destroy_qp(stream->qp), "ibv_destroy_qp");
		check(stream->ah ? ibv_destroy_ah(stream->ah) : 0, "ibv_destroy_ah");
		check(ibv_dereg_mr(stream->mr), "ibv_dereg_mr");
		free(memory);
		free(stream->requests);
	}
	free(host->streams);
	check(ibv_destroy_cq(host->cq), "ibv_destroy_cq");
	check(ibv_dealloc_pd(host->pd), "ibv_dealloc_pd");
	check(ibv_close_device(host->context), "ibv_close_device");
	close(host->socket);
}
