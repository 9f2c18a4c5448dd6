/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A session's event socket, and what waits for room in it. The senders are in session.h. */
#ifndef XR_DAEMON_EVENTS_H
#define XR_DAEMON_EVENTS_H

struct xr_session;

void xr_session_close_events(struct xr_session *session);

#endif
