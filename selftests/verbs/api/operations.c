// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What each operation does when all is well. */
#include "selftests/verbs/api/fixture.h"

static void lengths_around_the_mtu_arrive_exactly(void **state)
{
	static const uint32_t lengths[] = {
		1, 1023, 1024, 1025, 2047, 2048, 2049, BUFFER_SIZE - 1
	};
	struct fixture *f = connect_pair(*state);

	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		memset(f->b.buffer, 0, BUFFER_SIZE);
		post_simple(f, IBV_WR_RDMA_WRITE, lengths[i]);
		expect_completion(f->a.cq, IBV_WC_SUCCESS);
		assert_memory_equal(f->a.buffer, f->b.buffer, lengths[i]);
		assert_int_equal(f->b.buffer[lengths[i]], 0);
	}
}

static void empty_messages_need_no_sge_and_no_key(void **state)
{
	struct fixture *f = connect_pair(*state);

	post_receive(f->b.qp, sge_of(f->b.mr, 1), 0);
	post(f->a.qp, request(IBV_WR_RDMA_WRITE, NULL, NULL));
	post(f->a.qp, request(IBV_WR_RDMA_READ, NULL, NULL));
	post(f->a.qp, request(IBV_WR_SEND, NULL, NULL));
	assert_int_equal(expect_completion(f->a.cq, IBV_WC_SUCCESS).opcode, IBV_WC_RDMA_WRITE);
	assert_int_equal(expect_completion(f->a.cq, IBV_WC_SUCCESS).opcode, IBV_WC_RDMA_READ);
	assert_int_equal(expect_completion(f->a.cq, IBV_WC_SUCCESS).opcode, IBV_WC_SEND);
	assert_int_equal(expect_completion(f->b.cq, IBV_WC_SUCCESS).byte_len, 0);
}

static void a_fenced_write_carries_what_a_read_fetched(void **state)
{
	struct fixture *f = connect_pair(*state);
	struct ibv_sge sge = sge_of(f->b.mr, BUFFER_SIZE / 2);
	struct ibv_send_wr read = request(IBV_WR_RDMA_READ, &sge, f->a.mr);
	struct ibv_send_wr write = request(IBV_WR_RDMA_WRITE, &sge, f->a.mr);

	read.next = &write;
	write.send_flags |= IBV_SEND_FENCE;
	write.wr.rdma.remote_addr += sge.length;
	post(f->b.qp, read);
	expect_completion(f->b.cq, IBV_WC_SUCCESS);
	expect_completion(f->b.cq, IBV_WC_SUCCESS);
	assert_memory_equal(f->a.buffer, f->a.buffer + sge.length, sge.length);
}

static void inline_data_is_copied_at_the_call_and_needs_no_key(void **state)
{
	struct fixture *f = connect_pair(*state);
	char text[] = "inline";
	struct ibv_sge sge = { (uintptr_t)text, sizeof(text) };
	struct ibv_send_wr wr = request(IBV_WR_SEND, &sge, NULL);

	wr.send_flags |= IBV_SEND_INLINE;
	post(f->a.qp, wr);
	text[0] = '?';
	expect_no_completion(f->a.cq);
	post_receive(f->b.qp, sge_of(f->b.mr, 64), 0);
	expect_completion(f->b.cq, IBV_WC_SUCCESS);
	assert_string_equal(f->b.buffer, "inline");
}

static void uc_sends_and_writes(void **state)
{
	struct fixture *f = *state;

	f->init.qp_type = IBV_QPT_UC;
	exchange(connect_pair(f));
	post_receive(f->b.qp, sge_of(f->b.mr, 1), 0);
	post_simple(f, IBV_WR_RDMA_WRITE_WITH_IMM, 9000);
	assert_int_equal(expect_completion(f->b.cq, IBV_WC_SUCCESS).opcode,
			 IBV_WC_RECV_RDMA_WITH_IMM);
	assert_memory_equal(f->a.buffer, f->b.buffer, 9000);
}

static struct ibv_wc send_datagram(struct side *from, struct ibv_ah *ah, struct side *to)
{
	struct ibv_sge sge = sge_of(from->mr, 100);
	struct ibv_send_wr wr = request(IBV_WR_SEND, &sge, NULL);

	assert_non_null(ah);
	wr.wr.ud = (__typeof__(wr.wr.ud)){ ah, to->qp->qp_num, QKEY };
	post_receive(to->qp, sge_of(to->mr, GRH_LEN + 100), 0);
	post(from->qp, wr);
	expect_completion(from->cq, IBV_WC_SUCCESS);
	return expect_completion(to->cq, IBV_WC_SUCCESS);
}

