// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* rdmactl sa: queries to the subnet administrator. */
#include "ctl/cli/sa.h"

enum {
	PATH_DGID,
	PATH_SGID,
	PATH_LINK,
	PATH_MTU,
	PATH_RATE,
	PATH_LIFETIME,
	PATH_REVERSIBLE,
	PATH_PKEY,
	PATH_SL,
	PATH_QOS_CLASS,
	PATH_TCLASS,
	PATH_FLOW_LABEL,
	PATH_HOP_LIMIT,
	PATH_SERVICE_ID,
	PATH_PARAMS,
};

static const struct cli_param path_params[PATH_PARAMS] = {
	[PATH_DGID] = { "to", &cli_address, .help = "the destination", .required = true,
			.bare = true },
	[PATH_SGID] = { "from", &cli_address, .help = "the source, if not the route's own" },
	[PATH_LINK] = { "link", &cli_word, "NAME", "the device of a link-local destination" },
	[PATH_MTU] = CLI_SA_PARAM_MTU,
	[PATH_RATE] = CLI_SA_PARAM_RATE,
	[PATH_LIFETIME] = CLI_SA_PARAM_LIFETIME,
	[PATH_REVERSIBLE] = { "reversible", &cli_flag, .help = "only a path that also leads back" },
	[PATH_PKEY] = CLI_SA_PARAM_PKEY,
	[PATH_SL] = CLI_SA_PARAM_SL,
	[PATH_QOS_CLASS] = { "qos-class", &cli_number, .help = "the QoS class", .max = 0xfff },
	[PATH_TCLASS] = CLI_SA_PARAM_TCLASS,
	[PATH_FLOW_LABEL] = CLI_SA_PARAM_FLOW_LABEL,
	[PATH_HOP_LIMIT] = CLI_SA_PARAM_HOP_LIMIT,
	[PATH_SERVICE_ID] = { "service-id", &cli_number, .help = "the service id",
			      .max = UINT64_MAX },
};

static const uint64_t path_masks[PATH_PARAMS] = {
	[PATH_DGID] = XR_SA_BIT(XR_PR_DGID),
	[PATH_SGID] = XR_SA_BIT(XR_PR_SGID),
	[PATH_MTU] = XR_SA_BIT(XR_PR_MTU_SELECTOR) | XR_SA_BIT(XR_PR_MTU),
	[PATH_RATE] = XR_SA_BIT(XR_PR_RATE_SELECTOR) | XR_SA_BIT(XR_PR_RATE),
	[PATH_LIFETIME] = XR_SA_BIT(XR_PR_LIFETIME_SELECTOR) | XR_SA_BIT(XR_PR_LIFETIME),
	[PATH_REVERSIBLE] = XR_SA_BIT(XR_PR_REVERSIBLE),
	[PATH_PKEY] = XR_SA_BIT(XR_PR_PKEY),
	[PATH_SL] = XR_SA_BIT(XR_PR_SL),
	[PATH_QOS_CLASS] = XR_SA_BIT(XR_PR_QOS_CLASS),
	[PATH_TCLASS] = XR_SA_BIT(XR_PR_TRAFFIC_CLASS),
	[PATH_FLOW_LABEL] = XR_SA_BIT(XR_PR_FLOW_LABEL),
	[PATH_HOP_LIMIT] = XR_SA_BIT(XR_PR_HOP_LIMIT),
	[PATH_SERVICE_ID] = XR_SA_BIT(XR_PR_SERVICE_ID_HIGH) | XR_SA_BIT(XR_PR_SERVICE_ID_LOW),
};

static const struct cli_param mcmember_params[GROUP_PARAMS] = {
	[GROUP_MGID] = { "group", &cli_address, "GROUP", "only this group", .bare = true },
	[GROUP_LINK] = { "link", &cli_word, "NAME", "only this device" },
	[GROUP_STATE] = { "state", &cli_join_state, .help = "only groups joined in these states" },
	CLI_GROUP_COMPONENTS,
};

static const struct cli_param link_params[] = { CLI_PARAM_LINK };

static const struct cli_param set_params[] = {
	{ "link", &cli_word, "NAME", "the device, if there are several", .bare = true },
	{ "sendonly-full", &cli_on_off, .help = "whether to announce and admit that join state",
	  .required = true },
};

