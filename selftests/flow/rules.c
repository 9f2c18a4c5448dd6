// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The flow verbs, on one device with an MTU of 1500: what a raw QP sends meets its own rules.
 * Frames arrive in order, so a later one shows that an earlier one is not going to.
 */
#include <errno.h>
#include <linux/if_ether.h>
#include <netinet/in.h>
#include <setjmp.h>
#include <stdarg.h>
#include <sys/wait.h>
#include <unistd.h>

#include "selftests/flow/endpoint.h"
#include "selftests/flow/model.h"

#include <cmocka.h>

#define PATIENCE_MS 10000
#define FENCE_ETHER_TYPE 0x88b6

static struct ibv_context *context;
static struct endpoint sender, first, second;
static struct model_frame frame;
static struct arrival arrival;

static struct ibv_flow *add(struct endpoint *endpoint, struct rule rule)
{
	struct ibv_flow *flow = ibv_create_flow(endpoint->qp, &rule.attr);

	assert_non_null(flow);
	return flow;
}

static enum ibv_wc_status try_to_send(struct model model)
{
	model_build(&model, &frame);
	return endpoint_send(&sender, frame.bytes, frame.len, (struct ibv_send_wr){});
}

static void send_model(struct model model)
{
	assert_int_equal(try_to_send(model), IBV_WC_SUCCESS);
}

static void expect_frame(struct endpoint *endpoint)
{
	assert_true(endpoint_receive(endpoint, &arrival, PATIENCE_MS));
	assert_int_equal(arrival.len, frame.len);
	assert_memory_equal(arrival.bytes, frame.bytes, frame.len);
}

static void expect_nothing(struct endpoint *endpoint)
{
	struct rule fence = rule_of_type(IBV_FLOW_ATTR_SNIFFER);
	struct ibv_flow *flow = add(&sender, fence);

	send_model((struct model){ .ether_type = FENCE_ETHER_TYPE, .len = 60 });
	expect_frame(&sender);
	assert_int_equal(ibv_destroy_flow(flow), 0);
	assert_false(endpoint_receive(endpoint, &arrival, 0));
}

static void expect_refusal(struct rule rule, int error)
{
	errno = 0;
	assert_null(ibv_create_flow(first.qp, &rule.attr));
	assert_int_equal(errno, error);
}

static void the_device_says_that_it_steers(void **state)
{
	struct ibv_device_attr attr;

	assert_int_equal(ibv_query_device(context, &attr), 0);
	assert_true(attr.device_cap_flags & IBV_DEVICE_MANAGED_FLOW_STEERING);
}

/* The rule takes the frame, and does not with one member of the model changed. */
#define EXPECT_FIELD(model, member, other) \
	do {                               \
		struct model near = model; \
		near.member = other;       \
		send_model(near);          \
		send_model(model);         \
		expect_frame(&first);      \
	} while (0)

static void every_ethernet_and_ipv4_field_counts(void **state)
{
	struct rule rule = rule_of_type(IBV_FLOW_ATTR_NORMAL);
	struct model model = model_udp(9000);

	model.tag_count = 1;
	model.tags[0] = 0xa064;
	model.tos = 0xb9;
	RULE_ADD(&rule, eth, ETH,
		 { { 2, 0, 0, 0, 0, 1 }, { 2, 0, 0, 0, 0, 2 }, htons(ETH_P_IP), htons(0x64) },
		 { { [5] = 0xff }, { [5] = 0xff }, 0xffff, htons(0xfff) });
	RULE_ADD(&rule, ipv4_ext, IPV4_EXT,
		 { htonl(0xc0000202), htonl(0xc0000201), IPPROTO_UDP, 0xb8, 64, 2 },
		 { ~0U, ~0U, 0xff, 0xfc, 0xff, 7 });
	RULE_ADD(&rule, tcp_udp, UDP, { htons(9000), htons(49152) }, { 0xffff, 0xffff });
	add(&first, rule);

	EXPECT_FIELD(model, dmac[5], 9);
	EXPECT_FIELD(model, smac[5], 9);
	EXPECT_FIELD(model, tags[0], 0xa065);
	EXPECT_FIELD(model, tag_count, 0);
	EXPECT_FIELD(model, ether_type, ETH_P_ARP);
	EXPECT_FIELD(model, src, 9);
	EXPECT_FIELD(model, dst, 9);
	EXPECT_FIELD(model, proto, IPPROTO_TCP);
	EXPECT_FIELD(model, tos, 0xbd);
	EXPECT_FIELD(model, ttl, 63);
	EXPECT_FIELD(model, piece, FIRST_FRAGMENT);
	EXPECT_FIELD(model, sport, 9000);
	EXPECT_FIELD(model, dport, 49152);
}

