/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The process's side of xroce/inbox.h. */
#ifndef XR_IO_INBOX_H
#define XR_IO_INBOX_H

#include "engine/io/engine.h"
#include "engine/io/spread.h"

/*
 * See to it that the engine, which must have made a QP, has an inbox and receives from it. It lasts
 * as long as the engine, through restarts of the daemon. error is as for xr_engine_call().
 */
int xr_inbox_open(struct xr_engine *engine, char *error);

/* With the lock held. Adding needs an open inbox. Removing what is not there does nothing. */
int xr_inbox_add_spread(struct xr_engine *engine, struct xr_spread *spread);
void xr_inbox_remove_spread(struct xr_engine *engine, struct xr_spread *spread);

#endif
