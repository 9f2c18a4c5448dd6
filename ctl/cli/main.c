// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <locale.h>

#include "ctl/cli/cli.h"

int main(int argc, char **argv)
{
	const struct cli defaults = {};

	/* JSON is UTF-8 whatever the user's locale is. */
	setlocale(LC_CTYPE, "C.UTF-8");
	return cli_execute(&defaults, argv + (argc > 0));
}
