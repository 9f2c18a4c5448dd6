/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Every access to registered memory. It is not pinned, so any of these may fault; they then
 * return false, given a host whose signal handler calls xr_guard_recover(). They also return false
 * for memory that its grant has lost.
 */
#ifndef XR_PROCESS_GUARD_H
#define XR_PROCESS_GUARD_H

#include <stdint.h>

#include "xroce/base.h"

/* The kernel's pages are of this size, or a multiple of it. */
#define XR_GRANT_PAGE 4096

/*
 * Which of a region's pages no longer stand for the memory that was registered. Any thread may mark
 * a page as lost at any time. If it then makes all threads pass a memory barrier, and waits until
 * no accessor is busy with the grant, no access to that page is under way or to come.
 */
struct xr_grant {
	uintptr_t first_page; /* its address divided by XR_GRANT_PAGE */
	size_t lost_count;
	uint64_t lost[]; /* a bit for each page */
};

/* Whoever accesses memory has one of these, which one thread at a time uses. */
struct xr_accessor {
	const struct xr_grant *busy; /* with this one, or NULL */
} __attribute__((aligned(XR_CACHE_LINE)));

/*
 * Where a key leads. It is passed by address: a copy reads fields that have just been stored, in
 * wider pieces, and the CPU then waits for all earlier stores, those to a peer's ring included.
 */
struct xr_place {
	uint8_t *at;		/* NULL if the key grants nothing */
	struct xr_grant *grant; /* NULL for a region that follows its addresses */
	struct xr_accessor *accessor;
};

bool xr_guard_read(void *to, const struct xr_place *from, size_t len);

/* The last byte lands last, since programs poll it to learn that the rest is there. */
bool xr_guard_write(const struct xr_place *to, const void *from, size_t len);

enum xr_atomic_op {
	XR_ATOMIC_COMPARE_SWAP,
	XR_ATOMIC_ADD,
	XR_ATOMIC_STORE,
};

/* *value is what to compare with, and becomes what the word held. */
bool xr_guard_atomic(const struct xr_place *word, enum xr_atomic_op op, uint64_t operand,
		     uint64_t *value);

/* Whether this thread is in one of the calls above, as a signal handler may find it. */
bool xr_guard_is_entered(void);

/*
 * For a handler of SIGSEGV or SIGBUS that blocks no signal while it runs. It returns only if this
 * thread is not in one of the calls above.
 */
void xr_guard_recover(void);

#endif
