/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Every access to registered memory. It is not pinned, so any of these may fault; they then
 * return false, given a host whose signal handler calls xr_guard_recover().
 */
#ifndef XR_CORE_GUARD_H
#define XR_CORE_GUARD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

bool xr_guard_read(void *to, const void *memory, size_t len);

/* The last byte lands last, since programs poll it to learn that the rest is there. */
bool xr_guard_write(void *memory, const void *from, size_t len);

enum xr_atomic_op {
	XR_ATOMIC_COMPARE_SWAP,
	XR_ATOMIC_ADD,
	XR_ATOMIC_STORE,
};

/* *value is what to compare with, and becomes what the word held. */
bool xr_guard_atomic(uint64_t *memory, enum xr_atomic_op op, uint64_t operand, uint64_t *value);

/*
 * For a handler of SIGSEGV or SIGBUS that blocks no signal while it runs. It returns only if this
 * thread is not in one of the calls above.
 */
void xr_guard_recover(void);

#endif
