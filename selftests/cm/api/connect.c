// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What connections carry, and what they do to their QPs. */
#include "selftests/cm/api/rig.h"

static char pattern[255];

static struct rdma_cm_id *routed(enum rdma_port_space space)
{
	return routed_to(OWN4, listener_on(OWN4, space, 0));
}

static struct rdma_conn_param *with_private(uint8_t len)
{
	static struct rdma_conn_param param;

	for (size_t i = 0; i < sizeof(pattern); i++)
		pattern[i] = (char)(i + len);
	param = (struct rdma_conn_param){ .private_data = pattern, .private_data_len = len };
	return &param;
}

static void assert_private(const struct rdma_cm_event *event, uint8_t len)
{
	assert_int_equal(event->param.conn.private_data_len, len);
	assert_memory_equal(event->param.conn.private_data, pattern, len);
}

static struct rdma_cm_id *request_with_private(struct rdma_cm_id *active, uint8_t room)
{
	const struct rdma_cm_event *event;

	give_qp(active, active->qp_type);
	assert_errno(rdma_connect(active, with_private(room + 1)), EINVAL);
	assert_ok(rdma_connect(active, with_private(room)));
	event = expect(servers, EVENT(CONNECT_REQUEST));
	assert_private(event, room);
	give_qp(event->id, active->qp_type);
	return event->id;
}

static void private_data_fills_a_request_and_a_reply(void **state)
{
	struct rdma_cm_id *passive = request_with_private(routed(RDMA_PS_IB), 56);

	assert_errno(rdma_accept(passive, with_private(197)), EINVAL);
	assert_ok(rdma_accept(passive, with_private(196)));
	assert_private(expect(clients, EVENT(ESTABLISHED)), 196);
}

static void a_rejection_carries_data_and_fails_the_qp(void **state)
{
	struct rdma_cm_id *active = routed(RDMA_PS_TCP),
			  *passive = request_with_private(active, 56);
	const struct rdma_cm_event *event;

	assert_errno(rdma_reject(passive, pattern, 149), EINVAL);
	assert_ok(rdma_reject(passive, pattern, 148));
	event = expect(clients, EVENT(REJECTED));
	assert_int_equal(event->status, 28);
	assert_private(event, 148);
	assert_int_equal(qp_attr(active).qp_state, IBV_QPS_ERR);
}

static void a_datagram_service_is_resolved(void **state)
{
	struct rdma_cm_id *active = routed(RDMA_PS_UDP),
			  *passive = request_with_private(active, 180);
	const struct rdma_cm_event *event;
	struct ibv_ah_attr av;

	assert_ok(rdma_accept(passive, with_private(136)));
	event = expect(clients, EVENT(ESTABLISHED));
	assert_private(event, 136);
	assert_int_equal(event->param.ud.qp_num, passive->qp->qp_num);
	assert_int_equal(event->param.ud.qkey, RDMA_UDP_QKEY);
	av = event->param.ud.ah_attr;
	assert_non_null(ibv_create_ah(active->pd, &av));

	assert_ok(rdma_reject(request_with_private(routed(RDMA_PS_UDP), 180), pattern, 136));
	event = expect(clients, EVENT(UNREACHABLE));
	assert_int_equal(event->status, 2);
	assert_private(event, 136);
}

static void each_qp_gets_what_the_other_end_asked(void **state)
{
	struct rdma_conn_param request = { .responder_resources = 2,
					   .initiator_depth = 3,
					   .retry_count = 4,
					   .rnr_retry_count = 7 };
	struct rdma_conn_param reply = { .responder_resources = 3,
					 .initiator_depth = 1,
					 .rnr_retry_count = 5 };
	struct rdma_cm_id *id = routed(RDMA_PS_TCP);
	struct ibv_qp_attr passive = qp_attr(join(id, &request, &reply)), active = qp_attr(id);

	assert_int_equal(active.max_rd_atomic, 3);
	assert_int_equal(passive.max_dest_rd_atomic, 3);
	assert_int_equal(passive.max_rd_atomic, 1);
	assert_int_equal(active.max_dest_rd_atomic, 1);
	assert_int_equal(passive.retry_cnt, 4);
	assert_int_equal(active.timeout, 17);
	/* Only the QP whose peer retries for ever may ask it to come back soon. */
	assert_int_equal(passive.rnr_retry, 7);
	assert_int_equal(active.min_rnr_timer, 12);
	assert_int_equal(active.rnr_retry, 5);
	assert_int_equal(passive.min_rnr_timer, 0);
}

