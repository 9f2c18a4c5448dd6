// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The NIC's XDP program, under BPF_PROG_TEST_RUN. Only one lane exists, so a redirect names it. */
#include <arpa/inet.h>
#include <bpf/bpf.h>
#include <sched.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "loader/hook.h"
#include "loader/lane.h"

#include <cmocka.h>

#define SLOT 3
#define DEVICE_ID 9
#define LANE 5
#define QPN 0x123456
#define VLAN 100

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

static struct xr_maps maps;
static struct xr_hook hook, vlan_hook;
static struct xr_sockets lane;
static struct xr_map_device device;

struct frame {
	__u8 bytes[9100];
	size_t len;
};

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

static __u32 run_on(const struct xr_hook *program, const struct frame *in, struct frame *out)
{
	LIBBPF_OPTS(bpf_test_run_opts, run, .data_in = in->bytes, .data_size_in = in->len,
		    .data_out = out->bytes, .data_size_out = sizeof(out->bytes));

	assert_int_equal(bpf_prog_test_run_opts(program->prog_fd, &run), 0);
	out->len = run.data_size_out;
	return run.retval;
}

#define NO_COUNTER SIZE_MAX
#define COUNTER(name) offsetof(struct xr_map_counters, name)

/* The frame gets this verdict, comes out as it went in, and raises this counter and no other. */
static void expect(struct frame frame, __u32 verdict, size_t counter)
{
	struct xr_map_counters expected = {}, counted;
	struct frame out;

	assert_int_equal(xr_maps_clear_counters(&maps, SLOT), 0);
	assert_int_equal(run_on(&hook, &frame, &out), verdict);
	assert_int_equal(out.len, frame.len);
	assert_memory_equal(out.bytes, frame.bytes, frame.len);

	if (counter != NO_COUNTER)
		*(__u64 *)((char *)&expected + counter) = 1;
	assert_int_equal(xr_maps_sum_counters(&maps, SLOT, &counted), 0);
	assert_memory_equal(&counted, &expected, sizeof(counted));
}

#define expect_lane(frame) expect(frame, XDP_REDIRECT, COUNTER(xdp_lane))
#define expect_unknown(frame) expect(frame, XDP_DROP, COUNTER(xdp_drop_unknown_qp))
#define expect_foreign(frame) expect(frame, XDP_PASS, COUNTER(xdp_pass_foreign))
#define expect_ignored(frame) expect(frame, XDP_PASS, NO_COUNTER)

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

static void every_gid_is_steered_at_any_size(void **state)
{
	static const size_t lengths[] = { 90, 1514, 9018 };

	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		expect_lane(with_len(roce(OURS4, -1, QPN), lengths[i]));
		expect_lane(with_len(roce(OURS4_SECOND, -1, QPN), lengths[i]));
		expect_lane(with_len(roce(OURS6, -1, QPN), lengths[i]));
		expect_lane(with_len(roce(OURS4_TAGGED, VLAN, QPN), lengths[i]));
		expect_lane(with_len(roce(OURS6_TAGGED, 0xe000 | VLAN, QPN), lengths[i]));
	}
}

static void an_address_counts_only_on_its_own_vlan(void **state)
{
	expect_foreign(roce("192.0.2.77", -1, QPN));
	expect_foreign(roce("2001:db8::77", -1, QPN));
	expect_foreign(roce("239.1.2.3", -1, 0xffffff));
	expect_foreign(roce(OURS4, VLAN, QPN));
	expect_foreign(roce(OURS4_TAGGED, -1, QPN));
	expect_foreign(roce(OURS6_TAGGED, VLAN + 1, QPN));
	expect_lane(roce(OURS4, 0x6000, QPN)); /* a priority tag names no VLAN */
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

	expect(with_byte(plain, AT_IP + 6, 0x20), XDP_PASS, COUNTER(xdp_pass_irregular));
	expect_ignored(with_byte(plain, AT_IP + 7, 1));
	expect_ignored(with_byte(plain, AT_IP, 0x46));
	expect_ignored(with_byte(plain, AT_IP, 0x44));

	PUT(&options, 1, 1, 1, 1);
	put(&options, plain.bytes + AT_UDP, plain.len - AT_UDP);
	expect(with_byte(options, AT_IP, 0x46), XDP_PASS, COUNTER(xdp_pass_irregular));
}

static void a_frame_cut_at_any_length_is_passed_or_counted(void **state)
{
	for (size_t len = AT_IP; len < AT_BTH; len++)
		expect_ignored(with_len(roce(OURS4, -1, QPN), len));
	for (size_t len = AT_BTH; len < AT_BTH + 12; len++)
		expect(with_len(roce(OURS4, -1, QPN), len), XDP_DROP, COUNTER(xdp_drop_truncated));
	expect_lane(with_len(roce(OURS4, -1, QPN), AT_BTH + 12));
}

