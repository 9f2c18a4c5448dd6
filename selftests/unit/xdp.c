// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The hook under BPF_PROG_TEST_RUN, as XDP and as tc; and the program behind the tokens. */
#include <arpa/inet.h>
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/if_xdp.h>
#include <linux/pkt_cls.h>
#include <net/if.h>
#include <sched.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/uio.h>
#include <unistd.h>

#include "loader/drops.h"
#include "loader/flows.h"
#include "loader/hook.h"
#include "loader/ring.h"
#include "loader/table.h"
#include "loader/token.h"
#include "xroce/mcast_maps.h"
#include "xroce/token.h"

#include <cmocka.h>

#define SLOT 3
#define DEVICE_ID 9
#define OWNER 5
#define OTHER 6 /* another owner */
#define QPN 0x123456
#define OTHER_QPN 0x654321
#define CAPTURE XR_CAPTURE_RING(2)
#define RECORDS_MAX 8
#define VLAN 100

#define GROUP "239.1.2.3"
#define OURS4 "192.0.2.1"
#define OURS4_SECOND "192.0.2.5"
#define OURS6 "2001:db8::1"
#define OURS4_TAGGED "198.51.100.1"
#define OURS6_TAGGED "2001:db8:1::1"

/* Where things are in an untagged IPv4 frame. */
#define AT_IP 14
#define AT_UDP 34
#define AT_BTH 42
#define AT_MAD 62

struct frame {
	__u8 bytes[9100];
	size_t len;
	__u32 segment_size;
	__u32 first_buffer; /* its length, if that is not left to the kernel */
};

enum verdict {
	PASSED,
	TAKEN,
	REDIRECTED,
};

static struct xr_maps maps;
static struct xr_flows flows;
static struct xr_hook hook;
static struct xr_map_device device;
static struct ring_buffer *rings;
static int tokens[OTHER + 1];

/* The first few records that the last frame brought. */
static struct record {
	uintptr_t ring;
	struct xr_ring_record head;
	__u8 bytes[9100];
} records[RECORDS_MAX];
static unsigned int record_count;

static union xr_gid gid_of(const char *address)
{
	union xr_gid gid = xr_gid_from_ipv4(0);

	assert_true(inet_pton(AF_INET, address, &gid.word[3]) ||
		    inet_pton(AF_INET6, address, &gid));
	return gid;
}

static void put(struct frame *frame, const void *bytes, size_t len)
{
	memcpy(frame->bytes + frame->len, bytes, len);
	frame->len += len;
}

#define PUT(frame, ...) put(frame, (__u8[]){ __VA_ARGS__ }, sizeof((__u8[]){ __VA_ARGS__ }))

/* Byte by byte, so as not to lean on the program's own structs. tci < 0: no tag. */
static struct frame roce(const char *to, int tci, __u32 qpn)
{
	struct frame frame = {};
	union xr_gid gid = gid_of(to);

	PUT(&frame, 2, 0, 0, 0, 0, 1, 2, 0, 0, 0, 0, 2);
	if (tci >= 0)
		PUT(&frame, 0x81, 0x00, tci >> 8, tci & 0xff);
	if (strchr(to, ':')) {
		PUT(&frame, 0x86, 0xdd, 0x60, 0, 0, 0, 0, 24, 17, 64);
		put(&frame, gid_of("2001:db8::2").raw, 16);
		put(&frame, gid.raw, 16);
	} else {
		PUT(&frame, 0x08, 0x00, 0x45, 0, 0, 44, 0, 0, 0x40, 0, 64, 17, 0, 0, 192, 0, 2, 2);
		put(&frame, gid.raw + 12, 4);
	}
	PUT(&frame, 0xc0, 0x00, 0x12, 0xb7, 0, 24, 0, 0);
	PUT(&frame, 0x04, 0, 0xff, 0xff, 0xc0, qpn >> 16, (qpn >> 8) & 0xff, qpn & 0xff, 0, 0, 0,
	    1);
	PUT(&frame, 0, 0, 0, 0);
	return frame;
}

static struct frame hello(__u32 dest_qpn)
{
	struct frame frame = roce(OURS4, -1, 1);

	frame.bytes[AT_BTH] = 0x64;
	frame.len = AT_MAD;
	PUT(&frame, 1, XR_HELLO_CLASS, 1, 1);
	frame.len = AT_MAD + 24;
	PUT(&frame, 'x', 'r', 'o', 'c', 0, dest_qpn >> 16, (dest_qpn >> 8) & 0xff, dest_qpn & 0xff);
	frame.len = AT_MAD + 256 + 4;
	return frame;
}

