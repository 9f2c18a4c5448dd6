// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The asynchronous events of QPs, CQs and SRQs. */
#include <fcntl.h>

#include "selftests/verbs/api/fixture.h"

static void the_first_packet_in_rtr_establishes_communication(void **state)
{
	struct fixture *f = *state;

	create_qp(f, &f->a);
	create_qp(f, &f->b);
	connect_qp(f, f->a.qp, f->b.qp->qp_num);
	assert_ok(step_qp(f, f->b.qp, IBV_QPS_INIT, 0));
	assert_ok(step_qp(f, f->b.qp, IBV_QPS_RTR, f->a.qp->qp_num));
	assert_false(is_readable(f->context->async_fd, 0));
	exchange(f);
	exchange(f);
	expect_event(f->context, IBV_EVENT_COMM_EST, f->b.qp);
	assert_false(is_readable(f->context->async_fd, 0));
}

static void a_bad_rkey_is_an_access_error_at_the_responder(void **state)
{
	struct fixture *f = connect_pair(*state);
	struct ibv_sge sge = sge_of(f->a.mr, 8);

	post(f->a.qp, request(IBV_WR_RDMA_READ, &sge, NULL));
	expect_event(f->context, IBV_EVENT_QP_ACCESS_ERR, f->b.qp);
	assert_int_equal(state_of(f->b.qp), IBV_QPS_ERR);
}

static void a_misaligned_atomic_is_a_request_error_at_the_responder(void **state)
{
	struct fixture *f = connect_pair(*state);

	f->b.mr = register_memory(f->pd, f->b.buffer + 4, 8, ALL_ACCESS);
	post_simple(f, IBV_WR_ATOMIC_FETCH_AND_ADD, 8);
	expect_completion(f->a.cq, IBV_WC_REM_INV_REQ_ERR);
	expect_event(f->context, IBV_EVENT_QP_REQ_ERR, f->b.qp);
}

static void an_overrun_fails_the_cq_and_its_qp(void **state)
{
	struct fixture *f = *state;

	f->a.cq = ibv_create_cq(f->context, 2, NULL, NULL, 0);
	connect_pair(f);
	for (int i = 0; i < QUEUE_DEPTH; i++)
		post_simple(f, IBV_WR_RDMA_WRITE, 8);
	expect_event(f->context, IBV_EVENT_CQ_ERR, f->a.cq);
	expect_event(f->context, IBV_EVENT_QP_FATAL, f->a.qp);
	assert_int_equal(state_of(f->a.qp), IBV_QPS_ERR);
}

static void sqd_finishes_what_has_begun_and_holds_the_rest(void **state)
{
	struct fixture *f = connect_pair(*state);
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_SQD, .en_sqd_async_notify = 1 };
	struct ibv_qp_init_attr init;

	post_simple(f, IBV_WR_SEND, 8);
	expect_no_completion(f->a.cq);
	assert_ok(ibv_modify_qp(f->a.qp, &attr, IBV_QP_STATE | IBV_QP_EN_SQD_ASYNC_NOTIFY));
	post_simple(f, IBV_WR_RDMA_WRITE, 100);
	assert_ok(ibv_query_qp(f->a.qp, &attr, IBV_QP_STATE, &init));
	assert_true(attr.sq_draining);
	assert_false(is_readable(f->context->async_fd, 0));

	post_receive(f->b.qp, sge_of(f->b.mr, 8), 0);
	expect_event(f->context, IBV_EVENT_SQ_DRAINED, f->a.qp);
	assert_int_equal(expect_completion(f->a.cq, IBV_WC_SUCCESS).opcode, IBV_WC_SEND);
	expect_no_completion(f->a.cq);
	assert_int_equal(f->b.buffer[99], 0);

	set_state(f->a.qp, IBV_QPS_RTS);
	assert_int_equal(expect_completion(f->a.cq, IBV_WC_SUCCESS).opcode, IBV_WC_RDMA_WRITE);
}

