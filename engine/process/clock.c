// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "engine/process/clock.h"

uint64_t xr_clock_ns(void)
{
	return xr_clock_read(CLOCK_MONOTONIC);
}
