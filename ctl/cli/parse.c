// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Matching a command's words to its parameters. */
#include <assert.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "ctl/cli/frame.h"

static void append(char *text, const char *separator, const char *word)
{
	size_t len = strlen(text);

	snprintf(text + len, CLI_TEXT_MAX - len, "%s%s", len ? separator : "", word);
}

const char *cli_param_syntax(const struct cli_param *param, char *text)
{
	const char *placeholder = param->placeholder ?: param->type->placeholder;

	snprintf(text, CLI_TEXT_MAX, "%s", param->keyword ?: "");
	if (placeholder)
		append(text, " ", placeholder);
	for (size_t i = 0; !placeholder && param->choices && param->choices[i]; i++)
		append(text, i ? "|" : " ", param->choices[i]);
	return text;
}

static const struct cli_param *by_keyword(const struct cli_command *command, const char *word)
{
	for (size_t i = 0; i < command->param_count; i++) {
		if (command->params[i].keyword && !strcasecmp(command->params[i].keyword, word))
			return &command->params[i];
	}
	return NULL;
}

static const struct cli_param *by_position(const struct cli_command *command,
					   const struct cli_arg *args)
{
	for (size_t i = 0; i < command->param_count; i++) {
		if ((!command->params[i].keyword || command->params[i].bare) && !args[i].given)
			return &command->params[i];
	}
	return NULL;
}

static int take_value(struct cli *cli, const struct cli_command *command,
		      const struct cli_param *param, const char *text, struct cli_arg *arg)
{
	char syntax[CLI_TEXT_MAX];

	cli_param_syntax(param, syntax);
	if (!text)
		return cli_misuse(cli, "%s: %s: the value is missing", command->path, syntax);
	arg->text = text;
	if (param->type->parse(param, text, arg))
		return CLI_OK;
	if (param->type == &cli_number)
		return cli_misuse(cli,
				  "%s: %s: \"%s\" is not a number from %" PRIu64 " to %" PRIu64,
				  command->path, syntax, text, param->min, param->max);
	return cli_misuse(cli, "%s: %s: \"%s\" is not %s", command->path, syntax, text,
			  param->type->expected);
}

static int check_required(struct cli *cli, const struct cli_command *command,
			  const struct cli_arg *args)
{
	char syntax[CLI_TEXT_MAX];

	for (size_t i = 0; i < command->param_count; i++) {
		if (command->params[i].required && !args[i].given)
			return cli_misuse(cli, "%s: \"%s\" is missing; see \"rdmactl %s help\"",
					  command->path,
					  cli_param_syntax(&command->params[i], syntax),
					  command->path);
	}
	return CLI_OK;
}

const struct cli_param *cli_param_for(const struct cli_command *command, const char *word,
				      const struct cli_arg *args, bool literal)
{
	const struct cli_param *param = literal ? NULL : by_keyword(command, word);

	if (param || (!literal && word[0] == '-' && word[1]))
		return param;
	return by_position(command, args);
}

int cli_parse(struct cli *cli, const struct cli_command *command, char **words,
	      struct cli_arg *args)
{
	bool literal = false;

	assert(command->param_count <= CLI_PARAMS_MAX);
	for (; *words; words++) {
		const struct cli_param *param;
		struct cli_arg *arg;

		if (!literal && !strcmp(*words, "--")) {
			literal = true;
			continue;
		}
		if (!literal && cli_take_option(cli, *words))
			continue;

		if (!literal && cli_is_help(*words))
			return CLI_WANTS_HELP;
		param = cli_param_for(command, *words, args, literal);
		if (!param)
			return cli_misuse(cli,
					  "%s: unknown argument \"%s\"; see \"rdmactl %s help\"",
					  command->path, *words, command->path);
		arg = &args[param - command->params];
		if (arg->given)
			return cli_misuse(cli, "%s: \"%s\" is given twice", command->path, *words);
		arg->given = true;

		if (param->type == &cli_rest) {
			arg->rest = words;
			break;
		}
		if (param->type == &cli_flag)
			continue;
		if (!literal && param == by_keyword(command, *words))
			words++;
		if (take_value(cli, command, param, *words, arg))
			return CLI_USAGE;
	}
	return check_required(cli, command, args);
}
