// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "ctl/net/nic.h"

#include <glob.h>
#include <limits.h>
#include <linux/if_ether.h>
#include <stdarg.h>
#include <stdio.h>

#include "ctl/net/netns.h"
#include "ctl/net/quote.h"
#include "loader/ethtool.h"

/* What the kernel does not tell, or not before Linux 6.3. From the drivers' source in 6.12. */
static const struct driver {
	const char *name;
	bool lacks_redirect;
	bool halves_queues; /* XDP takes a transmit queue for each one that is in use */
	bool shuns_gro_hw;
	bool checks_mtu_once;
	const char *rdma_module; /* gives the NIC its own RoCE */
	bool has_roce_switch;	 /* in devlink */
} drivers[] = {
	{ "bnxt_en", .rdma_module = "bnxt_re" },
	{ "ena", .halves_queues = true },
	{ "gve", .halves_queues = true },
	{ "ice", .rdma_module = "irdma" },
	{ "ixgbevf", .lacks_redirect = true },
	{ "mlx4_en", .rdma_module = "mlx4_ib" },
	{ "mlx5_core", .shuns_gro_hw = true, .has_roce_switch = true },
	{ "nfp", .lacks_redirect = true },
	{ "nfp_netvf", .lacks_redirect = true },
	{ "nicvf", .lacks_redirect = true },
	{ "qede", .rdma_module = "qedr" },
	{ "virtio_net", .checks_mtu_once = true },
	{ "vmxnet3", .checks_mtu_once = true },
};

static struct driver driver_named(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(drivers); i++)
		if (!strcmp(drivers[i].name, name))
			return drivers[i];
	return (struct driver){};
}

static struct driver driver_of(const struct xr_netdev *nic)
{
	return driver_named(xr_ethtool_driver(xr_netns.ioctl_fd, nic->name).driver);
}

bool xr_nic_serves(const struct xr_netdev *nic, const struct xr_netdev *netdev)
{
	return netdev && nic->ethernet && !xr_netdev_is_software(nic) &&
	       (nic == netdev || nic->master == netdev->ifindex || nic->ifindex == netdev->lower);
}

bool xr_nic_lacks_redirect(const struct xr_netdev *nic)
{
	return driver_of(nic).lacks_redirect;
}

bool xr_nic_checks_mtu_once(const struct xr_netdev *nic)
{
	return driver_of(nic).checks_mtu_once;
}

/* A command that does not fit is left out whole. */
__attribute__((format(printf, 3, 4))) static void append(char *text, size_t size,
							 const char *format, ...)
{
	const size_t len = strlen(text);
	va_list values;

	va_start(values, format);
	if ((size_t)vsnprintf(text + len, size - len, format, values) >= size - len)
		text[len] = '\0';
	va_end(values);
}

void xr_nic_steps_to_native(const struct xr_netdev *nic, char *steps, size_t size)
{
	const int fd = xr_netns.ioctl_fd;
	const struct ethtool_channels queues = xr_ethtool_channels(fd, nic->name);
	const struct driver driver = driver_of(nic);
	const struct xr_quoted name = xr_quote(nic->name);

	if (nic->mtu > ETH_DATA_LEN)
		append(steps, size, "ip link set dev %s mtu %d && ",
		       xr_quote(nic->master ? xr_netdev_name(nic->master) : nic->name).text,
		       ETH_DATA_LEN);
	if (xr_ethtool_offloads(fd, nic->name) & ETH_FLAG_LRO)
		append(steps, size, "ethtool -K %s lro off && ", name.text);
	if (driver.shuns_gro_hw && xr_ethtool_feature_is_on(fd, nic->name, "rx-gro-hw"))
		append(steps, size, "ethtool -K %s rx-gro-hw off && ", name.text);
	if (!driver.halves_queues)
		return;
	if (queues.max_combined > 1 && 2 * queues.combined_count > queues.max_combined)
		append(steps, size, "ethtool -L %s combined %u && ", name.text,
		       queues.max_combined / 2);
	else if (queues.max_tx > 1 && 2 * queues.tx_count > queues.max_tx)
		append(steps, size, "ethtool -L %s rx %u tx %u && ", name.text, queues.max_tx / 2,
		       queues.max_tx / 2);
}

static bool is_roce_v2(const char *gid_type)
{
	FILE *file = fopen(gid_type, "re");
	char line[16] = "";

	if (!file)
		return false;
	(void)!fgets(line, sizeof(line), file);
	fclose(file);
	return !strcmp(line, "RoCE v2\n");
}

/*
 * An RDMA device is not enough: it may be iWARP's, or have RoCE turned off. One with RoCE v2 has
 * such a GID among its first two. The PCI path holds whichever namespace /sys was mounted in.
 */
static bool has_roce_gid(const char *pci_address)
{
	char pattern[PATH_MAX];
	bool found = false;
	glob_t types;

	snprintf(pattern, sizeof(pattern),
		 "/sys/bus/pci/devices/%s/infiniband/*/ports/*/gid_attrs/types/[01]", pci_address);
	if (glob(pattern, 0, NULL, &types))
		return false;
	for (size_t i = 0; !found && i < types.gl_pathc; i++)
		found = is_roce_v2(types.gl_pathv[i]);
	globfree(&types);
	return found;
}

bool xr_nic_has_roce(const struct xr_netdev *nic, char *remedy, size_t size)
{
	const struct ethtool_drvinfo info = xr_ethtool_driver(xr_netns.ioctl_fd, nic->name);
	const struct driver driver = driver_named(info.driver);

	if (!has_roce_gid(info.bus_info))
		return false;
	if (driver.has_roce_switch)
		snprintf(
			remedy, size,
			"devlink dev param set pci/%s name enable_roce value false cmode driverinit && devlink dev reload pci/%s",
			info.bus_info, info.bus_info);
	else if (driver.rdma_module)
		snprintf(remedy, size, "modprobe -r %s", driver.rdma_module);
	else
		snprintf(remedy, size, "unload the RDMA driver of %s", info.bus_info);
	return true;
}
