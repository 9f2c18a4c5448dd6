// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "loader/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

int xr_fail(struct xr_error *error, int status, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	errno = -status;
	vsnprintf(error->text, sizeof(error->text), format, args);
	va_end(args);
	return status;
}
