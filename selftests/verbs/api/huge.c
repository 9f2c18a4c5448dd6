// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The largest message. */
#include <sys/mman.h>

#include "selftests/verbs/api/fixture.h"

#define LARGEST (1ULL << 31)
#define MARK_STRIDE (1000003 * sizeof(uint64_t))
#define PATIENCE_FOR_LARGEST_MS 300000

static void transfer(struct side *side, struct ibv_send_wr wr)
{
	assert_ok(ibv_req_notify_cq(side->cq, 0));
	post(side->qp, wr);
	assert_true(is_readable(side->channel->fd, PATIENCE_FOR_LARGEST_MS));
	expect_completion(side->cq, IBV_WC_SUCCESS);
}

/* The source is mostly untouched zeros, which cost no memory; the target starts with none. */
static void two_gib_arrive_whole_and_one_byte_more_is_refused(void **state)
{
	struct fixture *f = connect_pair(*state);
	char *from = map_pages(LARGEST), *to = map_pages(LARGEST);
	struct ibv_sge sges[2] = { sge_of(register_memory(f->pd, from, LARGEST, 0), LARGEST),
				   sge_of(f->a.mr, 1) };
	struct ibv_send_wr *bad, wr = request(IBV_WR_SEND, sges, NULL);

	for (uint64_t at = 0; at < LARGEST; at += MARK_STRIDE)
		memcpy(from + at, &(uint64_t){ ~at }, sizeof(at));
	from[LARGEST - 1] = 1;
	post_receive(f->b.qp, sge_of(register_memory(f->pd, to, LARGEST, ALL_ACCESS), LARGEST), 0);
	memset(to, 0xff, LARGEST);
	transfer(&f->a, wr);
	assert_int_equal(expect_completion(f->b.cq, IBV_WC_SUCCESS).byte_len, LARGEST);
	assert_ok(memcmp(from, to, LARGEST));

	wr.num_sge = 2;
	assert_int_equal(ibv_post_send(f->a.qp, &wr, &bad), EINVAL);
	munmap(from, LARGEST);
	munmap(to, LARGEST);
}

int test_huge(void)
{
	const struct CMUnitTest tests[] = {
		TEST(two_gib_arrive_whole_and_one_byte_more_is_refused),
	};

	return cmocka_run_group_tests_name("huge", tests, NULL, NULL);
}
