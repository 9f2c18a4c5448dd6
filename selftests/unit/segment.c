// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Cutting up batches, judged by the kernel: it cuts the same batch for a tap without offloads. */
#include "engine/link/segment.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/if_packet.h>
#include <linux/if_tun.h>
#include <linux/virtio_net.h>
#include <net/if.h>
#include <poll.h>
#include <sched.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/uio.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <cmocka.h>

#define GSO_UDP_L4 5
#define SOURCE_MAC 2, 0, 0, 0, 0, 2

enum shape {
	IPV6 = 1 << 0,
	TCP = 1 << 1,
	TAGGED = 1 << 2,
	OPTIONS = 1 << 3, /* of IPv4 and TCP, and an extension header for IPv6 */
	SHAPES = 1 << 4,
};

static struct {
	uint8_t bytes[XR_RING_FRAME_MAX];
	uint32_t len, transport, headers, check;
} batch;

static int tap = -1, sender;
static uint32_t tunnel_len; /* of the headers that the sender's netdev puts before each frame */

static void put(const uint8_t *bytes, size_t len)
{
	memcpy(batch.bytes + batch.len, bytes, len);
	batch.len += len;
}

#define PUT(...) put((uint8_t[]){ __VA_ARGS__ }, sizeof((uint8_t[]){ __VA_ARGS__ }))
#define WORD(value) (((value) >> 8) & 0xff), ((value)&0xff)
#define ADDRESS6(host) 0x20, 1, 0x0d, 0xb8, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, host

static void put_ip(enum shape shape, uint8_t proto, uint32_t len)
{
	const bool options = shape & OPTIONS;

	if (shape & IPV6) {
		PUT(0x86, 0xdd, 0x60, 0, 0, 1, WORD(len + 8 * options),
		    options ? IPPROTO_DSTOPTS : proto, 64, ADDRESS6(2), ADDRESS6(1));
		if (options)
			PUT(proto, 0, 1, 4, 0, 0, 0, 0);
		return;
	}
	PUT(8, 0, 0x45 + options, 0, WORD(len + 20 + 4 * options), 0xff, 0xfe, 0x40, 0, 64, proto,
	    0, 0, 192, 0, 2, 2, 192, 0, 2, 1);
	if (options)
		PUT(1, 1, 1, 1);
}

/* The id and the sequence number are about to wrap. The checksum is the pseudo-header's sum. */
static void build(enum shape shape, uint32_t payload)
{
	const uint8_t proto = shape & TCP ? IPPROTO_TCP : IPPROTO_UDP;
	const uint32_t header = shape & TCP ? 20 + 4 * !!(shape & OPTIONS) : 8;
	uint32_t sum = (shape & IPV6 ? 2 * (0x2001 + 0xdb8) + 3 : 2 * 0xc000 + 0x202 + 0x201) +
		       proto + header + payload;

	sum = (sum - 1) % 0xffff + 1;
	batch.len = 0;
	PUT(2, 0, 0, 0, 0, 1, SOURCE_MAC);
	if (shape & TAGGED)
		PUT(0x81, 0, 0x60, 100);
	put_ip(shape, proto, header + payload);
	batch.transport = batch.len;
	batch.check = shape & TCP ? 16 : 6;
	PUT(0xc0, 0, 0x12, 0xb7);
	if (shape & TCP)
		PUT(0xff, 0xff, 0xff, 0, 0, 0, 0, 7, header << 2, 0x99, 1, 0, WORD(sum), 0, 0);
	else
		PUT(WORD(header + payload), WORD(sum));
	if ((shape & TCP) && (shape & OPTIONS))
		PUT(1, 1, 1, 1);
	batch.headers = batch.len;
	while (payload--)
		PUT(random());
}

static void send_to_tap(enum shape shape, uint16_t size)
{
	const uint8_t tcp = shape & IPV6 ? VIRTIO_NET_HDR_GSO_TCPV6 : VIRTIO_NET_HDR_GSO_TCPV4;
	struct virtio_net_hdr header = {
		.flags = VIRTIO_NET_HDR_F_NEEDS_CSUM,
		.gso_type = shape & TCP ? tcp | VIRTIO_NET_HDR_GSO_ECN : GSO_UDP_L4,
		.hdr_len = batch.headers,
		.gso_size = size,
		.csum_start = batch.transport,
		.csum_offset = batch.check,
	};
	const struct iovec parts[] = { { &header, sizeof(header) }, { batch.bytes, batch.len } };

	assert_int_equal(writev(sender, parts, ARRAY_SIZE(parts)), sizeof(header) + batch.len);
}

