/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A transport core on real sockets: it routes the core's frames out, and feeds it what comes in.
 * A port has no thread, lock or session, so the daemon runs one of its own for QP1.
 */
#ifndef XR_IO_PORT_H
#define XR_IO_PORT_H

#include <sys/queue.h>

#include "engine/core/verbs.h"
#include "xroce/ctl.h"

struct xr_port;

/* A hop, shared by the paths that use it. Its owner keeps info current and frees it. */
struct xr_hop {
	struct xr_hop_info info;
	LIST_HEAD(, xr_port_path) paths; /* starts empty */
};

/* status is as for xr_core_create(). */
int xr_port_create(struct xr_status *status, struct xr_port **port);
void xr_port_destroy(struct xr_port *port);
struct xr_core *xr_port_core(const struct xr_port *port);

/*
 * Take over the reply to XR_CTL_LANE or to XR_CTL_DIRECT_CLAIM. The descriptors are the port's
 * from here on, even if this fails.
 */
int xr_port_add_lane(struct xr_port *port, const struct xr_sockets_info *info, const int *fds);
int xr_port_add_direct(struct xr_port *port, const struct xr_sockets_info *info, const int *fds);

/* Close the direct sockets. Their paths go on by the shared route. */
void xr_port_drop_direct(struct xr_port *port);

/* Close every socket, and from now on drop what the core sends. */
void xr_port_close(struct xr_port *port);

/* The sockets to sleep on, the lane first. Returns how many. */
unsigned int xr_port_fds(const struct xr_port *port, int fds[XR_SOCKETS_MAX + 1]);

/* Whether a frame is waiting on one of them. Any thread may ask at any time. */
bool xr_port_pending(const struct xr_port *port);

/* Whether any path leads off this host. */
bool xr_port_has_remote_paths(const struct xr_port *port);

/* Follow the device's enum xr_device_flags. */
void xr_port_set_flags(struct xr_port *port, uint32_t flags);

/* The UDP source port that packets of this flow will really carry, or a negative errno. */
int xr_port_sport(struct xr_port *port, const union xr_gid *dgid, uint32_t flow_label);

/* A path over a hop. Of attr it reads the SL, the static rate and the GRH but for its addresses. */
int xr_port_create_path(struct xr_port *port, struct xr_hop *hop, const struct ibv_ah_attr *attr,
			struct xr_path **path);

/* hop->info has changed. */
void xr_port_update_hop(struct xr_port *port, struct xr_hop *hop);

/* Feed the core a batch of what has come in. Returns the number of frames. */
unsigned int xr_port_receive(struct xr_port *port, uint64_t now);

/* Run xr_core_transmit() and hand its frames to the kernel. */
void xr_port_transmit(struct xr_port *port, uint64_t now);

/* Hand every frame that the core has begun to the kernel. */
void xr_port_flush(struct xr_port *port);

/* Whether the kernel has yet to take some of them, and is expected to within microseconds. */
bool xr_port_is_backed_up(const struct xr_port *port);

/* When to call both again though no socket is readable: 0 for at once, or XR_NEVER. */
uint64_t xr_port_deadline(const struct xr_port *port);

#endif
