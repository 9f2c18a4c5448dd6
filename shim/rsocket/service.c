// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "shim/rsocket/service.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/timerfd.h>

#include "engine/process/clock.h"
#include "engine/process/slow_lock.h"
#include "engine/process/spawn.h"

struct service {
	struct rdma_event_channel *channel;
	struct xr_descriptor timer;
	uint64_t timer_at; /* under the lock */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct service *current;

static void in_child(void)
{
	pthread_mutex_init(&lock, NULL);
	if (current)
		xr_descriptor_close(&current->timer);
}

static void __attribute__((constructor)) watch_forks(void)
{
	pthread_atfork(NULL, NULL, in_child);
}

/*
 * rdma_destroy_id() waits for the id's events to be acknowledged. So the socket exists until then,
 * and its lock can be taken only afterwards. By then the id may be gone, and another of the socket
 * may have its address, so destroying an id clears socket->event_id.
 */
static int take_event(struct rdma_event_channel *channel)
{
	struct rdma_cm_event *taken, event;
	uint8_t private_data[UINT8_MAX];
	struct rs_socket *socket;

	if (rdma_get_cm_event(channel, &taken))
		return errno == EAGAIN ? 0 : -errno;
	event = *taken;
	if (event.param.conn.private_data)
		event.param.conn.private_data = memcpy(private_data, event.param.conn.private_data,
						       event.param.conn.private_data_len);
	socket = event.id->context;
	rs_socket_get(socket);
	__atomic_store_n(&socket->event_id, event.id, __ATOMIC_RELAXED);
	rdma_ack_cm_event(taken);

	rs_lock(socket);
	if (__atomic_load_n(&socket->event_id, __ATOMIC_RELAXED))
		socket->kind->on_event(socket, &event);
	rs_unlock(socket);
	rs_socket_put(socket);
	return 0;
}

static void remind(struct rs_socket *socket, void *unused)
{
	if (socket->kind->on_time)
		socket->kind->on_time(socket);
}

/* This also takes back an expiry. */
static int set_timer(struct service *service, uint64_t when)
{
	struct itimerspec spec = {};

	if (when != XR_NEVER)
		spec.it_value = xr_timespec(when);
	service->timer_at = when;
	return timerfd_settime(xr_descriptor_fd(&service->timer), TFD_TIMER_ABSTIME, &spec, NULL);
}

static int take_expiry(struct service *service)
{
	int err;

	pthread_mutex_lock(&lock);
	err = set_timer(service, XR_NEVER);
	pthread_mutex_unlock(&lock);
	rs_table_visit(remind, NULL);
	return err;
}

/* It ends only if the program closes its descriptors. */
static void *serve(void *arg)
{
	struct service *service = arg;
	struct pollfd fds[] = { { service->channel->fd, POLLIN }, { service->timer.fd, POLLIN } };

	pthread_setname_np(pthread_self(), "xroce-rsocket");
	do
		ppoll(fds, ARRAY_SIZE(fds), NULL, NULL);
	while (!(fds[0].revents && take_event(service->channel)) &&
	       !(fds[1].revents && take_expiry(service)));
	return NULL;
}

static int launch(struct service *service)
{
	pthread_t thread;
	int err;

	service->channel = rdma_create_event_channel();
	if (!service->channel || fcntl(service->channel->fd, F_SETFL, O_NONBLOCK))
		return -errno;
	service->timer = xr_descriptor_own_aside(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC));
	if (service->timer.fd < 0)
		return -errno;
	err = xr_thread_create(&thread, serve, service);
	return err ?: -pthread_detach(thread);
}

static int start_locked(void)
{
	struct service *service;
	int err;

	if (current && xr_descriptor_is_ours(&current->timer))
		return 0;
	service = malloc(sizeof(*service));
	if (!service)
		return -ENOMEM;
	*service = (struct service){ .timer = XR_NO_DESCRIPTOR, .timer_at = XR_NEVER };
	err = launch(service);
	if (!err) {
		current = service;
		return 0;
	}
	if (service->channel)
		rdma_destroy_event_channel(service->channel);
	xr_descriptor_close(&service->timer);
	free(service);
	return err;
}

int rs_service_start(void)
{
	const int state = xr_slow_lock(&lock);
	const int err = start_locked();

	xr_slow_unlock(&lock, state);
	return err;
}

int rs_service_create_id(struct rs_socket *socket, enum rdma_port_space space,
			 struct rdma_cm_id **id)
{
	const int state = xr_slow_lock(&lock);
	const int err = rdma_create_id(current->channel, id, socket, space) ? -errno : 0;

	xr_slow_unlock(&lock, state);
	return err;
}

void rs_service_destroy_id(struct rdma_cm_id **id)
{
	struct rs_socket *socket;

	if (!*id)
		return;
	socket = (*id)->context;
	rdma_destroy_id(*id);
	__atomic_compare_exchange_n(&socket->event_id, id, NULL, false, __ATOMIC_RELAXED,
				    __ATOMIC_RELAXED);
	*id = NULL;
}

void rs_service_remind(uint64_t when)
{
	pthread_mutex_lock(&lock);
	if (when < current->timer_at)
		set_timer(current, when);
	pthread_mutex_unlock(&lock);
}
