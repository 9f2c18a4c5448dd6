/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef XR_PROCESS_CLOCK_H
#define XR_PROCESS_CLOCK_H

#include <stdint.h>
#include <time.h>

#include "xroce/base.h"

static inline uint64_t xr_clock_read(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * XR_SEC + now.tv_nsec;
}

static inline struct timespec xr_timespec(uint64_t ns)
{
	return (struct timespec){ (time_t)(ns / XR_SEC), (long)(ns % XR_SEC) };
}

/* CLOCK_MONOTONIC, which is the clock of completion times. The simulator links its own. */
uint64_t xr_clock_ns(void);

#endif
