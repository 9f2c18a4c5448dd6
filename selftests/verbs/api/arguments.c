// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What is out of range fails at the call, and changes nothing. */
#include "selftests/verbs/api/fixture.h"

static struct ibv_device_attr limits_of(struct fixture *f)
{
	struct ibv_device_attr device;

	assert_ok(ibv_query_device(f->context, &device));
	return device;
}

static void a_qp_can_be_as_large_as_advertised_and_no_larger(void **state)
{
	struct fixture *f = *state;
	uint32_t wrs = limits_of(f).max_qp_wr, sges = limits_of(f).max_sge;
	const struct ibv_qp_cap too_large[] = {
		{ wrs + 1, 1, 1, 1 },  { 1, wrs + 1, 1, 1 },	{ 1, 1, sges + 1, 1 },
		{ 1, 1, 1, sges + 1 }, { 1, 1, 1, 1, 1 << 20 },
	};
	struct ibv_qp_init_attr init = { NULL, f->a.cq, f->a.cq, .qp_type = IBV_QPT_RC };

	for (size_t i = 0; i < ARRAY_SIZE(too_large); i++) {
		init.cap = too_large[i];
		assert_refused(ibv_create_qp(f->pd, &init), EINVAL);
	}
	init.cap = (struct ibv_qp_cap){ wrs, wrs, sges, sges };
	assert_non_null(ibv_create_qp(f->pd, &init));
}

static void other_objects_check_their_arguments(void **state)
{
	struct fixture *f = *state;
	struct ibv_srq_init_attr srq = { .attr = { limits_of(f).max_srq_wr + 1, 1 } };
	struct ibv_qp_init_attr qp = { NULL, f->a.cq, NULL, NULL, f->init.cap, IBV_QPT_RC };

	assert_refused(ibv_create_cq(f->context, 0, NULL, NULL, 0), EINVAL);
	assert_refused(ibv_create_cq(f->context, limits_of(f).max_cqe + 1, NULL, NULL, 0), EINVAL);
	assert_refused(ibv_create_cq(f->context, 1, NULL, NULL, -1), EINVAL);
	assert_refused(ibv_create_srq(f->pd, &srq), EINVAL);
	assert_refused(ibv_create_qp(f->pd, &qp), EINVAL);
	assert_refused(ibv_alloc_mw(f->pd, 3), EINVAL);
	assert_refused(ibv_reg_mr(f->pd, f->a.buffer, 8, IBV_ACCESS_REMOTE_WRITE), EINVAL);
	assert_refused(ibv_reg_mr(f->pd, f->a.buffer, SIZE_MAX, 0), EINVAL);
	assert_ok(ibv_destroy_cq(f->a.cq));
}

static void objects_of_two_contexts_do_not_mix(void **state)
{
	struct fixture *f = *state;
	struct ibv_context *other = open_device();
	struct ibv_qp_init_attr qp = { NULL, f->a.cq, f->a.cq, NULL, f->init.cap, IBV_QPT_RC };

	assert_refused(ibv_create_qp(ibv_alloc_pd(other), &qp), EINVAL);
	assert_refused(ibv_create_cq(other, 1, NULL, f->a.channel, 0), EINVAL);
	assert_ok(ibv_close_device(other));
}

static void queries_check_the_port_and_the_index(void **state)
{
	struct fixture *f = *state;
	struct ibv_gid_entry entry;
	struct ibv_port_attr port;
	union ibv_gid gid;
	__be16 pkey;

	assert_int_equal(ibv_query_port(f->context, 2, &port), EINVAL);
	assert_ok(ibv_query_port(f->context, 1, &port));
	assert_int_equal(ibv_query_gid(f->context, 1, port.gid_tbl_len, &gid), -1);
	assert_int_equal(ibv_query_gid(f->context, 1, -1, &gid), -1);
	assert_ok(ibv_query_gid(f->context, 1, port.gid_tbl_len - 1, &gid));
	assert_memory_equal(&gid, &(union ibv_gid){ 0 }, sizeof(gid));
	assert_int_equal(ibv_query_gid_ex(f->context, 1, port.gid_tbl_len - 1, &entry, 0), ENODATA);
	assert_int_equal(ibv_query_gid_table(f->context, &entry, 1, 0), -EINVAL);
	assert_int_equal(ibv_query_pkey(f->context, 1, 1, &pkey), -1);
}

