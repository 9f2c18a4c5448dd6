/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* AF_XDP sockets and their UMEM, made to be passed to a process (xr_sockets_info in ctl.h). */
#ifndef XR_LOADER_SOCKETS_H
#define XR_LOADER_SOCKETS_H

#include "loader/error.h"
#include "xroce/ctl.h"

struct xr_sockets {
	struct xr_sockets_info info;
	int fds[XR_CTL_FDS_MAX]; /* the UMEM, each socket, and perhaps one more */
	unsigned int bound;
};

/* Whether this kernel has what the sockets need. */
int xr_sockets_probe(struct xr_error *error);

/* Plan a socket on each of a netdev's first queues, as far as there is room. Start zeroed. */
void xr_sockets_plan(struct xr_sockets *sockets, __u32 ifindex, unsigned int queues);

/* Make what has been planned, with about rx_chunks to receive into in all. */
int xr_sockets_open(struct xr_sockets *sockets, unsigned int rx_chunks);
void xr_sockets_close(struct xr_sockets *sockets);

/* Take over a descriptor that is to go with them, or a negative number for none. Any earlier one is
 * closed. */
void xr_sockets_set_extra(struct xr_sockets *sockets, int fd);

/*
 * -EBUSY if a queue is taken, as it still is for a moment after its last socket was closed.
 * Another call goes on from that queue.
 */
int xr_sockets_bind(struct xr_sockets *sockets);

/* A number that no other socket has had since boot, or 0 if fd is not an AF_XDP socket. */
__u64 xr_socket_cookie(int fd);

#endif
