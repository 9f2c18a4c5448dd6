// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * flood NETDEV: send frames of 64 bytes to UDP port 9000 until killed. They are made by XDP itself,
 * so that the sender is cheap beside the receiver that is being measured.
 */
#include <bpf/bpf.h>
#include <err.h>
#include <net/if.h>

#include "selftests/flow/model.h"

int main(int argc, char **argv)
{
	static struct model_frame frame;
	const struct model model = model_udp(9000);
	const struct bpf_insn transmit[] = {
		{ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_0, .imm = XDP_TX },
		{ BPF_JMP | BPF_EXIT },
	};
	const struct xdp_md context = { .data_end = model.len,
					.ingress_ifindex =
						argc == 2 ? if_nametoindex(argv[1]) : 0 };
	LIBBPF_OPTS(bpf_test_run_opts, run, .data_in = frame.bytes, .data_size_in = model.len,
		    .ctx_in = &context, .ctx_size_in = sizeof(context), .repeat = INT32_MAX,
		    .flags = BPF_F_TEST_XDP_LIVE_FRAMES);
	int program;

	if (!context.ingress_ifindex)
		errx(2, "usage: flood NETDEV");
	model_build(&model, &frame);
	program = bpf_prog_load(BPF_PROG_TYPE_XDP, "flood", "Dual BSD/GPL", transmit,
				ARRAY_SIZE(transmit), NULL);
	if (program < 0 || bpf_prog_test_run_opts(program, &run))
		err(1, "cannot run the XDP program");
	return 0;
}
