// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "shim/verbs/mcast.h"

int xr_mcast_open(struct xr_context *context)
{
	return 0;
}

void xr_mcast_close(struct xr_context *context)
{
}

void xr_mcast_describe(struct ibv_device_attr_ex *attr)
{
	attr->orig_attr.max_mcast_grp = 0;
}

XR_EXPORT int ibv_attach_mcast(struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid)
{
	return xr_as_errno(-EOPNOTSUPP);
}

XR_EXPORT int ibv_detach_mcast(struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid)
{
	return xr_as_errno(-EOPNOTSUPP);
}
