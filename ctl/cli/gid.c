// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* rdmactl gid: the GID tables. */
#include <net/if.h>
#include <string.h>

#include "ctl/cli/cli.h"

enum {
	LINK,
	ADDRESS
};

static const struct cli_param show_params[] = {
	[LINK] = CLI_PARAM_LINK,
	[ADDRESS] = { "address", &cli_address, .help = "only this IP address or GID" },
};

static void print_entry(struct cli *cli, const struct xr_device_info *device, unsigned int index)
{
	const struct xr_gid_entry *entry = &device->gids[index];
	char netdev[IF_NAMESIZE];

	cli_row_begin(cli);
	cli_print_string(cli, "link", device->name);
	cli_print_uint(cli, "index", index);
	cli_print_gid(cli, "gid", &entry->gid);
	cli_print_address(cli, "address", &entry->gid);
	cli_print_string(cli, "netdev", if_indextoname(entry->ifindex, netdev) ?: "?");
	if (entry->vlan != XR_VLAN_NONE)
		cli_print_uint(cli, "vlan", entry->vlan);
	cli_row_end(cli);
}

static int print_table(struct cli *cli, const struct xr_link_info *link, void *arg)
{
	const struct cli_arg *only = arg;

	for (unsigned int i = 0; i < link->device.gid_count && i < XR_GIDS_MAX; i++) {
		const union xr_gid *gid = &link->device.gids[i].gid;

		if (!xr_gid_is_zero(gid) && (!only->given || xr_gid_equal(gid, &only->gid)))
			print_entry(cli, &link->device, i);
	}
	return CLI_OK;
}

static int gid_show(struct cli *cli, const struct cli_arg *args)
{
	return cli_each_link(cli, args[LINK].text, print_table, (void *)&args[ADDRESS]);
}

CLI_COMMAND(gid_show) = {
	.path = "gid show",
	.help = "list the GIDs, with the index that programs ask for",
	CLI_PARAMS(show_params),
	.run = gid_show,
};
