// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The SA's records, from what people type and to what they read. */
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "ctl/cli/sa.h"

const char *const cli_join_state_names[XR_JOIN_STATES] = {
	[XR_FULL_MEMBER] = "full",
	[XR_NON_MEMBER] = "nonmember",
	[XR_SEND_ONLY_NON_MEMBER] = "sendonly-nonmember",
	[XR_SEND_ONLY_FULL_MEMBER] = "sendonly-full",
};

/* decode() gives the six-bit code of a number, or -1. */
static bool parse_selected(const char *text, struct cli_arg *arg, int (*decode)(double number))
{
	static const char signs[] = {
		[XR_SELECTOR_GREATER] = '>', [XR_SELECTOR_LESS] = '<', [XR_SELECTOR_EXACTLY] = '='
	};
	const char *sign = memchr(signs, *text, sizeof(signs));
	char *end;
	int code;

	if (!strcasecmp(text, "best")) {
		arg->number = XR_SELECTOR_BEST << XR_SELECTOR_SHIFT;
		return true;
	}
	text += sign != NULL;
	code = decode(strtod(text, &end));
	arg->number = (sign ? sign - signs : XR_SELECTOR_EXACTLY) << XR_SELECTOR_SHIFT | code;
	return end != text && !*end && code >= 0;
}

static int decode_mtu(double bytes)
{
	for (int mtu = IBV_MTU_256; mtu <= IBV_MTU_4096; mtu++)
		if (bytes == 128 << mtu)
			return mtu;
	return -1;
}

static int decode_rate(double gbps)
{
	for (int rate = 0; rate <= XR_SELECTED_MASK; rate++)
		if (gbps > 0 && gbps * 1000 == xr_rate_mbps(rate))
			return rate;
	return -1;
}

static int decode_lifetime(double exponent)
{
	return exponent >= 0 && exponent <= XR_SELECTED_MASK && exponent == (int)exponent ?
		       (int)exponent :
		       -1;
}

static bool parse_mtu(const struct cli_param *param, const char *text, struct cli_arg *arg)
{
	return parse_selected(text, arg, decode_mtu);
}

static bool parse_rate(const struct cli_param *param, const char *text, struct cli_arg *arg)
{
	return parse_selected(text, arg, decode_rate);
}

static bool parse_lifetime(const struct cli_param *param, const char *text, struct cli_arg *arg)
{
	return parse_selected(text, arg, decode_lifetime);
}

/* Whether len bytes of text spell a name, in any case and with or without '-' and '_'. */
static bool spells(const char *text, size_t len, const char *name)
{
	for (const char *end = text + len; text < end; text++) {
		if (*text == '-' || *text == '_')
			continue;
		name += *name == '-';
		if (!*name || strncasecmp(text, name++, 1) != 0)
			return false;
	}
	return !*name;
}

static unsigned int state_named(const char *text, size_t len)
{
	static const char *const specified[XR_JOIN_STATES] = {
		[XR_FULL_MEMBER] = "FullMember",
		[XR_NON_MEMBER] = "NonMember",
		[XR_SEND_ONLY_NON_MEMBER] = "SendOnlyNonMember",
		[XR_SEND_ONLY_FULL_MEMBER] = "SendOnlyFullMember",
	};

	for (unsigned int state = 0; state < XR_JOIN_STATES; state++)
		if (spells(text, len, cli_join_state_names[state]) ||
		    spells(text, len, specified[state]))
			return 1U << state;
	return 0;
}

static bool parse_join_state(const struct cli_param *param, const char *text, struct cli_arg *arg)
{
	if (cli_number.parse(&(struct cli_param){ .min = 1, .max = XR_JOIN_MASK }, text, arg))
		return true;
	for (arg->number = 0;; text++) {
		size_t len = strcspn(text, ",");

		if (!state_named(text, len))
			return false;
		arg->number |= state_named(text, len);
		text += len;
		if (!*text)
			return true;
	}
}

const struct cli_type cli_sa_mtu = {
	"MTU", "256, 512, 1024, 2048 or 4096, perhaps after > or <, or \"best\"", parse_mtu
};
const struct cli_type cli_sa_rate = {
	"RATE", "an InfiniBand rate such as 2.5, 10, 25 or 100, perhaps after > or <, or \"best\"",
	parse_rate
};
const struct cli_type cli_sa_lifetime = { "TIME", "from 0 to 63, perhaps after > or <, or \"best\"",
					  parse_lifetime };
const struct cli_type cli_join_state = {
	"STATE", "full, nonmember, sendonly-nonmember, sendonly-full, a list of them, or 1 to 15",
	parse_join_state
};

uint64_t cli_sa_mask(const struct cli_arg *args, const uint64_t *masks, size_t count)
{
	uint64_t mask = 0;

	for (size_t i = 0; i < count; i++)
		mask |= args[i].given ? masks[i] : 0;
	return mask;
}

