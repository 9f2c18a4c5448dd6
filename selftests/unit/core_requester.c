// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What a QP sends, and what it makes of ACKs, NAKs, responses and silence. */
#include <sys/param.h>

#include "selftests/unit/core_expect.h"

#define MTU RIG_MTU

static void an_ack_completes_all_that_it_covers_and_no_more(void **state)
{
	post(IBV_WR_SEND, 0, 8);
	post(IBV_WR_RDMA_WRITE, 8, 2 * MTU + 1);
	expect_sent(XR_OP_SEND_ONLY, 0);
	expect_sent(XR_OP_WRITE_FIRST, 1);
	assert_int_equal(sent.offset, 8);
	assert_int_equal(sent.length, 2 * MTU + 1);
	expect_sent(XR_OP_WRITE_MIDDLE, 2);
	expect_sent(XR_OP_WRITE_LAST, 3);
	assert_true(sent.ack_req);

	feed_ack(ACK, -1);
	feed_ack(ACK, 4);
	feed_ack(XR_NAK_REMOTE_ACCESS, -1);
	feed_ack(XR_NAK_REMOTE_ACCESS, 4);
	feed_ack(0x40, 3);
	expect_no_completion(send);
	feed_ack(ACK, 2);
	expect_completion(send, 0, IBV_WC_SUCCESS);
	expect_no_completion(send);
	feed_ack(ACK, 3);
	expect_completion(send, 8, IBV_WC_SUCCESS);
	assert_int_equal(rig_wait(XR_SEC), XR_SEC);
}

static void a_plain_ack_never_completes_a_read_or_an_atomic(void **state)
{
	static const struct {
		enum ibv_wr_opcode opcode;
		uint8_t request;
		struct packet response;
	} cases[] = {
		{ IBV_WR_RDMA_READ,
		  XR_OP_READ_REQUEST,
		  { XR_OP_READ_RESPONSE_ONLY, 0, 8, .fill = 3 } },
		{ IBV_WR_ATOMIC_FETCH_AND_ADD,
		  XR_OP_FETCH_ADD,
		  { XR_OP_ATOMIC_ACK, .original = 0x0303030303030303 } },
	};

	for (size_t i = 0; i < 2 * ARRAY_SIZE(cases); i++) {
		rig_start(IBV_QPT_RC, NULL);
		post(cases[i / 2].opcode, 0, 8);
		post(IBV_WR_SEND, 8, 8);
		rig_discard();
		feed_ack(ACK, i % 2);
		expect_no_completion(send);
		expect_sent(cases[i / 2].request, 0);
		rig_feed(&cases[i / 2].response);
		expect_completion(send, 0, IBV_WC_SUCCESS);
		expect_bytes(0, 8, 3);
	}
}

static void a_lost_response_is_asked_for_once_from_where_it_was(void **state)
{
	post(IBV_WR_SEND, 4096, 0);
	post(IBV_WR_RDMA_READ, 0, 4 * MTU);
	rig_discard();
	FEED(XR_OP_READ_RESPONSE_FIRST, 1, MTU, .fill = 1);
	expect_completion(send, 4096, IBV_WC_SUCCESS);
	FEED(XR_OP_READ_RESPONSE_MIDDLE, 3, MTU);
	FEED(XR_OP_READ_RESPONSE_LAST, 4, MTU);
	expect_sent(XR_OP_READ_REQUEST, 2);
	assert_int_equal(sent.offset, MTU);
	assert_int_equal(sent.length, 3 * MTU);
	expect_silence();

	FEED(XR_OP_READ_RESPONSE_FIRST, 1, MTU, .fill = 9);
	FEED(XR_OP_READ_RESPONSE_FIRST, 2, MTU, .fill = 1);
	FEED(XR_OP_READ_RESPONSE_MIDDLE, 3, MTU, .fill = 1);
	FEED(XR_OP_READ_RESPONSE_LAST, 4, MTU, .fill = 1);
	expect_completion(send, 0, IBV_WC_SUCCESS);
	expect_bytes(0, 4 * MTU, 1);
}

