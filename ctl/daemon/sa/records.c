// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "ctl/daemon/sa/records.h"

#include <errno.h>
#include <stdio.h>

#include "xroce/identity.h"

/* 4.096 us << 20 is 4.3 s. The slowest answer is that a neighbour does not reply. */
#define RESPONSE_TIME 20
/* An SL is a VLAN priority. */
#define SL_MAX 7
/* In the modifier of a PortInfoRecord query: match the capabilities bit by bit. */
#define MATCH_CAPABILITIES (1U << 31)

#define PATH_MARKS                                                                               \
	(XR_SA_BIT(XR_PR_SERVICE_ID_HIGH) | XR_SA_BIT(XR_PR_SERVICE_ID_LOW) |                    \
	 XR_SA_BIT(XR_PR_FLOW_LABEL) | XR_SA_BIT(XR_PR_HOP_LIMIT) | XR_SA_BIT(XR_PR_QOS_CLASS) | \
	 XR_SA_BIT(XR_PR_TRAFFIC_CLASS))
#define GROUP_CHOICES                                                                   \
	(XR_SA_BIT(XR_MC_QKEY) | XR_SA_BIT(XR_MC_MTU_SELECTOR) | XR_SA_BIT(XR_MC_MTU) | \
	 XR_SA_BIT(XR_MC_RATE_SELECTOR) | XR_SA_BIT(XR_MC_RATE) |                       \
	 XR_SA_BIT(XR_MC_LIFETIME_SELECTOR) | XR_SA_BIT(XR_MC_LIFETIME) |               \
	 XR_SA_BIT(XR_MC_TRAFFIC_CLASS) | XR_SA_BIT(XR_MC_FLOW_LABEL) |                 \
	 XR_SA_BIT(XR_MC_HOP_LIMIT))

enum node_component {
	NODE_BASE_VERSION = 2,
	NODE_CLASS_VERSION,
	NODE_TYPE,
	NODE_PORTS,
	NODE_SYSTEM_GUID,
	NODE_GUID,
	NODE_PORT_GUID,
	NODE_PARTITIONS,
	NODE_PORT_NUM = 12,
	NODE_VENDOR,
};

#define NODE_DESCRIPTION_OFFSET 44
#define NODE_DESCRIPTION_LEN 64

enum port_component {
	PORT_NUM = 1,
	PORT_GID_PREFIX = 4,
	PORT_SM_LID = 6,
	PORT_CAPABILITIES,
	PORT_LOCAL_NUM = 10,
	PORT_WIDTH_ENABLED,
	PORT_WIDTH_SUPPORTED,
	PORT_WIDTH_ACTIVE,
	PORT_SPEED_SUPPORTED,
	PORT_STATE,
	PORT_PHYSICAL_STATE,
	PORT_SPEED_ACTIVE = 21,
	PORT_SPEED_ENABLED,
	PORT_NEIGHBOUR_MTU,
	PORT_VL_CAP = 25,
	PORT_MTU_CAP = 31,
	PORT_OPERATIONAL_VLS = 34,
	PORT_GUID_CAP = 42,
	PORT_EXT_SPEED_ACTIVE = 54,
	PORT_EXT_SPEED_SUPPORTED,
	PORT_EXT_SPEED_ENABLED = 57,
};

/* Verbs has one set of speed bits. PortInfo has a field up to QDR, and another from FDR. */
#define SPEED_QDR 4
#define EXT_SPEED_SHIFT 4

static const struct sa_component node_components[] = {
	{ 16 },
	{ 16, SA_IGNORED },
	{ 8 },
	{ 8 },
	{ 8 },
	{ 8 },
	{ 64 },
	{ 64 },
	{ 64 },
	{ 16 },
	{ 16 },
	{ 32 },
	{ 8 },
	{ 24 },
	{ 8 * NODE_DESCRIPTION_LEN },
};

static const struct sa_component port_components[] = {
	{ 16 }, { 8 },	{ 8, SA_IGNORED },
	{ 64 }, { 64 }, { 16 },
	{ 16 }, { 32 }, { 16 },
	{ 16 }, { 8 },	{ 8 },
	{ 8 },	{ 8 },	{ 4 },
	{ 4 },	{ 4 },	{ 4 },
	{ 2 },	{ 3 },	{ 3 },
	{ 4 },	{ 4 },	{ 4 },
	{ 4 },	{ 4 },	{ 4 },
	{ 8 },	{ 8 },	{ 8 },
	{ 4 },	{ 4 },	{ 3 },
	{ 5 },	{ 4 },	{ 1 },
	{ 1 },	{ 1 },	{ 1 },
	{ 16 }, { 16 }, { 16 },
	{ 8 },	{ 1 },	{ 2 },
	{ 5 },	{ 3 },	{ 5 },
	{ 4 },	{ 4 },	{ 16 },
	{ 8 },	{ 24 }, { 16 },
	{ 4 },	{ 4 },	{ 3 },
	{ 5 },
};

