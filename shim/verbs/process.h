/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the library has once in a process, and what a fork does to it. */
#ifndef XR_SHIM_VERBS_PROCESS_H
#define XR_SHIM_VERBS_PROCESS_H

/* The forks that led to this process. What was made under another count is a parent's. */
unsigned int xr_process_forks(void);

/*
 * Guards what the daemon also keeps a record of: memberships, rules and raw packet QPs. It is held
 * across calls to the daemon, so that both records change in the same order. It comes before the
 * engine's lock, puts off cancellation, and is free in the child of a fork.
 */
void xr_process_lock(void);
void xr_process_unlock(void);

#endif