static void a_response_of_the_wrong_kind_or_size_fails_the_request(void **state)
{
	static const struct {
		enum ibv_wr_opcode opcode;
		struct packet response;
	} cases[] = {
		{ IBV_WR_RDMA_READ, { XR_OP_READ_RESPONSE_ONLY, 0, 9, .fill = 1 } },
		{ IBV_WR_RDMA_READ, { XR_OP_READ_RESPONSE_ONLY, 0, 7, .fill = 1 } },
		{ IBV_WR_RDMA_READ, { XR_OP_ATOMIC_ACK, .original = 1 } },
		{ IBV_WR_ATOMIC_CMP_AND_SWP, { XR_OP_READ_RESPONSE_ONLY, 0, 8, .fill = 1 } },
		{ IBV_WR_SEND, { XR_OP_READ_RESPONSE_ONLY, 0, 8, .fill = 1 } },
		{ IBV_WR_RDMA_WRITE, { XR_OP_ATOMIC_ACK, .original = 1 } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		rig_start(IBV_QPT_RC, NULL);
		post(cases[i].opcode, 0, 8);
		rig_feed(&cases[i].response);
		expect_completion(send, 0, IBV_WC_BAD_RESP_ERR);
		expect_bytes(0, 64, 0);
	}
}

static void a_fatal_nak_fails_its_request_and_flushes_the_rest(void **state)
{
	static const enum ibv_wc_status statuses[] = {
		[1] = IBV_WC_REM_INV_REQ_ERR,
		[2] = IBV_WC_REM_ACCESS_ERR,
		[3] = IBV_WC_REM_OP_ERR,
		[4] = IBV_WC_BAD_RESP_ERR,
	};

	for (size_t code = 1; code < ARRAY_SIZE(statuses); code++) {
		struct ibv_send_wr *unsignalled;

		rig_start(IBV_QPT_RC, NULL);
		rig_post_recv(9, 8);
		post(IBV_WR_SEND, 0, 8);
		unsignalled = rig_request(IBV_WR_RDMA_WRITE, 1, 2 * MTU);
		unsignalled->send_flags = 0;
		rig_post(unsignalled);
		post(IBV_WR_SEND, 2, 8);
		feed_ack(XR_AETH_NAK | code, 2);
		post(IBV_WR_SEND, 3, 8);
		expect_completion(send, 0, IBV_WC_SUCCESS);
		expect_completion(send, 1, statuses[code]);
		expect_completion(send, 2, IBV_WC_WR_FLUSH_ERR);
		expect_completion(send, 3, IBV_WC_WR_FLUSH_ERR);
		expect_completion(recv, 9, IBV_WC_WR_FLUSH_ERR);
	}
}

static void a_local_fault_waits_for_the_requests_before_it(void **state)
{
	static const struct {
		enum ibv_wr_opcode opcode;
		enum ibv_wc_status status;
	} cases[] = {
		{ IBV_WR_SEND, IBV_WC_LOC_PROT_ERR },
		{ IBV_WR_RDMA_READ, IBV_WC_LOC_PROT_ERR },
		{ IBV_WR_ATOMIC_FETCH_AND_ADD, IBV_WC_LOC_PROT_ERR },
		{ IBV_WR_LOCAL_INV, IBV_WC_MW_BIND_ERR },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		rig_start(IBV_QPT_RC, NULL);
		post(IBV_WR_SEND, 0, 8);
		post(cases[i].opcode, RIG_MEMORY - 4, 8);
		post(IBV_WR_SEND, 2, 8);
		assert_int_equal(rig_discard(), 1);
		expect_no_completion(send);
		feed_ack(ACK, 0);
		expect_completion(send, 0, IBV_WC_SUCCESS);
		expect_completion(send, RIG_MEMORY - 4, cases[i].status);
		expect_completion(send, 2, IBV_WC_WR_FLUSH_ERR);
	}
}

static void a_sequence_nak_goes_back_once(void **state)
{
	post(IBV_WR_SEND, 0, 3 * MTU);
	rig_discard();
	feed_ack(XR_NAK_SEQUENCE, 1);
	expect_sent(XR_OP_SEND_MIDDLE, 1);
	expect_sent(XR_OP_SEND_LAST, 2);
	feed_ack(XR_NAK_SEQUENCE, 1);
	feed_ack(XR_NAK_SEQUENCE, 0);
	expect_silence();
}

static void an_rnr_nak_waits_as_long_as_its_timer_says(void **state)
{
	/* In units of 10 us, from the specification's table. */
	static const uint32_t delays[32] = {
		65536, 1,    2,	   3,	 4,    6,     8,     12,    16,	   24,	  32,
		48,    64,   96,   128,	 192,  256,   384,   512,   768,   1024,  1536,
		2048,  3072, 4096, 6144, 8192, 12288, 16384, 24576, 32768, 49152,
	};

	post(IBV_WR_SEND, 0, 8);
	post(IBV_WR_SEND, 8, 8);
	rig_discard();
	for (size_t timer = 0; timer < ARRAY_SIZE(delays); timer++) {
		feed_ack(XR_AETH_RNR | timer, 0);
		assert_int_equal(rig_wait(XR_SEC), delays[timer] * 10 * XR_USEC);
		expect_sent(XR_OP_SEND_ONLY, 0);
		expect_silence();
	}
	feed_ack(ACK, 0);
	expect_sent(XR_OP_SEND_ONLY, 1);
}

static void endless_rnr_retries_slow_down_until_one_is_taken(void **state)
{
	uint64_t wait = 0, waited = 0;
	unsigned int naks = 0;

	post(IBV_WR_SEND, 0, 8);
	post(IBV_WR_SEND, 8, 8);
	for (; waited < XR_SEC; waited += wait, naks++) {
		rig_discard();
		feed_ack(XR_AETH_RNR | 1, 0);
		wait = rig_wait(XR_SEC);
		assert_in_range(wait, 10 * XR_USEC, MIN(10 * XR_USEC + waited, 2560 * XR_USEC));
	}
	assert_in_range(naks, 1, 500);

	feed_ack(ACK, 0);
	rig_discard();
	feed_ack(XR_AETH_RNR | 1, 1);
	assert_int_equal(rig_wait(XR_SEC), 10 * XR_USEC);
}

static void rnr_retries_run_out(void **state)
{
	struct ibv_qp_attr attr = rig_defaults();

	for (attr.rnr_retry = 0; attr.rnr_retry < 7; attr.rnr_retry++) {
		rig_start(IBV_QPT_RC, &attr);
		post(IBV_WR_SEND, 0, 8);
		while (rig_state() == IBV_QPS_RTS) {
			feed_ack(XR_AETH_RNR | 1, 0);
			rig_wait(XR_SEC);
		}
		assert_int_equal(rig_discard(), 1 + attr.rnr_retry);
		expect_completion(send, 0, IBV_WC_RNR_RETRY_EXC_ERR);
	}
}

static uint64_t time_to_fail(uint8_t timeout, uint8_t retry_cnt)
{
	struct ibv_qp_attr attr = rig_defaults();
	uint64_t elapsed = 0;

	attr.timeout = timeout;
	attr.retry_cnt = retry_cnt;
	rig_start(IBV_QPT_RC, &attr);
	post(IBV_WR_SEND, 0, 8);
	while (rig_state() == IBV_QPS_RTS && elapsed < 3600 * XR_SEC)
		elapsed += rig_wait(3600 * XR_SEC - elapsed);
	assert_in_range(rig_discard(), 1 + retry_cnt, 60);
	return elapsed;
}

static void a_dead_peer_is_given_up_in_the_time_asked_for(void **state)
{
	assert_int_equal(time_to_fail(14, 7), 8 * (4096ULL << 14));
	expect_completion(send, 0, IBV_WC_RETRY_EXC_ERR);
	assert_int_equal(time_to_fail(22, 0), 4096ULL << 22);
	assert_int_equal(time_to_fail(1, 3), 4 * (4096ULL << 10));
	assert_int_equal(time_to_fail(0, 7), 3600 * XR_SEC);
	expect_no_completion(send);
}

static void a_short_silence_is_probed_with_the_oldest_and_newest_packets(void **state)
{
	post(IBV_WR_SEND, 0, 8);
	rig.now += 10 * XR_USEC;
	feed_ack(ACK, 0);
	post(IBV_WR_SEND, 0, 5 * MTU);
	rig_discard();
	for (int i = 0; i < 2; i++) {
		assert_in_range(rig_wait(XR_SEC), 100 * XR_USEC, 600 * XR_USEC);
		expect_sent(XR_OP_SEND_FIRST, 1);
		assert_true(sent.ack_req);
		expect_sent(XR_OP_SEND_LAST, 5);
		expect_silence();
	}
	assert_int_equal(counter(ack_timeouts), 0);
}

/* Once Soft-RoCE has been asked for the end of a READ, it ignores requests for earlier parts. */
static void a_probe_skips_none_of_the_responses_that_a_read_lacks(void **state)
{
	post(IBV_WR_RDMA_READ, 0, 8);
	post(IBV_WR_RDMA_READ, 8, 2 * MTU);
	rig_discard();
	FEED(XR_OP_READ_RESPONSE_LAST, 2, MTU);
	rig_discard();

	rig_wait(XR_SEC);
	expect_sent(XR_OP_READ_REQUEST, 0);
	expect_sent(XR_OP_READ_REQUEST, 1);
	assert_int_equal(sent.offset, 8);
	assert_int_equal(sent.length, 2 * MTU);
	assert_int_equal(counter(tail_probes), 1);
}

static void reads_keep_to_their_limit_and_a_fence_waits_for_them(void **state)
{
	struct ibv_qp_attr attr = rig_defaults();
	struct ibv_send_wr *fenced;

	attr.max_rd_atomic = 2;
	rig_start(IBV_QPT_RC, &attr);
	for (int i = 0; i < 3; i++)
		post(IBV_WR_RDMA_READ, 0, 8);
	fenced = rig_request(IBV_WR_SEND, 0, 8);
	fenced->send_flags |= IBV_SEND_FENCE | IBV_SEND_SOLICITED;
	rig_post(fenced);
	assert_int_equal(rig_discard(), 2);
	FEED(XR_OP_READ_RESPONSE_ONLY, 0, 8);
	expect_sent(XR_OP_READ_REQUEST, 2);
	FEED(XR_OP_READ_RESPONSE_ONLY, 1, 8);
	expect_silence();
	FEED(XR_OP_READ_RESPONSE_ONLY, 2, 8, .fill = 4);
	expect_sent(XR_OP_SEND_ONLY, 3);
	assert_true(sent.solicited && is_filled(sent.data, 8, 4));
}

static void sqd_finishes_what_has_started_and_holds_the_rest(void **state)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_SQD, .en_sqd_async_notify = 1 };

	post(IBV_WR_SEND, 0, 40 * MTU);
	post(IBV_WR_SEND, 1, 8);
	assert_int_equal(
		xr_qp_modify(rig.end.qp, &attr, IBV_QP_STATE | IBV_QP_EN_SQD_ASYNC_NOTIFY, NULL),
		0);
	feed_ack(ACK, (int32_t)rig_discard() - 1);
	while (rig_take(&sent))
		;
	assert_int_equal(sent.opcode, XR_OP_SEND_LAST);
	assert_int_equal(rig.events, 0);
	assert_int_equal(xr_qp_modify(rig.end.qp, &attr, IBV_QP_STATE, NULL), -EBUSY);
	feed_ack(ACK, 39);
	assert_int_equal(rig.events, 1U << IBV_EVENT_SQ_DRAINED);
	expect_silence();
	FEED(XR_OP_WRITE_ONLY, 0, .ack_req = true);
	expect_ack(ACK, 0);

	attr.qp_state = IBV_QPS_RTS;
	assert_int_equal(xr_qp_modify(rig.end.qp, &attr, IBV_QP_STATE, NULL), 0);
	rig_transmit();
	expect_sent(XR_OP_SEND_ONLY, 40);
}

