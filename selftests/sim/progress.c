// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * engine/progress under simulated threads. Each run also holds the invariant of threads.h, and must
 * end with the progress thread asleep and no timer set.
 *
 *	progress [SEED [COUNT]]
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "selftests/sim/threads.h"

#define SEEDS 300
#define ACTIONS 40
#define DRAIN_POLLS_MAX 100
#define ROUNDS 2000
#define ANSWER_NS (5 * XR_USEC)
#define CHANNEL_FD 0

static uint64_t first_seed = 1, seed_count = SEEDS;

static int poll_once(void)
{
	return xr_progress_poll_cq(&world.progress, NULL, 2, NULL, NULL);
}

static void poll_for(uint64_t ns)
{
	for (const uint64_t end = world.now + ns; world.now < end;)
		poll_once();
}

static void post(int frames)
{
	xr_progress_post_send(&world.progress, NULL, &(struct ibv_send_wr){ .num_sge = frames },
			      NULL, false);
}

static void arm_and_drain(void)
{
	xr_progress_arm_cq(&world.progress, NULL, false);
	/* A thread that is preempted often may never catch up. */
	for (int i = 0; i < DRAIN_POLLS_MAX && poll_once(); i++)
		continue;
}

static bool take_event(void *unused)
{
	const bool had = world.has_event;

	world.has_event = false;
	return had;
}

/* As ibv_get_cq_event() does. After the nap, a handler may keep the thread for any time. */
static bool get_event(uint64_t timeout_ns)
{
	if (xr_progress_nap(&world.progress, CHANNEL_FD, take_event, NULL))
		return true;
	world_await_event(timeout_ns);
	return take_event(NULL);
}

static void set_deadline_in(uint64_t ns)
{
	xr_progress_lock(&world.progress);
	world_set_deadline(world.now + ns);
	xr_progress_unlock(&world.progress);
}

static uint64_t any_time(void)
{
	return random_below(&world.seed, XR_USEC << random_below(&world.seed, 12));
}

static void do_anything(void)
{
	for (int i = 0; i < ACTIONS; i++) {
		switch (random_below(&world.seed, 8)) {
		case 0:
			poll_for(any_time() / 2);
			break;
		case 1:
			for (int posts = 1 << random_below(&world.seed, 5); posts--;)
				post(1 + (int)random_below(&world.seed, 12));
			break;
		case 2:
			world_compute(any_time());
			break;
		case 3:
			arm_and_drain();
			world_await_event(any_time());
			take_event(NULL);
			break;
		case 4:
			arm_and_drain();
			get_event(any_time());
			break;
		case 5:
			set_deadline_in(any_time());
			break;
		case 6:
			for (int polls = 1 << random_below(&world.seed, 5); polls--;) {
				poll_once();
				world_compute(any_time() / 8);
			}
			break;
		default:
			get_event(any_time());
		}
	}
}

static void work_never_waits_for_longer_than_a_lease(void **state)
{
	static const double chances[] = { 0, 0.0003, 0.003, 0.03 };
	uint64_t received = 0, late = 0;

	for (uint64_t seed = first_seed; seed < first_seed + seed_count; seed++) {
		world = (struct world){ .number = seed, .seed = seed, .gathers = seed & 4 };
		world.preemption = chances[seed % ARRAY_SIZE(chances)];
		world.frame_gap_ns = 20 * XR_USEC + any_time();
		world.answer_ns = any_time();
		world.send_ns = seed & 8 ? any_time() / 32 : 0;
		world_run(do_anything, 1 + random_below(&world.seed, 3));
		received += world.received;
		late += world.late_frames;
	}
	/* The runs have come near the bound. */
	assert_true(seed_count == 1 || (received > SEEDS && late));
}

static void ping_by_polling(void)
{
	for (int i = 0; i < ROUNDS; i++) {
		post(1);
		while (!poll_once())
			continue;
	}
}

static void a_program_that_polls_is_left_alone(void **state)
{
	world = (struct world){ .answer_ns = ANSWER_NS };
	world_run(ping_by_polling, 1);
	assert_int_equal(world.received, ROUNDS);
	assert_in_range(world.thread_wakeups, 1, 2);
	assert_in_range(world.timers_set, 1, ROUNDS / 20);
}

