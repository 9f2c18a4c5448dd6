// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The multicast calls of librdmacm and libibverbs, as root on the host a of topology_pair. */
#include <errno.h>
#include <poll.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "selftests/mcast/rig.h"

#include <cmocka.h>

#define LOCAL "192.0.2.1"
#define FULL RDMA_MC_JOIN_FLAG_FULLMEMBER
#define SEND_ONLY RDMA_MC_JOIN_FLAG_SENDONLY_FULLMEMBER

/* The first line that a fixed command prints. */
static const char *shell(const char *command)
{
	static char line[128];
	FILE *pipe = popen(command, "r"); /* NOLINT(cert-env33-c) */

	assert_non_null(pipe);
	if (!fgets(line, sizeof(line), pipe))
		line[0] = '\0';
	assert_int_equal(pclose(pipe), 0);
	line[strcspn(line, "\n")] = '\0';
	return line;
}

/* For each group: the four counts, and the processes attached. */
#define assert_groups(expected)                                                                 \
	assert_string_equal(shell("rdmactl -j mcast show | jq -c 'map(.counts[], .attached)'"), \
			    expected)
#define queries() \
	strtol(shell("rdmactl -j stat show | jq '.[0].counters.sa_class_port_info'"), NULL, 0)

static void destroy(struct endpoint *endpoint)
{
	assert_int_equal(ibv_dereg_mr(endpoint->mr), 0);
	rdma_destroy_ep(endpoint->id);
	free(endpoint->slots);
}

/* Send one message, and return how many copies come back. */
static int echoes(const struct endpoint *from, struct ibv_ah *ah, const struct endpoint *to)
{
	struct ibv_wc wcs[4];

	rig_send(from, ah, 8);
	usleep(50000);
	return ibv_poll_cq(to->id->recv_cq, 4, wcs);
}

static void the_event_has_what_a_sender_needs(void **state)
{
	struct rdma_cm_id *id = rig_bind(LOCAL, NULL);
	union ibv_gid gid = rig_gid("239.1.1.1", 0);
	struct rdma_ud_param *ud;
	uint8_t tos = 0x68;

	assert_int_equal(rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &tos, 1), 0);
	assert_int_equal(rdma_join_multicast(id, ADDRESS("239.1.1.1"), &tos), 0);
	ud = &id->event->param.ud;
	assert_int_equal(id->event->event, RDMA_CM_EVENT_MULTICAST_JOIN);
	assert_ptr_equal(ud->private_data, &tos);
	assert_int_equal(ud->qp_num, 0xffffff);
	assert_int_equal(ud->qkey, RDMA_UDP_QKEY);
	assert_memory_equal(&ud->ah_attr.grh.dgid, &gid, sizeof(gid));
	assert_int_equal(ud->ah_attr.grh.traffic_class, tos);
	assert_int_equal(ud->ah_attr.grh.hop_limit, 64);
	assert_int_equal(ud->ah_attr.static_rate, 0);
	assert_groups("[1,0,0,0,0]");
	rdma_destroy_id(id);
	assert_groups("[]");
}

static void bad_joins_are_einval(void **state)
{
	struct rdma_cm_id *id = rig_bind(LOCAL, NULL), *idle, *stream;
	struct rdma_cm_join_mc_attr_ex attr = { RDMA_CM_JOIN_MC_ATTR_ADDRESS, FULL,
						ADDRESS("239.1.1.1") };

	assert_int_equal(rig_join(id, ADDRESS("192.0.2.2"), FULL), EINVAL);
	assert_int_equal(rig_join(id, ADDRESS("0.0.0.0"), FULL), EINVAL);
	assert_int_equal(rig_join(id, ADDRESS("240.0.0.1"), FULL), EINVAL);
	assert_int_equal(rig_join(id, ADDRESS("ff05::1"), FULL), EINVAL);
	assert_int_equal(rig_join(id, NULL, FULL), EINVAL);
	assert_int_equal(rig_join(id, attr.addr, RDMA_MC_JOIN_FLAG_RESERVED), EINVAL);
	assert_true(rdma_join_multicast_ex(id, &attr, NULL) && errno == EINVAL);
	assert_true(rdma_leave_multicast(id, attr.addr) && errno == EADDRNOTAVAIL);

	assert_int_equal(rdma_create_id(NULL, &idle, NULL, RDMA_PS_UDP), 0);
	assert_int_equal(rig_join(idle, attr.addr, FULL), EINVAL);
	assert_int_equal(rdma_create_id(NULL, &stream, NULL, RDMA_PS_TCP), 0);
	assert_int_equal(rdma_bind_addr(stream, ADDRESS(LOCAL)), 0);
	assert_int_equal(rig_join(stream, attr.addr, FULL), EINVAL);
	assert_groups("[]");
	rdma_destroy_id(stream);
	rdma_destroy_id(idle);
	rdma_destroy_id(id);
}

