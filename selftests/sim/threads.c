// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "selftests/sim/threads.h"

#include <string.h>
#include <sys/param.h>
#include <ucontext.h>

#define THREADS_MAX 4
#define STACK_BYTES (64 << 10)
#define PREEMPTION_MAX_NS (3 * XR_MSEC)
#define FRAMES_MAX 4096
#define BATCH 4
/*
 * The steps that it takes to wake, to get the lock behind every other thread, and to make a pass.
 */
#define SLACK_NS (200 * STEP_NS)

enum wait {
	RUNS,
	WAITS_FOR_LOCK,
	SLEEPS_ON_SYSTEM,
	NAPS,
	AWAITS_EVENT,
	ENDED,
};

struct thread {
	ucontext_t context;
	enum wait wait;
	uint64_t resume_at; /* of one that waits, its timeout */
	bool preempted;
	bool has_slept;	 /* and has yet to tell the stack */
	bool holds_acks; /* it has received since it last released them */
	uint64_t ticket; /* for the lock */
	uint8_t stack[STACK_BYTES];
};

struct world world;
static struct thread threads[THREADS_MAX]; /* the progress thread first */

static struct state {
	ucontext_t scheduler;
	struct thread *current;
	unsigned int count;
	void (*application)(void);

	struct thread *holder;
	uint64_t tickets;
	uint64_t timer_at;
	bool listening;

	/*
	 * The clock that waiting is measured by. It stands while the transport is kept off its CPU.
	 */
	uint64_t fair_now;
	uint64_t arrivals[FRAMES_MAX]; /* by that clock */
	uint32_t arrived, taken;
	uint64_t next_frame_at, next_answer_at;
	bool armed, announced;
	bool cq_armed, has_news; /* a completion has come since the last event */
	uint32_t unsent;
	uint64_t deadline;
	uint64_t due_since; /* of requests or the deadline, by that clock; or XR_NEVER */

	struct xr_stack stack;
	struct xr_counters counters;
} sim;

static void suspend(enum wait wait, uint64_t until)
{
	struct thread *thread = sim.current;

	thread->wait = wait;
	thread->resume_at = until;
	swapcontext(&thread->context, &sim.scheduler);
	thread->preempted = false;
}

static void step(void)
{
	sim.current->preempted = random_chance(&world.seed, world.preemption);
	world.thread_steps += sim.current == threads;
	suspend(RUNS,
		world.now + STEP_NS +
			(sim.current->preempted ? random_below(&world.seed, PREEMPTION_MAX_NS) :
						  0));
}

void world_compute(uint64_t ns)
{
	suspend(RUNS, world.now + ns);
}

void world_await_event(uint64_t timeout_ns)
{
	suspend(AWAITS_EVENT, world.now + timeout_ns);
}

void world_expect_frame(uint64_t ns)
{
	sim.next_answer_at = MIN(sim.next_answer_at, world.now + ns);
}

void world_set_deadline(uint64_t when)
{
	require(sim.holder == sim.current);
	sim.deadline = MIN(sim.deadline, when);
}

/* The system. */

uint64_t xr_clock_ns(void)
{
	const uint64_t now = world.now;

	step();
	return now;
}

void xr_system_lock(struct xr_system *system)
{
	step();
	require(sim.holder != sim.current);
	sim.current->ticket = sim.tickets++;
	if (sim.holder)
		suspend(WAITS_FOR_LOCK, XR_NEVER);
	sim.holder = sim.current;
	step();
}

bool xr_system_try_lock(struct xr_system *system)
{
	if (sim.holder)
		return false;
	xr_system_lock(system);
	return true;
}

void xr_system_unlock(struct xr_system *system)
{
	require(sim.holder == sim.current);
	step();
	sim.holder = NULL;
	for (struct thread *at = threads; at < threads + sim.count; at++)
		if (at->wait == WAITS_FOR_LOCK && (!sim.holder || at->ticket < sim.holder->ticket))
			sim.holder = at;
	step();
}

void xr_system_set_timer(struct xr_system *system, uint64_t when)
{
	step();
	sim.timer_at = when;
	world.timers_set++;
}

void xr_system_listen(struct xr_system *system, bool on)
{
	step();
	sim.listening = on;
}

bool xr_system_sleep(struct xr_system *system)
{
	require(sim.holder != sim.current);
	suspend(SLEEPS_ON_SYSTEM, XR_NEVER);
	if (sim.timer_at <= world.now)
		sim.timer_at = XR_NEVER;
	world.thread_wakeups++;
	sim.current->has_slept = true;
	step();
	return true;
}

