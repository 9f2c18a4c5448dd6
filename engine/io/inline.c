// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Driving the transport from the application's own calls. */
#include <poll.h>
#include <sched.h>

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

#define GATHER_POSTS_MAX 256
/* For so many requests for an event, we expect it to be waited for as the last one was. */
#define WAIT_CREDIT 4

static void drive(struct xr_engine *engine, uint64_t now)
{
	WRITE_ONCE(engine->handover.last_call, now);
	WRITE_ONCE(engine->handover.yield_at, now + YIELD_AFTER_NS);
	xr_handover_progress(engine, now);
}

/* The application may be leaving: with something to do, or with requests unsent. */
static void note_departure(struct xr_engine *engine)
{
	struct xr_handover *handover = &engine->handover;

	if (likely(!handover->eager))
		return;
	if (!--handover->eager)
		handover->eager_ended_at = xr_clock_ns();
	xr_handover_arm(engine, true);
}

/*
 * Gathered requests leave at the next poll or, if the application is not expected to poll, when the
 * ACK of those in flight wakes the thread.
 */
static bool gather(struct xr_engine *engine, const struct xr_qp *qp)
{
	struct xr_handover *handover = &engine->handover;

	if (!xr_qp_may_gather(qp) || ++handover->gathered == GATHER_POSTS_MAX)
		return false;
	note_departure(engine);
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

/* The usual poll finds nothing, and takes no lock to learn that. */
static bool poll_is_idle(struct xr_engine *engine, uint64_t now)
{
	struct xr_handover *handover = &engine->handover;

	if (READ_ONCE(handover->armed) || now >= READ_ONCE(handover->deadline) ||
	    xr_handover_pending(engine))
		return false;
	if (unlikely(now >= READ_ONCE(handover->yield_at))) {
		sched_yield();
		now = xr_clock_ns();
		WRITE_ONCE(handover->yield_at, now + YIELD_EVERY_NS);
	}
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
	WRITE_ONCE(handover->last_call, now);
	xr_handover_arm(engine, false);
}

int xr_engine_poll_cq(struct xr_engine *engine, struct xr_cq *cq, int max, struct ibv_wc *wc,
		      struct xr_wc_extra *extra)
{
	const bool empty = xr_cq_is_empty(cq);
	const uint64_t now = empty ? xr_clock_ns() : 0;
	int count;

	if (empty && poll_is_idle(engine, now))
		return 0;
	xr_engine_lock(engine);
	if (unlikely(engine->handover.armed))
		note_poll(engine, now ?: xr_clock_ns());
	if (empty)
		drive(engine, now);
	count = xr_cq_poll(cq, max, wc, extra);
	if (count)
		note_departure(engine);
	xr_engine_unlock(engine);
	return count;
}

void xr_engine_arm_cq(struct xr_engine *engine, struct xr_cq *cq, bool solicited_only)
{
	struct xr_handover *handover = &engine->handover;

	xr_engine_lock(engine);
	xr_cq_arm(cq, solicited_only);
	if (handover->wait_credit) {
		handover->wait_credit--;
	} else if (!handover->has_driver) {
		handover->app_sleeps = true;
		handover->polls = 0;
		xr_handover_arm(engine, true);
	}
	xr_engine_unlock(engine);
}

struct waiter {
	struct xr_engine *engine;
	bool drives; /* it sleeps on the sockets too */
};

/* With the lock held. */
static void stop_sleeping(struct waiter *waiter)
{
	if (waiter->drives)
		waiter->engine->handover.has_driver = false;
	else
		waiter->engine->handover.bystanders--;
}

static void cancel_sleep(void *arg)
{
	struct waiter *waiter = arg;

	xr_engine_lock(waiter->engine);
	stop_sleeping(waiter);
	xr_handover_arm(waiter->engine, true);
	xr_engine_unlock(waiter->engine);
}

/* poll() is never restarted, and does not say which signal came: any handler may have run. */
static bool handlers_restart(void)
{
	for (int signo = 1; signo < NSIG; signo++) {
		struct sigaction action;

		if (signo != SIGSEGV && signo != SIGBUS &&
		    !xr_fault_sigaction(signo, NULL, &action) && action.sa_handler != SIG_DFL &&
		    action.sa_handler != SIG_IGN && !(action.sa_flags & SA_RESTART))
			return false;
	}
	return true;
}

static int poll_cancellably(struct waiter *waiter, struct pollfd *polled, unsigned int count)
{
	int ret;

	pthread_cleanup_push(cancel_sleep, waiter);
	ret = poll(polled, count, -1) < 0 ? -errno : 0;
	pthread_cleanup_pop(false);
	return ret == -EINTR && handlers_restart() ? 0 : ret;
}

/* Called and returns with the lock held. */
static int sleep_on(struct waiter *waiter, int fd)
{
	struct xr_engine *engine = waiter->engine;
	struct pollfd polled[1 + XR_WAIT_FDS_MAX];
	int fds[1 + XR_WAIT_FDS_MAX], ret;
	unsigned int count = 1;

	fds[0] = fd;
	if (waiter->drives) {
		count += xr_handover_fds(engine, fds + 1);
		engine->handover.has_driver = true;
		engine->handover.app_sleeps = false;
		xr_handover_arm(engine, false);
	} else {
		engine->handover.bystanders++;
	}
	for (unsigned int i = 0; i < count; i++)
		polled[i] = (struct pollfd){ fds[i], POLLIN };
	xr_engine_unlock(engine);

	ret = poll_cancellably(waiter, polled, count);
	xr_engine_lock(engine);
	stop_sleeping(waiter);
	return ret;
}

int xr_engine_wait(struct xr_engine *engine, int fd, bool (*ready)(void *arg), void *arg)
{
	struct xr_handover *handover = &engine->handover;
	struct waiter waiter = { engine, true };
	int err = 0;

	xr_engine_lock(engine);
	while (!err && !ready(arg)) {
		const uint64_t now = xr_clock_ns();

		xr_handover_progress(engine, now);
		if (ready(arg))
			break;
		xr_core_release_acks(engine->core);
		if (xr_port_deadline(engine->port) <= now) {
			WRITE_ONCE(handover->last_call, now);
			xr_engine_unlock(engine);
			xr_engine_lock(engine);
			continue;
		}
		waiter.drives &= !handover->has_driver;
		err = sleep_on(&waiter, fd);
		/* Beside a thread that polls, a second pair of eyes on the sockets only costs. */
		waiter.drives &= READ_ONCE(handover->last_call) <= now;
	}
	WRITE_ONCE(handover->last_call, xr_clock_ns());
	handover->wait_credit = handover->eager ? 0 : WAIT_CREDIT;
	if (handover->bystanders && !handover->has_driver)
		xr_handover_arm(engine, true);
	note_departure(engine);
	xr_engine_unlock(engine);
	return err;
}