static const struct sa_component guid_components[] = {
	{ 16 },
	{ 8 },
	{ 8, SA_IGNORED },
	{ 32, SA_IGNORED },
	{ 64 },
	{ 64 },
	{ 64 },
	{ 64 },
	{ 64 },
	{ 64 },
	{ 64 },
	{ 64 },
};

static const struct sa_layout node_layout = SA_LAYOUT(node_components);
static const struct sa_layout port_layout = SA_LAYOUT(port_components);
static const struct sa_layout guid_layout = SA_LAYOUT(guid_components);

static void put_all(const struct sa_layout *layout, void *record, const __u64 *values, size_t count)
{
	for (size_t i = 0; i < count; i++)
		sa_put(layout, record, i, values[i]);
}

__u8 sa_port_rate(const struct xr_device_info *info)
{
	return xr_rate_of_mbps(xr_link_rate(info->speed_mbps)->mbps);
}

void sa_answer_class_port_info(struct xr_sa_answer *answer, bool send_only_full)
{
	__u32 mask2 = UMAD_SA_CAP_MASK2_IS_QOS_SUP | UMAD_SA_CAP_MASK2_IS_EXT_SPEEDS_SUP |
		      (send_only_full ? XR_SA_CAP2_SEND_ONLY_FULL : 0);

	answer->record.class_port_info = (struct umad_class_port_info){
		.base_ver = UMAD_BASE_VERSION,
		.class_ver = UMAD_SA_CLASS_VERSION,
		.cap_mask = htobe16(UMAD_SA_CAP_MASK_IS_UD_MCAST_SUP |
				    UMAD_SA_CAP_MASK_IS_PORTINFO_CAP_MASK_MATCH_SUP),
		.cap_mask2_resp_time = htobe32(mask2 << XR_SA_CAP2_SHIFT | RESPONSE_TIME),
	};
	answer->record_len = sizeof(answer->record.class_port_info);
	answer->count = 1;
}

void sa_answer_node(struct xr_sa_answer *answer, const struct xr_sa_query *query,
		    const struct xr_device_info *info, const char *host)
{
	const __u64 values[] = {
		[NODE_BASE_VERSION] = UMAD_BASE_VERSION,
		[NODE_CLASS_VERSION] = 1,
		[NODE_TYPE] = IBV_NODE_CA,
		[NODE_PORTS] = 1,
		[NODE_SYSTEM_GUID] = be64toh(info->guid),
		[NODE_GUID] = be64toh(info->guid),
		[NODE_PORT_GUID] = be64toh(xr_gid_half(xr_port_gid(info), 1)),
		[NODE_PARTITIONS] = 1,
		[NODE_PORT_NUM] = XR_PORT_NUM,
		[NODE_VENDOR] = XR_VENDOR_ID,
	};
	union xr_sa_record record = {};

	put_all(&node_layout, &record, values, ARRAY_SIZE(values));
	snprintf((char *)record.bytes + NODE_DESCRIPTION_OFFSET, NODE_DESCRIPTION_LEN,
		 "%.31s %.31s", host, info->name);
	sa_offer(answer, &node_layout, &record, query);
}

static union xr_sa_record port_record(const struct xr_device_info *info)
{
	const struct xr_link_rate *rate = xr_link_rate(info->speed_mbps);
	const __u8 extended = rate->speed >> EXT_SPEED_SHIFT;
	const __u8 speed = extended ? SPEED_QDR : rate->speed;
	const bool up = info->flags & XR_DEVICE_PORT_UP;
	const __u64 values[] = {
		[PORT_NUM] = XR_PORT_NUM,
		[PORT_GID_PREFIX] = be64toh(xr_gid_half(xr_port_gid(info), 0)),
		[PORT_SM_LID] = XR_SA_LID,
		[PORT_CAPABILITIES] = IBV_PORT_CM_SUP | IBV_PORT_IP_BASED_GIDS |
				      (extended ? IBV_PORT_EXTENDED_SPEEDS_SUP : 0),
		[PORT_LOCAL_NUM] = XR_PORT_NUM,
		[PORT_WIDTH_ENABLED] = rate->width,
		[PORT_WIDTH_SUPPORTED] = rate->width,
		[PORT_WIDTH_ACTIVE] = rate->width,
		[PORT_SPEED_SUPPORTED] = speed,
		[PORT_STATE] = up ? IBV_PORT_ACTIVE : IBV_PORT_DOWN,
		[PORT_PHYSICAL_STATE] = up ? XR_PHYS_STATE_LINK_UP : XR_PHYS_STATE_DISABLED,
		[PORT_SPEED_ACTIVE] = speed,
		[PORT_SPEED_ENABLED] = speed,
		[PORT_NEIGHBOUR_MTU] = xr_path_mtu_for(info->link_mtu) ?: IBV_MTU_256,
		[PORT_VL_CAP] = 1,
		[PORT_MTU_CAP] = IBV_MTU_4096,
		[PORT_OPERATIONAL_VLS] = 1,
		[PORT_GUID_CAP] = XR_GIDS_MAX,
		[PORT_EXT_SPEED_ACTIVE] = extended,
		[PORT_EXT_SPEED_SUPPORTED] = extended,
		[PORT_EXT_SPEED_ENABLED] = extended,
	};
	union xr_sa_record record = {};

