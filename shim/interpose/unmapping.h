/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* How libibverbs learns from the preload that the program takes memory away. */
#ifndef XR_SHIM_INTERPOSE_UNMAPPING_H
#define XR_SHIM_INTERPOSE_UNMAPPING_H

#include "shim/interpose/signals.h"

typedef void xr_unmapping_fn(const void *addr, size_t length);

/* The preload's: from now on, call this before those whole pages are unmapped or replaced. */
XR_EXPORT void xroce_preload_report_unmapping(xr_unmapping_fn *to);

#endif
