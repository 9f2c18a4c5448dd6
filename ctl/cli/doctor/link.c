// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Each device, and the netdevs that it stands on. */
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/param.h>

#include "ctl/cli/doctor/doctor.h"
#include "ctl/cli/nic.h"
#include "ctl/net/address.h"
#include "ctl/net/netdev.h"
#include "ctl/net/netns.h"
#include "ctl/net/nic.h"
#include "ctl/net/quote.h"
#include "loader/ethtool.h"

#define PATH_MTU_MIN 256
#define PATH_MTU_MAX 4096
#define SERVICE_LEVELS 8

static void check_state(struct doctor *doctor, const struct xr_link_info *link)
{
	const char *netdev = link->device.netdev;

	if (link->device.flags & XR_DEVICE_PORT_UP) {
		doctor_find(doctor, DOCTOR_OK, "%s is up", netdev);
		return;
	}
	doctor_find(doctor, DOCTOR_BROKEN, "%s is down, or has no carrier", netdev);
	doctor_fix(doctor, "ip link set dev %s up, and check its cable or its slaves",
		   xr_quote(netdev).text);
}

static void check_xdp(struct doctor *doctor, const struct xr_link_info *link)
{
	const struct xr_netdev *netdev = xr_netdev_find(link->device.ifindex);
	const char *name = link->device.name, *mode = cli_hooks[link->xdp_mode % (XR_XDP_TC + 1)];

	if (link->xdp_mode == XR_XDP_GENERIC || link->hides_tags) {
		doctor_find(doctor, DOCTOR_ADVICE, "%s, which %s", mode,
			    link->hides_tags ?
				    "cannot see VLAN tags here, and leaves every frame to tc" :
				    "turns GRO off, and copies the host's own packets");
		doctor_fix(
			doctor,
			"delete the link, then \"rdmactl link add %s netdev %s\" chooses a better hook",
			name, xr_quote(link->device.netdev).text);
	} else if (link->xdp_mode == XR_XDP_TC && *link->choice.steps) {
		char commands[CLI_COMMANDS_MAX];

		cli_way_to_native(link, commands);
		doctor_find(doctor, DOCTOR_ADVICE, "tc, which is slower than native XDP; %s",
			    link->choice.reason);
		doctor_fix(doctor, "%s", commands);
	} else if (*link->choice.reason) {
		doctor_find(doctor, DOCTOR_OK, "tc and not native XDP, since %s",
			    link->choice.reason);
	} else if (link->xdp_mode == XR_XDP_TC && netdev && xr_nic_serves(netdev, netdev)) {
		doctor_find(doctor, DOCTOR_ADVICE,
			    "tc, which is slower than XDP in the NIC's driver");
		doctor_fix(
			doctor,
			"delete the link, then \"rdmactl link add %s netdev %s\" takes native XDP or says why not",
			name, xr_quote(link->device.netdev).text);
	} else {
		doctor_find(doctor, DOCTOR_OK, "%s", mode);
	}
}

static void check_queues(struct doctor *doctor, const struct xr_link_info *link)
{
	unsigned int queues = xr_ethtool_queues(xr_netns.ioctl_fd, link->device.netdev);

	doctor->sockets = MAX(doctor->sockets, link->queues);
	if (link->direct_mtu_max && link->device.link_mtu > link->direct_mtu_max) {
		doctor_find(doctor, DOCTOR_ADVICE,
			    "above an MTU of %u this kernel allows only the shared route",
			    link->direct_mtu_max);
		doctor_fix(doctor, "for the least latency, boot Linux 6.6 or later");
	} else if (link->direct_taken) {
		doctor_find(
			doctor, DOCTOR_OK,
			"the direct route's %u of %u, held by pid %u; other programs take the shared route",
			link->queues, queues, link->direct.pid);
	} else {
		doctor_find(doctor, DOCTOR_OK, "%u of %u, free for the direct route", link->queues,
			    queues);
	}
}

static bool lacks_tx_checksum(const char *netdev)
{
	struct ethtool_value on = { .cmd = ETHTOOL_GTXCSUM };
	struct ifreq request = { .ifr_data = (void *)&on };

	snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", netdev);
	return !ioctl(xr_netns.ioctl_fd, SIOCETHTOOL, &request) && !on.data;
}

