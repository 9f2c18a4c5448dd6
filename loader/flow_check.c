// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Whether a flow rule makes sense, whoever it comes from. */
#include <errno.h>
#include <linux/if_ether.h>
#include <string.h>

#include "loader/flows.h"

static bool allows_ether_type(const struct xr_flow_match *match, __u16 ether_type)
{
	return (__cpu_to_be16(ether_type) & match->mask.ether_type) == match->value.ether_type;
}

static bool is_well_formed(const struct xr_flow_match *match)
{
	const __u64 *value = (const __u64 *)&match->value, *mask = (const __u64 *)&match->mask;

	for (size_t i = 0; i < XR_FLOW_KEY_WORDS; i++)
		if (value[i] & ~mask[i])
			return false;
	return !match->mask.mask_node &&
	       !(match->mask.layers & ~(XR_FLOW_VLAN | XR_FLOW_IP | XR_FLOW_PORTS));
}

static const char *fault_in_match(const struct xr_flow_rule *rule)
{
	static const struct xr_flow_key anything;
	const struct xr_flow_match *match = &rule->match;

	if (!is_well_formed(match))
		return "the match is malformed";
	if (rule->type != XR_FLOW_NORMAL && memcmp(&match->mask, &anything, sizeof(anything)) != 0)
		return "only a rule of type normal has fields to match";
	if ((match->value.layers & XR_FLOW_IP) && !allows_ether_type(match, ETH_P_IP) &&
	    !allows_ether_type(match, ETH_P_IPV6))
		return "the ethertype is not IP's, but other fields are";
	return NULL;
}

static const char *fault_in_action(const struct xr_flow_rule *rule)
{
	const bool ends = rule->action == XR_FLOW_DROP || rule->action == XR_FLOW_PASS;
	const bool tagged = rule->flags & XR_FLOW_HAS_TAG;

	if (rule->action >= XR_FLOW_ACTIONS ||
	    (rule->flags & ~(XR_FLOW_DONT_TRAP | XR_FLOW_HAS_TAG)))
		return "the action or a flag is unknown";
	if ((rule->flags & XR_FLOW_DONT_TRAP) && (rule->type != XR_FLOW_NORMAL || ends))
		return "dont-trap needs type normal, and an action other than drop and pass";
	if (rule->type == XR_FLOW_SNIFFER && ends)
		return "a sniffer takes nothing, so its action cannot be drop or pass";
	if (rule->action == XR_FLOW_TAG && !tagged)
		return "action tag needs a tag";
	if (tagged && rule->action != XR_FLOW_TAG && rule->action != XR_FLOW_DELIVER)
		return "a tag goes only with the actions qp and tag";
	return NULL;
}

int xr_flow_check(const struct xr_flow_rule *rule, struct xr_error *error)
{
	const char *fault;

	if (rule->priority > XR_FLOW_PRIORITY_MAX)
		return xr_fail(error, -EINVAL, "flow rule: priority %u is above %d", rule->priority,
			       XR_FLOW_PRIORITY_MAX);
	if (rule->type >= XR_FLOW_TYPES || rule->domain >= XR_FLOW_DOMAINS)
		fault = "the type or the domain is unknown";
	else
		fault = fault_in_match(rule) ?: fault_in_action(rule);
	return fault ? xr_fail(error, -EINVAL, "flow rule: %s", fault) : 0;
}
