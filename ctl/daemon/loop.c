// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "ctl/daemon/loop.h"

#include <stdarg.h>
#include <stdio.h>

#include "engine/process/clock.h"
#include "xroce/base.h"

sd_event *xr_loop;

uint64_t xr_loop_now(void)
{
	return xr_clock_read(CLOCK_MONOTONIC);
}

int xr_timer_create(sd_event_source **timer, sd_event_time_handler_t expired, void *data)
{
	int status =
		sd_event_add_time(xr_loop, timer, CLOCK_MONOTONIC, UINT64_MAX, 1, expired, data);

	return status < 0 ? status : 0;
}

void xr_timer_set(sd_event_source *timer, uint64_t when)
{
	sd_event_source_set_time(timer,
				 when == XR_NEVER ? UINT64_MAX : DIV_ROUND_UP(when, XR_USEC));
	sd_event_source_set_enabled(timer, when == XR_NEVER ? SD_EVENT_OFF : SD_EVENT_ONESHOT);
}

void xr_log(const char *format, ...)
{
	char line[512];
	va_list args;

	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	fprintf(stderr, "xroced: %s\n", line);
}
