/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Flow rules, their counters, and raw packet QPs. A rule is an object of kind XR_OBJECT_FLOW.
 * None of these calls is made with the lock held.
 */
#ifndef XR_SHIM_VERBS_FLOW_H
#define XR_SHIM_VERBS_FLOW_H

#include "shim/verbs/queues.h"

/* Set up context->flows and the verbs in context->verbs. By the close, every object has gone. */
int xr_flow_open(struct xr_context *context);
void xr_flow_close(struct xr_context *context);

/* Add the capabilities of flow steering to the device's attributes. */
void xr_flow_describe(struct ibv_device_attr_ex *attr);

/* A QP of any type has its core QP and its number: set up qp->raw, or refuse it. */
int xr_flow_qp_created(struct xr_verbs_qp *qp);

/* Its core QP has gone. This also follows a refusal. */
void xr_flow_qp_destroyed(struct xr_verbs_qp *qp);

#endif
