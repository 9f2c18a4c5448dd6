// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* drain verbs|recvmmsg|ring: the rate at which frames can be had from eth0, spinning. */
#include <err.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <netinet/in.h>
#include <stdio.h>
#include <sys/mman.h>
#include <time.h>

#include "selftests/flow/endpoint.h"

#define BATCH 64
#define SLOT_BYTES 2048
#define RING_BYTES (4 << 20)
#define WARM_UP_SECONDS 0.2
#define SECONDS 1.0

static struct endpoint endpoint;
static int packet_fd;
static char *ring;

static int drain_qp(void)
{
	struct ibv_wc wcs[BATCH];
	const int count = ibv_poll_cq(ibv_cq_ex_to_cq(endpoint.recv_cq), BATCH, wcs);

	for (int i = 0; i < count; i++)
		endpoint_post_recv(&endpoint, wcs[i].wr_id);
	return count;
}

static int drain_socket(void)
{
	static char buffers[BATCH][SLOT_BYTES];
	struct mmsghdr messages[BATCH];
	struct iovec vectors[BATCH];
	int count;

	for (int i = 0; i < BATCH; i++) {
		vectors[i] = (struct iovec){ buffers[i], SLOT_BYTES };
		messages[i].msg_hdr = (struct msghdr){ .msg_iov = &vectors[i], .msg_iovlen = 1 };
	}
	count = recvmmsg(packet_fd, messages, BATCH, MSG_DONTWAIT, NULL);
	return count < 0 ? 0 : count;
}

static int drain_ring(void)
{
	static size_t at;
	int count = 0;

	for (; count < BATCH; count++, at = (at + SLOT_BYTES) % RING_BYTES) {
		struct tpacket2_hdr *slot = (void *)(ring + at);

		if (!(__atomic_load_n(&slot->tp_status, __ATOMIC_ACQUIRE) & TP_STATUS_USER))
			break;
		__atomic_store_n(&slot->tp_status, TP_STATUS_KERNEL, __ATOMIC_RELEASE);
	}
	return count;
}

static void open_qp(void)
{
	struct rule rule = rule_for_udp(9000);

	endpoint_open(&endpoint, open_device(), IBV_QPT_RAW_PACKET);
	for (int i = ENDPOINT_DEPTH; i < RING_BYTES / SLOT_BYTES; i++)
		endpoint_post_recv(&endpoint, i % ENDPOINT_DEPTH);
	if (!ibv_create_flow(endpoint.qp, &rule.attr))
		err(1, "ibv_create_flow");
}

static void open_socket(bool with_ring)
{
	const struct sockaddr_ll address = { AF_PACKET, htons(ETH_P_IP),
					     (int)if_nametoindex("eth0") };
	const struct tpacket_req layout = { RING_BYTES, 1, SLOT_BYTES, RING_BYTES / SLOT_BYTES };

	packet_fd = socket(AF_PACKET, SOCK_RAW, 0);
	if (packet_fd < 0 || bind(packet_fd, (const struct sockaddr *)&address, sizeof(address)) ||
	    setsockopt(packet_fd, SOL_SOCKET, SO_RCVBUFFORCE, &(int){ RING_BYTES }, sizeof(int)))
		err(1, "packet socket");
	if (!with_ring)
		return;
	if (setsockopt(packet_fd, SOL_PACKET, PACKET_VERSION, &(int){ TPACKET_V2 }, sizeof(int)) ||
	    setsockopt(packet_fd, SOL_PACKET, PACKET_RX_RING, &layout, sizeof(layout)))
		err(1, "packet ring");
	ring = mmap(NULL, RING_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, packet_fd, 0);
	if (ring == MAP_FAILED)
		err(1, "mmap");
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double rate_over(double seconds, int (*drain)(void))
{
	const double end = now() + seconds;
	double frames = 0;

	while (now() < end)
		frames += drain();
	return frames / seconds;
}

int main(int argc, char **argv)
{
	int (*drain)(void) = drain_qp;
	double rate;

	if (argc != 2)
		errx(2, "usage: drain verbs|recvmmsg|ring");
	if (!strcmp(argv[1], "verbs")) {
		open_qp();
	} else {
		open_socket(!strcmp(argv[1], "ring"));
		drain = ring ? drain_ring : drain_socket;
	}
	rate_over(WARM_UP_SECONDS, drain);
	rate = rate_over(SECONDS, drain);
	if (!rate)
		errx(1, "no frame came");
	printf("rate %.3f Mpps\n", rate / 1e6);
	return 0;
}