static size_t read_tap(uint8_t *frame, size_t room)
{
	assert_int_equal(poll(&(struct pollfd){ tap, POLLIN }, 1, 20000), 1);
	return read(tap, frame, room);
}

/* What the hook makes of one segment: the batch's headers, and then that segment's payload. */
static void expect_alone(uint32_t index, uint16_t size, const uint8_t *wire, uint32_t len)
{
	struct xr_segments segments;
	uint8_t record[2048], out[2048];

	memcpy(record, batch.bytes, batch.headers);
	memcpy(record + batch.headers, wire + batch.headers, len - batch.headers);
	xr_segments_begin(&segments, &(struct xr_frame_info){ len, size, index }, record);
	assert_int_equal(xr_segments_next(&segments, out, len), len);
	assert_memory_equal(out, wire, len);
	assert_int_equal(xr_segments_next(&segments, out, len), 0);
}

/* A tunnel's batch has the outer headers of its first segment. */
static void compare(enum shape shape, uint32_t payload, uint16_t size)
{
	struct xr_segments segments;
	uint8_t ours[2048], kernels[2048];
	uint32_t len, count = 0;
	size_t kernels_len;

	build(shape, payload);
	send_to_tap(shape, size);
	kernels_len = read_tap(kernels, sizeof(kernels));
	memmove(batch.bytes + tunnel_len, batch.bytes, batch.len);
	memcpy(batch.bytes, kernels, tunnel_len);
	batch.len += tunnel_len;

	xr_segments_begin(&segments, &(struct xr_frame_info){ batch.len, size }, batch.bytes);
	for (; (len = xr_segments_next(&segments, ours, sizeof(ours))); count++) {
		assert_int_equal(len, count ? read_tap(kernels, sizeof(kernels)) : kernels_len);
		assert_memory_equal(ours, kernels, len);
		if (!(shape & TCP))
			expect_alone(count, size, kernels, len);
	}
	assert_int_equal(count, DIV_ROUND_UP(payload, size));
}

static void send_by(const char *netdev)
{
	const struct sockaddr_ll place = { AF_PACKET, .sll_ifindex = (int)if_nametoindex(netdev) };

	sender = socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0);
	assert_int_equal(setsockopt(sender, SOL_PACKET, PACKET_VNET_HDR, &(int){ 1 }, sizeof(int)),
			 0);
	assert_int_equal(bind(sender, (void *)&place, sizeof(place)), 0);
}

static bool run(const char *command)
{
	return !system(command); /* NOLINT(cert-env33-c) */
}

static void open_tap(void)
{
	struct ifreq request = { .ifr_name = "tap", .ifr_flags = IFF_TAP | IFF_NO_PI };

	if (unshare(CLONE_NEWNET) || (tap = open("/dev/net/tun", O_RDWR | O_CLOEXEC)) < 0)
		skip();
	assert_int_equal(ioctl(tap, TUNSETIFF, &request), 0);
	assert_true(run("echo 1 >/proc/sys/net/ipv6/conf/all/disable_ipv6 &&"
			"ip link set tap address 02:00:00:00:00:02 mtu 2000 up"));
	send_by("tap");
	tunnel_len = 0;
}

static void compare_shapes(enum shape protocol)
{
	for (enum shape shape = 0; shape < SHAPES; shape++) {
		if ((shape & TCP) != protocol)
			continue;
		compare(shape, 3000, 1000);
		compare(shape, 2 * 333 + 1, 333);
		compare(shape, 64000, 1400);
	}
}

static void tcp_segments_are_the_kernels_byte_for_byte(void **state)
{
	open_tap();
	compare_shapes(TCP);
}

static void udp_segments_are_the_kernels_byte_for_byte(void **state)
{
	struct utsname kernel;

	uname(&kernel);
	if (strverscmp(kernel.release, "6.2") < 0) {
		print_message("# a packet socket takes a batch of UDP from Linux 6.2\n");
		skip();
	}
	open_tap();
	compare_shapes(0);
}

static const struct tunnel {
	const char *kind;
	uint32_t len;
} vxlan = { "vxlan id 7 dstport 4789 noudpcsum", 50 },
  checked_vxlan = { "vxlan id 7 dstport 4789 udpcsum", 50 }, checked_gre = { "gretap csum", 42 };

