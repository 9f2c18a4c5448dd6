// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "ctl/daemon/flow/inbox.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "ctl/daemon/device.h"
#include "ctl/daemon/host.h"
#include "ctl/daemon/lane.h"
#include "ctl/daemon/quota.h"
#include "ctl/daemon/request.h"
#include "ctl/daemon/service.h"
#include "ctl/daemon/session.h"
#include "loader/ring.h"
#include "xroce/inbox.h"

/* A ring is kernel memory, so it counts against its user until the kernel has freed it. */
struct inbox {
	LIST_ENTRY(inbox) entry;
	__u32 ring_id;
	__u32 lane;
	struct xr_map_owner owner;
};

static LIST_HEAD(, inbox) inboxes;
static struct inbox *installed[XR_LANES_MAX];
static struct xr_quota quota = { "inboxes (one for each process with groups or flow rules)", 256 };

static bool is_current(const struct inbox *inbox)
{
	const struct xr_map_owner *owner = &xr_lane_by_number(inbox->lane)->owner;

	return owner->device_id && owner->cookie == inbox->owner.cookie;
}

bool xr_session_has_inbox(const struct xr_session *session)
{
	const struct inbox *inbox = session->lane ? installed[session->lane->number] : NULL;

	return inbox && is_current(inbox);
}

static void forget(struct inbox *inbox)
{
	xr_quota_refund(&quota, inbox->owner.uid);
	LIST_REMOVE(inbox, entry);
	free(inbox);
}

static void sweep(void)
{
	for (struct inbox *next, *inbox = LIST_FIRST(&inboxes); inbox; inbox = next) {
		next = LIST_NEXT(inbox, entry);
		if (installed[inbox->lane] != inbox) {
			if (!xr_ring_exists(inbox->ring_id))
				forget(inbox);
		} else if (!is_current(inbox)) {
			xr_map_delete(&xr_host.maps, XR_MAP_INBOXES, inbox->lane);
			installed[inbox->lane] = NULL;
		}
	}
}

static struct inbox *enlist(const struct xr_lane *lane, int *status, struct xr_error *error)
{
	struct inbox *inbox = malloc(sizeof(*inbox));

	*status = inbox ? xr_quota_charge(&quota, lane->owner.uid, error) :
			  xr_fail(error, -ENOMEM, "xroced is out of memory");
	if (*status || !inbox) {
		free(inbox);
		return NULL;
	}
	*inbox = (struct inbox){ .lane = lane->number, .owner = lane->owner };
	LIST_INSERT_HEAD(&inboxes, inbox, entry);
	return inbox;
}

static void note_installed(struct inbox *inbox)
{
	inbox->ring_id = xr_ring_id(&xr_host.maps, XR_MAP_INBOXES, inbox->lane);
	installed[inbox->lane] = inbox;
}

static int serve_inbox(struct xr_request *request)
{
	const struct xr_lane *lane = request->session->lane;
	struct inbox *inbox;
	int status, fd;

	if (!lane)
		return xr_refuse(request, -EBADFD, "an inbox needs a lane; ask for that first");
	inbox = enlist(lane, &status, &request->error);
	if (!inbox)
		return status;
	fd = xr_ring_install(&xr_host.maps, XR_MAP_INBOXES, lane->number, XR_INBOX_SIZE);
	if (fd < 0) {
		forget(inbox);
		return xr_refuse(request, fd, "xroced cannot make a BPF ring buffer: %m");
	}
	note_installed(inbox);
	xr_reply_fds(request, NULL, 0, &fd, 1);
	close(fd);
	return 0;
}

/* The first device comes once the maps and the lanes of any earlier daemon are known. */
static int recover(struct xr_device *device, struct xr_error *error)
{
	static bool done;
	int status;

	for (__u32 lane = 1; !done && lane < XR_LANES_MAX; lane++) {
		struct inbox *inbox;

		if (!xr_ring_id(&xr_host.maps, XR_MAP_INBOXES, lane))
			continue;
		inbox = enlist(&(struct xr_lane){ lane, xr_lane_by_number(lane)->owner }, &status,
			       error);
		if (inbox)
			note_installed(inbox);
	}
	done = true;
	return 0;
}

static const struct xr_op ops[] = {
	{ XR_CTL_INBOX, serve_inbox, 0, XR_NEEDS_SESSION },
};

static struct xr_service inbox_service = {
	.ops = ops,
	.op_count = ARRAY_SIZE(ops),
	.device_added = recover,
	.tick = sweep,
};
XR_SERVICE(inbox_service);