/* Segments of that size for these QPNs. The last is a byte shorter. */
static struct frame batch_of(const char *to, int tci, __u32 size, const __u32 *qpns, size_t count)
{
	struct frame frame = roce(to, tci, 0);

	frame.len -= 16;
	frame.segment_size = size;
	for (size_t i = 0; i < count; i++) {
		const struct frame single = roce(OURS4, -1, qpns[i]);

		put(&frame, single.bytes + AT_BTH, 12);
		memset(frame.bytes + frame.len, 'a' + (int)i, size - 12);
		frame.len += size - 12;
	}
	frame.len--;
	return frame;
}

#define BATCH(to, tci, size, ...) \
	batch_of(to, tci, size, (__u32[]){ __VA_ARGS__ }, ARRAY_SIZE(((__u32[]){ __VA_ARGS__ })))

static int note_record(void *ring, void *data, size_t size)
{
	const struct xr_ring_record *head = data;
	struct record *record = &records[record_count++ % RECORDS_MAX];

	assert_true(sizeof(*head) + head->frame.len <= size);
	record->ring = (uintptr_t)ring;
	record->head = *head;
	memcpy(record->bytes, head + 1, head->frame.len);
	return 0;
}

static void read_rings(void)
{
	record_count = 0;
	assert_true(ring_buffer__consume(rings) >= 0);
}

/* The frame must come out as it went in. Older kernels run tests only on simple buffers. */
static enum verdict run(const struct frame *frame, int repeat)
{
	const bool tc = hook.config.mode == XR_XDP_TC;
	struct __sk_buff skb = { .gso_size = frame->segment_size, .data_end = frame->first_buffer };
	struct xdp_md xdp = { .data_end = frame->first_buffer ?: frame->len };
	struct frame out;
	LIBBPF_OPTS(bpf_test_run_opts, test, .data_in = frame->bytes, .data_size_in = frame->len,
		    .data_out = out.bytes, .data_size_out = sizeof(out.bytes), .repeat = repeat,
		    .ctx_in = tc ? (void *)&skb : &xdp,
		    .ctx_size_in = tc ? sizeof(skb) : sizeof(xdp));
	int status = bpf_prog_test_run_opts(hook.prog_fd, &test);

	if (status == -EINVAL && (frame->first_buffer || (tc && frame->len > 3000))) {
		print_message(
			"# this kernel's BPF_PROG_TEST_RUN cannot build a frame in several buffers for this hook\n");
		skip();
	}
	assert_int_equal(status, 0);
	assert_int_equal(test.data_size_out, frame->len);
	assert_memory_equal(out.bytes, frame->bytes, frame->len);
	if (test.retval == (tc ? (__u32)TC_ACT_UNSPEC : XDP_PASS))
		return PASSED;
	if (test.retval == (tc ? TC_ACT_SHOT : XDP_DROP))
		return TAKEN;
	assert_int_equal(test.retval, XDP_REDIRECT);
	return REDIRECTED;
}

/* These counters have risen so far since the last look, and no others. */
static void check_counters(struct xr_map_counters expected)
{
	struct xr_map_counters counted;

	assert_int_equal(xr_maps_sum_counters(&maps, SLOT, &counted), 0);
	assert_int_equal(xr_maps_clear_counters(&maps, SLOT), 0);
	assert_memory_equal(&counted, &expected, sizeof(counted));
}

#define COUNTERS(...) ((struct xr_map_counters){ __VA_ARGS__ })

static void expect(struct frame frame, enum verdict verdict, unsigned int record_total,
		   struct xr_map_counters counters)
{
	assert_int_equal(run(&frame, 1), verdict);
	check_counters(counters);
	read_rings();
	assert_int_equal(record_count, record_total);
}

static void check_whole(const struct record *record, __u32 ring, const struct frame *frame)
{
	assert_int_equal(record->ring, ring);
	assert_int_equal(record->head.frame.len, frame->len);
	assert_int_equal(record->head.frame.segment_size, frame->segment_size);
	assert_int_equal(record->head.frame.first_segment, 0);
	assert_memory_equal(record->bytes, frame->bytes, frame->len);
}

static void expect_ring(struct frame frame)
{
	expect(frame, TAKEN, 1, COUNTERS(.xdp_ring = 1));
	check_whole(records, OWNER, &frame);
	assert_int_equal(records->head.qpn, XR_RING_ROCE);
	assert_int_equal(records->head.frame.flags, 0);
}

