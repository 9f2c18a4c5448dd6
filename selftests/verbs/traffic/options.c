// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <err.h>
#include <getopt.h>
#include <stdlib.h>

#include "selftests/verbs/traffic/traffic.h"

const char *const operation_names[OPERATIONS] = {
	"send", "write", "write-imm", "read", "fetch-add", "compare-swap",
};

static const char usage[] =
	"usage: traffic [OPTION...] [SERVER], with the same options on both hosts\n"
	"  -c TYPE     rc, uc or ud (rc); uc and ud only send, and may lose messages\n"
	"  -o LIST     of send,write,write-imm,read,fetch-add,compare-swap (all)\n"
	"  -q COUNT    QPs (4)\n"
	"  -t COUNT    requests in flight on each (16)\n"
	"  -z BYTES    the smallest message (0)\n"
	"  -s BYTES    the largest message (65536; for ud, at most the MTU)\n"
	"  -D SECONDS  how long to go on, unless SIGUSR1 comes first (2)\n"
	"  -m BYTES    path MTU (the smaller port's)\n"
	"  -u CODE     ACK timeout (14)\n"
	"  -S NUMBER   seed (1)\n"
	"  -g INDEX    this host's GID (0)\n"
	"  -d NAME     this host's device (the first)\n"
	"  -p PORT     TCP port (18520)";

static uint32_t number(const char *text, uint32_t min, uint32_t max)
{
	char *end;
	unsigned long value = strtoul(text, &end, 0);

	if (end == text || *end || value < min || value > max)
		errx(2, "\"%s\" is not a number from %u to %u", text, min, max);
	return value;
}

static unsigned int index_of(const char *word, const char *const *words, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++) {
		if (!strcasecmp(word, words[i]))
			return i;
	}
	errx(2, "\"%s\" is unknown\n%s", word, usage);
}

static void set_option(struct options *options, int letter, char *value)
{
	static const char *const types[] = { "rc", "uc", "ud" };
	const struct {
		int letter;
		uint32_t *field, min, max;
	} numbers[] = {
		{ 'q', &options->qps, 1, 16384 },	    { 't', &options->depth, 1, 1024 },
		{ 'z', &options->min_size, 0, 1 << 28 },    { 's', &options->max_size, 0, 1 << 28 },
		{ 'D', &options->seconds, 1, 86400 },	    { 'm', &options->mtu, 256, 4096 },
		{ 'u', &options->timeout, 0, 31 },	    { 'S', &options->seed, 0, UINT32_MAX },
		{ 'g', &options->gid_index, 0, UINT8_MAX },
	};

	for (size_t i = 0; i < sizeof(numbers) / sizeof(numbers[0]); i++) {
		if (numbers[i].letter == letter)
			*numbers[i].field = number(value, numbers[i].min, numbers[i].max);
	}
	if (letter == 'c')
		options->type = IBV_QPT_RC + index_of(value, types, 3);
	if (letter == 'd')
		options->device = value;
	if (letter == 'p')
		options->tcp_port = value;
	if (letter == 'o') {
		options->operations = 0;
		for (char *word; (word = strsep(&value, ","));)
			options->operations |= 1U << index_of(word, operation_names, OPERATIONS);
	}
}

void options_parse(struct options *options, int argc, char **argv)
{
	int letter;

	*options = (struct options){
		.tcp_port = "18520",
		.type = IBV_QPT_RC,
		.operations = (1U << OPERATIONS) - 1,
		.qps = 4,
		.depth = 16,
		.max_size = 65536,
		.seconds = 2,
		.timeout = 14,
		.seed = 1,
	};
	while ((letter = getopt(argc, argv, "c:o:q:t:z:s:D:m:u:S:g:d:p:h")) != -1) {
		if (letter == '?' || letter == 'h')
			errx(2, "%s", usage);
		set_option(options, letter, optarg);
	}
	if (argc > optind + 1 || options->min_size > options->max_size ||
	    (options->mtu & (options->mtu - 1)))
		errx(2, "%s", usage);
	options->server = argv[optind];
	if (options->type != IBV_QPT_RC)
		options->operations = 1U << OP_SEND;
}
