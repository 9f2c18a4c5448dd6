// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* From a command line to the command that it names. */
#include <string.h>
#include <strings.h>

#include "ctl/cli/frame.h"

/* The spellings of ip(8) and rdma(8), and the options that stand for a command. */
static const struct {
	const char *typed;
	const char *meant;
} synonyms[] = {
	{ "delete", "del" },	{ "list", "show" },	  { "lst", "show" },
	{ "ls", "show" },	{ "resource", "res" },	  { "statistic", "stat" },
	{ "stats", "stat" },	{ "statistics", "stat" }, { "--version", "version" },
	{ "-V", "version" },	{ "-b", "batch" },	  { "-batch", "batch" },
	{ "--batch", "batch" },
};

bool cli_is_help(const char *word)
{
	return !strcasecmp(word, "help") || !strcasecmp(word, "--help") || !strcasecmp(word, "-h");
}

bool cli_take_option(struct cli *cli, const char *word)
{
	if (strcasecmp(word, "-j") != 0 && strcasecmp(word, "-json") != 0 &&
	    strcasecmp(word, "--json") != 0)
		return false;
	cli->json = true;
	return true;
}

bool cli_path_begins(const struct cli_command *command, const char *words)
{
	size_t len = strlen(words);

	return !len || (!strncasecmp(command->path, words, len) &&
			(!command->path[len] || command->path[len] == ' '));
}

static const char *usual_spelling(const char *word)
{
	for (size_t i = 0; i < ARRAY_SIZE(synonyms); i++) {
		if (!strcasecmp(word, synonyms[i].typed))
			return synonyms[i].meant;
	}
	return word;
}

bool cli_descend(char *path, const char *word)
{
	char longer[CLI_TEXT_MAX];
	int len;

	len = snprintf(longer, sizeof(longer), "%s%s%s", path, *path ? " " : "",
		       usual_spelling(word));
	if (!*word || len >= (int)sizeof(longer))
		return false;
	for (const struct cli_command *const *entry = cli_commands; entry < cli_commands_end;
	     entry++) {
		if (cli_path_begins(*entry, longer)) {
			snprintf(path, CLI_TEXT_MAX, "%.*s", len, (*entry)->path);
			return true;
		}
	}
	return false;
}

const struct cli_command *cli_command_at(const char *path)
{
	for (const struct cli_command *const *entry = cli_commands; entry < cli_commands_end;
	     entry++) {
		if (!strcmp((*entry)->path, path))
			return *entry;
	}
	return NULL;
}

static int invoke(struct cli *cli, const struct cli_command *command, char **words)
{
	struct cli_arg args[CLI_PARAMS_MAX] = {};
	int status = cli_parse(cli, command, words, args);

	if (status == CLI_WANTS_HELP) {
		cli_help(stdout, command->path);
		return CLI_OK;
	}
	if (status)
		return status;
	cli_output_begin(cli, command->output);
	status = command->run(cli, args);
	xr_ctl_close(&cli->ctl);
	return cli_output_end(cli, status);
}

/* The words ran out, or went astray, before they named a command. */
static int refuse(struct cli *cli, const char *path, const char *word)
{
	if (word)
		return cli_misuse(cli, "unknown %s \"%s\"; see \"rdmactl %s%shelp\"",
				  word[0] == '-' ? "option" : "command", word, path,
				  *path ? " " : "");
	cli_help(stderr, path);
	return CLI_USAGE;
}

int cli_execute(const struct cli *parent, char **words)
{
	struct cli cli = {
		.json = parent->json, .origin = parent->origin, .keep = parent->keep, .ctl.fd = -1
	};
	const struct cli_command *command;
	char path[CLI_TEXT_MAX] = "";
	bool help = false;

	for (; *words; words++) {
		if (cli_is_help(*words))
			help = true;
		else if (!cli_take_option(&cli, *words) && !cli_descend(path, *words))
			break;
	}
	if (help) {
		cli_help(stdout, path);
		return CLI_OK;
	}

	command = cli_command_at(path);
	if (!command && !*words && cli_descend(path, "show"))
		command = cli_command_at(path);
	return command ? invoke(&cli, command, words) : refuse(&cli, path, *words);
}