static void every_ipv6_field_counts(void **state)
{
	struct rule rule = rule_of_type(IBV_FLOW_ATTR_NORMAL);
	struct model model = model_udp(9000);

	model.ether_type = ETH_P_IPV6;
	model.proto = IPPROTO_TCP;
	model.tos = 0xb8;
	model.flow_label = 0xfedcb;
	model.extension_count = 2;
	RULE_ADD(&rule, ipv6, IPV6,
		 { { [15] = 2 }, { [15] = 1 }, htonl(0xfedcb), IPPROTO_TCP, 0xb8, 64 },
		 { { [15] = 0xff }, { [15] = 0xff }, htonl(0xfffff), 0xff, 0xff, 0xff });
	RULE_ADD(&rule, tcp_udp, TCP, { htons(9000) }, { 0xffff });
	add(&first, rule);

	EXPECT_FIELD(model, ether_type, ETH_P_IP);
	EXPECT_FIELD(model, src, 9);
	EXPECT_FIELD(model, dst, 9);
	EXPECT_FIELD(model, flow_label, 0xedcb);
	EXPECT_FIELD(model, proto, IPPROTO_UDP);
	EXPECT_FIELD(model, tos, 0xb9);
	EXPECT_FIELD(model, ttl, 63);
	EXPECT_FIELD(model, piece, LATER_FRAGMENT);
}

static void the_lower_priority_wins_and_then_the_older_rule(void **state)
{
	struct rule early = rule_for_udp(9000), late = early;
	struct ibv_flow *winner;

	late.attr.priority = 4095;
	RULE_ADD(&late, ipv4, IPV4, { 0, htonl(0xc0000200) }, { 0, htonl(0xffffff00) });
	add(&first, late);
	add(&second, late);
	winner = add(&second, early);
	send_model(model_udp(9000));
	expect_frame(&second);

	assert_int_equal(ibv_destroy_flow(winner), 0);
	send_model(model_udp(9000));
	expect_frame(&first);
	expect_nothing(&first);
	expect_nothing(&second);
}

static void a_tag_reaches_the_completion_and_a_drop_ends_the_search(void **state)
{
	struct rule tag = rule_for_udp(9000), drop = tag, last = tag;

	tag.attr.flags = IBV_FLOW_ATTR_FLAGS_DONT_TRAP;
	RULE_ADD(&tag, action_tag, ACTION_TAG, 0xdeadbeef);
	RULE_ADD(&drop, action_drop, ACTION_DROP);
	add(&first, tag);
	add(&second, drop);
	add(&second, last);
	send_model(model_udp(9000));
	expect_frame(&first);
	assert_int_equal(arrival.tag, 0xdeadbeef);
	expect_nothing(&second);
}

static void counters_sum_their_rules_even_once_those_have_gone(void **state)
{
	struct ibv_counters *counters =
		ibv_create_counters(context, &(struct ibv_counters_init_attr){});
	struct ibv_counter_attach_attr packets = { IBV_COUNTER_PACKETS, 0 };
	struct ibv_counter_attach_attr bytes = { IBV_COUNTER_BYTES, 2 };
	struct ibv_flow *flows[2];
	uint64_t values[3];

	assert_int_equal(ibv_attach_counters_point_flow(counters, &packets, NULL), 0);
	assert_int_equal(ibv_attach_counters_point_flow(counters, &bytes, NULL), 0);
	assert_int_equal(ibv_read_counters(counters, values, 3, 0), EINVAL);
	for (int i = 0; i < 2; i++) {
		struct rule rule = rule_for_udp(9000 + i);

		RULE_ADD(&rule, counter_action, ACTION_COUNT, counters);
		flows[i] = add(&first, rule);
		send_model(model_udp(9000 + i));
		expect_frame(&first);
	}
	assert_int_equal(ibv_attach_counters_point_flow(counters, &bytes, NULL), EBUSY);
	assert_int_equal(ibv_destroy_counters(counters), EBUSY);
	assert_int_equal(ibv_destroy_flow(flows[0]), 0);
	assert_int_equal(ibv_read_counters(counters, values, 3, 0), 0);
	assert_memory_equal(values, ((uint64_t[]){ 2, 0, 128 }), sizeof(values));
	assert_int_equal(ibv_destroy_flow(flows[1]), 0);
	assert_int_equal(ibv_destroy_counters(counters), 0);
}

static void a_rule_goes_with_its_qp(void **state)
{
	struct ibv_flow *flow = add(&first, rule_for_udp(9000));

	add(&second, rule_for_udp(9000));
	endpoint_close(&first);
	endpoint_open(&first, context, IBV_QPT_RAW_PACKET);
	send_model(model_udp(9000));
	expect_frame(&second);
	assert_int_equal(ibv_destroy_flow(flow), 0);
}

