// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What a user other than root cannot do. */
#include "selftests/cm/api/rig.h"
#include "xroce/ctl_cm.h"

static uint32_t foreign_qpn;

static void another_users_qpn_cannot_be_offered(void **state)
{
	struct rdma_cm_id *id = routed_to(OWN4, listener_on(OWN4, RDMA_PS_TCP, 0));

	assert_ok(rdma_connect(id, &(struct rdma_conn_param){ .qp_num = foreign_qpn }));
	assert_int_equal(expect(clients, EVENT(CONNECT_ERROR))->status, -EPERM);
	assert_false(has_event(servers, 0));
}

/* One destination has ports for only so many. */
static struct rdma_cm_id *resolving(unsigned int number)
{
	struct sockaddr_in to = { AF_INET, htons(1 + number % 64), { htonl(INADDR_LOOPBACK) } };
	struct rdma_cm_id *id = new_id(clients, RDMA_PS_TCP);

	assert_ok(rdma_resolve_addr(id, NULL, (struct sockaddr *)&to, 60000));
	return id;
}

static void ids_stop_at_the_quota(void **state)
{
	struct rdma_cm_id *last = NULL;

	for (unsigned int i = 0; i < XR_CM_IDS_PER_USER; i++)
		last = resolving(i);
	for (unsigned int i = 0; i < XR_CM_IDS_PER_USER; i++)
		expect(clients, EVENT(ADDR_RESOLVED));
	resolving(0);
	assert_int_equal(expect(clients, EVENT(ADDR_ERROR))->status, -EDQUOT);
	assert_errno(rdma_bind_addr(new_id(servers, RDMA_PS_TCP), address(OWN4, 0)), EDQUOT);
	assert_ok(rdma_destroy_id(last));
	resolving(0);
	expect(clients, EVENT(ADDR_RESOLVED));
}

int run_user_tests(uint32_t qpn)
{
	const struct CMUnitTest users[] = {
		RIG_TEST(another_users_qpn_cannot_be_offered),
		RIG_TEST(ids_stop_at_the_quota),
	};

	foreign_qpn = qpn;
	return cmocka_run_group_tests(users, NULL, NULL);
}
