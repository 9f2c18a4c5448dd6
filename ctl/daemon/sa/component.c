// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "ctl/daemon/sa/component.h"

#define PKEY_PARTITION 0x7fff
#define SELECTOR              \
	{                     \
		2, SA_IGNORED \
	}

static const struct sa_component path[] = {
	[XR_PR_SERVICE_ID_HIGH] = { 32, SA_EQUAL, "service id" },
	[XR_PR_SERVICE_ID_LOW] = { 32, SA_EQUAL, "service id" },
	[XR_PR_DGID] = { 128, SA_EQUAL, "DGID" },
	[XR_PR_SGID] = { 128, SA_EQUAL, "SGID" },
	[XR_PR_DLID] = { 16, SA_EQUAL, "DLID" },
	[XR_PR_SLID] = { 16, SA_EQUAL, "SLID" },
	[XR_PR_RAW_TRAFFIC] = { 1, SA_EQUAL, "raw traffic bit" },
	[XR_PR_RESERVED] = { 3, SA_IGNORED },
	[XR_PR_FLOW_LABEL] = { 20, SA_EQUAL, "flow label" },
	[XR_PR_HOP_LIMIT] = { 8, SA_EQUAL, "hop limit" },
	[XR_PR_TRAFFIC_CLASS] = { 8, SA_EQUAL, "traffic class" },
	[XR_PR_REVERSIBLE] = { 1, SA_HAS_BITS, "reversible bit" },
	[XR_PR_PATH_COUNT] = { 7, SA_IGNORED },
	[XR_PR_PKEY] = { 16, SA_PKEY, "P_Key" },
	[XR_PR_QOS_CLASS] = { 12, SA_EQUAL, "QoS class" },
	[XR_PR_SL] = { 4, SA_EQUAL, "SL" },
	[XR_PR_MTU_SELECTOR] = SELECTOR,
	[XR_PR_MTU] = { 6, SA_MTU, "MTU" },
	[XR_PR_RATE_SELECTOR] = SELECTOR,
	[XR_PR_RATE] = { 6, SA_RATE, "rate" },
	[XR_PR_LIFETIME_SELECTOR] = SELECTOR,
	[XR_PR_LIFETIME] = { 6, SA_LIFETIME, "lifetime" },
	[XR_PR_PREFERENCE] = { 8, SA_EQUAL, "preference" },
};

static const struct sa_component mcmember[] = {
	[XR_MC_MGID] = { 128, SA_EQUAL, "MGID" },
	[XR_MC_PORT_GID] = { 128, SA_EQUAL, "PortGID" },
	[XR_MC_QKEY] = { 32, SA_EQUAL, "Q_Key" },
	[XR_MC_MLID] = { 16, SA_EQUAL, "MLID" },
	[XR_MC_MTU_SELECTOR] = SELECTOR,
	[XR_MC_MTU] = { 6, SA_MTU, "MTU" },
	[XR_MC_TRAFFIC_CLASS] = { 8, SA_EQUAL, "traffic class" },
	[XR_MC_PKEY] = { 16, SA_PKEY, "P_Key" },
	[XR_MC_RATE_SELECTOR] = SELECTOR,
	[XR_MC_RATE] = { 6, SA_RATE, "rate" },
	[XR_MC_LIFETIME_SELECTOR] = SELECTOR,
	[XR_MC_LIFETIME] = { 6, SA_LIFETIME, "lifetime" },
	[XR_MC_SL] = { 4, SA_EQUAL, "SL" },
	[XR_MC_FLOW_LABEL] = { 20, SA_EQUAL, "flow label" },
	[XR_MC_HOP_LIMIT] = { 8, SA_EQUAL, "hop limit" },
	[XR_MC_SCOPE] = { 4, SA_EQUAL, "scope" },
	[XR_MC_JOIN_STATE] = { 4, SA_HAS_BITS, "JoinState" },
	[XR_MC_PROXY_JOIN] = { 1, SA_EQUAL, "ProxyJoin bit" },
};

const struct sa_layout sa_path_layout = SA_LAYOUT(path);
const struct sa_layout sa_mcmember_layout = SA_LAYOUT(mcmember);

static unsigned int first_bit(const struct sa_layout *layout, unsigned int component)
{
	unsigned int bit = 0;

	while (component--)
		bit += layout->components[component].bits;
	return bit;
}

size_t sa_record_len(const struct sa_layout *layout)
{
	return DIV_ROUND_UP(first_bit(layout, layout->count), 64) * sizeof(__u64);
}