static void bad_attachments_and_address_handles_are_einval(void **state)
{
	struct endpoint ud = rig_endpoint(LOCAL, NULL);
	struct ibv_qp_init_attr init = { .send_cq = ud.id->send_cq,
					 .recv_cq = ud.id->send_cq,
					 .qp_type = IBV_QPT_RC };
	struct ibv_qp *rc = ibv_create_qp(ud.id->pd, &init);
	union ibv_gid group = rig_gid("239.1.1.1", 0), host = rig_gid("2001:db8::2", 0);
	struct ibv_ah_attr mixed = { .grh.dgid = rig_gid("ff05::1", 0),
				     .is_global = true,
				     .port_num = 1 };

	assert_int_equal(ibv_attach_mcast(rc, &group, 0), EINVAL);
	assert_int_equal(ibv_attach_mcast(ud.id->qp, &host, 0), EINVAL);
	assert_int_equal(ibv_attach_mcast(ud.id->qp, &(union ibv_gid){}, 0), EINVAL);
	assert_int_equal(ibv_detach_mcast(ud.id->qp, &group, 0), EINVAL);
	assert_true(!ibv_create_ah(ud.id->pd, &mixed) && errno == EINVAL);
	assert_groups("[]");
	assert_int_equal(ibv_destroy_qp(rc), 0);
	destroy(&ud);
}

static void an_attach_is_a_full_member_and_twice_is_once(void **state)
{
	struct endpoint sender = rig_endpoint(LOCAL, NULL), taker = rig_endpoint(LOCAL, NULL);
	union ibv_gid gid = rig_gid("239.1.1.1", 0);
	struct ibv_ah *ah;

	assert_int_equal(ibv_attach_mcast(taker.id->qp, &gid, 0xc001), 0);
	assert_int_equal(ibv_attach_mcast(taker.id->qp, &gid, 0xc001), 0);
	assert_groups("[1,0,0,0,1]");
	assert_int_equal(ibv_destroy_qp(taker.id->qp), EBUSY);

	assert_int_equal(rig_join(sender.id, ADDRESS("239.1.1.1"), SEND_ONLY), 0);
	ah = ibv_create_ah(sender.id->pd, &sender.id->event->param.ud.ah_attr);
	assert_int_equal(echoes(&sender, ah, &taker), 1);
	assert_int_equal(echoes(&sender, ah, &sender), 0);
	assert_int_equal(ibv_poll_cq(taker.id->recv_cq, 1, &(struct ibv_wc){}), 1);

	assert_int_equal(ibv_detach_mcast(taker.id->qp, &gid, 0xc001), 0);
	assert_int_equal(ibv_detach_mcast(taker.id->qp, &gid, 0xc001), EINVAL);
	assert_groups("[0,0,0,1,0]");
	assert_int_equal(echoes(&sender, ah, &taker), 0);
	ibv_destroy_ah(ah);
	destroy(&sender);
	destroy(&taker);
	assert_groups("[]");
}

