/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A netdev's name in a command that a user is to run. The kernel allows a name almost any byte. */
#ifndef XR_NET_QUOTE_H
#define XR_NET_QUOTE_H

#include <net/if.h>

struct xr_quoted {
	char text[IFNAMSIZ * sizeof("'\\''")];
};

/* One word for a shell, which is the name itself if that is safe. */
struct xr_quoted xr_quote(const char *name);

#endif
