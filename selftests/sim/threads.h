/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Threads on a simulated clock, and under them the system and the stack that engine/progress is
 * linked against. A thread may be preempted at each call to either. After every step, the simulator
 * checks that no work has waited for longer than a lease, apart from the time for which the
 * progress thread or a user of the lock was itself kept off its CPU.
 */
#ifndef SIM_THREADS_H
#define SIM_THREADS_H

#include "engine/progress/progress.h"
#include "selftests/sim/random.h"

/* What a thread takes from one step to the next, unless it is preempted. */
#define STEP_NS 100

struct world {
	/* The test sets these before world_run(). */
	uint64_t number; /* names the run if it fails */
	uint64_t seed;
	double preemption;     /* its chance at each step */
	uint64_t frame_gap_ns; /* the most between frames that come unasked; 0 if none does */
	uint64_t answer_ns;    /* a frame comes so long after requests have left; 0 if none does */
	uint64_t send_ns;      /* what sending a frame takes */
	bool gathers;	       /* whether a request may wait for company */

	uint64_t now;
	struct xr_progress progress;
	uint32_t completions; /* one for each frame received, until it is polled */
	uint64_t received;
	bool has_event;

	uint64_t thread_wakeups;
	uint64_t thread_steps;
	uint64_t timers_set;
	uint64_t late_frames; /* that waited for more than a quarter of a lease */
	uint64_t late_sends;  /* requests and deadlines that did so */
};

extern struct world world;

/* Run the progress thread and so many of the application's, until those return and all is quiet. */
void world_run(void (*application)(void), unsigned int threads);

/* For an application's thread: let time pass outside the library. */
void world_compute(uint64_t ns);
/* Sleep outside the library, until an event is raised or the time is up. */
void world_await_event(uint64_t timeout_ns);
/* Have one frame come after so long. */
void world_expect_frame(uint64_t ns);
/* Give the transport a deadline, as a verb may under the lock. */
void world_set_deadline(uint64_t when);

#endif
