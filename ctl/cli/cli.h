/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * What a command of rdmactl is. A file adds one with CLI_COMMAND(), and the parser and the help
 * both work from that description. A command keeps no state of its own and never exits, so that
 * one process can run many.
 */
#ifndef XR_CLI_H
#define XR_CLI_H

#include <stdint.h>
#include <time.h>

#include "engine/client/control.h"
#include "xroce/ctl_admin.h"

/* What a command returns, and the exit status. */
enum cli_status {
	CLI_OK,
	CLI_FAILED,
	CLI_USAGE,
};

enum cli_output {
	CLI_ROWS,   /* with -j, one array */
	CLI_STREAM, /* each row flushed; with -j, an object on each line */
	CLI_SILENT, /* nothing, or whatever the command writes by itself */
};

#define CLI_PARAMS_MAX 32
#define CLI_DEPTH_MAX 4

struct cli {
	bool json;
	const char *origin; /* NULL, or what precedes an error: a file and line */
	bool quiet;	    /* failures are not reported */
	bool keep;	    /* a device, rule or join that is there already will do */
	struct xr_ctl ctl;  /* after cli_connect(), until the command returns */
	struct {
		enum cli_output output;
		struct json_object *open[CLI_DEPTH_MAX];
		unsigned int depth;
		const char *separator;
		size_t rows;
	} print;
};

/* A parameter's value. It is all zero unless given. */
struct cli_arg {
	bool given;
	const char *text; /* as typed */
	union {
		uint64_t number; /* a number, the index of a choice, or 1 for "on" */
		union xr_gid gid;
		uint8_t mac[6];
		char **rest; /* ends with NULL */
	};
};

struct cli_param;

struct cli_type {
	const char *placeholder;
	const char *expected; /* completes "... is not " */
	bool (*parse)(const struct cli_param *param, const char *text, struct cli_arg *arg);
};

extern const struct cli_type cli_word;
extern const struct cli_type cli_number;  /* decimal or 0x, from min to max */
extern const struct cli_type cli_on_off;  /* also yes, no, true, false, 1, 0 */
extern const struct cli_type cli_choice;  /* one of choices */
extern const struct cli_type cli_address; /* IPv4, IPv6 or a GID, as a GID */
extern const struct cli_type cli_mac;
extern const struct cli_type cli_flag; /* a keyword with no value */
extern const struct cli_type cli_rest; /* the remaining words, untouched */

/* The names of enum xr_xdp_mode, and then NULL. */
extern const char *const cli_hooks[XR_XDP_TC + 2];

struct cli_param {
	const char *keyword; /* NULL for a parameter that is known by its position */
	const struct cli_type *type;
	const char *placeholder; /* NULL for the type's */
	const char *help;
	bool required;
	bool bare;     /* the keyword may be left out, as "dev" may in ip(8) */
	bool borrowed; /* the keyword is another tool's, and gives way to a name that is spelt so */
	uint64_t min, max;
	const char *const *choices; /* ends with NULL */
};

struct cli_command {
	const char
		*path; /* "link add". The longest that matches wins; "X show" also answers to X. */
	const char *help;
	enum cli_output output;
	const struct cli_param *params;
	size_t param_count;
	/* args is in the order of params. Whoever returns a failure has reported it. */
	int (*run)(struct cli *cli, const struct cli_arg *args);
};

#define CLI_PARAMS(array) .params = (array), .param_count = ARRAY_SIZE(array)

/* CLI_COMMAND(link_add) = { .path = "link add", ... }; */
#define CLI_COMMAND(name)                                                                 \
	static const struct cli_command name##_command;                                   \
	static const struct cli_command *const name##_entry                               \
		__attribute__((used, retain, section("cli_commands"))) = &name##_command; \
	static const struct cli_command name##_command

/* Run one command line, which ends with NULL. Its options last only as long as it does. */
int cli_execute(const struct cli *parent, char **words);

