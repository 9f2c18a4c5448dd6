/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Sending through the kernel's stack, from a small pool of UDP sockets. The ICRC covers the IPv4
 * id, which is known because they set DF and are never connected: 0, or the place in a train.
 */
#ifndef XR_IO_UDP_H
#define XR_IO_UDP_H

#include "engine/core/core.h"

struct xr_udp;
struct xr_udp_socket;

/* NULL if there is no memory. */
struct xr_udp *xr_udp_create(void);
void xr_udp_destroy(struct xr_udp *udp);

/* Close the sockets and forget what is queued. */
void xr_udp_close(struct xr_udp *udp);

/* The socket that stands in for a source port; NULL, with errno set, if it cannot be made. */
struct xr_udp_socket *xr_udp_socket(struct xr_udp *udp, bool ipv6, uint16_t sport);
uint16_t xr_udp_port(const struct xr_udp_socket *socket);

/* Where a frame is to leave. */
struct xr_udp_exit {
	struct xr_udp_socket *socket;
	const struct xr_path *path;
	uint32_t ifindex;
	bool train;
};

/* As frame_open() and frame_send() of struct xr_host. */
uint8_t *xr_udp_open(struct xr_udp *udp, uint32_t len);
void xr_udp_send(struct xr_udp *udp, const struct xr_udp_exit *way, uint32_t len,
		 unsigned int index);

/* Hand the queue to the kernel, and count what it refuses. False if some of it has to wait. */
bool xr_udp_flush(struct xr_udp *udp, __u64 *errors);

#endif
