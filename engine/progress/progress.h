/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A stack behind a lock, driven by the application's calls and by the progress thread as machine.h
 * decides. Calls are made without the lock unless they say otherwise.
 */
#ifndef XR_PROGRESS_PROGRESS_H
#define XR_PROGRESS_PROGRESS_H

#include "engine/progress/machine.h"
#include "engine/progress/spinner.h"
#include "engine/progress/stack.h"
#include "engine/progress/system.h"

struct xr_progress {
	/* Written with the lock held, and read without it. Nothing is ordered by them. */
	uint64_t quiet_until; /* until then, a poll that sees no frame has nothing to do */
	uint32_t calls;	      /* application calls reported to the machine */
	uint32_t posts;	      /* posts since the last poll, which clears this without the lock */
	uint32_t last_posts;  /* the value of posts before it was last cleared */

	/* Protected by the lock. */
	struct xr_machine machine;
	uint64_t timer_at;  /* the time for which the system's timer is set */
	bool listening;	    /* whether the links are set to wake the progress thread */
	bool stopped;	    /* the thread is to end, and nothing is driven any more */
	uint32_t gathered;  /* requests posted since the last pass */
	uint64_t cq_events; /* the cq_events counter at the application's latest call */
	struct xr_spinner thread_spinner;
	struct xr_spinner waiter_spinner;

	/* Changed with the lock held, and read without it. */
	struct xr_progress *leader; /* the one whose lock covers this; at first itself */
	struct xr_progress *next;   /* in the leader's list of those that share its lock */

	struct xr_stack *stack;
	struct xr_system system;
};

/* Initializes every member but system. */
void xr_progress_init(struct xr_progress *progress, struct xr_stack *stack);

void xr_progress_lock(struct xr_progress *progress);
bool xr_progress_try_lock(struct xr_progress *progress);

/* With both locks held. Releases progress's own lock; from now on the leader's covers both. */
void xr_progress_follow(struct xr_progress *progress, struct xr_progress *leader);

/* Before unlocking, arms the links and the timer so that the stack's pending work gets a thread. */
void xr_progress_unlock(struct xr_progress *progress);

/* With the lock held. A pass receives one batch and sends one. Returns the frames received. */
unsigned int xr_progress_pass(struct xr_progress *progress, uint64_t now);
/* With the lock held. Makes a pass if any work is waiting. */
void xr_progress_catch_up(struct xr_progress *progress);

/*
 * Called with the lock held, and releases it while spinning. Spins until there is work, until the
 * time end, or until another thread makes a call, since that thread may need this CPU.
 */
void xr_progress_spin(struct xr_progress *progress, struct xr_spinner *spinner, uint64_t end);

/* calls.c: the verbs of the fast path. */
int xr_progress_post_send(struct xr_progress *progress, struct xr_qp *qp, struct ibv_send_wr *wr,
			  struct ibv_send_wr **bad, bool whole);
int xr_progress_poll_cq(struct xr_progress *progress, struct xr_cq *cq, int max, struct ibv_wc *wc,
			struct xr_wc_extra *extra);
void xr_progress_arm_cq(struct xr_progress *progress, struct xr_cq *cq, bool solicited_only);

/*
 * Wait on the links and run the stack until ready(arg) is true, for XR_LEASE_NS at most. An event
 * that comes quickly then needs no wake-up of the progress thread. ready is called with the lock
 * held, and fd must become readable if another thread makes it true. The caller must keep signal
 * handlers from running.
 */
bool xr_progress_nap(struct xr_progress *progress, int fd, bool (*ready)(void *arg), void *arg);

/* serve.c: the progress thread's body. It also returns if the program closes our descriptors. */
void xr_progress_serve(struct xr_progress *progress);
void xr_progress_stop(struct xr_progress *progress);

#endif
