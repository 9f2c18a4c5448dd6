// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* rdmactl flow: the rules that steer a device's frames. */
#include "ctl/cli/flow_match.h"
#include "xroce/ctl_flow.h"

static const char *const types[] = {
	[XR_FLOW_SNIFFER] = "sniffer",
	[XR_FLOW_NORMAL] = "normal",
	[XR_FLOW_MC_DEFAULT] = "mc-default",
	[XR_FLOW_ALL_DEFAULT] = "all-default",
	NULL,
};

static const char *const domains[] = {
	[XR_FLOW_USER] = "user",
	[XR_FLOW_ETHTOOL] = "ethtool",
	[XR_FLOW_RFS] = "rfs",
	[XR_FLOW_NIC] = "nic",
	NULL,
};

static const char *const actions[] = {
	[XR_FLOW_DELIVER] = "qp", [XR_FLOW_DROP] = "drop",   [XR_FLOW_PASS] = "pass",
	[XR_FLOW_TAG] = "tag",	  [XR_FLOW_COUNT] = "count", NULL,
};

enum {
	NAME = FLOW_MATCH_PARAMS,
	PRIORITY,
	DOMAIN,
	TYPE,
	DONT_TRAP,
	ACTION,
	OPERAND,
	TAG,
};

#define NUMBER(keyword, bits, text)                                                  \
	{                                                                            \
		keyword, &cli_flow_number, .help = (text), .max = (1U << (bits)) - 1 \
	}

static const struct cli_param add_params[] = {
	[FLOW_DMAC] = { "dmac", &cli_flow_mac, .help = "the destination MAC" },
	[FLOW_SMAC] = { "smac", &cli_flow_mac, .help = "the source MAC" },
	[FLOW_ETHERTYPE] = NUMBER("ethertype", 16, "the EtherType after any VLAN tags"),
	[FLOW_VLAN] = NUMBER("vlan", 12, "the first tag's VLAN"),
	[FLOW_PCP] = NUMBER("pcp", 3, "the first tag's priority"),
	[FLOW_SRC] = { "src", &cli_flow_address, .help = "the source address" },
	[FLOW_DST] = { "dst", &cli_flow_address, .help = "the destination address" },
	[FLOW_PROTO] = NUMBER("proto", 8, "the IP protocol, after any extension headers"),
	[FLOW_TOS] = NUMBER("tos", 8, "the type of service, or traffic class"),
	[FLOW_TTL] = NUMBER("ttl", 8, "the time to live, or hop limit"),
	[FLOW_IP_FLAGS] = NUMBER("ipflags", 3, "IPv4's flags: 2 is DF, and 1 is MF"),
	[FLOW_LABEL] = NUMBER("flowlabel", 20, "IPv6's flow label"),
	[FLOW_SPORT] = NUMBER("sport", 16, "the source port"),
	[FLOW_DPORT] = NUMBER("dport", 16, "the destination port"),
	[FLOW_IPV4] = { "ipv4", &cli_flag, .help = "only IPv4" },
	[FLOW_IPV6] = { "ipv6", &cli_flag, .help = "only IPv6" },
	[FLOW_TCP] = { "tcp", &cli_flag, .help = "only TCP" },
	[FLOW_UDP] = { "udp", &cli_flag, .help = "only UDP" },
	[NAME] = { .type = &cli_word, .required = true },
	[PRIORITY] = { "priority", &cli_number, .max = XR_FLOW_PRIORITY_MAX,
		       .help = "within the domain, the lowest is tried first (default 0)" },
	[DOMAIN] = { "domain", &cli_choice, .choices = domains,
		     .help = "these are tried in this order (default ethtool)" },
	[TYPE] = { "type", &cli_choice, .choices = types, .help = "likewise (default normal)" },
	[DONT_TRAP] = { "dont-trap", &cli_flag, .help = "give the QP a copy, and go on" },
	[ACTION] = { "action", &cli_choice, .choices = actions, .required = true,
		     .help = "\"qp\" is followed by a raw packet QP's number, and \"tag\" by a tag" },
	[OPERAND] = { .type = &cli_word, .placeholder = "N" },
	[TAG] = { "tag", &cli_number, .max = UINT32_MAX, .help = "the flow tag, with action qp" },
};

static void print_rule(struct cli *cli, const char *link, const struct xr_flow_info *info)
{
	const struct xr_flow_rule *rule = &info->rule;

	cli_row_begin(cli);
	cli_print_string(cli, "link", link);
	cli_print_uint(cli, "id", rule->id);
	cli_print_name(cli, "type", types, XR_FLOW_TYPES, rule->type);
	cli_print_name(cli, "domain", domains, XR_FLOW_DOMAINS, rule->domain);
	cli_print_uint(cli, "priority", rule->priority);
	cli_flow_print_match(cli, add_params, &rule->match);
	cli_print_name(cli, "action", actions, XR_FLOW_ACTIONS, rule->action);
	if (rule->action == XR_FLOW_DELIVER)
		cli_print_uint(cli, "qpn", rule->qpn);
	if (rule->flags & XR_FLOW_HAS_TAG)
		cli_print_uint(cli, "tag", rule->tag);
	if (rule->flags & XR_FLOW_DONT_TRAP)
		cli_print_on_off(cli, "dont_trap", true);
	cli_print_break(cli);
	cli_print_uint(cli, "hits", info->hits.packets);
	cli_print_uint(cli, "bytes", info->hits.bytes);
	cli_print_string(cli, "owner", info->by_operator ? "operator" : "process");
	if (!info->by_operator)
		cli_print_process(cli, &info->owner);
	cli_row_end(cli);
}