#define expect_unknown(frame) expect(frame, TAKEN, 0, COUNTERS(.xdp_drop_unknown_qp = 1))
#define expect_foreign(frame) expect(frame, PASSED, 0, COUNTERS(.xdp_pass_foreign = 1))
#define expect_irregular(frame) expect(frame, PASSED, 0, COUNTERS(.xdp_pass_irregular = 1))
#define expect_direct(frame) expect(frame, REDIRECTED, 0, COUNTERS(.xdp_direct = 1))
#define expect_ignored(frame) expect(frame, PASSED, 0, COUNTERS())

static struct frame with_byte(struct frame frame, size_t at, __u8 value)
{
	frame.bytes[at] = value;
	return frame;
}

static struct frame with_len(struct frame frame, size_t len)
{
	frame.len = len;
	return frame;
}

static void save_device(void)
{
	assert_int_equal(xr_map_write(&maps, XR_MAP_DEVICES, SLOT, &device), 0);
}

static void set_block(__u32 qpn, __u16 owner, __u16 slot)
{
	assert_int_equal(xr_map_write(&maps, XR_MAP_BLOCKS, qpn / 1024,
				      &(struct xr_map_block){ owner, slot }),
			 0);
}

static __u64 cookie_of(__u32 owner)
{
	socklen_t len = sizeof(__u64);
	__u64 cookie = 0;

	assert_int_equal(getsockopt(tokens[owner], SOL_SOCKET, SO_COOKIE, &cookie, &len), 0);
	return cookie;
}

static void set_owner(__u32 owner, __u32 device_id)
{
	const struct xr_map_owner entry = { cookie_of(owner), device_id, SLOT };

	assert_int_equal(xr_map_write(&maps, XR_MAP_OWNERS, owner, &entry), 0);
}

/* Both owners take the group. */
static void join(void)
{
	struct xr_taker_key key = { gid_of(GROUP), DEVICE_ID };

	xr_table_put(&maps, XR_MAP_TAKERS, &key, &(struct xr_taker){ .next = OWNER });
	key.owner = OWNER;
	xr_table_put(&maps, XR_MAP_TAKERS, &key, &(struct xr_taker){ cookie_of(OWNER), OTHER });
	key.owner = OTHER;
	xr_table_put(&maps, XR_MAP_TAKERS, &key, &(struct xr_taker){ cookie_of(OTHER) });
}

/* A rule for every frame, whose QPN is the owner's number. Returns its hits. */
static const struct xr_flow_hits *add_rule(__u16 owner, enum xr_flow_action action)
{
	struct xr_flow_rule rule = { .type = XR_FLOW_NORMAL, .action = action, .qpn = owner };
	struct xr_error error;
	int node;

	xr_flow_need(&rule.match, XR_FLOW_IP);
	xr_flow_need(&rule.match, XR_FLOW_PORTS);
	node = xr_flows_add(&flows, SLOT, &rule, &(struct xr_flow_owner){ cookie_of(owner), owner },
			    &error);
	if (node < 0)
		fail_msg("%s", error.text);
	return &flows.table->nodes[node].hits;
}

static void start_capture(void)
{
	flows.table->devices[SLOT].captures = 1 << (CAPTURE - XR_CAPTURE_RING(0));
}

static void every_gid_is_steered_at_any_size(void **state)
{
	static const size_t lengths[] = { 90, 1514, 9018 };

	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		expect_ring(with_len(roce(OURS4, -1, QPN), lengths[i]));
		expect_ring(with_len(roce(OURS4_SECOND, -1, QPN), lengths[i]));
		expect_ring(with_len(roce(OURS6, -1, QPN), lengths[i]));
		expect_ring(with_len(roce(OURS4_TAGGED, VLAN, QPN), lengths[i]));
		expect_ring(with_len(roce(OURS6_TAGGED, 0xe000 | VLAN, QPN), lengths[i]));
	}
}

static void an_address_counts_only_on_its_own_vlan(void **state)
{
	expect_foreign(roce("192.0.2.77", -1, QPN));
	expect_foreign(roce("2001:db8::77", -1, QPN));
	expect_foreign(roce("239.9.9.9", -1, 0xffffff));
	expect_foreign(roce(OURS4, VLAN, QPN));
	expect_foreign(roce(OURS4_TAGGED, -1, QPN));
	expect_foreign(roce(OURS6_TAGGED, VLAN + 1, QPN));
	expect_ring(roce(OURS4, 0x6000, QPN)); /* a priority tag names no VLAN */
	expect_ignored(roce("::ffff:" OURS4, -1, QPN));
}

