/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The sentence that goes with an errno: object, cause and fix. */
#ifndef XR_LOADER_ERROR_H
#define XR_LOADER_ERROR_H

#include "xroce/ctl.h"

struct xr_error {
	char text[XR_CTL_ERROR_MAX];
};

/* Set the text, and return status, a negative errno. In the format, %m stands for status. */
int xr_fail(struct xr_error *error, int status, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

#endif
