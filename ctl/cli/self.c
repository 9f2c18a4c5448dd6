// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What rdmactl knows of its own process. */
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <linux/capability.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "ctl/cli/cli.h"

bool cli_is_capable(unsigned int capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {};

	syscall(SYS_capget, &header, sets);
	return sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability);
}

void *cli_grow(void *array, size_t count, size_t size)
{
	if (count & (count - 1))
		return array;
	array = reallocarray(array, count ? 2 * count : 1, size);
	if (!array) {
		perror("rdmactl");
		abort();
	}
	return array;
}

int cli_locate(struct cli *cli, const char *relative, char *path)
{
	char self[PATH_MAX], wanted[2 * PATH_MAX];

	if (!realpath("/proc/self/exe", self))
		return cli_fail(cli, "cannot find rdmactl's own folder: %s", strerror(errno));
	snprintf(wanted, sizeof(wanted), "%s/%s", dirname(self), relative);
	if (!realpath(wanted, path))
		return cli_fail(cli, "%s: %s; build or install xroce again", wanted,
				strerror(errno));
	return CLI_OK;
}
