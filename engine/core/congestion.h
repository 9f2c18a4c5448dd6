/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A requester's congestion window, in packets, and its estimate of the round-trip time. */
#ifndef XR_CORE_CONGESTION_H
#define XR_CORE_CONGESTION_H

#include <stdbool.h>
#include <stdint.h>

#define XR_WINDOW_MAX 512

struct xr_congestion {
	uint32_t window;     /* the share in whole packets, and at least one */
	uint32_t share;	     /* in fractions of a packet */
	uint32_t threshold;  /* the share at which slow start ends */
	uint32_t recover;    /* signals about PSNs before this one have been answered */
	uint8_t steps;	     /* how many ACKs, or parts of a READ, to ask for in each window */
	uint8_t careful_for; /* round trips until the last sign of congestion is forgotten */
	uint8_t backoff;     /* samples that probes have spoilt since the last good one */
	uint32_t loss_debt;
	uint32_t timed_psn;
	uint64_t timed_at; /* when timed_psn was sent; 0 if no packet is being timed */
	uint32_t sample_ns;
	uint32_t rtt_ns; /* smoothed; 0 before the first sample */
};

void xr_congestion_init(struct xr_congestion *cc, uint32_t psn);

static inline void xr_congestion_sent(struct xr_congestion *cc, uint32_t psn, uint64_t now)
{
	if (!cc->timed_at) {
		cc->timed_psn = psn;
		cc->timed_at = now;
	}
}

/*
 * In all of these, unacked is the oldest PSN that is not acknowledged, and unsent the first that
 * has never been sent.
 */
void xr_congestion_acked(struct xr_congestion *cc, uint32_t count, uint32_t unacked,
			 uint32_t unsent, uint64_t now);

/* A congestion mark. */
void xr_congestion_signal(struct xr_congestion *cc, uint32_t unacked, uint32_t unsent);

/* A loss that go-back-N repairs. */
void xr_congestion_rewind(struct xr_congestion *cc, uint32_t unacked, uint32_t unsent);

/* So many packets were lost, and only those are sent again. True if that is taken for congestion.
 */
bool xr_congestion_gap(struct xr_congestion *cc, uint32_t count, uint32_t unacked, uint32_t unsent);

/* A silence has lasted until its first probe, or until the ACK timeout. */
void xr_congestion_silence(struct xr_congestion *cc, uint32_t unacked, uint32_t unsent);
void xr_congestion_timeout(struct xr_congestion *cc, uint32_t unsent);

/* With a share of less than one packet, how long to wait after each ACK; otherwise 0. */
uint64_t xr_congestion_pause(const struct xr_congestion *cc);

/* How long a silence lasts before the probe that follows so many unanswered ones. */
uint64_t xr_congestion_probe_delay(const struct xr_congestion *cc, unsigned int probes,
				   uint64_t timeout_ns);

#endif