/* Report on stderr, and return CLI_FAILED or CLI_USAGE. */
int cli_fail(struct cli *cli, const char *format, ...) __attribute__((format(printf, 2, 3)));
int cli_misuse(struct cli *cli, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Say something on stderr about a command that succeeds. */
void cli_note(struct cli *cli, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The daemon. These connect if need be, report a failure, and return a cli_status. */
int cli_connect(struct cli *cli);
int cli_call(struct cli *cli, uint16_t op, const struct xr_ctl_msg *request,
	     struct xr_ctl_msg *reply);
int cli_ask(struct cli *cli, uint16_t op, const void *request, size_t request_len, void *reply,
	    size_t reply_len);

/* Connect, after starting xroced if none runs in this network namespace. */
int cli_start_daemon(struct cli *cli);
/*
 * Start a private xroced with one device, and fork. Success returns in the child, whose environment
 * names that daemon. The parent stays to look after both, and ends as the child does. command is
 * the argument of main()'s with which the command begins.
 */
int cli_go_private(struct cli *cli, const char *command);

/* The parameter by which a listing is kept to one device. */
#define CLI_PARAM_LINK                                                       \
	{                                                                    \
		.keyword = "link", .type = &cli_word, .placeholder = "NAME", \
		.help = "only this device", .bare = true                     \
	}

/* rdma(8) names a link by its device and port, and every device has the one port. */
bool cli_names_link(const char *typed, const char *name);

/* This reports nothing: with no daemon, there is no device. */
bool cli_link_exists(const char *typed);

/* The device of this name. If name is NULL, the only one; or for cli_any_link(), the first. */
int cli_find_link(struct cli *cli, const char *name, struct xr_link_info *link);
int cli_any_link(struct cli *cli, const char *name, struct xr_link_info *link);

/* Visit the device of this name, or all if name is NULL, until a visit fails. */
int cli_each_link(struct cli *cli, const char *name,
		  int (*visit)(struct cli *cli, const struct xr_link_info *link, void *arg),
		  void *arg);

/* Whether this process has a capability, such as CAP_NET_RAW. */
bool cli_is_capable(unsigned int capability);

/* Room for one more in an array of count elements, which starts as NULL. Aborts for want of it. */
void *cli_grow(void *array, size_t count, size_t size);

/* The absolute path of something that lies at relative from rdmactl's folder: PATH_MAX bytes. */
int cli_locate(struct cli *cli, const char *relative, char *path);

/*
 * Output. A row is a line of "key value" pairs, or with -j an object. A group is a nested object;
 * in text its pairs simply follow.
 */
void cli_row_begin(struct cli *cli);
void cli_row_end(struct cli *cli);
void cli_group_begin(struct cli *cli, const char *key); /* any bytes */
void cli_group_end(struct cli *cli);
void cli_print_break(struct cli *cli); /* in text, go on in an indented line */
void cli_print_string(struct cli *cli, const char *key, const char *value); /* any bytes */
void cli_print_format(struct cli *cli, const char *key, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
void cli_print_uint(struct cli *cli, const char *key, uint64_t value);
void cli_print_int(struct cli *cli, const char *key, int64_t value);
void cli_print_hex(struct cli *cli, const char *key, uint64_t value); /* with -j, a number */
void cli_print_on_off(struct cli *cli, const char *key, bool value);  /* with -j, a boolean */
void cli_print_gid(struct cli *cli, const char *key, const union xr_gid *gid);
void cli_print_address(struct cli *cli, const char *key, const union xr_gid *gid);
void cli_print_mac(struct cli *cli, const char *key, const uint8_t *mac);
void cli_print_process(struct cli *cli, const struct xr_process *process);

/* names[value], or the number if the table has no name for it. */
void cli_print_name(struct cli *cli, const char *key, const char *const *names, size_t count,
		    unsigned int value);

#endif
