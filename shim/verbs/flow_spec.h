/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* From the attributes of ibv_create_flow() to a rule. */
#ifndef XR_SHIM_VERBS_FLOW_SPEC_H
#define XR_SHIM_VERBS_FLOW_SPEC_H

#include <infiniband/verbs.h>

#include "xroce/flow.h"

struct xr_flow_wish {
	struct xr_flow_rule rule; /* but for its QPN */
	struct ibv_counters *counters;
};

/* -EINVAL or -EOPNOTSUPP. Whether the rule makes sense as a whole is for the daemon to say. */
int xr_flow_translate(const struct ibv_flow_attr *attr, struct xr_flow_wish *wish);

#endif