struct xr_sa_query cli_group_query(const struct cli_arg *args, uint8_t method)
{
	static const uint64_t masks[GROUP_PARAMS] = {
		[GROUP_MGID] = XR_SA_BIT(XR_MC_MGID),
		[GROUP_STATE] = XR_SA_BIT(XR_MC_JOIN_STATE),
		[GROUP_SOURCE] = XR_SA_BIT(XR_MC_PORT_GID),
		[GROUP_QKEY] = XR_SA_BIT(XR_MC_QKEY),
		[GROUP_PKEY] = XR_SA_BIT(XR_MC_PKEY),
		[GROUP_MTU] = XR_SA_BIT(XR_MC_MTU_SELECTOR) | XR_SA_BIT(XR_MC_MTU),
		[GROUP_RATE] = XR_SA_BIT(XR_MC_RATE_SELECTOR) | XR_SA_BIT(XR_MC_RATE),
		[GROUP_LIFETIME] = XR_SA_BIT(XR_MC_LIFETIME_SELECTOR) | XR_SA_BIT(XR_MC_LIFETIME),
		[GROUP_SL] = XR_SA_BIT(XR_MC_SL),
		[GROUP_TCLASS] = XR_SA_BIT(XR_MC_TRAFFIC_CLASS),
		[GROUP_FLOW_LABEL] = XR_SA_BIT(XR_MC_FLOW_LABEL),
		[GROUP_HOP_LIMIT] = XR_SA_BIT(XR_MC_HOP_LIMIT),
	};
	struct xr_sa_query query = {
		.attribute = UMAD_SA_ATTR_MCMEMBER_REC,
		.method = method,
		.mask = cli_sa_mask(args, masks, GROUP_PARAMS),
		.record.mcmember = {
			.qkey = htobe32(args[GROUP_QKEY].number),
			.mtu = args[GROUP_MTU].number,
			.tclass = args[GROUP_TCLASS].number,
			.pkey = htobe16(args[GROUP_PKEY].number),
			.rate = args[GROUP_RATE].number,
			.pkt_life = args[GROUP_LIFETIME].number,
			.sl_flow_hop = htobe32(args[GROUP_SL].number << 28 |
					       args[GROUP_FLOW_LABEL].number << 8 |
					       args[GROUP_HOP_LIMIT].number),
			.scope_state = args[GROUP_STATE].number,
		},
	};

	memcpy(query.record.mcmember.mgid, &args[GROUP_MGID].gid, sizeof(union xr_gid));
	memcpy(query.record.mcmember.portgid, &args[GROUP_SOURCE].gid, sizeof(union xr_gid));
	return query;
}

int cli_sa_ask(struct cli *cli, const struct xr_link_info *link, struct xr_sa_query *query,
	       struct xr_sa_answer *answer)
{
	struct xr_ctl_msg request = { query, sizeof(*query) }, reply = { answer, sizeof(*answer) };

	query->device = link->device.id;
	if (cli_call(cli, XR_CTL_SA_QUERY, &request, &reply))
		return CLI_FAILED;
	if (answer->status)
		return cli_fail(cli, "%s (SA status 0x%04x)", answer->reason, answer->status);
	return CLI_OK;
}

void cli_print_selected(struct cli *cli, uint8_t mtu, uint8_t rate, uint8_t lifetime)
{
	cli_print_uint(cli, "mtu", 128ULL << (mtu & 7));
	cli_print_uint(cli, "rate_mbps", xr_rate_mbps(rate & XR_SELECTED_MASK));
	cli_print_uint(cli, "lifetime", lifetime & XR_SELECTED_MASK);
}

void cli_print_group(struct cli *cli, const struct xr_link_info *link,
		     const struct umad_sa_mcmember_record *record)
{
	const union xr_gid mgid = xr_sa_gid(record->mgid);
	char states[64] = "";
	int len = 0;

	for (int state = 0; state < XR_JOIN_STATES; state++)
		if (record->scope_state >> state & 1)
			len += snprintf(states + len, sizeof(states) - len, "%s%s", len ? "," : "",
					cli_join_state_names[state]);
	cli_row_begin(cli);
	cli_print_string(cli, "link", link->device.name);
	cli_print_address(cli, "group", &mgid);
	cli_print_string(cli, "state", states);
}

void cli_print_group_details(struct cli *cli, const struct umad_sa_mcmember_record *record)
{
	uint8_t sl, hop_limit;
	uint32_t flow_label;

	umad_sa_mcm_get_sl_flow_hop(record->sl_flow_hop, &sl, &flow_label, &hop_limit);
	cli_print_break(cli);
	cli_print_hex(cli, "qkey", be32toh(record->qkey));
	cli_print_hex(cli, "pkey", be16toh(record->pkey));
	cli_print_selected(cli, record->mtu, record->rate, record->pkt_life);
	cli_print_uint(cli, "sl", sl);
	cli_print_uint(cli, "tclass", record->tclass);
	cli_print_hex(cli, "flow_label", flow_label);
	cli_print_uint(cli, "hop_limit", hop_limit);
}