static void a_forked_child_leaves_its_parents_rules_alone(void **state)
{
	int status;

	add(&first, rule_for_udp(9000));
	if (!fork())
		_exit(ibv_close_device(context));
	assert_true(wait(&status) > 0);
	assert_int_equal(status, 0);
	send_model(model_udp(9000));
	expect_frame(&first);
}

static void a_frame_may_be_as_long_as_the_mtu_allows(void **state)
{
	struct model model = model_udp(9000);

	add(&first, rule_for_udp(9000));
	model.len = 1518;
	model.tag_count = 1;
	send_model(model);
	expect_frame(&first);
	model.tag_count = 0;
	assert_int_equal(try_to_send(model), IBV_WC_LOC_LEN_ERR);
}

static void a_default_rule_does_not_get_back_the_unicast_that_is_sent(void **state)
{
	struct model model = { { 2 }, .ether_type = 0x88b5, .len = 60 };

	add(&first, rule_of_type(IBV_FLOW_ATTR_ALL_DEFAULT));
	send_model(model);
	model.dmac[0] = 3;
	send_model(model);
	expect_frame(&first);
}

#define EXPECT_BAD_ATTR(member, value, error)          \
	do {                                           \
		struct rule rule = rule_for_udp(9000); \
		rule.attr.member = value;              \
		expect_refusal(rule, error);           \
	} while (0)

#define EXPECT_BAD_SPEC(error, ...)                    \
	do {                                           \
		struct rule rule = rule_for_udp(9000); \
		RULE_ADD(&rule, __VA_ARGS__);          \
		expect_refusal(rule, error);           \
	} while (0)

static void bad_attributes_are_refused_and_leave_nothing(void **state)
{
	EXPECT_BAD_ATTR(priority, 4096, EINVAL);
	EXPECT_BAD_ATTR(type, 4, EINVAL);
	EXPECT_BAD_ATTR(type, IBV_FLOW_ATTR_SNIFFER, EINVAL);
	EXPECT_BAD_ATTR(size, sizeof(struct ibv_flow_attr) + 1, EINVAL);
	EXPECT_BAD_ATTR(num_of_specs, 2, EINVAL);
	EXPECT_BAD_ATTR(port, 2, EINVAL);
	EXPECT_BAD_ATTR(comp_mask, 1, EINVAL);
	EXPECT_BAD_ATTR(flags, 1, EINVAL);
	EXPECT_BAD_ATTR(flags, IBV_FLOW_ATTR_FLAGS_EGRESS, EOPNOTSUPP);
	send_model(model_udp(9000));
	expect_nothing(&first);
}

static void bad_specs_are_refused_and_leave_nothing(void **state)
{
	struct rule untrapped = rule_of_type(IBV_FLOW_ATTR_ALL_DEFAULT);
	struct rule both = rule_of_type(IBV_FLOW_ATTR_NORMAL);

	EXPECT_BAD_SPEC(EINVAL, eth, ETH + 1);
	EXPECT_BAD_SPEC(EINVAL, ipv4, ETH);
	EXPECT_BAD_SPEC(EINVAL, tcp_udp, TCP);
	EXPECT_BAD_SPEC(EINVAL, tcp_udp, UDP, { htons(9001) }, { 0xffff });
	EXPECT_BAD_SPEC(EINVAL, eth, ETH, .val.ether_type = htons(ETH_P_ARP),
			.mask.ether_type = 0xffff);
	EXPECT_BAD_SPEC(EINVAL, ipv4_ext, IPV4_EXT, .val.proto = IPPROTO_TCP, .mask.proto = 0xff);
	EXPECT_BAD_SPEC(EINVAL, counter_action, ACTION_COUNT);
	EXPECT_BAD_SPEC(EOPNOTSUPP, tunnel, VXLAN_TUNNEL);
	EXPECT_BAD_SPEC(EOPNOTSUPP, eth, ETH | IBV_FLOW_SPEC_INNER);

	RULE_ADD(&both, ipv4, IPV4);
	RULE_ADD(&both, ipv6, IPV6);
	expect_refusal(both, EINVAL);
	untrapped.attr.flags = IBV_FLOW_ATTR_FLAGS_DONT_TRAP;
	expect_refusal(untrapped, EINVAL);
	send_model(model_udp(9000));
	expect_nothing(&first);
}

static void a_connected_qp_takes_no_rule(void **state)
{
	struct ibv_qp_init_attr attr = { .send_cq = first.send_cq,
					 .recv_cq = first.send_cq,
					 .cap = { 1, 1, 1, 1 },
					 .qp_type = IBV_QPT_RC };
	struct ibv_qp *qp = ibv_create_qp(first.pd, &attr);
	struct rule rule = rule_for_udp(9000);

	assert_null(ibv_create_flow(qp, &rule.attr));
	assert_int_equal(errno, EINVAL);
}

#define WQS 4

