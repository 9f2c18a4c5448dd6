/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The subnet administrator's records (IBTA volume 1, chapter 15), where rdma-core has no header. */
#ifndef XROCE_SA_MAD_H
#define XROCE_SA_MAD_H

#include <infiniband/umad_sa_mcm.h>

#include "xroce/path_record.h"

/* RoCE has no LIDs, but tools take an SM LID of 0 to mean that there is no SA. */
#define XR_SA_LID 1

#define XR_SA_CAP2_SEND_ONLY_FULL (1U << 12)
#define XR_SA_CAP2_SHIFT 5

/* The status field of a MAD, from a UMAD_SA_STATUS_. */
#define XR_SA_STATUS(name) (UMAD_SA_STATUS_##name << 8)

/* A record's components are its fields, in order. A query's mask has a bit for each. */
#define XR_SA_BIT(component) (1ULL << (component))

enum xr_path_component {
	XR_PR_SERVICE_ID_HIGH,
	XR_PR_SERVICE_ID_LOW,
	XR_PR_DGID,
	XR_PR_SGID,
	XR_PR_DLID,
	XR_PR_SLID,
	XR_PR_RAW_TRAFFIC,
	XR_PR_RESERVED,
	XR_PR_FLOW_LABEL,
	XR_PR_HOP_LIMIT,
	XR_PR_TRAFFIC_CLASS,
	XR_PR_REVERSIBLE,
	XR_PR_PATH_COUNT,
	XR_PR_PKEY,
	XR_PR_QOS_CLASS,
	XR_PR_SL,
	XR_PR_MTU_SELECTOR,
	XR_PR_MTU,
	XR_PR_RATE_SELECTOR,
	XR_PR_RATE,
	XR_PR_LIFETIME_SELECTOR,
	XR_PR_LIFETIME,
	XR_PR_PREFERENCE,
};

enum xr_mcmember_component {
	XR_MC_MGID,
	XR_MC_PORT_GID,
	XR_MC_QKEY,
	XR_MC_MLID,
	XR_MC_MTU_SELECTOR,
	XR_MC_MTU,
	XR_MC_TRAFFIC_CLASS,
	XR_MC_PKEY,
	XR_MC_RATE_SELECTOR,
	XR_MC_RATE,
	XR_MC_LIFETIME_SELECTOR,
	XR_MC_LIFETIME,
	XR_MC_SL,
	XR_MC_FLOW_LABEL,
	XR_MC_HOP_LIMIT,
	XR_MC_SCOPE,
	XR_MC_JOIN_STATE,
	XR_MC_PROXY_JOIN,
};

enum xr_guid_info_component {
	XR_GI_LID,
	XR_GI_BLOCK,
};

/* A JoinState has one bit for each of these. */
enum xr_join_state {
	XR_FULL_MEMBER,
	XR_NON_MEMBER,
	XR_SEND_ONLY_NON_MEMBER,
	XR_SEND_ONLY_FULL_MEMBER,
	XR_JOIN_STATES,
};

#define XR_JOIN_MASK 0xfU
#define XR_JOIN_FULL (1U << XR_FULL_MEMBER | 1U << XR_SEND_ONLY_FULL_MEMBER)
#define XR_JOIN_RECEIVING (1U << XR_FULL_MEMBER | 1U << XR_NON_MEMBER)

/* The JoinState that has the states whose count is not zero. */
static inline unsigned int xr_join_state_of(const __u32 counts[XR_JOIN_STATES])
{
	unsigned int states = 0;

	for (unsigned int state = 0; state < XR_JOIN_STATES; state++)
		states |= (counts[state] != 0) << state;
	return states;
}

#define XR_MLID_FIRST 0xc000
#define XR_GROUPS_MAX (0xffff - XR_MLID_FIRST) /* on a device: one for each MLID */
#define XR_MCAST_QKEY 0x01234567	       /* librdmacm's, and Linux's */

#define XR_GUIDS_PER_BLOCK 8

struct xr_guid_info_record {
	__be16 lid;
	__u8 block;
	__u8 reserved[5];
	__be64 guids[XR_GUIDS_PER_BLOCK];
};

union xr_sa_record {
	__u8 bytes[UMAD_LEN_SA_DATA];
	struct umad_class_port_info class_port_info;
	struct ibv_path_record path;
	struct umad_sa_mcmember_record mcmember;
	struct xr_guid_info_record guid_info;
};

static inline union xr_gid xr_sa_gid(const void *field)
{
	union xr_gid gid;

	memcpy(&gid, field, sizeof(gid));
	return gid;
}

/* The speed of an enum ibv_rate, whose values are in no order; 0 if it is not one. */
static inline __u32 xr_rate_mbps(unsigned int rate)
{
	static const __u32 mbps[] = {
		[IBV_RATE_2_5_GBPS] = 2500,   [IBV_RATE_5_GBPS] = 5000,
		[IBV_RATE_10_GBPS] = 10000,   [IBV_RATE_14_GBPS] = 14000,
		[IBV_RATE_20_GBPS] = 20000,   [IBV_RATE_25_GBPS] = 25000,
		[IBV_RATE_28_GBPS] = 28000,   [IBV_RATE_30_GBPS] = 30000,
		[IBV_RATE_40_GBPS] = 40000,   [IBV_RATE_50_GBPS] = 50000,
		[IBV_RATE_56_GBPS] = 56000,   [IBV_RATE_60_GBPS] = 60000,
		[IBV_RATE_80_GBPS] = 80000,   [IBV_RATE_100_GBPS] = 100000,
		[IBV_RATE_112_GBPS] = 112000, [IBV_RATE_120_GBPS] = 120000,
		[IBV_RATE_168_GBPS] = 168000, [IBV_RATE_200_GBPS] = 200000,
		[IBV_RATE_300_GBPS] = 300000, [IBV_RATE_400_GBPS] = 400000,
		[IBV_RATE_600_GBPS] = 600000,
	};

	return rate < ARRAY_SIZE(mbps) ? mbps[rate] : 0;
}

/* The enum ibv_rate of exactly that speed, or 0. */
static inline __u8 xr_rate_of_mbps(__u32 mbps)
{
	for (__u8 rate = 0; rate <= XR_SELECTED_MASK; rate++)
		if (xr_rate_mbps(rate) == mbps)
			return rate;
	return 0;
}

/* As in Linux, a port's GUID is the low half of its first GID. */
static inline union xr_gid xr_port_gid(const struct xr_device_info *info)
{
	for (__u32 i = 0; i < info->gid_count; i++)
		if (info->gids[i].ifindex)
			return info->gids[i].gid;
	return (union xr_gid){};
}

static inline __be64 xr_gid_half(union xr_gid gid, size_t half)
{
	__be64 halves[2];

	memcpy(halves, &gid, sizeof(halves));
	return halves[half];
}

#endif
