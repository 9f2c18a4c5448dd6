// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <arpa/inet.h>
#include <cmocka.h>
#include <errno.h>
#include <rdma/rdma_cma.h>
#include <stdlib.h>

#include "ctl/daemon/cm/ports.h"

#define ANY4 "::ffff:0.0.0.0"
#define ONE4 "::ffff:192.0.2.1"
#define TWO4 "::ffff:192.0.2.2"

static struct cm_ports ports;

static struct xr_cm_addr address(const char *text, uint16_t port)
{
	struct xr_cm_addr addr = { .port = port };

	assert_int_equal(inet_pton(AF_INET6, text, &addr.ip), 1);
	return addr;
}

static struct cm_binding binding(const char *text, uint16_t port, uint16_t flags)
{
	return (struct cm_binding){ .local = address(text, port),
				    .space = RDMA_PS_TCP,
				    .flags = flags };
}

static int second_bind(struct cm_binding first, struct cm_binding second)
{
	int err;

	assert_int_equal(cm_ports_bind(&ports, &first, 0), 0);
	err = cm_ports_bind(&ports, &second, 0);
	cm_ports_unbind(&ports, &first);
	cm_ports_unbind(&ports, &second);
	assert_null(ports.table);
	return err;
}

static void addresses_that_overlap_cannot_share_a_port(void **state)
{
	static const struct {
		const char *one;
		uint16_t flags;
		const char *other;
		int result;
	} cases[] = {
		{ ONE4, XR_CM_AFONLY, ONE4, -EADDRINUSE },
		{ ONE4, XR_CM_AFONLY, TWO4, 0 },
		{ ANY4, XR_CM_AFONLY, ONE4, -EADDRINUSE },
		{ ANY4, XR_CM_AFONLY, "::", 0 },
		{ "::", 0, ANY4, -EADDRINUSE },
		{ "::", 0, ONE4, -EADDRINUSE },
		{ "::", XR_CM_AFONLY, ONE4, 0 },
		{ "::", XR_CM_AFONLY, "::1", -EADDRINUSE },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct cm_binding one = binding(cases[i].one, 80, cases[i].flags);
		struct cm_binding other = binding(cases[i].other, 80, XR_CM_AFONLY);

		assert_int_equal(second_bind(one, other), cases[i].result);
		assert_int_equal(second_bind(other, one), cases[i].result);
		other.space = RDMA_PS_UDP;
		assert_int_equal(second_bind(one, other), 0);
	}
}

static void reuse_takes_both_sides_one_user_and_one_listener(void **state)
{
	struct cm_binding one = binding(ONE4, 80, XR_CM_REUSEADDR), two = one, foreign = one;
	struct cm_binding late = one;

	foreign.uid = 1000;
	assert_int_equal(second_bind(one, binding(ONE4, 80, 0)), -EADDRINUSE);
	assert_int_equal(second_bind(one, foreign), -EADDRINUSE);
	assert_int_equal(cm_ports_bind(&ports, &one, 0), 0);
	assert_int_equal(cm_ports_bind(&ports, &two, 0), 0);
	assert_int_equal(cm_ports_listen(&one), 0);
	assert_int_equal(cm_ports_listen(&two), -EADDRINUSE);
	assert_int_equal(cm_ports_bind(&ports, &late, 0), -EADDRINUSE);
	cm_ports_unbind(&ports, &one);
	cm_ports_unbind(&ports, &two);
}

static void a_request_finds_only_a_listener_that_covers_it(void **state)
{
	struct cm_binding four = binding(ONE4, 80, 0), six = binding("::", 80, XR_CM_AFONLY);
	struct xr_cm_addr one = address(ONE4, 80), two = address(TWO4, 80), v6 = address("::1", 80);

	assert_int_equal(cm_ports_bind(&ports, &four, 0), 0);
	assert_int_equal(cm_ports_bind(&ports, &six, 0), 0);
	assert_null(cm_ports_find(&ports, RDMA_PS_TCP, &one));
	assert_int_equal(cm_ports_listen(&four), 0);
	assert_int_equal(cm_ports_listen(&six), 0);
	assert_ptr_equal(cm_ports_find(&ports, RDMA_PS_TCP, &one), &four);
	assert_ptr_equal(cm_ports_find(&ports, RDMA_PS_TCP, &v6), &six);
	assert_null(cm_ports_find(&ports, RDMA_PS_TCP, &two));
	assert_null(cm_ports_find(&ports, RDMA_PS_UDP, &one));
	cm_ports_unbind(&ports, &four);
	cm_ports_unbind(&ports, &six);
}

