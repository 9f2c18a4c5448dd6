/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The fields of a flow rule, as they are typed and printed. */
#ifndef XR_CLI_FLOW_MATCH_H
#define XR_CLI_FLOW_MATCH_H

#include "ctl/cli/cli.h"
#include "xroce/flow.h"

/* The first parameters of "flow add". */
enum {
	FLOW_DMAC,
	FLOW_SMAC,
	FLOW_ETHERTYPE,
	FLOW_VLAN,
	FLOW_PCP,
	FLOW_SRC,
	FLOW_DST,
	FLOW_PROTO,
	FLOW_TOS,
	FLOW_TTL,
	FLOW_IP_FLAGS,
	FLOW_LABEL,
	FLOW_SPORT,
	FLOW_DPORT,
	FLOW_FIELDS,
	FLOW_IPV4 = FLOW_FIELDS,
	FLOW_IPV6,
	FLOW_TCP,
	FLOW_UDP,
	FLOW_MATCH_PARAMS,
};

/* A value and perhaps "/MASK". It is only checked here, and read again by cli_flow_match(). */
extern const struct cli_type cli_flow_mac, cli_flow_address, cli_flow_number;

/* params is what args were parsed by. Returns a cli_status. */
int cli_flow_match(struct cli *cli, const struct cli_param *params, const struct cli_arg *args,
		   struct xr_flow_match *match);

void cli_flow_print_match(struct cli *cli, const struct cli_param *params,
			  const struct xr_flow_match *match);

#endif
