// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Additive increase and multiplicative decrease, at most once for each window of packets.
 *
 * After a decrease, and while round trips are long, a requester is careful. It grows slowly, since
 * go-back-N wastes a window at each overflow. It asks for ACKs often, since a queue drops what
 * arrives behind a burst and so favours whoever sends bursts. Its share goes on falling below one
 * packet, as a pause after each, so that any number of senders can share one queue.
 *
 * Where selective repeat makes a loss cheap, a stray one on a short path is taken for noise on the
 * line: it slows a large window but leaves a modest one alone. Delay by itself never shrinks the
 * window, since a busy host delays ACKs as much as any queue does.
 */
#include <sys/param.h>

#include "engine/core/congestion.h"
#include "engine/core/psn.h"
#include "xroce/base.h"

#define PACKET 4096
#define SHARE_MIN (PACKET / 256)
#define SHARE_INITIAL (32 * PACKET)
#define SHARE_MODEST (96 * PACKET)
#define SHARE_MAX (XR_WINDOW_MAX * PACKET)
/* Below this, a loss has too few packets behind it to show it, so a silence counts as one. */
#define WINDOW_SMALL 4
#define PAUSE_MAX (50 * XR_MSEC)

#define CAREFUL_ABOVE_NS (60 * XR_USEC)
#define CAREFUL_ROUND_TRIPS 64
#define CAREFUL_STEPS 8
/* It then takes so many round trips to grow by a packet, and no fewer than so many ACKs. */
#define CAREFUL_SLOWDOWN 6
#define CAREFUL_ACKS_MIN 48

/* Loss is not noise beyond one packet in LOSS_COST, or on a path that takes longer than this. */
#define LOSS_COST 32
#define LOSS_DEBT_MAX (4 * LOSS_COST)
#define NOISE_BELOW_NS (250 * XR_USEC)

/* Above the time that a peer may hold an ACK back, and that its thread takes to wake. */
#define PROBE_DELAY_MIN (200 * XR_USEC)
#define PROBE_DELAY_FIRST XR_MSEC
#define PROBE_DOUBLINGS_MAX 30
#define BACKOFF_MAX 10

static bool is_careful(const struct xr_congestion *cc)
{
	return cc->careful_for && cc->sample_ns > CAREFUL_ABOVE_NS;
}

static void set_share(struct xr_congestion *cc, uint32_t share)
{
	cc->share = MIN(MAX(share, SHARE_MIN), SHARE_MAX);
	cc->window = MAX(cc->share / PACKET, 1);
	cc->steps = is_careful(cc) ? CAREFUL_STEPS : 2;
}

void xr_congestion_init(struct xr_congestion *cc, uint32_t psn)
{
	*cc = (struct xr_congestion){ .threshold = SHARE_MAX, .recover = psn };
	set_share(cc, SHARE_INITIAL);
}

static void sample_rtt(struct xr_congestion *cc, uint32_t unacked, uint64_t now)
{
	if (!cc->timed_at || !xr_psn_before(cc->timed_psn, unacked))
		return;
	cc->sample_ns = MIN(now - cc->timed_at, XR_SEC);
	cc->rtt_ns = cc->rtt_ns ? (7ULL * cc->rtt_ns + cc->sample_ns) / 8 : cc->sample_ns;
	cc->timed_at = 0;
	cc->backoff = 0;
	cc->careful_for -= !!cc->careful_for;
}

static uint32_t grown(const struct xr_congestion *cc, uint32_t count)
{
	if (cc->share < cc->threshold)
		return MIN(cc->share + count * PACKET, cc->threshold);
	if (is_careful(cc))
		return cc->share +
		       count * PACKET / MAX(CAREFUL_SLOWDOWN * cc->window, CAREFUL_ACKS_MIN);
	return cc->share + count * PACKET / MAX(cc->window, WINDOW_SMALL);
}

