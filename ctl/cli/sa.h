/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the sa and mcast commands share: parameters that set components, queries, and records. */
#ifndef XR_CLI_SA_H
#define XR_CLI_SA_H

#include "ctl/cli/cli.h"
#include "xroce/ctl_sa.h"

/* Each of these gives a record's byte: a selector above a value. */
extern const struct cli_type cli_sa_mtu, cli_sa_rate, cli_sa_lifetime;
/* Gives a JoinState. */
extern const struct cli_type cli_join_state;

extern const char *const cli_join_state_names[XR_JOIN_STATES];

/* The parameters of every command that names a group. */
enum {
	GROUP_MGID,
	GROUP_LINK,
	GROUP_STATE,
	GROUP_SOURCE,
	GROUP_QKEY,
	GROUP_PKEY,
	GROUP_MTU,
	GROUP_RATE,
	GROUP_LIFETIME,
	GROUP_SL,
	GROUP_TCLASS,
	GROUP_FLOW_LABEL,
	GROUP_HOP_LIMIT,
	GROUP_PARAMS,
};

#define CLI_SA_PARAM_PKEY                                               \
	{                                                               \
		"pkey", &cli_number, .help = "the P_Key", .max = 0xffff \
	}
#define CLI_SA_PARAM_MTU                                                  \
	{                                                                 \
		"mtu", &cli_sa_mtu, .help = "in bytes: N, >N, <N or best" \
	}
#define CLI_SA_PARAM_RATE                                                  \
	{                                                                  \
		"rate", &cli_sa_rate, .help = "in Gb/s: N, >N, <N or best" \
	}
#define CLI_SA_PARAM_LIFETIME                                                   \
	{                                                                       \
		"lifetime", &cli_sa_lifetime,                                   \
			.help = "of a packet, 4.096 us << N: N, >N, <N or best" \
	}
#define CLI_SA_PARAM_SL                                                   \
	{                                                                 \
		"sl", &cli_number, .help = "the service level", .max = 15 \
	}
#define CLI_SA_PARAM_TCLASS                                                    \
	{                                                                      \
		"tclass", &cli_number, .help = "the traffic class", .max = 255 \
	}
#define CLI_SA_PARAM_FLOW_LABEL                                                                \
	{                                                                                      \
		"flow-label", &cli_number, .help = "the flow label", .max = XR_FLOW_LABEL_MASK \
	}
#define CLI_SA_PARAM_HOP_LIMIT                                                \
	{                                                                     \
		"hop-limit", &cli_number, .help = "the hop limit", .max = 255 \
	}

#define CLI_GROUP_COMPONENTS                                                                      \
	[GROUP_SOURCE] = { "from", &cli_address, .help = "the port's address, and so the VLAN" }, \
	[GROUP_QKEY] = { "qkey", &cli_number, .help = "the Q_Key", .max = UINT32_MAX },           \
	[GROUP_PKEY] = CLI_SA_PARAM_PKEY, [GROUP_MTU] = CLI_SA_PARAM_MTU,                         \
	[GROUP_RATE] = CLI_SA_PARAM_RATE, [GROUP_LIFETIME] = CLI_SA_PARAM_LIFETIME,               \
	[GROUP_SL] = CLI_SA_PARAM_SL, [GROUP_TCLASS] = CLI_SA_PARAM_TCLASS,                       \
	[GROUP_FLOW_LABEL] = CLI_SA_PARAM_FLOW_LABEL, [GROUP_HOP_LIMIT] = CLI_SA_PARAM_HOP_LIMIT

/* The union of masks[i] for each argument that is given. */
uint64_t cli_sa_mask(const struct cli_arg *args, const uint64_t *masks, size_t count);

/* An MCMemberRecord query, from GROUP_PARAMS arguments. */
struct xr_sa_query cli_group_query(const struct cli_arg *args, uint8_t method);

/* Ask a device's SA, and report a refusal. Returns a cli_status. */
int cli_sa_ask(struct cli *cli, const struct xr_link_info *link, struct xr_sa_query *query,
	       struct xr_sa_answer *answer);

/* The MTU, rate and lifetime bytes of a record. */
void cli_print_selected(struct cli *cli, uint8_t mtu, uint8_t rate, uint8_t lifetime);

/* The start of a row, and the rest of the record. */
void cli_print_group(struct cli *cli, const struct xr_link_info *link,
		     const struct umad_sa_mcmember_record *record);
void cli_print_group_details(struct cli *cli, const struct umad_sa_mcmember_record *record);

#endif
