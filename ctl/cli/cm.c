// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* rdmactl res show cm_id: the connection manager's listeners and connections. */
#include <rdma/rdma_cma.h>

#include "ctl/cli/cm.h"

enum {
	LINK,
	PID,
	PORT
};

static const struct cli_param show_params[] = {
	[LINK] = CLI_PARAM_LINK,
	[PID] = { "pid", &cli_number, .max = UINT32_MAX, .help = "only this process" },
	[PORT] = { "port", &cli_number, .max = UINT16_MAX,
		   .help = "only this port, at either end" },
};

static const char *space_name(enum rdma_port_space space)
{
	switch (space) {
	case RDMA_PS_TCP:
		return "TCP";
	case RDMA_PS_UDP:
		return "UDP";
	case RDMA_PS_IB:
		return "IB";
	case RDMA_PS_IPOIB:
		return "IPOIB";
	default:
		return "none";
	}
}

void cli_print_cm_id(struct cli *cli, const struct xr_cm_id_info *id)
{
	static const char *const types[] = {
		[IBV_QPT_RC] = "RC", [IBV_QPT_UC] = "UC", [IBV_QPT_UD] = "UD"
	};

	if (id->device[0])
		cli_print_string(cli, "link", id->device);
	cli_print_process(cli, &id->process);
	cli_print_string(cli, "state", id->state);
	cli_print_string(cli, "ps", space_name(id->port_space));
	cli_print_name(cli, "type", types, ARRAY_SIZE(types), id->qp_type);
	cli_print_break(cli);
	cli_print_address(cli, "src", &id->local.ip);
	cli_print_uint(cli, "sport", id->local.port);
	if (!xr_gid_is_zero(&id->remote.ip)) {
		cli_print_address(cli, "dst", &id->remote.ip);
		cli_print_uint(cli, "dport", id->remote.port);
	}
	if (id->local_qpn)
		cli_print_uint(cli, "lqpn", id->local_qpn);
	if (id->remote_qpn)
		cli_print_uint(cli, "rqpn", id->remote_qpn);
}

/* A wildcard listener listens on every device. */
static bool wanted(const struct xr_cm_id_info *id, const struct cli_arg *args, const char *link)
{
	if (link && id->device[0] && strcmp(id->device, link) != 0)
		return false;
	if (args[PID].given && id->process.pid != args[PID].number)
		return false;
	return !args[PORT].given || id->local.port == args[PORT].number ||
	       id->remote.port == args[PORT].number;
}

static int list(struct cli *cli, const struct cli_arg *args, const char *link)
{
	struct xr_cm_id_info page[XR_CTL_BODY_MAX / sizeof(struct xr_cm_id_info)];
	uint64_t serial = 0;

	for (;;) {
		struct xr_ctl_msg request = { .body = &serial, .len = sizeof(serial) };
		struct xr_ctl_msg reply = { .body = page, .len = sizeof(page) };

		if (cli_call(cli, XR_CTL_CM_LIST, &request, &reply))
			return CLI_FAILED;
		if (reply.len < sizeof(page[0]))
			return CLI_OK;
		for (size_t i = 0; i < reply.len / sizeof(page[0]); i++) {
			serial = page[i].serial;
			if (!wanted(&page[i], args, link))
				continue;
			cli_row_begin(cli);
			cli_print_cm_id(cli, &page[i]);
			cli_row_end(cli);
		}
	}
}

static int res_show_cm_id(struct cli *cli, const struct cli_arg *args)
{
	struct xr_link_info link;

	if (!args[LINK].given)
		return list(cli, args, NULL);
	return cli_find_link(cli, args[LINK].text, &link) ?: list(cli, args, link.device.name);
}

CLI_COMMAND(res_show_cm_id) = {
	.path = "res show cm_id",
	.help = "list the connection manager's listeners and connections",
	CLI_PARAMS(show_params),
	.run = res_show_cm_id,
};