static void a_fault_stops_only_the_sending_of_a_uc_qp(void **state)
{
	const struct ibv_qp_attr attr = { .qp_state = IBV_QPS_RTS };

	rig_start(IBV_QPT_UC, NULL);
	rig_post_recv(0, 8);
	post(IBV_WR_SEND, RIG_MEMORY, 8);
	post(IBV_WR_SEND, 1, 8);
	expect_completion(send, RIG_MEMORY, IBV_WC_LOC_PROT_ERR);
	expect_completion(send, 1, IBV_WC_WR_FLUSH_ERR);
	assert_int_equal(rig_state(), IBV_QPS_SQE);
	FEED(XR_OP_UC | XR_OP_SEND_ONLY, 0, 8);
	expect_completion(recv, 0, IBV_WC_SUCCESS);

	assert_int_equal(xr_qp_modify(rig.end.qp, &attr, IBV_QP_STATE, NULL), 0);
	post(IBV_WR_SEND, 2, 8);
	expect_sent(XR_OP_UC | XR_OP_SEND_ONLY, 0);
	expect_completion(send, 2, IBV_WC_SUCCESS);
}

static void post_datagram(uint32_t qpn, uint32_t length)
{
	struct xr_ah ah = { .path = host_path(&rig.host, RIG_PEER) };
	struct ibv_send_wr *wr = rig_request(IBV_WR_SEND, 0, length);

	wr->wr.ud.ah = &ah.ibv;
	wr->wr.ud.remote_qpn = qpn;
	rig_post(wr);
	xr_path_put(rig.host.core, ah.path);
}

