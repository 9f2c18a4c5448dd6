// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* regions COUNT: the time and memory that it takes to hold so many at once. */
#include <err.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "selftests/bench/endpoint.h"
#include "selftests/bench/measure.h"

static double peak_bytes(void)
{
	struct rusage usage;

	must_succeed(getrusage(RUSAGE_SELF, &usage), "getrusage");
	return usage.ru_maxrss * 1024.0;
}

int main(int argc, char **argv)
{
	static char memory[4096];
	const size_t count = argc == 2 ? strtoul(argv[1], NULL, 10) : 0;
	struct ibv_mr **regions;
	struct ibv_pd *pd;
	uint64_t start;

	if (!count)
		errx(2, "usage: regions COUNT");
	pd = endpoint_open();
	regions = must_have(calloc(count, sizeof(struct ibv_mr *)), "allocate");

	start = now_ns();
	for (size_t i = 0; i < count; i++)
		regions[i] = must_have(ibv_reg_mr(pd, memory, sizeof(memory), ENDPOINT_ACCESS),
				       "register");
	for (size_t i = 0; i < count; i++)
		must_succeed(ibv_dereg_mr(regions[i]), "deregister");
	report("time", (now_ns() - start) / 1e6, "ms");
	report("memory", peak_bytes() / (1 << 20), "MiB");
	free(regions);
	return 0;
}
