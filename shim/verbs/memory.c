// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Memory regions and windows. */
#include <sys/mman.h>
#include <unistd.h>

#include "engine/process/grant.h"
#include "engine/process/mapping.h"
#include "shim/interpose/signals.h"
#include "shim/interpose/unmapping.h"
#include "shim/verbs/domain.h"

#undef ibv_reg_mr
#undef ibv_reg_mr_iova

/* A window may grant writing where its region does not. */
#define WRITABLE                                                                       \
	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC | \
	 IBV_ACCESS_MW_BIND)

/* A larger region's pages come as they are used. A gigabyte of them takes most of a second. */
#define POPULATE_MAX (16 << 20)

struct region {
	struct xr_object object;
	struct ibv_mr ibv;
	struct xr_mr *core;
};

struct window {
	struct xr_object object;
	struct ibv_mw ibv;
	struct xr_mw *core;
};

#pragma weak xroce_preload_route_faults
#pragma weak xroce_preload_report_unmapping

__attribute__((constructor)) static void meet_preload(void)
{
	if (xroce_preload_route_faults)
		xroce_preload_route_faults(xr_fault_sigaction);
	if (xroce_preload_report_unmapping)
		xroce_preload_report_unmapping(xr_grant_revoke);
}

/* Keeps a grant that is there. On-demand paging needs none: the region follows its addresses. */
static int provide_grant(struct xr_mr_attr *attr, const struct xr_core *core)
{
	if (attr->access & IBV_ACCESS_ON_DEMAND) {
		attr->grant = NULL;
		return 0;
	}
	attr->grant =
		attr->grant ?: xr_grant_begin(attr->addr, attr->length, xr_core_accessors(core));
	return attr->grant ? 0 : -ENOMEM;
}

/* Fault the pages in, which fails just where pinning them would. */
static int populate(void *addr, size_t length, bool write)
{
	size_t offset = (uintptr_t)addr % getpagesize();

	if (length > UINTPTR_MAX - (uintptr_t)addr)
		return -EINVAL;
	if (length && madvise((char *)addr - offset, length + offset,
			      write ? MADV_POPULATE_WRITE : MADV_POPULATE_READ))
		return -EFAULT;
	return 0;
}

static int prepare_memory(const struct xr_mr_attr *attr)
{
	xr_fault_install();
	if (attr->access & IBV_ACCESS_ON_DEMAND)
		return 0;
	if (attr->length > POPULATE_MAX &&
	    xr_mapping_allows(attr->addr, attr->length, attr->access & WRITABLE))
		return 0;
	return populate(attr->addr, attr->length, attr->access & WRITABLE);
}

static int release_region(struct xr_object *object)
{
	struct region *mr = container_of(object, struct region, object);
	struct xr_engine *engine = object->context->engine;
	struct xr_grant *grant;
	int ret;

	xr_engine_lock(engine);
	grant = xr_mr_query(mr->core)->grant;
	ret = xr_mr_destroy(mr->core);
	xr_engine_unlock(engine);
	if (!ret)
		xr_grant_end(grant);
	return ret;
}

static const struct xr_object_type region_type = { XR_OBJECT_MR, sizeof(struct region),
						   release_region };

XR_EXPORT struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *addr, size_t length,
					  uint64_t iova, unsigned int access)
{
	struct xr_mr_attr attr = { xr_verbs_pd(pd)->core, addr, length, iova, access };
	struct xr_object *uses[XR_OBJECT_USES_MAX] = { xr_pd_object(pd) };
	struct xr_context *context = xr_context(pd->context);
	int ret = prepare_memory(&attr);
	struct xr_core *core;
	struct region *mr;

	if (ret)
		return xr_as_null(ret);
	mr = xr_object_create(context, &region_type, uses);
	if (!mr)
		return NULL;
	mr->ibv = (struct ibv_mr){ pd->context, pd, addr, length, mr->object.handle };

	core = xr_engine_lock(context->engine);
	ret = provide_grant(&attr, core) ?: xr_mr_create(&attr, &mr->core);
	if (!ret)
		mr->ibv.lkey = mr->ibv.rkey = xr_mr_key(mr->core);
	xr_engine_unlock(context->engine);
	if (!ret)
		return &mr->ibv;
	xr_grant_end(attr.grant);
	return xr_object_abandon(&mr->object, ret);
}

