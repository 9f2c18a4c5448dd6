// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The CM state machine, one story at a time. */
#include <infiniband/umad_types.h>

#include "selftests/unit/cm_world.h"

#define SOON (10 * XR_MSEC)

static struct node *const a = &world.a, *const b = &world.b;

static struct end *connected(uint32_t qpn)
{
	struct end *active = connect_from(a, qpn);

	serve_for(SOON, XR_MSEC);
	assert_int_equal(cm_conn_state(active->conn), CM_ESTABLISHED);
	return active;
}

static void inject(struct node *to, const struct cm_mad *mad)
{
	uint8_t wire[XR_MAD_LEN];

	cm_mad_encode(mad, wire);
	cm_machine_receive(to->cm, &to->peer, wire, sizeof(wire), world.now);
}

static struct cm_mad last_sent(void)
{
	struct cm_mad mad;

	assert_int_equal(cm_mad_decode(world.last_wire, XR_MAD_LEN, &mad), 0);
	return mad;
}

static void a_connection_takes_five_messages(void **state)
{
	struct end *active = connected(7), *passive = &b->ends[0];

	assert_string_equal((char *)passive->heard.params.private_data, "request");
	assert_string_equal((char *)active->heard.params.private_data, "reply");
	assert_int_equal(passive->count[EVENT(ESTABLISHED)], 1);
	cm_disconnect(active->conn, world.now);
	serve_for(SOON, XR_MSEC);
	assert_int_equal(active->count[EVENT(DISCONNECTED)], 1);
	assert_int_equal(passive->count[EVENT(DISCONNECTED)], 1);
	assert_int_equal(active->count[EVENT(TIMEWAIT_EXIT)], 0);
	run_for(XR_SEC);
	assert_int_equal(active->count[EVENT(TIMEWAIT_EXIT)], 1);
	assert_int_equal(passive->count[EVENT(TIMEWAIT_EXIT)], 1);
	assert_int_equal(world.sent, 5);
}

static void a_closed_port_is_rejected_at_once(void **state)
{
	struct end *active = connect_from(a, 7);
	struct end *datagram = connect_with(a, 8, (struct cm_connect){ .datagram = true });

	b->listening = false;
	run_for(2 * LATENCY);
	assert_int_equal(active->count[EVENT(REJECTED)], 1);
	assert_int_equal(active->status, XR_CM_REJ_INVALID_SERVICE_ID);
	assert_int_equal(datagram->count[EVENT(UNREACHABLE)], 1);
	assert_int_equal(datagram->status, XR_CM_SIDR_UNSUPPORTED);
	assert_int_equal(cm_machine_count(b->cm), 0);
}

static void a_lost_rejection_comes_again_with_its_reason(void **state)
{
	struct end *active = connect_from(a, 7);

	world.lose = 1 << 1;
	run_for(SOON);
	cm_reject(b->ends[0].conn, XR_CM_REJ_CONSUMER,
		  &(struct xr_cm_params){ .private_data = "no" }, world.now);
	release(&b->ends[0]);
	run_for(XR_SEC);
	assert_int_equal(active->status, XR_CM_REJ_CONSUMER);
	assert_string_equal((char *)active->heard.params.private_data, "no");
	assert_int_equal(b->end_count, 1);
}

static void a_silent_peer_is_given_up_on_in_the_time_asked(void **state)
{
	struct end *brief, *plain;

	world.loss_percent = 100;
	plain = connect_from(a, 7);
	run_for(100 * XR_SEC);
	assert_int_equal(plain->count[EVENT(UNREACHABLE)], 1);
	assert_int_equal(plain->status, -ETIMEDOUT);
	/* Linux sends 16 times, 4.295 s apart. */
	assert_in_range(plain->last_event_at, 68700 * XR_MSEC, 68800 * XR_MSEC);
	assert_in_range(a->counters.retransmits, 10, 15);
	assert_int_equal(last_sent().reason, XR_CM_REJ_TIMEOUT);

	brief = connect_with(a, 8, (struct cm_connect){ .timeout_ns = 700 * XR_MSEC });
	run_for(XR_SEC);
	assert_in_range(brief->last_event_at - 100 * XR_SEC, 700 * XR_MSEC, 720 * XR_MSEC);
}

static void an_mra_buys_a_slow_consumer_time(void **state)
{
	struct end *active = connect_with(a, 7, (struct cm_connect){ .timeout_ns = XR_SEC });

	run_for(30 * XR_SEC);
	assert_int_equal(cm_conn_state(active->conn), CM_REQ_SENT);
	assert_int_equal(b->end_count, 1);
	accept_with(&b->ends[0], 9);
	run_for(30 * XR_SEC);
	assert_int_equal(cm_conn_state(b->ends[0].conn), CM_REP_SENT);
	serve_for(SOON, XR_MSEC);
	assert_int_equal(b->ends[0].count[EVENT(ESTABLISHED)], 1);
}

