// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* objects PEER-GID: the time and memory that a device, a QP and a memory region take. */
#include <arpa/inet.h>
#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "selftests/bench/endpoint.h"
#include "selftests/bench/measure.h"

#define QPS 10000
#define REGIONS 10000
#define ABSENT_QPN 2
#define SETTLE_US 300000

/* The kernel fills a shared mapping's pages without this process touching them. */
static size_t resident_shared(char *start, size_t len)
{
	size_t page = getpagesize(), pages = len / page, resident = 0;
	unsigned char *present = must_have(malloc(pages), "allocate");

	must_succeed(mincore(start, len, present), "mincore");
	for (size_t i = 0; i < pages; i++)
		resident += present[i] & 1;
	free(present);
	return resident * page;
}

static double resident_bytes(void)
{
	FILE *maps = must_have(fopen("/proc/self/smaps", "re"), "smaps");
	bool shared = false;
	char line[512], mode[5];
	void *start, *end;
	size_t total = 0;

	while (fgets(line, sizeof(line), maps)) {
		if (sscanf(line, "%p-%p %4s", &start, &end, mode) == 3) {
			shared = mode[3] == 's';
			if (shared)
				total += resident_shared(start, (char *)end - (char *)start);
		} else if (!shared && !strncmp(line, "Rss:", strlen("Rss:"))) {
			total += strtoul(line + strlen("Rss:"), NULL, 10) * 1024;
		}
	}
	fclose(maps);
	return total;
}

static double us_each(uint64_t start, unsigned int count)
{
	return (now_ns() - start) / 1e3 / count;
}

/* A process has all its rings only once it has sent something. Nobody needs to answer. */
static void first_traffic(struct ibv_qp *qp, const union ibv_gid *peer)
{
	struct ibv_send_wr wr = { .opcode = IBV_WR_RDMA_WRITE }, *bad;

	endpoint_connect(qp, peer, ABSENT_QPN);
	must_succeed(ibv_post_send(qp, &wr, &bad), "post");
	usleep(SETTLE_US);
}

/* Of each of so many connected QPs, whose queues hold depth requests. */
static double qp_kib(struct ibv_pd *pd, struct ibv_cq *cq, const union ibv_gid *peer,
		     uint32_t depth)
{
	double before = resident_bytes();

	for (int i = 0; i < QPS; i++)
		endpoint_connect(endpoint_create_qp(pd, cq, depth, 0), peer, ABSENT_QPN);
	return (resident_bytes() - before) / QPS / 1024;
}

/* What does not grow with the queues' depth is the QP's own. */
static void weigh_qps(struct ibv_pd *pd, struct ibv_cq *cq, const union ibv_gid *peer)
{
	double one = qp_kib(pd, cq, peer, 1), two = qp_kib(pd, cq, peer, 2);

	report("small-qp", one, "KiB");
	report("idle-qp", one - (two - one), "KiB");
}

static void time_qps(struct ibv_pd *pd, struct ibv_cq *cq, const union ibv_gid *peer)
{
	static struct ibv_qp *qps[QPS];
	uint64_t start = now_ns();

	for (int i = 0; i < QPS; i++)
		qps[i] = endpoint_create_qp(pd, cq, 1, 0);
	report("create-qp", us_each(start, QPS), "us");

	start = now_ns();
	for (int i = 0; i < QPS; i++)
		endpoint_connect(qps[i], peer, ABSENT_QPN);
	report("connect-qp", us_each(start, QPS), "us");

	start = now_ns();
	for (int i = 0; i < QPS; i++)
		must_succeed(ibv_destroy_qp(qps[i]), "destroy QP");
	report("destroy-qp", us_each(start, QPS), "us");
}

static void time_regions(struct ibv_pd *pd, const char *metric, size_t len, unsigned int count)
{
	void *memory = must_have(calloc(1, len), "allocate");
	uint64_t start = now_ns();

	for (unsigned int i = 0; i < count; i++) {
		struct ibv_mr *mr =
			must_have(ibv_reg_mr(pd, memory, len, ENDPOINT_ACCESS), "register");

		must_succeed(ibv_dereg_mr(mr), "deregister");
	}
	report(metric, us_each(start, count), "us");
	free(memory);
}

int main(int argc, char **argv)
{
	union ibv_gid peer;
	struct ibv_pd *pd;
	struct ibv_cq *cq;
	struct ibv_qp *qp;
	uint64_t start;

	if (argc != 2 || inet_pton(AF_INET6, argv[1], &peer) != 1)
		errx(2, "usage: objects PEER-GID");

	start = now_ns();
	pd = endpoint_open();
	report("open-device", us_each(start, 1), "us");

	start = now_ns();
	cq = must_have(ibv_create_cq(pd->context, 16, NULL, NULL, 0), "create CQ");
	qp = endpoint_create_qp(pd, cq, 1, 0);
	report("first-qp", us_each(start, 1), "us");
	first_traffic(qp, &peer);
	report("process", resident_bytes() / (1 << 20), "MiB");

	weigh_qps(pd, cq, &peer);
	time_qps(pd, cq, &peer);
	time_regions(pd, "register-4KiB", 4 << 10, REGIONS);
	time_regions(pd, "register-1GiB", 1 << 30, 3);
	return 0;
}
