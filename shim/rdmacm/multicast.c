// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Multicast groups are not supported. */
#include "shim/rdmacm/cm.h"

int rdma_join_multicast(struct rdma_cm_id *id, struct sockaddr *addr, void *context)
{
	return cm_result(-EOPNOTSUPP);
}

int rdma_join_multicast_ex(struct rdma_cm_id *id, struct rdma_cm_join_mc_attr_ex *mc_join_attr,
			   void *context)
{
	return cm_result(-EOPNOTSUPP);
}

int rdma_leave_multicast(struct rdma_cm_id *id, struct sockaddr *addr)
{
	return cm_result(-EOPNOTSUPP);
}

void cm_multicast_leave_all(struct cm_id *id)
{
}