static struct fixture *connect_with_srq(struct fixture *f)
{
	f->init.srq = ibv_create_srq(f->pd, &(struct ibv_srq_init_attr){ .attr = { 8, 1 } });
	assert_non_null(f->init.srq);
	return connect_pair(f);
}

static void an_srq_reports_its_limit_once(void **state)
{
	struct fixture *f = connect_with_srq(*state);
	struct ibv_srq_attr attr = { .srq_limit = 3 };

	for (int i = 0; i < 4; i++)
		post_receive(f->b.qp, sge_of(f->b.mr, 8), 0);
	assert_ok(ibv_modify_srq(f->init.srq, &attr, IBV_SRQ_LIMIT));
	for (int left = 3; left >= 0; left--) {
		post_simple(f, IBV_WR_SEND, 8);
		expect_completion(f->b.cq, IBV_WC_SUCCESS);
		if (left == 2)
			expect_event(f->context, IBV_EVENT_SRQ_LIMIT_REACHED, f->init.srq);
		assert_false(is_readable(f->context->async_fd, 0));
	}
	assert_ok(ibv_query_srq(f->init.srq, &attr));
	assert_int_equal(attr.srq_limit, 0);
}

static void a_qp_on_an_srq_reaches_its_last_wqe_and_flushes_none(void **state)
{
	struct fixture *f = connect_with_srq(*state);

	post_receive(f->b.qp, sge_of(f->b.mr, 8), 0);
	set_state(f->b.qp, IBV_QPS_ERR);
	expect_event(f->context, IBV_EVENT_QP_LAST_WQE_REACHED, f->b.qp);
	expect_no_completion(f->b.cq);
}

static void destroying_a_qp_drops_its_events_and_no_others(void **state)
{
	struct fixture *f = connect_with_srq(*state);
	struct ibv_async_event event;

	set_state(f->a.qp, IBV_QPS_ERR);
	set_state(f->b.qp, IBV_QPS_ERR);
	assert_ok(ibv_destroy_qp(f->a.qp));
	expect_event(f->context, IBV_EVENT_QP_LAST_WQE_REACHED, f->b.qp);

	assert_ok(fcntl(f->context->async_fd, F_SETFL, O_NONBLOCK));
	assert_int_equal(ibv_get_async_event(f->context, &event), -1);
	assert_int_equal(errno, EAGAIN);
}

static void *await_two_events(void *context)
{
	struct ibv_async_event event;

	for (int i = 0; i < 2; i++) {
		if (ibv_get_async_event(context, &event))
			return NULL;
		ibv_ack_async_event(&event);
	}
	return event.element.qp;
}

static void a_thread_can_sleep_for_events(void **state)
{
	struct fixture *f = connect_with_srq(*state);
	pthread_t thread;
	void *last;

	assert_ok(pthread_create(&thread, NULL, await_two_events, f->context));
	expect_no_completion(f->a.cq);
	set_state(f->a.qp, IBV_QPS_ERR);
	set_state(f->b.qp, IBV_QPS_ERR);
	assert_ok(pthread_join(thread, &last));
	assert_ptr_equal(last, f->b.qp);
	assert_false(is_readable(f->context->async_fd, 0));
}

int test_events(void)
{
	const struct CMUnitTest tests[] = {
		TEST(the_first_packet_in_rtr_establishes_communication),
		TEST(a_bad_rkey_is_an_access_error_at_the_responder),
		TEST(a_misaligned_atomic_is_a_request_error_at_the_responder),
		TEST(an_overrun_fails_the_cq_and_its_qp),
		TEST(sqd_finishes_what_has_begun_and_holds_the_rest),
		TEST(an_srq_reports_its_limit_once),
		TEST(a_qp_on_an_srq_reaches_its_last_wqe_and_flushes_none),
		TEST(destroying_a_qp_drops_its_events_and_no_others),
		TEST(a_thread_can_sleep_for_events),
	};

	return cmocka_run_group_tests_name("events", tests, NULL, NULL);
}
