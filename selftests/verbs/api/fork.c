// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Children, and processes that leave without cleaning up. */
#include <stdio.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "selftests/verbs/api/fixture.h"

static pid_t start_child(void)
{
	pid_t child;

	fflush(NULL);
	child = fork();
	assert_true(child >= 0);
	/* Or a failed assertion would go on to the parent's next test. */
	if (!child)
		setenv("CMOCKA_TEST_ABORT", "1", 1);
	return child;
}

static void expect_success(pid_t child)
{
	int status;

	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
}

static uint32_t swap_numbers(int fd, uint32_t number)
{
	assert_int_equal(write(fd, &number, sizeof(number)), sizeof(number));
	assert_true(is_readable(fd, PATIENCE_MS));
	assert_int_equal(read(fd, &number, sizeof(number)), sizeof(number));
	return number;
}

static void a_child_that_closes_what_it_inherited_does_the_parent_no_harm(void **state)
{
	struct fixture *f = connect_pair(*state);
	pid_t child;

	assert_ok(ibv_fork_init());
	assert_ok(ibv_req_notify_cq(f->b.cq, 0));
	exchange(f);
	child = start_child();
	if (!child)
		exit(ibv_destroy_qp(f->b.qp) || ibv_destroy_cq(f->b.cq) || fixture_close(state));
	expect_success(child);
	assert_true(is_readable(f->b.channel->fd, 0));
	exchange(f);
}

static void connect_over(int fd, struct fixture *f, struct side *side)
{
	create_qp(f, side);
	connect_qp(f, side->qp, swap_numbers(fd, side->qp->qp_num));
	swap_numbers(fd, 0);
}

/* Answers every message but the last, so that its ACK might be held back for a reply. */
static void echo_and_exit(int fd, int rounds)
{
	struct fixture *f;

	assert_ok(fixture_open((void **)&f));
	connect_over(fd, f, &f->b);
	while (rounds--) {
		post_receive(f->b.qp, sge_of(f->b.mr, 3000), 0);
		while (expect_completion(f->b.cq, IBV_WC_SUCCESS).opcode != IBV_WC_RECV)
			;
		if (rounds)
			post(f->b.qp, request(IBV_WR_SEND, NULL, NULL));
	}
	exit(memcmp(f->a.buffer, f->b.buffer, 3000) != 0);
}

static void a_child_opens_the_device_again_and_its_last_ack_outlives_it(void **state)
{
	enum {
		ROUNDS = 50
	};
	struct fixture *f = connect_pair(*state);
	pid_t child;
	int fds[2];

	exchange(f);
	assert_ok(socketpair(AF_UNIX, SOCK_STREAM, 0, fds));
	child = start_child();
	if (!child)
		echo_and_exit(fds[1], ROUNDS);
	connect_over(fds[0], f, &f->a);
	for (int round = 1; round <= ROUNDS; round++) {
		post_receive(f->a.qp, sge_of(f->b.mr, 8), 0);
		post_simple(f, IBV_WR_SEND, 3000);
		expect_completion(f->a.cq, IBV_WC_SUCCESS);
		if (round < ROUNDS)
			expect_completion(f->a.cq, IBV_WC_SUCCESS);
	}
	expect_success(child);
	close(fds[0]);
	close(fds[1]);
}

static void *keep_busy(void *arg)
{
	struct fixture *f = arg;

	while (!READ_ONCE(f->b.buffer[BUFFER_SIZE - 1]))
		exchange(f);
	return NULL;
}

static void forking_while_another_thread_works_leaves_no_lock_held(void **state)
{
	struct fixture *f = connect_pair(*state);
	pthread_t thread;

	assert_ok(pthread_create(&thread, NULL, keep_busy, f));
	for (int i = 0; i < 20; i++) {
		pid_t child = start_child();

		if (!child) {
			alarm(PATIENCE_MS / 1000);
			_exit(ibv_close_device(f->context));
		}
		expect_success(child);
	}
	WRITE_ONCE(f->b.buffer[BUFFER_SIZE - 1], 1);
	assert_ok(pthread_join(thread, NULL));
}

int test_fork(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_child_that_closes_what_it_inherited_does_the_parent_no_harm),
		TEST(a_child_opens_the_device_again_and_its_last_ack_outlives_it),
		TEST(forking_while_another_thread_works_leaves_no_lock_held),
	};

	return cmocka_run_group_tests_name("fork", tests, NULL, NULL);
}
