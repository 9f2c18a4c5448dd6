/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The subnet administrator, for the libraries that are built with libibverbs. */
#ifndef XR_SHIM_VERBS_SA_H
#define XR_SHIM_VERBS_SA_H

#include "shim/verbs/private.h"
#include "xroce/ctl_sa.h"

/*
 * Ask, and wait for the answer. Returns answer->error: a daemon that cannot be reached is a refusal
 * too, with the status "busy". Joins are the process's, and are made again for a new daemon.
 * ClassPortInfo is asked for once, and again only after a new daemon or a change to the port.
 */
__attribute__((visibility("default"))) int xroce_sa_query(struct ibv_context *context,
							  const struct xr_sa_query *query,
							  struct xr_sa_answer *answer);

#endif
