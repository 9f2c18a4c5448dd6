// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "ctl/daemon/rpc/privilege.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/openat2.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "ctl/daemon/rpc/session.h"
#include "ctl/net/netns.h"
#include "engine/process/clock.h"

#ifndef SO_PEERPIDFD
#define SO_PEERPIDFD 77
#endif

/* In /proc/PID/stat, counted from the number that follows the state. */
#define START_TIME_COLUMN 18

static const struct {
	int number;
	const char *name;
	bool required;
} kept[] = {
	{ CAP_NET_ADMIN, "CAP_NET_ADMIN", true },    /* hooks, neighbours */
	{ CAP_NET_RAW, "CAP_NET_RAW", true },	     /* AF_XDP sockets */
	{ CAP_SYS_ADMIN, "CAP_SYS_ADMIN", true },    /* BPF */
	{ CAP_IPC_LOCK, "CAP_IPC_LOCK", true },	     /* UMEMs */
	{ CAP_SYS_PTRACE, "CAP_SYS_PTRACE", false }, /* other users' namespaces in /proc */
};

/* The daemon's first parent. A later one may be init, from which everyone descends. */
static pid_t starter;

int xr_privilege_confine(struct xr_error *error)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct had[_LINUX_CAPABILITY_U32S_3] = {};
	struct __user_cap_data_struct left[_LINUX_CAPABILITY_U32S_3] = {};

	if (geteuid() && !xr_netns.is_private)
		return xr_fail(error, -EPERM, "xroced must run as root; use sudo");
	starter = getppid();
	syscall(SYS_capget, &header, had);

	for (size_t i = 0; !xr_netns.is_private && i < ARRAY_SIZE(kept); i++) {
		unsigned int word = CAP_TO_INDEX(kept[i].number);
		__u32 bit = had[word].permitted & CAP_TO_MASK(kept[i].number);

		if (!bit && kept[i].required)
			return xr_fail(error, -EPERM, "xroced lacks %s; run it as root, unconfined",
				       kept[i].name);
		left[word].effective = left[word].permitted |= bit;
	}
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || syscall(SYS_capset, &header, left))
		return xr_fail(error, -errno, "cannot drop capabilities: %m");
	return 0;
}

static const struct xr_proc_view own_view;

/* The lender may have mounted anything over any part of its /proc, so no mount is crossed there. */
static int open_proc(const struct xr_proc_view *view, const char *name, int flags)
{
	const struct open_how how = { .flags = flags | O_CLOEXEC, .resolve = RESOLVE_NO_XDEV };
	char path[80];

	if (view->lent)
		return (int)syscall(SYS_openat2, view->root, name, &how, sizeof(how));
	snprintf(path, sizeof(path), "/proc/%s", name);
	return open(path, flags | O_CLOEXEC);
}

/*
 * A whole file as a string to free, or NULL. A status has no bound on its size, since it lists the
 * groups, and a mask of capabilities that was cut short would read as other capabilities.
 */
static char *read_proc(const struct xr_proc_view *view, const char *name)
{
	const int fd = open_proc(view, name, O_RDONLY);
	FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
	char *text = NULL;
	size_t size = 0;

	if (!file) {
		if (fd >= 0)
			close(fd);
		return NULL;
	}
	if (getdelim(&text, &size, '\0', file) < 0 || !feof(file)) {
		free(text);
		text = NULL;
	}
	fclose(file);
	return text;
}

/* In the unit of a process's start time. */
static uint64_t ticks_since_boot(void)
{
	return xr_clock_read(CLOCK_BOOTTIME) / (XR_SEC / sysconf(_SC_CLK_TCK));
}

int xr_privilege_identify(struct xr_session *session)
{
	struct xr_process *process = &session->process;
	struct ucred peer;
	socklen_t len = sizeof(peer);
	char name[32], *comm;

	if (getsockopt(session->fd, SOL_SOCKET, SO_PEERCRED, &peer, &len))
		return -errno;
	session->accepted_at = ticks_since_boot();
	process->pid = peer.pid;
	process->uid = peer.uid;
	snprintf(name, sizeof(name), "%d/comm", peer.pid);
	comm = read_proc(&own_view, name);
	/* The file ends in a newline. */
	snprintf(process->comm, sizeof(process->comm), "%.*s", comm ? (int)strlen(comm) - 1 : 0,
		 comm ?: "");
	free(comm);
	return 0;
}

static bool shares_user_namespace(const struct xr_proc_view *view, int pid)
{
	char name[32], ours[32] = {}, theirs[32] = {};
	bool same;
	int link;

	/* Without CONFIG_USER_NS there is only the one. */
	if (readlink("/proc/self/ns/user", ours, sizeof(ours) - 1) < 0)
		return errno == ENOENT;
	snprintf(name, sizeof(name), "%d/ns/user", pid);
	link = open_proc(view, name, O_PATH | O_NOFOLLOW);
	if (link < 0)
		return false;
	same = readlinkat(link, "", theirs, sizeof(theirs) - 1) > 0 && !strcmp(ours, theirs);
	close(link);
	return same;
}

