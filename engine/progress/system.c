// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "engine/progress/system.h"

#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "engine/process/clock.h"
#include "xroce/base.h"

static int watch(struct xr_system *system, int op, struct xr_descriptor *file, uint32_t events)
{
	return epoll_ctl(xr_descriptor_use(&system->epoll), op, xr_descriptor_use(file),
			 &(struct epoll_event){ .events = events });
}

/* The timer is edge-triggered, so that it never has to be read. */
int xr_system_open(struct xr_system *system, struct xr_descriptor *links)
{
	system->links = links;
	system->epoll = xr_descriptor_own_aside(epoll_create1(EPOLL_CLOEXEC));
	if (system->epoll.fd < 0)
		return -errno;
	system->timer = xr_descriptor_own_aside(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC));
	if (system->timer.fd < 0 ||
	    watch(system, EPOLL_CTL_ADD, &system->timer, EPOLLIN | EPOLLET) ||
	    watch(system, EPOLL_CTL_ADD, links, EPOLLIN))
		return -errno;
	return 0;
}

void xr_system_close(struct xr_system *system)
{
	xr_descriptor_close(&system->timer);
	xr_descriptor_close(&system->epoll);
}

void xr_system_reset_lock(struct xr_system *system)
{
	system->lock = XR_LOCK_INIT;
}

bool xr_system_try_lock(struct xr_system *system)
{
	return xr_try_lock(&system->lock);
}

void xr_system_lock(struct xr_system *system)
{
	xr_lock(&system->lock);
}

void xr_system_unlock(struct xr_system *system)
{
	xr_unlock(&system->lock);
}

/* A time of 0 would stop the timer. */
void xr_system_set_timer(struct xr_system *system, uint64_t when)
{
	const struct itimerspec spec = { .it_value = xr_timespec(MAX(when, 1)) };

	timerfd_settime(xr_descriptor_use(&system->timer), TFD_TIMER_ABSTIME, &spec, NULL);
}

void xr_system_listen(struct xr_system *system, bool on)
{
	watch(system, EPOLL_CTL_MOD, system->links, on ? EPOLLIN : 0);
}

bool xr_system_sleep(struct xr_system *system)
{
	struct epoll_event events[2];

	return epoll_wait(xr_descriptor_use(&system->epoll), events, ARRAY_SIZE(events), -1) >= 0 ||
	       errno == EINTR;
}

void xr_system_nap(struct xr_system *system, int fd, uint64_t timeout_ns)
{
	struct pollfd polled[] = { { READ_ONCE(system->links->fd), POLLIN }, { fd, POLLIN } };
	struct timespec timeout = xr_timespec(timeout_ns);

	syscall(SYS_ppoll, polled, ARRAY_SIZE(polled), &timeout, NULL, 0);
}

void xr_system_yield(void)
{
	sched_yield();
}