static void tunnelled_segments_are_the_kernels_byte_for_byte(void **state)
{
	const struct tunnel *tunnel = *state;

	open_tap();
	assert_true(run("ip address add 198.51.100.2/24 dev tap &&"
			"ip neighbour add 198.51.100.1 dev tap lladdr 02:00:00:00:00:01"));
	setenv("KIND", tunnel->kind, true);
	if (!run("ip link add tunnel up type $KIND remote 198.51.100.1 2>/dev/null")) {
		print_message("# this kernel has no %s\n", tunnel->kind);
		skip();
	}
	send_by("tunnel");
	tunnel_len = tunnel->len;
	compare_shapes(TCP);
}

#define TUNNEL_TEST(name)                                                 \
	{                                                                 \
		"segments_in_" #name "_are_the_kernels",                  \
			tunnelled_segments_are_the_kernels_byte_for_byte, \
			.initial_state = (void *)&(name)                  \
	}

static void expect_as_it_is(uint16_t size)
{
	struct xr_segments segments;
	uint8_t out[512];

	xr_segments_begin(&segments, &(struct xr_frame_info){ batch.len, size }, batch.bytes);
	assert_int_equal(xr_segments_next(&segments, out, batch.len), batch.len);
	assert_memory_equal(out, batch.bytes, batch.len);
	assert_int_equal(xr_segments_next(&segments, out, sizeof(out)), 0);
}

static void what_is_no_batch_comes_once_as_it_is(void **state)
{
	build(0, 300);
	expect_as_it_is(0);
	batch.bytes[23] = IPPROTO_SCTP;
	expect_as_it_is(100);
	build(0, 300);
	batch.bytes[ETH_HLEN] = 0x44; /* RFC 791: the header has five words at least */
	expect_as_it_is(100);
	for (enum shape shape = 0; shape < SHAPES; shape++)
		for (build(shape, 0); batch.len; batch.len--)
			expect_as_it_is(10);
}

static void a_segment_that_does_not_fit_is_left_out(void **state)
{
	struct xr_segments segments;
	uint8_t out[42 + 50];

	build(0, 250);
	xr_segments_begin(&segments, &(struct xr_frame_info){ batch.len, 100 }, batch.bytes);
	assert_int_equal(xr_segments_next(&segments, out, sizeof(out)), sizeof(out));
	assert_memory_equal(out + 42, batch.bytes + 42 + 200, 50);
	assert_int_equal(xr_segments_next(&segments, out, sizeof(out)), 0);
}

/* Put the batch behind the headers of another, with some protocol, as a tunnel would. */
static void nest(void)
{
	const uint32_t len = batch.len;
	uint8_t inner[256];

	memcpy(inner, batch.bytes, len);
	build(0, 0);
	batch.bytes[23] = (uint8_t[]){ IPPROTO_UDP, IPPROTO_GRE, IPPROTO_IPV6 }[random() % 3];
	batch.len -= random() % 5 * 2;
	put(inner + ETH_HLEN, len - ETH_HLEN);
	batch.headers = batch.len;
}

/* The buffers have their exact sizes, for the sanitizers. */
static void no_bytes_lead_out_of_bounds(void **state)
{
	srandom(1);
	for (int round = 0; round < 50000; round++) {
		struct xr_frame_info info = { .segment_size = random() % 80,
					      .first_segment = random() };
		const uint32_t room = 1 + random() % 200;
		uint8_t *frame, *out = malloc(room);
		struct xr_segments segments;
		uint32_t len;

		build(random() % SHAPES, random() % 100);
		if (round % 3 == 0)
			nest();
		for (long left = random() % 4; left; left--)
			batch.bytes[random() % batch.headers] = random();
		info.len = round % 2 ? batch.len : 1 + random() % batch.len;
		frame = memcpy(malloc(info.len), batch.bytes, info.len);
		xr_segments_begin(&segments, &info, frame);
		while ((len = xr_segments_next(&segments, out, room)))
			assert_in_range(len, 1, MIN(room, info.len));
		free(frame);
		free(out);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(tcp_segments_are_the_kernels_byte_for_byte),
		cmocka_unit_test(udp_segments_are_the_kernels_byte_for_byte),
		TUNNEL_TEST(vxlan),
		TUNNEL_TEST(checked_vxlan),
		TUNNEL_TEST(checked_gre),
		cmocka_unit_test(what_is_no_batch_comes_once_as_it_is),
		cmocka_unit_test(a_segment_that_does_not_fit_is_left_out),
		cmocka_unit_test(no_bytes_lead_out_of_bounds),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
