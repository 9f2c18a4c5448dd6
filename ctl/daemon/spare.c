// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "ctl/daemon/spare.h"

/* Processes start in bursts and then connect, and neither should have to wait for a spare. */
#define DELAY XR_SEC

static int make(sd_event_source *timer, uint64_t usec, void *data)
{
	struct xr_spare *spare = data;

	spare->ready = spare->ready || !spare->make(&spare->sockets);
	return 0;
}

void xr_spare_order(struct xr_spare *spare)
{
	if (!spare->timer && xr_timer_create(&spare->timer, make, spare))
		return;
	sd_event_source_set_priority(spare->timer, SD_EVENT_PRIORITY_IDLE);
	xr_timer_set(spare->timer, xr_loop_now() + DELAY);
}

bool xr_spare_take(struct xr_spare *spare, struct xr_sockets *sockets)
{
	if (!spare->ready)
		return false;
	*sockets = spare->sockets;
	spare->ready = false;
	return true;
}

void xr_spare_drop(struct xr_spare *spare)
{
	if (spare->ready)
		xr_sockets_close(&spare->sockets);
	spare->ready = false;
	spare->timer = sd_event_source_disable_unref(spare->timer);
}
