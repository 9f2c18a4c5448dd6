// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The help, which is made from the tables that the parser uses. */
#include <stdlib.h>
#include <string.h>

#include "ctl/cli/frame.h"

#define HELP_COLUMNS 80

/* Print the parameters that must be given, or the others. Returns the column after them. */
static int print_params(FILE *to, const struct cli_command *command, bool essential, int column)
{
	int indent = strlen("rdmactl ") + strlen(command->path);
	char syntax[CLI_TEXT_MAX];

	for (size_t i = 0; i < command->param_count; i++) {
		const struct cli_param *param = &command->params[i];

		if (essential != (param->required && param->type != &cli_rest))
			continue;
		if (column + strlen(cli_param_syntax(param, syntax)) + strlen(" []") > HELP_COLUMNS)
			column = fprintf(to, "\n%*s", indent, "");
		column += fprintf(to, param->required ? " %s" : " [%s]", syntax);
	}
	return column;
}

static void print_synopsis(FILE *to, const struct cli_command *command)
{
	int column = fprintf(to, "rdmactl %s", command->path);

	column = print_params(to, command, true, column);
	print_params(to, command, false, column);
	fputc('\n', to);
}

static void print_details(FILE *to, const struct cli_command *command)
{
	char syntax[CLI_TEXT_MAX];

	print_synopsis(to, command);
	fprintf(to, "    %s\n", command->help);
	for (size_t i = 0; i < command->param_count; i++) {
		if (command->params[i].help)
			fprintf(to, "      %-24s %s\n",
				cli_param_syntax(&command->params[i], syntax),
				command->params[i].help);
	}
}

/* The command that follows "after" in the alphabet, among those that begin with these words. */
static const struct cli_command *next_command(const char *words, const char *after)
{
	const struct cli_command *next = NULL;

	for (const struct cli_command *const *entry = cli_commands; entry < cli_commands_end;
	     entry++) {
		if (cli_path_begins(*entry, words) && strcmp((*entry)->path, after) > 0 &&
		    (!next || strcmp((*entry)->path, next->path) < 0))
			next = *entry;
	}
	return next;
}

static void print_overview(FILE *to)
{
	fputs("Usage: rdmactl [-j] OBJECT COMMAND [ARGUMENT...]\n"
	      "       rdmactl [-j] -b FILE\n"
	      "       rdmactl [OBJECT [COMMAND]] help\n\n",
	      to);
	for (const struct cli_command *command = next_command("", ""); command;
	     command = next_command("", command->path))
		fprintf(to, "  %-21s %s\n", command->path, command->help);
	fputs("\n-j prints JSON. The exit status is 0 for success, 1 for failure and 2 for misuse.\n",
	      to);
}

void cli_help(FILE *to, const char *words)
{
	const char *separator = "";

	if (!*words) {
		print_overview(to);
		return;
	}
	for (const struct cli_command *command = next_command(words, ""); command;
	     command = next_command(words, command->path)) {
		fputs(separator, to);
		print_details(to, command);
		separator = "\n";
	}
}
