// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* rdmactl top: rates by device, process and QP. */
#include <ctype.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include "ctl/cli/top.h"

#define CLEAR_SCREEN "\033[H\033[J"
#define LINES_BESIDE_ROWS (2 * TOP_LEVELS + 1)

static bool parse_seconds(const struct cli_param *param, const char *text, struct cli_arg *arg)
{
	char *end;
	double seconds = strtod(text, &end);

	if (*end || !(seconds >= 0.05 && seconds <= 3600))
		return false;
	arg->number = (uint64_t)(seconds * 1000);
	return true;
}

static const struct cli_type interval_ms = { "SECONDS", "a time from 0.05 to 3600", parse_seconds };

enum {
	LINK,
	INTERVAL,
	COUNT,
	ROWS
};

static const struct cli_param top_params[] = {
	[LINK] = CLI_PARAM_LINK,
	[INTERVAL] = { "interval", &interval_ms, .help = "between reports (default 1)" },
	[COUNT] = { "count", &cli_number, .min = 1, .max = UINT32_MAX,
		    .help = "stop after this many reports" },
	[ROWS] = { "rows", &cli_number, .min = 1, .max = UINT32_MAX,
		   .help = "the busiest of each kind (default: what fits the terminal)" },
};

static const struct {
	const char *name;
	const char *title;
} levels[TOP_LEVELS] = {
	[TOP_DEVICE] = { "device", "LINK" },
	[TOP_PROCESS] = { "process", "LINK           PID COMMAND" },
	[TOP_QP] = { "qp", "LINK           PID QPN" },
};

static const struct {
	const char *key;
	const char *title;
	int scale;
} measures[TOP_MEASURES] = {
	[TOP_TX_BYTES] = { "tx_bytes", "TX b/s", 8 },
	[TOP_RX_BYTES] = { "rx_bytes", "RX b/s", 8 },
	[TOP_RETRANSMITS] = { "retransmits", "RETX/s", 1 },
	[TOP_RNR_NAKS] = { "rnr_naks", "RNR/s", 1 },
	[TOP_DROPS] = { "drops", "DROP/s", 1 },
};

static void print_json(struct cli *cli, const struct top_row *row, uint64_t report,
		       uint64_t elapsed_ns)
{
	cli_row_begin(cli);
	cli_print_uint(cli, "report", report);
	cli_print_uint(cli, "elapsed_us", elapsed_ns / XR_USEC);
	cli_print_string(cli, "kind", levels[row->key.level].name);
	cli_print_string(cli, "link", row->link);
	if (row->key.level != TOP_DEVICE)
		cli_print_process(cli, &row->process);
	if (row->key.level == TOP_QP)
		cli_print_uint(cli, "lqpn", row->key.qpn);
	if (!xr_gid_is_zero(&row->peer))
		cli_print_address(cli, "peer", &row->peer);
	for (int i = 0; i < TOP_MEASURES; i++)
		cli_print_uint(cli, measures[i].key, row->growth[i]);
	cli_row_end(cli);
}

static void print_rate(double rate)
{
	const char *prefix = " kMGTPE";

	for (; rate >= 999.5 && prefix[1]; prefix++)
		rate /= 1000;
	printf(" %6.*f%c", !rate || rate >= 100 ? 0 : rate >= 10 ? 1 : 2, rate, *prefix);
}

static void print_titles(enum top_level level)
{
	printf("%s%-34s", level ? "\n" : "", levels[level].title);
	for (int i = 0; i < TOP_MEASURES; i++)
		printf(" %7s", measures[i].title);
	putchar('\n');
}

static void print_text(const struct top_row *row, uint64_t elapsed_ns)
{
	char pid[16] = "", what[sizeof(row->process.comm)] = "";

	if (row->key.level != TOP_DEVICE)
		snprintf(pid, sizeof(pid), "%u", row->process.pid);
	if (row->key.level == TOP_QP)
		snprintf(what, sizeof(what), "%u", row->key.qpn);

	/* A process chooses its own name, and the columns have room for one cell a byte. */
	for (size_t i = 0;
	     row->key.level == TOP_PROCESS && i + 1 < sizeof(what) && row->process.comm[i]; i++)
		what[i] = isprint((unsigned char)row->process.comm[i]) ? row->process.comm[i] : '?';

	printf("%-10s %7s %-15s", row->link, pid, what);
	for (int i = 0; i < TOP_MEASURES; i++)
		print_rate((double)row->growth[i] * measures[i].scale * XR_SEC /
			   (double)elapsed_ns);
	putchar('\n');
}

/* Begin a screenful, and return how many rows of each level it has room for. */
static size_t begin_report(struct cli *cli, const struct top_snapshot *now, uint64_t report)
{
	struct winsize screen = {};
	int room;

	if (cli->json)
		return SIZE_MAX;
	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &screen) || !screen.ws_row) {
		fputs(report > 1 ? "\n" : "", stdout);
		return SIZE_MAX;
	}
	fputs(CLEAR_SCREEN, stdout);
	room = screen.ws_row - LINES_BESIDE_ROWS;
	for (size_t i = 0; i < now->count && now->rows[i].key.level == TOP_DEVICE; i++)
		room--;
	return MAX(room / 2, 1);
}

static void print_report(struct cli *cli, const struct cli_arg *args,
			 const struct top_snapshot *now, uint64_t report, uint64_t elapsed_ns)
{
	size_t room = begin_report(cli, now, report), shown[TOP_LEVELS] = {};

	if (!now->count && !cli->json)
		puts("There is no device.");
	for (size_t i = 0; i < now->count; i++) {
		const struct top_row *row = &now->rows[i];
		size_t place = shown[row->key.level]++;

		if (place >= (args[ROWS].number ?: room))
			continue;
		if (cli->json) {
			print_json(cli, row, report, elapsed_ns);
			continue;
		}
		if (!place)
			print_titles(row->key.level);
		print_text(row, elapsed_ns);
	}
	fflush(stdout);
}

static int top(struct cli *cli, const struct cli_arg *args)
{
	uint64_t last = args[COUNT].number ?: UINT64_MAX;
	struct top_snapshot before = {};
	int status = top_take(cli, args[LINK].text, &before);

	for (uint64_t report = 1; !status && report <= last && !ferror(stdout); report++) {
		struct top_snapshot now = {};

		poll(NULL, 0, (int)args[INTERVAL].number ?: 1000);
		status = top_take(cli, args[LINK].text, &now);
		if (!status) {
			top_compare(&now, &before);
			print_report(cli, args, &now, report, now.time_ns - before.time_ns);
		}
		free(before.rows);
		before = now;
	}
	free(before.rows);
	return status;
}

CLI_COMMAND(top) = {
	.path = "top",
	.help = "show live rates by device, process and QP",
	.output = CLI_STREAM,
	CLI_PARAMS(top_params),
	.run = top,
};
