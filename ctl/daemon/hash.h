/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* uthash, told not to exit when memory runs out. */
#ifndef XR_DAEMON_HASH_H
#define XR_DAEMON_HASH_H

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

/* Whether HASH_ADD() took the element. */
#define XR_HASH_ADDED(element) ((element)->hh.tbl != NULL)

#endif
