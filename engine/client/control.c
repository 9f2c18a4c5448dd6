// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#include "engine/client/control.h"
#include "engine/client/trust.h"
#include "engine/process/clock.h"
#include "xroce/ctl_admin.h"

/* Above the slowest honest answer, which is a neighbour that never replies. */
#define CALL_TIMEOUT_MS 20000

/* In /proc/net/unix: the flag of a listening socket, and the columns up to an abstract name. */
#define UNIX_LISTENING "00010000"
#define UNIX_LINE_FORMAT "%*s %*s %*s %8s %*s %*s %20s @%106s"

union fd_space {
	struct cmsghdr align;
	char bytes[CMSG_SPACE(XR_CTL_FDS_MAX * sizeof(int))];
};

/* The listener that last answered. Like the table, it is only a suggestion. */
static _Atomic unsigned long long last_suffix;
static _Atomic __u32 last_inode;

static long long now_ms(void)
{
	return (long long)(xr_clock_read(CLOCK_MONOTONIC) / XR_MSEC);
}

static int explain(struct xr_ctl *ctl, int err, const char *sentence)
{
	snprintf(ctl->error, sizeof(ctl->error), "%s", sentence);
	return err;
}

static int explain_errno(struct xr_ctl *ctl, int err)
{
	switch (err) {
	case -ECONNREFUSED:
		return explain(
			ctl, err,
			"xroced is not running in this network namespace; as root, start it with \"rdmactl link add NAME netdev DEV\", or use \"rdmactl run --private\"");
	case -ENOTCONN:
		return explain(ctl, err, "xroced has closed the connection; see its log");
	case -ETIMEDOUT:
		return explain(ctl, err, "xroced does not answer; check that it is not stopped");
	case -EMFILE:
	case -ETOOMANYREFS:
		return explain(ctl, err, "the process is out of descriptors; raise \"ulimit -n\"");
	case -EPROTO:
		return explain(
			ctl, err,
			"xroced is another version than this program; restart both from one build");
	default:
		snprintf(ctl->error, sizeof(ctl->error), "cannot reach xroced: %s", strerror(-err));
		return err;
	}
}

/* Whether the process has a second number, in a PID namespace below that of our /proc. */
static bool is_nested(pid_t pid)
{
	char path[32], line[256];
	bool nested = false;
	FILE *status;

	snprintf(path, sizeof(path), "/proc/%d/status", pid);
	status = fopen(path, "re");
	if (!status)
		return false;
	while (fgets(line, sizeof(line), status))
		if (!strncmp(line, "NSpid:", strlen("NSpid:")))
			nested = strchr(line, '\t') != strrchr(line, '\t');
	fclose(status);
	return nested;
}

/* A daemon that cannot see us takes us to have no capability. */
static void lend_proc(int fd)
{
	int proc = open("/proc", O_PATH | O_CLOEXEC);

	if (proc < 0)
		return;
	xr_ctl_send(fd, (struct xr_ctl_hdr){ .op = XR_CTL_LEND_PROC },
		    &(struct xr_ctl_msg){ .fds = &proc, .fd_count = 1 }, MSG_DONTWAIT);
	close(proc);
}

/* 0 for the daemon, and otherwise as xr_trust_listener(). */
static int greet(int fd, __u32 inode, const char *name)
{
	struct ucred peer;
	socklen_t len = sizeof(peer);

	/* The daemon's name is new, so if it has that name now, it is whom we have reached. */
	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &len) || peer.uid)
		return xr_trust_listener(inode, name);
	if (!geteuid() && is_nested(peer.pid))
		lend_proc(fd);
	return 0;
}

static int set_send_timeout(int fd, long long ms)
{
	const struct timeval timeout = { ms / 1000, ms % 1000 * 1000 };

	return setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout));
}

/* Until the deadline, queue for a place in the backlog: the kernel wakes those who wait in turn. */
static int connect_until(int fd, const char *name, long long deadline)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	const size_t len = strlen(name);
	int err;

	memcpy(address.sun_path + 1, name, len);
	do {
		const long long now = now_ms(), left = MAX(deadline - now, 0);

		if (fcntl(fd, F_SETFL, left ? 0 : O_NONBLOCK) || set_send_timeout(fd, left))
			return -errno;
		err = connect(fd, (struct sockaddr *)&address,
			      offsetof(struct sockaddr_un, sun_path) + 1 + len);
	} while (err && errno == EINTR);
	if (err)
		return errno == EAGAIN ? -ETIMEDOUT : -ECONNREFUSED;
	return fcntl(fd, F_SETFL, 0) || set_send_timeout(fd, 0) ? -errno : 0;
}