static void what_is_not_implemented_says_so(void **state)
{
	struct fixture *f = connect_pair(*state);
	struct ibv_qp_init_attr xrc = { NULL, f->a.cq, .qp_type = IBV_QPT_XRC_SEND };
	struct ibv_cq_init_attr_ex cq = { .cqe = 1, .wc_flags = IBV_WC_EX_WITH_TM_INFO };

	assert_refused(ibv_create_qp(f->pd, &xrc), EOPNOTSUPP);
	assert_refused(ibv_create_cq_ex(f->context, &cq), EOPNOTSUPP);
	assert_refused(ibv_alloc_dm(f->context, &(struct ibv_alloc_dm_attr){ 8 }), EOPNOTSUPP);
	assert_refused(ibv_reg_dmabuf_mr(f->pd, 0, 8, 0, -1, 0), EOPNOTSUPP);
	assert_refused(ibv_import_pd(f->context, 0), EOPNOTSUPP);
	assert_int_equal(ibv_query_ece(f->a.qp, &(struct ibv_ece){ 0 }), EOPNOTSUPP);
}

static void a_transition_needs_its_attributes_and_takes_no_others(void **state)
{
	struct fixture *f = *state;
	int required = IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS;

	create_qp(f, &f->a);
	assert_int_equal(step_qp(f, f->a.qp, IBV_QPS_RTR, 2), EINVAL);
	f->attr.qp_state = IBV_QPS_INIT;
	assert_int_equal(ibv_modify_qp(f->a.qp, &f->attr, required & ~IBV_QP_PORT), EINVAL);
	assert_int_equal(ibv_modify_qp(f->a.qp, &f->attr, required | IBV_QP_SQ_PSN), EINVAL);
	assert_int_equal(state_of(f->a.qp), IBV_QPS_RESET);
	assert_ok(ibv_modify_qp(f->a.qp, &f->attr, required));
}

#define assert_step_refuses(to, field, value)                                  \
	do {                                                                   \
		struct fixture changed = *f;                                   \
                                                                               \
		changed.attr.field = value;                                    \
		assert_int_equal(step_qp(&changed, f->a.qp, to, qpn), EINVAL); \
		assert_int_equal(state_of(f->a.qp), (to)-1);                   \
	} while (0)

/* The script that runs this also looks for what stderr says of the MTU and of the LID. */
static void an_attribute_out_of_range_leaves_the_qp_as_it_was(void **state)
{
	struct fixture *f = *state;
	uint32_t qpn;

	create_qp(f, &f->a);
	qpn = f->a.qp->qp_num;
	assert_step_refuses(IBV_QPS_INIT, port_num, 2);
	assert_step_refuses(IBV_QPS_INIT, pkey_index, 1);
	assert_ok(step_qp(f, f->a.qp, IBV_QPS_INIT, qpn));
	assert_step_refuses(IBV_QPS_RTR, path_mtu, IBV_MTU_2048);
	assert_step_refuses(IBV_QPS_RTR, path_mtu, 0);
	assert_step_refuses(IBV_QPS_RTR, ah_attr.is_global, 0);
	assert_step_refuses(IBV_QPS_RTR, ah_attr.grh.sgid_index, 200);
	assert_step_refuses(IBV_QPS_RTR, min_rnr_timer, 32);
	assert_step_refuses(IBV_QPS_RTR, max_dest_rd_atomic, limits_of(f).max_qp_rd_atom + 1);
	assert_ok(step_qp(f, f->a.qp, IBV_QPS_RTR, qpn));
	assert_step_refuses(IBV_QPS_RTS, timeout, 32);
	assert_step_refuses(IBV_QPS_RTS, retry_cnt, 8);
	assert_step_refuses(IBV_QPS_RTS, rnr_retry, 8);
	assert_ok(step_qp(f, f->a.qp, IBV_QPS_RTS, qpn));
}

