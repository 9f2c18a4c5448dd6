/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* How other services follow the connection manager. */
#ifndef XROCED_CM_WATCH_H
#define XROCED_CM_WATCH_H

#include <rdma/rdma_cma.h>
#include <sys/queue.h>

#include "xroce/ctl_cm.h"

struct cm_watcher {
	/* An event on its way to a client, as in struct rdma_cm_event. Must not call the CM. */
	void (*event)(struct cm_watcher *watcher, const struct xr_cm_id_info *id,
		      enum rdma_cm_event_type type, int status);
	LIST_ENTRY(cm_watcher) link;
};

void cm_watch(struct cm_watcher *watcher);
void cm_unwatch(struct cm_watcher *watcher);

#endif
