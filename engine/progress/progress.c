// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Locking, and applying the state machine's decisions to the timer and the links. */
#include "engine/progress/progress.h"

#include <sys/param.h>

/* A pass with no more than a message and its ACK is too short to be worth reading the clock for. */
#define SHORT_PASS_PACKETS 2

void xr_progress_init(struct xr_progress *progress, struct xr_stack *stack)
{
	progress->machine = XR_MACHINE_INIT;
	progress->timer_at = XR_NEVER;
	progress->listening = true;
	progress->leader = progress;
	progress->next = NULL;
	progress->stack = stack;
}

/* If the leader changed while we waited for its lock, release that lock and return false. */
static bool keep_lock(const struct xr_progress *progress, struct xr_progress *leader)
{
	if (likely(progress->leader == leader))
		return true;
	xr_system_unlock(&leader->system);
	return false;
}

void xr_progress_lock(struct xr_progress *progress)
{
	struct xr_progress *leader;

	do {
		leader = READ_ONCE(progress->leader);
		xr_system_lock(&leader->system);
	} while (!keep_lock(progress, leader));
}

bool xr_progress_try_lock(struct xr_progress *progress)
{
	struct xr_progress *leader = READ_ONCE(progress->leader);

	return xr_system_try_lock(&leader->system) && keep_lock(progress, leader);
}

void xr_progress_follow(struct xr_progress *progress, struct xr_progress *leader)
{
	progress->next = leader->next;
	leader->next = progress;
	WRITE_ONCE(progress->leader, leader);
	xr_system_unlock(&progress->system);
}

static void tell_system(struct xr_progress *progress)
{
	const struct xr_machine *machine = &progress->machine;

	if (progress->listening != xr_machine_thread_listens(machine)) {
		progress->listening = !progress->listening;
		xr_system_listen(&progress->system, progress->listening);
	}
	/* timer_at becomes XR_NEVER only once the timer has expired, so nothing is cancelled. */
	if (progress->timer_at != machine->timer_at && machine->timer_at != XR_NEVER)
		xr_system_set_timer(&progress->system, machine->timer_at);
	progress->timer_at = machine->timer_at;
}

static void settle(struct xr_progress *progress)
{
	struct xr_machine *machine = &progress->machine;
	struct xr_machine_work work = { .gathered = progress->gathered };

	if (likely(!progress->stopped)) {
		work.deadline = xr_stack_deadline(progress->stack);
		work.unannounced = xr_machine_arms_links(machine) && !xr_stack_arm(progress->stack);
		xr_machine_settle(machine, &work);
		tell_system(progress);
	}
	WRITE_ONCE(progress->quiet_until, MIN(xr_machine_quiet_until(machine), work.deadline));
}

void xr_progress_unlock(struct xr_progress *progress)
{
	struct xr_progress *leader = progress->leader;

	for (struct xr_progress *each = leader; each; each = each->next)
		settle(each);
	xr_system_unlock(&leader->system);
}

static uint64_t packets_moved(const struct xr_stack *stack)
{
	return stack->inlet.counters->rx_packets + stack->inlet.counters->tx_packets;
}

/*
 * A full batch can take most of a lease, so the machine is told when it ended. Otherwise the lease
 * would expire under an application that is only busy sending.
 */
unsigned int xr_progress_pass(struct xr_progress *progress, uint64_t now)
{
	uint64_t before;
	unsigned int frames;

	/* A fork's child has a copy of the parent's queued work, and must not run it. */
	if (unlikely(progress->stopped))
		return 0;
	before = packets_moved(progress->stack);
	frames = xr_stack_receive(progress->stack, now);
	xr_stack_transmit(progress->stack, now);
	progress->gathered = 0;
	if (packets_moved(progress->stack) - before > SHORT_PASS_PACKETS)
		xr_machine_advance(&progress->machine, xr_clock_ns());
	return frames;
}

void xr_progress_catch_up(struct xr_progress *progress)
{
	if (!xr_stack_deadline(progress->stack) || xr_stack_pending(progress->stack))
		xr_progress_pass(progress, xr_clock_ns());
}

void xr_progress_spin(struct xr_progress *progress, struct xr_spinner *spinner, uint64_t end)
{
	const uint64_t deadline = xr_stack_deadline(progress->stack);
	const uint32_t calls = progress->calls;
	uint64_t now = 0;
	bool paid = false;

	xr_progress_unlock(progress);
	while (!paid && now < MIN(end, deadline) && READ_ONCE(progress->calls) == calls) {
		now = xr_clock_ns();
		xr_stack_busy_poll(progress->stack);
		paid = xr_stack_pending(progress->stack);
	}
	xr_progress_lock(progress);
	if (paid || now < deadline)
		xr_spinner_learn(spinner, paid);
}
