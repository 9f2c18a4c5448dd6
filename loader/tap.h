/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A tap netdev in the calling thread's network namespace. */
#ifndef XR_LOADER_TAP_H
#define XR_LOADER_TAP_H

#include "xroce/base.h"

/* Its descriptor, or a negative errno. The netdev is down, and lasts as long as the namespace. */
int xr_tap_create(__u32 ifindex);

#endif
