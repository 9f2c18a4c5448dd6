// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Rings against what peers send. A hardware requester has no window: it sends at line rate, and
 * obeys only NAKs and CNPs, the latter as DCQCN does (Zhu et al., SIGCOMM 2015). Time is simulated.
 */
#include <linux/bpf.h>
#include <linux/if_ether.h>
#include <linux/if_xdp.h>
#include <setjmp.h>
#include <stdarg.h>
#include <sys/epoll.h>
#include <sys/param.h>

#include "loader/sockets.h"
#include "selftests/sim/rig.h"
#include "selftests/sim/wrap.h"
#include "selftests/unit/link_world.h"

#include <cmocka.h>

#define PAYLOAD 1024
#define RECORD_ROOM 1128 /* what the hook reserves for such a frame */
#define WIRE_BITS (8 * (PAYLOAD + 98))
#define FRAME_NS 1000 /* what each costs the receiver: 9 Gb/s */
#define RUN_NS (20 * XR_MSEC)
#define TIMEOUT_NS (5 * XR_MSEC)
#define NAK_SEQUENCE 0x60
#define FILE_BYTES (2 * getpagesize() + 2 * XR_RING_SIZE)

#define DCQCN_GAIN (1.0 / 256)
#define DCQCN_PERIOD_NS (55 * XR_USEC)
#define DCQCN_FAST_STEPS 5
#define DCQCN_INCREASE 0.04

static struct node node;
static uint8_t *file;
static struct xr_xsk_set *sockets; /* if frames come by AF_XDP, and not by the ring */

/* Rates are in Gb/s. */
static struct sender {
	double line, rate, target, alpha;
	unsigned int steps; /* periods since the last CNP */
	uint64_t period_ends;
	uint64_t heard_at;
	double sends_at;
	int32_t psn, unacked;
	unsigned int lost, naks;
	bool takes_marks;
} sender;

/* NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */
int __wrap_epoll_ctl(int epoll, int op, int fd, struct epoll_event *event);

int __wrap_epoll_ctl(int epoll, int op, int fd, struct epoll_event *event)
{
	return 0;
}

int __wrap_getsockopt(int fd, int level, int name, void *value, socklen_t *len);

int __wrap_getsockopt(int fd, int level, int name, void *value, socklen_t *len)
{
	const struct xdp_ring_offset ring = {
		.producer = 0, .consumer = 64, .flags = 128, .desc = 192
	};

	assert_int_equal(name, XDP_MMAP_OFFSETS);
	*(struct xdp_mmap_offsets *)value = (struct xdp_mmap_offsets){ ring, ring, ring, ring };
	return 0;
}
/* NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */

static uint8_t *open_reply(struct xr_link *link, struct xr_path *path, uint32_t qpn, uint32_t len)
{
	return node.stack->links.context.scratch;
}

static void take_reply(struct xr_link *link, uint32_t len)
{
	const uint8_t *reply = node.stack->links.context.scratch;
	const int32_t psn = (int32_t)((xr_get_be32(reply + 8) - RIG_FIRST_PSN) & XR_24BIT_MASK);

	if (reply[0] == XR_OP_CNP) {
		sender.target = sender.rate;
		sender.rate *= 1 - sender.alpha / 2;
		sender.alpha += DCQCN_GAIN * (1 - sender.alpha);
		sender.steps = 0;
		sender.period_ends = rig.now + DCQCN_PERIOD_NS;
		return;
	}
	assert_int_equal(reply[0], XR_OP_ACK);
	sender.heard_at = rig.now;
	sender.unacked = psn + 1;
	if (reply[sizeof(struct xr_bth)] == NAK_SEQUENCE) {
		sender.psn = sender.unacked = psn;
		sender.naks++;
	}
}

static uint32_t write_frame(uint8_t *frame, int32_t psn)
{
	static const uint8_t mac[ETH_ALEN] = { 2 };
	const struct xr_path_attr attr = { host_gid(RIG_PEER, false), host_gid(1, false),
					   .takes_marks = sender.takes_marks };
	const struct packet packet = { XR_OP_WRITE_ONLY, psn, PAYLOAD, .ack_req = psn % 32 == 0,
				       .length = PAYLOAD };
	uint8_t *ip = frame + xr_framing_write_ethernet(&attr, frame, mac, mac);

	return ETH_HLEN + wrap_frame(&attr, ip, rig_write_packet(ip + XR_IPV4_UDP_LEN, &packet), 0,
				     XR_UDP_SPORT_MIN);
}

