// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "loader/ethtool.h"

#include <errno.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <stdio.h>
#include <sys/ioctl.h>

static int ask(int fd, const char *netdev, void *command)
{
	struct ifreq request = { .ifr_data = command };

	snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", netdev);
	return ioctl(fd, SIOCETHTOOL, &request) < 0 ? -errno : 0;
}

unsigned int xr_ethtool_queues(int fd, const char *netdev)
{
	struct ethtool_channels channels = { .cmd = ETHTOOL_GCHANNELS };

	if (ask(fd, netdev, &channels) || !(channels.rx_count + channels.combined_count))
		return 1;
	return channels.rx_count + channels.combined_count;
}

__u32 xr_ethtool_speed_mbps(int fd, const char *netdev)
{
	struct ethtool_cmd settings = { .cmd = ETHTOOL_GSET };

	if (ask(fd, netdev, &settings) || ethtool_cmd_speed(&settings) == (__u32)SPEED_UNKNOWN)
		return 0;
	return ethtool_cmd_speed(&settings);
}

__u32 xr_ethtool_offloads(int fd, const char *netdev)
{
	struct ethtool_value flags = { .cmd = ETHTOOL_GFLAGS };

	return ask(fd, netdev, &flags) ? 0 : flags.data;
}

int xr_ethtool_set_offloads(int fd, const char *netdev, __u32 offloads)
{
	struct ethtool_value flags = { .cmd = ETHTOOL_SFLAGS, .data = offloads };

	return ask(fd, netdev, &flags);
}
