// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "ctl/cli/secure_exec.h"

#include <limits.h>
#include <paths.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

/* What the package xroce-default installs. */
#define DEFAULT_CONF "/etc/ld.so.conf.d/00-xroce.conf"

static bool is_program(const char *path, struct stat *file)
{
	return !stat(path, file) && S_ISREG(file->st_mode) && !access(path, X_OK);
}

static bool find_program(const char *program, char path[PATH_MAX], struct stat *file)
{
	const char *folder = strchr(program, '/') ? "" : getenv("PATH") ?: _PATH_DEFPATH;

	for (;;) {
		const int len = (int)strcspn(folder, ":");

		snprintf(path, PATH_MAX, "%.*s%s%s", len, folder, len ? "/" : "", program);
		if (is_program(path, file))
			return true;
		if (!folder[len])
			return false;
		folder += len + 1;
	}
}

/* What makes the kernel set AT_SECURE for this user, or NULL. */
static const char *privilege_of(const char *path, const struct stat *file)
{
	const bool sets_ids = prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) <= 0;
	struct statvfs mount;

	if (statvfs(path, &mount) || mount.f_flag & ST_NOSUID)
		return NULL;
	if (sets_ids && file->st_mode & S_ISUID && file->st_uid != getuid())
		return "is set-user-ID";
	if (sets_ids && file->st_mode & S_ISGID && file->st_gid != getgid())
		return "is set-group-ID";
	if (getuid() && getxattr(path, "security.capability", NULL, 0) > 0)
		return "has file capabilities";
	return NULL;
}

void cli_warn_of_secure_exec(struct cli *cli, const char *program)
{
	const char *privilege;
	char path[PATH_MAX];
	struct stat file;

	if (!find_program(program, path, &file) || !access(DEFAULT_CONF, F_OK))
		return;
	privilege = privilege_of(path, &file);
	if (privilege)
		cli_note(
			cli,
			"%s %s, so it ignores LD_PRELOAD and will not use xroce; run a plain copy (xroce needs no privilege), put \"rdmactl run\" after it if it starts the program, or install xroce-default",
			path, privilege);
}