static struct ibv_wq *ready_wq(void)
{
	struct ibv_wq_init_attr init = {
		.max_wr = 4, .max_sge = 1, .pd = first.pd, .cq = first.send_cq
	};
	struct ibv_sge sge = { (uintptr_t)first.buffers[ENDPOINT_DEPTH], ENDPOINT_FRAME_MAX,
			       first.mr->lkey };
	struct ibv_recv_wr wr = { .sg_list = &sge, .num_sge = 1 }, *bad;
	struct ibv_wq *wq = ibv_create_wq(context, &init);

	assert_non_null(wq);
	for (uint32_t i = 0; i < init.max_wr; i++)
		assert_int_equal(ibv_post_wq_recv(wq, &wr, &bad), 0);
	assert_int_equal(ibv_modify_wq(wq, &(struct ibv_wq_attr){ IBV_WQ_ATTR_STATE, IBV_WQS_RDY }),
			 0);
	return wq;
}

static void an_rss_qp_spreads_its_frames_over_its_table(void **state)
{
	/* With this key, the hash of a port is the port with its bits reversed. */
	uint8_t key[40] = { [3] = 1 };
	struct ibv_wq *wqs[WQS] = { ready_wq(), ready_wq(), ready_wq(), ready_wq() };
	struct ibv_qp_init_attr_ex attr = {
		.qp_type = IBV_QPT_RAW_PACKET,
		.comp_mask =
			IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_IND_TABLE | IBV_QP_INIT_ATTR_RX_HASH,
		.pd = first.pd,
		.rwq_ind_tbl = ibv_create_rwq_ind_table(
			context, &(struct ibv_rwq_ind_table_init_attr){ 2, wqs }),
		.rx_hash_conf = { IBV_RX_HASH_FUNC_TOEPLITZ, sizeof(key), key,
				  IBV_RX_HASH_SRC_PORT_UDP },
	};
	struct endpoint rss = { .qp = ibv_create_qp_ex(context, &attr) };
	struct model model = model_udp(9000);
	struct ibv_wc wc;

	assert_non_null(rss.qp);
	add(&rss, rule_for_udp(9000));
	for (int i = 0; i < WQS; i++) {
		model.sport = (uint16_t[]){ 0, 0x8000, 0x4000, 0xc000 }[i];
		send_model(model);
		while (!ibv_poll_cq(first.send_cq, 1, &wc))
			;
		assert_int_equal(wc.status, IBV_WC_SUCCESS);
		assert_int_equal(wc.qp_num, wqs[i]->wq_num);
	}
	assert_int_equal(ibv_destroy_wq(wqs[1]), EBUSY);
	assert_int_equal(ibv_destroy_rwq_ind_table(attr.rwq_ind_tbl), EBUSY);
	assert_int_equal(ibv_destroy_qp(rss.qp), 0);
	assert_int_equal(ibv_destroy_rwq_ind_table(attr.rwq_ind_tbl), 0);
	assert_int_equal(ibv_destroy_wq(wqs[1]), 0);
}

static void a_user_gets_as_many_rules_as_the_manual_says(void **state)
{
	int count = 0;

	for (;; count++) {
		struct rule rule = rule_for_udp(10000 + count);

		if (!ibv_create_flow(first.qp, &rule.attr))
			break;
	}
	assert_int_equal(errno, ENOMEM);
	assert_int_equal(count, geteuid() ? 16384 : 32766);
	send_model(model_udp(10000 + count - 1));
	expect_frame(&first);
}

static int open_all(void **state)
{
	context = open_device();
	endpoint_open(&sender, context, IBV_QPT_RAW_PACKET);
	endpoint_open(&first, context, IBV_QPT_RAW_PACKET);
	endpoint_open(&second, context, IBV_QPT_RAW_PACKET);
	return 0;
}

static int close_all(void **state)
{
	return ibv_close_device(context);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, open_all, close_all)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(the_device_says_that_it_steers),
		TEST(every_ethernet_and_ipv4_field_counts),
		TEST(every_ipv6_field_counts),
		TEST(the_lower_priority_wins_and_then_the_older_rule),
		TEST(a_tag_reaches_the_completion_and_a_drop_ends_the_search),
		TEST(counters_sum_their_rules_even_once_those_have_gone),
		TEST(a_rule_goes_with_its_qp),
		TEST(a_forked_child_leaves_its_parents_rules_alone),
		TEST(a_frame_may_be_as_long_as_the_mtu_allows),
		TEST(a_default_rule_does_not_get_back_the_unicast_that_is_sent),
		TEST(bad_attributes_are_refused_and_leave_nothing),
		TEST(bad_specs_are_refused_and_leave_nothing),
		TEST(a_connected_qp_takes_no_rule),
		TEST(an_rss_qp_spreads_its_frames_over_its_table),
		TEST(a_user_gets_as_many_rules_as_the_manual_says),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