/* As the hook and the kernel would, in a file that is long enough for a record never to wrap. */
static bool put_in_ring(int32_t psn)
{
	const uint32_t room = sizeof(struct xr_ring_record) + RECORD_ROOM;
	unsigned long *consumed = (void *)file, *produced = (void *)(file + getpagesize());
	uint8_t *head = file + 2L * getpagesize() + *produced % XR_RING_SIZE;
	struct xr_ring_record *record = (void *)(head + BPF_RINGBUF_HDR_SZ);

	if (*produced + BPF_RINGBUF_HDR_SZ + room - *consumed >= XR_RING_SIZE)
		return false;
	*record = (struct xr_ring_record){ XR_RING_ROCE };
	record->frame.len = write_frame((uint8_t *)(record + 1), psn);
	*(uint32_t *)head = room;
	*produced += BPF_RINGBUF_HDR_SZ + room;
	return true;
}

/* As the kernel would: into the next chunk of the fill ring. */
static bool put_in_socket(int32_t psn)
{
	struct xr_xsk *xsk = sockets->sockets;
	const __u32 slot = *xsk->rx.producer;
	const __u64 addr = *xsk_ring_prod__fill_addr(&xsk->fill, slot) + XDP_PACKET_HEADROOM;

	if (slot == *xsk->fill.producer)
		return false;
	*(struct xdp_desc *)xsk_ring_cons__rx_desc(&xsk->rx, slot) =
		(struct xdp_desc){ addr, write_frame(xsk->umem + addr, psn) };
	*xsk->rx.producer = slot + 1;
	return true;
}

static void send_until_now(void)
{
	for (; sender.period_ends <= rig.now; sender.period_ends += DCQCN_PERIOD_NS) {
		sender.alpha *= sender.rate < sender.line ? 1 - DCQCN_GAIN : 1;
		if (++sender.steps > DCQCN_FAST_STEPS)
			sender.target = MIN(sender.target + DCQCN_INCREASE, sender.line);
		sender.rate = (sender.rate + sender.target) / 2;
	}
	if (rig.now > sender.heard_at + TIMEOUT_NS) {
		sender.psn = sender.unacked;
		sender.heard_at = rig.now;
	}
	while (sender.sends_at <= (double)rig.now) {
		sender.lost += !(sockets ? put_in_socket : put_in_ring)(sender.psn++);
		sender.sends_at += WIRE_BITS / sender.rate;
	}
}

static int file_of(off_t size)
{
	const int fd = memfd_create("kernel", MFD_CLOEXEC);

	assert_int_equal(ftruncate(fd, size), 0);
	return fd;
}

/* The first socket of a NIC with so many queues. */
static void open_socket(__u32 queues)
{
	struct xr_link_context *context = &node.stack->links.context;
	struct xr_sockets_info info;
	int fds[2];

	xr_sockets_plan(&info, &(__u32){ 2 }, &queues, 1, ETH_DATA_LEN);
	info.count = 1;
	info.sockets[0].tx_chunks = 0;
	fds[0] = file_of((off_t)info.umem_chunks * XR_CHUNK_SIZE);
	fds[1] = file_of(XDP_UMEM_PGOFF_COMPLETION_RING);
	assert_int_equal(xr_xsk_set_create(context, NULL, NULL, &info, fds, &sockets), 0);
}

