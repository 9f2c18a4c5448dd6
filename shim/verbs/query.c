// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The attributes of a device and its port, and the GID and P_Key tables. */
#include <limits.h>
#include <unistd.h>

#include "engine/process/clock.h"
#include "shim/verbs/flow.h"
#include "shim/verbs/mcast.h"
#include "shim/verbs/private.h"
#include "shim/verbs/rss.h"
#include "shim/verbs/undeclared.h"

#undef ibv_query_port

#define DEVICE_CAPS                                                                                \
	(IBV_DEVICE_CURR_QP_STATE_MOD | IBV_DEVICE_PORT_ACTIVE_EVENT | IBV_DEVICE_SYS_IMAGE_GUID | \
	 IBV_DEVICE_RC_RNR_NAK_GEN | IBV_DEVICE_SRQ_RESIZE | IBV_DEVICE_MEM_WINDOW |               \
	 IBV_DEVICE_MEM_WINDOW_TYPE_2B | IBV_DEVICE_MEM_MGT_EXTENSIONS)

#define ODP_MESSAGES (IBV_ODP_SUPPORT_SEND | IBV_ODP_SUPPORT_RECV | IBV_ODP_SUPPORT_SRQ_RECV)

#define ACK_DELAY 12		 /* 4.096 us << 12 is 17 ms: the responder is a thread */
#define SYSFS_GID_TYPE_ROCE_V2 1 /* ibv_query_gid_type() has an enumeration of its own */

/* A caller's struct may be older or newer than ours. */
static void copy_out(void *to, size_t to_size, const void *from, size_t from_size)
{
	memset(to, 0, to_size);
	memcpy(to, from, to_size < from_size ? to_size : from_size);
}

static struct ibv_device_attr basic_attributes(__be64 guid)
{
	return (struct ibv_device_attr){
		.fw_ver = XR_FIRMWARE,
		.node_guid = guid,
		.sys_image_guid = guid,
		.max_mr_size = UINT64_MAX,
		.page_size_cap = -(uint64_t)getpagesize(),
		.vendor_id = XR_VENDOR_ID,
		.max_qp = XR_MAX_QP,
		.max_qp_wr = XR_MAX_WR,
		.device_cap_flags = DEVICE_CAPS,
		.max_sge = XR_MAX_SGE,
		.max_sge_rd = XR_MAX_SGE,
		.max_cq = XR_MAX_CQ,
		.max_cqe = XR_MAX_CQE,
		.max_mr = XR_MAX_MR,
		.max_pd = XR_MAX_PD,
		.max_qp_rd_atom = XR_MAX_RD_ATOMIC,
		.max_res_rd_atom = XR_MAX_RD_ATOMIC * XR_MAX_QP,
		.max_qp_init_rd_atom = XR_MAX_RD_ATOMIC,
		.atomic_cap = IBV_ATOMIC_GLOB,
		.max_mw = XR_MAX_MW,
		.max_ah = INT_MAX,
		.max_srq = XR_MAX_SRQ,
		.max_srq_wr = XR_MAX_WR,
		.max_srq_sge = XR_MAX_SGE,
		.max_pkeys = 1,
		.local_ca_ack_delay = ACK_DELAY,
		.phys_port_cnt = 1,
	};
}

static int query_device_ex(struct ibv_context *context,
			   const struct ibv_query_device_ex_input *input,
			   struct ibv_device_attr_ex *out, size_t size)
{
	struct ibv_device_attr_ex attr = {
		.odp_caps.general_caps = IBV_ODP_SUPPORT | IBV_ODP_SUPPORT_IMPLICIT,
		.odp_caps.per_transport_caps = {
			.rc_odp_caps = ODP_MESSAGES | IBV_ODP_SUPPORT_WRITE | IBV_ODP_SUPPORT_READ |
				       IBV_ODP_SUPPORT_ATOMIC,
			.uc_odp_caps = ODP_MESSAGES | IBV_ODP_SUPPORT_WRITE,
			.ud_odp_caps = ODP_MESSAGES,
		},
		.completion_timestamp_mask = UINT64_MAX,
		.hca_core_clock = XR_SEC / 1000, /* in kHz, so a tick is a nanosecond */
		.phys_port_cnt_ex = 1,
	};
	struct xr_device_info info;
	int ret = input && input->comp_mask ? -EINVAL : xroce_device_info(context, &info);

