// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What a requester sends again, and when: after a report, a silence or an RNR NAK. */
#include <stdlib.h>

#include "engine/objects/qp.h"

/* 4 ms. A shorter ACK timeout would fail a QP whose peer has merely been preempted. */
#define TIMEOUT_MIN 10

/* Each RNR NAK in a row raises the least wait by one step of the RNR timer, up to 2.56 ms. */
#define RNR_BACKOFF_TIMER_MAX 16

#define PROBE_INTERVAL_MAX (120 * XR_SEC)
/* An extension can cost a request and then its answer, where plain RoCE would have lost neither. */
#define EXTENDED_RETRIES_MIN 2
/* A timer that runs later than this shows that the process was not running. */
#define ABSENCE_MIN_NS (2 * XR_MSEC)
/* A link's peer is stopped once it has read nothing for this part of the ACK timeout. */
#define UNREAD_TIMEOUT_PARTS 4

static void repair(struct xr_qp *qp, struct xr_range range)
{
	struct xr_requester *req = &qp->req;
	struct xr_range *repairs = req->repairs ?: calloc(XR_GAPS_MAX, sizeof(range));
	unsigned int at = 0;

	/* Without memory, it is as if the repair had been lost too. */
	if (!repairs)
		return;
	req->repairs = repairs;
	while (at < req->repair_count && xr_psn_before(repairs[at].end, range.start))
		at++;
	if (at == req->repair_count ? at < XR_GAPS_MAX :
				      req->repair_count < XR_GAPS_MAX &&
					      xr_psn_before(range.end, repairs[at].start)) {
		memmove(repairs + at + 1, repairs + at, (req->repair_count++ - at) * sizeof(range));
		repairs[at] = range;
	} else {
		/* It touches a range, or there is no room: sending too much again is harmless. */
		at = MIN(at, XR_GAPS_MAX - 1);
		repairs[at].start = xr_psn_min(repairs[at].start, range.start);
		repairs[at].end = xr_psn_max(repairs[at].end, range.end);
	}
	xr_qp_wake(qp);
}

void xr_recovery_lost(struct xr_qp *qp, struct xr_range range)
{
	struct xr_requester *req = &qp->req;

	range.start = xr_psn_max(range.start, req->unacked);
	range.end = xr_psn_min(range.end, req->unsent);
	if (!xr_psn_before(range.start, range.end))
		return;
	if (req->cc.ops->gap(&req->cc, range.end - range.start, req->unacked, req->unsent))
		req->going_back = true;
	repair(qp, range);
}

/* A gap between responses may be just the PSNs of WRITEs and SENDs, which have none. */
void xr_recovery_missing_responses(struct xr_qp *qp)
{
	struct xr_requester *req = &qp->req;
	struct xr_range gaps[XR_GAPS_MAX];
	unsigned int count = xr_reorder_gaps(&req->reorder, req->unacked, gaps);

	for (unsigned int i = 0; i < count; i++) {
		for (uint8_t j = req->reads_tail; j != req->reads_head; j++) {
			const struct xr_range *read = xr_requester_read_at(req, j);

			xr_recovery_lost(qp,
					 (struct xr_range){ xr_psn_max(gaps[i].start, read->start),
							    xr_psn_min(gaps[i].end, read->end) });
		}
	}
}

void xr_recovery_go_back(struct xr_qp *qp)
{
	struct xr_requester *req = &qp->req;

	req->repair_count = 0;
	req->going_back = true;
	req->rewound = true;
	repair(qp, (struct xr_range){ req->unacked, req->unsent });
}

/*
 * The oldest packet gets a responder going again whose NAK was lost, and the newest makes it show
 * what else it lacks.
 */
