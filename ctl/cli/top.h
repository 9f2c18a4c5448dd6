/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What "rdmactl top" measures: a snapshot of counters, and how they grew since the one before. */
#ifndef XR_CLI_TOP_H
#define XR_CLI_TOP_H

#include "ctl/cli/cli.h"

enum top_level {
	TOP_DEVICE,
	TOP_PROCESS,
	TOP_QP,
	TOP_LEVELS
};

enum top_measure {
	TOP_TX_BYTES,
	TOP_RX_BYTES,
	TOP_RETRANSMITS,
	TOP_RNR_NAKS,
	TOP_DROPS,
	TOP_MEASURES
};

struct top_row {
	struct {
		uint32_t level, device, session, qpn;
	} key;
	char link[XR_NAME_MAX];
	struct xr_process process;
	union xr_gid peer;
	uint64_t totals[TOP_MEASURES];
	uint64_t growth[TOP_MEASURES];
};

/* Start zeroed, and free rows afterwards. */
struct top_snapshot {
	struct top_row *rows;
	size_t count;
	uint64_t time_ns;
};

/* Of the device of this name, or of all if it is NULL. */
int top_take(struct cli *cli, const char *name, struct top_snapshot *snapshot);

/* Fill in the growth, and sort by level with the busiest first. This reorders before too. */
void top_compare(struct top_snapshot *now, struct top_snapshot *before);

#endif
