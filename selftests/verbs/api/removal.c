// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Run by a script that removes the device once this says that it is ready. */
#include <stdio.h>

#include "selftests/verbs/api/fixture.h"

static void work_is_flushed_and_everything_can_be_destroyed(void **state)
{
	struct fixture *f = connect_pair(*state);
	struct ibv_port_attr port;

	post_receive(f->b.qp, sge_of(f->b.mr, 8), 0);
	puts("ready");
	fflush(stdout);
	expect_event(f->context, IBV_EVENT_DEVICE_FATAL, NULL);
	expect_completion(f->b.cq, IBV_WC_WR_FLUSH_ERR);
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
