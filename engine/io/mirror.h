/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Showing XDP, by the lane, the frames that leave without meeting it (xroce/capture.h). */
#ifndef XR_IO_MIRROR_H
#define XR_IO_MIRROR_H

#include <stdint.h>

struct xr_engine;
struct xr_port;

/* The port's open frame, which has just been sent, is for captures to see. */
void xr_mirror_frame(struct xr_port *port, uint32_t len);

/*
 * With the lock held: send an Ethernet frame by a packet socket, and let it meet the device's own
 * flow rules. -EAGAIN while there is no room, and -EMSGSIZE if it is longer than the MTU allows.
 */
int xr_engine_send_raw(struct xr_engine *engine, int fd, const uint8_t *frame, uint32_t len);

#endif
