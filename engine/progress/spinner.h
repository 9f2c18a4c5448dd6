/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Exponential backoff for spinning: each spin that finds no frame skips more of the next ones. */
#ifndef XR_PROGRESS_SPINNER_H
#define XR_PROGRESS_SPINNER_H

#include <stdint.h>
#include <sys/param.h>

#include "xroce/base.h"

#define XR_SPIN_BACKOFF_MAX 256

struct xr_spinner {
	uint16_t skips; /* waits that are still to go without a spin */
	uint16_t backoff;
};

/* Whether to spin in this wait. */
static inline bool xr_spinner_tries(struct xr_spinner *spinner)
{
	if (!spinner->skips)
		return true;
	spinner->skips--;
	return false;
}

/* After a spin, paid says whether a frame arrived. */
static inline void xr_spinner_learn(struct xr_spinner *spinner, bool paid)
{
	spinner->skips = paid ? 0 : spinner->backoff;
	spinner->backoff =
		paid ? spinner->backoff / 2 : MIN(2 * spinner->backoff + 1, XR_SPIN_BACKOFF_MAX);
}

#endif
