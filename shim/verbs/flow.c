// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "shim/verbs/flow.h"

/* verbs.h answers EOPNOTSUPP for the flow and counter verbs while their pointers are NULL. */
int xr_flow_open(struct xr_context *context)
{
	return 0;
}

void xr_flow_close(struct xr_context *context)
{
}

void xr_flow_describe(struct ibv_device_attr_ex *attr)
{
	attr->orig_attr.max_raw_ethy_qp = 0;
}

int xr_flow_qp_created(struct xr_verbs_qp *qp)
{
	return qp->ibv.qp_type == IBV_QPT_RAW_PACKET ? -EOPNOTSUPP : 0;
}

void xr_flow_qp_destroyed(struct xr_verbs_qp *qp)
{
}