static void check_offloads(struct doctor *doctor, const struct xr_link_info *link)
{
	const char *netdev = link->device.netdev;
	bool strips = link->hides_tags &&
		      xr_ethtool_offloads(xr_netns.ioctl_fd, netdev) & ETH_FLAG_RXVLAN;
	bool slow_batches = (link->options & XR_LINK_EXTENSIONS) && lacks_tx_checksum(netdev);

	if (strips) {
		doctor_find(doctor, DOCTOR_ADVICE, "rxvlan is on, which hides VLAN tags from XDP");
		doctor_fix(doctor, "ethtool -K %s rxvlan off", xr_quote(netdev).text);
	}
	if (slow_batches) {
		doctor_find(doctor, DOCTOR_ADVICE,
			    "transmit checksumming is off, which slows or prevents GSO batches");
		doctor_fix(doctor, "ethtool -K %s tx on", xr_quote(netdev).text);
	}
	if (!strips && !slow_batches)
		doctor_find(doctor, DOCTOR_OK, "none is in the way");
}

static void check_nic(struct doctor *doctor, const struct xr_netdev *nic)
{
	const struct ethtool_coalesce moderation =
		xr_ethtool_moderation(xr_netns.ioctl_fd, nic->name);
	char remedy[CLI_COMMANDS_MAX];

	if (xr_nic_has_roce(nic, remedy, sizeof(remedy))) {
		doctor_find(doctor, DOCTOR_BROKEN, CLI_OWN_ROCE, nic->name);
		doctor_fix(doctor, "%s", remedy);
	}
	if (!moderation.rx_coalesce_usecs && !moderation.use_adaptive_rx_coalesce) {
		doctor_find(doctor, DOCTOR_OK, "%s does not delay its interrupts", nic->name);
		return;
	}
	doctor_find(
		doctor, DOCTOR_ADVICE,
		"%s has interrupt moderation (%srx-usecs %u), which adds to latency and saves CPU time",
		nic->name, moderation.use_adaptive_rx_coalesce ? "adaptive, " : "",
		moderation.rx_coalesce_usecs);
	doctor_fix(doctor, "ethtool -C %s %srx-usecs 0", xr_quote(nic->name).text,
		   moderation.use_adaptive_rx_coalesce ? "adaptive-rx off " : "");
}

static void check_nics(struct doctor *doctor, const struct xr_link_info *link)
{
	xr_for_each_netdev(nic)
		if (xr_nic_serves(nic, xr_netdev_find(link->device.ifindex)))
			check_nic(doctor, nic);
}

static void check_mtu(struct doctor *doctor, const struct xr_link_info *link)
{
	const struct xr_device_info *device = &link->device;
	unsigned int path_mtu = 128U << xr_path_mtu_for(device->link_mtu);

	if (path_mtu < PATH_MTU_MIN) {
		doctor_find(doctor, DOCTOR_BROKEN, "%u is too small: RoCE needs %d",
			    device->link_mtu, PATH_MTU_MIN + XR_MTU_OVERHEAD);
		doctor_fix(doctor, "ip link set dev %s mtu 1500", xr_quote(device->netdev).text);
	} else if (path_mtu < PATH_MTU_MAX) {
		doctor_find(doctor, DOCTOR_ADVICE,
			    "%u gives a path MTU of %u; bulk transfers are faster at %d%s",
			    device->link_mtu, path_mtu, PATH_MTU_MAX,
			    link->direct_mtu_max && link->direct_mtu_max < PATH_MTU_MAX ?
				    ", though this kernel then allows only the shared route" :
				    "");
		doctor_fix(
			doctor,
			"if every switch and peer takes jumbo frames: ip link set dev %s mtu 9000%s",
			xr_quote(device->netdev).text,
			link->xdp_mode == XR_XDP_NATIVE ?
				", between \"rdmactl link del\" and \"rdmactl link add\"" :
				"");
	} else {
		doctor_find(doctor, DOCTOR_OK, "%u gives a path MTU of %u", device->link_mtu,
			    path_mtu);
	}
}

static unsigned int count_addresses(const struct xr_device_info *device)
{
	unsigned int count = 0;

	xr_for_each_address(address) {
		const struct xr_netdev *netdev = xr_netdev_find(address->ifindex);

		count += netdev && address->usable &&
			 (netdev->ifindex == device->ifindex || netdev->lower == device->ifindex);
	}
	return count;
}

