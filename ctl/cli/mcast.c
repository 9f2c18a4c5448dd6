// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* rdmactl mcast: the groups that a port is in. A join made here is the user's, and stands. */
#include "ctl/cli/sa.h"

#define PARAM_GROUP                                                                          \
	{                                                                                    \
		NULL, &cli_address, "GROUP", "a multicast address or MGID", .required = true \
	}
#define PARAM_LINK                                                            \
	{                                                                     \
		"link", &cli_word, "NAME", "the device, if there are several" \
	}
#define PARAM_STATE                                                                                  \
	{                                                                                            \
		"state", &cli_join_state,                                                            \
			.bare = true,                                                                \
			.help = "full (the default), nonmember, sendonly-nonmember or sendonly-full" \
	}

static const struct cli_param join_params[GROUP_PARAMS] = {
	[GROUP_MGID] = PARAM_GROUP,
	[GROUP_LINK] = PARAM_LINK,
	[GROUP_STATE] = PARAM_STATE,
	CLI_GROUP_COMPONENTS,
};

static const struct cli_param leave_params[] = {
	[GROUP_MGID] = PARAM_GROUP,
	[GROUP_LINK] = PARAM_LINK,
	[GROUP_STATE] = PARAM_STATE,
};

static const struct cli_param show_params[] = {
	[GROUP_MGID] = { "group", &cli_address, "GROUP", "only this group", .bare = true },
	[GROUP_LINK] = { "link", &cli_word, "NAME", "only this device" },
};

static int change(struct cli *cli, const struct cli_arg *args, uint8_t method)
{
	struct xr_sa_query query = cli_group_query(args, method);
	struct xr_sa_answer answer;
	struct xr_link_info link;

	query.flags = XR_SA_DEFAULTS | (cli->keep ? XR_SA_KEEP : 0);
	query.mask |= XR_SA_BIT(XR_MC_JOIN_STATE);
	if (!args[GROUP_STATE].given)
		query.record.mcmember.scope_state = 1U << XR_FULL_MEMBER;
	return cli_find_link(cli, args[GROUP_LINK].text, &link) ?:
		       cli_sa_ask(cli, &link, &query, &answer);
}

static int mcast_join(struct cli *cli, const struct cli_arg *args)
{
	return change(cli, args, UMAD_METHOD_SET);
}

static int mcast_leave(struct cli *cli, const struct cli_arg *args)
{
	struct cli_arg all[GROUP_PARAMS] = {};

	memcpy(all, args, ARRAY_SIZE(leave_params) * sizeof(*args));
	return change(cli, all, UMAD_SA_METHOD_DELETE);
}

static void print_group(struct cli *cli, const struct xr_link_info *link,
			const struct xr_mcast_group *group)
{
	static const char *const keys[XR_JOIN_STATES] = { "full", "nonmember", "sendonly_nonmember",
							  "sendonly_full" };

	cli_print_group(cli, link, &group->record);
	if (group->vlan != XR_VLAN_NONE)
		cli_print_uint(cli, "vlan", group->vlan);
	cli_group_begin(cli, "counts");
	for (int state = 0; state < XR_JOIN_STATES; state++)
		cli_print_uint(cli, keys[state], group->counts[state]);
	cli_group_end(cli);
	cli_print_uint(cli, "attached", group->attached);
	cli_print_group_details(cli, &group->record);
	cli_row_end(cli);
}

static int print_groups(struct cli *cli, const struct xr_link_info *link, void *arg)
{
	struct xr_mcast_group groups[XR_MCAST_GROUPS_PER_REPLY];
	struct xr_mcast_cursor cursor = { link->device.id };
	struct xr_ctl_msg request = { &cursor, sizeof(cursor) }, reply;
	const struct cli_arg *only = arg;

	do {
		reply = (struct xr_ctl_msg){ groups, sizeof(groups) };
		if (cli_call(cli, XR_CTL_MCAST_LIST, &request, &reply))
			return CLI_FAILED;
		for (size_t i = 0; i < reply.len / sizeof(*groups); i++) {
			const union xr_gid mgid = xr_sa_gid(groups[i].record.mgid);

			if (!only->given || xr_gid_equal(&mgid, &only->gid))
				print_group(cli, link, &groups[i]);
			cursor.mlid = be16toh(groups[i].record.mlid) + 1;
		}
	} while (reply.len);
	return CLI_OK;
}

static int mcast_show(struct cli *cli, const struct cli_arg *args)
{
	return cli_each_link(cli, args[GROUP_LINK].text, print_groups, (void *)&args[GROUP_MGID]);
}

CLI_COMMAND(mcast_join) = {
	.path = "mcast join",
	.help = "join a multicast group, until this user leaves it",
	.output = CLI_SILENT,
	CLI_PARAMS(join_params),
	.run = mcast_join,
};

CLI_COMMAND(mcast_leave) = {
	.path = "mcast leave",
	.help = "give up one of this user's joins",
	.output = CLI_SILENT,
	CLI_PARAMS(leave_params),
	.run = mcast_leave,
};

CLI_COMMAND(mcast_show) = {
	.path = "mcast show",
	.help = "list the multicast groups, with the members in each state",
	CLI_PARAMS(show_params),
	.run = mcast_show,
};
