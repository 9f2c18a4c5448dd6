/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Streams of equal messages over RC, measured in simulated time. */
#ifndef SIM_TRAFFIC_H
#define SIM_TRAFFIC_H

#include "selftests/sim/network.h"

struct stream {
	enum ibv_wr_opcode opcode; /* WRITE or READ */
	uint32_t length;
	uint32_t depth;

	struct endpoint requester;
	struct endpoint responder;
	struct stream *next; /* with a requester on the same node */
	uint32_t outstanding;
	uint64_t bytes_before;
	uint64_t slowest_ns; /* from post to completion */
};

struct traffic {
	/* The owner may change these between traffic_init() and traffic_start(). */
	struct network net;
	bool extensions;
	uint16_t ip_mtu;

	struct site *sites; /* by node */
	uint64_t measured_ns;
};

/* A clean network of 10 Gb/s, with a round trip of some 25 us. */
void traffic_init(struct traffic *traffic, bool extensions);
void traffic_start(struct traffic *traffic, uint32_t node_count);
void traffic_stop(struct traffic *traffic);

/* Start a stream whose data flows between nodes with these indices. */
void traffic_add(struct traffic *traffic, struct stream *stream, uint32_t source, uint32_t sink);

/* Go on for so long, and measure just that time. Any failed request ends the program. */
void traffic_run(struct traffic *traffic, uint64_t ns);

/* Payload that reached memory, as a share of the port's rate. */
double traffic_goodput(const struct traffic *traffic, const struct stream *streams, uint32_t count);

/* Jain's index. */
double traffic_fairness(const struct traffic *traffic, const struct stream *streams,
			uint32_t count);

#endif