static void a_block_is_exactly_its_1024_qpns_on_one_device(void **state)
{
	expect_lane(roce(OURS4, -1, 0x123400));
	expect_lane(roce(OURS4, -1, 0x1237ff));
	expect_unknown(roce(OURS4, -1, 0x1233ff));
	expect_unknown(roce(OURS4, -1, 0x123800));
	expect_unknown(roce(OURS4, -1, 0xffffff));

	set_block(0x200000, LANE, SLOT + 1);
	expect_unknown(roce(OURS4, -1, 0x200000));
	set_block(0x200000, LANE + 1, SLOT);
	expect_unknown(roce(OURS4, -1, 0x200000));
}

static void a_hello_goes_to_its_qp_and_other_mads_to_the_daemon(void **state)
{
	expect_lane(hello(QPN));
	expect_unknown(with_byte(hello(QPN), AT_MAD + 1, 0x07));
	expect_unknown(with_byte(hello(QPN), AT_MAD + 24, 'y'));
	expect_unknown(with_byte(hello(QPN), AT_BTH, 0x04));
	expect_unknown(with_len(hello(QPN), AT_MAD + 30));

	device.gsi_lane = LANE;
	save_device();
	expect_lane(with_byte(hello(0x777777), AT_MAD + 1, 0x07));
	expect_unknown(hello(0x777777));
}

static void the_direct_owner_falls_back_on_its_lane(void **state)
{
	device.direct_lane = LANE;
	save_device();
	expect_lane(roce(OURS4, -1, QPN));

	assert_int_equal(xr_hook_set_socket(&hook, 0, lane.fds[1]), 0);
	expect(roce(OURS6, -1, QPN), XDP_REDIRECT, COUNTER(xdp_direct));
	device.direct_lane = LANE + 1;
	save_device();
	expect_lane(roce(OURS4, -1, QPN));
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

static void on_a_vlan_netdev_the_tag_is_put_back(void **state)
{
	struct frame bare = roce(OURS4_TAGGED, -1, QPN), tagged = roce(OURS4_TAGGED, VLAN, QPN);
	struct frame other = roce(OURS4, -1, QPN), out;

	assert_int_equal(run_on(&vlan_hook, &bare, &out), XDP_REDIRECT);
	assert_int_equal(out.len, tagged.len);
	assert_memory_equal(out.bytes, tagged.bytes, tagged.len);
	assert_int_equal(run_on(&vlan_hook, &other, &out), XDP_PASS);
	assert_int_equal(run_on(&vlan_hook, &tagged, &out), XDP_PASS);
}

static int reset_device(void **state)
{
	device = (struct xr_map_device){ .id = DEVICE_ID, .ipv4 = gid_of(OURS4).word[3] };
	save_device();
	return 0;
}

static int load(void **state)
{
	const struct xr_gid_table gids = { {
		{ { gid_of(OURS4), 1 }, true },
		{ { gid_of(OURS4_SECOND), 1 }, true },
		{ { gid_of(OURS6), 1 }, true },
		{ { gid_of(OURS4_TAGGED), 2, VLAN }, true },
		{ { gid_of(OURS6_TAGGED), 2, VLAN }, true },
		{ { gid_of("192.0.2.77"), 1 }, false },
	} };
	struct xr_hook_config config = { .slot = SLOT, .device_id = DEVICE_ID };
	struct xr_hook_config vlan_config = { .slot = SLOT, .device_id = DEVICE_ID, .vlan = VLAN };
	struct xr_error error;

	assert_int_equal(unshare(CLONE_NEWNET), 0);
	if (xr_maps_open(&maps, 0, &error) || xr_hook_load(&hook, &maps, &config, 0, &error) ||
	    xr_hook_load(&vlan_hook, &maps, &vlan_config, 0, &error) ||
	    xr_lane_create(&maps, LANE, &lane, &error))
		fail_msg("%s", error.text);
	set_block(QPN, LANE, SLOT);
	return xr_maps_set_gids(&maps, SLOT, &gids);
}

#define TEST(name) cmocka_unit_test_setup(name, reset_device)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(every_gid_is_steered_at_any_size),
		TEST(an_address_counts_only_on_its_own_vlan),
		TEST(other_traffic_passes_uncounted),
		TEST(fragments_and_options_are_left_to_the_kernel),
		TEST(a_frame_cut_at_any_length_is_passed_or_counted),
		TEST(a_block_is_exactly_its_1024_qpns_on_one_device),
		TEST(a_hello_goes_to_its_qp_and_other_mads_to_the_daemon),
		TEST(the_direct_owner_falls_back_on_its_lane),
		TEST(a_program_whose_device_has_gone_passes_everything),
		TEST(on_a_vlan_netdev_the_tag_is_put_back),
	};

	if (geteuid()) {
		puts("ok # SKIP loading XDP programs needs root");
		return 0;
	}
	return cmocka_run_group_tests(tests, load, NULL);
}
