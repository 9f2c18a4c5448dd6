// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "ctl/cli/cli.h"

static int version(struct cli *cli, const struct cli_arg *args)
{
	cli_row_begin(cli);
	cli_print_string(cli, "rdmactl", XR_VERSION);
	cli_row_end(cli);
	return CLI_OK;
}

CLI_COMMAND(version) = {
	.path = "version",
	.help = "print the version; also --version",
	.run = version,
};