/* The socket; -ETIMEDOUT for a full backlog; or -ECONNREFUSED, -EPERM or -ENODATA to pass it over.
 */
static int connect_listener(__u32 inode, const char *name, long long deadline)
{
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0), err;

	if (fd < 0)
		return -errno;
	err = connect_until(fd, name, deadline) ?: greet(fd, inode, name);
	if (!err)
		return fd;
	close(fd);
	return err;
}

/*
 * Anyone can forge a line of the table, so it only suggests listeners. *doubt is set if one was
 * passed over because the kernel would not say whose it is.
 */
static int connect_any(FILE *table, bool *doubt)
{
	char line[256], flags[9], number[21], name[107];
	const size_t prefix_len = strlen(XR_CTL_ADDRESS_PREFIX);

	while (fgets(line, sizeof(line), table)) {
		__u32 inode;
		int fd;

		if (sscanf(line, UNIX_LINE_FORMAT, flags, number, name) != 3 ||
		    strcmp(flags, UNIX_LISTENING) != 0 ||
		    strncmp(name, XR_CTL_ADDRESS_PREFIX, prefix_len) != 0)
			continue;

		inode = strtoul(number, NULL, 10);
		fd = connect_listener(inode, name, 0);
		if (fd == -ETIMEDOUT)
			fd = xr_trust_listener(inode, name) ?:
				     connect_listener(inode, name, now_ms() + CALL_TIMEOUT_MS);
		if (fd >= 0) {
			last_suffix = strtoull(name + prefix_len, NULL, 16);
			last_inode = inode;
		}
		*doubt |= fd == -ENODATA;
		if (fd != -ECONNREFUSED && fd != -EPERM && fd != -ENODATA)
			return fd;
	}
	return -ECONNREFUSED;
}

/* The table has a line for each of the namespace's sockets, and so for each earlier connection. */
static int connect_as_before(void)
{
	const unsigned long long suffix = last_suffix;
	char name[sizeof(XR_CTL_ADDRESS_PREFIX) + 2 * sizeof(suffix)];

	if (!suffix)
		return -ECONNREFUSED;
	snprintf(name, sizeof(name), XR_CTL_ADDRESS_FORMAT, suffix);
	return connect_listener(last_inode, name, 0);
}

/* Anyone can take the name of a daemon that has gone. One of root's may serve any user. */
static int connect_private(struct xr_ctl *ctl, const char *suffix)
{
	char name[sizeof(XR_CTL_PRIVATE_PREFIX) + 32];
	struct ucred peer;
	int err;

	snprintf(name, sizeof(name), XR_CTL_PRIVATE_PREFIX "%s", suffix);
	*ctl = (struct xr_ctl){ .fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0) };
	err = ctl->fd < 0 ? -errno : connect_until(ctl->fd, name, now_ms() + CALL_TIMEOUT_MS);
	if (!err &&
	    !getsockopt(ctl->fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) }) &&
	    (!peer.uid || peer.uid == geteuid()))
		return 0;
	xr_ctl_close(ctl);
	if (err && err != -ECONNREFUSED)
		return explain_errno(ctl, err);
	return explain(
		ctl, -ENODEV,
		"the private device that " XR_CTL_PRIVATE_VARIABLE
		" names has ended with its command, or is another user's; use \"rdmactl run --private\" anew");
}

int xr_ctl_connect(struct xr_ctl *ctl)
{
	const char *private = secure_getenv(XR_CTL_PRIVATE_VARIABLE);
	bool doubt = false;
	FILE *table;
	int fd;

	if (private && *private)
		return connect_private(ctl, private);
	fd = connect_as_before();
	*ctl = (struct xr_ctl){ .fd = MAX(fd, -1) };
	if (fd >= 0)
		return 0;
	table = fopen("/proc/thread-self/net/unix", "re");
	if (!table && errno == ENOENT)
		return explain(ctl, -ENOENT, "cannot look for xroced without /proc; mount it");
	if (!table)
		return explain_errno(ctl, -errno);

	fd = connect_any(table, &doubt);
	fclose(table);
	if (fd == -ECONNREFUSED && doubt)
		return explain(
			ctl, fd,
			"cannot tell whether a listener is xroced; in a user namespace that takes AF_NETLINK, and a kernel with CONFIG_UNIX_DIAG");
	if (fd < 0)
		return explain_errno(ctl, fd);

	ctl->fd = fd;
	return 0;
}

void xr_ctl_close(struct xr_ctl *ctl)
{
	if (ctl->fd >= 0)
		close(ctl->fd);
	ctl->fd = -1;
}

static int socket_error(void)
{
	return errno == EPIPE || errno == ECONNRESET ? -ENOTCONN : -errno;
}

