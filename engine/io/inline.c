// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Driving the transport from the application's own calls. */
#include <poll.h>
#include <sched.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "engine/io/internal.h"

/*
 * So many polls show that an application which was expected to leave is spinning after all: one
 * that has made us eager, or that has asked for a completion event.
 */
#define SPIN_POLLS_EAGER 4
#define SPIN_POLLS_ASLEEP 64
#define SPIN_GAP_NS (20 * XR_USEC)

/* An application that spins on nothing for so long may be keeping its peer off the CPU. */
#define YIELD_AFTER_NS (100 * XR_USEC)
#define YIELD_EVERY_NS (10 * XR_USEC)

/* A yield that lasts so long has met a thread that does not yield back. */
#define YIELD_LONG_NS XR_MSEC
#define CONTENDED_NS (200 * XR_MSEC)
#define NAP_NS (100 * XR_USEC)

#define TRUST_DIVISOR 4
#define PUT_OFF_MAX_NS (5 * XR_MSEC)

#define GATHER_POSTS_MAX 256

static bool tick_is_near(const struct xr_handover *handover, uint64_t now)
{
	return now + XR_TICK_NS / 4 > READ_ONCE(handover->timer_at);
}

/*
 * A tick would take the CPU from a polling application for longer than a round trip, only to find
 * it there. So it puts the tick off itself, at moments when it has nothing to do but wait, and for
 * longer as it proves that it stays.
 */
static void put_off_tick(struct xr_engine *engine, uint64_t now)
{
	const struct xr_handover *handover = &engine->handover;
	const uint64_t trust = (now - MIN(now, handover->disarmed_at)) / TRUST_DIVISOR;

	if (!handover->armed && !handover->has_driver && tick_is_near(handover, now) &&
	    !engine->inert)
		xr_handover_set_timer(engine, now + MIN(XR_TICK_NS + trust, PUT_OFF_MAX_NS),
				      XR_TICK_NS);
}

static void drive(struct xr_engine *engine, uint64_t now)
{
	WRITE_ONCE(engine->handover.last_call, now);
	WRITE_ONCE(engine->handover.yield_at, now + YIELD_AFTER_NS);
	xr_handover_progress(engine, now);
}

/*
 * Gathered requests leave at the next poll or, if the application is not expected to poll, when the
 * ACK of those in flight wakes the thread.
 */
static bool gather(struct xr_engine *engine, const struct xr_qp *qp)
{
	struct xr_handover *handover = &engine->handover;
	const bool polls = !handover->armed && !handover->eager && !handover->has_driver;
	const uint32_t posts = READ_ONCE(handover->posts);

	WRITE_ONCE(handover->posts, posts + 1);
	if (!xr_qp_may_gather(qp, posts >= 2 && polls) || ++handover->gathered == GATHER_POSTS_MAX)
		return false;
	xr_handover_departure(engine);
	return true;
}

int xr_engine_post_send(struct xr_engine *engine, struct xr_qp *qp, struct ibv_send_wr *wr,
			struct ibv_send_wr **bad, bool whole)
{
	int err;

	xr_engine_lock(engine);
	err = xr_qp_post_send(qp, wr, bad, whole);
	if (err || !gather(engine, qp))
		drive(engine, xr_clock_ns());
	xr_engine_unlock(engine);
	return err;
}

/* Not ppoll(), which is a cancellation point. */
static void nap(struct xr_engine *engine)
{
	struct timespec timeout = { 0, NAP_NS };
	struct pollfd polled[XR_WAIT_FDS_MAX];
	unsigned int count;

	xr_engine_lock(engine);
	count = xr_handover_pollfds(engine, polled);
	xr_engine_unlock(engine);
	syscall(SYS_ppoll, polled, count, &timeout, NULL, 0);
}

/*
 * Yielding costs nothing on a free CPU, but on a busy one it gives a whole time slice away. There,
 * a short sleep on the sockets gets the CPU back as soon as a frame comes.
 */
static uint64_t give_way(struct xr_engine *engine, uint64_t now)
{
	struct xr_handover *handover = &engine->handover;
	const bool contended = now < READ_ONCE(handover->contended_until);
	uint64_t after;

	if (contended)
		nap(engine);
	else
		sched_yield();
	after = xr_clock_ns();
	if (!contended && after - now > YIELD_LONG_NS)
		WRITE_ONCE(handover->contended_until, after + CONTENDED_NS);
	WRITE_ONCE(handover->yield_at, after + YIELD_EVERY_NS);
	return after;
}

/* The usual poll finds nothing, and takes no lock to learn that. */
static bool poll_is_idle(struct xr_engine *engine, uint64_t now)
{
	struct xr_handover *handover = &engine->handover;

	if (READ_ONCE(handover->armed) || now >= READ_ONCE(handover->deadline) ||
	    xr_handover_pending(engine) ||
	    (tick_is_near(handover, now) && !READ_ONCE(handover->has_driver)))
		return false;
	if (now > READ_ONCE(handover->last_call) + SPIN_GAP_NS)
		WRITE_ONCE(handover->yield_at, now + YIELD_AFTER_NS);
	else if (unlikely(now >= READ_ONCE(handover->yield_at)))
		now = give_way(engine, now);
	WRITE_ONCE(handover->last_call, now);
	return true;
}

/* The application polls while the sockets are armed. */
static void note_poll(struct xr_engine *engine, uint64_t now)
{
	struct xr_handover *handover = &engine->handover;
	uint32_t needed = handover->eager ? SPIN_POLLS_EAGER : 1;

	if (handover->app_sleeps)
		needed = SPIN_POLLS_ASLEEP;
	else if (now > READ_ONCE(handover->last_call) + SPIN_GAP_NS)
		handover->polls = 0;
	if (++handover->polls < needed)
		return;
	handover->app_sleeps = false;
	handover->disarmed_at = now;
	WRITE_ONCE(handover->last_call, now);
	xr_handover_arm(engine, false);
}

int xr_engine_poll_cq(struct xr_engine *engine, struct xr_cq *cq, int max, struct ibv_wc *wc,
		      struct xr_wc_extra *extra)
{
	const bool empty = xr_cq_is_empty(cq);
	const uint64_t now = empty ? xr_clock_ns() : 0;
	int count;

	WRITE_ONCE(engine->handover.posts, 0);
	if (empty && poll_is_idle(engine, now))
		return 0;
	xr_engine_lock(engine);
	if (unlikely(engine->handover.armed))
		note_poll(engine, now ?: xr_clock_ns());
	if (empty)
		drive(engine, now);
	count = xr_cq_poll(cq, max, wc, extra);
	if (count)
		xr_handover_departure(engine);
	else if (empty)
		put_off_tick(engine, now);
	xr_engine_unlock(engine);
	return count;
}
