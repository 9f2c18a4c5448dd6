// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* rdmactl stat: the counters. */
#include "ctl/cli/dump.h"

static void print_counter(struct cli *cli, const char *name, uint64_t value)
{
	cli_print_break(cli);
	cli_print_uint(cli, name, value);
}

static void print_stat(struct cli *cli, const struct xr_stat *stat, void *arg)
{
	print_counter(cli, stat->name, stat->value);
}

static int print_device(struct cli *cli, const struct xr_link_info *link, void *arg)
{
	int status;

	cli_row_begin(cli);
	cli_print_string(cli, "link", link->device.name);
	cli_group_begin(cli, "counters");
	status = cli_each_stat(cli, link->device.id, print_stat, NULL);
	cli_group_end(cli);
	cli_row_end(cli);
	return status;
}

static const struct cli_param show_params[] = { CLI_PARAM_LINK };

static int stat_show(struct cli *cli, const struct cli_arg *args)
{
	return cli_each_link(cli, args[0].text, print_device, NULL);
}

CLI_COMMAND(stat_show) = {
	.path = "stat show",
	.help = "print each device's counters",
	CLI_PARAMS(show_params),
	.run = stat_show,
};

static void print_process(struct cli *cli, const struct xr_process_info *info, void *link_name)
{
	cli_row_begin(cli);
	cli_print_string(cli, "link", link_name);
	cli_print_process(cli, &info->process);
	cli_print_on_off(cli, "direct", info->direct);
	cli_group_begin(cli, "counters");
	print_counter(cli, "socket_drops", info->socket_drops);
#define PRINT_COUNTER(name, help) print_counter(cli, #name, info->counters.name);
	XR_COUNTERS(PRINT_COUNTER)
#undef PRINT_COUNTER
	cli_group_end(cli);
	cli_row_end(cli);
}

static int print_processes(struct cli *cli, const struct xr_link_info *link, void *arg)
{
	return cli_each_process(cli, link->device.id, print_process, (void *)link->device.name);
}

static int stat_show_process(struct cli *cli, const struct cli_arg *args)
{
	return cli_each_link(cli, args[0].text, print_processes, NULL);
}

CLI_COMMAND(stat_show_process) = {
	.path = "stat show process",
	.help = "print each process's counters",
	CLI_PARAMS(show_params),
	.run = stat_show_process,
};

static void describe_stat(struct cli *cli, const struct xr_stat *stat, void *arg)
{
	cli_row_begin(cli);
	cli_print_string(cli, "counter", stat->name);
	cli_print_break(cli);
	cli_print_string(cli, "counts", stat->help);
	cli_row_end(cli);
}

static int stat_describe(struct cli *cli, const struct cli_arg *args)
{
	struct xr_link_info link;

	if (cli_any_link(cli, args[0].text, &link))
		return CLI_FAILED;
	return cli_each_stat(cli, link.device.id, describe_stat, NULL);
}

CLI_COMMAND(stat_describe) = {
	.path = "stat describe",
	.help = "say what each counter counts",
	CLI_PARAMS(show_params),
	.run = stat_describe,
};
