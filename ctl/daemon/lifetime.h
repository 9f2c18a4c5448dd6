/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* When a daemon that rdmactl started has no more to do. */
#ifndef XR_DAEMON_LIFETIME_H
#define XR_DAEMON_LIFETIME_H

/* Call before the services start. */
void xr_lifetime_on_demand(void);

#endif
