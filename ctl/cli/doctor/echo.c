// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A MAD has one size, so the largest that a path takes is found by ICMP. */
#include <errno.h>
#include <netinet/icmp6.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/ip_icmp.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "ctl/cli/cli.h"
#include "ctl/cli/doctor/probe.h"
#include "engine/process/clock.h"

/* Send what is asked, whatever the kernel believes of the path, and never in fragments. */
static int forbid_fragments(const struct echo *echo)
{
	const int probe = IP_PMTUDISC_PROBE, probe6 = IPV6_PMTUDISC_PROBE, on = 1;

	if (echo->family == AF_INET)
		return setsockopt(echo->fd, SOL_IP, IP_MTU_DISCOVER, &probe, sizeof(probe));
	return setsockopt(echo->fd, SOL_IPV6, IPV6_MTU_DISCOVER, &probe6, sizeof(probe6)) ||
	       setsockopt(echo->fd, SOL_IPV6, IPV6_DONTFRAG, &on, sizeof(on));
}

int echo_open(struct echo *echo, const union probe_address *source, const union probe_address *peer)
{
	int family = peer->any.sa_family;
	int protocol = family == AF_INET ? IPPROTO_ICMP : IPPROTO_ICMPV6;
	int err;

	*echo = (struct echo){ socket(family, SOCK_DGRAM | SOCK_CLOEXEC, protocol), family,
			       .id = arc4random() };
	echo->raw = echo->fd < 0;
	if (echo->raw)
		echo->fd = socket(family, SOCK_RAW | SOCK_CLOEXEC, protocol);
	if (echo->fd < 0)
		return -errno;
	if (!forbid_fragments(echo) && !bind(echo->fd, &source->any, sizeof(*source)) &&
	    !connect(echo->fd, &peer->any, sizeof(*peer)))
		return 0;
	err = -errno;
	close(echo->fd);
	return err;
}

/* The two families lay out an echo alike. A ping socket sets, and filters by, an id of its own. */
static bool is_reply(const struct echo *echo, const uint8_t *packet, ssize_t len)
{
	size_t skip = echo->raw && echo->family == AF_INET ? (packet[0] & 0xf) * 4 : 0;
	struct icmphdr header;

	if (len < (ssize_t)(skip + sizeof(header)))
		return false;
	memcpy(&header, packet + skip, sizeof(header));
	return header.type == (echo->family == AF_INET ? ICMP_ECHOREPLY : ICMP6_ECHO_REPLY) &&
	       header.un.echo.sequence == htons(echo->sequence) &&
	       (!echo->raw || header.un.echo.id == htons(echo->id));
}

static bool send_request(struct echo *echo, unsigned int size)
{
	bool ipv4 = echo->family == AF_INET;
	uint32_t sum = (ICMP_ECHO << 8) + echo->id + ++echo->sequence;
	struct {
		struct icmphdr header;
		uint8_t zeros[XR_IP_MTU_MAX];
	} request = { { .type = ipv4 ? ICMP_ECHO : ICMP6_ECHO_REQUEST,
			.un.echo = { htons(echo->id), htons(echo->sequence) } } };

	/* Only a raw IPv4 socket leaves the checksum to us. */
	sum = (sum & 0xffff) + (sum >> 16);
	if (ipv4)
		request.header.checksum = htons(~(sum + (sum >> 16)));
	size -= ipv4 ? sizeof(struct iphdr) : sizeof(struct ip6_hdr);
	return send(echo->fd, &request, size, 0) >= 0;
}

uint64_t echo_exchange(struct echo *echo, unsigned int size, uint64_t timeout_ns)
{
	uint64_t start = xr_clock_read(CLOCK_MONOTONIC), waited = 0;
	struct pollfd watch = { echo->fd, POLLIN };

	if (!send_request(echo, size))
		return 0;
	while (waited < timeout_ns &&
	       poll(&watch, 1, (int)DIV_ROUND_UP(timeout_ns - waited, XR_MSEC)) > 0) {
		uint8_t packet[128] = {};
		ssize_t len = recv(echo->fd, packet, sizeof(packet), MSG_DONTWAIT);

		waited = xr_clock_read(CLOCK_MONOTONIC) - start;
		if (is_reply(echo, packet, len))
			return waited;
		if (len < 0 && errno != EAGAIN)
			break;
	}
	return 0;
}
