// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * sleeper PEER-GID PEER-QPN: connect a QP that expects PSN 0, offer a region to WRITEs, and then
 * make no further verbs call. SIGUSR1 has it print what is in and around the region.
 */
#include <arpa/inet.h>
#include <err.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "selftests/bench/endpoint.h"

#define REGION_BYTES 256

static struct {
	char before[4096];
	char region[REGION_BYTES];
	char after[4096];
} memory;

static size_t count_changed(const char *bytes, size_t len)
{
	size_t changed = 0;

	for (size_t i = 0; i < len; i++)
		changed += bytes[i] != 0;
	return changed;
}

int main(int argc, char **argv)
{
	union ibv_gid peer;
	struct ibv_pd *pd;
	struct ibv_cq *cq;
	struct ibv_mr *mr;
	struct ibv_qp *qp;
	sigset_t wake;

	if (argc != 3 || inet_pton(AF_INET6, argv[1], &peer) != 1)
		errx(2, "usage: sleeper PEER-GID PEER-QPN");
	setlinebuf(stdout);
	sigemptyset(&wake);
	sigaddset(&wake, SIGUSR1);
	sigprocmask(SIG_BLOCK, &wake, NULL);

	pd = endpoint_open();
	cq = must_have(ibv_create_cq(pd->context, 16, NULL, NULL, 0), "create CQ");
	mr = must_have(ibv_reg_mr(pd, memory.region, REGION_BYTES, ENDPOINT_ACCESS), "register");
	qp = endpoint_create_qp(pd, cq, 1, 0);
	endpoint_connect(qp, &peer, strtoul(argv[2], NULL, 0));
	printf("ready %u %u %" PRIuPTR "\n", qp->qp_num, mr->rkey, (uintptr_t)memory.region);

	while (sigwaitinfo(&wake, NULL) < 0)
		;
	printf("inside %zu outside %zu text '%.*s'\n", count_changed(memory.region, REGION_BYTES),
	       count_changed(memory.before, sizeof(memory.before)) +
		       count_changed(memory.after, sizeof(memory.after)),
	       REGION_BYTES, memory.region);
	return 0;
}