XR_EXPORT struct ibv_mr *ibv_reg_mr_iova(struct ibv_pd *pd, void *addr, size_t length,
					 uint64_t iova, int access)
{
	return ibv_reg_mr_iova2(pd, addr, length, iova, access);
}

XR_EXPORT struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *addr, size_t length, int access)
{
	return ibv_reg_mr_iova2(pd, addr, length, (uintptr_t)addr, access);
}

XR_EXPORT int ibv_dereg_mr(struct ibv_mr *mr)
{
	return xr_as_errno(xr_object_destroy(&container_of(mr, struct region, ibv)->object));
}

/* With the engine locked: what the region is, with the parts of wish that the flags name. */
static struct xr_mr_attr changed(const struct region *mr, int flags, const struct xr_mr_attr *wish)
{
	struct xr_mr_attr attr = *xr_mr_query(mr->core);

	if (flags & IBV_REREG_MR_CHANGE_PD)
		attr.pd = wish->pd;
	if (flags & IBV_REREG_MR_CHANGE_ACCESS)
		attr.access = wish->access;
	if (flags & IBV_REREG_MR_CHANGE_TRANSLATION)
		attr = (struct xr_mr_attr){ attr.pd, wish->addr, wish->length, wish->iova,
					    attr.access };
	return attr;
}

static int modify_region(struct region *mr, int flags, struct ibv_pd *pd,
			 const struct xr_mr_attr *wish)
{
	struct xr_engine *engine = mr->object.context->engine;
	const struct xr_core *core = xr_engine_lock(engine);
	struct xr_grant *before = xr_mr_query(mr->core)->grant;
	struct xr_mr_attr attr = changed(mr, flags, wish);
	const int ret = xr_engine_usable(engine)	   ?:
				provide_grant(&attr, core) ?:
							     xr_mr_modify(mr->core, &attr);

	if (attr.grant != before)
		xr_grant_end(ret ? attr.grant : before);
	if (!ret) {
		mr->ibv.addr = attr.addr;
		mr->ibv.length = attr.length;
	}
	if (!ret && flags & IBV_REREG_MR_CHANGE_PD) {
		mr->object.uses[0]->users--;
		mr->object.uses[0] = xr_pd_object(pd);
		mr->object.uses[0]->users++;
		mr->ibv.pd = pd;
	}
	xr_engine_unlock(engine);
	return ret;
}

/* The pages are faulted in with no lock held. */
static int reregister(struct region *mr, int flags, struct ibv_pd *pd, void *addr, size_t length,
		      int access)
{
	struct xr_mr_attr attr, wish = { NULL, addr, length, (uintptr_t)addr, access };
	struct xr_engine *engine = mr->object.context->engine;

	if (flags & IBV_REREG_MR_CHANGE_TRANSLATION && (!addr || !length))
		return -EINVAL;
	if (flags & IBV_REREG_MR_CHANGE_PD) {
		if (!pd || pd->context != mr->ibv.context)
			return -EINVAL;
		wish.pd = xr_verbs_pd(pd)->core;
	}
	xr_engine_lock(engine);
	attr = changed(mr, flags, &wish);
	xr_engine_unlock(engine);
	return prepare_memory(&attr) ?: modify_region(mr, flags, pd, &wish);
}

/* Every failure leaves the region as it was, which is what IBV_REREG_MR_ERR_INPUT promises. */
XR_EXPORT int ibv_rereg_mr(struct ibv_mr *mr, int flags, struct ibv_pd *pd, void *addr,
			   size_t length, int access)
{
	int ret = -EINVAL;

	if (flags && !(flags & ~IBV_REREG_MR_FLAGS_SUPPORTED) &&
	    (!access || (flags & IBV_REREG_MR_CHANGE_ACCESS)))
		ret = reregister(container_of(mr, struct region, ibv), flags, pd, addr, length,
				 access);
	return xr_as_errno(ret) ? IBV_REREG_MR_ERR_INPUT : 0;
}