static void a_bound_port_is_given_a_moment_to_listen(void **state)
{
	struct cm_binding server = binding(ONE4, 80, 0),
			  client = binding(ONE4, 81, XR_CM_AUTOBOUND);
	struct cm_port *accepted_on;

	assert_int_equal(cm_ports_bind(&ports, &server, 0), 0);
	assert_int_equal(cm_ports_bind(&ports, &client, 0), 0);
	assert_false(cm_ports_expect_listener(&ports, RDMA_PS_TCP, 81, 1));
	assert_false(cm_ports_expect_listener(&ports, RDMA_PS_TCP, 82, 1));
	assert_true(cm_ports_expect_listener(&ports, RDMA_PS_TCP, 80, 1));
	assert_false(cm_ports_expect_listener(&ports, RDMA_PS_TCP, 80, 1 + CM_LISTEN_GRACE));
	assert_int_equal(cm_ports_listen(&server), 0);
	accepted_on = cm_ports_accept(&server);
	cm_ports_unbind(&ports, &server);
	assert_true(cm_ports_expect_listener(&ports, RDMA_PS_UDP, 80, 2 * CM_LISTEN_GRACE));
	cm_ports_release(&ports, accepted_on);
	cm_ports_unbind(&ports, &client);
	assert_null(ports.table);
}

static void every_ephemeral_port_serves_once_for_each_destination(void **state)
{
	struct cm_binding *all = calloc(CM_PORT_EPHEMERAL_COUNT, sizeof(*all));
	struct cm_binding next = binding(ANY4, 0, XR_CM_AUTOBOUND), plain = binding(ANY4, 0, 0);
	unsigned short seed[3] = { 1 };

	next.remote = address(ONE4, 80);
	for (size_t i = 0; i < CM_PORT_EPHEMERAL_COUNT; i++) {
		all[i] = next;
		assert_int_equal(cm_ports_bind(&ports, &all[i], jrand48(seed)), 0);
		assert_in_range(all[i].local.port, 32768, 60999);
	}
	assert_int_equal(cm_ports_bind(&ports, &next, 0), -EADDRNOTAVAIL);
	assert_int_equal(cm_ports_bind(&ports, &plain, 0), -EADDRNOTAVAIL);
	next.remote = address(TWO4, 80);
	assert_int_equal(cm_ports_bind(&ports, &next, 0), 0);
	cm_ports_unbind(&ports, &next);
	for (size_t i = 0; i < CM_PORT_EPHEMERAL_COUNT; i++)
		cm_ports_unbind(&ports, &all[i]);
	assert_null(ports.table);
	free(all);
}

static void a_listener_cannot_widen_onto_another_users_port(void **state)
{
	struct cm_binding theirs = binding(ANY4, 80, XR_CM_AFONLY);
	struct cm_binding ours = binding("::", 80, XR_CM_AFONLY);

	ours.uid = 1;
	assert_int_equal(cm_ports_bind(&ports, &theirs, 0), 0);
	assert_int_equal(cm_ports_bind(&ports, &ours, 0), 0);
	ours.flags = 0;
	assert_int_equal(cm_ports_listen(&ours), -EADDRINUSE);
	cm_ports_unbind(&ports, &theirs);
	cm_ports_unbind(&ports, &ours);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(addresses_that_overlap_cannot_share_a_port),
		cmocka_unit_test(reuse_takes_both_sides_one_user_and_one_listener),
		cmocka_unit_test(a_listener_cannot_widen_onto_another_users_port),
		cmocka_unit_test(a_request_finds_only_a_listener_that_covers_it),
		cmocka_unit_test(a_bound_port_is_given_a_moment_to_listen),
		cmocka_unit_test(every_ephemeral_port_serves_once_for_each_destination),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
