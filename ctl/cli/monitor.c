// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* rdmactl monitor: what happens, as it happens. */
#include <errno.h>
#include <poll.h>
#include <rdma/rdma_cma.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "ctl/cli/cm.h"
#include "engine/process/clock.h"
#include "xroce/ctl_watch.h"

#define RECONNECT_MS 100

enum {
	DEVICE = XR_TOPICS
};

static const struct cli_param monitor_params[] = {
	[XR_TOPIC_LINK] = { "link", &cli_flag, .help = "devices, their state and their options" },
	[XR_TOPIC_GID] = { "gid", &cli_flag, .help = "addresses" },
	[XR_TOPIC_CM] = { "cm", &cli_flag, .help = "what the connection manager tells programs" },
	[XR_TOPIC_MCAST] = { "mcast", &cli_flag, .help = "joins, leaves and attachments" },
	[XR_TOPIC_BOND] = { "bond", &cli_flag, .help = "slaves and their state" },
	[DEVICE] = { "dev", &cli_word, "NAME", "only this device, which need not exist yet" },
};

static const char *const changes[] = {
	[XR_CHANGE_ADD] = "add",
	[XR_CHANGE_SET] = "change",
	[XR_CHANGE_DEL] = "del",
};

static const char *const memberships[] = {
	[XR_CHANGE_ADD] = "join",
	[XR_CHANGE_SET] = "change",
	[XR_CHANGE_DEL] = "leave",
};

#define CM_EVENT(name) [RDMA_CM_EVENT_##name] = #name
static const char *const cm_events[] = {
	CM_EVENT(ADDR_RESOLVED),  CM_EVENT(ADDR_ERROR),	     CM_EVENT(ROUTE_RESOLVED),
	CM_EVENT(ROUTE_ERROR),	  CM_EVENT(CONNECT_REQUEST), CM_EVENT(CONNECT_RESPONSE),
	CM_EVENT(CONNECT_ERROR),  CM_EVENT(UNREACHABLE),     CM_EVENT(REJECTED),
	CM_EVENT(ESTABLISHED),	  CM_EVENT(DISCONNECTED),    CM_EVENT(DEVICE_REMOVAL),
	CM_EVENT(MULTICAST_JOIN), CM_EVENT(MULTICAST_ERROR), CM_EVENT(ADDR_CHANGE),
	CM_EVENT(TIMEWAIT_EXIT),
};

static void print_link(struct cli *cli, const struct xr_notice *notice)
{
	__u32 flags = notice->link.flags;

	cli_print_string(cli, "state", flags & XR_DEVICE_PORT_UP ? "ACTIVE" : "DOWN");
	cli_print_string(cli, "netdev", notice->link.netdev);
	cli_print_uint(cli, "mtu", notice->link.mtu);
	cli_print_name(cli, "xdp", cli_hooks, ARRAY_SIZE(cli_hooks), notice->link.xdp_mode);
	cli_print_on_off(cli, "extensions", flags & XR_DEVICE_EXTENSIONS);
}

static void print_gid(struct cli *cli, const struct xr_notice *notice)
{
	cli_print_uint(cli, "index", notice->gid.index);
	cli_print_address(cli, "address", &notice->gid.entry.gid);
	if (notice->gid.entry.vlan != XR_VLAN_NONE)
		cli_print_uint(cli, "vlan", notice->gid.entry.vlan);
}

static void print_cm(struct cli *cli, const struct xr_notice *notice)
{
	struct xr_cm_id_info id = notice->cm.id;

	/* The notice has named the device. */
	id.device[0] = '\0';
	cli_print_int(cli, "status", notice->cm.status);
	cli_print_cm_id(cli, &id);
}

static void print_mcast(struct cli *cli, const struct xr_notice *notice)
{
	cli_print_address(cli, "group", &notice->mcast.mgid);
	cli_print_hex(cli, "join_state", notice->mcast.states);
	cli_print_on_off(cli, "attached", notice->mcast.attached);
	if (notice->mcast.member.session)
		cli_print_process(cli, &notice->mcast.member);
	else
		cli_print_uint(cli, "uid", notice->mcast.member.uid);
}

static void print_bond(struct cli *cli, const struct xr_notice *notice)
{
	const struct xr_slave *slave = &notice->bond.slave;

	cli_print_string(cli, "bond", notice->bond.name);
	cli_print_string(cli, "slave", slave->name);
	cli_print_string(cli, "state", slave->flags & XR_SLAVE_UP ? "UP" : "DOWN");
	cli_print_on_off(cli, "tx", slave->flags & XR_SLAVE_SENDS);
	cli_print_on_off(cli, "rx", slave->flags & XR_SLAVE_RECEIVES);
}

