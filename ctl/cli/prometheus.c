// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* rdmactl stat show prometheus: the counters in Prometheus's text format. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ctl/cli/dump.h"

/* The format wants each metric's samples together, so all devices are read first. */
struct sample {
	struct xr_stat stat;
	char link[XR_NAME_MAX];
	bool gauge;
};

struct scrape {
	struct sample *samples;
	size_t count;
	const char *link;
};

static void add_sample(struct scrape *scrape, const struct xr_stat *stat, bool gauge)
{
	struct sample *sample;

	scrape->samples = cli_grow(scrape->samples, scrape->count, sizeof(*sample));
	sample = &scrape->samples[scrape->count++];
	*sample = (struct sample){ *stat, .gauge = gauge };
	snprintf(sample->link, sizeof(sample->link), "%s", scrape->link);
}

static void add_counter(struct cli *cli, const struct xr_stat *stat, void *scrape)
{
	add_sample(scrape, stat, false);
}

static int read_device(struct cli *cli, const struct xr_link_info *link, void *arg)
{
	const struct xr_stat gauges[] = {
		{ "link_up", "1 if the port is active",
		  !!(link->device.flags & XR_DEVICE_PORT_UP) },
		{ "processes", "processes that have the device open", link->sessions },
	};
	struct scrape *scrape = arg;

	scrape->link = link->device.name;
	for (size_t i = 0; i < ARRAY_SIZE(gauges); i++)
		add_sample(scrape, &gauges[i], true);
	return cli_each_stat(cli, link->device.id, add_counter, scrape);
}

static int by_name(const void *a, const void *b)
{
	const struct sample *x = a, *y = b;

	return strcmp(x->stat.name, y->stat.name) ?: strcmp(x->link, y->link);
}

/* A device's name has no character that a label would have to escape. */
static void print_samples(struct scrape *scrape)
{
	qsort(scrape->samples, scrape->count, sizeof(*scrape->samples), by_name);
	for (size_t i = 0; i < scrape->count; i++) {
		const struct sample *sample = &scrape->samples[i];
		char metric[64];

		snprintf(metric, sizeof(metric), "xroce_%s%s", sample->stat.name,
			 sample->gauge ? "" : "_total");
		if (!i || strcmp(sample->stat.name, sample[-1].stat.name) != 0)
			printf("# HELP %s %s\n# TYPE %s %s\n", metric, sample->stat.help, metric,
			       sample->gauge ? "gauge" : "counter");
		printf("%s{link=\"%s\"} %llu\n", metric, sample->link, sample->stat.value);
	}
}

static const struct cli_param show_params[] = { CLI_PARAM_LINK };

static int stat_show_prometheus(struct cli *cli, const struct cli_arg *args)
{
	struct scrape scrape = {};
	int status;

	if (cli->json)
		return cli_misuse(cli, "stat show: choose either -j or prometheus");
	status = cli_each_link(cli, args[0].text, read_device, &scrape);
	if (!status && scrape.count)
		print_samples(&scrape);
	free(scrape.samples);
	return status;
}

CLI_COMMAND(stat_show_prometheus) = {
	.path = "stat show prometheus",
	.help = "print each device's counters as Prometheus text",
	.output = CLI_SILENT,
	CLI_PARAMS(show_params),
	.run = stat_show_prometheus,
};
