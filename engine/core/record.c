// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Counting objects, and showing them in the status area. */
#include "engine/core/region.h"

static const uint32_t limits[] = {
	[XR_RECORD_PD] = XR_MAX_PD, [XR_RECORD_CQ] = XR_MAX_CQ, [XR_RECORD_QP] = XR_MAX_QP,
	[XR_RECORD_MR] = XR_MAX_MR, [XR_RECORD_MW] = XR_MAX_MW, [XR_RECORD_SRQ] = XR_MAX_SRQ,
};

_Static_assert(XR_MAX_PD + XR_MAX_CQ + XR_MAX_QP + XR_MAX_MR + XR_MAX_MW + XR_MAX_SRQ <=
		       XR_RECORDS_MAX,
	       "every object has a record");

struct xr_record *xr_record_create(struct xr_core *core, enum xr_record_kind kind,
				   const struct xr_pd *pd)
{
	struct xr_record *records = core->status->records, *record;

	if (core->objects[kind] == limits[kind] || core->disowned)
		return NULL;
	core->objects[kind]++;

	if (core->first_free_record) {
		record = &records[core->first_free_record - 1];
		core->first_free_record = record->next_free;
	} else {
		record = &records[core->status->record_count++];
	}
	memset(record, 0, sizeof(*record));
	record->kind = kind;
	record->pd = pd ? pd->record - records : 0;
	return record;
}

void xr_record_destroy(struct xr_core *core, struct xr_record *record)
{
	core->objects[record->kind]--;
	record->kind = XR_RECORD_FREE;
	record->next_free = core->first_free_record;
	core->first_free_record = record - core->status->records + 1;
}

void xr_core_disown_status(struct xr_core *core)
{
	core->disowned = true;
}
