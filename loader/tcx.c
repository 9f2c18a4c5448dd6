// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The program is attached without a BPF link, which would detach it when the daemon ends. */
#include <bpf/bpf.h>
#include <errno.h>
#include <unistd.h>

#include "loader/program.h"
#include "loader/tc.h"

/* Debian 12's kernel headers are older than tcx. */
#define TCX_INGRESS ((enum bpf_attach_type)46)
#define TCX_FIRST (1U << 3) /* BPF_F_BEFORE, with no program to come before */
#define TCX_PROGRAMS_MAX 64

#define LOOPBACK_IFINDEX 1

bool xr_tcx_exists(void)
{
	__u32 count = 0;

	return !bpf_prog_query(LOOPBACK_IFINDEX, TCX_INGRESS, 0, NULL, NULL, &count);
}

/* A daemon that has no descriptor left to inspect a program with still knows its own. */
static int find(struct xr_netlink *netlink, __u32 ifindex, __u32 *prog_id)
{
	__u32 ids[TCX_PROGRAMS_MAX], count = ARRAY_SIZE(ids);
	const int status = bpf_prog_query((int)ifindex, TCX_INGRESS, 0, NULL, ids, &count);

	for (__u32 i = 0; !status && i < count; i++) {
		struct xr_program program = { XR_PROGRAM_HOOK };
		const int failure = ids[i] == *prog_id ? 0 : xr_program_inspect(ids[i], &program);

		if (failure && failure != -ENOENT && failure != -EMFILE)
			return failure;
		if (program.kind != XR_PROGRAM_FOREIGN) {
			*prog_id = ids[i];
			return 0;
		}
	}
	*prog_id = 0;
	return status == -ENODEV ? 0 : status;
}

static int swap(struct xr_netlink *netlink, __u32 ifindex, __u32 old_id, int fd)
{
	const int old_fd = old_id ? bpf_prog_get_fd_by_id(old_id) : 0;
	LIBBPF_OPTS(bpf_prog_attach_opts, options, .flags = old_id ? BPF_F_REPLACE : TCX_FIRST,
		    .replace_prog_fd = old_fd);
	int status;

	if (old_fd < 0)
		return xr_netlink_fail(netlink, old_fd);
	status = fd < 0 ? bpf_prog_detach2(old_fd, (int)ifindex, TCX_INGRESS) :
			  bpf_prog_attach_opts(fd, (int)ifindex, TCX_INGRESS, &options);
	if (old_id)
		close(old_fd);
	return xr_netlink_fail(netlink, status);
}

const struct xr_tc xr_tcx = { find, swap };
