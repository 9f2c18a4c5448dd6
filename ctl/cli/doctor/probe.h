/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Two ways to try a path: a RoCE exchange, and ICMP echoes of any size. */
#ifndef XR_DOCTOR_PROBE_H
#define XR_DOCTOR_PROBE_H

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>

union probe_address {
	struct sockaddr any;
	struct sockaddr_in ipv4;
	struct sockaddr_in6 ipv6;
};

enum roce_outcome {
	ROCE_NO_LIBRARY,
	ROCE_NO_PATH,
	ROCE_SILENT,
	ROCE_ANSWERED,
};

struct roce_result {
	enum roce_outcome outcome;
	int err; /* why there is no path: a negative errno */

	/* Given a path. */
	union probe_address source;
	char device[64];
	unsigned int path_mtu;
	uint64_t round_trip_ns; /* if it answered */
};

/*
 * Ask the peer's connection manager for a datagram service, which any RoCE stack answers, if only
 * to refuse. library is the path of xroce's librdmacm.
 */
struct roce_result roce_probe(const char *library, union probe_address *peer);

struct echo {
	int fd;
	int family;
	bool raw;
	uint16_t id, sequence;
};

/* -EACCES or -EPERM for a user who may not ping. Close fd afterwards. */
int echo_open(struct echo *echo, const union probe_address *source,
	      const union probe_address *peer);

/* The round-trip time of one unfragmented IP packet of this size, or 0 if it is lost. */
uint64_t echo_exchange(struct echo *echo, unsigned int size, uint64_t timeout_ns);

#endif
