// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "ctl/daemon/direct.h"

#include <errno.h>

#include "ctl/daemon/device.h"
#include "ctl/daemon/host.h"
#include "ctl/daemon/lane.h"
#include "ctl/daemon/request.h"
#include "ctl/daemon/service.h"
#include "ctl/daemon/session.h"
#include "loader/sockets.h"

#define DIRECT_RX_CHUNKS 2048

/* The kernel frees a queue some time after its socket, and an exiting process closes them slowly.
 */
#define BIND_RETRY (2 * XR_MSEC)
#define BIND_TIMEOUT (2 * XR_SEC)

struct direct {
	struct xr_request *claim; /* waits for the queues */
	struct xr_sockets sockets;
	sd_event_source *timer;
	uint64_t deadline;
	bool owner_told; /* that the queues have changed */
};

static struct xr_service direct_service;

static struct direct *direct_of(const struct xr_device *device)
{
	return xr_service_device_data(&direct_service, device);
}

static bool is_owner(const struct xr_session *session)
{
	return session->lane && session->lane->number == session->device->link.direct_lane;
}

static unsigned int count_queues(const struct xr_device *device)
{
	const struct xr_receiver *receiver;
	unsigned int queues = 0;

	TAILQ_FOREACH(receiver, &device->receivers, entry)
		queues += receiver->queues;
	return queues;
}

static void watch_drops(const struct xr_device *device)
{
	const struct xr_receiver *receiver;

	TAILQ_FOREACH(receiver, &device->receivers, entry)
		if (receiver->queues)
			xr_drops_watch(&xr_host.drops, receiver->hook.queues_fd,
				       device->link.direct_lane);
}

void xr_direct_release(struct xr_device *device)
{
	const struct xr_receiver *receiver;

	device->link.direct_lane = XR_LANE_NONE;
	device->steering.direct_lane = XR_LANE_NONE;
	xr_device_save(device);
	TAILQ_FOREACH(receiver, &device->receivers, entry) {
		xr_hook_clear_sockets(&receiver->hook);
		xr_drops_unwatch(&xr_host.drops, receiver->hook.queues_fd);
	}
}

static int enter_sockets(const struct xr_device *device, const struct xr_sockets *sockets)
{
	const struct xr_receiver *receiver;
	int status = 0;

	TAILQ_FOREACH(receiver, &device->receivers, entry)
		for (__u32 i = 0; !status && i < sockets->info.count; i++)
			if (sockets->info.sockets[i].ifindex == receiver->hook.ifindex)
				status = xr_hook_set_socket(&receiver->hook,
							    sockets->info.sockets[i].queue,
							    sockets->fds[1 + i]);
	return status;
}

static int grant(struct xr_device *device, struct direct *direct)
{
	const struct xr_lane *lane = direct->claim->session->lane;
	const struct xr_sockets *sockets = &direct->sockets;
	int status = lane ? enter_sockets(device, sockets) : -EBADFD;

	if (status)
		return status;
	device->link.direct_lane = lane->number;
	xr_device_save(device);
	watch_drops(device);
	direct->owner_told = false;
	return xr_reply_fds(direct->claim, &sockets->info, sizeof(sockets->info), sockets->fds,
			    1 + sockets->info.count);
}

static void end_claim(struct direct *direct, int status)
{
	xr_timer_set(direct->timer, XR_NEVER);
	xr_sockets_close(&direct->sockets);
	xr_request_finish(direct->claim, status);
	direct->claim = NULL;
}

static int try_bind(sd_event_source *timer, uint64_t usec, void *data)
{
	struct xr_device *device = data;
	struct direct *direct = direct_of(device);
	int status = xr_sockets_bind(&direct->sockets) ?: grant(device, direct);

	if (status == -EBUSY && xr_loop_now() < direct->deadline) {
		xr_timer_set(timer, xr_loop_now() + BIND_RETRY);
		return 0;
	}
	if (status)
		xr_refuse(direct->claim, status, "%s: cannot bind to queue %u of %s: %m%s",
			  device->link.name, direct->sockets.bound, device->info.netdev,
			  status == -EBUSY ? "; another AF_XDP socket has it" : "");
	end_claim(direct, status);
	return 0;
}

/* The pid of whoever has or awaits the queues, or -1. An owner that has just died does not count.
 */