static void a_consumer_that_never_answers_is_given_up_on(void **state)
{
	struct end *active = connect_from(a, 7);

	run_for(200 * XR_SEC);
	assert_int_equal(active->count[EVENT(UNREACHABLE)], 1);
	assert_int_equal(b->ends[0].count[EVENT(REJECTED)], 1);
	assert_int_equal(accept_with(&b->ends[0], 9), -EINVAL);
}

static void crossing_dreqs_disconnect_each_end_once(void **state)
{
	struct end *active = connected(7), *passive = &b->ends[0];

	cm_disconnect(active->conn, world.now);
	cm_disconnect(passive->conn, world.now);
	run_for(10 * XR_SEC);
	assert_int_equal(active->count[EVENT(DISCONNECTED)], 1);
	assert_int_equal(passive->count[EVENT(DISCONNECTED)], 1);
	assert_int_equal(a->counters.retransmits + b->counters.retransmits, 0);
}

static void a_dreq_that_overtakes_the_rtu_establishes_first(void **state)
{
	world.lose = 1 << 2;
	cm_disconnect(connected(7)->conn, world.now);
	run_for(SOON);
	assert_int_equal(b->ends[0].count[EVENT(ESTABLISHED)], 1);
	assert_int_equal(b->ends[0].count[EVENT(DISCONNECTED)], 1);
}

static void a_released_connection_still_ends_its_peer(void **state)
{
	struct end *active = connected(7);

	world.lose = 7 << 3;
	release(active);
	run_for(2 * XR_SEC);
	assert_int_equal(b->ends[0].count[EVENT(DISCONNECTED)], 1);
}

static void a_rebooted_peer_ends_its_stale_connection(void **state)
{
	connected(7);
	node_start(a);
	connected(7);
	assert_int_equal(b->counters.stale, 1);
	assert_int_equal(b->ends[0].count[EVENT(DISCONNECTED)], 1);
	assert_int_equal(b->ends[1].count[EVENT(ESTABLISHED)], 1);
}

static void a_req_in_timewait_makes_no_connection(void **state)
{
	struct end *active = connected(7);
	struct cm_mad req = b->ends[0].heard;

	cm_disconnect(active->conn, world.now);
	serve_for(SOON, XR_MSEC);
	inject(b, &req);
	assert_int_equal(last_sent().reason, XR_CM_REJ_STALE);
	assert_int_equal(b->end_count, 1);
}

static void a_message_with_one_wrong_number_changes_nothing(void **state)
{
	const struct xr_cm_conn_ids *ids = cm_conn_ids(connected(7)->conn);
	struct cm_mad right = { .attr = XR_CM_DREQ,
				.local_id = ids->remote_id,
				.remote_id = ids->local_id,
				.params.qpn = 7 };
	struct cm_mad wrong[] = { right, right, right };
	struct cm_peer stranger = a->peer;
	uint8_t wire[XR_MAD_LEN];

	wrong[0].local_id++;
	wrong[1].remote_id++;
	wrong[2].params.qpn++;
	for (size_t i = 0; i < ARRAY_SIZE(wrong); i++)
		inject(a, &wrong[i]);
	cm_mad_encode(&right, wire);
	cm_machine_receive(a->cm, &stranger, wire, sizeof(wire), world.now);
	assert_int_equal(a->ends[0].count[EVENT(DISCONNECTED)], 0);
	inject(a, &right);
	assert_int_equal(a->ends[0].count[EVENT(DISCONNECTED)], 1);
}

static void a_req_that_cannot_be_served_says_why(void **state)
{
	static const enum xr_cm_reason reasons[] = { XR_CM_REJ_INVALID_TRANSPORT,
						     XR_CM_REJ_INVALID_GID,
						     XR_CM_REJ_INVALID_ALT_GID };
	struct cm_mad req = { .attr = XR_CM_REQ, .local_id = 1, .path = a->peer.path };
	struct cm_mad bad[] = { req, req, req };

	bad[0].extended_transport = 1;
	bad[1].path.sgid.raw[15]++;
	bad[2].alternate_lid = 1;
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		inject(b, &bad[i]);
		assert_int_equal(last_sent().reason, reasons[i]);
	}
	req.path.mtu = 0;
	inject(b, &req);
	assert_int_equal(b->counters.drop_malformed, 1);
	assert_int_equal(b->end_count, 0);
}

static void the_smaller_mtu_is_used_unless_the_user_chose(void **state)
{
	struct end *insistent;

	a->peer.path.mtu = IBV_MTU_4096;
	assert_int_equal(cm_conn_path(connected(7)->conn)->mtu, IBV_MTU_1024);
	assert_int_equal(cm_conn_path(b->ends[0].conn)->mtu, IBV_MTU_1024);
	insistent = connect_with(a, 8, (struct cm_connect){ .keep_mtu = true });
	run_for(SOON);
	assert_int_equal(insistent->status, XR_CM_REJ_INVALID_MTU);
	assert_int_equal(cm_mad_rejected_mtu(&insistent->heard), IBV_MTU_1024);
}

