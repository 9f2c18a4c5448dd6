// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "ctl/daemon/flow/inbox.h"

#include <errno.h>

#include "ctl/daemon/device.h"
#include "ctl/daemon/flow/rings.h"
#include "ctl/daemon/host.h"
#include "ctl/daemon/lane.h"
#include "ctl/daemon/service.h"
#include "ctl/daemon/session.h"
#include "loader/ring.h"
#include "xroce/inbox.h"

/* Each withdrawal waits for a grace period, and other clients with it. */
#define WITHDRAWALS_PER_TICK 16

static struct {
	__u64 cookie; /* of the lane that it was made for */
	bool installed;
} inboxes[XR_LANES_MAX];

static bool is_current(__u32 lane)
{
	const struct xr_map_owner *owner = &xr_lane_by_number(lane)->owner;

	return inboxes[lane].installed && owner->device_id && owner->cookie == inboxes[lane].cookie;
}

bool xr_session_has_inbox(const struct xr_session *session)
{
	return session->lane && is_current(session->lane->number);
}

static void note_installed(__u32 lane)
{
	inboxes[lane].cookie = xr_lane_by_number(lane)->owner.cookie;
	inboxes[lane].installed = true;
}

static int serve_inbox(struct xr_request *request)
{
	const struct xr_lane *lane = request->session->lane;
	int ring;

	if (!lane)
		return xr_refuse(request, -EBADFD, "an inbox needs a lane; ask for that first");
	ring = xr_rings_install(request, lane->number, XR_INBOX_SIZE);
	if (ring < 0)
		return ring;
	note_installed(lane->number);
	return xr_rings_hand_over(request, ring);
}

static void withdraw_abandoned(void)
{
	for (__u32 lane = 1, left = WITHDRAWALS_PER_TICK; left && lane < XR_LANES_MAX; lane++) {
		if (!inboxes[lane].installed || is_current(lane))
			continue;
		xr_rings_withdraw(lane);
		inboxes[lane].installed = false;
		left--;
	}
}

static int recover(struct xr_device *device, struct xr_error *error)
{
	for (__u32 lane = 1; device->inherited && lane < XR_LANES_MAX; lane++)
		if (!inboxes[lane].installed && xr_ring_id(&xr_host.maps, XR_MAP_INBOXES, lane))
			note_installed(lane);
	return 0;
}

static const struct xr_op ops[] = {
	{ XR_CTL_INBOX, serve_inbox, 0, XR_NEEDS_SESSION },
};

static struct xr_service inbox_service = {
	.ops = ops,
	.op_count = ARRAY_SIZE(ops),
	.device_added = recover,
	.tick = withdraw_abandoned,
};
XR_SERVICE(inbox_service);
