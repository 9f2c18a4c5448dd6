// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "engine/progress/machine.h"

#include <sys/param.h>

/* A call renews the lease once only this much is left, so calls this close together keep it. */
#define RENEW_NS (150 * XR_USEC)

/*
 * The consecutive polls that take a lease. After a CQ is armed only empty polls count, and more are
 * needed, because a program that is about to sleep polls each of its CQs once or twice.
 */
#define POLLS_TO_LEASE 4
#define POLLS_TO_LEASE_ARMED 64

/*
 * A program that polls briefly and then spins on memory would wait for its lease to expire at every
 * message. After one such expiry the machine is wary for this long, and ends leases early. One
 * expiry in each period costs the program about 1%.
 */
#define WARY_NS (30 * XR_MSEC)

static bool is_wary(const struct xr_machine *machine)
{
	return machine->now < machine->wary_until;
}

bool xr_machine_application_is_away(const struct xr_machine *machine)
{
	return machine->now >= machine->called_at + XR_LEASE_NS;
}

/* Setting the timer is costly, so keep its time if that is RENEW_NS to XR_LEASE_NS from now. */
static void hold_lease(struct xr_machine *machine, enum xr_machine_state state)
{
	if (machine->state != state)
		machine->leased_at = machine->now;
	machine->state = state;
	if (machine->timer_at <= machine->now + RENEW_NS ||
	    machine->timer_at > machine->now + XR_LEASE_NS)
		machine->timer_at = machine->now + XR_LEASE_NS;
}

static void end_lease(struct xr_machine *machine, enum xr_machine_state held_as)
{
	if (machine->state == held_as)
		machine->state = XR_MACHINE_IDLE;
	machine->polls = 0;
}

static void on_poll(struct xr_machine *machine, bool found)
{
	if (found && is_wary(machine))
		end_lease(machine, XR_MACHINE_POLLING);
	if (found && (is_wary(machine) || machine->expects_sleep))
		return;
	if (machine->state != XR_MACHINE_POLLING) {
		if (machine->now > machine->called_at + RENEW_NS)
			machine->polls = 0;
		if (++machine->polls <
		    (machine->expects_sleep ? POLLS_TO_LEASE_ARMED : POLLS_TO_LEASE))
			return;
	}
	machine->polls = 0;
	machine->expects_sleep = false;
	hold_lease(machine, XR_MACHINE_POLLING);
}

/* Only a call that has read the links may renew the lease. XR_MACHINE_GATHER has not read them. */
static void on_call(struct xr_machine *machine, enum xr_machine_event event)
{
	switch (event) {
	case XR_MACHINE_POLL_EMPTY:
	case XR_MACHINE_POLL_FOUND:
		on_poll(machine, event == XR_MACHINE_POLL_FOUND);
		break;
	case XR_MACHINE_POST:
		if (machine->state == XR_MACHINE_POLLING)
			hold_lease(machine, XR_MACHINE_POLLING);
		break;
	case XR_MACHINE_GATHER:
		if (is_wary(machine))
			end_lease(machine, XR_MACHINE_POLLING);
		break;
	case XR_MACHINE_ARM:
		machine->expects_sleep = true;
		if (!machine->awaits)
			end_lease(machine, XR_MACHINE_POLLING);
		break;
	case XR_MACHINE_AWAIT:
		hold_lease(machine, XR_MACHINE_POLLING);
		machine->awaits = !is_wary(machine);
		break;
	case XR_MACHINE_NAP:
		hold_lease(machine, XR_MACHINE_NAPPING);
		break;
	case XR_MACHINE_RESUME_POLLING:
		hold_lease(machine, XR_MACHINE_POLLING);
		break;
	default:
		end_lease(machine, XR_MACHINE_NAPPING);
		end_lease(machine, XR_MACHINE_POLLING);
	}
	machine->called_at = machine->now;
}

/*
 * Become wary only if a short lease expired with work waiting. A long lease may have expired merely
 * because the application was preempted.
 */
static void on_wake(struct xr_machine *machine, bool to_work)
{
	const bool expired = machine->timer_at <= machine->now;

	if (!expired && machine->state != XR_MACHINE_IDLE)
		return;
	if (expired)
		machine->timer_at = XR_NEVER;
	if (to_work && machine->state == XR_MACHINE_POLLING &&
	    machine->called_at < machine->leased_at + XR_LEASE_NS)
		machine->wary_until = machine->now + WARY_NS;
	machine->state = XR_MACHINE_THREAD;
}

/* A thread may have read the clock before it had the lock. */
void xr_machine_advance(struct xr_machine *machine, uint64_t now)
{
	machine->now = MAX(machine->now, now);
}

void xr_machine_step(struct xr_machine *machine, enum xr_machine_event event, uint64_t now)
{
	xr_machine_advance(machine, now);
	switch (event) {
	case XR_MACHINE_WAKE:
	case XR_MACHINE_WAKE_TO_WORK:
		on_wake(machine, event == XR_MACHINE_WAKE_TO_WORK);
		break;
	case XR_MACHINE_SLEEP:
		if (machine->state == XR_MACHINE_THREAD)
			machine->state = XR_MACHINE_IDLE;
		break;
	default:
		on_call(machine, event);
	}
	machine->awaits &= machine->state == XR_MACHINE_POLLING;
}

/*
 * While the application keeps calling, most of the transport's deadlines move before they expire,
 * and setting the timer for each would cost more than the message. So such a deadline is served no
 * sooner than XR_LEASE_NS after the latest call.
 */
void xr_machine_settle(struct xr_machine *machine, const struct xr_machine_work *work)
{
	uint64_t when = work->deadline;

	if (!xr_machine_arms_links(machine))
		return;
	if (work->unannounced || (!when && !work->gathered))
		when = machine->now;
	else if (!xr_machine_application_is_away(machine))
		when = MAX(when, machine->called_at + XR_LEASE_NS);
	machine->timer_at = MIN(machine->timer_at, when);
}

uint64_t xr_machine_quiet_until(const struct xr_machine *machine)
{
	return machine->state == XR_MACHINE_POLLING ? machine->timer_at - RENEW_NS : 0;
}

bool xr_machine_may_renew(const struct xr_machine *machine, uint64_t now)
{
	if (machine->state == XR_MACHINE_POLLING)
		return MAX(now, machine->now) >= xr_machine_quiet_until(machine);
	return !machine->expects_sleep;
}

bool xr_machine_expects_poll(const struct xr_machine *machine)
{
	return machine->state == XR_MACHINE_POLLING && !is_wary(machine);
}
