// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Preloaded into perftest by tests that ignore its figures. For each size it spins on
 * gettimeofday() for half a second, to measure the processor's clock. xroce never calls that.
 */
#include <sys/time.h>
#include <time.h>

#include "xroce/base.h"

#define SPEED 20

__attribute__((visibility("default"))) int gettimeofday(struct timeval *restrict tv,
							void *restrict tz)
{
	struct timespec now;
	__u64 us;

	clock_gettime(CLOCK_MONOTONIC, &now);
	us = (now.tv_sec * XR_SEC + now.tv_nsec) / (XR_USEC / SPEED);
	*tv = (struct timeval){ (time_t)(us / 1000000), (suseconds_t)(us % 1000000) };
	return 0;
}
