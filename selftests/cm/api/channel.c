// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Event channels, and ids that move, fork or go while they have events. */
#include <fcntl.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "selftests/cm/api/rig.h"

static struct rdma_cm_id *with_event_waiting(void)
{
	struct rdma_cm_id *id = new_id(clients, RDMA_PS_TCP);

	assert_ok(rdma_resolve_addr(id, NULL, address(OWN4, 1), 5000));
	assert_true(has_event(clients, 10000));
	return id;
}

static void request(struct rdma_cm_id *id)
{
	static uint32_t qpn = 2;

	assert_ok(rdma_connect(id, &(struct rdma_conn_param){ .qp_num = qpn++ }));
}

static void a_channel_is_readable_exactly_while_it_has_events(void **state)
{
	struct rdma_cm_event *event;

	fcntl(clients->fd, F_SETFL, O_NONBLOCK);
	assert_errno(rdma_get_cm_event(clients, &event), EAGAIN);
	with_event_waiting();
	expect(clients, EVENT(ADDR_RESOLVED));
	assert_false(has_event(clients, 0));
	assert_ok(rdma_destroy_id(with_event_waiting()));
	assert_false(has_event(clients, 0));
}

static void an_id_takes_its_events_along(void **state)
{
	struct rdma_cm_id *id = with_event_waiting();

	assert_ok(rdma_migrate_id(id, servers));
	assert_false(has_event(clients, 0));
	assert_ptr_equal(expect(servers, EVENT(ADDR_RESOLVED))->id, id);
	assert_ok(rdma_migrate_id(id, NULL));
	assert_ok(rdma_resolve_route(id, 1));
	assert_int_equal(id->event->event, EVENT(ROUTE_RESOLVED));
	assert_errno(rdma_connect(id, &(struct rdma_conn_param){ .qp_num = 2 }), ECONNREFUSED);
	assert_ok(rdma_destroy_id(id));
}

static void *destroy(void *id)
{
	rdma_destroy_id(id);
	return NULL;
}

static void destroying_waits_for_the_ack(void **state)
{
	struct rdma_cm_id *id = with_event_waiting();
	struct rdma_cm_event *event;
	pthread_t thread;

	assert_ok(rdma_get_cm_event(clients, &event));
	pthread_create(&thread, NULL, destroy, id);
	usleep(50000);
	assert_int_equal(pthread_tryjoin_np(thread, NULL), EBUSY);
	assert_ok(rdma_ack_cm_event(event));
	assert_int_equal(pthread_join(thread, NULL), 0);
}

static void *wait_for_ever(void *channel)
{
	struct rdma_cm_event *event;

	rdma_get_cm_event(channel, &event);
	return NULL;
}

static void a_waiting_thread_can_be_cancelled(void **state)
{
	pthread_t thread;
	void *result;

	pthread_create(&thread, NULL, wait_for_ever, clients);
	pthread_cancel(thread);
	pthread_join(thread, &result);
	assert_ptr_equal(result, PTHREAD_CANCELED);
	with_event_waiting();
	expect(clients, EVENT(ADDR_RESOLVED));
}

static void *bind_when_cancelled(void *id)
{
	struct sockaddr *own = address(OWN4, 0);

	pthread_cancel(pthread_self());
	rdma_bind_addr(id, own);
	pthread_testcancel();
	return NULL;
}

/* In a child, which has yet to open the device. */
static void a_thread_cancelled_as_it_binds_leaves_no_lock_held(void **state)
{
	struct rdma_cm_id *id;
	pthread_t thread;
	int status;

	if (!fork()) {
		alarm(10);
		_exit(rdma_create_id(NULL, &id, NULL, RDMA_PS_TCP) ||
		      pthread_create(&thread, NULL, bind_when_cancelled, id) ||
		      pthread_join(thread, NULL) || !rdma_get_devices(NULL));
	}
	wait(&status);
	assert_int_equal(status, 0);
}

static void a_listener_that_goes_rejects_what_it_had_not_taken(void **state)
{
	struct rdma_cm_id *listener = listener_on(OWN4, RDMA_PS_TCP, 0);

	request(routed_to(OWN4, listener));
	assert_true(has_event(servers, 10000));
	assert_ok(rdma_destroy_id(listener));
	assert_false(has_event(servers, 0));
	assert_int_equal(expect(clients, EVENT(REJECTED))->status, 28);
}

