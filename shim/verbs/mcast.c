// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "shim/verbs/mcast.h"

#include "shim/verbs/membership.h"
#include "shim/verbs/sa.h"

struct attachment {
	struct xr_object object;
	struct xr_attachment core;
	bool detached;
};

int xr_mcast_open(struct xr_context *context)
{
	return xr_memberships_get(context->engine, &context->mcast);
}

void xr_mcast_close(struct xr_context *context)
{
	xr_memberships_put(context->mcast);
}

void xr_mcast_describe(struct ibv_device_attr_ex *attr)
{
	attr->orig_attr.max_mcast_grp = XR_GROUPS_PER_USER;
	attr->orig_attr.max_mcast_qp_attach = XR_MAX_QP;
	attr->orig_attr.max_total_mcast_qp_attach = INT32_MAX;
}

int xroce_sa_query(struct ibv_context *context, const struct xr_sa_query *query,
		   struct xr_sa_answer *answer)
{
	return xr_memberships_query(xr_context(context)->mcast, query, answer);
}

static int release_attachment(struct xr_object *object)
{
	struct attachment *attachment = container_of(object, struct attachment, object);

	if (!attachment->detached)
		xr_memberships_detach(object->context->mcast, attachment->core.qp,
				      &attachment->core.mgid);
	return 0;
}

static const struct xr_object_type attachment_type = { XR_OBJECT_ATTACHMENT,
						       sizeof(struct attachment),
						       release_attachment };

/* RoCE has no LIDs, so any will do. A QP that is attached twice is attached once. */
XR_EXPORT int ibv_attach_mcast(struct ibv_qp *ibv, const union ibv_gid *gid, uint16_t lid)
{
	struct xr_context *context = xr_context(ibv->context);
	struct xr_verbs_qp *qp = xr_verbs_qp(ibv);
	struct xr_object *uses[XR_OBJECT_USES_MAX] = { &qp->object };
	struct attachment *attachment;
	int ret;

	if (!gid || ibv->qp_type != IBV_QPT_UD)
		return xr_as_errno(-EINVAL);
	attachment = xr_object_create(context, &attachment_type, uses);
	if (!attachment)
		return errno;
	attachment->core = (struct xr_attachment){ qp->core, xr_sa_gid(gid) };
	ret = xr_memberships_attach(context->mcast, &attachment->core);
	if (ret)
		xr_object_abandon(&attachment->object, ret);
	return xr_as_errno(ret == -EEXIST ? 0 : ret);
}

XR_EXPORT int ibv_detach_mcast(struct ibv_qp *ibv, const union ibv_gid *gid, uint16_t lid)
{
	const union xr_gid mgid = gid ? xr_sa_gid(gid) : (union xr_gid){};
	struct xr_attachment *core = xr_memberships_detach(xr_context(ibv->context)->mcast,
							   xr_verbs_qp(ibv)->core, &mgid);
	struct attachment *attachment;

	if (!core)
		return xr_as_errno(-EINVAL);
	attachment = container_of(core, struct attachment, core);
	attachment->detached = true;
	return xr_as_errno(xr_object_destroy(&attachment->object));
}
