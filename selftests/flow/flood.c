// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * flood VETH PEER EXIT: send frames of 64 bytes to UDP port 9000, out of EXIT, until killed.
 *
 * Each frame that is sent into VETH is multiplied by XDP on its PEER. So the sender costs little,
 * and the receiver gets bare frames, as from a NIC, instead of socket buffers that are ready made.
 */
#include <bpf/bpf.h>
#include <err.h>
#include <linux/if_packet.h>
#include <net/if.h>

#include "flood.skel.h"
#include "selftests/flow/model.h"

static int index_of(const char *netdev)
{
	const unsigned int ifindex = if_nametoindex(netdev);

	if (!ifindex)
		err(1, "%s", netdev);
	return (int)ifindex;
}

static void multiply(int from, int to)
{
	const struct flood_bpf *flood = flood_bpf__open_and_load();

	if (!flood || !bpf_program__attach_xdp(flood->progs.multiply, from))
		err(1, "cannot attach the XDP program");
	for (__u32 i = 0; i < bpf_map__max_entries(flood->maps.exits); i++)
		if (bpf_map_update_elem(bpf_map__fd(flood->maps.exits), &i, &to, BPF_ANY))
			err(1, "cannot fill the map");
}

int main(int argc, char **argv)
{
	static struct model_frame frame;
	const struct model model = model_udp(9000);
	struct sockaddr_ll to = { AF_PACKET };
	const int fd = socket(AF_PACKET, SOCK_RAW, 0);

	if (argc != 4)
		errx(2, "usage: flood VETH PEER EXIT");
	model_build(&model, &frame);
	multiply(index_of(argv[2]), index_of(argv[3]));
	to.sll_ifindex = index_of(argv[1]);
	while (sendto(fd, frame.bytes, frame.len, 0, (struct sockaddr *)&to, sizeof(to)) >= 0 ||
	       errno == ENOBUFS)
		;
	err(1, "send");
}