	if (ret)
		return xr_as_errno(ret);
	attr.orig_attr = basic_attributes(info.guid);
	xr_mcast_describe(&attr);
	if (!(info.flags & XR_DEVICE_PRIVATE)) {
		xr_flow_describe(&attr);
		xr_rss_describe(&attr);
	}
	attr.device_cap_flags_ex |= attr.orig_attr.device_cap_flags;
	copy_out(out, size, &attr, sizeof(attr));
	return 0;
}

XR_EXPORT int ibv_query_device(struct ibv_context *context, struct ibv_device_attr *attr)
{
	return query_device_ex(context, NULL, (struct ibv_device_attr_ex *)attr, sizeof(*attr));
}

static int query_rt_values(struct ibv_context *context, struct ibv_values_ex *values)
{
	uint64_t now = xr_clock_ns();

	if (values->comp_mask & ~IBV_VALUES_MASK_RAW_CLOCK)
		return xr_as_errno(-EINVAL);
	if (values->comp_mask)
		values->raw_clock = xr_timespec(now);
	return 0;
}

static int port_info(struct ibv_context *context, uint32_t port_num, struct xr_device_info *info)
{
	return port_num == XR_PORT_NUM ? xroce_device_info(context, info) : -EINVAL;
}

static struct ibv_port_attr port_attributes(const struct xr_device_info *info)
{
	const struct xr_link_rate *rate = xr_link_rate(info->speed_mbps);
	bool up = info->flags & XR_DEVICE_PORT_UP;

	return (struct ibv_port_attr){
		.state = up ? IBV_PORT_ACTIVE : IBV_PORT_DOWN,
		.max_mtu = IBV_MTU_4096,
		.active_mtu = xr_path_mtu_for(info->link_mtu) ?: IBV_MTU_256,
		.gid_tbl_len = XR_GIDS_MAX,
		.port_cap_flags = XR_PORT_CAPABILITIES,
		.max_msg_sz = XR_MAX_MESSAGE,
		.pkey_tbl_len = 1,
		.max_vl_num = 1,
		.active_width = rate->width,
		.active_speed = rate->speed,
		.phys_state = up ? XR_PHYS_STATE_LINK_UP : XR_PHYS_STATE_DISABLED,
		.link_layer = IBV_LINK_LAYER_ETHERNET,
		.flags = IBV_QPF_GRH_REQUIRED,
	};
}

static int query_port(struct ibv_context *context, uint8_t port_num, struct ibv_port_attr *out,
		      size_t size)
{
	struct xr_device_info info;
	struct ibv_port_attr attr;
	int ret = port_info(context, port_num, &info);

	if (ret)
		return xr_as_errno(ret);
	attr = port_attributes(&info);
	copy_out(out, size, &attr, sizeof(attr));
	return 0;
}

XR_EXPORT int ibv_query_port(struct ibv_context *context, uint8_t port_num,
			     struct _compat_ibv_port_attr *attr)
{
	return query_port(context, port_num, (struct ibv_port_attr *)attr,
			  offsetof(struct ibv_port_attr, port_cap_flags2));
}

/* In units of 100 Mb/s. */
XR_EXPORT int ibv_query_port_speed(struct ibv_context *context, uint32_t port_num,
				   uint64_t *port_speed)
{
	struct xr_device_info info;
	int ret = port_info(context, port_num, &info);

	if (!ret)
		*port_speed = info.speed_mbps / 100;
	return xr_as_errno(ret);
}

