// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Protection, parent and thread domains. */
#include "shim/verbs/domain.h"

#define PARENT_DOMAIN_MASK \
	(IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS | IBV_PARENT_DOMAIN_INIT_ATTR_PD_CONTEXT)

struct thread_domain {
	struct xr_object object;
	struct ibv_td ibv;
};

static int release_pd(struct xr_object *object)
{
	struct xr_engine *engine = object->context->engine;
	int ret;

	xr_engine_lock(engine);
	ret = xr_pd_destroy(container_of(object, struct xr_verbs_pd, object)->core);
	xr_engine_unlock(engine);
	return ret;
}

static const struct xr_object_type pd_type = { XR_OBJECT_PD, sizeof(struct xr_verbs_pd),
					       release_pd };
static const struct xr_object_type parent_type = { XR_OBJECT_PARENT_DOMAIN,
						   sizeof(struct xr_verbs_pd) };
static const struct xr_object_type td_type = { XR_OBJECT_TD, sizeof(struct thread_domain) };

XR_EXPORT struct ibv_pd *ibv_alloc_pd(struct ibv_context *ibv)
{
	struct xr_context *context = xr_context(ibv);
	struct xr_verbs_pd *pd = xr_object_create(context, &pd_type, NULL);
	int ret;

	if (!pd)
		return NULL;
	ret = xr_pd_create(xr_engine_lock(context->engine), &pd->core);
	xr_engine_unlock(context->engine);
	if (ret)
		return xr_object_abandon(&pd->object, ret);
	pd->ibv = (struct ibv_pd){ ibv, pd->object.handle };
	return &pd->ibv;
}

XR_EXPORT int ibv_dealloc_pd(struct ibv_pd *pd)
{
	return xr_as_errno(xr_object_destroy(xr_pd_object(pd)));
}

static struct xr_object *td_object(struct ibv_td *td)
{
	return td ? &container_of(td, struct thread_domain, ibv)->object : NULL;
}

static struct ibv_td *alloc_td(struct ibv_context *context, struct ibv_td_init_attr *attr)
{
	struct thread_domain *td;

	if (attr->comp_mask)
		return xr_as_null(-EINVAL);
	td = xr_object_create(xr_context(context), &td_type, NULL);
	if (!td)
		return NULL;
	td->ibv.context = context;
	return &td->ibv;
}

static int dealloc_td(struct ibv_td *td)
{
	return xr_as_errno(xr_object_destroy(td_object(td)));
}

static struct ibv_pd *alloc_parent_domain(struct ibv_context *context,
					  struct ibv_parent_domain_init_attr *attr)
{
	struct xr_object *uses[XR_OBJECT_USES_MAX] = { xr_pd_object(attr->pd),
						       td_object(attr->td) };
	bool allocates = attr->comp_mask & IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS;
	struct xr_verbs_pd *pd;

	if (!attr->pd || (attr->comp_mask & ~PARENT_DOMAIN_MASK) ||
	    (allocates && (!attr->alloc || !attr->free)))
		return xr_as_null(-EINVAL);
	pd = xr_object_create(xr_context(context), &parent_type, uses);
	if (!pd)
		return NULL;
	pd->ibv = *attr->pd;
	pd->core = xr_verbs_pd(attr->pd)->core;
	pd->parent.td = attr->td;
	if (allocates) {
		pd->parent.alloc = attr->alloc;
		pd->parent.free = attr->free;
	}
	if (attr->comp_mask & IBV_PARENT_DOMAIN_INIT_ATTR_PD_CONTEXT)
		pd->parent.pd_context = attr->pd_context;
	return &pd->ibv;
}

void xr_domain_set_ops(struct verbs_context *verbs)
{
	verbs->alloc_td = alloc_td;
	verbs->dealloc_td = dealloc_td;
	verbs->alloc_parent_domain = alloc_parent_domain;
}
