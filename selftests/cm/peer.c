// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * One end of connections that stay up while a test does things to them. It prints each event.
 *
 *	peer [-t TOS] [-m PATH-MTU] [-w RESOLVE-MS] [-b BACKLOG] listen|connect ADDRESS PORT
 *
 * A client ends with its connection, which SIGUSR1 ends. A server accepts everything.
 */
#include <err.h>
#include <netdb.h>
#include <poll.h>
#include <rdma/rdma_cma.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <unistd.h>

static bool server;
static uint8_t tos;
static int path_mtu, resolve_ms = 2000, backlog;

#define CHECK(call) ((call) ? err(1, "%s", #call) : (void)0)

static void create_qp(struct rdma_cm_id *id)
{
	struct ibv_qp_init_attr attr = { .cap = { 1, 1, 1, 1 }, .qp_type = IBV_QPT_RC };

	CHECK(rdma_create_qp(id, NULL, &attr));
}

static void set_path(struct rdma_cm_id *id)
{
	struct ibv_path_data data = {
		.flags = IBV_PATH_FLAG_GMP | IBV_PATH_FLAG_PRIMARY | IBV_PATH_FLAG_BIDIRECTIONAL,
		.path = { .sgid = id->route.addr.addr.ibaddr.sgid,
			  .dgid = id->route.addr.addr.ibaddr.dgid,
			  .flowlabel_hoplimit = htobe32(0x12345 << 8 | 9),
			  .tclass = tos,
			  .pkey = 0xffff,
			  .mtu = ffs(path_mtu) - 8,
			  .rate = IBV_RATE_10_GBPS,
			  .packetlifetime = 16 },
	};

	CHECK(rdma_set_option(id, RDMA_OPTION_IB, RDMA_OPTION_IB_PATH, &data, sizeof(data)));
}

static void print_mtu(struct rdma_cm_id *id)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	CHECK(ibv_query_qp(id->qp, &attr, IBV_QP_PATH_MTU, &init));
	printf("path MTU %d\n", 128 << attr.path_mtu);
}

static void handle(struct rdma_cm_id *id, enum rdma_cm_event_type type)
{
	switch (type) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
		if (path_mtu)
			set_path(id);
		else
			CHECK(rdma_resolve_route(id, resolve_ms));
		break;
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		create_qp(id);
		CHECK(rdma_connect(id, NULL));
		break;
	case RDMA_CM_EVENT_CONNECT_REQUEST:
		create_qp(id);
		CHECK(rdma_accept(id, NULL));
		break;
	case RDMA_CM_EVENT_ESTABLISHED:
		print_mtu(id);
		break;
	case RDMA_CM_EVENT_DISCONNECTED:
		CHECK(rdma_disconnect(id));
		if (!server)
			exit(0);
		break;
	case RDMA_CM_EVENT_ADDR_CHANGE:
	case RDMA_CM_EVENT_TIMEWAIT_EXIT:
		break;
	default:
		if (!server)
			exit(1);
	}
}

static void run(struct rdma_cm_id *id, int signals)
{
	struct pollfd fds[] = { { id->channel->fd, POLLIN }, { signals, POLLIN } };

	for (;;) {
		struct rdma_cm_event *event, copy;

		CHECK(poll(fds, 2, -1) < 0);
		if (fds[1].revents) {
			fds[1].fd = -1;
			CHECK(rdma_disconnect(id));
			continue;
		}
		CHECK(rdma_get_cm_event(id->channel, &event));
		copy = *event;
		rdma_ack_cm_event(event);
		printf("%s %d\n", rdma_event_str(copy.event), copy.status);
		handle(copy.id, copy.event);
	}
}

static void parse_options(int argc, char **argv)
{
	for (int option; (option = getopt(argc, argv, "t:m:w:b:")) > 0;) {
		int value = optarg ? (int)strtol(optarg, NULL, 0) : 0;

		if (option == 't')
			tos = value;
		else if (option == 'm')
			path_mtu = value;
		else if (option == 'w')
			resolve_ms = value;
		else if (option == 'b')
			backlog = value;
		else
			exit(2);
	}
	if (argc - optind != 3)
		errx(2, "expected listen or connect, an address and a port");
	server = !strcmp(argv[optind], "listen");
}

int main(int argc, char **argv)
{
	struct rdma_event_channel *channel;
	struct rdma_addrinfo *ai;
	struct rdma_cm_id *id;
	sigset_t signals;

	parse_options(argc, argv);
	setlinebuf(stdout);
	sigemptyset(&signals);
	sigaddset(&signals, SIGUSR1);
	sigprocmask(SIG_BLOCK, &signals, NULL);

	CHECK(rdma_getaddrinfo(argv[optind + 1], argv[optind + 2], NULL, &ai));
	channel = rdma_create_event_channel();
	CHECK(!channel);
	CHECK(rdma_create_id(channel, &id, NULL, RDMA_PS_TCP));
	CHECK(rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &tos, sizeof(tos)));
	if (server) {
		CHECK(rdma_bind_addr(id, ai->ai_dst_addr));
		CHECK(rdma_listen(id, backlog));
		puts("listening");
	} else {
		CHECK(rdma_resolve_addr(id, NULL, ai->ai_dst_addr, resolve_ms));
	}
	run(id, signalfd(-1, &signals, 0));
}
