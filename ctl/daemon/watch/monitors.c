// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The monitors: who listens, to what, and what they have missed. */
#include <linux/capability.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "ctl/daemon/cm/watch.h"
#include "ctl/daemon/rpc/events.h"
#include "ctl/daemon/rpc/privilege.h"
#include "ctl/daemon/rpc/quota.h"
#include "ctl/daemon/rpc/request.h"
#include "ctl/daemon/rpc/service.h"
#include "ctl/daemon/rpc/session.h"
#include "ctl/daemon/watch/watch.h"
#include "engine/process/clock.h"

struct monitor {
	struct xr_session *session; /* NULL if the connection is not a monitor */
	__u32 topics;
	bool sees_all;
	__u64 lost;
	LIST_ENTRY(monitor) entry;
};

static LIST_HEAD(, monitor) monitors;
static struct xr_quota quota = { "monitors", 32 };
static struct xr_service monitor_service;

struct xr_notice xr_notice_of(const char *device, enum xr_topic topic, __u32 change)
{
	struct xr_notice notice;

	/* Padding too, since it leaves the daemon. */
	memset(&notice, 0, sizeof(notice));
	notice.time_ns = xr_clock_read(CLOCK_REALTIME);
	notice.topic = topic;
	notice.change = change;
	snprintf(notice.device, sizeof(notice.device), "%s", device);
	return notice;
}

static void deliver(struct monitor *monitor, const struct xr_notice *notice)
{
	if (!xr_session_event(monitor->session, XR_EVENT_NOTICE, notice, sizeof(*notice)))
		return;
	monitor->lost++;
	xr_session_state_event(monitor->session, XR_EVENT_NOTICES_LOST, &monitor->lost,
			       sizeof(monitor->lost), 0);
}

void xr_notice_publish(const struct xr_notice *notice, const struct xr_process *about)
{
	struct monitor *monitor;

	LIST_FOREACH(monitor, &monitors, entry)
		if ((monitor->topics >> notice->topic & 1) &&
		    (!about || monitor->sees_all || about->uid == monitor->session->process.uid))
			deliver(monitor, notice);
}

void xr_watch_membership(const struct xr_device *device, const union xr_gid *mgid,
			 const struct xr_process *member, unsigned int before, unsigned int now,
			 bool attached)
{
	enum xr_change change = !now ? XR_CHANGE_DEL : before ? XR_CHANGE_SET : XR_CHANGE_ADD;
	struct xr_notice notice = xr_notice_of(device->info.name, XR_TOPIC_MCAST, change);

	notice.mcast.mgid = *mgid;
	notice.mcast.member = *member;
	notice.mcast.states = now;
	notice.mcast.attached = attached;
	xr_notice_publish(&notice, member);
}

static void cm_event(struct cm_watcher *watcher, const struct xr_cm_id_info *id,
		     enum rdma_cm_event_type type, int status)
{
	struct xr_notice notice = xr_notice_of(id->device, XR_TOPIC_CM, type);

	notice.cm.id = *id;
	notice.cm.status = status;
	xr_notice_publish(&notice, &id->process);
}

/* Registered only while somebody listens, since the CM describes each id for it. */
static struct cm_watcher cm_watcher = { .event = cm_event };

static int watch(struct xr_request *request)
{
	const struct xr_watch_request *wish = request->body;
	struct xr_session *session = request->session;
	struct monitor *monitor = xr_service_session_data(&monitor_service, session);
	int status = xr_quota_charge(&quota, session->process.uid, &request->error);
	int fd;

	if (status)
		return status;
	fd = xr_session_open_events(session);
	if (fd < 0) {
		xr_quota_refund(&quota, session->process.uid);
		return xr_refuse(request, fd, "cannot make the monitor's socket: %m");
	}

	*monitor = (struct monitor){ session, wish->topics,
				     xr_session_capable(session, CAP_NET_ADMIN) };
	if (LIST_EMPTY(&monitors))
		cm_watch(&cm_watcher);
	LIST_INSERT_HEAD(&monitors, monitor, entry);
	xr_reply_fds(request, NULL, 0, &fd, 1);
	close(fd);
	return 0;
}

static void session_closed(struct xr_session *session)
{
	struct monitor *monitor = xr_service_session_data(&monitor_service, session);

	if (!monitor->session)
		return;
	xr_quota_refund(&quota, session->process.uid);
	LIST_REMOVE(monitor, entry);
	if (LIST_EMPTY(&monitors))
		cm_unwatch(&cm_watcher);
}

static const struct xr_op ops[] = {
	{ XR_CTL_WATCH, watch, sizeof(struct xr_watch_request) },
};

static struct xr_service monitor_service = {
	.ops = ops,
	.op_count = ARRAY_SIZE(ops),
	.session_size = sizeof(struct monitor),
	.session_closed = session_closed,
};
XR_SERVICE(monitor_service);
