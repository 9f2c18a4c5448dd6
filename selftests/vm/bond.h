/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * For bare tests of the rig: "bond0" on the host, whose slave sN is a veth to the peer's pN. The
 * addresses are the rig's.
 */
#ifndef XR_SELFTESTS_VM_BOND_H
#define XR_SELFTESTS_VM_BOND_H

#include "selftests/daemon/client.h"
#include "xroce/ctl_bond.h"

#define RDMACTL "\"$BUILD/bin/rdmactl\" "

/* With no slave yet. options are those of "ip link add type bond". */
void bond_make(const char *options);

/* The peer's end, also named bond0: "bond OPTIONS", or "bridge". */
void peer_make(const char *type);

/* Lay cable N, and enslave both of its ends. */
void cable_lay(int number);
void cable_enslave(int number);

/* A bond of two slaves at both ends, with a device on the host's that is ready to send. */
void bonds_make(const char *options);

/* Add xroce0 with these words of "rdmactl link add". */
void device_add(const char *words);

struct xr_bond bond_show(void);

/* How many slaves have this flag of enum xr_slave_flags. */
unsigned int slaves_with(__u32 flag);

bool port_is_up(void);

#endif