	put_all(&port_layout, &record, values, ARRAY_SIZE(values));
	return record;
}

void sa_answer_port_info(struct xr_sa_answer *answer, const struct xr_sa_query *query,
			 const struct xr_device_info *info)
{
	struct sa_component components[ARRAY_SIZE(port_components)];
	const struct sa_layout layout = SA_LAYOUT(components);
	union xr_sa_record record = port_record(info);

	memcpy(components, port_components, sizeof(components));
	if (query->modifier & MATCH_CAPABILITIES)
		components[PORT_CAPABILITIES].rule = SA_HAS_BITS;
	sa_offer(answer, &layout, &record, query);
}

void sa_answer_guid_info(struct xr_sa_answer *answer, const struct xr_sa_query *query,
			 const struct xr_device_info *info)
{
	for (__u32 first = 0; first < info->gid_count; first += XR_GUIDS_PER_BLOCK) {
		struct xr_guid_info_record record = { .block = first / XR_GUIDS_PER_BLOCK };

		for (__u32 i = 0; i < XR_GUIDS_PER_BLOCK; i++)
			record.guids[i] = xr_gid_half(info->gids[first + i].gid, 1);
		sa_offer(answer, &guid_layout, &record, query);
	}
}

/* The SL that is asked for if there can be one so high, or else the one that Linux would use. */
static void choose_sl(const struct sa_layout *layout, void *record, unsigned int component,
		      const struct xr_sa_query *query, const struct sa_link *link, __u8 tclass)
{
	__u64 sl = sa_get(layout, &query->record, component);

	if (!(query->mask & XR_SA_BIT(component)) || sl > SL_MAX)
		sl = link->sl_of_priority ? link->sl_of_priority[xr_tos_priority(tclass)] : 0;
	sa_put(layout, record, component, sl);
}

void sa_answer_path(struct xr_sa_answer *answer, const struct xr_sa_query *query,
		    const struct sa_link *link)
{
	const struct sa_component *mismatch;
	struct ibv_path_record record;

	xr_path_record_pack(&link->path, &record);
	sa_adopt(&sa_path_layout, &record, &query->record, query->mask & PATH_MARKS);
	choose_sl(&sa_path_layout, &record, XR_PR_SL, query, link, record.tclass);

	mismatch = sa_mismatch(&sa_path_layout, &record, &query->record, query->mask);
	if (!mismatch)
		sa_offer(answer, &sa_path_layout, &record, query);
	else if (query->method == UMAD_METHOD_GET)
		sa_refuse(answer, XR_SA_STATUS(NO_RECORDS), -ENODATA,
			  "no path matches: the one that there is has another %s", mismatch->name);
}

/* An IPv6 group has its scope in its address. IPv4's are those of RFC 2365. */
static __u8 scope_of(const union xr_gid *mgid)
{
	__u32 ipv4 = be32toh(mgid->word[3]);

	if (!xr_gid_is_ipv4(mgid))
		return mgid->raw[1] & 0xf;
	if (ipv4 >> 8 == 0xe00000)
		return UMAD_SA_MCM_ADDR_SCOPE_LINK_LOCAL;
	return ipv4 >> 24 == 239 ? UMAD_SA_MCM_ADDR_SCOPE_ORG_LOCAL : UMAD_SA_MCM_ADDR_SCOPE_GLOBAL;
}

struct umad_sa_mcmember_record sa_group_record(const struct xr_sa_query *query,
					       const struct sa_link *link)
{
	const struct xr_path_record *path = &link->path;
	struct umad_sa_mcmember_record record = {
		.qkey = htobe32(XR_MCAST_QKEY),
		.mtu = xr_exactly(path->mtu),
		.pkey = htobe16(path->pkey),
		.rate = xr_exactly(path->rate),
		.pkt_life = xr_exactly(path->lifetime),
		.sl_flow_hop = umad_sa_mcm_set_sl_flow_hop(0, 0, path->hop_limit),
		.scope_state = umad_sa_mcm_set_scope_state(scope_of(&path->dgid), 0),
	};

	memcpy(record.mgid, &path->dgid, sizeof(record.mgid));
	memcpy(record.portgid, &path->sgid, sizeof(record.portgid));
	sa_adopt(&sa_mcmember_layout, &record, &query->record, query->mask & GROUP_CHOICES);
	choose_sl(&sa_mcmember_layout, &record, XR_MC_SL, query, link, record.tclass);
	return record;
}