/* Its caller has blocked the application's signals, so a nap must be short. */
void xr_system_nap(struct xr_system *system, int fd, uint64_t timeout_ns)
{
	require(sim.holder != sim.current && timeout_ns <= XR_LEASE_NS);
	require(fd < 0 || !sim.current->holds_acks);
	suspend(NAPS, world.now + timeout_ns);
	sim.current->has_slept = true;
	step();
}

void xr_system_yield(void)
{
	step();
}

/* The stack. As with the real links, a frame wakes nobody unless they were armed when it came. */

static void step_locked(void)
{
	require(sim.holder == sim.current);
	step();
}

bool xr_stack_pending(const struct xr_stack *stack)
{
	const bool pending = sim.arrived != sim.taken;

	step();
	return pending;
}

void xr_stack_busy_poll(const struct xr_stack *stack)
{
}

bool xr_stack_arm(struct xr_stack *stack)
{
	step_locked();
	if (sim.armed)
		return true;
	sim.armed = true;
	return !xr_stack_pending(stack);
}

void xr_stack_woken(struct xr_stack *stack)
{
	step_locked();
	sim.current->has_slept = false;
}

static void announce_completion(void)
{
	if (sim.cq_armed && sim.has_news && world.completions) {
		sim.cq_armed = false;
		sim.has_news = false;
		world.has_event = true;
	}
}

unsigned int xr_stack_receive(struct xr_stack *stack, uint64_t now)
{
	const uint32_t frames = MIN(sim.arrived - sim.taken, BATCH);

	require(!sim.current->has_slept);
	sim.current->holds_acks = true;
	for (uint32_t i = 0; i < frames; i++)
		world.late_frames +=
			sim.fair_now - sim.arrivals[sim.taken++ % FRAMES_MAX] > XR_LEASE_NS / 4;
	/* A frame that a full batch leaves behind has not been neglected until now. */
	if (sim.arrived != sim.taken)
		for (uint32_t i = sim.taken; i != sim.arrived; i++)
			sim.arrivals[i % FRAMES_MAX] = sim.fair_now;
	step_locked();
	if (frames) {
		sim.armed = false;
		sim.announced = false;
		sim.has_news = true;
	}
	sim.counters.rx_packets += frames;
	world.received += frames;
	world.completions += frames;
	announce_completion();
	return frames;
}

void xr_stack_transmit(struct xr_stack *stack, uint64_t now)
{
	const uint32_t frames = MIN(sim.unsent, BATCH);

	step_locked();
	world.late_sends +=
		sim.due_since != XR_NEVER && sim.fair_now - sim.due_since > XR_LEASE_NS / 4;
	if (sim.unsent && world.answer_ns)
		world_expect_frame(world.answer_ns);
	sim.unsent -= frames;
	sim.counters.tx_packets += frames;
	/* Other work waits meanwhile, as it does while the lock's holder is preempted. */
	sim.current->preempted = true;
	suspend(RUNS, world.now + frames * world.send_ns);
	if (sim.deadline <= now)
		sim.deadline = XR_NEVER;
	if (sim.deadline > world.now)
		sim.due_since = XR_NEVER;
}

uint64_t xr_stack_deadline(const struct xr_stack *stack)
{
	step_locked();
	return sim.unsent ? 0 : sim.deadline;
}

int xr_qp_post_send(struct xr_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad, bool whole)
{
	step_locked();
	sim.unsent += wr->num_sge;
	return 0;
}

bool xr_qp_may_gather(const struct xr_qp *qp, bool in_burst)
{
	return world.gathers && (in_burst || random_below(&world.seed, 2));
}

void xr_core_release_acks(struct xr_core *core)
{
	step_locked();
	sim.current->holds_acks = false;
}

bool xr_cq_is_empty(const struct xr_cq *cq)
{
	const bool empty = !world.completions;

	step();
	return empty;
}

int xr_cq_poll(struct xr_cq *cq, int max, struct ibv_wc *wc, struct xr_wc_extra *extra)
{
	const uint32_t count = MIN(world.completions, (uint32_t)max);

	world.completions -= count;
	step_locked();
	return (int)count;
}

void xr_cq_arm(struct xr_cq *cq, bool solicited_only)
{
	step_locked();
	sim.cq_armed = true;
	announce_completion();
}

/* The scheduler. */

