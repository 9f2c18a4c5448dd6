/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The clock of the benchmark programs, and their way of handing a figure to the harness. */
#ifndef XR_BENCH_MEASURE_H
#define XR_BENCH_MEASURE_H

#include <stdint.h>
#include <stdio.h>
#include <time.h>

#include "xroce/base.h"

static inline uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * XR_SEC + now.tv_nsec;
}

static inline void report(const char *metric, double value, const char *unit)
{
	printf("%s %g %s\n", metric, value, unit);
}

#endif
