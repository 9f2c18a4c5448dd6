/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Allocations that fail on demand, in the xroced that these tests run. */
#ifndef XR_SELFTESTS_SCARCE_H
#define XR_SELFTESTS_SCARCE_H

/* The daemon inherits a memfd that holds an int. The allocation that counts it down to 0 fails. */
#define SCARCE_FD 100

#endif