static long find_rival(struct xr_device *device, const struct xr_session *claimant)
{
	const struct xr_lane *owner = xr_lane_by_number(device->link.direct_lane);
	const struct xr_request *claim = direct_of(device)->claim;

	if (claim)
		return claim->session->process.pid;
	if (owner && !owner->session)
		xr_lanes_reap();
	else if (owner && owner->session != claimant)
		xr_session_reap(owner->session);
	return owner && device->link.direct_lane ? (long)owner->owner.pid : -1;
}

static int claim(struct xr_request *request)
{
	struct xr_device *device = request->session->device;
	struct direct *direct = direct_of(device);
	long rival = find_rival(device, request->session);
	const struct xr_receiver *receiver;
	int status;

	if (!request->session->lane)
		return xr_refuse(request, -EBADFD,
				 "the direct route needs a lane; ask for that first");
	if (rival >= 0)
		return xr_refuse(
			request, -EBUSY,
			"%s: process %ld has the direct route; end it, or use the shared route",
			device->link.name, rival);
	device->link.direct_queues = count_queues(device);
	if (!device->link.direct_queues)
		return xr_refuse(request, -EOPNOTSUPP,
				 "%s has no queue to bind to; use the shared route",
				 device->info.netdev);

	direct->sockets = (struct xr_sockets){};
	TAILQ_FOREACH(receiver, &device->receivers, entry)
		xr_sockets_plan(&direct->sockets, receiver->hook.ifindex, receiver->queues);
	status = xr_sockets_open(&direct->sockets, DIRECT_RX_CHUNKS);
	if (status)
		return xr_refuse(request, status, "%s: cannot make the direct sockets: %m",
				 device->link.name);

	direct->claim = request;
	direct->deadline = xr_loop_now() + BIND_TIMEOUT;
	xr_timer_set(direct->timer, 0);
	return XR_REPLY_LATER;
}

static int start(struct xr_request *request)
{
	struct xr_device *device = request->session->device;

	if (!is_owner(request->session))
		return xr_refuse(request, -EPERM, "%s: the direct route is not this session's",
				 device->link.name);
	device->steering.direct_lane = device->link.direct_lane;
	xr_device_save(device);
	return 0;
}

static int release(struct xr_request *request)
{
	if (is_owner(request->session))
		xr_direct_release(request->session->device);
	return 0;
}

static void tick(void)
{
	const struct xr_device *device;

	TAILQ_FOREACH(device, &xr_devices, entry) {
		const struct xr_lane *owner = xr_lane_by_number(device->link.direct_lane);
		struct direct *direct = direct_of(device);

		if (!owner || !owner->session || direct->owner_told ||
		    count_queues(device) == device->link.direct_queues)
			continue;
		xr_session_state_event(owner->session, XR_EVENT_QUEUES, NULL, 0, 0);
		direct->owner_told = true;
	}
}

static int device_added(struct xr_device *device, struct xr_error *error)
{
	int status = xr_timer_create(&direct_of(device)->timer, try_bind, device);

	if (status)
		return xr_fail(error, status, "cannot make a timer: %m");
	if (device->link.direct_lane)
		watch_drops(device);
	return 0;
}

static void device_removed(struct xr_device *device)
{
	sd_event_source_disable_unref(direct_of(device)->timer);
}

static void session_closed(struct xr_session *session)
{
	struct direct *direct = session->device ? direct_of(session->device) : NULL;

	if (direct && direct->claim && direct->claim->session == session)
		end_claim(direct, -ENODEV);
}

static const struct xr_op ops[] = {
	{ XR_CTL_DIRECT_CLAIM, claim, 0, XR_NEEDS_SESSION | XR_NEEDS_NET_RAW },
	{ XR_CTL_DIRECT_START, start, 0, XR_NEEDS_SESSION },
	{ XR_CTL_DIRECT_RELEASE, release, 0, XR_NEEDS_SESSION },
};

static struct xr_service direct_service = {
	.ops = ops,
	.op_count = ARRAY_SIZE(ops),
	.device_size = sizeof(struct direct),
	.tick = tick,
	.device_added = device_added,
	.device_removed = device_removed,
	.session_closed = session_closed,
};
XR_SERVICE(direct_service);
