/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Protection domains, and parent domains, which are further names for one. */
#ifndef XR_SHIM_VERBS_DOMAIN_H
#define XR_SHIM_VERBS_DOMAIN_H

#include "shim/verbs/context.h"

struct xr_verbs_pd {
	struct xr_object object;
	struct ibv_pd ibv;
	struct xr_pd *core;
	struct ibv_parent_domain_init_attr parent; /* zero in a protection domain */
};

static inline struct xr_verbs_pd *xr_verbs_pd(struct ibv_pd *pd)
{
	return container_of(pd, struct xr_verbs_pd, ibv);
}

static inline struct xr_object *xr_pd_object(struct ibv_pd *pd)
{
	return pd ? &xr_verbs_pd(pd)->object : NULL;
}

/* Whether the application has promised that one thread at a time uses the domain's queues. */
static inline bool xr_pd_is_single_threaded(struct ibv_pd *pd)
{
	return pd && xr_verbs_pd(pd)->parent.td;
}

#endif
