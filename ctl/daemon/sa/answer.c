// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "ctl/daemon/sa/answer.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

int sa_refuse(struct xr_sa_answer *answer, __u16 status, int error, const char *format, ...)
{
	va_list args;

	answer->status = status;
	answer->error = (__s16)error;
	answer->count = 0;
	answer->next = 0;
	va_start(args, format);
	vsnprintf(answer->reason, sizeof(answer->reason), format, args);
	va_end(args);
	return error;
}

bool sa_offer(struct xr_sa_answer *answer, const struct sa_layout *layout, const void *record,
	      const struct xr_sa_query *query)
{
	size_t len = sa_record_len(layout);

	if (sa_mismatch(layout, record, &query->record, query->mask))
		return true;
	if ((answer->count + 1) * len > sizeof(answer->records))
		return false;
	memcpy(answer->records + answer->count++ * len, record, len);
	answer->record_len = len;
	return true;
}

void sa_conclude(struct xr_sa_answer *answer, const struct xr_sa_query *query)
{
	if (answer->status || query->method != UMAD_METHOD_GET || answer->count == 1)
		return;
	if (answer->count)
		sa_refuse(answer, XR_SA_STATUS(TOO_MANY_RECORDS), -ENOTUNIQ,
			  "several records match; name more components, or ask for a table");
	else
		sa_refuse(answer, XR_SA_STATUS(NO_RECORDS), -ENODATA, "no record matches");
}

size_t sa_answer_len(const struct xr_sa_answer *answer)
{
	return offsetof(struct xr_sa_answer, records) +
	       (answer->status ? strlen(answer->reason) + 1 :
				 (size_t)answer->count * answer->record_len);
}