static void a_disconnection_ends_with_timewait(void **state)
{
	struct rdma_cm_id *active = routed(RDMA_PS_TCP), *passive;

	assert_errno(rdma_disconnect(new_id(clients, RDMA_PS_TCP)), EINVAL);
	passive = join(active, NULL, NULL);
	assert_errno(rdma_notify(passive, IBV_EVENT_COMM_EST), EISCONN);
	assert_ok(rdma_disconnect(passive));
	assert_int_equal(qp_attr(passive).qp_state, IBV_QPS_ERR);
	expect(clients, EVENT(DISCONNECTED));
	assert_ok(rdma_disconnect(active));
	expect(servers, EVENT(DISCONNECTED));
	expect(servers, EVENT(TIMEWAIT_EXIT));
	expect(clients, EVENT(TIMEWAIT_EXIT));
	assert_ok(rdma_disconnect(active));
}

static void a_program_can_manage_its_own_qp(void **state)
{
	struct ibv_ece ece = { .vendor_id = 0xa1b2c3, .options = 0x11223344 }, heard;
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_RTR };
	struct rdma_cm_id *active = routed(RDMA_PS_TCP), *passive;
	int mask;

	assert_errno(rdma_init_qp_attr(active, &attr, &mask), EINVAL);
	assert_errno(rdma_connect(active, NULL), EINVAL);
	assert_errno(rdma_connect(active, &(struct rdma_conn_param){ .initiator_depth = 200 }),
		     EINVAL);
	assert_ok(rdma_set_local_ece(active, &ece));
	assert_ok(rdma_connect(active, &(struct rdma_conn_param){ .qp_num = 0x123 }));
	passive = expect(servers, EVENT(CONNECT_REQUEST))->id;
	assert_ok(rdma_get_remote_ece(passive, &heard));
	assert_memory_equal(&heard, &ece, sizeof(ece));
	assert_ok(rdma_accept(passive, &(struct rdma_conn_param){ .qp_num = 0x456 }));
	expect(clients, EVENT(CONNECT_RESPONSE));
	assert_ok(rdma_init_qp_attr(active, &attr, &mask));
	assert_int_equal(attr.dest_qp_num, 0x456);
	assert_false(has_event(servers, 0));
	assert_ok(rdma_notify(passive, IBV_EVENT_COMM_EST));
	expect(servers, EVENT(ESTABLISHED));
	assert_ok(rdma_establish(active));
	assert_errno(rdma_establish(active), EINVAL);
}

static void a_qp_takes_the_srq_of_its_id(void **state)
{
	struct ibv_srq_init_attr attr = { .attr = { .max_wr = 8, .max_sge = 1 } };
	struct rdma_cm_id *active = routed(RDMA_PS_TCP);

	assert_ok(rdma_create_srq(active, NULL, &attr));
	assert_carries_data(join(active, NULL, NULL), active);
	assert_ptr_equal(active->qp->srq, active->srq);
	rdma_destroy_ep(active);
	expect(servers, EVENT(DISCONNECTED));
}

static void uc_qps_connect(void **state)
{
	struct rdma_cm_id *active = routed(RDMA_PS_IB), *passive;

	give_qp(active, IBV_QPT_UC);
	passive = join(active, NULL, NULL);
	assert_int_equal(passive->qp->qp_type, IBV_QPT_UC);
	assert_carries_data(active, passive);
}

int run_connect_tests(void)
{
	const struct CMUnitTest connections[] = {
		RIG_TEST(private_data_fills_a_request_and_a_reply),
		RIG_TEST(a_rejection_carries_data_and_fails_the_qp),
		RIG_TEST(a_datagram_service_is_resolved),
		RIG_TEST(each_qp_gets_what_the_other_end_asked),
		RIG_TEST(a_disconnection_ends_with_timewait),
		RIG_TEST(a_program_can_manage_its_own_qp),
		RIG_TEST(a_qp_takes_the_srq_of_its_id),
		RIG_TEST(uc_qps_connect),
	};

	return cmocka_run_group_tests(connections, NULL, NULL);
}