/* -ENODATA for an empty slot, whose entry has a zero GID. */
static int gid_entry(const struct xr_device_info *info, uint32_t index, struct ibv_gid_entry *entry)
{
	const struct xr_gid_entry *slot = &info->gids[index];

	*entry = (struct ibv_gid_entry){
		.gid_index = index,
		.port_num = XR_PORT_NUM,
		.gid_type = IBV_GID_TYPE_ROCE_V2,
		.ndev_ifindex = slot->ifindex,
	};
	memcpy(&entry->gid, &slot->gid, sizeof(entry->gid));
	return xr_gid_is_zero(&slot->gid) ? -ENODATA : 0;
}

static int query_gid(struct ibv_context *context, uint32_t port_num, uint32_t index,
		     struct ibv_gid_entry *entry)
{
	struct xr_device_info info;
	int ret = index < XR_GIDS_MAX ? port_info(context, port_num, &info) : -EINVAL;

	return ret ?: gid_entry(&info, index, entry);
}

XR_EXPORT int ibv_query_gid(struct ibv_context *context, uint8_t port_num, int index,
			    union ibv_gid *gid)
{
	struct ibv_gid_entry entry = { 0 };
	int ret = query_gid(context, port_num, index, &entry);

	if (ret && ret != -ENODATA)
		return xr_as_minus_one(ret);
	*gid = entry.gid;
	return 0;
}

XR_EXPORT int ibv_query_gid_type(struct ibv_context *context, uint8_t port_num, unsigned int index,
				 unsigned int *type)
{
	struct ibv_gid_entry entry;
	int ret = query_gid(context, port_num, index, &entry);

	if (ret && ret != -ENODATA)
		return xr_as_minus_one(ret);
	*type = ret ? 0 : SYSFS_GID_TYPE_ROCE_V2;
	return 0;
}

XR_EXPORT int _ibv_query_gid_ex(struct ibv_context *context, uint32_t port_num, uint32_t gid_index,
				struct ibv_gid_entry *out, uint32_t flags, size_t entry_size)
{
	struct ibv_gid_entry entry;
	int ret = flags ? -EINVAL : query_gid(context, port_num, gid_index, &entry);

	if (!ret)
		copy_out(out, entry_size, &entry, sizeof(entry));
	return xr_as_errno(ret);
}

XR_EXPORT ssize_t _ibv_query_gid_table(struct ibv_context *context, struct ibv_gid_entry *entries,
				       size_t max_entries, uint32_t flags, size_t entry_size)
{
	struct xr_device_info info;
	size_t count = 0;
	int ret = flags || !max_entries ? -EINVAL : xroce_device_info(context, &info);

	if (ret)
		return ret;
	for (uint32_t index = 0; index < XR_GIDS_MAX; index++) {
		struct ibv_gid_entry entry;

		if (gid_entry(&info, index, &entry))
			continue;
		if (count == max_entries)
			return -EINVAL;
		copy_out((char *)entries + count++ * entry_size, entry_size, &entry, sizeof(entry));
	}
	return (ssize_t)count;
}

XR_EXPORT int ibv_query_pkey(struct ibv_context *context, uint8_t port_num, int index, __be16 *pkey)
{
	if (port_num != XR_PORT_NUM || index != 0)
		return xr_as_minus_one(-EINVAL);
	*pkey = htobe16(XR_PKEY_DEFAULT);
	return 0;
}

XR_EXPORT int ibv_get_pkey_index(struct ibv_context *context, uint8_t port_num, __be16 pkey)
{
	if (port_num != XR_PORT_NUM)
		return xr_as_minus_one(-EINVAL);
	return be16toh(pkey) == XR_PKEY_DEFAULT ? 0 : xr_as_minus_one(-ENOENT);
}

void xr_query_set_ops(struct verbs_context *verbs)
{
	verbs->context.ops._compat_query_device = ibv_query_device;
	verbs->context.ops._compat_query_port = ibv_query_port;
	verbs->query_device_ex = query_device_ex;
	verbs->query_port = query_port;
	verbs->query_rt_values = query_rt_values;
}