/* The parser gives any word that it does not know to OPERAND. */
static int take_action(struct cli *cli, const struct cli_arg *args, struct xr_flow_rule *rule)
{
	const bool is_qp = args[ACTION].number == XR_FLOW_DELIVER;
	const bool is_tag = args[ACTION].number == XR_FLOW_TAG;
	const struct cli_param range = { .max = is_qp ? XR_24BIT_MASK : UINT32_MAX };
	const char *text = args[OPERAND].text;
	struct cli_arg operand = {};

	if (text && !is_qp && !is_tag)
		return cli_misuse(
			cli, "flow add: unknown argument \"%s\"; see \"rdmactl flow add help\"",
			text);
	if ((is_qp || is_tag) && !(text && cli_number.parse(&range, text, &operand)))
		return cli_misuse(cli, "flow add: action %s N: \"%s\" is not a number from 0 to %u",
				  actions[args[ACTION].number], text ?: "",
				  (unsigned int)range.max);
	if (args[TAG].given && !is_qp)
		return cli_misuse(cli, "flow add: \"tag\" goes only with action qp");
	rule->action = args[ACTION].number;
	rule->qpn = is_qp ? operand.number : 0;
	rule->tag = is_tag ? operand.number : args[TAG].number;
	rule->flags = (is_tag || args[TAG].given ? XR_FLOW_HAS_TAG : 0) |
		      (args[DONT_TRAP].given ? XR_FLOW_DONT_TRAP : 0);
	return CLI_OK;
}

static int flow_add(struct cli *cli, const struct cli_arg *args)
{
	struct xr_flow_request request = { .rule = {
						   .priority = args[PRIORITY].number,
						   .type = args[TYPE].given ? args[TYPE].number :
									      XR_FLOW_NORMAL,
						   .domain = args[DOMAIN].given ?
								     args[DOMAIN].number :
								     XR_FLOW_ETHTOOL,
					   } };
	struct xr_link_info link;
	struct xr_flow_info info;

	if (take_action(cli, args, &request.rule) ||
	    cli_flow_match(cli, add_params, args, &request.rule.match))
		return CLI_USAGE;
	if (cli_start_daemon(cli) || cli_find_link(cli, args[NAME].text, &link))
		return CLI_FAILED;
	request.device = link.device.id;
	request.keep = cli->keep;
	if (cli_ask(cli, XR_CTL_FLOW_ADD, &request, sizeof(request), &info, sizeof(info)))
		return CLI_FAILED;
	print_rule(cli, link.device.name, &info);
	return CLI_OK;
}

CLI_COMMAND(flow_add) = {
	.path = "flow add",
	.help = "add a rule, and print it with its id",
	.output = CLI_STREAM,
	CLI_PARAMS(add_params),
	.run = flow_add,
};

static const struct cli_param del_params[] = {
	{ .type = &cli_word, .required = true },
	{ "id", &cli_number, "ID", "as \"flow show\" prints it", .required = true,
	  .max = UINT64_MAX },
};

static int flow_del(struct cli *cli, const struct cli_arg *args)
{
	struct xr_flow_id id = { args[1].number };
	struct xr_link_info link;

	if (cli_start_daemon(cli) || cli_find_link(cli, args[0].text, &link))
		return CLI_FAILED;
	id.device = link.device.id;
	return cli_ask(cli, XR_CTL_FLOW_DEL, &id, sizeof(id), NULL, 0);
}

CLI_COMMAND(flow_del) = {
	.path = "flow del",
	.help = "delete a rule, even a process's",
	.output = CLI_SILENT,
	CLI_PARAMS(del_params),
	.run = flow_del,
};

static int print_rules(struct cli *cli, const struct xr_link_info *link, void *arg)
{
	struct xr_flow_cursor cursor = { .device = link->device.id };
	struct xr_flow_info page[XR_FLOWS_PER_REPLY];
	size_t count;

	do {
		struct xr_ctl_msg reply = { page, sizeof(page) };

		if (cli_call(cli, XR_CTL_FLOW_LIST, &(struct xr_ctl_msg){ &cursor, sizeof(cursor) },
			     &reply))
			return CLI_FAILED;
		count = reply.len / sizeof(*page);
		for (size_t i = 0; i < count; i++) {
			print_rule(cli, link->device.name, &page[i]);
			cursor.rank = xr_flow_rank(&page[i].rule) + 1;
		}
	} while (count == ARRAY_SIZE(page));
	return CLI_OK;
}

static const struct cli_param show_params[] = { CLI_PARAM_LINK };

static int flow_show(struct cli *cli, const struct cli_arg *args)
{
	return cli_each_link(cli, args[0].text, print_rules, NULL);
}

CLI_COMMAND(flow_show) = {
	.path = "flow show",
	.help = "list the rules in the order in which they are tried",
	CLI_PARAMS(show_params),
	.run = flow_show,
};