static void attach_fds(struct msghdr *out, union fd_space *space, const struct xr_ctl_msg *msg)
{
	size_t size = msg->fd_count * sizeof(int);
	struct cmsghdr *rights = &space->align;

	memset(space, 0, CMSG_SPACE(size));
	out->msg_control = space;
	out->msg_controllen = CMSG_SPACE(size);
	rights->cmsg_level = SOL_SOCKET;
	rights->cmsg_type = SCM_RIGHTS;
	rights->cmsg_len = CMSG_LEN(size);
	memcpy(CMSG_DATA(rights), msg->fds, size);
}

int xr_ctl_send(int fd, struct xr_ctl_hdr hdr, const struct xr_ctl_msg *msg, int flags)
{
	struct iovec parts[2] = { { &hdr, sizeof(hdr) } };
	struct msghdr out = { .msg_iov = parts, .msg_iovlen = ARRAY_SIZE(parts) };
	union fd_space space;

	if (msg) {
		if (msg->len > XR_CTL_BODY_MAX || msg->fd_count > XR_CTL_FDS_MAX)
			return -EMSGSIZE;
		parts[1] = (struct iovec){ msg->body, msg->len };
		if (msg->fd_count)
			attach_fds(&out, &space, msg);
	}
	hdr.version = XR_CTL_VERSION;
	if (TEMP_FAILURE_RETRY(sendmsg(fd, &out, flags | MSG_NOSIGNAL)) < 0)
		return socket_error();
	return 0;
}

/* Keep the descriptors that there is room for and close the rest. Returns how many came. */
static unsigned int take_fds(struct msghdr *in, int *fds, unsigned int room)
{
	unsigned int count = 0;

	for (struct cmsghdr *part = CMSG_FIRSTHDR(in); part; part = CMSG_NXTHDR(in, part)) {
		const int *received = (const int *)CMSG_DATA(part);

		if (part->cmsg_level != SOL_SOCKET || part->cmsg_type != SCM_RIGHTS)
			continue;
		for (size_t i = 0; CMSG_LEN(i * sizeof(int)) < part->cmsg_len; i++, count++) {
			if (count < room)
				fds[count] = received[i];
			else
				close(received[i]);
		}
	}
	return count;
}

static void discard(struct xr_ctl_msg *msg)
{
	for (unsigned int i = 0; i < msg->fd_count; i++)
		close(msg->fds[i]);
	msg->fd_count = 0;
	msg->len = 0;
}

static int check_header(const struct xr_ctl_hdr *hdr, ssize_t received)
{
	if (received < 0)
		return socket_error();
	if (!received)
		return -ENOTCONN;
	if ((size_t)received < sizeof(*hdr) || hdr->version != XR_CTL_VERSION)
		return -EPROTO;
	return 0;
}

static int receive(int fd, struct xr_ctl_hdr *hdr, struct xr_ctl_msg *msg, int flags)
{
	struct iovec parts[] = { { hdr, sizeof(*hdr) }, { msg->body, msg->len } };
	union fd_space space;
	struct msghdr in = {
		.msg_iov = parts,
		.msg_iovlen = ARRAY_SIZE(parts),
		.msg_control = &space,
		.msg_controllen = sizeof(space),
	};
	unsigned int fd_count = 0;
	ssize_t received;
	int err;

	memset(hdr, 0, sizeof(*hdr));
	received = TEMP_FAILURE_RETRY(recvmsg(fd, &in, flags | MSG_CMSG_CLOEXEC));
	err = check_header(hdr, received);
	if (received >= 0)
		fd_count = take_fds(&in, msg->fds, msg->fd_count);
	if (!err && (fd_count > msg->fd_count || in.msg_flags & MSG_TRUNC))
		err = -EMSGSIZE;
	/* There is room for as many as a message may have, so the kernel found no free number. */
	if (!err && in.msg_flags & MSG_CTRUNC)
		err = -EMFILE;

	if (fd_count < msg->fd_count)
		msg->fd_count = fd_count;
	if (err)
		discard(msg);
	else
		msg->len = received - sizeof(*hdr);
	return err;
}

int xr_ctl_recv(int fd, struct xr_ctl_hdr *hdr, struct xr_ctl_msg *msg, int flags)
{
	struct xr_ctl_msg empty = {};

	return receive(fd, hdr, msg ?: &empty, flags);
}

static int wait_ready(int fd, short events, long long deadline)
{
	struct pollfd watch = { .fd = fd, .events = events };

	if (fd < 0)
		return -ENOTCONN;
	for (long long left; (left = deadline - now_ms()) > 0;) {
		int ready = poll(&watch, 1, (int)left);

		if (ready > 0)
			return 0;
		if (ready < 0 && errno != EINTR)
			return -errno;
	}
	return -ETIMEDOUT;
}