static void requests_past_the_backlog_come_later(void **state)
{
	struct rdma_cm_id *ids[6], *listener = listener_on(OWN4, RDMA_PS_TCP, 2);

	listener->context = ids;
	for (int i = 0; i < 6; i++)
		ids[i] = routed_to(OWN4, listener);
	for (int i = 0; i < 6; i++)
		request(ids[i]);
	for (int i = 0; i < 6; i++) {
		const struct rdma_cm_event *event = expect(servers, EVENT(CONNECT_REQUEST));

		assert_ptr_equal(event->listen_id, listener);
		assert_ptr_equal(event->id->context, ids);
	}
	assert_false(has_event(clients, 0));
}

static void a_server_may_listen_again_a_moment_late(void **state)
{
	struct rdma_cm_id *listener = listener_on(OWN4, RDMA_PS_TCP, 0);
	struct rdma_cm_id *second = routed_to(OWN4, listener), *third = routed_to(OWN4, listener);
	__be16 port = rdma_get_src_port(listener);

	join(routed_to(OWN4, listener), NULL, NULL);
	assert_ok(rdma_destroy_id(listener));
	request(second);
	listener = new_id(servers, RDMA_PS_TCP);
	assert_ok(rdma_bind_addr(listener, address(OWN4, port)));
	assert_ok(rdma_listen(listener, 0));
	expect(servers, EVENT(CONNECT_REQUEST));
	assert_ok(rdma_destroy_id(listener));
	request(third);
	assert_int_equal(expect(clients, EVENT(REJECTED))->status, 8);
}

static void a_child_of_a_fork_leaves_its_parent_alone(void **state)
{
	struct rdma_cm_id *listener = listener_on(OWN4, RDMA_PS_TCP, 0);
	struct rdma_cm_id *waiting = with_event_waiting();
	__be16 port = rdma_get_src_port(listener);
	struct rdma_cm_id *id;
	int status;

	if (!fork())
		_exit(rdma_destroy_id(listener) || rdma_destroy_id(waiting) ||
		      rdma_create_id(NULL, &id, NULL, RDMA_PS_TCP) ||
		      rdma_resolve_addr(id, NULL, address(OWN4, port), 5000) ||
		      rdma_resolve_route(id, 1) || rdma_migrate_id(id, clients) ||
		      rdma_connect(id, &(struct rdma_conn_param){ .qp_num = 99 }));
	wait(&status);
	assert_int_equal(status, 0);
	expect(clients, EVENT(ADDR_RESOLVED));
	expect(servers, EVENT(CONNECT_REQUEST));
	expect(servers, EVENT(REJECTED));
}

static void a_child_does_not_wait_on_its_parents_listener(void **state)
{
	struct rdma_cm_id *listener = new_id(NULL, RDMA_PS_TCP), *id;
	int status;

	assert_ok(rdma_bind_addr(listener, address(OWN4, 0)));
	assert_ok(rdma_listen(listener, 1));
	if (!fork())
		_exit(!rdma_get_request(listener, &id) || errno != ENODEV);
	wait(&status);
	assert_int_equal(status, 0);
	assert_ok(rdma_destroy_id(listener));
}

int run_channel_tests(void)
{
	const struct CMUnitTest channels[] = {
		RIG_TEST(a_channel_is_readable_exactly_while_it_has_events),
		RIG_TEST(an_id_takes_its_events_along),
		RIG_TEST(destroying_waits_for_the_ack),
		RIG_TEST(a_waiting_thread_can_be_cancelled),
		RIG_TEST(a_thread_cancelled_as_it_binds_leaves_no_lock_held),
		RIG_TEST(a_listener_that_goes_rejects_what_it_had_not_taken),
		RIG_TEST(requests_past_the_backlog_come_later),
		RIG_TEST(a_server_may_listen_again_a_moment_late),
		RIG_TEST(a_child_of_a_fork_leaves_its_parent_alone),
		RIG_TEST(a_child_does_not_wait_on_its_parents_listener),
	};

	return cmocka_run_group_tests(channels, NULL, NULL);
}
