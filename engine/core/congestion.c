// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Additive increase and multiplicative decrease, at most once for each window of packets.
 *
 * Where selective repeat makes a loss cheap, a stray one is taken for noise on the line: it slows
 * a large window but leaves a modest one alone. Losses of more than one packet in LOSS_COST are
 * taken for a full queue, and so is any congestion mark.
 */
#include <sys/param.h>

#include "engine/core/congestion.h"
#include "engine/core/psn.h"
#include "xroce/base.h"

#define WINDOW_INITIAL 32
#define WINDOW_MODEST 96
#define LOSS_COST 32
#define LOSS_DEBT_MAX (4 * LOSS_COST)

/* Above the time that a peer may hold an ACK back, and that its thread takes to wake. */
#define PROBE_DELAY_MIN (200 * XR_USEC)
#define PROBE_DELAY_FIRST XR_MSEC
#define PROBE_DOUBLINGS_MAX 30

void xr_congestion_init(struct xr_congestion *cc, uint32_t psn)
{
	*cc = (struct xr_congestion){
		.window = WINDOW_INITIAL,
		.threshold = XR_WINDOW_MAX,
		.recover = psn,
	};
}

static void sample_rtt(struct xr_congestion *cc, uint32_t unacked, uint64_t now)
{
	uint64_t sample = now - cc->timed_at;

	if (!cc->timed_at || !xr_psn_before(cc->timed_psn, unacked))
		return;
	cc->rtt_ns = cc->rtt_ns ? (7 * cc->rtt_ns + sample) / 8 : sample;
	cc->timed_at = 0;
}

void xr_congestion_acked(struct xr_congestion *cc, uint32_t count, uint32_t unacked,
			 uint32_t unsent, uint64_t now)
{
	sample_rtt(cc, unacked, now);
	cc->loss_debt -= MIN(cc->loss_debt, count);
	cc->recover = xr_psn_max(cc->recover, unacked);

	/* A window that is not being used has not been shown to be safe. */
	if (2 * (unsent - unacked + count) < cc->window)
		return;
	if (cc->window < cc->threshold) {
		cc->window = MIN(cc->window + count, cc->threshold);
		return;
	}
	cc->growth += count;
	if (cc->growth >= cc->window) {
		cc->growth = 0;
		cc->window = MIN(cc->window + 1, XR_WINDOW_MAX);
	}
}

static void shrink(struct xr_congestion *cc, uint32_t window, uint32_t unsent)
{
	cc->window = MAX(window, 1);
	cc->threshold = cc->window;
	cc->growth = 0;
	cc->recover = unsent;
}

void xr_congestion_signal(struct xr_congestion *cc, uint32_t unacked, uint32_t unsent)
{
	if (!xr_psn_before(unacked, cc->recover))
		shrink(cc, cc->window / 2, unsent);
}

void xr_congestion_gap(struct xr_congestion *cc, uint32_t count, uint32_t unacked, uint32_t unsent)
{
	cc->loss_debt = MIN(cc->loss_debt + count * LOSS_COST, 2 * LOSS_DEBT_MAX);
	if (xr_psn_before(unacked, cc->recover))
		return;
	if (cc->loss_debt > LOSS_DEBT_MAX) {
		cc->loss_debt = LOSS_DEBT_MAX / 2;
		shrink(cc, cc->window / 2, unsent);
	} else if (cc->window > WINDOW_MODEST) {
		shrink(cc, MAX(cc->window * 3 / 4, WINDOW_MODEST), unsent);
	}
}

void xr_congestion_timeout(struct xr_congestion *cc, uint32_t unsent)
{
	shrink(cc, cc->window / 2, unsent);
	cc->window = 1;
}

uint64_t xr_congestion_probe_delay(const struct xr_congestion *cc, unsigned int probes)
{
	uint64_t delay = cc->rtt_ns ? MAX(2 * cc->rtt_ns, PROBE_DELAY_MIN) : PROBE_DELAY_FIRST;

	return MIN(delay, XR_SEC) << MIN(probes, PROBE_DOUBLINGS_MAX);
}
