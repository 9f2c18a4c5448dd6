// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* rdmactl -b: commands from a file. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ctl/cli/cli.h"

#define COMMAND_MAX 8192
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"
#define BLANKS " \t\f\v"

enum {
	PATH,
	FORCE,
	KEEP
};

static const struct cli_param batch_params[] = {
	[PATH] = { NULL, &cli_word, "FILE", "a command on each line; - is the standard input",
		   .required = true },
	[FORCE] = { "--force", &cli_flag, .help = "go on after a line fails" },
	[KEEP] = { "--keep", &cli_flag,
		   .help = "keep a device, rule or join that is there, and add no second one" },
};

struct script {
	FILE *file;
	unsigned int line; /* the last that was read */
	char text[COMMAND_MAX];
	char *words[COMMAND_MAX / 2 + 1];
};

/* The next byte, with every kind of line end as one '\n'. */
static int next_byte(FILE *file)
{
	int byte = getc(file);

	if (byte != '\r')
		return byte;
	byte = getc(file);
	if (byte != '\n')
		ungetc(byte, file);
	return '\n';
}

/* Append a line to the text. A failure means that the rest of the file cannot be trusted. */
static int read_line(struct cli *cli, struct script *script)
{
	size_t len = strlen(script->text);
	int byte;

	script->line++;
	while ((byte = next_byte(script->file)) != EOF && byte != '\n') {
		if (!byte)
			return cli_misuse(cli, "this is not plain text; save the file as UTF-8");
		if (len + 1 == COMMAND_MAX)
			return cli_misuse(cli, "a command has at most %d bytes", COMMAND_MAX - 1);
		script->text[len++] = (char)byte;
	}
	script->text[len] = '\0';
	return ferror(script->file) ? cli_fail(cli, "cannot read: %s", strerror(errno)) : CLI_OK;
}

/* Drop the comment and trailing blanks. Returns whether a backslash then continues the line. */
static bool trim(char *text)
{
	char quote = 0, *end = text;

	for (char *at = text; *at; at++) {
		if (!quote && *at == '#' && (at == text || strchr(BLANKS, at[-1])))
			break;
		if (quote ? *at == quote : *at == '"' || *at == '\'')
			quote ^= *at;
		if (!strchr(BLANKS, *at))
			end = at + 1;
	}
	*end = '\0';
	if (end == text || end[-1] != '\\')
		return false;
	end[-1] = ' ';
	return true;
}

/* Editors and web pages leave characters that cannot be seen. */
static void blank_out(char *text, const char *character)
{
	while ((text = strstr(text, character)))
		memset(text, ' ', strlen(character));
}

static int read_command(struct cli *cli, struct script *script)
{
	script->text[0] = '\0';
	do {
		int status = read_line(cli, script);

		if (status)
			return status;
		blank_out(script->text, BYTE_ORDER_MARK);
		blank_out(script->text, NO_BREAK_SPACE);
	} while (trim(script->text));
	return CLI_OK;
}

/* Split in place, at blanks outside quotes. Nothing is expanded. False if a quote is left open. */
static bool split(char *text, char **words)
{
	char quote = 0;

	while (*(text += strspn(text, BLANKS))) {
		char *to = *words++ = text;

		for (; *text && (quote || !strchr(BLANKS, *text)); text++) {
			if (quote ? *text == quote : *text == '"' || *text == '\'')
				quote ^= *text;
			else
				*to++ = *text;
		}
		text += !!*text;
		*to = '\0';
	}
	*words = NULL;
	return !quote;
}

static int run_command(struct cli *cli, struct script *script)
{
	char **words = script->words;

	if (!split(script->text, words))
		return cli_misuse(cli, "a quote is not closed");

	/* A line may have been pasted from a terminal. */
	if (*words && !strcmp(*words, "rdmactl"))
		words++;
	return *words ? cli_execute(cli, words) : CLI_OK;
}

static int run_script(struct cli *cli, struct script *script, const struct cli_arg *args)
{
	char origin[PATH_MAX + 16];
	struct cli each = { .json = cli->json, .origin = origin, .keep = args[KEEP].given };
	int first_failure = CLI_OK;

	while (!feof(script->file) && (!first_failure || args[FORCE].given)) {
		int status;

		snprintf(origin, sizeof(origin), "%s:%u", args[PATH].text, script->line + 1);
		status = read_command(&each, script);
		if (status)
			return status;
		status = run_command(&each, script);
		first_failure = first_failure ?: status;
	}
	return first_failure;
}

static int batch(struct cli *cli, const struct cli_arg *args)
{
	const char *path = args[PATH].text;
	struct script script = {};
	int status;

	if (cli->origin)
		return cli_misuse(cli, "a batch cannot run another");
	script.file = strcmp(path, "-") ? fopen(path, "re") : stdin;
	if (!script.file)
		return cli_fail(cli, "%s: %s", path, strerror(errno));
	status = run_script(cli, &script, args);
	if (script.file != stdin)
		fclose(script.file);
	return status;
}

CLI_COMMAND(batch) = {
	.path = "batch",
	.help = "run the commands in a file; also -b",
	.output = CLI_SILENT,
	CLI_PARAMS(batch_params),
	.run = batch,
};