static const struct {
	const char *const *events;
	size_t event_count;
	void (*print)(struct cli *cli, const struct xr_notice *notice);
} topics[XR_TOPICS] = {
	[XR_TOPIC_LINK] = { changes, ARRAY_SIZE(changes), print_link },
	[XR_TOPIC_GID] = { changes, ARRAY_SIZE(changes), print_gid },
	[XR_TOPIC_CM] = { cm_events, ARRAY_SIZE(cm_events), print_cm },
	[XR_TOPIC_MCAST] = { memberships, ARRAY_SIZE(memberships), print_mcast },
	[XR_TOPIC_BOND] = { changes, ARRAY_SIZE(changes), print_bond },
};

static void begin_event(struct cli *cli, uint64_t time_ns, const char *object)
{
	time_t seconds = time_ns / XR_SEC;
	char text[32];
	struct tm utc;

	strftime(text, sizeof(text), "%FT%T", gmtime_r(&seconds, &utc));
	cli_row_begin(cli);
	cli_print_format(cli, "time", "%s.%06lluZ", text, time_ns % XR_SEC / XR_USEC);
	cli_print_string(cli, "object", object);
}

static void print_notice(struct cli *cli, const struct xr_notice *notice, const char *device)
{
	if (notice->topic >= XR_TOPICS || (device && !cli_names_link(device, notice->device)))
		return;
	begin_event(cli, notice->time_ns, monitor_params[notice->topic].keyword);
	cli_print_name(cli, "event", topics[notice->topic].events,
		       topics[notice->topic].event_count, notice->change);
	if (notice->device[0])
		cli_print_string(cli, "link", notice->device);
	topics[notice->topic].print(cli, notice);
	cli_row_end(cli);
}

/* Something about the stream itself. */
static void print_own(struct cli *cli, const char *event, uint64_t count)
{
	begin_event(cli, xr_clock_read(CLOCK_REALTIME), "monitor");
	cli_print_string(cli, "event", event);
	if (count)
		cli_print_uint(cli, "count", count);
	cli_row_end(cli);
}

/* Until the daemon goes, or the output fails. */
static int follow(struct cli *cli, int fd, const char *device)
{
	uint64_t lost = 0;

	while (!ferror(stdout)) {
		union {
			struct xr_notice notice;
			uint64_t lost;
		} body = {};
		struct xr_ctl_msg msg = { &body, sizeof(body) };
		struct xr_ctl_hdr hdr;
		int err = xr_ctl_recv(fd, &hdr, &msg, 0);

		if (err == -ENOTCONN)
			break;
		if (err)
			return cli_fail(cli, "cannot read xroced's events: %s", strerror(-err));
		if (hdr.op == XR_EVENT_NOTICE) {
			print_notice(cli, &body.notice, device);
		} else if (hdr.op == XR_EVENT_NOTICES_LOST) {
			print_own(cli, "lost", body.lost - lost);
			lost = body.lost;
		}
	}
	return CLI_OK;
}

static int watch_daemon(struct cli *cli, struct xr_watch_request *wish, const char *device)
{
	int fd = -1, status;
	struct xr_ctl_msg request = { wish, sizeof(*wish) }, reply = { .fds = &fd, .fd_count = 1 };

	if (cli_call(cli, XR_CTL_WATCH, &request, &reply))
		return CLI_FAILED;
	print_own(cli, "connected", 0);
	status = follow(cli, fd, device);
	close(fd);
	xr_ctl_close(&cli->ctl);
	return status;
}

static int monitor(struct cli *cli, const struct cli_arg *args)
{
	struct xr_watch_request wish = {};

	for (int topic = 0; topic < XR_TOPICS; topic++)
		wish.topics |= args[topic].given << topic;
	if (!wish.topics)
		wish.topics = (1U << XR_TOPICS) - 1;

	while (!watch_daemon(cli, &wish, args[DEVICE].text) && !ferror(stdout)) {
		print_own(cli, "disconnected", 0);
		do
			poll(NULL, 0, RECONNECT_MS);
		while (xr_ctl_connect(&cli->ctl) == -ECONNREFUSED);
	}
	return CLI_FAILED;
}

CLI_COMMAND(monitor) = {
	.path = "monitor",
	.help = "print events as they happen: those named, or all",
	.output = CLI_STREAM,
	CLI_PARAMS(monitor_params),
	.run = monitor,
};