static void send_full_batches(void)
{
	poll_for(ANSWER_NS);
	for (int i = 0; i < ROUNDS; i++) {
		post(4);
		poll_once();
	}
}

static void a_program_whose_calls_take_most_of_a_lease_is_left_alone(void **state)
{
	world = (struct world){ .answer_ns = ANSWER_NS, .send_ns = XR_LEASE_NS / 5 };
	world_run(send_full_batches, 1);
	assert_in_range(world.thread_wakeups, 1, 3);
}

static void poll_a_full_cq(void)
{
	world.completions = UINT16_MAX;
	poll_for(10 * XR_LEASE_NS);
}

/* The invariant is what fails, if such polls renew the lease and never look at the links. */
static void a_cq_that_is_never_empty_does_not_starve_the_links(void **state)
{
	world = (struct world){ .seed = 1, .frame_gap_ns = XR_LEASE_NS };
	world_run(poll_a_full_cq, 1);
	assert_true(world.received > 0);
}

static void poll_past_deadlines(void)
{
	poll_for(ANSWER_NS);
	for (int i = 0; i < ACTIONS; i++) {
		set_deadline_in(ANSWER_NS);
		poll_for(XR_LEASE_NS / 2);
	}
}

static void post_more_than_a_pass_sends(void)
{
	post(100);
}

static void neither_a_deadline_under_polls_nor_the_rest_of_a_post_waits(void **state)
{
	world = (struct world){};
	world_run(poll_past_deadlines, 1);
	world_run(post_more_than_a_pass_sends, 1);
	assert_int_equal(world.late_sends, 0);
}

static void ping_by_events(void)
{
	for (int i = 0; i < ROUNDS; i++) {
		arm_and_drain();
		post(1);
		assert_true(get_event(XR_SEC));
	}
}

static void leave_with_an_event(void)
{
	arm_and_drain();
	post(1);
	assert_true(get_event(XR_SEC));
	world_expect_frame(ANSWER_NS);
}

static void a_waiter_that_has_slept_for_its_event_hands_the_links_back(void **state)
{
	world = (struct world){ .answer_ns = XR_LEASE_NS / 2 };
	world_run(leave_with_an_event, 1);
	assert_int_equal(world.late_frames, 0);
}

static void keep_leaving_with_events(void)
{
	for (int i = 0; i < 20; i++) {
		leave_with_an_event();
		world_compute(2 * XR_LEASE_NS);
	}
}

static void a_waiter_that_spins_and_then_leaves_work_waiting_does_so_once(void **state)
{
	world = (struct world){ .answer_ns = ANSWER_NS };
	world_run(keep_leaving_with_events, 1);
	assert_int_equal(world.late_frames, 1);
}

static void a_quick_answer_wakes_the_waiter_and_not_the_thread(void **state)
{
	world = (struct world){ .answer_ns = ANSWER_NS };
	world_run(ping_by_events, 1);
	assert_int_equal(world.received, ROUNDS);
	assert_in_range(world.thread_wakeups, 1, 2);
}

static void ping_by_own_sleep(void)
{
	for (int i = 0; i < ROUNDS; i++) {
		arm_and_drain();
		post(1);
		world_await_event(XR_SEC);
		assert_true(take_event(NULL));
	}
}

static void a_program_in_its_own_epoll_waits_for_no_lease(void **state)
{
	world = (struct world){ .answer_ns = ANSWER_NS };
	world_run(ping_by_own_sleep, 1);
	assert_int_equal(world.late_frames, 0);
}

static void arm_behind_a_frame(void)
{
	post(1);
	poll_for(4 * ANSWER_NS);
	world_expect_frame(0);
	world_compute(ANSWER_NS);
	xr_progress_arm_cq(&world.progress, NULL, false);
}

static void a_frame_that_came_before_the_links_were_armed_wakes_the_thread(void **state)
{
	world = (struct world){ .answer_ns = ANSWER_NS };
	world_run(arm_behind_a_frame, 1);
	assert_int_equal(world.late_frames, 0);
}

static void sleep_from_the_start(void)
{
	arm_and_drain();
	assert_true(get_event(XR_SEC));
}

