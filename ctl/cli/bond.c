// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* rdmactl bond: the bonds below the devices, and the slave of a flow. */
#include <linux/if_bonding.h>
#include <stdio.h>

#include "ctl/cli/cli.h"
#include "xroce/ctl_bond.h"

static const char *const modes[] = {
	[BOND_MODE_ROUNDROBIN] = "balance-rr", [BOND_MODE_ACTIVEBACKUP] = "active-backup",
	[BOND_MODE_XOR] = "balance-xor",       [BOND_MODE_BROADCAST] = "broadcast",
	[BOND_MODE_8023AD] = "802.3ad",	       [BOND_MODE_TLB] = "balance-tlb",
	[BOND_MODE_ALB] = "balance-alb",
};

static const char *const policies[] = {
	[BOND_XMIT_POLICY_LAYER2] = "layer2",	 [BOND_XMIT_POLICY_LAYER34] = "layer3+4",
	[BOND_XMIT_POLICY_LAYER23] = "layer2+3", [BOND_XMIT_POLICY_ENCAP23] = "encap2+3",
	[BOND_XMIT_POLICY_ENCAP34] = "encap3+4", [BOND_XMIT_POLICY_VLAN_SRCMAC] = "vlan+srcmac",
};

static const char *const choices[] = {
	[XR_BOND_ACTIVE] = "active-slave",
	[XR_BOND_HASH] = "hash",
	[XR_BOND_KERNEL] = "kernel",
};

static void print_slaves(struct cli *cli, const struct xr_bond *bond)
{
	cli_group_begin(cli, "slaves");
	for (__u32 i = 0; i < bond->count && i < XR_BOND_SLAVES_MAX; i++) {
		const struct xr_slave *slave = &bond->slaves[i];

		cli_print_break(cli);
		cli_group_begin(cli, slave->name);
		cli_print_string(cli, "slave", slave->name);
		cli_print_string(cli, "state", slave->flags & XR_SLAVE_UP ? "UP" : "DOWN");
		cli_print_on_off(cli, "tx", slave->flags & XR_SLAVE_SENDS);
		cli_print_on_off(cli, "rx", slave->flags & XR_SLAVE_RECEIVES);
		cli_group_end(cli);
	}
	cli_group_end(cli);
}

static int print_bond(struct cli *cli, const struct xr_link_info *link, void *arg)
{
	struct xr_ctl_device_id id = { link->device.id };
	struct xr_bond bond;
	bool by_kernel;

	if (cli_ask(cli, XR_CTL_BOND_GET, &id, sizeof(id), &bond, sizeof(bond)))
		return CLI_FAILED;
	if (bond.choice == XR_BOND_NONE)
		return CLI_OK;
	by_kernel = bond.choice == XR_BOND_KERNEL || bond.ifindex != link->device.ifindex;

	cli_row_begin(cli);
	cli_print_string(cli, "link", link->device.name);
	cli_print_string(cli, "bond", bond.name);
	cli_print_name(cli, "mode", modes, ARRAY_SIZE(modes), bond.mode);
	cli_print_name(cli, "chosen_by", choices, ARRAY_SIZE(choices), bond.choice);
	if (bond.choice == XR_BOND_HASH) {
		cli_print_name(cli, "policy", policies, ARRAY_SIZE(policies), bond.policy);
		cli_print_string(cli, "hash",
				 (link->options & XR_LINK_HASH_ALL_SLAVES) && !by_kernel ?
					 "all-slaves" :
					 "usable-slaves");
	}
	cli_print_string(cli, "direct_tx", by_kernel ? "udp-socket" : "slave-queues");
	print_slaves(cli, &bond);
	cli_row_end(cli);
	return CLI_OK;
}

static const struct cli_param show_params[] = { CLI_PARAM_LINK };

static int bond_show(struct cli *cli, const struct cli_arg *args)
{
	return cli_each_link(cli, args[0].text, print_bond, NULL);
}

CLI_COMMAND(bond_show) = {
	.path = "bond show",
	.help = "list the devices on bonds, how a slave is chosen, and the slaves",
	CLI_PARAMS(show_params),
	.run = bond_show,
};

enum {
	NAME,
	DST,
	SRC,
	FLOW_LABEL,
	SPORT,
	ALL_SLAVES
};

static const struct cli_param resolve_params[] = {
	[NAME] = { .type = &cli_word, .placeholder = "NAME", .required = true },
	[DST] = { "dst", &cli_address, .help = "the peer", .required = true },
	[SRC] = { "src", &cli_address, .help = "one of the device's GIDs (default: the route's)" },
	[FLOW_LABEL] = { "flow-label", &cli_number, .max = XR_FLOW_LABEL_MASK,
			 .help = "gives the source port as on the direct route (default 0)" },
	[SPORT] = { "sport", &cli_number, .min = 1, .max = UINT16_MAX,
		    .help = "the UDP source port, instead of a flow label" },
	[ALL_SLAVES] = { "all-slaves", &cli_flag, .help = "hash as if all slaves were up" },
};

static void print_answer(struct cli *cli, const struct xr_link_info *link,
			 const struct xr_bond_query *query, const struct xr_bond_answer *answer)
{
	if (!cli->json) {
		if (answer->slave.ifindex)
			puts(answer->slave.name);
		return;
	}
	cli_row_begin(cli);
	cli_print_string(cli, "link", link->device.name);
	cli_print_address(cli, "dst", &query->dgid);
	cli_print_uint(cli, "sport", query->udp_sport);
	if (answer->slave.ifindex) {
		cli_print_address(cli, "src", &answer->sgid);
		cli_print_string(cli, "slave", answer->slave.name);
	}
	cli_row_end(cli);
}

static int bond_resolve(struct cli *cli, const struct cli_arg *args)
{
	struct xr_bond_query query = {
		.flags = args[ALL_SLAVES].given ? XR_BOND_QUERY_ALL_SLAVES : 0,
		.udp_sport = args[SPORT].number ?: xr_flow_label_to_sport(args[FLOW_LABEL].number),
		.dgid = args[DST].gid,
		.sgid = args[SRC].gid,
	};
	struct xr_bond_answer answer;
	struct xr_link_info link;

	if (args[SPORT].given && args[FLOW_LABEL].given)
		return cli_misuse(cli, "bond resolve: give flow-label or sport, not both");
	if (cli_find_link(cli, args[NAME].text, &link))
		return CLI_FAILED;
	query.device = link.device.id;
	if (cli_ask(cli, XR_CTL_BOND_RESOLVE, &query, sizeof(query), &answer, sizeof(answer)))
		return CLI_FAILED;
	print_answer(cli, &link, &query, &answer);
	return CLI_OK;
}

CLI_COMMAND(bond_resolve) = {
	.path = "bond resolve",
	.help = "name the slave by which a flow leaves; nothing if it passes no bond",
	CLI_PARAMS(resolve_params),
	.run = bond_resolve,
};