void xr_recovery_probe(struct xr_qp *qp)
{
	struct xr_requester *req = &qp->req;
	const uint32_t newest = req->unsent - 1;
	const struct xr_range *read = xr_requester_find_read(req, newest);

	if (!xr_requester_in_flight(req) || req->rnr_until)
		return;
	qp->core->counters->tail_probes++;
	req->rewound = false;
	repair(qp, (struct xr_range){ req->unacked, req->unacked + 1 });
	if (req->going_back)
		return;
	/*
	 * A READ that the responder may not have seen must be asked for from its start. So must any
	 * READ from a plain peer: once asked for its end, Soft-RoCE ignores requests for the rest.
	 */
	if (read && (!qp->ext.agreed || !xr_psn_before(read->start, req->executed)))
		repair(qp, *read);
	else
		repair(qp, (struct xr_range){ newest, req->unsent });
}

/* The silence cannot start before there is something to answer. */
void xr_recovery_pause(struct xr_qp *qp)
{
	struct xr_requester *req = &qp->req;
	const uint64_t pause = req->cc.ops->pause(&req->cc);

	if (!pause)
		return;
	req->resume_at = qp->core->now + pause;
	req->quiet_since = req->resume_at;
	xr_qp_set_timer(qp, req->resume_at);
}

/* From 10 us for 1, each step is in turn 3/2 and 4/3 of the one before; 0 is the longest. */
uint64_t xr_rnr_delay_ns(uint8_t timer)
{
	unsigned int step = timer ? timer : 32;

	if (step == 1)
		return 10 * XR_USEC;
	return (step % 2 ? 30 : 20) * XR_USEC << (step / 2 - 1);
}

/*
 * An RNR timer is the least time to wait. Endless retries at a short one would keep both progress
 * threads busy, and those outrank the very program that is to post the receive.
 */
static uint64_t rnr_wait_ns(const struct xr_qp *qp, uint8_t timer)
{
	const bool backs_off = qp->attr.rnr_retry == XR_RNR_RETRY_FOREVER;

	if (backs_off && timer != XR_RNR_TIMER_LONGEST)
		timer = MAX(timer, qp->req.rnr_retries);
	return xr_rnr_delay_ns(timer);
}

void xr_recovery_rnr(struct xr_qp *qp, uint8_t timer, bool stood_in)
{
	struct xr_requester *req = &qp->req;

	qp->core->counters->rx_rnr_naks++;
	qp->record->qp.rnr_naks++;
	if (req->rnr_until)
		return;
	if (!stood_in && qp->attr.rnr_retry != XR_RNR_RETRY_FOREVER &&
	    req->unacked == req->executed && req->rnr_retries++ >= qp->attr.rnr_retry) {
		xr_qp_fail_send(qp, IBV_WC_RNR_RETRY_EXC_ERR);
		return;
	}
	req->retries = 0;
	req->rnr_until = qp->core->now + rnr_wait_ns(qp, timer);
	if (qp->attr.rnr_retry == XR_RNR_RETRY_FOREVER && req->rnr_retries < RNR_BACKOFF_TIMER_MAX)
		req->rnr_retries++;
	xr_qp_set_timer(qp, req->rnr_until);
	xr_crowd_count(qp, 0);
}

void xr_recovery_resume(struct xr_qp *qp)
{
	struct xr_requester *req = &qp->req;

	req->rnr_until = 0;
	req->cautious = true;
	req->sent_at = qp->core->now;
	xr_crowd_count(qp, xr_requester_in_flight(req));
	xr_recovery_go_back(qp);
	xr_recovery_restart(qp);
}

uint64_t xr_recovery_timeout_ns(const struct xr_qp *qp)
{
	return qp->attr.timeout ? 4096ULL << MAX(qp->attr.timeout, TIMEOUT_MIN) : XR_NEVER;
}

static uint64_t timeout_at(const struct xr_qp *qp)
{
	return qp->attr.timeout ? qp->req.quiet_since + xr_recovery_timeout_ns(qp) : XR_NEVER;
}

/* Up to half as long again, or senders that lost their packets together would collide for ever. */
static uint64_t probe_at(const struct xr_qp *qp)
{
	const struct xr_requester *req = &qp->req;
	const uint64_t delay =
		xr_congestion_probe_delay(&req->cc, req->probes, xr_recovery_timeout_ns(qp));
	const uint64_t jitter = (req->quiet_since + qp->qpn + req->probes) * XR_GOLDEN_RATIO >> 54;

	return req->quiet_since + delay + (delay >> 11) * jitter;
}

