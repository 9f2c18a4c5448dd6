// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "ctl/cli/dump.h"
#include "ctl/cli/top.h"
#include "engine/process/clock.h"

/* The counters that make up each measure of a device or a process. */
static const char *const patterns[TOP_MEASURES] = {
	[TOP_TX_BYTES] = "tx_bytes",
	[TOP_RX_BYTES] = "rx_bytes",
	[TOP_RETRANSMITS] = "retransmits",
	[TOP_RNR_NAKS] = "[rt]x_rnr_naks",
	[TOP_DROPS] = "@(drop_*|xdp_drop_*|socket_drops|tx_errors)",
};

struct walk {
	struct top_snapshot *snapshot;
	const struct xr_device_info *device;
};

static struct top_row *add_row(struct walk *walk, enum top_level level,
			       const struct xr_process *process)
{
	struct top_snapshot *snapshot = walk->snapshot;
	struct top_row *row;

	snapshot->rows = cli_grow(snapshot->rows, snapshot->count, sizeof(*row));
	row = &snapshot->rows[snapshot->count++];
	*row = (struct top_row){ .key = { level, walk->device->id, process->session },
				 .process = *process };
	memcpy(row->link, walk->device->name, sizeof(row->link));
	return row;
}

static void count(struct top_row *row, const char *counter, uint64_t value)
{
	for (int measure = 0; value && measure < TOP_MEASURES; measure++)
		if (!fnmatch(patterns[measure], counter, FNM_EXTMATCH))
			row->totals[measure] += value;
}

static void add_stat(struct cli *cli, const struct xr_stat *stat, void *row)
{
	count(row, stat->name, stat->value);
}

static void add_process(struct cli *cli, const struct xr_process_info *info, void *walk)
{
	struct top_row *row = add_row(walk, TOP_PROCESS, &info->process);

	count(row, "socket_drops", info->socket_drops);
#define COUNT(name, help) count(row, #name, info->counters.name);
	XR_COUNTERS(COUNT)
#undef COUNT
}

static void add_qp(struct cli *cli, const struct xr_resource_page *page,
		   const struct xr_resource *resource, void *walk)
{
	const struct xr_qp_record *qp = &resource->record.qp;
	struct top_row *row = add_row(walk, TOP_QP, &page->process);

	row->key.qpn = qp->qpn;
	memcpy(&row->peer, qp->dgid, sizeof(row->peer));
	row->totals[TOP_TX_BYTES] = qp->tx_bytes;
	row->totals[TOP_RX_BYTES] = qp->rx_bytes;
	row->totals[TOP_RETRANSMITS] = qp->retransmits;
	row->totals[TOP_RNR_NAKS] = qp->rnr_naks;
	row->totals[TOP_DROPS] = qp->drops;
}

static int add_device(struct cli *cli, const struct xr_link_info *link, void *snapshot)
{
	struct walk walk = { snapshot, &link->device };
	uint32_t id = link->device.id;

	if (cli_each_stat(cli, id, add_stat, add_row(&walk, TOP_DEVICE, &(struct xr_process){})) ||
	    cli_each_process(cli, id, add_process, &walk))
		return CLI_FAILED;
	return cli_each_resource(cli, id, 1U << XR_RECORD_QP, add_qp, &walk);
}

int top_take(struct cli *cli, const char *name, struct top_snapshot *snapshot)
{
	snapshot->time_ns = xr_clock_read(CLOCK_MONOTONIC);
	return cli_each_link(cli, name, add_device, snapshot);
}

static int by_key(const void *a, const void *b)
{
	const struct top_row *x = a, *y = b;

	return memcmp(&x->key, &y->key, sizeof(x->key));
}

static int by_activity(const void *a, const void *b)
{
	const struct top_row *x = a, *y = b;
	uint64_t x_bytes = x->growth[TOP_TX_BYTES] + x->growth[TOP_RX_BYTES];
	uint64_t y_bytes = y->growth[TOP_TX_BYTES] + y->growth[TOP_RX_BYTES];

	if (x->key.level != y->key.level || x_bytes == y_bytes)
		return by_key(a, b);
	return x_bytes < y_bytes ? 1 : -1;
}

void top_compare(struct top_snapshot *now, struct top_snapshot *before)
{
	if (before->count)
		qsort(before->rows, before->count, sizeof(*before->rows), by_key);
	for (size_t i = 0; i < now->count; i++) {
		struct top_row *row = &now->rows[i];
		const struct top_row *old =
			before->count ?
				bsearch(row, before->rows, before->count, sizeof(*row), by_key) :
				NULL;

		/* A counter that has fallen has started again. */
		for (int measure = 0; measure < TOP_MEASURES; measure++) {
			row->growth[measure] = row->totals[measure];
			if (old && old->totals[measure] <= row->totals[measure])
				row->growth[measure] -= old->totals[measure];
		}
	}
	if (now->count)
		qsort(now->rows, now->count, sizeof(*now->rows), by_activity);
}