static void a_datagram_goes_to_the_low_24_bits_of_its_qpn(void **state)
{
	rig_start(IBV_QPT_UD, NULL);
	post_datagram(0xff000000 | RIG_PEER_QPN, 8);
	assert_true(rig_take(&sent));
	assert_int_equal(xr_get_be32(sent.ip + XR_IPV4_UDP_LEN + 4), RIG_PEER_QPN);
}

static void the_ports_mtu_bounds_a_datagram_on_a_wider_path(void **state)
{
	rig_reset();
	rig.host.ip_mtu = XR_IP_MTU_MAX;
	rig_start(IBV_QPT_UD, NULL);
	xr_core_set_link_mtu(rig.host.core, 1500);
	post_datagram(RIG_PEER_QPN, 1024);
	expect_completion(send, 0, IBV_WC_SUCCESS);
	post_datagram(RIG_PEER_QPN, 1025);
	expect_completion(send, 0, IBV_WC_LOC_LEN_ERR);
}

static void a_peer_that_offers_128_reads_gets_that_many(void **state)
{
	struct ibv_qp_attr attr = rig_defaults();
	int posted = 0, asked = 0, answered = 0;

	attr.max_rd_atomic = 128;
	rig_start(IBV_QPT_RC, &attr);
	/* The congestion window takes a few rounds to open that far. */
	for (int round = 0; round < 12; round++) {
		for (; posted < answered + 150; posted++)
			post(IBV_WR_RDMA_READ, posted, 1);
		asked += (int)rig_discard();
		assert_in_range(asked - answered, round < 10 ? 32 : 128, 128);
		rig.busy = true;
		for (; answered < asked; answered++) {
			FEED(XR_OP_READ_RESPONSE_ONLY, answered, 1, .fill = 1);
			expect_completion(send, answered, IBV_WC_SUCCESS);
		}
		rig.busy = false;
	}
	expect_bytes(0, answered, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		rc_test(an_ack_completes_all_that_it_covers_and_no_more),
		rc_test(a_plain_ack_never_completes_a_read_or_an_atomic),
		rc_test(a_lost_response_is_asked_for_once_from_where_it_was),
		rc_test(a_response_of_the_wrong_kind_or_size_fails_the_request),
		rc_test(a_fatal_nak_fails_its_request_and_flushes_the_rest),
		rc_test(a_local_fault_waits_for_the_requests_before_it),
		rc_test(a_sequence_nak_goes_back_once),
		rc_test(an_rnr_nak_waits_as_long_as_its_timer_says),
		rc_test(endless_rnr_retries_slow_down_until_one_is_taken),
		rc_test(rnr_retries_run_out),
		rc_test(a_dead_peer_is_given_up_in_the_time_asked_for),
		rc_test(a_short_silence_is_probed_with_the_oldest_and_newest_packets),
		rc_test(a_probe_skips_none_of_the_responses_that_a_read_lacks),
		rc_test(reads_keep_to_their_limit_and_a_fence_waits_for_them),
		rc_test(sqd_finishes_what_has_started_and_holds_the_rest),
		rc_test(a_fault_stops_only_the_sending_of_a_uc_qp),
		rc_test(a_datagram_goes_to_the_low_24_bits_of_its_qpn),
		rc_test(the_ports_mtu_bounds_a_datagram_on_a_wider_path),
		rc_test(a_peer_that_offers_128_reads_gets_that_many),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
