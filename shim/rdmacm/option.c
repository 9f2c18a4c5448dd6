// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "shim/rdmacm/cm.h"

#define ACK_TIMEOUT_MAX 31

static void set_flag(struct cm_id *id, uint16_t flag, const void *value)
{
	int on;

	memcpy(&on, value, sizeof(on));
	id->flags = on ? id->flags | flag : id->flags & ~flag;
}

static int set_tos(struct cm_id *id, const void *value)
{
	id->tos = *(const uint8_t *)value;
	return 0;
}

static int set_reuseaddr(struct cm_id *id, const void *value)
{
	if (id->state == ID_LISTENING)
		return -EINVAL;
	set_flag(id, XR_CM_REUSEADDR, value);
	return 0;
}

static int set_afonly(struct cm_id *id, const void *value)
{
	if (id->state > ID_BOUND)
		return -EINVAL;
	set_flag(id, XR_CM_AFONLY, value);
	id->afonly_set = true;
	return 0;
}

static int set_ack_timeout(struct cm_id *id, const void *value)
{
	if (id->rdma.qp_type != IBV_QPT_RC || *(const uint8_t *)value > ACK_TIMEOUT_MAX)
		return -EINVAL;
	id->ack_timeout = *(const uint8_t *)value;
	id->ack_timeout_set = true;
	return 0;
}

static const struct {
	int (*set)(struct cm_id *id, const void *value);
	size_t len;
} id_options[] = {
	[RDMA_OPTION_ID_TOS] = { set_tos, sizeof(uint8_t) },
	[RDMA_OPTION_ID_REUSEADDR] = { set_reuseaddr, sizeof(int) },
	[RDMA_OPTION_ID_AFONLY] = { set_afonly, sizeof(int) },
	[RDMA_OPTION_ID_ACK_TIMEOUT] = { set_ack_timeout, sizeof(uint8_t) },
};

static int set_locked(struct cm_id *id, int level, int name, const void *value, size_t len)
{
	if (!value)
		return -EINVAL;
	if (level == RDMA_OPTION_ID && (size_t)name < ARRAY_SIZE(id_options))
		return len == id_options[name].len ? id_options[name].set(id, value) : -EINVAL;
	if (level != RDMA_OPTION_IB || name != RDMA_OPTION_IB_PATH)
		return -ENOSYS;
	if (len % sizeof(struct ibv_path_data))
		return -EINVAL;
	return cm_id_set_path(id, value, len / sizeof(struct ibv_path_data));
}

int rdma_set_option(struct rdma_cm_id *id, int level, int optname, void *optval, size_t optlen)
{
	int err;

	cm_lock();
	err = set_locked(cm_id_of(id), level, optname, optval, optlen);
	cm_unlock();
	return cm_result(err);
}

/* Our QPs have no enhanced options, but what a program that manages its own sets is carried. */
int rdma_set_local_ece(struct rdma_cm_id *id, struct ibv_ece *ece)
{
	if (!id || id->qp || !ece || !ece->vendor_id || ece->comp_mask)
		return cm_result(-EINVAL);
	cm_lock();
	cm_id_of(id)->ours.ece = *ece;
	cm_unlock();
	return 0;
}

int rdma_get_remote_ece(struct rdma_cm_id *id, struct ibv_ece *ece)
{
	if (!id || id->qp || !ece)
		return cm_result(-EINVAL);
	cm_lock();
	*ece = cm_id_of(id)->theirs.ece;
	cm_unlock();
	return 0;
}
