// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Run by a script that removes the device once this says that it is ready. */
#include <stdio.h>

#include "selftests/verbs/api/fixture.h"

#define RECEIVE_ID 31

static void work_is_flushed_and_everything_can_be_destroyed(void **state)
{
	struct fixture *f = connect_pair(*state);
	struct ibv_port_attr port;
	unsigned int flushed = 0;

	/* The SEND never finds a receive, and the READ waits behind it. */
	post_simple(f, IBV_WR_SEND, 8);
	post_simple(f, IBV_WR_RDMA_READ, 8);
	post_receive(f->a.qp, sge_of(f->a.mr, 8), RECEIVE_ID);
	puts("ready");
	fflush(stdout);
	expect_event(f->context, IBV_EVENT_DEVICE_FATAL, NULL);
	for (int i = 0; i < 3; i++)
		flushed |= 1U << expect_completion(f->a.cq, IBV_WC_WR_FLUSH_ERR).wr_id;
	assert_int_equal(flushed, 1U << IBV_WR_SEND | 1U << IBV_WR_RDMA_READ | 1U << RECEIVE_ID);
	post_simple(f, IBV_WR_RDMA_WRITE, 8);
	assert_int_equal(expect_completion(f->a.cq, IBV_WC_WR_FLUSH_ERR).wr_id, IBV_WR_RDMA_WRITE);
	expect_no_completion(f->a.cq);
	assert_int_equal(state_of(f->a.qp), IBV_QPS_ERR);
	assert_int_equal(ibv_query_port(f->context, 1, &port), ENODEV);
	assert_refused(ibv_create_ah(f->pd, &f->attr.ah_attr), ENODEV);
	assert_ok(ibv_destroy_qp(f->b.qp));
	assert_ok(ibv_destroy_cq(f->b.cq));
	assert_ok(ibv_dereg_mr(f->b.mr));
}

int test_removal(void)
{
	const struct CMUnitTest tests[] = {
		TEST(work_is_flushed_and_everything_can_be_destroyed),
	};

	return cmocka_run_group_tests_name("removal", tests, NULL, NULL);
}
