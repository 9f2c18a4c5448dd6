/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The slave by which Linux's bonding driver sends a RoCEv2 packet. */
#ifndef XROCE_BOND_HASH_H
#define XROCE_BOND_HASH_H

#include <linux/if_bonding.h>
#include <linux/if_ether.h>

#include "xroce/ctl_bond.h"

struct xr_bond_flow {
	union xr_gid sgid, dgid;
	__u8 smac[ETH_ALEN], dmac[ETH_ALEN];
	__u16 vlan;
	__u16 udp_sport;
};

static inline __u32 xr_bond_hash_macs(const struct xr_bond_flow *flow)
{
	return flow->dmac[5] ^ flow->smac[5] ^
	       (xr_gid_is_ipv4(&flow->dgid) ? ETH_P_IP : ETH_P_IPV6);
}

static inline __u32 xr_bond_hash_vlan(const struct xr_bond_flow *flow)
{
	const __u8 *mac = flow->smac;

	return flow->vlan ^ (mac[0] ^ mac[3]) << 16 ^ (mac[1] ^ mac[4]) << 8 ^ (mac[2] ^ mac[5]);
}

/* The driver takes ports and addresses as they lie in memory, whatever the host's byte order. */
static inline __u32 xr_bond_hash_ports(const struct xr_bond_flow *flow)
{
	union {
		__be16 ports[2];
		__u32 word;
	} udp = { { __cpu_to_be16(flow->udp_sport), __cpu_to_be16(XR_UDP_PORT) } };

	return udp.word;
}

/* The prefixes of two IPv4 GIDs cancel. */
static inline __u32 xr_bond_hash_addresses(__u32 hash, const struct xr_bond_flow *flow)
{
	for (size_t i = 0; i < ARRAY_SIZE(flow->sgid.word); i++)
		hash ^= flow->sgid.word[i] ^ flow->dgid.word[i];
	hash ^= hash >> 16;
	return hash ^ hash >> 8;
}

/* RoCEv2 is no tunnel that the kernel looks into, so the encap policies are the plain ones. */
static inline __u32 xr_bond_hash(unsigned int policy, const struct xr_bond_flow *flow)
{
	switch (policy) {
	case BOND_XMIT_POLICY_LAYER34:
	case BOND_XMIT_POLICY_ENCAP34:
		return xr_bond_hash_addresses(xr_bond_hash_ports(flow), flow) >> 1;
	case BOND_XMIT_POLICY_LAYER23:
	case BOND_XMIT_POLICY_ENCAP23:
		return xr_bond_hash_addresses(xr_bond_hash_macs(flow), flow);
	case BOND_XMIT_POLICY_VLAN_SRCMAC:
		return xr_bond_hash_vlan(flow);
	default:
		return xr_bond_hash_macs(flow);
	}
}

/* The driver's choice among the slaves that can send, or NULL if none can. */
static inline const struct xr_slave *xr_bond_pick(const struct xr_bond *bond, __u32 hash)
{
	const struct xr_slave *usable[XR_BOND_SLAVES_MAX];
	__u32 count = 0;

	for (__u32 i = 0; i < bond->count; i++)
		if (bond->slaves[i].flags & XR_SLAVE_SENDS)
			usable[count++] = &bond->slaves[i];
	return count ? usable[hash % count] : NULL;
}

/* A flow's own ranking of the slaves, which no failure changes. */
static inline __u64 xr_bond_rank(__u32 hash, __u32 position)
{
	const __u64 golden_ratio = 0x9e3779b97f4a7c15ULL;
	__u64 rank = ((__u64)position << 32 | hash) * golden_ratio;

	rank = (rank ^ rank >> 32) * golden_ratio;
	return (rank ^ rank >> 32) * golden_ratio;
}

/*
 * The driver's choice if all slaves were up. If that one cannot send, the flow takes the best
 * that can by its own ranking, so even a second failure moves only the failed slave's flows.
 */
static inline const struct xr_slave *xr_bond_pick_of_all(const struct xr_bond *bond, __u32 hash)
{
	const struct xr_slave *best = NULL;
	__u64 best_rank = 0;

	for (__u32 i = 0; i < bond->count; i++) {
		__u64 rank = i == hash % bond->count ? ~0ULL : xr_bond_rank(hash, i);

		if ((bond->slaves[i].flags & XR_SLAVE_SENDS) && rank >= best_rank) {
			best = &bond->slaves[i];
			best_rank = rank;
		}
	}
	return best;
}

#endif
