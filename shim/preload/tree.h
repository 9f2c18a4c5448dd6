/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What /sys/class/infiniband and /dev/infiniband would hold if the kernel knew our devices. */
#ifndef XR_SHIM_PRELOAD_TREE_H
#define XR_SHIM_PRELOAD_TREE_H

#include <stdbool.h>
#include <string.h>

#include "xroce/identity.h"

#define XR_DEV_FOLDER "/dev/infiniband"
#define XR_TREE_PATH_MAX 256

enum xr_entry_kind {
	XR_ENTRY_FOREIGN, /* not ours: use the path as it is */
	XR_ENTRY_LINK,	  /* use the target instead */
	XR_ENTRY_FILE,
	XR_ENTRY_FOLDER,
};

struct xr_entry {
	enum xr_entry_kind kind;
	char path[XR_TREE_PATH_MAX]; /* a link's target; else the path without ".", ".." and "//" */
};

/* All that any other path costs. Only absolute paths are recognized. */
static inline bool xr_tree_may_hold(const char *path)
{
	return path && (!strncmp(path, XR_SYSFS_CLASS, strlen(XR_SYSFS_CLASS)) ||
			!strncmp(path, XR_DEV_FOLDER, strlen(XR_DEV_FOLDER)));
}

/*
 * Ask the daemon, keeping errno. If contents is not NULL, it gets a file's text or a folder's
 * names, each ended by a newline, for the caller to free; or NULL, with errno set.
 */
void xr_tree_look_up(const char *path, struct xr_entry *entry, char **contents);

#endif
