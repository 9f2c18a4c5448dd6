// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "loader/tap.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/if_tun.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <unistd.h>

/*
 * Only a write that does not block is spared an skb. A tap that is not persistent is removed in
 * close(), which then waits for the kernel's RCU grace periods.
 */
int xr_tap_create(__u32 ifindex)
{
	struct ifreq request = { .ifr_name = "tap", .ifr_flags = IFF_TAP | IFF_NO_PI };
	int fd = open("/dev/net/tun", O_WRONLY | O_NONBLOCK | O_CLOEXEC);
	int status;

	if (fd < 0)
		return -errno;
	if (!ioctl(fd, TUNSETIFINDEX, &ifindex) && !ioctl(fd, TUNSETIFF, &request) &&
	    !ioctl(fd, TUNSETPERSIST, 1))
		return fd;
	status = -errno;
	close(fd);
	return status;
}