static int prefetch(struct ibv_pd *pd, const struct ibv_sge *sge, enum ibv_advise_mr_advice advice)
{
	struct xr_engine *engine = xr_context(pd->context)->engine;
	bool write = advice == IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE;
	void *addr;

	addr = xr_mr_resolve(xr_engine_lock(engine), xr_verbs_pd(pd)->core, sge,
			     IBV_ACCESS_ON_DEMAND | (write ? IBV_ACCESS_LOCAL_WRITE : 0))
		       .at;
	xr_engine_unlock(engine);
	if (!addr)
		return -EFAULT;
	/* The process's page tables are the device's, so it already sees all that is present. */
	if (advice == IBV_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT)
		return 0;
	return populate(addr, sge->length, write);
}

static int advise_mr(struct ibv_pd *pd, enum ibv_advise_mr_advice advice, uint32_t flags,
		     struct ibv_sge *sg_list, uint32_t num_sge)
{
	int ret = xr_engine_usable(xr_context(pd->context)->engine);

	if ((unsigned int)advice > IBV_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT)
		return xr_as_errno(-EOPNOTSUPP);
	if ((flags & ~IBV_ADVISE_MR_FLAG_FLUSH) || !num_sge)
		return xr_as_errno(-EINVAL);
	for (uint32_t i = 0; i < num_sge && !ret; i++)
		ret = prefetch(pd, &sg_list[i], advice);
	return xr_as_errno(ret);
}

static int release_window(struct xr_object *object)
{
	struct xr_engine *engine = object->context->engine;

	xr_engine_lock(engine);
	xr_mw_destroy(container_of(object, struct window, object)->core);
	xr_engine_unlock(engine);
	return 0;
}

static const struct xr_object_type window_type = { XR_OBJECT_MW, sizeof(struct window),
						   release_window };

static struct ibv_mw *alloc_mw(struct ibv_pd *pd, enum ibv_mw_type type)
{
	struct xr_object *uses[XR_OBJECT_USES_MAX] = { xr_pd_object(pd) };
	struct xr_context *context = xr_context(pd->context);
	struct window *mw = xr_object_create(context, &window_type, uses);
	int ret;

	if (!mw)
		return NULL;
	mw->ibv = (struct ibv_mw){ pd->context, pd, .handle = mw->object.handle, .type = type };

	xr_engine_lock(context->engine);
	/* Any QP of the domain may bind it while another uses it. */
	xr_engine_unite(context->engine);
	ret = xr_mw_create(xr_verbs_pd(pd)->core, type, &mw->core);
	if (!ret)
		mw->ibv.rkey = xr_mw_key(mw->core);
	xr_engine_unlock(context->engine);
	return ret ? xr_object_abandon(&mw->object, ret) : &mw->ibv;
}

static int dealloc_mw(struct ibv_mw *mw)
{
	return xr_as_errno(xr_object_destroy(&container_of(mw, struct window, ibv)->object));
}

/* For type 1, whose next key is ours to choose. */
static int bind_mw(struct ibv_qp *qp, struct ibv_mw *mw, struct ibv_mw_bind *bind)
{
	struct ibv_send_wr *bad, wr = {
		.wr_id = bind->wr_id,
		.opcode = IBV_WR_BIND_MW,
		.send_flags = bind->send_flags,
		.bind_mw = { mw, ibv_inc_rkey(mw->rkey), bind->bind_info },
	};
	int error = ibv_post_send(qp, &wr, &bad);

	if (!error)
		mw->rkey = wr.bind_mw.rkey;
	return error;
}

void xr_memory_set_ops(struct verbs_context *verbs)
{
	verbs->context.ops.alloc_mw = alloc_mw;
	verbs->context.ops.dealloc_mw = dealloc_mw;
	verbs->context.ops.bind_mw = bind_mw;
	verbs->advise_mr = advise_mr;
}