/* The number in some column of a labelled line, as in /proc/PID/status, or 0. */
static unsigned long long status_field(const char *status, const char *label, int column, int base)
{
	unsigned long long value = 0;
	char *at = status ? strstr(status, label) : NULL;

	if (!at)
		return 0;
	at += strlen(label);
	for (int i = 0; i <= column; i++)
		value = strtoull(at, &at, base);
	return value;
}

/*
 * A /proc numbers processes as the PID namespace that mounted it does. Not above 0 if it has none.
 */
static int pid_in_view(const struct xr_proc_view *view, int pidfd)
{
	char name[32], *info;
	int pid;

	snprintf(name, sizeof(name), "self/fdinfo/%d", pidfd);
	info = read_proc(view, name);
	pid = (int)status_field(info, "\nPid:", 0, 10);
	free(info);
	return pid;
}

/*
 * The kernel vouches only for the uid as it was at connect(). By now the pid may run a set-uid or
 * file-capability program, while a child keeps the connection. So a user other than root must hold
 * the capability as an ambient one, which no exec can bestow. The namespace is looked at last: a
 * process can gain capabilities by entering a new one, and can never come back.
 */
static bool holds(const struct xr_proc_view *view, int pid, uid_t uid, int capability)
{
	char name[32], *status;
	unsigned long long held, effective_uid;

	snprintf(name, sizeof(name), "%d/status", pid);
	status = read_proc(view, name);
	held = status_field(status, "\nCapEff:", 0, 16);
	if (uid)
		held &= status_field(status, "\nCapAmb:", 0, 16);
	effective_uid = status_field(status, "\nUid:", 1, 10);
	free(status);
	return (held >> capability & 1) && effective_uid == uid && shares_user_namespace(view, pid);
}

/*
 * Whether a process of that user descends from the daemon's parent, to which orphans fall. A pid
 * that has been reused can pass only if a descendant runs as that user anyway.
 */
static bool is_descendant(pid_t pid, uid_t uid)
{
	for (bool first = true; pid > 0 && pid != starter; first = false) {
		char name[32], *status;

		snprintf(name, sizeof(name), "%d/status", pid);
		status = read_proc(&own_view, name);
		pid = (pid_t)status_field(status, "\nPPid:", 0, 10);
		if (first && status_field(status, "\nUid:", 1, 10) != uid)
			pid = 0;
		free(status);
	}
	return pid > 0;
}

/* A user namespace shows all unmapped users as one, but kill() tells them apart. */
static bool is_own_user(const struct xr_process *process)
{
	return process->uid == geteuid() && process->pid && !kill((pid_t)process->pid, 0);
}

bool xr_privilege_admits(const struct xr_process *process)
{
	return !xr_netns.is_private || is_own_user(process) ||
	       is_descendant((pid_t)process->pid, process->uid);
}

/* The name, in brackets, may hold any byte. A space and the state's letter follow it. */
static bool started_by(const struct xr_proc_view *view, int pid, uint64_t ticks)
{
	char name[32], *stat, *name_end;
	bool started;

	snprintf(name, sizeof(name), "%d/stat", pid);
	stat = read_proc(view, name);
	name_end = stat ? strrchr(stat, ')') : NULL;
	started = name_end && strlen(name_end) > strlen(") S") &&
		  status_field(name_end + strlen(") S"), "", START_TIME_COLUMN, 10) <= ticks;
	free(stat);
	return started;
}

/*
 * Before Linux 6.5 a connection has only the number of its process. That may since have gone to
 * another, which is then younger than the connection.
 */
static int open_peer(const struct xr_session *session)
{
	socklen_t len = sizeof(int);
	int fd;

	if (!getsockopt(session->fd, SOL_SOCKET, SO_PEERPIDFD, &fd, &len))
		return fd;
	return errno == ENOPROTOOPT ? pidfd_open((pid_t)session->process.pid, 0) : -1;
}

bool xr_session_capable(const struct xr_session *session, int capability)
{
	const struct xr_proc_view *view = &session->proc;
	struct pollfd peer = { .events = POLLIN };
	bool held;
	int pid;

	if (xr_netns.is_private)
		return true;
	peer.fd = open_peer(session);
	if (peer.fd < 0)
		return false;
	pid = pid_in_view(view, peer.fd);
	/* Once the process that connected has gone, its pid may be anyone's. */
	held = pid > 0 && started_by(view, pid, session->accepted_at) &&
	       holds(view, pid, session->process.uid, capability) && !poll(&peer, 1, 0);
	close(peer.fd);
	return held;
}