static void other_traffic_passes_uncounted(void **state)
{
	expect_ignored(with_byte(roce(OURS4, -1, QPN), 13, 0x06));	   /* ARP */
	expect_ignored(with_byte(roce(OURS4, -1, QPN), AT_IP + 9, 6));	   /* TCP */
	expect_ignored(with_byte(roce(OURS4, -1, QPN), AT_UDP + 3, 0xb8)); /* port 4792 */
	expect_ignored(with_byte(roce(OURS6, -1, QPN), AT_IP + 6, 44));	   /* IPv6 fragment */
	expect_ignored(with_byte(roce(OURS6, -1, QPN), AT_IP + 6, 0));	   /* hop-by-hop options */
	expect_ignored(with_byte(with_byte(roce(OURS4_TAGGED, VLAN, QPN), 12, 0x88), 13, 0xa8));
}

static void fragments_and_options_are_left_to_the_kernel(void **state)
{
	struct frame plain = roce(OURS4, -1, QPN), options = with_len(plain, AT_UDP);

	expect_irregular(with_byte(plain, AT_IP + 6, 0x20));
	expect_ignored(with_byte(plain, AT_IP + 7, 1));
	expect_ignored(with_byte(plain, AT_IP, 0x46));
	expect_ignored(with_byte(plain, AT_IP, 0x44));

	PUT(&options, 1, 1, 1, 1);
	put(&options, plain.bytes + AT_UDP, plain.len - AT_UDP);
	expect_irregular(with_byte(options, AT_IP, 0x46));
}

static void a_frame_cut_at_any_length_is_passed_or_counted(void **state)
{
	/* The kernel tests tc on no less than an IP header. */
	for (size_t len = hook.config.mode == XR_XDP_TC ? AT_UDP : AT_IP; len < AT_BTH; len++)
		expect_ignored(with_len(roce(OURS4, -1, QPN), len));
	for (size_t len = AT_BTH; len < AT_BTH + 12; len++)
		expect(with_len(roce(OURS4, -1, QPN), len), TAKEN, 0,
		       COUNTERS(.xdp_drop_truncated = 1));
	expect_ring(with_len(roce(OURS4, -1, QPN), AT_BTH + 12));
}

static void a_block_is_exactly_its_1024_qpns_on_one_device(void **state)
{
	expect_ring(roce(OURS4, -1, 0x123400));
	expect_ring(roce(OURS4, -1, 0x1237ff));
	expect_unknown(roce(OURS4, -1, 0x1233ff));
	expect_unknown(roce(OURS4, -1, 0x123800));
	expect_unknown(roce(OURS4, -1, 0xffffff));

	set_block(0x200000, OWNER, SLOT + 1);
	expect_unknown(roce(OURS4, -1, 0x200000));
	set_block(0x200000, OTHER + 1, SLOT);
	expect_unknown(roce(OURS4, -1, 0x200000));
}

static void a_hello_goes_to_its_qp_and_other_mads_to_the_daemon(void **state)
{
	expect_ring(hello(QPN));
	expect_unknown(with_byte(hello(QPN), AT_MAD + 1, 0x07));
	expect_unknown(with_byte(hello(QPN), AT_MAD + 24, 'y'));
	expect_unknown(with_byte(hello(QPN), AT_BTH, 0x04));
	expect_unknown(with_len(hello(QPN), AT_MAD + 30));

	device.gsi_owner = OWNER;
	save_device();
	expect_ring(with_byte(hello(0x777777), AT_MAD + 1, 0x07));
	expect_unknown(hello(0x777777));
}

/*
 * The kernel builds no test frame with less than an Ethernet header in its first buffer, where mlx5
 * has nothing. The tokens' program always reads frames that way.
 */
static void headers_are_found_beyond_the_first_buffer(void **state)
{
	struct frame frames[] = { roce(OURS4, -1, QPN), roce(OURS6_TAGGED, VLAN, QPN), hello(QPN) };
	struct frame group = roce(GROUP, -1, XR_QPN_MULTICAST);
	const struct xr_flow_hits *hits = add_rule(OWNER, XR_FLOW_COUNT);
	const __u32 least = hook.config.mode == XR_XDP_TC ? AT_UDP : AT_IP;
	__u64 sent = 0;

	for (size_t i = 0; i < ARRAY_SIZE(frames); i++) {
		for (frames[i].first_buffer = least; frames[i].first_buffer < frames[i].len;
		     frames[i].first_buffer++, sent++)
			expect_ring(frames[i]);
	}
	assert_int_equal(hits->packets, sent);

	join();
	start_capture();
	group.first_buffer = least;
	expect(group, TAKEN, 3, COUNTERS(.xdp_multicast = 1, .xdp_copies = 2));
	check_whole(&records[0], OWNER, &group);
	check_whole(&records[1], OTHER, &group);
	check_whole(&records[2], CAPTURE, &group);
}

