// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Captures: a ring each, a bit that tells XDP, and a flag that tells the device's processes. */
#include <errno.h>

#include "ctl/daemon/device.h"
#include "ctl/daemon/flow/rings.h"
#include "ctl/daemon/flow/rules.h"
#include "ctl/daemon/link.h"
#include "ctl/daemon/service.h"
#include "ctl/daemon/session.h"

static struct capture {
	struct xr_session *session; /* NULL if it is free */
	struct xr_device *device;
} captures[XR_CAPTURES_MAX];

static struct capture *find(const struct xr_session *session)
{
	for (struct capture *capture = captures; capture < captures + XR_CAPTURES_MAX; capture++)
		if (capture->session == session)
			return capture;
	return NULL;
}

static void tell_xdp(struct xr_device *device)
{
	__u16 running = 0;

	for (int i = 0; i < XR_CAPTURES_MAX; i++)
		running |= (captures[i].device == device) << i;
	WRITE_ONCE(xr_flows.table->devices[device->slot].captures, running);
	device->captured = running;
}

static int serve_start(struct xr_request *request)
{
	const struct xr_ctl_device_id *wanted = request->body;
	struct xr_device *device = xr_device_lookup(wanted->id, &request->error);
	struct capture *capture = find(NULL);
	int ring;

	if (!device)
		return -ENODEV;
	if (request->session->device || find(request->session))
		return xr_refuse(request, -EISCONN, "a capture needs a connection of its own");
	if (!capture)
		return xr_refuse(request, -EBUSY, "%d captures are running, which is the limit",
				 XR_CAPTURES_MAX);
	ring = xr_rings_install(request, XR_CAPTURE_RING(capture - captures), XR_CAPTURE_RING_SIZE);
	if (ring < 0)
		return ring;
	*capture = (struct capture){ request->session, device };
	xr_flows.table->capture_drops[capture - captures] = 0;
	tell_xdp(device);
	xr_link_refresh(device);
	return xr_rings_hand_over(request, ring);
}

static void end(struct capture *capture)
{
	struct xr_device *device = capture->device;

	*capture = (struct capture){};
	tell_xdp(device);
	xr_rings_withdraw(XR_CAPTURE_RING(capture - captures));
}

static void stop(struct capture *capture)
{
	struct xr_device *device = capture->device;

	end(capture);
	xr_link_refresh(device);
}

static int serve_stop(struct xr_request *request)
{
	struct capture *capture = find(request->session);
	struct xr_capture_result result;

	if (!capture)
		return xr_refuse(request, -ENOENT, "this connection is not capturing");
	stop(capture);
	result.dropped = xr_flows.table->capture_drops[capture - captures];
	return xr_reply(request, &result, sizeof(result));
}

static void session_closed(struct xr_session *session)
{
	struct capture *capture = find(session);

	if (capture)
		stop(capture);
}

static void device_removed(struct xr_device *device)
{
	for (struct capture *capture = captures; capture < captures + XR_CAPTURES_MAX; capture++) {
		if (capture->device != device)
			continue;
		xr_session_disconnect(capture->session);
		end(capture);
	}
}

static const struct xr_op ops[] = {
	{ XR_CTL_CAPTURE_START, serve_start, sizeof(struct xr_ctl_device_id), XR_NEEDS_NET_RAW },
	{ XR_CTL_CAPTURE_STOP, serve_stop },
};

static struct xr_service capture_service = {
	.ops = ops,
	.op_count = ARRAY_SIZE(ops),
	.device_removed = device_removed,
	.session_closed = session_closed,
};
XR_SERVICE(capture_service);
