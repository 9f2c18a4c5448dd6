/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Where this kernel's veth keeps a frame's VLAN tag. */
#ifndef XR_LOADER_VETH_H
#define XR_LOADER_VETH_H

#include "xroce/ingress.h"

/* All zero if the kernel does not say, or lets no program read its memory. Looked up once. */
struct xr_veth_layout xr_veth_layout(void);

#endif
