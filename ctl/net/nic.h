/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The hardware below a netdev, and what its driver needs. Commands are for the user to run. */
#ifndef XR_NET_NIC_H
#define XR_NET_NIC_H

#include "ctl/net/netdev.h"

/* Whether nic is hardware that receives for netdev: itself, a slave, a VF or a VLAN's parent. */
bool xr_nic_serves(const struct xr_netdev *nic, const struct xr_netdev *netdev);

/* Whether its driver has native XDP, but drops what that redirects to an AF_XDP socket. */
bool xr_nic_lacks_redirect(const struct xr_netdev *nic);

/* Whether its driver checks the MTU when it gets an XDP program, but not when the MTU changes. */
bool xr_nic_checks_mtu_once(const struct xr_netdev *nic);

/* Append a command, and then " && ", for each setting that makes drivers refuse native XDP. */
void xr_nic_steps_to_native(const struct xr_netdev *nic, char *steps, size_t size);

/* Whether it has RoCE of its own, and so keeps UDP port 4791 from the host. If so, what to do. */
bool xr_nic_has_roce(const struct xr_netdev *nic, char *remedy, size_t size);

#endif
