// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A sleeper arms a socket's CQs before its last look, so every later completion makes an event,
 * whichever thread polls it. The thread that takes an event wakes the socket's other sleepers.
 */
#include "shim/rsocket/wait.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>

#include "engine/process/clock.h"
#include "engine/progress/spinner.h"

/* Longer than a round trip to a peer that sleeps, so that two sleepers find back to spinning. */
#define SPIN_NS (100 * XR_USEC)

/* A thread that can get no descriptor for its bell looks so often, since nobody can wake it. */
#define UNRUNG_SLEEP_NS (10 * XR_MSEC)

struct watch {
	struct rs_socket *socket; /* with a reference; NULL for any other descriptor */
	struct rs_sleeper sleeper;
	bool asleep;
	unsigned int queues; /* that it is asleep on */
	nfds_t first;	     /* of its entries for the kernel */
};

/* On the heap, so that a signal handler that jumps out of a sleep leaves no dangling sleeper. */
struct wait {
	struct pollfd *fds; /* or NULL, to wait for any change of one socket, */
	unsigned int seen;  /* since it had so many */
	uint64_t deadline;
	bool may_spin;
	struct pollfd *kernel;
	nfds_t kernel_count;
	nfds_t count;
	struct watch watches[];
};

static __thread struct xr_spinner spinner;
static __thread struct xr_descriptor bell = { .fd = -1 };
static pthread_key_t bell_key; /* closes the bell when its thread ends */

static void close_bell(void *unused)
{
	xr_descriptor_close(&bell);
}

static void in_child(void)
{
	close_bell(NULL);
}

static void __attribute__((constructor)) set_up(void)
{
	pthread_key_create(&bell_key, close_bell);
	pthread_atfork(NULL, NULL, in_child);
}