void xr_congestion_acked(struct xr_congestion *cc, uint32_t count, uint32_t unacked,
			 uint32_t unsent, uint64_t now)
{
	sample_rtt(cc, unacked, now);
	cc->loss_debt -= MIN(cc->loss_debt, count);
	cc->recover = xr_psn_max(cc->recover, unacked);

	/* A window that is not being used has not been shown to be safe. */
	if (cc->window <= MAX(2 * (unsent - unacked + count), WINDOW_SMALL))
		set_share(cc, grown(cc, count));
}

static void shrink(struct xr_congestion *cc, uint32_t share, uint32_t recover)
{
	set_share(cc, share);
	cc->threshold = cc->share;
	cc->recover = recover;
}

static void give_way(struct xr_congestion *cc, uint32_t share, uint32_t recover)
{
	cc->careful_for = CAREFUL_ROUND_TRIPS;
	shrink(cc, share, recover);
}

/* Slow start has doubled the window since the last round trip that went well. */
static uint32_t reduced(const struct xr_congestion *cc)
{
	return cc->share < cc->threshold ? cc->share / 2 : cc->share * 7 / 10;
}

static void note_loss(struct xr_congestion *cc, uint32_t count)
{
	cc->loss_debt = MIN(cc->loss_debt + count * LOSS_COST, 2 * LOSS_DEBT_MAX);
}

void xr_congestion_signal(struct xr_congestion *cc, uint32_t unacked, uint32_t unsent)
{
	if (!xr_psn_before(unacked, cc->recover))
		give_way(cc, reduced(cc), unsent);
}

/* All that follows is sent anew, so the next loss is news however soon it comes. */
void xr_congestion_rewind(struct xr_congestion *cc, uint32_t unacked, uint32_t unsent)
{
	note_loss(cc, 1);
	give_way(cc, reduced(cc), xr_psn_min(unacked + cc->window, unsent));
}

bool xr_congestion_gap(struct xr_congestion *cc, uint32_t count, uint32_t unacked, uint32_t unsent)
{
	const uint32_t arrived = cc->window - MIN(count, cc->window - 1);
	bool noise;

	note_loss(cc, count);
	noise = cc->sample_ns < NOISE_BELOW_NS && cc->loss_debt <= LOSS_DEBT_MAX && count < arrived;
	if (xr_psn_before(unacked, cc->recover))
		return !noise;
	if (!noise)
		give_way(cc, MIN(reduced(cc), arrived * PACKET), unsent);
	else if (cc->share > SHARE_MODEST)
		shrink(cc, MAX(reduced(cc), SHARE_MODEST), unsent);
	return !noise;
}

/* If every probe came too early, none would leave a sample to show it: hence the backoff. */
void xr_congestion_silence(struct xr_congestion *cc, uint32_t unacked, uint32_t unsent)
{
	if (cc->timed_at && cc->share >= PACKET)
		cc->backoff = MIN(cc->backoff + 1, BACKOFF_MAX);
	if (cc->window < WINDOW_SMALL)
		xr_congestion_rewind(cc, unacked, unsent);
}

void xr_congestion_timeout(struct xr_congestion *cc, uint32_t unsent)
{
	give_way(cc, cc->share / 2, unsent);
	set_share(cc, MIN(cc->share, PACKET));
}

uint64_t xr_congestion_pause(const struct xr_congestion *cc)
{
	if (cc->share >= PACKET)
		return 0;
	return MIN((uint64_t)cc->rtt_ns * (PACKET - cc->share) / cc->share, PAUSE_MAX);
}

uint64_t xr_congestion_probe_delay(const struct xr_congestion *cc, unsigned int probes,
				   uint64_t timeout_ns)
{
	uint64_t delay = cc->rtt_ns ? MAX(2ULL * cc->rtt_ns, PROBE_DELAY_MIN) : PROBE_DELAY_FIRST;
	uint64_t patient = MAX(delay << cc->backoff, xr_congestion_pause(cc));

	/* Patience leaves room for a few probes before the timeout. */
	delay = MAX(delay, MIN(patient, timeout_ns / 8));
	return MIN(delay, 2 * XR_SEC) << MIN(probes, PROBE_DOUBLINGS_MAX);
}