static void a_leave_gives_up_only_its_own(void **state)
{
	struct endpoint one = rig_endpoint(LOCAL, NULL), two = rig_endpoint(LOCAL, NULL);
	struct ibv_ah *ah;

	assert_int_equal(rig_join(one.id, ADDRESS("239.1.1.1"), FULL), 0);
	assert_int_equal(rig_join(two.id, ADDRESS("239.1.1.1"), FULL), 0);
	ah = ibv_create_ah(one.id->pd, &one.id->event->param.ud.ah_attr);
	assert_groups("[2,0,0,0,1]");
	assert_int_equal(rdma_leave_multicast(one.id, ADDRESS("239.1.1.1")), 0);
	assert_true(rdma_leave_multicast(one.id, ADDRESS("239.1.1.1")) && errno == EADDRNOTAVAIL);
	assert_groups("[1,0,0,0,1]");
	assert_int_equal(echoes(&one, ah, &two), 1);
	assert_int_equal(echoes(&one, ah, &one), 0);
	ibv_destroy_ah(ah);
	destroy(&one);
	destroy(&two);
	assert_groups("[]");
}

static void a_leave_takes_back_an_event_that_waits(void **state)
{
	struct rdma_event_channel *channel = rdma_create_event_channel();
	struct pollfd ready = { .fd = channel->fd, .events = POLLIN };
	struct rdma_cm_id *id = rig_bind(LOCAL, channel);

	assert_int_equal(rig_join(id, ADDRESS("239.1.1.1"), FULL), 0);
	assert_int_equal(poll(&ready, 1, 0), 1);
	assert_int_equal(rdma_leave_multicast(id, ADDRESS("239.1.1.1")), 0);
	assert_int_equal(poll(&ready, 1, 0), 0);
	rdma_destroy_id(id);
	rdma_destroy_event_channel(channel);
}

static void a_child_cannot_leave_for_its_parent(void **state)
{
	struct endpoint endpoint = rig_endpoint(LOCAL, NULL);
	pid_t child;
	int status;

	assert_int_equal(rig_join(endpoint.id, ADDRESS("239.1.1.1"), FULL), 0);
	child = fork();
	if (!child) {
		rdma_destroy_ep(endpoint.id);
		_exit(0);
	}
	assert_true(waitpid(child, &status, 0) == child && !status);
	assert_groups("[1,0,0,0,1]");
	destroy(&endpoint);
}

static void closing_a_context_detaches_its_qps(void **state)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_context *context = ibv_open_device(devices[0]);
	struct ibv_cq *cq = ibv_create_cq(context, 1, NULL, NULL, 0);
	struct ibv_qp_init_attr init = { .send_cq = cq, .recv_cq = cq, .qp_type = IBV_QPT_UD };
	union ibv_gid gid = rig_gid("ff05::7", 0);

	assert_int_equal(ibv_attach_mcast(ibv_create_qp(ibv_alloc_pd(context), &init), &gid, 0), 0);
	assert_groups("[1,0,0,0,1]");
	assert_int_equal(ibv_close_device(context), 0);
	assert_groups("[]");
	ibv_free_device_list(devices);
}

/* An address that comes or goes is a change to the port. */
static void change_port(struct ibv_context *context, const char *command)
{
	struct ibv_async_event event;

	shell(command);
	assert_int_equal(ibv_get_async_event(context, &event), 0);
	assert_int_equal(event.event_type, IBV_EVENT_GID_CHANGE);
	ibv_ack_async_event(&event);
}

/* The next IPv4 address takes over GID index 0. */
static void an_id_does_not_join_from_the_address_that_replaced_its_own(void **state)
{
	struct rdma_cm_id *id = rig_bind(LOCAL, NULL);

	change_port(id->verbs, "ip address del " LOCAL "/24 dev eth0");
	change_port(id->verbs, "ip address add 192.0.2.79/24 dev eth0");
	assert_int_equal(rig_join(id, ADDRESS("239.1.1.1"), FULL), EADDRNOTAVAIL);
	change_port(id->verbs, "ip address del 192.0.2.79/24 dev eth0");
	change_port(id->verbs, "ip address add " LOCAL "/24 dev eth0");
	rdma_destroy_id(id);
}

