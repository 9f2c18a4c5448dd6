// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The hook for NICs that qemu lacks. Each answers ethtool as its driver does in Linux 6.12. */
#include <errno.h>
#include <linux/ethtool.h>
#include <net/if.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

#include "ctl/daemon/device/choice.h"

static const struct nic {
	const char *driver;
	__u32 mtu;
	__u32 offloads;
	bool rxvlan_is_fixed;
	struct ethtool_channels queues;
} * nic;

static struct xr_netdev netdev = { .ifindex = 2, .name = "eth0", .ethernet = true };
static struct xr_hook_choice choice;

/* NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */
int __wrap_ioctl(int fd, unsigned long request, struct ifreq *ifr);

int __wrap_ioctl(int fd, unsigned long request, struct ifreq *ifr)
{
	void *data = ifr->ifr_data;

	switch (*(__u32 *)data) {
	case ETHTOOL_GDRVINFO:
		stpcpy(((struct ethtool_drvinfo *)data)->driver, nic->driver);
		return 0;
	case ETHTOOL_GFLAGS:
		((struct ethtool_value *)data)->data = nic->offloads;
		return 0;
	case ETHTOOL_GCHANNELS:
		*(struct ethtool_channels *)data = nic->queues;
		return 0;
	case ETHTOOL_GSTRINGS:
		((struct ethtool_gstrings *)data)->len = 1;
		stpcpy((char *)((struct ethtool_gstrings *)data)->data, "rx-vlan-hw-parse");
		return 0;
	case ETHTOOL_GFEATURES:
		((struct ethtool_gfeatures *)data)->features[0].available = !nic->rxvlan_is_fixed;
		return 0;
	default:
		errno = EOPNOTSUPP;
		return -1;
	}
}
/* NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */

static bool tries_native(const struct nic *with)
{
	nic = with;
	netdev.mtu = nic->mtu;
	xr_netdevs = (struct xr_netdevs){ .netdevs = &netdev, .netdev_count = 1 };
	choice = (struct xr_hook_choice){};
	return xr_choice_tries_native(&choice, &netdev);
}

static void netvsc_gets_tc_because_it_strips_tags_for_good(void **state)
{
	assert_false(tries_native(&(struct nic){ "hv_netvsc", 1500, ETH_FLAG_RXVLAN, true }));
	assert_non_null(strstr(choice.reason, "eth0 cannot turn rxvlan off"));
	assert_false(choice.may_be_native);
}

static void a_driver_without_redirect_gets_tc(void **state)
{
	assert_false(tries_native(&(struct nic){ "ixgbevf", 1500 }));
	assert_string_equal(choice.reason, "eth0 has a driver without XDP_REDIRECT");
	assert_false(choice.may_be_native);
	assert_true(tries_native(&(struct nic){ "ixgbe", 1500, ETH_FLAG_RXVLAN }));
}

static void ena_is_told_to_lower_its_mtu_and_halve_its_queues(void **state)
{
	const struct nic ena = { "ena", 9001,
				 .queues = { .max_combined = 8, .combined_count = 8 } };

	assert_true(tries_native(&ena));
	xr_choice_refused(&choice, &netdev, "ena: the MTU is too large");
	assert_string_equal(choice.reason, "eth0 refuses it (ena: the MTU is too large)");
	assert_string_equal(choice.steps,
			    "ip link set dev eth0 mtu 1500 && ethtool -L eth0 combined 4 && ");
	assert_true(choice.may_be_native);
}

static void gve_is_told_to_halve_its_queues_in_each_direction(void **state)
{
	const struct nic gve = {
		"gve", 1460, .queues = { .max_rx = 4, .max_tx = 4, .rx_count = 4, .tx_count = 4 }
	};

	assert_true(tries_native(&gve));
	xr_choice_refused(&choice, &netdev, "Invalid argument");
	assert_string_equal(choice.steps, "ethtool -L eth0 rx 2 tx 2 && ");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(netvsc_gets_tc_because_it_strips_tags_for_good),
		cmocka_unit_test(a_driver_without_redirect_gets_tc),
		cmocka_unit_test(ena_is_told_to_lower_its_mtu_and_halve_its_queues),
		cmocka_unit_test(gve_is_told_to_halve_its_queues_in_each_direction),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
