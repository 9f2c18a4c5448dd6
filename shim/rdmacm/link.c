// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The process's one stream to the daemon, and the thread that reads it.
 *
 * When the daemon goes, the queue is refilled at once with what its successor must be told. Calls
 * made meanwhile queue up behind that, so they need not know that there is no daemon.
 */
#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "engine/io/cm_stream.h"
#include "shim/rdmacm/cm.h"

#define RETRY_MS 100
#define PATIENCE_MS 10000

static struct {
	bool open;
	bool urgent; /* something queued is not to wait */
	bool full;   /* the thread sends when there is room */
	int epoll_fd;
	struct xr_ctl ctl; /* it holds the credentials */
	struct xr_cm_stream stream;
} daemon_link = { .epoll_fd = -1, .ctl.fd = -1, .stream.fd = -1 };

static int watch(int op, int fd, uint32_t events)
{
	struct epoll_event event = { .events = events };

	return epoll_ctl(daemon_link.epoll_fd, op, fd, &event) ? -errno : 0;
}

/* Returns the stream's socket. */
static int dial(struct xr_ctl *ctl)
{
	uint32_t version = XR_CM_VERSION;
	struct xr_ctl_msg request = { .body = &version, .len = sizeof(version) };
	int fd = -1, err = xroce_ctl_connect(ctl);
	struct xr_ctl_msg reply = { .fds = &fd, .fd_count = 1 };

	if (err)
		return err;
	err = xroce_ctl_call(ctl, XR_CTL_CM_OPEN, &request, &reply) ?:
		      watch(EPOLL_CTL_ADD, fd, EPOLLIN);
	if (!err)
		return fd;
	if (fd >= 0)
		close(fd);
	xroce_ctl_close(ctl);
	return err;
}

static void hang_up(void)
{
	if (daemon_link.stream.fd >= 0)
		xroce_ctl_close(&daemon_link.ctl);
	xr_cm_stream_close(&daemon_link.stream);
	daemon_link.full = false;
}

void cm_link_flush(void)
{
	if (!daemon_link.urgent || daemon_link.full || daemon_link.stream.fd < 0)
		return;
	daemon_link.urgent = false;
	/* If the daemon has gone, the thread reads of it. */
	daemon_link.full = xr_cm_stream_flush(&daemon_link.stream) == -EAGAIN;
	if (daemon_link.full)
		watch(EPOLL_CTL_MOD, daemon_link.stream.fd, EPOLLIN | EPOLLOUT);
}

static void lose_daemon(bool give_up)
{
	struct cm_id *id, *next;

	cm_lock();
	if (daemon_link.stream.fd >= 0)
		watch(EPOLL_CTL_DEL, daemon_link.stream.fd, 0);
	hang_up();
	/* A peer asks the next daemon again. This frees only ids that follow their listener. */
	for (id = cm_ids; id; id = id->hh.next)
		cm_id_cancel_requests(id);
	HASH_ITER(hh, cm_ids, id, next)
		cm_id_restore(id, give_up);
	cm_unlock();
}

static void await_daemon(void)
{
	bool explained = false;
	struct xr_ctl ctl;
	int fd;

	for (unsigned int ms = RETRY_MS; (fd = dial(&ctl)) < 0; ms = ms % PATIENCE_MS + RETRY_MS) {
		if (fd == -EPROTO && !explained)
			xroce_warn("%s", ctl.error);
		explained |= fd == -EPROTO;
		if (ms == PATIENCE_MS)
			lose_daemon(true);
		usleep(RETRY_MS * 1000);
	}
	cm_lock();
	daemon_link.ctl = ctl;
	daemon_link.stream.fd = fd;
	daemon_link.urgent = true;
	cm_unlock();
}

static int read_stream(void)
{
	struct iovec room = xr_cm_stream_room(&daemon_link.stream);
	ssize_t len = recv(daemon_link.stream.fd, room.iov_base, room.iov_len, MSG_DONTWAIT);

	return xr_cm_stream_received(&daemon_link.stream, len < 0 ? -errno : len);
}

static int serve(uint32_t events)
{
	int count = events == EPOLLOUT ? 0 : read_stream();

	cm_lock();
	for (int i = 0; i < count; i++)
		cm_incoming(&daemon_link.stream.in[i]);
	if (events & EPOLLOUT) {
		watch(EPOLL_CTL_MOD, daemon_link.stream.fd, EPOLLIN);
		daemon_link.full = false;
		daemon_link.urgent = true;
	}
	cm_unlock();
	return count;
}

static void *run(void *arg)
{
	struct epoll_event event;

	pthread_setname_np(pthread_self(), "xroce-cm");
	for (;;) {
		int ready = epoll_wait(daemon_link.epoll_fd, &event, 1, -1);

		/* The application has closed our descriptors. */
		if (ready < 0 && errno != EINTR)
			return NULL;
		if (ready > 0 && serve(event.events) == -ENOTCONN) {
			lose_daemon(false);
			await_daemon();
		}
	}
}

static int start_thread(void)
{
	pthread_attr_t attr;
	pthread_t thread;
	sigset_t all;
	int err;

	sigfillset(&all);
	pthread_attr_init(&attr);
	err = pthread_attr_setsigmask_np(&attr, &all)				  ?:
		      pthread_attr_setdetachstate(&attr, PTHREAD_CREATE_DETACHED) ?:
		      pthread_create(&thread, &attr, run, NULL);
	pthread_attr_destroy(&attr);
	return -err;
}

static int first_dial(void)
{
	int fd = dial(&daemon_link.ctl);

	if (fd == -ECONNREFUSED)
		return -ENODEV;
	if (fd < 0) {
		xroce_warn("%s", daemon_link.ctl.error);
		return fd;
	}
	daemon_link.stream.fd = fd;
	return 0;
}

int cm_link_open(void)
{
	int err;

	if (daemon_link.open)
		return 0;
	daemon_link.epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	if (daemon_link.epoll_fd < 0)
		return -errno;
	err = first_dial() ?: start_thread();
	if (err)
		cm_link_forget();
	daemon_link.open = !err;
	return err;
}

void cm_link_forget(void)
{
	hang_up();
	if (daemon_link.epoll_fd >= 0)
		close(daemon_link.epoll_fd);
	daemon_link.epoll_fd = -1;
	daemon_link.open = false;
}

int cm_link_append(struct cm_id *id, struct xr_cm_msg *msg)
{
	if (id->state == ID_REMOVED)
		return -ENODEV;
	msg->handle = id->handle;
	msg->flags |= id->flags;
	msg->port_space = id->rdma.ps;
	id->registered = true;
	return xr_cm_stream_queue(&daemon_link.stream, msg);
}

int cm_link_send(struct cm_id *id, struct xr_cm_msg *msg)
{
	daemon_link.urgent = true;
	return cm_link_append(id, msg);
}

int cm_link_call(struct cm_id *id, struct xr_cm_msg *msg)
{
	int err = id->call ? -EBUSY : cm_link_send(id, msg);

	if (err)
		return err;
	id->call = msg;
	while (id->call)
		cm_wait();
	return id->call_status;
}

void cm_link_answer(struct cm_id *id, int status)
{
	id->call = NULL;
	id->call_status = status;
	cm_wake();
}