/* A link that is added meanwhile joins the descriptor that the thread sleeps on. */
static void a_waiter_that_slept_long_before_the_first_frame_is_woken(void **state)
{
	world = (struct world){ .seed = 1, .frame_gap_ns = 500 * XR_MSEC };
	world_run(sleep_from_the_start, 1);
	assert_int_equal(world.late_frames, 0);
}

static void leave_after_a_nap(void)
{
	xr_progress_nap(&world.progress, CHANNEL_FD, take_event, NULL);
	world_compute(100 * XR_MSEC);
}

static void a_waiter_that_never_returns_from_a_handler_delays_nothing(void **state)
{
	world = (struct world){ .seed = 1, .frame_gap_ns = XR_MSEC };
	world_run(leave_after_a_nap, 1);
	assert_true(world.received > 100);
	assert_int_equal(world.late_frames, 0);
}

/* Each request gets a completion, which is polled for, and then a WRITE, which is not. */
static void ping_by_memory(void)
{
	for (uint64_t i = 0; i < ROUNDS; i++) {
		post(1);
		while (world.received <= 2 * i)
			poll_once();
		while (poll_once() && world.completions)
			continue;
		world_expect_frame(ANSWER_NS);
		while (world.received <= 2 * i + 1)
			world_compute(XR_USEC);
		world.completions = 0;
	}
}

static void a_program_that_spins_on_memory_seldom_waits_for_a_lease(void **state)
{
	world = (struct world){ .answer_ns = ANSWER_NS };
	world_run(ping_by_memory, 1);
	assert_in_range(world.late_frames, 1, ROUNDS / 100);
}

static void post_all_the_time(void)
{
	for (int i = 0; i < ROUNDS; i++) {
		post(1);
		world_compute(50 * XR_USEC);
	}
}

/* A pass takes a few dozen steps, and a spin from one frame to the next a few hundred. */
static void the_thread_does_not_spin_beside_a_program_that_calls(void **state)
{
	world = (struct world){ .answer_ns = ANSWER_NS };
	world_run(post_all_the_time, 1);
	assert_in_range(world.thread_steps, ROUNDS, 40 * ROUNDS);
}

static void never_call(void)
{
	world_compute(50 * XR_MSEC);
}

static void the_thread_spins_while_that_pays_and_the_program_is_away(void **state)
{
	world = (struct world){ .seed = 1, .frame_gap_ns = 50 * XR_USEC };
	world_run(never_call, 1);
	assert_true(world.thread_wakeups < world.received / 100);

	world = (struct world){ .seed = 1, .frame_gap_ns = 2 * XR_MSEC };
	world_run(never_call, 1);
	assert_true(world.thread_steps * STEP_NS < 5 * XR_MSEC);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(work_never_waits_for_longer_than_a_lease),
		cmocka_unit_test(a_program_that_polls_is_left_alone),
		cmocka_unit_test(a_program_whose_calls_take_most_of_a_lease_is_left_alone),
		cmocka_unit_test(a_cq_that_is_never_empty_does_not_starve_the_links),
		cmocka_unit_test(neither_a_deadline_under_polls_nor_the_rest_of_a_post_waits),
		cmocka_unit_test(a_waiter_that_has_slept_for_its_event_hands_the_links_back),
		cmocka_unit_test(a_waiter_that_spins_and_then_leaves_work_waiting_does_so_once),
		cmocka_unit_test(a_quick_answer_wakes_the_waiter_and_not_the_thread),
		cmocka_unit_test(a_program_in_its_own_epoll_waits_for_no_lease),
		cmocka_unit_test(a_frame_that_came_before_the_links_were_armed_wakes_the_thread),
		cmocka_unit_test(a_waiter_that_slept_long_before_the_first_frame_is_woken),
		cmocka_unit_test(a_waiter_that_never_returns_from_a_handler_delays_nothing),
		cmocka_unit_test(a_program_that_spins_on_memory_seldom_waits_for_a_lease),
		cmocka_unit_test(the_thread_does_not_spin_beside_a_program_that_calls),
		cmocka_unit_test(the_thread_spins_while_that_pays_and_the_program_is_away),
	};

	if (argc > 1) {
		first_seed = strtoull(argv[1], NULL, 0);
		seed_count = argc > 2 ? strtoull(argv[2], NULL, 0) : 1;
	}
	return cmocka_run_group_tests(tests, NULL, NULL);
}
