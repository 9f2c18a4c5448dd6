/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* rdmactl doctor. Each check reports through these calls, and none changes anything. */
#ifndef XR_DOCTOR_H
#define XR_DOCTOR_H

#include "ctl/cli/cli.h"

enum doctor_verdict {
	DOCTOR_OK,
	DOCTOR_ADVICE, /* programs run, but could run better */
	DOCTOR_BROKEN,
};

struct doctor {
	struct cli *cli;
	const char *check; /* the name of the one that is running */
	const char *link;  /* the device that it is about, or NULL */
	bool has_daemon;
	unsigned int sockets; /* the most that a direct route takes */
	unsigned int broken;
};

/* doctor_fix() ends a finding. One that is DOCTOR_OK has no fix, and ends by itself. */
void doctor_find(struct doctor *doctor, enum doctor_verdict verdict, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
void doctor_fix(struct doctor *doctor, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* What xroce needs of the host; and of this process, once the devices have been seen. */
void doctor_check_host(struct doctor *doctor);
void doctor_check_limits(struct doctor *doctor);

/* These need the daemon. */
void doctor_check_links(struct doctor *doctor);
void doctor_check_peer(struct doctor *doctor, const union xr_gid *peer, unsigned int scope);

#endif
