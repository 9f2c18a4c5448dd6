/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The host's IP memberships, for which the kernel speaks IGMP and MLD and opens the NIC's filter.
 * A socket may hold only so many (igmp_max_memberships, optmem_max), so they are spread over as
 * many sockets as it takes.
 */
#ifndef XR_DAEMON_SA_IGMP_H
#define XR_DAEMON_SA_IGMP_H

#include "loader/error.h"

/* It starts zeroed. */
struct sa_igmp {
	struct sa_igmp_socket *socket; /* NULL unless joined */
	__u32 ifindex;
};

int sa_igmp_join(struct sa_igmp *igmp, const union xr_gid *mgid, __u32 ifindex,
		 struct xr_error *error);

/* Does nothing unless it is joined. */
void sa_igmp_leave(struct sa_igmp *igmp, const union xr_gid *mgid);

#endif
