/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The state machine that decides who runs the transport: the application's own calls, or the
 * progress thread. It makes no system call, reads no clock and takes no lock; progress.c acts on
 * its decisions.
 *
 * By default a frame wakes the progress thread. That wake-up would cost a polling application more
 * than the frame's whole trip, so such an application takes a lease: frames stop waking the thread.
 * The application gives no notice when it stops polling. So the thread's timer is set for the end
 * of the lease, and the application's calls keep postponing the timer.
 *
 * The invariant: whenever work is waiting, some thread is due to handle it within XR_LEASE_NS, not
 * counting the time that a pass takes.
 */
#ifndef XR_PROGRESS_MACHINE_H
#define XR_PROGRESS_MACHINE_H

#include <stdint.h>

#include "xroce/base.h"

/*
 * The longest that work waits for an application that has stopped calling. A shorter lease would be
 * renewed more often, and setting a timer costs 2 to 12 us in a virtual machine.
 */
#define XR_LEASE_NS (400 * XR_USEC)

enum xr_machine_state {
	XR_MACHINE_IDLE,    /* the thread sleeps on the links */
	XR_MACHINE_THREAD,  /* the thread is awake, and looks at the links before it sleeps */
	XR_MACHINE_POLLING, /* the application has the lease, and nobody sleeps on the links */
	XR_MACHINE_NAPPING, /* the application has the lease, and sleeps on the links itself */
};

enum xr_machine_event {
	/* The application's calls. */
	XR_MACHINE_POLL_EMPTY,
	XR_MACHINE_POLL_FOUND,
	XR_MACHINE_POST,	   /* the request has been sent */
	XR_MACHINE_GATHER,	   /* the request has been left for a later call to send */
	XR_MACHINE_ARM,		   /* ibv_req_notify_cq() */
	XR_MACHINE_AWAIT,	   /* spinning until a completion event */
	XR_MACHINE_NAP,		   /* sleeping on the links: a nap */
	XR_MACHINE_NAP_OVER,	   /* the nap or the spin has ended */
	XR_MACHINE_RESUME_POLLING, /* after a poll napped to free the CPU */
	/* The progress thread's events. */
	XR_MACHINE_WAKE,
	XR_MACHINE_WAKE_TO_WORK, /* it wakes, and frames or requests are waiting */
	XR_MACHINE_SLEEP,
};

struct xr_machine {
	enum xr_machine_state state;
	uint64_t now;	     /* the latest time that it has been told */
	uint64_t timer_at;   /* when to wake the thread, or XR_NEVER; if past, a wake-up is due */
	uint64_t called_at;  /* the application's latest call, except idle polls under a lease */
	uint64_t leased_at;  /* when the present lease was first taken */
	uint64_t wary_until; /* until then, a completion or a held request ends the lease */
	uint16_t polls;	     /* consecutive polls that count toward taking a lease */
	bool expects_sleep;  /* the application has armed a CQ, and not polled for a lease since */
	bool awaits;	     /* the present lease was taken to spin for a completion event */
};

#define XR_MACHINE_INIT ((struct xr_machine){ .timer_at = XR_NEVER })

/* What the links and the transport have waiting. */
struct xr_machine_work {
	uint64_t deadline; /* of the transport: 0 for now, or XR_NEVER */
	bool unannounced;  /* a frame arrived before the links were armed, so it wakes nobody */
	bool gathered;	   /* the work that is due is requests held back for batching */
};

/* No later event counts as earlier than now. */
void xr_machine_advance(struct xr_machine *machine, uint64_t now);

/* If xr_machine_step() or xr_machine_settle() changes timer_at, the caller must set the timer. */
void xr_machine_step(struct xr_machine *machine, enum xr_machine_event event, uint64_t now);
/* Call before unlocking. Makes timer_at earlier if the waiting work needs the thread sooner. */
void xr_machine_settle(struct xr_machine *machine, const struct xr_machine_work *work);

/* Whether a frame must make the links' descriptor readable, and whether that wakes the thread. */
static inline bool xr_machine_arms_links(const struct xr_machine *machine)
{
	return machine->state == XR_MACHINE_IDLE || machine->state == XR_MACHINE_NAPPING;
}

static inline bool xr_machine_thread_listens(const struct xr_machine *machine)
{
	return machine->state == XR_MACHINE_IDLE || machine->state == XR_MACHINE_THREAD;
}

/* The time until which a poll that finds no work need not be reported to the machine. */
uint64_t xr_machine_quiet_until(const struct xr_machine *machine);

/* Whether a poll at that time could take or renew a lease, and so must look at the links. */
bool xr_machine_may_renew(const struct xr_machine *machine, uint64_t now);

/* Whether the next call will probably be a poll. */
bool xr_machine_expects_poll(const struct xr_machine *machine);

/* Whether the application has made no call for XR_LEASE_NS. */
bool xr_machine_application_is_away(const struct xr_machine *machine);

#endif
