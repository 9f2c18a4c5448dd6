// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "ctl/net/quote.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

struct xr_quoted xr_quote(const char *name)
{
	const size_t len = strnlen(name, IFNAMSIZ);
	struct xr_quoted quoted = {};
	char *end = quoted.text;
	bool safe = true;

	for (size_t i = 0; i < len; i++)
		safe &= isalnum((unsigned char)name[i]) || strchr("_-.@+", name[i]);
	end = stpcpy(end, safe ? "" : "'");
	for (size_t i = 0; i < len; i++)
		end = name[i] == '\'' ? stpcpy(end, "'\\''") : mempcpy(end, &name[i], 1);
	stpcpy(end, safe ? "" : "'");
	return quoted;
}