static void a_full_backlog_keeps_nothing_and_loses_nobody(void **state)
{
	b->room = 4;
	for (uint32_t i = 0; i < 100; i++)
		connect_from(a, i + 2);
	run_for(SOON);
	assert_int_equal(cm_machine_count(b->cm), 4);
	assert_int_equal(b->counters.drop_backlog, 96);
	b->room = 96;
	serve_for(XR_SEC, SOON);
	assert_int_equal(b->counters.established, 100);
}

static void a_burst_is_paced_by_the_window(void **state)
{
	for (uint32_t i = 0; i < 2000; i++)
		connect_from(a, i + 2);
	assert_int_equal(world.sent, CM_WINDOW);
	serve_for(SOON, LATENCY);
	assert_int_equal(b->counters.established, 2000);
	assert_in_range(world.most_in_flight, CM_WINDOW, 2 * CM_WINDOW);
	assert_int_equal(a->counters.retransmits, 0);
}

static void a_machine_that_ends_tells_every_peer(void **state)
{
	for (uint32_t i = 0; i < 2 * CM_WINDOW; i++)
		connect_from(a, i + 2);
	serve_for(SOON, LATENCY);
	for (uint32_t i = 0; i < 2 * CM_WINDOW; i++)
		release(&a->ends[i]);
	cm_machine_drain(a->cm);
	node_start(a);
	run_for(SOON);
	assert_int_equal(b->ends[2 * CM_WINDOW - 1].count[EVENT(DISCONNECTED)], 1);
}

static void a_connection_survives_a_restart_of_its_machine(void **state)
{
	struct xr_cm_conn_ids ids = *cm_conn_ids(connected(7)->conn);
	struct cm_connect args = { .peer = &a->peer, .path = a->peer.path };
	struct cm_conn *twin;
	struct end *end;

	node_start(a);
	cm_machine_withhold_refusals(a->cm, world.now + XR_SEC);
	cm_disconnect(b->ends[0].conn, world.now);
	run_for(200 * XR_MSEC);
	end = new_end(a);
	assert_int_equal(cm_restore(a->cm, &args, &ids, CM_ESTABLISHED, end, &end->conn), 0);
	assert_int_equal(cm_restore(a->cm, &args, &ids, CM_ESTABLISHED, end, &twin), -EEXIST);
	serve_for(XR_SEC, SOON);
	assert_int_equal(end->count[EVENT(DISCONNECTED)], 1);
	assert_int_equal(b->ends[0].count[EVENT(DISCONNECTED)], 1);
}

static void other_mads_are_refused_or_counted(void **state)
{
	uint8_t wire[XR_MAD_LEN] = { 1, 0x09, 1, UMAD_METHOD_GET };
	const struct xr_mad_hdr *answer = (const void *)world.last_wire;

	cm_machine_receive(a->cm, &a->peer, wire, sizeof(wire), 0);
	assert_int_equal(answer->method, UMAD_METHOD_GET_RESP);
	assert_int_equal(be16toh(answer->status), 0x000c);
	run_for(SOON);
	assert_int_equal(b->counters.drop_unsupported, 1);
	assert_int_equal(world.sent, 1);
	cm_machine_receive(a->cm, &a->peer, wire, 100, world.now);
	assert_int_equal(a->counters.drop_malformed, 1);
}

static int start(void **state)
{
	world_start(1);
	return 0;
}

static int stop(void **state)
{
	world_stop();
	return 0;
}

#define STORY(test) cmocka_unit_test_setup_teardown(test, start, stop)

int main(void)
{
	const struct CMUnitTest tests[] = {
		STORY(a_connection_takes_five_messages),
		STORY(a_closed_port_is_rejected_at_once),
		STORY(a_lost_rejection_comes_again_with_its_reason),
		STORY(a_silent_peer_is_given_up_on_in_the_time_asked),
		STORY(an_mra_buys_a_slow_consumer_time),
		STORY(a_consumer_that_never_answers_is_given_up_on),
		STORY(crossing_dreqs_disconnect_each_end_once),
		STORY(a_dreq_that_overtakes_the_rtu_establishes_first),
		STORY(a_released_connection_still_ends_its_peer),
		STORY(a_rebooted_peer_ends_its_stale_connection),
		STORY(a_req_in_timewait_makes_no_connection),
		STORY(a_message_with_one_wrong_number_changes_nothing),
		STORY(a_req_that_cannot_be_served_says_why),
		STORY(the_smaller_mtu_is_used_unless_the_user_chose),
		STORY(a_full_backlog_keeps_nothing_and_loses_nobody),
		STORY(a_burst_is_paced_by_the_window),
		STORY(a_machine_that_ends_tells_every_peer),
		STORY(a_connection_survives_a_restart_of_its_machine),
		STORY(other_mads_are_refused_or_counted),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