static struct xr_sa_query path_query(const struct cli_arg *args)
{
	const struct xr_path_record path = {
		.sgid = args[PATH_SGID].gid,
		.dgid = args[PATH_DGID].gid,
		.service_id = args[PATH_SERVICE_ID].number,
		.flow_label = args[PATH_FLOW_LABEL].number,
		.pkey = args[PATH_PKEY].number,
		.qos_class = args[PATH_QOS_CLASS].number,
		.sl = args[PATH_SL].number,
		.traffic_class = args[PATH_TCLASS].number,
		.hop_limit = args[PATH_HOP_LIMIT].number,
		.reversible = args[PATH_REVERSIBLE].given,
	};
	struct xr_sa_query query = { .attribute = UMAD_SA_ATTR_PATH_REC,
				     .method = UMAD_METHOD_GET,
				     .mask = cli_sa_mask(args, path_masks, PATH_PARAMS) };

	xr_path_record_pack(&path, &query.record.path);
	query.record.path.mtu = args[PATH_MTU].number;
	query.record.path.rate = args[PATH_RATE].number;
	query.record.path.packetlifetime = args[PATH_LIFETIME].number;
	return query;
}

static void print_path(struct cli *cli, const struct ibv_path_record *wire)
{
	struct xr_path_record path;

	xr_path_record_unpack(wire, &path);
	cli_row_begin(cli);
	cli_print_address(cli, "from", &path.sgid);
	cli_print_address(cli, "to", &path.dgid);
	cli_print_selected(cli, path.mtu, path.rate, path.lifetime);
	cli_print_on_off(cli, "reversible", path.reversible);
	cli_print_break(cli);
	cli_print_hex(cli, "pkey", path.pkey);
	cli_print_uint(cli, "sl", path.sl);
	cli_print_uint(cli, "qos_class", path.qos_class);
	cli_print_uint(cli, "tclass", path.traffic_class);
	cli_print_hex(cli, "flow_label", path.flow_label);
	cli_print_uint(cli, "hop_limit", path.hop_limit);
	/* As a JSON number it would lose its low bits to most readers. */
	cli_print_format(cli, "service_id", "0x%016llx", (unsigned long long)path.service_id);
	cli_print_break(cli);
	cli_print_gid(cli, "sgid", &path.sgid);
	cli_print_gid(cli, "dgid", &path.dgid);
	cli_row_end(cli);
}

/* Any device's SA knows the paths of all. */
static int sa_path(struct cli *cli, const struct cli_arg *args)
{
	struct xr_sa_query query = path_query(args);
	struct xr_link_info link;
	struct xr_sa_answer answer;

	if (cli_any_link(cli, args[PATH_LINK].text, &link) ||
	    cli_sa_ask(cli, &link, &query, &answer))
		return CLI_FAILED;
	print_path(cli, &answer.record.path);
	return CLI_OK;
}

struct table {
	struct xr_sa_query query;
	void (*print)(struct cli *cli, const struct xr_link_info *link,
		      const union xr_sa_record *record);
};

static int print_table(struct cli *cli, const struct xr_link_info *link, void *arg)
{
	struct table *table = arg;
	struct xr_sa_answer answer;

	do {
		if (cli_sa_ask(cli, link, &table->query, &answer))
			return CLI_FAILED;
		for (size_t i = 0; i < answer.count; i++) {
			union xr_sa_record record;

			memcpy(&record, answer.records + i * answer.record_len, answer.record_len);
			table->print(cli, link, &record);
		}
		table->query.cursor = answer.next;
	} while (answer.next);
	return CLI_OK;
}

static void print_mcmember(struct cli *cli, const struct xr_link_info *link,
			   const union xr_sa_record *record)
{
	const struct umad_sa_mcmember_record *member = &record->mcmember;
	const union xr_gid mgid = xr_sa_gid(member->mgid), port = xr_sa_gid(member->portgid);

	cli_print_group(cli, link, member);
	cli_print_hex(cli, "join_state", member->scope_state & XR_JOIN_MASK);
	cli_print_hex(cli, "scope", member->scope_state >> 4);
	cli_print_hex(cli, "mlid", be16toh(member->mlid));
	cli_print_group_details(cli, member);
	cli_print_break(cli);
	cli_print_gid(cli, "mgid", &mgid);
	cli_print_gid(cli, "port_gid", &port);
	cli_row_end(cli);
}