static void attaching_again_revives_a_group_that_has_ended(void **state)
{
	struct endpoint taker = rig_endpoint(LOCAL, NULL);
	union ibv_gid gid = rig_gid("239.1.1.1", 0), port = rig_gid(LOCAL, 0);
	struct umad_sa_mcmember_record record = { .scope_state =
							  UMAD_SA_MCM_JOIN_STATE_NON_MEMBER };
	const uint64_t mask = UMAD_SA_MCM_COMP_MASK_MGID | UMAD_SA_MCM_COMP_MASK_PORT_GID |
			      UMAD_SA_MCM_COMP_MASK_JOIN_STATE;
	struct sa sa = sa_open();

	memcpy(record.mgid, &gid, sizeof(gid));
	memcpy(record.portgid, &port, sizeof(port));
	shell("rdmactl mcast join 239.1.1.1");
	assert_int_equal(sa_call(&sa, sa_request(UMAD_METHOD_SET, UMAD_SA_ATTR_MCMEMBER_REC, mask,
						 &record, sizeof(record))),
			 0);
	assert_int_equal(ibv_attach_mcast(taker.id->qp, &gid, 0), 0);
	assert_groups("[1,1,0,0,1]");
	shell("rdmactl mcast leave 239.1.1.1");
	assert_groups("[]");

	/* Events come in order, so with this one the process has heard of the group's end. */
	change_port(taker.id->verbs, "ip address add 192.0.2.78/24 dev eth0");
	change_port(taker.id->verbs, "ip address del 192.0.2.78/24 dev eth0");
	assert_int_equal(ibv_attach_mcast(taker.id->qp, &gid, 0), 0);
	assert_groups("[1,0,0,0,1]");
	assert_int_equal(ibv_detach_mcast(taker.id->qp, &gid, 0), 0);
	assert_groups("[]");
	sa_close(&sa);
	destroy(&taker);
}

static void send_only_full_goes_by_the_cached_class_port_info(void **state)
{
	struct rdma_cm_id *id = rig_bind(LOCAL, NULL);
	long before;

	shell("rdmactl sa set sendonly-full off");
	change_port(id->verbs, "ip address add 192.0.2.77/24 dev eth0");
	before = queries();
	assert_int_equal(rig_join(id, ADDRESS("239.1.1.1"), SEND_ONLY), EOPNOTSUPP);
	assert_int_equal(rig_join(id, ADDRESS("239.1.1.1"), FULL), 0);

	shell("rdmactl sa set sendonly-full on");
	assert_int_equal(rig_join(id, ADDRESS("239.1.1.1"), SEND_ONLY), EOPNOTSUPP);
	assert_int_equal(queries(), before + 1);

	change_port(id->verbs, "ip address del 192.0.2.77/24 dev eth0");
	assert_int_equal(rig_join(id, ADDRESS("239.1.1.1"), SEND_ONLY), 0);
	assert_int_equal(rig_join(id, ADDRESS("239.1.1.1"), SEND_ONLY), 0);
	assert_int_equal(queries(), before + 2);
	assert_groups("[1,0,0,2,0]");
	rdma_destroy_id(id);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_event_has_what_a_sender_needs),
		cmocka_unit_test(bad_joins_are_einval),
		cmocka_unit_test(bad_attachments_and_address_handles_are_einval),
		cmocka_unit_test(an_attach_is_a_full_member_and_twice_is_once),
		cmocka_unit_test(a_leave_gives_up_only_its_own),
		cmocka_unit_test(a_leave_takes_back_an_event_that_waits),
		cmocka_unit_test(a_child_cannot_leave_for_its_parent),
		cmocka_unit_test(closing_a_context_detaches_its_qps),
		cmocka_unit_test(attaching_again_revives_a_group_that_has_ended),
		cmocka_unit_test(send_only_full_goes_by_the_cached_class_port_info),
		cmocka_unit_test(an_id_does_not_join_from_the_address_that_replaced_its_own),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