__u64 sa_get(const struct sa_layout *layout, const void *record, unsigned int component)
{
	unsigned int bit = first_bit(layout, component);
	unsigned int end = bit + layout->components[component].bits;
	const __u8 *bytes = record;
	__u64 value = 0;

	for (; bit < end; bit++)
		value = value << 1 | (bytes[bit / 8] >> (7 - bit % 8) & 1);
	return value;
}

void sa_put(const struct sa_layout *layout, void *record, unsigned int component, __u64 value)
{
	unsigned int first = first_bit(layout, component);
	__u8 *bytes = record;

	for (unsigned int bit = first + layout->components[component].bits; bit-- > first;) {
		__u8 place = 0x80 >> bit % 8;

		bytes[bit / 8] = (bytes[bit / 8] & ~place) | (value & 1 ? place : 0);
		value >>= 1;
	}
}

/* What greater and less compare; 0 for a code that stands for nothing. */
static __u32 magnitude(enum sa_rule rule, unsigned int code)
{
	if (rule == SA_RATE)
		return xr_rate_mbps(code);
	if (rule == SA_MTU)
		return code <= IBV_MTU_4096 ? code : 0;
	return code + 1;
}

/* A value without its selector is meant exactly. */
static bool selects(const struct sa_layout *layout, const void *query, __u64 mask,
		    unsigned int component, unsigned int code)
{
	enum sa_rule rule = layout->components[component].rule;
	__u32 asked = magnitude(rule, sa_get(layout, query, component));
	__u32 actual = magnitude(rule, code);

	switch (mask & XR_SA_BIT(component - 1) ? sa_get(layout, query, component - 1) :
						  XR_SELECTOR_EXACTLY) {
	case XR_SELECTOR_GREATER:
		return asked && actual > asked;
	case XR_SELECTOR_LESS:
		return actual < asked;
	case XR_SELECTOR_EXACTLY:
		return actual == asked;
	default:
		return true;
	}
}

static bool matches(const struct sa_layout *layout, const void *record, const void *query,
		    __u64 mask, unsigned int index)
{
	const struct sa_component *component = &layout->components[index];
	__u64 actual, asked;

	if (component->bits > 64) {
		size_t offset = first_bit(layout, index) / 8;

		return !memcmp((const char *)record + offset, (const char *)query + offset,
			       component->bits / 8);
	}
	actual = sa_get(layout, record, index);
	asked = sa_get(layout, query, index);
	switch (component->rule) {
	case SA_EQUAL:
		return actual == asked;
	case SA_IGNORED:
		return true;
	case SA_HAS_BITS:
		return (actual & asked) == asked;
	case SA_PKEY:
		return !((actual ^ asked) & PKEY_PARTITION);
	default:
		return selects(layout, query, mask, index, actual);
	}
}

const struct sa_component *sa_mismatch(const struct sa_layout *layout, const void *record,
				       const void *query, __u64 mask)
{
	for (unsigned int i = 0; i < layout->count; i++)
		if ((mask & XR_SA_BIT(i)) && !matches(layout, record, query, mask, i))
			return &layout->components[i];
	return NULL;
}

/* More is better, but for a lifetime. */
static long merit(enum sa_rule rule, unsigned int code)
{
	return rule == SA_LIFETIME ? -(long)code : (long)magnitude(rule, code);
}

static unsigned int best_selected(const struct sa_layout *layout, const void *query, __u64 mask,
				  unsigned int component, unsigned int limit)
{
	enum sa_rule rule = layout->components[component].rule;
	unsigned int best = limit;
	bool found = false;

	for (unsigned int code = 0; code <= XR_SELECTED_MASK; code++) {
		if (!magnitude(rule, code) || merit(rule, code) > merit(rule, limit) ||
		    (found && merit(rule, code) < merit(rule, best)) ||
		    !selects(layout, query, mask, component, code))
			continue;
		best = code;
		found = true;
	}
	return best;
}

void sa_adopt(const struct sa_layout *layout, void *record, const void *query, __u64 mask)
{
	for (unsigned int i = 0; i < layout->count; i++) {
		enum sa_rule rule = layout->components[i].rule;

		if (!(mask & XR_SA_BIT(i)) || rule == SA_IGNORED)
			continue;
		sa_put(layout, record, i,
		       rule < SA_MTU ?
			       sa_get(layout, query, i) :
			       best_selected(layout, query, mask, i, sa_get(layout, record, i)));
	}
}