static int send_request(int fd, struct xr_ctl_hdr hdr, const struct xr_ctl_msg *request,
			long long deadline)
{
	return wait_ready(fd, POLLOUT, deadline) ?: xr_ctl_send(fd, hdr, request, MSG_DONTWAIT);
}

int xr_ctl_request(struct xr_ctl *ctl, __u16 op, const struct xr_ctl_msg *request)
{
	int err;

	ctl->seq = ctl->seq + 1 ?: 1;
	ctl->deadline_ms = now_ms() + CALL_TIMEOUT_MS;
	err = send_request(ctl->fd,
			   (struct xr_ctl_hdr){ .op = op, .seq = ctl->seq, .shard = ctl->shard },
			   request, ctl->deadline_ms);
	return err ? explain_errno(ctl, err) : 0;
}

int xr_ctl_peek(struct xr_ctl *ctl, struct xr_ctl_hdr *hdr)
{
	int err = wait_ready(ctl->fd, POLLIN, ctl->deadline_ms);

	if (!err)
		err = check_header(hdr, recv(ctl->fd, hdr, sizeof(*hdr), MSG_PEEK));
	return err ? explain_errno(ctl, err) : 0;
}

/* Leave the reply at the head of the queue, dropping the late ones of calls that timed out. */
static int await_reply(struct xr_ctl *ctl, struct xr_ctl_hdr *hdr)
{
	int err;

	while (!(err = xr_ctl_peek(ctl, hdr)) && hdr->seq != ctl->seq)
		xr_ctl_recv(ctl->fd, hdr, NULL, MSG_DONTWAIT);
	return err;
}

static int receive_refusal(struct xr_ctl *ctl)
{
	struct xr_ctl_msg text = { ctl->error, sizeof(ctl->error) };
	struct xr_ctl_hdr hdr;
	int err;

	err = xr_ctl_recv(ctl->fd, &hdr, &text, MSG_DONTWAIT);
	if (err)
		return explain_errno(ctl, err);
	if (text.len <= 1)
		return explain(ctl, hdr.status, strerror(-hdr.status));
	ctl->error[text.len - 1] = '\0';
	return hdr.status;
}

static int without_reply(struct xr_ctl_msg *reply, int err)
{
	if (reply) {
		reply->len = 0;
		reply->fd_count = 0;
	}
	return err;
}

int xr_ctl_take(struct xr_ctl *ctl, struct xr_ctl_hdr *hdr, struct xr_ctl_msg *reply)
{
	int err;

	if (hdr->status < 0)
		return without_reply(reply, receive_refusal(ctl));
	err = xr_ctl_recv(ctl->fd, hdr, reply, MSG_DONTWAIT);
	return err ? explain_errno(ctl, err) : hdr->status;
}

int xr_ctl_call(struct xr_ctl *ctl, __u16 op, const struct xr_ctl_msg *request,
		struct xr_ctl_msg *reply)
{
	struct xr_ctl_hdr hdr;
	int err = xr_ctl_request(ctl, op, request) ?: await_reply(ctl, &hdr);

	return err ? without_reply(reply, err) : xr_ctl_take(ctl, &hdr, reply);
}

int xr_ctl_ask(struct xr_ctl *ctl, __u16 op, const void *request, size_t request_len, void *reply,
	       size_t reply_len)
{
	struct xr_ctl_msg out = { (void *)request, request_len };
	struct xr_ctl_msg in = { reply, reply_len };
	int status = xr_ctl_call(ctl, op, &out, &in);

	if (status >= 0 && in.len != reply_len)
		return explain_errno(ctl, -EPROTO);
	return status;
}

int xr_ctl_open(struct xr_ctl *ctl, __u16 op, const struct xr_ctl_msg *request, void *reply,
		size_t reply_len)
{
	int event_fd = -1;
	struct xr_ctl_msg in = { reply, reply_len, &event_fd, 1 };
	int err = xr_ctl_connect(ctl) ?: xr_ctl_call(ctl, op, request, &in);

	if (!err && in.fd_count && in.len == reply_len)
		return event_fd;
	if (!err)
		discard(&in);
	xr_ctl_close(ctl);
	return err ?: explain_errno(ctl, -EPROTO);
}

int xr_ctl_tell(struct xr_ctl *ctl, __u16 op, const void *request, size_t request_len)
{
	struct xr_ctl_msg out = { (void *)request, request_len };
	struct xr_ctl_hdr hdr = { .op = op };
	int err = send_request(ctl->fd, hdr, &out, now_ms() + CALL_TIMEOUT_MS);

	return err ? explain_errno(ctl, err) : 0;
}
