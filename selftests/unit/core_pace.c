// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Congestion marks, CNPs and static rates. */
#include <netinet/ip.h>

#include "selftests/unit/core_expect.h"

#define MTU RIG_MTU

static void feed_marked(const struct packet *packet)
{
	struct frame frame;

	rig_build(&frame, packet);
	rig_seal(&frame);
	frame.ip[1] |= rig.host.ipv6 ? IPTOS_ECN_CE << 4 : IPTOS_ECN_CE;
	rig_deliver(&frame);
	rig_transmit();
}

static void feed_cnp(void)
{
	FEED(XR_OP_CNP, -RIG_FIRST_PSN, XR_CNP_PAYLOAD_LEN);
}

static void only_rc_invites_marks(void **state)
{
	post(IBV_WR_SEND, 0, 8);
	expect_sent(XR_OP_SEND_ONLY, 0);
	assert_int_equal(IPTOS_ECN(sent.ip[1]), IPTOS_ECN_ECT0);
	rig_start(IBV_QPT_UC, NULL);
	post(IBV_WR_SEND, 0, 8);
	expect_sent(XR_OP_UC | XR_OP_SEND_ONLY, 0);
	assert_int_equal(IPTOS_ECN(sent.ip[1]), IPTOS_ECN_NOT_ECT);
}

static void marks_get_a_cnp_at_most_every_50_us(void **state)
{
	static const uint8_t cnp[28] = { 0x81, 0, 0xff, 0xff, 0x40, 0x00, 0x08, 0x12 };

	for (int ipv6 = 0; ipv6 < 2; ipv6++) {
		rig_reset();
		rig.host.ipv6 = ipv6;
		rig_start(IBV_QPT_RC, NULL);
		feed_marked(&(struct packet){ XR_OP_WRITE_ONLY, 0 });
		assert_true(rig_take(&sent));
		assert_int_equal(sent.len, 16);
		assert_memory_equal((const uint8_t *)sent.data - 12, cnp, sizeof(cnp));

		rig.now += 49 * XR_USEC;
		feed_marked(&(struct packet){ XR_OP_WRITE_ONLY, 1 });
		rig.now += XR_USEC;
		feed_marked(&(struct packet){ XR_OP_ACK });
		expect_silence();
		feed_marked(&(struct packet){ XR_OP_WRITE_ONLY, 2 });
		assert_int_equal(counter(tx_cnps), 2);
	}
}

/* How many packets go out once the first window of a long WRITE is acknowledged. */
static uint32_t second_window(int cnps)
{
	uint32_t first;

	rig_start(IBV_QPT_RC, NULL);
	post(IBV_WR_RDMA_WRITE, 0, RIG_MEMORY);
	first = rig_discard();
	assert_int_equal(first, 32);
	while (cnps--)
		feed_cnp();
	feed_ack(ACK, (int32_t)first - 1);
	return rig_discard();
}

static void cnps_shrink_the_window_once_in_a_round_trip(void **state)
{
	assert_int_equal(second_window(0), 64);
	assert_in_range(second_window(1), 16, 18);
	assert_in_range(second_window(5), 16, 18);
}

static void a_marked_response_makes_reads_ask_for_less(void **state)
{
	post(IBV_WR_RDMA_READ, 0, RIG_MEMORY);
	expect_sent(XR_OP_READ_REQUEST, 0);
	assert_int_equal(sent.length, 16 * MTU);
	feed_marked(&(struct packet){ XR_OP_READ_RESPONSE_FIRST, 0, MTU });
	rig_discard();
	for (int psn = 1; psn < 28; psn++)
		FEED(XR_OP_READ_RESPONSE_MIDDLE, psn, MTU);
	expect_sent(XR_OP_READ_REQUEST, 32);
	assert_in_range(sent.length, MTU, 9 * MTU);
}

static void a_cnp_pauses_what_has_no_window(void **state)
{
	rig_start(IBV_QPT_UC, NULL);
	feed_cnp();
	post(IBV_WR_SEND, 0, 8);
	assert_int_equal(rig_wait(XR_SEC), 25 * XR_USEC);

	rig_start(IBV_QPT_RC, NULL);
	rig.busy = true;
	FEED(XR_OP_READ_REQUEST, .length = 8);
	rig.busy = false;
	feed_cnp();
	assert_int_equal(rig_wait(XR_SEC), 25 * XR_USEC);
	expect_sent(XR_OP_READ_RESPONSE_ONLY, 0);
}

static void steady_cnps_slow_a_qp_below_a_packet_in_a_round_trip(void **state)
{
	uint64_t pause = 0;

	post(IBV_WR_RDMA_WRITE, 0, RIG_MEMORY);
	for (int round = 0; round < 20; round++) {
		while (rig_take(&sent))
			;
		rig.now += 100 * XR_USEC;
		feed_cnp();
		feed_ack(ACK, sent.psn);
		pause = rig.sent_head == rig.sent_tail ? rig_wait(XR_SEC) : 0;
	}
	assert_in_range(pause, 500 * XR_USEC, 50 * XR_MSEC);
	assert_int_equal(counter(retransmits), 0);
}

static void a_static_rate_is_kept_to(void **state)
{
	static const struct {
		enum ibv_rate rate;
		uint64_t mbps;
	} cases[] = { { IBV_RATE_2_5_GBPS, 2500 }, { IBV_RATE_10_GBPS, 10000 } };

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		uint64_t elapsed = 0;

		rig_reset();
		rig.host.static_rate = cases[i].rate;
		rig_start(IBV_QPT_UC, NULL);
		for (int j = 0; j < RIG_DEPTH; j++)
			post(IBV_WR_SEND, 0, RIG_MEMORY);
		while (counter(tx_packets) < RIG_DEPTH * RIG_MEMORY / MTU)
			elapsed += rig_wait(XR_SEC);
		assert_in_range(counter(tx_bytes) * 8000 / elapsed, cases[i].mbps * 97 / 100,
				cases[i].mbps * 108 / 100);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		rc_test(only_rc_invites_marks),
		rc_test(marks_get_a_cnp_at_most_every_50_us),
		rc_test(cnps_shrink_the_window_once_in_a_round_trip),
		rc_test(a_marked_response_makes_reads_ask_for_less),
		rc_test(a_cnp_pauses_what_has_no_window),
		rc_test(steady_cnps_slow_a_qp_below_a_packet_in_a_round_trip),
		rc_test(a_static_rate_is_kept_to),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
