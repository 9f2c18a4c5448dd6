/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The daemon's side of xroce/inbox.h. */
#ifndef XR_DAEMON_FLOW_INBOX_H
#define XR_DAEMON_FLOW_INBOX_H

#include <stdbool.h>

struct xr_session;

/* Ask before steering copies to a session's lane: the ring there may be an earlier owner's. */
bool xr_session_has_inbox(const struct xr_session *session);

#endif