static void check_addresses(struct doctor *doctor, const struct xr_link_info *link)
{
	const struct xr_device_info *device = &link->device;
	unsigned int addresses = count_addresses(device), first = 0;

	while (first < device->gid_count && !device->gids[first].ifindex)
		first++;
	if (!device->gid_count) {
		doctor_find(doctor, DOCTOR_BROKEN, "there is none, and so no GID");
		doctor_fix(doctor, "ip address add ADDRESS/LENGTH dev %s",
			   xr_quote(device->netdev).text);
	} else if (first) {
		doctor_find(doctor, DOCTOR_ADVICE,
			    "GID 0, which most programs use by default, is empty");
		doctor_fix(doctor, "add an IPv4 address to %s, or give programs the GID index %u",
			   device->netdev, first);
	} else if (addresses > XR_GIDS_MAX) {
		doctor_find(doctor, DOCTOR_ADVICE, "there are %u, and only %d can have a GID",
			    addresses, XR_GIDS_MAX);
		doctor_fix(doctor,
			   "delete those that are not needed; \"rdmactl gid show\" lists the GIDs");
	} else {
		doctor_find(doctor, DOCTOR_OK, "GID 0 is %s", xr_gid_text(&device->gids[0].gid));
	}
}

/* The direct route writes the SL into the tag. The shared one leaves that to the egress map. */
static void check_vlan(struct doctor *doctor, const struct xr_netdev *vlan)
{
	for (int level = 0; level < SERVICE_LEVELS; level++) {
		if (vlan->egress_pcp[level] == level)
			continue;
		doctor_find(
			doctor, DOCTOR_ADVICE,
			"%s sends SL %d with priority %u on the shared route, and %d on the direct one",
			vlan->name, level, vlan->egress_pcp[level], level);
		doctor_fix(
			doctor,
			"ip link set dev %s type vlan egress-qos-map 0:0 1:1 2:2 3:3 4:4 5:5 6:6 7:7",
			xr_quote(vlan->name).text);
		return;
	}
	doctor_find(doctor, DOCTOR_OK, "%s sends each SL as that priority", vlan->name);
}

static void check_vlans(struct doctor *doctor, const struct xr_link_info *link)
{
	__u32 ifindex = link->device.ifindex;

	xr_for_each_netdev(netdev)
		if (netdev->vlan != XR_VLAN_NONE &&
		    (netdev->ifindex == ifindex || netdev->lower == ifindex))
			check_vlan(doctor, netdev);
}

static const struct {
	const char *name;
	void (*run)(struct doctor *doctor, const struct xr_link_info *link);
	bool of_nic;
} checks[] = {
	{ "state", check_state },	  { "xdp", check_xdp, true },
	{ "queues", check_queues, true }, { "offloads", check_offloads, true },
	{ "mtu", check_mtu, true },	  { "addresses", check_addresses },
	{ "vlans", check_vlans },	  { "nic", check_nics },
};

static int check_link(struct cli *cli, const struct xr_link_info *link, void *arg)
{
	struct doctor *doctor = arg;

	doctor->link = link->device.name;
	for (size_t i = 0; i < ARRAY_SIZE(checks); i++) {
		if (checks[i].of_nic && link->device.flags & XR_DEVICE_LOOPBACK)
			continue;
		doctor->check = checks[i].name;
		checks[i].run(doctor, link);
	}
	doctor->link = NULL;
	return CLI_OK;
}

static const char *likely_netdev(void)
{
	xr_for_each_address(address) {
		const struct xr_netdev *netdev = xr_netdev_find(address->ifindex);

		if (netdev && netdev->ethernet && !xr_gid_is_link_local(&address->gid))
			return netdev->name;
	}
	return "DEV";
}

static void check_devices(struct doctor *doctor)
{
	size_t findings = doctor->cli->print.rows;

	if (cli_each_link(doctor->cli, NULL, check_link, doctor)) {
		doctor->broken++;
	} else if (findings == doctor->cli->print.rows) {
		doctor_find(doctor, DOCTOR_BROKEN, "there is none");
		doctor_fix(doctor, "as root: rdmactl link add xroce0 netdev %s",
			   xr_quote(likely_netdev()).text);
	}
}

void doctor_check_links(struct doctor *doctor)
{
	const int err = cli_netdevs_open();

	doctor->check = "devices";
	if (err) {
		doctor_find(doctor, DOCTOR_BROKEN, "cannot list the netdevs: %s", strerror(-err));
		doctor_fix(doctor, "run this where netlink sockets are allowed");
		return;
	}
	check_devices(doctor);
	cli_netdevs_close();
}
