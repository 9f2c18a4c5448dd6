// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "ctl/cli/nic.h"

#include <stdio.h>

#include "ctl/net/netns.h"
#include "ctl/net/nic.h"
#include "ctl/net/quote.h"

int cli_netdevs_open(void)
{
	int err = xr_netlink_open(&xr_netns.netlink);

	if (err)
		return err;
	xr_netns.ioctl_fd = mnl_socket_get_fd(xr_netns.netlink.socket);
	err = xr_netdevs_refresh();
	if (err)
		cli_netdevs_close();
	return err;
}

void cli_netdevs_close(void)
{
	xr_netlink_close(&xr_netns.netlink);
}

bool cli_way_to_native(const struct xr_link_info *link, char commands[CLI_COMMANDS_MAX])
{
	const struct xr_device_info *device = &link->device;

	/* The driver may still refuse after the steps, and the device must then fall back to tc. */
	snprintf(commands, CLI_COMMANDS_MAX,
		 "rdmactl link del %s && %srdmactl link add %s netdev %s%s%s%s%s", device->name,
		 link->choice.steps, device->name, xr_quote(device->netdev).text,
		 *link->choice.steps ? "" : " xdp native",
		 link->options & XR_LINK_EXTENSIONS ? "" : " extensions off",
		 link->options & XR_LINK_HASH_ALL_SLAVES ? " hash all-slaves" : "",
		 link->options & XR_LINK_SHARED_PORT ? " udp-port share" : "");
	return link->choice.may_be_native;
}

void cli_note_link(struct cli *cli, const struct xr_link_info *link)
{
	char commands[CLI_COMMANDS_MAX];

	if (*link->choice.reason)
		cli_note(cli, "%s has the tc hook and not native XDP, since %s", link->device.name,
			 link->choice.reason);
	if (cli_way_to_native(link, commands))
		cli_note(cli, "for native XDP: %s", commands);
	if (cli_netdevs_open())
		return;
	xr_for_each_netdev(nic)
		if (xr_nic_serves(nic, xr_netdev_find(link->device.ifindex)) &&
		    xr_nic_has_roce(nic, commands, sizeof(commands)))
			cli_note(cli, CLI_OWN_ROCE "; use that without xroce, or else: %s",
				 nic->name, commands);
	cli_netdevs_close();
}
