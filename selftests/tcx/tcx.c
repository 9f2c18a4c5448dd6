// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A netdev's tcx ingress programs, which Debian 12's tc and bpftool do not know.
 *   tcx list NETDEV    their names, in the order in which they run; none on a kernel without tcx
 *   tcx add NETDEV     append "stranger", which lets no later program or filter see a frame
 *   tcx del NETDEV     detach the last
 */
#include <bpf/bpf.h>
#include <err.h>
#include <errno.h>
#include <linux/pkt_cls.h>
#include <net/if.h>
#include <stdio.h>
#include <string.h>

#include "xroce/base.h"

#define TCX_INGRESS ((enum bpf_attach_type)46)

static void print_name(__u32 id)
{
	struct bpf_prog_info info = {};
	__u32 len = sizeof(info);

	if (bpf_obj_get_info_by_fd(bpf_prog_get_fd_by_id(id), &info, &len))
		err(2, "program %u", id);
	puts(info.name);
}

static int list(int ifindex)
{
	__u32 ids[64], count = ARRAY_SIZE(ids);
	const int status = bpf_prog_query(ifindex, TCX_INGRESS, 0, NULL, ids, &count);

	for (__u32 i = 0; !status && i < count; i++)
		print_name(ids[i]);
	return status == -EINVAL ? 0 : status;
}

static int load_stranger(void)
{
	const struct bpf_insn pass[] = {
		{ .code = BPF_ALU64 | BPF_MOV, .dst_reg = BPF_REG_0, .imm = TC_ACT_OK },
		{ .code = BPF_JMP | BPF_EXIT },
	};

	return bpf_prog_load(BPF_PROG_TYPE_SCHED_CLS, "stranger", "Dual BSD/GPL", pass,
			     ARRAY_SIZE(pass), NULL);
}

int main(int argc, char **argv)
{
	const int ifindex = argc == 3 ? (int)if_nametoindex(argv[2]) : 0;
	int status;

	if (!ifindex)
		errx(2, "usage: tcx list|add|del NETDEV");
	if (!strcmp(argv[1], "add"))
		status = bpf_prog_attach(load_stranger(), ifindex, TCX_INGRESS, 0);
	else if (!strcmp(argv[1], "del"))
		status = bpf_prog_detach(ifindex, TCX_INGRESS);
	else
		status = list(ifindex);
	if (status)
		err(2, "%s", argv[1]);
	return 0;
}