static void a_ring_holds_over_a_megabyte_of_any_frames_and_then_counts_drops(void **state)
{
	const struct xr_drops drops = { &maps };

	for (size_t len = AT_BTH + 12; len < 3000; len += len / 8) {
		const struct frame frame = with_len(roce(OURS4, -1, QPN), len);
		const unsigned int sent = XR_RING_SIZE / len;

		xr_drops_clear(&drops, OWNER);
		assert_int_equal(run(&frame, (int)sent), TAKEN);
		read_rings();
		assert_in_range(record_count * len, XR_RING_SIZE * 2 / 5, XR_RING_SIZE - 1);
		check_counters(
			COUNTERS(.xdp_ring = record_count, .xdp_drop_ring = sent - record_count));
		assert_int_equal(xr_drops_read(&drops, OWNER), sent - record_count);
		assert_int_equal(xr_drops_read(&drops, OTHER), 0);
	}
}

/* Longer than a marker may stay unread, by the kernel's coarsest clock. */
static void let_markers_age(void)
{
	usleep(25000);
}

/* OTHER stands for the daemon. The frame has been left unread for a while when it comes again. */
static unsigned int copies_for_daemon(const struct frame *frame)
{
	for (int i = 0; i < 2; i++) {
		let_markers_age();
		assert_int_equal(run(frame, 1), TAKEN);
	}
	check_counters(COUNTERS(.xdp_ring = 2));
	read_rings();
	return record_count - 2;
}

static void the_daemon_gets_copies_of_rc_requests_only_while_their_owner_reads_nothing(void **state)
{
	const struct frame request = roce(OURS4, -1, QPN);
	const struct frame ack = with_byte(request, AT_BTH, 0x11);
	const struct frame datagram = with_byte(request, AT_BTH, 0x64);

	device.gsi_owner = OTHER;
	save_device();
	assert_int_equal(copies_for_daemon(&request), 1);
	check_whole(&records[2], OTHER, &request);
	assert_int_equal(records[2].head.qpn, XR_RING_ROCE);
	assert_true(records[2].head.tag >= 10);

	for (int i = 0; i < 2; i++) {
		let_markers_age();
		expect_ring(request);
	}
	assert_int_equal(copies_for_daemon(&ack), 0);
	assert_int_equal(copies_for_daemon(&datagram), 0);
}

static void an_owner_ends_with_its_token(void **state)
{
	const struct frame frame = roce(OURS4, -1, QPN);

	join();
	add_rule(OWNER, XR_FLOW_DROP);
	assert_true(xr_token_exists(&maps, OWNER));
	close(tokens[OWNER]);
	tokens[OWNER] = -1;
	assert_false(xr_token_exists(&maps, OWNER));

	expect_unknown(frame);
	expect(roce(GROUP, -1, XR_QPN_MULTICAST), TAKEN, 1,
	       COUNTERS(.xdp_multicast = 1, .xdp_copies = 1));
	add_rule(OTHER, XR_FLOW_DELIVER);
	expect(frame, TAKEN, 1, COUNTERS(.xdp_copies = 1));
	check_whole(records, OTHER, &frame);
}

static int give_socket(void)
{
	int fd = socket(AF_XDP, SOCK_RAW | SOCK_CLOEXEC, 0);

	assert_int_equal(setsockopt(fd, SOL_XDP, XDP_RX_RING, &(int){ 1 }, sizeof(int)), 0);
	device.direct_owner = OWNER;
	save_device();
	assert_int_equal(xr_hook_set_socket(&hook, 0, fd), 0);
	return fd;
}

static void the_direct_owner_falls_back_on_its_ring(void **state)
{
	int fd = give_socket();

	expect_direct(roce(OURS6, -1, QPN));
	expect(roce(OURS4, -1, OTHER_QPN), TAKEN, 1, COUNTERS(.xdp_ring = 1));
	close(fd);
	expect_ring(roce(OURS4, -1, QPN));
}

static void xdp_that_may_miss_a_tag_looks_at_nothing(void **state)
{
	const struct xr_flow_hits *hits = add_rule(OWNER, XR_FLOW_COUNT);
	int fd = give_socket();

	device.hides_tags = true;
	save_device();
	expect_ignored(roce(OURS4, -1, QPN));
	assert_int_equal(hits->packets, 0);
	close(fd);
}

