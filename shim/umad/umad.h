/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The inside of libibumad. The only agent that a MAD can reach is the subnet administrator in
 * xroced, by way of libibverbs.
 */
#ifndef XR_SHIM_UMAD_H
#define XR_SHIM_UMAD_H

#include <errno.h>
#include <sys/queue.h>

#pragma GCC visibility push(default)
#include <infiniband/umad.h>
#include <infiniband/umad_str.h>
#pragma GCC visibility pop

#include "shim/verbs/sa.h"

/* The convention of the ABI: a negative errno, which errno repeats. */
static inline int mad_result(int result)
{
	if (result < 0)
		errno = -result;
	return result;
}

/* ca.c. With no name, the first device whose port is up, or else the first. */
int mad_open_device(const char *name, int port, struct ibv_context **context);

struct mad_response {
	STAILQ_ENTRY(mad_response) entry;
	size_t len; /* of umad.data */
	struct ib_user_mad umad;
};

/* sa.c. The response to a whole MAD, with a table in one piece, or NULL if there is no memory. */
struct mad_response *mad_ask_sa(struct ibv_context *context, const struct umad_sa_packet *request);

#endif
