/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The registered ranges of the process, by address, so that unmapping memory takes it out of the
 * regions that held it. Otherwise their keys would reach whatever is mapped there next.
 */
#ifndef XR_PROCESS_GRANT_H
#define XR_PROCESS_GRANT_H

#include "engine/process/guard.h"
#include "xroce/status.h"

/*
 * Follow a range from now on. Each access through the grant must be made by one of these accessors.
 * NULL if there is no memory.
 */
struct xr_grant *xr_grant_begin(const void *addr, size_t length,
				const struct xr_accessor accessors[XR_SHARDS_MAX]);

/* Frees the grant, if it is not NULL. No access through it may be under way. */
void xr_grant_end(struct xr_grant *grant);

/*
 * These whole pages are about to be unmapped or replaced. On return no region touches them any
 * more. The caller may hold any lock, an engine's or malloc()'s: this allocates nothing and keeps
 * errno. Its time grows with what it hits, and with the logarithm of the other regions.
 */
void xr_grant_revoke(const void *addr, size_t length);

#endif
