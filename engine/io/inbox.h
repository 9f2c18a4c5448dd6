/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The process's side of xroce/inbox.h. */
#ifndef XR_IO_INBOX_H
#define XR_IO_INBOX_H

#include "engine/io/engine.h"

/*
 * See to it that the engine, which must have made a QP, has an inbox and receives from it. It lasts
 * as long as the engine, through restarts of the daemon. error is as for xr_engine_call().
 */
int xr_inbox_open(struct xr_engine *engine, char *error);

#endif
