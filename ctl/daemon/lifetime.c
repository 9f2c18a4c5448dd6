// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "ctl/daemon/lifetime.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ctl/daemon/device/lifecycle.h"
#include "ctl/daemon/rpc/service.h"
#include "ctl/daemon/rpc/session.h"

/* How long whoever started the daemon has to connect. */
#define STARTER_TICKS 3

/* The kernel's fixed inode number for it. */
#define INITIAL_PID_NAMESPACE 0xeffffffcU

static bool on_demand;
static sd_event_source *idle_check;

void xr_lifetime_on_demand(void)
{
	on_demand = true;
}

/* "ip netns" and container runtimes keep a namespace by mounting it. */
static bool mounted_in(const char *mountinfo, const struct stat *netns)
{
	FILE *mounts = fopen(mountinfo, "re");
	char *line = NULL, name[32];
	bool found = false;
	size_t size = 0;

	if (!mounts)
		return true;
	snprintf(name, sizeof(name), " net:[%llu] ", (unsigned long long)netns->st_ino);
	while (!found && getline(&line, &size, mounts) > 0)
		found = strstr(line, name);
	free(line);
	fclose(mounts);
	return found;
}

static bool has_other_process(const struct stat *netns)
{
	DIR *proc = opendir("/proc");
	const struct dirent *entry;
	bool found = false;

	if (!proc)
		return true;
	while (!found && (entry = readdir(proc))) {
		long pid = strtol(entry->d_name, NULL, 10);
		struct stat theirs;
		char path[48];

		snprintf(path, sizeof(path), "/proc/%ld/ns/net", pid);
		found = pid && pid != getpid() && !stat(path, &theirs) &&
			theirs.st_ino == netns->st_ino;
	}
	closedir(proc);
	return found;
}

/* Whether only the daemon keeps its namespace, and so its NICs, from going. If in doubt, no. */
static bool namespace_is_abandoned(void)
{
	struct stat netns;

	return TAILQ_EMPTY(&xr_sessions) && !stat("/proc/self/ns/net", &netns) &&
	       !mounted_in("/proc/self/mountinfo", &netns) && !has_other_process(&netns) &&
	       !mounted_in("/proc/1/mountinfo", &netns);
}

/* A daemon that does not may be wrong, so it leaves its devices to the next one. */
static bool sees_every_process(void)
{
	struct stat pid_namespace;

	return !stat("/proc/1/ns/pid", &pid_namespace) &&
	       pid_namespace.st_ino == INITIAL_PID_NAMESPACE;
}

static int exit_if_idle(sd_event_source *timer, uint64_t usec, void *data)
{
	const struct xr_session *session;

	if (!TAILQ_EMPTY(&xr_devices))
		return 0;
	TAILQ_FOREACH(session, &xr_sessions, entry)
		if (!session->process.uid && !session->closed)
			return 0;
	return sd_event_exit(xr_loop, 0);
}

static void check_soon(void)
{
	if (on_demand)
		xr_timer_set(idle_check, 0);
}

static int start(struct xr_error *error)
{
	int status = xr_timer_create(&idle_check, exit_if_idle, NULL);

	if (status)
		return xr_fail(error, status, "cannot make a timer: %m");

	/* After any connection that waits to be accepted. */
	sd_event_source_set_priority(idle_check, SD_EVENT_PRIORITY_IDLE);
	return 0;
}

static void tick(void)
{
	static unsigned long ticks;

	if (++ticks >= STARTER_TICKS)
		check_soon();
	if (on_demand && namespace_is_abandoned()) {
		xr_log("nothing else is left in this network namespace");

		/* A NIC returns to the host, and would take its hook along. */
		while (!TAILQ_EMPTY(&xr_devices) && sees_every_process())
			xr_device_delete(TAILQ_FIRST(&xr_devices));
		sd_event_exit(xr_loop, 0);
	}
}

static void device_removed(struct xr_device *device)
{
	check_soon();
}

/* A connection that said nothing was a second daemon looking for this one. */
static void session_closed(struct xr_session *session)
{
	if (session->spoke && !session->process.uid)
		check_soon();
}

static struct xr_service lifetime_service = {
	.start = start,
	.tick = tick,
	.device_removed = device_removed,
	.session_closed = session_closed,
};
XR_SERVICE(lifetime_service);