/* Test frames arrive on the loopback. */
static void generic_xdp_inspects_only_what_tc_will_not_see(void **state)
{
	const struct xr_flow_hits *hits = add_rule(OWNER, XR_FLOW_COUNT);
	int fd = give_socket(), control = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	assert_int_equal(
		ioctl(control, SIOCSIFMTU, &(struct ifreq){ .ifr_name = "lo", .ifr_mtu = 1500 }),
		0);
	close(control);
	expect_direct(with_len(roce(OURS4_TAGGED, VLAN, QPN), 1518));
	expect_ignored(with_len(roce(OURS4, -1, QPN), 2000));
	expect_ignored(roce(OURS4, -1, OTHER_QPN));
	expect_ignored(roce("192.0.2.77", -1, QPN));
	expect_ignored(with_byte(roce(OURS4, -1, QPN), AT_IP + 6, 0x20));
	expect_ignored(with_byte(roce(OURS4, -1, QPN), AT_IP + 9, 6));
	/* These would pass the batches of their own QP. */
	expect_ignored(with_byte(roce(OURS4, -1, QPN), AT_BTH, XR_OP_UC | XR_OP_SEND_ONLY));
	expect_ignored(with_byte(roce(OURS4, -1, QPN), AT_BTH, XR_OP_UD | XR_OP_SEND_ONLY));
	close(fd);
	expect_ignored(roce(OURS4, -1, QPN));
	assert_int_equal(hits->packets, 1);
}

static void a_batch_for_one_place_stays_whole_and_counts_as_its_packets(void **state)
{
	const struct frame own = BATCH(OURS6_TAGGED, VLAN, 500, QPN, QPN + 1, QPN);
	const struct frame group = BATCH(GROUP, -1, 100, XR_QPN_MULTICAST, XR_QPN_MULTICAST);

	expect(own, TAKEN, 1, COUNTERS(.xdp_ring = 3));
	check_whole(records, OWNER, &own);
	expect(BATCH(OURS4, -1, 100, 0x777777, 0x787878), TAKEN, 0,
	       COUNTERS(.xdp_drop_unknown_qp = 2));
	expect(BATCH("192.0.2.77", -1, 100, QPN, QPN), PASSED, 0, COUNTERS(.xdp_pass_foreign = 2));
	join();
	expect(group, TAKEN, 2, COUNTERS(.xdp_multicast = 2, .xdp_copies = 4));
	check_whole(&records[1], OTHER, &group);
}

static void check_segment(const struct record *record, __u32 ring, const struct frame *frame,
			  size_t headers, size_t index, size_t len)
{
	assert_int_equal(record->ring, ring);
	assert_int_equal(record->head.frame.len, headers + len);
	assert_int_equal(record->head.frame.segment_size, frame->segment_size);
	assert_int_equal(record->head.frame.first_segment, index);
	assert_memory_equal(record->bytes, frame->bytes, headers);
	assert_memory_equal(record->bytes + headers,
			    frame->bytes + headers + index * frame->segment_size, len);
}

static void a_mixed_batch_gives_each_owner_only_its_own_segments(void **state)
{
	const struct frame mixed = BATCH(OURS6_TAGGED, VLAN, 300, QPN, 0x777777, QPN, OTHER_QPN);
	const struct frame group = BATCH(GROUP, -1, 100, QPN, XR_QPN_MULTICAST);
	const struct frame cut = with_len(BATCH(OURS4, -1, 100, QPN, QPN), AT_BTH + 111);

	expect(mixed, TAKEN, 3, COUNTERS(.xdp_ring = 3, .xdp_drop_unknown_qp = 1));
	check_segment(&records[0], OWNER, &mixed, 66, 0, 300);
	check_segment(&records[1], OWNER, &mixed, 66, 2, 300);
	check_segment(&records[2], OTHER, &mixed, 66, 3, 299);

	expect(cut, TAKEN, 1, COUNTERS(.xdp_ring = 1, .xdp_drop_truncated = 1));
	check_segment(records, OWNER, &cut, AT_BTH, 0, 100);

	join();
	expect(group, PASSED, 2,
	       COUNTERS(.xdp_multicast = 1, .xdp_copies = 2, .xdp_pass_foreign = 1));
	check_segment(&records[1], OTHER, &group, AT_BTH, 1, 99);
}

static void a_hello_is_read_only_from_its_own_segment(void **state)
{
	struct frame frame = hello(QPN);

	frame.segment_size = 40;
	frame.len = AT_BTH + 80;
	expect(frame, TAKEN, 0, COUNTERS(.xdp_drop_unknown_qp = 2));
}