static void assert_post_fails(struct ibv_qp *qp, struct ibv_send_wr wr, int error)
{
	struct ibv_send_wr *bad = NULL;

	assert_int_equal(ibv_post_send(qp, &wr, &bad), error);
	assert_ptr_equal(bad, &wr);
}

static void a_malformed_request_is_not_posted(void **state)
{
	struct fixture *f = connect_pair(*state);
	struct ibv_sge sge = sge_of(f->a.mr, 2000);
	struct ibv_send_wr wr = request(IBV_WR_SEND, &sge, NULL);

	wr.send_flags |= IBV_SEND_INLINE;
	assert_post_fails(f->a.qp, wr, EINVAL);
	wr = request(IBV_WR_SEND, &sge, NULL);
	wr.num_sge = 1000;
	assert_post_fails(f->a.qp, wr, EINVAL);
	assert_post_fails(f->a.qp, request(IBV_WR_TSO, &sge, NULL), EINVAL);
	assert_post_fails(f->a.qp, request(1000, &sge, NULL), EINVAL);
	exchange(f);

	create_qp(f, &f->a);
	assert_post_fails(f->a.qp, request(IBV_WR_SEND, &sge, NULL), EINVAL);
	f->init.qp_type = IBV_QPT_UC;
	assert_post_fails(connect_pair(f)->a.qp, request(IBV_WR_RDMA_READ, &sge, f->b.mr), EINVAL);
	f->init.qp_type = IBV_QPT_UD;
	assert_post_fails(connect_pair(f)->a.qp, request(IBV_WR_SEND, NULL, NULL), EINVAL);
}

static void a_list_is_posted_up_to_its_first_bad_request(void **state)
{
	struct fixture *f = connect_pair(*state);
	struct ibv_send_wr *bad, first = request(IBV_WR_RDMA_WRITE, NULL, NULL);
	struct ibv_send_wr second = request(IBV_WR_TSO, NULL, NULL);

	first.next = &second;
	assert_int_equal(ibv_post_send(f->a.qp, &first, &bad), EINVAL);
	assert_ptr_equal(bad, &second);
	expect_completion(f->a.cq, IBV_WC_SUCCESS);
	expect_no_completion(f->a.cq);
}

static void a_full_queue_is_enomem(void **state)
{
	struct fixture *f = connect_pair(*state);
	struct ibv_recv_wr *bad, receive = { 0 };
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	assert_ok(ibv_query_qp(f->a.qp, &attr, IBV_QP_CAP, &init));
	for (uint32_t i = 0; i < init.cap.max_send_wr; i++)
		post_simple(f, IBV_WR_SEND, 8);
	assert_post_fails(f->a.qp, request(IBV_WR_SEND, NULL, NULL), ENOMEM);
	for (uint32_t i = 0; i < init.cap.max_recv_wr; i++)
		assert_ok(ibv_post_recv(f->a.qp, &receive, &bad));
	assert_int_equal(ibv_post_recv(f->a.qp, &receive, &bad), ENOMEM);
}

int test_arguments(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_qp_can_be_as_large_as_advertised_and_no_larger),
		TEST(other_objects_check_their_arguments),
		TEST(objects_of_two_contexts_do_not_mix),
		TEST(queries_check_the_port_and_the_index),
		TEST(what_is_not_implemented_says_so),
		TEST(a_transition_needs_its_attributes_and_takes_no_others),
		TEST(an_attribute_out_of_range_leaves_the_qp_as_it_was),
		TEST(a_malformed_request_is_not_posted),
		TEST(a_list_is_posted_up_to_its_first_bad_request),
		TEST(a_full_queue_is_enomem),
	};

	return cmocka_run_group_tests_name("arguments", tests, NULL, NULL);
}
