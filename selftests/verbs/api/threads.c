// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Every verb at once, for ThreadSanitizer to watch. */
#include <sched.h>

#include "selftests/verbs/api/fixture.h"

#define POSTERS 3
#define ADDS_EACH 1500
#define ROUNDS 60

struct shared {
	struct fixture *f;
	int completed;
};

static int post_add(struct fixture *f, bool extended)
{
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(f->a.qp);
	struct ibv_sge sge = sge_of(f->a.mr, 8);
	struct ibv_send_wr *bad, wr = request(IBV_WR_ATOMIC_FETCH_AND_ADD, &sge, f->b.mr);

	wr.wr.atomic.compare_add = 1;
	if (!extended)
		return ibv_post_send(f->a.qp, &wr, &bad);
	ibv_wr_start(qp);
	qp->wr_flags = IBV_SEND_SIGNALED;
	ibv_wr_atomic_fetch_add(qp, f->b.mr->rkey, (uintptr_t)f->b.buffer, 1);
	ibv_wr_set_sge_list(qp, 1, &sge);
	return ibv_wr_complete(qp);
}

static void *post_and_poll(void *arg)
{
	struct shared *shared = arg;
	int posted = 0;

	while (READ_ONCE(shared->completed) < POSTERS * ADDS_EACH) {
		int error = posted < ADDS_EACH ? post_add(shared->f, posted % 2) : ENOMEM;
		struct ibv_wc wc;
		int count = ibv_poll_cq(shared->f->a.cq, 1, &wc);

		assert_true(!error || error == ENOMEM);
		assert_true(!count || (count == 1 && wc.status == IBV_WC_SUCCESS));
		posted += !error;
		__atomic_add_fetch(&shared->completed, count, __ATOMIC_RELAXED);
		if (!count)
			sched_yield();
	}
	return NULL;
}

static void sleep_until_received(struct fixture *f)
{
	struct ibv_cq *cq;
	void *context;

	assert_ok(ibv_req_notify_cq(f->b.cq, 0));
	post_receive(f->b.qp, sge_of(f->b.mr, 8), 0);
	assert_ok(ibv_get_cq_event(f->b.channel, &cq, &context));
	ibv_ack_cq_events(cq, 1);
	expect_completion(cq, IBV_WC_SUCCESS);
}

/* In a context of its own, which shares the engine. */
static void *open_send_and_close(void *unused)
{
	for (int round = 0; round < ROUNDS; round++) {
		struct fixture *f;

		assert_ok(fixture_open((void **)&f));
		post_simple(connect_pair(f), IBV_WR_SEND, 8);
		sleep_until_received(f);
		assert_ok(fixture_close((void **)&f));
	}
	return NULL;
}

static void *create_and_destroy(void *arg)
{
	struct fixture *f = ((struct shared *)arg)->f;
	struct ibv_qp_init_attr init = { NULL, f->a.cq, f->a.cq, NULL, f->init.cap, IBV_QPT_UD };

	for (int round = 0; round < ROUNDS; round++) {
		struct ibv_mr *mr = register_memory(f->pd, f->a.buffer, 8, ALL_ACCESS);
		struct ibv_ah *ah = ibv_create_ah(f->pd, &f->attr.ah_attr);
		struct ibv_qp_init_attr own = init;
		struct ibv_qp *qp = ibv_create_qp(f->pd, &own);
		struct ibv_port_attr port;

		assert_true(ah && qp);
		connect_qp(f, qp, 0);
		assert_int_equal(state_of(f->a.qp), IBV_QPS_RTS);
		assert_ok(ibv_query_port(f->context, 1, &port));
		assert_ok(ibv_resize_cq(f->a.cq, POSTERS * ADDS_EACH + round));
		assert_ok(ibv_destroy_qp(qp) || ibv_destroy_ah(ah) || ibv_dereg_mr(mr));
	}
	return NULL;
}

static void threads_share_queues_while_objects_come_and_go(void **state)
{
	void *(*const jobs[])(void *) = {
		[0 ... POSTERS - 1] = post_and_poll,
		open_send_and_close,
		open_send_and_close,
		create_and_destroy,
		create_and_destroy,
	};
	pthread_t threads[ARRAY_SIZE(jobs)];
	struct shared shared = { *state };
	struct fixture *f = *state;

	/* cmocka cannot carry a failed assertion out of a thread. */
	setenv("CMOCKA_TEST_ABORT", "1", 1);
	f->init.comp_mask |= IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
	f->init.send_ops_flags = IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD;
	assert_ok(ibv_resize_cq(connect_pair(f)->a.cq, POSTERS * ADDS_EACH));
	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
		assert_ok(pthread_create(&threads[i], NULL, jobs[i], &shared));
	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
		assert_ok(pthread_join(threads[i], NULL));
	assert_int_equal(*(uint64_t *)f->b.buffer, POSTERS * ADDS_EACH);
	expect_no_completion(f->a.cq);
	unsetenv("CMOCKA_TEST_ABORT");
}

int test_threads(void)
{
	const struct CMUnitTest tests[] = {
		TEST(threads_share_queues_while_objects_come_and_go),
	};

	return cmocka_run_group_tests_name("threads", tests, NULL, NULL);
}