static void rules_and_captures_get_a_batch_whole_and_count_it_as_on_the_wire(void **state)
{
	const struct xr_flow_hits *hits = add_rule(OTHER, XR_FLOW_DELIVER);
	struct frame tcp = with_len(roce(OURS4, -1, QPN), AT_UDP + 32 + 2500);

	tcp.bytes[AT_IP + 9] = IPPROTO_TCP;
	tcp.bytes[AT_UDP + 12] = 32 << 2;
	tcp.segment_size = 1000;
	start_capture();
	expect(tcp, TAKEN, 2, COUNTERS(.xdp_copies = 3));
	check_whole(&records[0], OTHER, &tcp);
	check_whole(&records[1], CAPTURE, &tcp);
	assert_int_equal(hits->packets, 3);
	assert_int_equal(hits->bytes, 3 * (AT_UDP + 32) + 2500);
}

static void show(__u32 sender, struct xr_token_header header, struct frame frame,
		 unsigned int record_total, struct xr_map_counters counters)
{
	const struct iovec parts[] = { { &header, sizeof(header) }, { frame.bytes, frame.len } };

	assert_int_equal(writev(tokens[sender], parts, 2), sizeof(header) + frame.len);
	check_counters(counters);
	read_rings();
	assert_int_equal(record_count, record_total);
	if (record_total)
		assert_int_equal(records->head.frame.flags, XR_FRAME_LOCAL);
	assert_int_equal(recv(tokens[sender], &header, 1, MSG_DONTWAIT), -1);
}

#define AS(owner, purpose) ((struct xr_token_header){ owner, purpose })
#define REFUSED COUNTERS(.xdp_drop_refused = 1)

static void a_token_speaks_only_as_its_owner_and_reaches_no_group(void **state)
{
	const struct frame own = with_byte(roce(GROUP, -1, XR_QPN_MULTICAST), AT_IP + 15, 1);

	join();
	expect_foreign(own);
	start_capture();
	show(OWNER, AS(OWNER, XR_TOKEN_CAPTURE), own, 1, COUNTERS());
	check_whole(records, CAPTURE, &own);

	show(OWNER, AS(OWNER, 0), own, 0, REFUSED);
	show(OWNER, AS(OWNER, XR_TOKEN_RAW + 1), own, 0, REFUSED);
	show(OWNER, AS(OTHER, XR_TOKEN_CAPTURE), own, 0, COUNTERS());
	show(OWNER, AS(XR_OWNERS_MAX + OWNER, XR_TOKEN_CAPTURE), own, 0, COUNTERS());
	set_owner(OWNER, 0);
	show(OWNER, AS(OWNER, XR_TOKEN_CAPTURE), own, 0, COUNTERS());
}

static void only_a_raw_senders_frames_meet_rules_and_only_live_ones(void **state)
{
	const struct frame frame = with_len(roce(OURS4, -1, QPN), 9000);

	add_rule(OTHER, XR_FLOW_DELIVER);
	add_rule(OWNER, XR_FLOW_DELIVER);
	start_capture();
	show(OWNER, AS(OWNER, XR_TOKEN_CAPTURE), frame, 1, COUNTERS());
	check_whole(records, CAPTURE, &frame);
	show(OWNER, AS(OWNER, XR_TOKEN_CAPTURE), with_byte(frame, AT_IP + 9, 6), 0, COUNTERS());
	show(OWNER, AS(OWNER, XR_TOKEN_RAW), frame, 0, REFUSED);

	flows.table->raw_senders[OWNER] = cookie_of(OWNER);
	show(OWNER, AS(OWNER, XR_TOKEN_RAW), frame, 2, COUNTERS(.xdp_copies = 1));
	check_whole(records, OTHER, &frame);
	close(tokens[OTHER]);
	tokens[OTHER] = -1;
	show(OWNER, AS(OWNER, XR_TOKEN_RAW), frame, 2, COUNTERS(.xdp_copies = 1));
	check_whole(records, OWNER, &frame);
}

static void a_program_whose_device_has_gone_passes_everything(void **state)
{
	device.id = DEVICE_ID + 1;
	save_device();
	expect_ignored(roce(OURS4, -1, QPN));
	device = (struct xr_map_device){};
	save_device();
	expect_ignored(roce(OURS4, -1, QPN));
}

static int reset(void **state)
{
	struct xr_error error;

	device = (struct xr_map_device){ .id = DEVICE_ID, .ipv4 = gid_of(OURS4).word[3] };
	save_device();
	for (__u32 owner = OWNER; owner <= OTHER; owner++) {
		tokens[owner] = xr_token_create(&maps, owner, &error);
		if (tokens[owner] < 0)
			fail_msg("%s", error.text);
		set_owner(owner, DEVICE_ID);
	}
	read_rings();
	return xr_maps_clear_counters(&maps, SLOT);
}