static uint64_t ready_at(const struct thread *thread)
{
	switch (thread->wait) {
	case WAITS_FOR_LOCK:
		return sim.holder == thread ? world.now : XR_NEVER;
	case SLEEPS_ON_SYSTEM:
		return sim.listening && sim.announced ? world.now : sim.timer_at;
	case NAPS:
		return sim.announced || world.has_event ? world.now : thread->resume_at;
	case AWAITS_EVENT:
		return world.has_event ? world.now : thread->resume_at;
	default:
		return thread->resume_at;
	}
}

static void check_waiting(void)
{
	const uint64_t since = sim.arrived != sim.taken ?
				       MIN(sim.arrivals[sim.taken % FRAMES_MAX], sim.due_since) :
				       sim.due_since;

	if (since != XR_NEVER && sim.fair_now - since > XR_LEASE_NS + SLACK_NS)
		errx(1, "seed %lu: work has waited for %lu ns, in state %d", world.number,
		     sim.fair_now - since, world.progress.machine.state);
}

static void advance(uint64_t to)
{
	if (!threads->preempted && !(sim.holder && sim.holder->preempted))
		sim.fair_now += to - world.now;
	world.now = to;
	if (sim.unsent || sim.deadline <= to)
		sim.due_since = MIN(sim.due_since, sim.fair_now);
	check_waiting();
}

static void arrive(void)
{
	if (sim.arrived - sim.taken == FRAMES_MAX)
		return;
	sim.arrivals[sim.arrived++ % FRAMES_MAX] = sim.fair_now;
	sim.announced |= sim.armed;
}

static bool application_lives(void)
{
	for (struct thread *at = threads + 1; at < threads + sim.count; at++)
		if (at->wait != ENDED)
			return true;
	return false;
}

static uint64_t draw_next_frame(void)
{
	if (!world.frame_gap_ns || !application_lives())
		return XR_NEVER;
	return world.now + 1 + random_below(&world.seed, world.frame_gap_ns);
}

/* False if nothing will ever happen again. */
static bool take_step(void)
{
	struct thread *next = threads;
	uint64_t when;

	for (struct thread *at = threads; at < threads + sim.count; at++)
		if (ready_at(at) < ready_at(next))
			next = at;
	when = MIN(ready_at(next), MIN(sim.next_frame_at, sim.next_answer_at));
	if (sim.deadline > world.now)
		when = MIN(when, sim.deadline);
	if (when == XR_NEVER)
		return false;

	advance(MAX(when, world.now));
	if (when == sim.next_frame_at) {
		sim.next_frame_at = draw_next_frame();
		arrive();
	} else if (when == sim.next_answer_at) {
		sim.next_answer_at = XR_NEVER;
		arrive();
	} else if (ready_at(next) <= world.now) {
		sim.current = next;
		swapcontext(&sim.scheduler, &next->context);
	}
	return true;
}

static void start(void)
{
	if (sim.current == threads)
		xr_progress_serve(&world.progress);
	else
		sim.application();
	suspend(ENDED, XR_NEVER);
}

static void spawn(struct thread *thread)
{
	getcontext(&thread->context);
	thread->context.uc_stack = (stack_t){ thread->stack, 0, sizeof(thread->stack) };
	makecontext(&thread->context, start, 0);
	thread->wait = RUNS;
	thread->resume_at = world.now;
	thread->preempted = false;
	thread->has_slept = false;
}

/* The clock goes on from run to run, since the library keeps times in thread-local variables. */
void world_run(void (*application)(void), unsigned int count)
{
	static uint64_t clock = XR_SEC;

	require(count < THREADS_MAX);
	sim = (struct state){ .count = 1 + count,
			      .application = application,
			      .timer_at = XR_NEVER,
			      .listening = true,
			      .armed = true,
			      .next_answer_at = XR_NEVER,
			      .deadline = XR_NEVER,
			      .due_since = XR_NEVER,
			      .stack.inlet.counters = &sim.counters };
	world.now = clock;
	xr_progress_init(&world.progress, &sim.stack);
	for (unsigned int i = 0; i < sim.count; i++)
		spawn(&threads[i]);
	sim.next_frame_at = draw_next_frame();
	while (take_step())
		continue;

	require(!application_lives() && threads->wait == SLEEPS_ON_SYSTEM);
	require(sim.arrived == sim.taken && !sim.unsent && sim.deadline == XR_NEVER);
	clock = world.now + XR_SEC;
}
