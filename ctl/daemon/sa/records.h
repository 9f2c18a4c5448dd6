/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The records that follow from a device and a route alone. */
#ifndef XR_DAEMON_SA_RECORDS_H
#define XR_DAEMON_SA_RECORDS_H

#include "ctl/daemon/sa/answer.h"

/* What a path or a new group has unless it asks for less. */
struct sa_link {
	struct xr_path_record path;
	const __u8 *sl_of_priority; /* a VLAN's egress map, or NULL */
};

/* The link's rate as the port reports it: an enum ibv_rate. */
__u8 sa_port_rate(const struct xr_device_info *info);

void sa_answer_class_port_info(struct xr_sa_answer *answer, bool send_only_full);
void sa_answer_node(struct xr_sa_answer *answer, const struct xr_sa_query *query,
		    const struct xr_device_info *info, const char *host);
void sa_answer_port_info(struct xr_sa_answer *answer, const struct xr_sa_query *query,
			 const struct xr_device_info *info);
void sa_answer_guid_info(struct xr_sa_answer *answer, const struct xr_sa_query *query,
			 const struct xr_device_info *info);

/* The path, with the marks that the query asks for; or a refusal that names what does not match. */
void sa_answer_path(struct xr_sa_answer *answer, const struct xr_sa_query *query,
		    const struct sa_link *link);

/* A new group, as near to the query as the link allows. It has no MLID and no JoinState. */
struct umad_sa_mcmember_record sa_group_record(const struct xr_sa_query *query,
					       const struct sa_link *link);

#endif