static int tidy(void **state)
{
	for (__u32 node = 1; node < XR_FLOW_NODES; node++)
		if (xr_flows_is_rule(&flows, node))
			xr_flows_remove(&flows, node);
	flows.table->devices[SLOT].captures = 0;
	close(tokens[OWNER]);
	close(tokens[OTHER]);
	return 0;
}

static void add_ring(uintptr_t index)
{
	__u32 id;
	int fd = xr_ringbuf_create(XR_RING_SIZE, &id);

	assert_int_equal(xr_map_write(&maps, XR_MAP_RINGS, index, &fd), 0);
	if (rings)
		assert_int_equal(ring_buffer__add(rings, fd, note_record, (void *)index), 0);
	else
		rings = ring_buffer__new(fd, note_record, (void *)index, NULL);
}

static void open_maps(void)
{
	const struct xr_gid_table gids = { {
		{ { gid_of(OURS4), 1 }, true },
		{ { gid_of(OURS4_SECOND), 1 }, true },
		{ { gid_of(OURS6), 1 }, true },
		{ { gid_of(OURS4_TAGGED), 2, VLAN }, true },
		{ { gid_of(OURS6_TAGGED), 2, VLAN }, true },
		{ { gid_of("192.0.2.77"), 1 }, false },
	} };
	struct xr_error error;

	assert_int_equal(unshare(CLONE_NEWNET), 0);
	if (xr_maps_open(&maps, 0, &error))
		fail_msg("%s", error.text);
	assert_int_equal(xr_flows_open(&flows, &maps), 0);
	add_ring(OWNER);
	add_ring(OTHER);
	add_ring(CAPTURE);
	set_block(QPN, OWNER, SLOT);
	set_block(OTHER_QPN, OTHER, SLOT);
	assert_int_equal(xr_maps_set_gids(&maps, SLOT, &gids), 0);
}

static void load(enum xr_xdp_mode mode)
{
	const struct xr_hook_config config = { .slot = SLOT, .device_id = DEVICE_ID, .mode = mode };
	struct xr_error error;

	xr_hook_close(&hook);
	if (xr_hook_load(&hook, &maps, &config, 0, &error))
		fail_msg("%s", error.text);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, reset, tidy)

#define TESTS_OF_ANY_HOOK                                                                         \
	TEST(every_gid_is_steered_at_any_size), TEST(an_address_counts_only_on_its_own_vlan),     \
		TEST(other_traffic_passes_uncounted),                                             \
		TEST(fragments_and_options_are_left_to_the_kernel),                               \
		TEST(a_frame_cut_at_any_length_is_passed_or_counted),                             \
		TEST(a_block_is_exactly_its_1024_qpns_on_one_device),                             \
		TEST(a_hello_goes_to_its_qp_and_other_mads_to_the_daemon),                        \
		TEST(headers_are_found_beyond_the_first_buffer),                                  \
		TEST(a_ring_holds_over_a_megabyte_of_any_frames_and_then_counts_drops),           \
		TEST(the_daemon_gets_copies_of_rc_requests_only_while_their_owner_reads_nothing), \
		TEST(an_owner_ends_with_its_token),                                               \
		TEST(a_program_whose_device_has_gone_passes_everything)

int main(void)
{
	const struct CMUnitTest native[] = {
		TESTS_OF_ANY_HOOK,
		TEST(the_direct_owner_falls_back_on_its_ring),
		TEST(xdp_that_may_miss_a_tag_looks_at_nothing),
		TEST(a_token_speaks_only_as_its_owner_and_reaches_no_group),
		TEST(only_a_raw_senders_frames_meet_rules_and_only_live_ones),
	};
	const struct CMUnitTest generic[] = {
		TEST(xdp_that_may_miss_a_tag_looks_at_nothing),
		TEST(generic_xdp_inspects_only_what_tc_will_not_see),
	};
	const struct CMUnitTest tc[] = {
		TESTS_OF_ANY_HOOK,
		TEST(a_batch_for_one_place_stays_whole_and_counts_as_its_packets),
		TEST(a_mixed_batch_gives_each_owner_only_its_own_segments),
		TEST(a_hello_is_read_only_from_its_own_segment),
		TEST(rules_and_captures_get_a_batch_whole_and_count_it_as_on_the_wire),
	};
	int failed;

	if (geteuid()) {
		puts("ok # SKIP loading BPF programs needs root");
		return 0;
	}
	open_maps();
	load(XR_XDP_NATIVE);
	failed = cmocka_run_group_tests(native, NULL, NULL);
	load(XR_XDP_TC);
	failed += cmocka_run_group_tests(tc, NULL, NULL);
	load(XR_XDP_GENERIC);
	return failed + cmocka_run_group_tests(generic, NULL, NULL);
}