static int sa_mcmember(struct cli *cli, const struct cli_arg *args)
{
	struct table table = { cli_group_query(args, UMAD_SA_METHOD_GET_TABLE), print_mcmember };

	return cli_each_link(cli, args[GROUP_LINK].text, print_table, &table);
}

static void print_class_port_info(struct cli *cli, const struct xr_link_info *link,
				  const union xr_sa_record *record)
{
	struct umad_class_port_info info = record->class_port_info;

	cli_row_begin(cli);
	cli_print_string(cli, "link", link->device.name);
	cli_print_uint(cli, "base_version", info.base_ver);
	cli_print_uint(cli, "class_version", info.class_ver);
	cli_print_hex(cli, "capability_mask", be16toh(info.cap_mask));
	cli_print_hex(cli, "capability_mask2", umad_class_cap_mask2(&info));
	cli_print_uint(cli, "response_time", umad_class_resp_time(&info));
	cli_print_on_off(cli, "sendonly_full",
			 umad_class_cap_mask2(&info) & XR_SA_CAP2_SEND_ONLY_FULL);
	cli_row_end(cli);
}

static int sa_classportinfo(struct cli *cli, const struct cli_arg *args)
{
	struct table table = { { .attribute = UMAD_ATTR_CLASS_PORT_INFO,
				 .method = UMAD_METHOD_GET },
			       print_class_port_info };

	return cli_each_link(cli, args[0].text, print_table, &table);
}

static void print_guid_info(struct cli *cli, const struct xr_link_info *link,
			    const union xr_sa_record *record)
{
	const struct xr_guid_info_record *info = &record->guid_info;

	for (unsigned int i = 0; i < XR_GUIDS_PER_BLOCK; i++) {
		if (!info->guids[i])
			continue;
		cli_row_begin(cli);
		cli_print_string(cli, "link", link->device.name);
		cli_print_uint(cli, "block", info->block);
		cli_print_uint(cli, "index", info->block * XR_GUIDS_PER_BLOCK + i);
		cli_print_format(cli, "guid", "0x%016llx",
				 (unsigned long long)be64toh(info->guids[i]));
		cli_row_end(cli);
	}
}

static int sa_guidinfo(struct cli *cli, const struct cli_arg *args)
{
	struct table table = { { .attribute = UMAD_SA_ATTR_GUID_INFO_REC,
				 .method = UMAD_SA_METHOD_GET_TABLE },
			       print_guid_info };

	return cli_each_link(cli, args[0].text, print_table, &table);
}

static int sa_set(struct cli *cli, const struct cli_arg *args)
{
	struct xr_sa_options options = { .send_only_full = args[1].number };
	struct xr_link_info link;

	if (cli_find_link(cli, args[0].text, &link))
		return CLI_FAILED;
	options.device = link.device.id;
	return cli_ask(cli, XR_CTL_SA_OPTIONS, &options, sizeof(options), NULL, 0);
}

CLI_COMMAND(sa_path) = {
	.path = "sa path",
	.help = "ask for the path to an address",
	CLI_PARAMS(path_params),
	.run = sa_path,
};

CLI_COMMAND(sa_mcmember) = {
	.path = "sa mcmember",
	.help = "list the multicast member records that match",
	CLI_PARAMS(mcmember_params),
	.run = sa_mcmember,
};

CLI_COMMAND(sa_classportinfo) = {
	.path = "sa classportinfo",
	.help = "show what the subnet administrator can do",
	CLI_PARAMS(link_params),
	.run = sa_classportinfo,
};

CLI_COMMAND(sa_guidinfo) = {
	.path = "sa guidinfo",
	.help = "list the port's GUIDs, which are the low halves of its GIDs",
	CLI_PARAMS(link_params),
	.run = sa_guidinfo,
};

CLI_COMMAND(sa_set) = {
	.path = "sa set",
	.help = "act as an older subnet administrator would, until xroced restarts",
	.output = CLI_SILENT,
	CLI_PARAMS(set_params),
	.run = sa_set,
};
