/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Filling in the answer to a query. */
#ifndef XR_DAEMON_SA_ANSWER_H
#define XR_DAEMON_SA_ANSWER_H

#include "ctl/daemon/sa/component.h"
#include "xroce/ctl_sa.h"

/* Give the answer a MAD's status, a negative errno and a sentence. Returns that errno. */
int sa_refuse(struct xr_sa_answer *answer, __u16 status, int error, const char *format, ...)
	__attribute__((format(printf, 4, 5)));

/* Add a record if it matches the query. False if it does, and the page is full. */
bool sa_offer(struct xr_sa_answer *answer, const struct sa_layout *layout, const void *record,
	      const struct xr_sa_query *query);

/* Every record has been offered. A table may have any number, but a Get has exactly one. */
void sa_conclude(struct xr_sa_answer *answer, const struct xr_sa_query *query);

/* How much of it there is to send. */
size_t sa_answer_len(const struct xr_sa_answer *answer);

#endif
