// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "engine/client/follower.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "engine/process/clock.h"
#include "engine/process/descriptor.h"
#include "engine/process/spawn.h"

struct xr_follower {
	const struct xr_follower_ops *ops;
	void *client;
	pthread_t thread;
	pthread_mutex_t lock; /* covers the rest; the thread holds it unless it sleeps */
	pthread_cond_t stop;
	struct xr_descriptor events;
	struct xr_descriptor nudge; /* an eventfd, if there is ops->nudged */
	bool nudge_again;
	bool stopped;
	bool detached; /* so the thread frees the follower */
};

void xr_follower_forget(struct xr_follower *follower)
{
	xr_descriptor_close(&follower->events);
	xr_descriptor_close(&follower->nudge);
	free(follower);
}

void xr_follower_nudge(struct xr_follower *follower)
{
	const eventfd_t one = 1;

	syscall(SYS_write, xr_descriptor_fd(&follower->nudge), &one, sizeof(one));
}

static void heed_nudges(struct xr_follower *follower)
{
	const int fd = xr_descriptor_fd(&follower->nudge);
	eventfd_t count;

	if (fd < 0)
		follower->nudge = XR_NO_DESCRIPTOR;
	else if (!eventfd_read(fd, &count) || follower->nudge_again)
		follower->nudge_again = follower->ops->nudged(follower->client);
}

/* 0, or why the socket is of no more use. */
static int read_event(struct xr_follower *follower)
{
	_Alignas(__u64) char body[XR_CTL_BODY_MAX];
	int fds[2];
	struct xr_ctl_msg msg = { body, sizeof(body), fds, ARRAY_SIZE(fds) };
	struct xr_ctl_hdr hdr;
	int err = xr_ctl_recv(xr_descriptor_use(&follower->events), &hdr, &msg, MSG_DONTWAIT);

	if (!err)
		follower->ops->event(follower->client, hdr.op, &msg);
	/* A pair that the program has no descriptors for is one that its maker sees end. */
	if (err == -EAGAIN || (hdr.op == XR_EVENT_PAIR && err != -EPROTO))
		return 0;
	return err;
}

/* False if the program has closed the socket. */
static bool read_events(struct xr_follower *follower)
{
	int err = 0;
	bool ours;

	while (!err && !follower->stopped) {
		struct pollfd polled[] = { { follower->events.fd, POLLIN },
					   { follower->nudge.fd, POLLIN } };
		const int timeout = follower->nudge_again ? XR_FOLLOW_SOON_MS : -1;

		pthread_mutex_unlock(&follower->lock);
		poll(polled, ARRAY_SIZE(polled), timeout);
		pthread_mutex_lock(&follower->lock);
		if (!follower->stopped)
			err = read_event(follower);
		if (!follower->stopped && (polled[1].revents || follower->nudge_again))
			heed_nudges(follower);
	}
	ours = xr_descriptor_is_ours(&follower->events);
	xr_descriptor_close(&follower->events);
	return ours;
}

static void pause_for(struct xr_follower *follower, unsigned int ms)
{
	const struct timespec until = xr_timespec(xr_clock_read(CLOCK_MONOTONIC) + ms * XR_MSEC);

	pthread_cond_clockwait(&follower->stop, &follower->lock, CLOCK_MONOTONIC, &until);
}

static bool find_daemon(struct xr_follower *follower)
{
	for (unsigned int ms, absent_ms = 0; !follower->stopped; absent_ms += ms) {
		const int fd = follower->ops->resume(follower->client, absent_ms);

		follower->events = xr_descriptor_own_aside(fd);
		if (fd >= 0 || fd == -ECANCELED || follower->stopped)
			return fd >= 0;
		heed_nudges(follower);
		ms = absent_ms < XR_FOLLOW_SOON_FOR_MS ? XR_FOLLOW_SOON_MS : XR_FOLLOW_LATER_MS;
		pause_for(follower, ms);
	}
	return false;
}

static void *follow(void *arg)
{
	struct xr_follower *follower = arg;
	bool open, detached;

	pthread_setname_np(pthread_self(), follower->ops->thread_name);
	pthread_mutex_lock(&follower->lock);
	while ((open = read_events(follower)) && find_daemon(follower))
		;
	if (!open && !follower->stopped)
		follower->ops->closed(follower->client);
	detached = follower->detached;
	pthread_mutex_unlock(&follower->lock);
	if (detached)
		xr_follower_forget(follower);
	return NULL;
}

int xr_follower_start(const struct xr_follower_ops *ops, void *client, int event_fd,
		      struct xr_follower **followerp)
{
	struct xr_follower *follower = malloc(sizeof(*follower));
	int err;

	if (!follower) {
		close(event_fd);
		return -ENOMEM;
	}
	*follower = (struct xr_follower){ ops,
					  client,
					  .lock = PTHREAD_MUTEX_INITIALIZER,
					  .stop = PTHREAD_COND_INITIALIZER,
					  .events = xr_descriptor_own_aside(event_fd),
					  .nudge.fd = -1 };
	if (ops->nudged)
		follower->nudge = xr_descriptor_own_aside(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
	/* This cannot fail. To wait would put the caller's locks before this one, in TSan's eyes.
	 */
	(void)pthread_mutex_trylock(&follower->lock);
	err = ops->nudged && follower->nudge.fd < 0 ?
		      -errno :
		      xr_thread_create(&follower->thread, follow, follower);
	*followerp = err ? NULL : follower;
	pthread_mutex_unlock(&follower->lock);
	if (err)
		xr_follower_forget(follower);
	return err;
}

bool xr_follower_is_caller(const struct xr_follower *follower)
{
	return pthread_equal(follower->thread, pthread_self());
}

/* If the program has closed the socket, only xroced can wake the thread, so nobody waits for it. */
void xr_follower_stop(struct xr_follower *follower)
{
	const pthread_t thread = follower->thread;
	const bool self = xr_follower_is_caller(follower);
	bool detached;

	if (!self)
		pthread_mutex_lock(&follower->lock);
	follower->stopped = true;
	pthread_cond_signal(&follower->stop);
	detached = self || (follower->events.fd >= 0 &&
			    shutdown(xr_descriptor_fd(&follower->events), SHUT_RDWR));
	follower->detached = detached;
	if (!self)
		pthread_mutex_unlock(&follower->lock);
	if (detached) {
		pthread_detach(thread);
		return;
	}
	pthread_join(thread, NULL);
	xr_follower_forget(follower);
}
