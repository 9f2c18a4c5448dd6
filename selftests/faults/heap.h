/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The allocator of a program and of its libraries, counted and made to fail. */
#ifndef XR_SELFTESTS_HEAP_H
#define XR_SELFTESTS_HEAP_H

/* If not 0, so many allocations from now this thread is refused one. */
extern __thread int heap_countdown;

/* Allocated and not yet freed. */
extern _Atomic long heap_blocks;

#endif
