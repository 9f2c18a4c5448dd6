// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#include "engine/io/control.h"

/* Above the slowest honest answer, which is a neighbour that never replies. */
#define CALL_TIMEOUT_MS 20000
/* A full backlog hides whose the listener is, so the real daemon gets this long and no more. */
#define BACKLOG_TIMEOUT_MS 100
#define BACKLOG_RETRY_MS 5

/* In /proc/net/unix: the flag of a listening socket, and the columns up to an abstract name. */
#define UNIX_LISTENING "00010000"
#define UNIX_LINE_FORMAT "%*s %*s %*s %8s %*s %*s %*s @%106s"

union fd_space {
	struct cmsghdr align;
	char bytes[CMSG_SPACE(XR_CTL_FDS_MAX * sizeof(int))];
};

static long long now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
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
			"xroced is not running in this network namespace; as root, start it with \"rdmactl link add NAME netdev DEV\"");
	case -ENOTCONN:
		return explain(ctl, err, "xroced has closed the connection; see its log");
	case -ETIMEDOUT:
		return explain(ctl, err, "xroced does not answer; check that it is not stopped");
	case -EPROTO:
		return explain(
			ctl, err,
			"xroced is another version than this program; restart both from one build");
	default:
		snprintf(ctl->error, sizeof(ctl->error), "cannot reach xroced: %s", strerror(-err));
		return err;
	}
}

static bool peer_is_root(int fd)
{
	struct ucred peer;
	socklen_t len = sizeof(peer);

	return !getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &len) && peer.uid == 0;
}

/* The socket, -EAGAIN for a full backlog, or -ECONNREFUSED for anything that is not the daemon. */
static int connect_listener(const char *name)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	size_t len = strlen(name);
	int fd, err = -ECONNREFUSED;

	fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (fd < 0)
		return -errno;

	memcpy(address.sun_path + 1, name, len);
	if (connect(fd, (struct sockaddr *)&address,
		    offsetof(struct sockaddr_un, sun_path) + 1 + len)) {
		if (errno == EAGAIN)
			err = -EAGAIN;
	} else if (peer_is_root(fd) && !fcntl(fd, F_SETFL, 0)) {
		return fd;
	}
	close(fd);
	return err;
}

/* Anyone can forge a line of the table, so it only suggests names: the credentials decide. */
static int connect_any(FILE *table)
{
	char line[256], flags[9], name[107];
	int result = -ECONNREFUSED;

	rewind(table);
	while (fgets(line, sizeof(line), table)) {
		int fd;

		if (sscanf(line, UNIX_LINE_FORMAT, flags, name) != 2 ||
		    strcmp(flags, UNIX_LISTENING) != 0 ||
		    strncmp(name, XR_CTL_ADDRESS_PREFIX, strlen(XR_CTL_ADDRESS_PREFIX)) != 0)
			continue;

		fd = connect_listener(name);
		if (fd == -EAGAIN)
			result = fd;
		else if (fd != -ECONNREFUSED)
			return fd;
	}
	return result;
}

int xr_ctl_connect(struct xr_ctl *ctl)
{
	long long deadline = now_ms() + BACKLOG_TIMEOUT_MS;
	FILE *table;
	int fd;

	*ctl = (struct xr_ctl){ .fd = -1 };
	table = fopen("/proc/thread-self/net/unix", "re");
	if (!table && errno == ENOENT)
		return explain(ctl, -ENOENT, "cannot look for xroced without /proc; mount it");
	if (!table)
		return explain_errno(ctl, -errno);

	while ((fd = connect_any(table)) == -EAGAIN && now_ms() < deadline)
		poll(NULL, 0, BACKLOG_RETRY_MS);
	fclose(table);
	if (fd < 0)
		return explain_errno(ctl, fd == -EAGAIN ? -ECONNREFUSED : fd);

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
	if (!err && (fd_count > msg->fd_count || in.msg_flags & (MSG_TRUNC | MSG_CTRUNC)))
		err = -EMSGSIZE;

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

/* Leave the reply at the head of the queue, dropping the late ones of calls that timed out. */
static int await_reply(struct xr_ctl *ctl, struct xr_ctl_hdr *hdr, long long deadline)
{
	for (;;) {
		int err = wait_ready(ctl->fd, POLLIN, deadline);

		if (!err)
			err = check_header(hdr, recv(ctl->fd, hdr, sizeof(*hdr), MSG_PEEK));
		if (err || hdr->seq == ctl->seq)
			return err;
		xr_ctl_recv(ctl->fd, hdr, NULL, MSG_DONTWAIT);
	}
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

int xr_ctl_call(struct xr_ctl *ctl, __u16 op, const struct xr_ctl_msg *request,
		struct xr_ctl_msg *reply)
{
	long long deadline = now_ms() + CALL_TIMEOUT_MS;
	struct xr_ctl_hdr hdr = { .op = op };
	int err;

	ctl->seq = ctl->seq + 1 ?: 1;
	hdr.seq = ctl->seq;
	err = send_request(ctl->fd, hdr, request, deadline) ?: await_reply(ctl, &hdr, deadline);
	if (!err && hdr.status >= 0) {
		err = xr_ctl_recv(ctl->fd, &hdr, reply, MSG_DONTWAIT);
		return err ? explain_errno(ctl, err) : hdr.status;
	}
	if (reply) {
		reply->len = 0;
		reply->fd_count = 0;
	}
	return err ? explain_errno(ctl, err) : receive_refusal(ctl);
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

int xr_ctl_tell(struct xr_ctl *ctl, __u16 op, const void *request, size_t request_len)
{
	struct xr_ctl_msg out = { (void *)request, request_len };
	struct xr_ctl_hdr hdr = { .op = op };
	int err = send_request(ctl->fd, hdr, &out, now_ms() + CALL_TIMEOUT_MS);

	return err ? explain_errno(ctl, err) : 0;
}
