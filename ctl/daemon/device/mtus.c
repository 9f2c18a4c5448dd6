// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "ctl/daemon/device/mtus.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include "ctl/daemon/loop.h"
#include "ctl/net/netns.h"

/* Returns the MTU, or -1. */
static int ask(const struct xr_netdev *netdev, unsigned long command, int mtu)
{
	struct ifreq request = { .ifr_mtu = mtu };

	memcpy(request.ifr_name, netdev->name, IFNAMSIZ);
	return ioctl(xr_netns.ioctl_fd, command, &request) ? -1 : request.ifr_mtu;
}

/* The kernel is asked again, since whoever has raised one MTU is likely to be raising more. */
int *xr_mtus_lower(const struct xr_netdev *netdev, int mtu)
{
	int *mtus = calloc(xr_netdevs.netdev_count, sizeof(*mtus));

	for (size_t i = 0; mtus && i < xr_netdevs.netdev_count; i++)
		mtus[i] = ask(&xr_netdevs.netdevs[i], SIOCGIFMTU, 0);
	if (mtus && ask(netdev, SIOCSIFMTU, mtu) >= 0)
		return mtus;
	free(mtus);
	return NULL;
}

static void restore(const struct xr_netdev *netdev, const int *mtus)
{
	const int mtu = mtus[netdev - xr_netdevs.netdevs];

	if (ask(netdev, SIOCGIFMTU, 0) < mtu && ask(netdev, SIOCSIFMTU, mtu) < 0)
		xr_log("cannot give %s its MTU of %d back: %m", netdev->name, mtu);
}

void xr_mtus_restore(const struct xr_netdev *netdev, int *mtus)
{
	restore(netdev, mtus);
	xr_for_each_netdev(other)
		restore(other, mtus);
	free(mtus);
}