/* Soft-RoCE fails on a repeated READ that follows a request of no length: be sure of the loss. */
static bool probe_is_hasty(const struct xr_qp *qp)
{
	const struct xr_requester *req = &qp->req;

	return req->sent_empty && xr_requester_reads(req) && !qp->ext.agreed &&
	       qp->core->now - req->quiet_since < MIN(xr_recovery_timeout_ns(qp) / 8, XR_SEC);
}

static void set_timer(struct xr_qp *qp)
{
	if (xr_requester_in_flight(&qp->req))
		xr_qp_set_timer(qp, MIN(timeout_at(qp), probe_at(qp)));
}

void xr_recovery_restart(struct xr_qp *qp)
{
	qp->req.quiet_since = qp->core->now;
	qp->req.probes = 0;
	set_timer(qp);
}

static void time_out(struct xr_qp *qp)
{
	struct xr_requester *req = &qp->req;

	qp->core->counters->ack_timeouts++;
	if (req->retries++ >= MAX(qp->attr.retry_cnt, qp->ext.agreed ? EXTENDED_RETRIES_MIN : 0)) {
		xr_crowd_give_up(qp, xr_recovery_timeout_ns(qp));
		xr_qp_fail_send(qp, IBV_WC_RETRY_EXC_ERR);
		return;
	}
	req->cc.ops->timeout(&req->cc, req->unsent);
	xr_recovery_go_back(qp);
	/* Quick probes have failed once, and would only crowd a network that is in trouble. */
	req->quiet_since = qp->core->now;
	req->probes -= MIN(req->probes, 2);
	set_timer(qp);
}

static bool peer_is_stopped(const struct xr_qp *qp)
{
	struct xr_link *link = qp->path->link;

	return link->ops->unread_ns &&
	       link->ops->unread_ns(link, qp->path, qp->dest_qpn, qp->core->now) >
		       xr_recovery_timeout_ns(qp) / UNREAD_TIMEOUT_PARTS;
}

void xr_recovery_expire(struct xr_qp *qp, uint64_t late_ns)
{
	struct xr_requester *req = &qp->req;
	const uint64_t now = qp->core->now;

	/* The answer may be waiting for us, behind other frames. */
	if (late_ns > ABSENCE_MIN_NS && req->quiet_since < now)
		req->quiet_since = MIN(req->quiet_since + late_ns, now);
	/* Timeouts before and after a long stop are not in a row: the peer may have run between. */
	if (late_ns > xr_recovery_timeout_ns(qp))
		req->retries = 0;
	if (now < req->resume_at) {
		xr_qp_set_timer(qp, req->resume_at);
		return;
	}
	if (req->resume_at) {
		req->resume_at = 0;
		xr_qp_wake(qp);
	}
	if (!xr_requester_in_flight(req))
		return;
	if (now < req->rnr_until) {
		xr_qp_set_timer(qp, req->rnr_until);
	} else if (req->rnr_until) {
		xr_qp_wake(qp);
	} else if (peer_is_stopped(qp)) {
		req->retries = 0;
		req->quiet_since = now;
		xr_qp_set_timer(qp, timeout_at(qp));
	} else if (now >= timeout_at(qp)) {
		time_out(qp);
	} else {
		if (now >= probe_at(qp) && !probe_is_hasty(qp) && xr_crowd_claim_probe(qp)) {
			if (!req->probes)
				xr_congestion_silence(&req->cc, req->unacked, req->unsent);
			xr_recovery_probe(qp);
		}
		/* With no ACK timeout the probes go on for ever, so their interval must not. */
		if (!qp->attr.timeout && now - req->quiet_since > PROBE_INTERVAL_MAX)
			req->quiet_since = now;
		while (now >= probe_at(qp))
			req->probes++;
		set_timer(qp);
	}
}