static void open_bell(void)
{
	if (xr_descriptor_use(&bell) >= 0)
		return;
	bell = xr_descriptor_own_aside(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
	pthread_setspecific(bell_key, &bell);
}

uint64_t rs_deadline(const struct timeval *timeout)
{
	if (timeout->tv_sec >= INT32_MAX)
		return XR_NEVER;
	return xr_clock_ns() + timeout->tv_sec * XR_SEC + timeout->tv_usec * XR_USEC;
}

uint64_t rs_time_left(uint64_t deadline)
{
	const uint64_t now = xr_clock_ns();

	return deadline == XR_NEVER ? XR_NEVER : deadline - MIN(now, deadline);
}

static void ask_kernel(struct wait *wait, int fd, short events)
{
	wait->kernel[wait->kernel_count++] = (struct pollfd){ fd, events };
}

/* Whether the socket has what the wait is for. */
static bool look(struct wait *wait, nfds_t index, bool to_sleep)
{
	struct watch *watch = &wait->watches[index];
	struct rs_socket *socket = watch->socket;
	bool changed;
	short events;

	rs_lock(socket);
	watch->queues = to_sleep ? socket->queue_count : 0;
	for (unsigned int i = 0; i < watch->queues; i++) {
		const struct rs_queue *queue = socket->queues[i];

		ask_kernel(wait, ibv_req_notify_cq(queue->cq, 0) ? -1 : queue->channel->fd, POLLIN);
	}
	events = socket->kind->poll(socket);
	if (socket->closed)
		events = POLLNVAL;
	if (to_sleep) {
		if (socket->reads_fd)
			ask_kernel(wait, socket->fd, POLLIN);
		watch->sleeper.bell = bell;
		watch->asleep = true;
		LIST_INSERT_HEAD(&socket->sleepers, &watch->sleeper, link);
	}
	wait->may_spin |= socket->queue_count;
	changed = socket->changes != wait->seen;
	rs_unlock(socket);
	if (!wait->fds)
		return changed;
	wait->fds[index].revents =
		events & (wait->fds[index].events | POLLERR | POLLHUP | POLLNVAL);
	return wait->fds[index].revents;
}

static void get_up(struct wait *wait, struct watch *watch)
{
	struct rs_socket *socket = watch->socket;
	struct ibv_cq *cq;
	void *context;

	rs_lock(socket);
	watch->asleep = false;
	LIST_REMOVE(&watch->sleeper, link);
	for (unsigned int i = 0; i < watch->queues; i++) {
		if (!wait->kernel[watch->first + i].revents ||
		    ibv_get_cq_event(socket->queues[i]->channel, &cq, &context))
			continue;
		ibv_ack_cq_events(cq, 1);
		rs_wake(socket);
	}
	rs_unlock(socket);
}

static uint64_t sleep_ns(const struct wait *wait)
{
	const uint64_t left = rs_time_left(wait->deadline);

	return bell.fd < 0 ? MIN(left, UNRUNG_SLEEP_NS) : left;
}

/* Not poll(), which librspreload.so replaces. */
static int poll_kernel(struct wait *wait, bool to_sleep)
{
	const uint64_t left = to_sleep ? sleep_ns(wait) : 0;
	const struct timespec timeout = xr_timespec(left);
	eventfd_t rings;

	if (to_sleep)
		ask_kernel(wait, bell.fd, POLLIN);
	if (!wait->kernel_count)
		return 0;
	if (ppoll(wait->kernel, wait->kernel_count, left == XR_NEVER ? NULL : &timeout, NULL) < 0)
		return -errno;
	if (to_sleep && wait->kernel[wait->kernel_count - 1].revents)
		eventfd_read(bell.fd, &rings);
	return 0;
}

/* Look at each descriptor once, and return how many are ready. */
static int scan(struct wait *wait, bool to_sleep)
{
	int ready = 0, err;

	wait->kernel_count = 0;
	for (nfds_t i = 0; i < wait->count; i++) {
		wait->watches[i].first = wait->kernel_count;
		if (wait->watches[i].socket)
			ready += look(wait, i, to_sleep);
		else
			ask_kernel(wait, wait->fds[i].fd, wait->fds[i].events);
	}
	err = poll_kernel(wait, to_sleep && !ready);
	for (nfds_t i = 0; i < wait->count; i++) {
		struct watch *watch = &wait->watches[i];

		if (watch->asleep) {
			get_up(wait, watch);
		} else if (!watch->socket) {
			wait->fds[i].revents = wait->kernel[watch->first].revents;
			ready += !!wait->fds[i].revents;
		}
	}
	return ready ?: err;
}

static int spin_then_sleep(struct wait *wait)
{
	int ready = scan(wait, false);
	uint64_t now;

	if (ready)
		return ready;
	now = xr_clock_ns();
	if (now >= wait->deadline)
		return 0;
	if (wait->may_spin && xr_spinner_tries(&spinner)) {
		const uint64_t end = MIN(now + SPIN_NS, wait->deadline);

		while (!ready && xr_clock_ns() < end)
			ready = scan(wait, false);
		xr_spinner_learn(&spinner, ready);
	}
	while (!ready && xr_clock_ns() < wait->deadline) {
		open_bell();
		ready = scan(wait, true) ?: scan(wait, false);
	}
	return ready;
}

static struct wait *wait_create(nfds_t count, uint64_t deadline)
{
	const size_t size = sizeof(struct wait) + count * sizeof(struct watch);
	const size_t kernel_max = count * (RS_QUEUES_MAX + 1) + 1;
	struct wait *wait = malloc(size + kernel_max * sizeof(struct pollfd));

	if (wait)
		*wait = (struct wait){ .deadline = deadline,
				       .kernel = (void *)&wait->watches[count],
				       .count = count };
	return wait;
}

static void wait_destroy(void *arg)
{
	struct wait *wait = arg;

	for (struct watch *watch = wait->watches; watch < wait->watches + wait->count; watch++) {
		if (watch->asleep)
			get_up(wait, watch);
		if (watch->socket)
			rs_socket_put(watch->socket);
	}
	free(wait);
}

/* Destroys the wait if the thread is cancelled. */
static int wait_run(struct wait *wait)
{
	int ready;

	pthread_cleanup_push(wait_destroy, wait);
	ready = spin_then_sleep(wait);
	pthread_cleanup_pop(false);
	return ready;
}

int rs_wait_poll(struct pollfd *fds, nfds_t count, uint64_t deadline)
{
	struct wait *wait;
	int ready;

	if (rs_is_reentered())
		return -EDEADLK;
	if (count > INT32_MAX / sizeof(struct watch))
		return -EINVAL;
	pthread_testcancel();
	wait = wait_create(count, deadline);
	if (!wait)
		return -ENOMEM;
	wait->fds = fds;
	for (nfds_t i = 0; i < count; i++)
		wait->watches[i] = (struct watch){ .socket = rs_table_find(fds[i].fd) };
	ready = wait_run(wait);
	wait_destroy(wait);
	return ready;
}

static int await_change(struct rs_socket *socket, uint64_t deadline)
{
	struct wait *wait;
	int ready;

	if (deadline != XR_NEVER && xr_clock_ns() >= deadline)
		return -EAGAIN;
	wait = wait_create(1, deadline);
	if (!wait)
		return -ENOMEM;
	wait->seen = socket->changes;
	wait->watches[0] = (struct watch){ .socket = socket };
	rs_unlock(socket);
	ready = wait_run(wait);
	rs_lock(socket);
	free(wait);
	return MIN(ready, 0);
}

int rs_wait_until(struct rs_socket *socket, rs_step *step, void *arg, uint64_t deadline)
{
	int ret;

	while ((ret = step(socket, arg)) == -EAGAIN) {
		ret = await_change(socket, deadline);
		if (ret && ret != -EINTR)
			break;
	}
	return ret;
}

static bool is_fault(int signo)
{
	return signo == SIGSEGV || signo == SIGBUS || signo == SIGFPE || signo == SIGILL;
}

/* ppoll() does not say which handler has run, so each one that may have must ask for a restart. */
static bool handlers_restart(void)
{
	bool restart = false;
	sigset_t blocked;

	pthread_sigmask(SIG_BLOCK, NULL, &blocked);
	for (int signo = 1; signo < NSIG; signo++) {
		struct sigaction action;

		if (is_fault(signo) || sigismember(&blocked, signo) ||
		    sigaction(signo, NULL, &action) || action.sa_handler == SIG_IGN ||
		    (action.sa_handler == SIG_DFL && !(action.sa_flags & SA_RESETHAND)))
			continue;
		if (!(action.sa_flags & SA_RESTART))
			return false;
		restart = true;
	}
	return restart;
}

int rs_wait_call(struct rs_socket *socket, rs_step *step, void *arg, int flags,
		 const struct timeval *timeout)
{
	int ret = step(socket, arg);
	uint64_t deadline;

	if (ret != -EAGAIN || socket->nonblocking || flags & MSG_DONTWAIT)
		return ret;
	deadline = timeout->tv_sec || timeout->tv_usec ? rs_deadline(timeout) : XR_NEVER;
	while (ret == -EAGAIN) {
		ret = await_change(socket, deadline);
		if (ret && (ret != -EINTR || deadline != XR_NEVER || !handlers_restart()))
			break;
		ret = socket->closed ? -EBADF : step(socket, arg);
	}
	return ret;
}