static void start(void)
{
	static const struct xr_link_ops ops = { open_reply, take_reply };
	static struct xr_link wire = { &ops };
	const int fd = file_of(FILE_BYTES);
	struct ibv_qp_attr attr = rig_defaults();

	node_start(&node, 1, false);
	rig.now = XR_SEC;
	rig.memory = calloc(1, RIG_MEMORY);
	rig.mr = host_register(&node.host, rig.memory, RIG_MEMORY);
	rig.key = xr_mr_key(rig.mr);
	endpoint_open(&rig.end, &node.host, IBV_QPT_RC, RIG_DEPTH, NULL);
	attr.path_mtu = IBV_MTU_1024;
	node_connect(&node, &rig.end, RIG_PEER, IBV_QPT_RC, attr);
	node_path(&node, RIG_PEER)->link = &wire;

	file = xr_map(FILE_BYTES, fd, 0);
	assert_int_equal(xr_hook_ring_open(&node.stack->links.ring, &node.stack->links.context, fd),
			 0);
}

/* Returns the percentage of the receiver's time that went to packets which it could use. */
static unsigned int run(double line, bool takes_marks, __u32 xdp_queues, uint64_t *cnps)
{
	start();
	if (xdp_queues)
		open_socket(xdp_queues);
	sender = (struct sender){ line,
				  line,
				  line,
				  1,
				  .period_ends = rig.now,
				  .heard_at = rig.now,
				  .sends_at = (double)rig.now,
				  .takes_marks = takes_marks };
	while (rig.now < XR_SEC + RUN_NS) {
		const uint64_t frames = xr_stack_receive(node.stack, rig.now);

		rig.now += MAX(frames, 1) * FRAME_NS;
		send_until_now();
		xr_stack_transmit(node.stack, rig.now);
	}
	*cnps = node.counters->tx_cnps;
	if (sockets)
		xr_xsk_set_destroy(sockets);
	sockets = NULL;
	endpoint_close(&rig.end);
	assert_int_equal(xr_mr_destroy(rig.mr), 0);
	free(rig.memory);
	node_stop(&node);
	munmap(file, FILE_BYTES);
	return 100ULL * sender.unacked * FRAME_NS / RUN_NS;
}

static void cnps_slow_a_sender_at_line_rate_before_the_ring_overflows(void **state)
{
	static const struct {
		__u32 xdp_queues;
		double lossless_line;
	} receivers[] = { { 0, 100 }, { 1, 50 }, { 64, 25 } };
	static const double lines[] = { 10, 25, 50, 100 };
	uint64_t cnps;

	for (size_t r = 0; r < ARRAY_SIZE(receivers); r++) {
		for (size_t i = 0; i < ARRAY_SIZE(lines); i++) {
			assert_in_range(run(lines[i], true, receivers[r].xdp_queues, &cnps), 90,
					100);
			assert_true(cnps);
			if (lines[i] <= receivers[r].lossless_line)
				assert_int_equal(sender.lost, 0);
		}
	}
}

static void a_sender_that_the_receiver_keeps_up_with_gets_none(void **state)
{
	uint64_t cnps;

	run(8, true, 0, &cnps);
	assert_int_equal(cnps + sender.lost, 0);
}

static void a_sender_that_is_not_ecn_capable_gets_only_naks(void **state)
{
	uint64_t cnps;

	run(25, false, 0, &cnps);
	assert_int_equal(cnps, 0);
	assert_true(sender.lost && sender.naks);
}

/* A chunk holds 3,840 bytes of a frame. The window is 512 packets, or 1 MiB from the BTH on. */
static void each_socket_holds_a_whole_window_on_any_number_of_queues(void **state)
{
	struct xr_sockets_info info;

	for (__u32 queues = 1; queues <= 128; queues += 1 + queues / 8) {
		for (__u32 mtu = 1280; mtu <= XR_IP_MTU_MAX; mtu += 4) {
			const __u32 packets = MIN(512, (1 << 20) / (mtu - 32));

			xr_sockets_plan(&info, &(__u32){ 2 }, &queues, 1, mtu);
			for (__u32 i = 0; i < info.count; i++)
				assert_true(info.sockets[i].rx_chunks >=
					    packets * DIV_ROUND_UP(mtu + ETH_HLEN, 3840));
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(cnps_slow_a_sender_at_line_rate_before_the_ring_overflows),
		cmocka_unit_test(a_sender_that_the_receiver_keeps_up_with_gets_none),
		cmocka_unit_test(a_sender_that_is_not_ecn_capable_gets_only_naks),
		cmocka_unit_test(each_socket_holds_a_whole_window_on_any_number_of_queues),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