static void answer_by_gid(struct fixture *f, const struct ibv_gid_entry *gid)
{
	struct ibv_ah_attr there = f->attr.ah_attr, back;
	struct ibv_grh *grh = (struct ibv_grh *)f->b.buffer;
	struct ibv_wc wc;

	there.grh = (struct ibv_global_route){ gid->gid, 0, gid->gid_index, 64, 0x60 };
	wc = send_datagram(&f->a, ibv_create_ah(f->pd, &there), &f->b);
	assert_int_equal(wc.src_qp, f->a.qp->qp_num);
	assert_int_equal(wc.byte_len, GRH_LEN + 100);
	assert_memory_equal(f->a.buffer, f->b.buffer + GRH_LEN, 100);

	assert_ok(ibv_init_ah_from_wc(f->context, 1, &wc, grh, &back));
	assert_memory_equal(&back.grh.dgid, &gid->gid, sizeof(gid->gid));
	assert_int_equal(back.grh.sgid_index, gid->gid_index);
	assert_int_equal(back.grh.traffic_class & 0xfc, 0x60);
	wc = send_datagram(&f->b, ibv_create_ah_from_wc(f->pd, &wc, grh, 1), &f->a);
	assert_int_equal(wc.src_qp, f->b.qp->qp_num);
}

static void a_datagram_is_answered_from_its_completion_on_every_gid(void **state)
{
	struct fixture *f = *state;
	struct ibv_gid_entry gids[16];
	ssize_t count = ibv_query_gid_table(f->context, gids, ARRAY_SIZE(gids), 0);

	assert_in_range(count, 2, ARRAY_SIZE(gids));
	f->init.qp_type = IBV_QPT_UD;
	connect_pair(f);
	for (ssize_t i = 0; i < count; i++)
		answer_by_gid(f, &gids[i]);
}

static void resizing_a_cq_keeps_its_entries_in_order(void **state)
{
	struct fixture *f = connect_pair(*state);

	for (int id = 0; id < 5; id++)
		post_receive(f->b.qp, sge_of(f->b.mr, 1), id);
	set_state(f->b.qp, IBV_QPS_ERR);
	assert_int_equal(expect_completion(f->b.cq, IBV_WC_WR_FLUSH_ERR).wr_id, 0);
	assert_int_equal(ibv_resize_cq(f->b.cq, 3), EINVAL);
	assert_ok(ibv_resize_cq(f->b.cq, 4));
	assert_ok(ibv_resize_cq(f->b.cq, 1000));
	assert_true(f->b.cq->cqe >= 1000);
	for (int id = 1; id < 5; id++)
		assert_int_equal(expect_completion(f->b.cq, IBV_WC_WR_FLUSH_ERR).wr_id, id);
}

static void growing_an_srq_keeps_its_receives(void **state)
{
	struct fixture *f = *state;
	struct ibv_srq_attr attr = { .max_wr = 500 };

	f->init.srq = ibv_create_srq(f->pd, &(struct ibv_srq_init_attr){ .attr = { 2, 1 } });
	connect_pair(f);
	post_receive(f->b.qp, sge_of(f->b.mr, 8), 7);
	assert_ok(ibv_modify_srq(f->init.srq, &attr, IBV_SRQ_MAX_WR));
	for (int i = 1; i < 500; i++)
		post_receive(f->b.qp, sge_of(f->b.mr, 8), 0);
	post_simple(f, IBV_WR_SEND, 8);
	assert_int_equal(expect_completion(f->b.cq, IBV_WC_SUCCESS).wr_id, 7);
}

static void a_qp_that_is_reset_can_connect_again(void **state)
{
	struct fixture *f = connect_pair(*state);

	exchange(f);
	set_state(f->a.qp, IBV_QPS_RESET);
	set_state(f->b.qp, IBV_QPS_RESET);
	connect_qp(f, f->a.qp, f->b.qp->qp_num);
	connect_qp(f, f->b.qp, f->a.qp->qp_num);
	exchange(f);
}

int test_operations(void)
{
	const struct CMUnitTest tests[] = {
		TEST(lengths_around_the_mtu_arrive_exactly),
		TEST(empty_messages_need_no_sge_and_no_key),
		TEST(a_fenced_write_carries_what_a_read_fetched),
		TEST(inline_data_is_copied_at_the_call_and_needs_no_key),
		TEST(uc_sends_and_writes),
		TEST(a_datagram_is_answered_from_its_completion_on_every_gid),
		TEST(resizing_a_cq_keeps_its_entries_in_order),
		TEST(growing_an_srq_keeps_its_receives),
		TEST(a_qp_that_is_reset_can_connect_again),
	};

	return cmocka_run_group_tests_name("operations", tests, NULL, NULL);
}
