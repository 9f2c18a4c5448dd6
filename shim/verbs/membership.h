/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * What a process holds of the groups of one device, whichever context it went through. This is kept
 * to tell a new daemon. Calls return 0 or a negative errno, and are made without the engine's lock.
 */
#ifndef XR_SHIM_VERBS_MEMBERSHIP_H
#define XR_SHIM_VERBS_MEMBERSHIP_H

#include "engine/io/engine.h"
#include "xroce/ctl_sa.h"

struct xr_context_mcast;

/* One for each engine. Each get needs a put. */
int xr_memberships_get(struct xr_engine *engine, struct xr_context_mcast **memberships);
void xr_memberships_put(struct xr_context_mcast *memberships);

/* As xroce_sa_query() in shim/verbs/sa.h. */
int xr_memberships_query(struct xr_context_mcast *memberships, const struct xr_sa_query *query,
			 struct xr_sa_answer *answer);

/* Set qp and mgid. */
struct xr_attachment {
	struct xr_qp *qp;
	union xr_gid mgid;
	LIST_ENTRY(xr_attachment) entry;
};

/* -EEXIST if the QP is attached already. */
int xr_memberships_attach(struct xr_context_mcast *memberships, struct xr_attachment *attachment);

/* Returns what was attached, which is the caller's again, or NULL. */
struct xr_attachment *xr_memberships_detach(struct xr_context_mcast *memberships, struct xr_qp *qp,
					    const union xr_gid *mgid);

#endif
