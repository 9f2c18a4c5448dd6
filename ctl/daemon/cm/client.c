// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The stream to a process's librdmacm. */
#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "ctl/daemon/cm/id.h"
#include "ctl/daemon/fairness.h"
#include "ctl/daemon/foreign.h"

/* A client with this much unread is not served, so all that can be added is a few events an id. */
#define OUTPUT_HIGH (1U << 20)

static TAILQ_HEAD(, cm_client) with_output = TAILQ_HEAD_INITIALIZER(with_output);

static void stop_serving(struct cm_client *client)
{
	xr_fairness_share(client->session, NULL);
	client->io = sd_event_source_disable_unref(client->io);
}

static void hang_up(struct cm_client *client)
{
	stop_serving(client);
	xr_session_disconnect(client->session);
}

static void flush_later(struct cm_client *client)
{
	if (!client->has_output)
		TAILQ_INSERT_TAIL(&with_output, client, output_link);
	client->has_output = true;
}

void cm_client_send(struct cm_client *client, const struct xr_cm_msg *msg)
{
	if (!client->io)
		return;
	if (xr_cm_stream_queue(&client->stream, msg))
		hang_up(client);
	else
		flush_later(client);
}

static void flush(struct cm_client *client)
{
	int err = xr_cm_stream_flush(&client->stream);
	uint32_t events = err ? EPOLLOUT : 0;

	if (err == -ENOTCONN) {
		hang_up(client);
		return;
	}
	if (xr_cm_stream_backlog(&client->stream) < OUTPUT_HIGH)
		events |= EPOLLIN;
	if (events != client->io_events)
		sd_event_source_set_io_events(client->io, events);
	client->io_events = events;
}

void cm_clients_flush(void)
{
	struct cm_client *client;

	while ((client = TAILQ_FIRST(&with_output))) {
		TAILQ_REMOVE(&with_output, client, output_link);
		client->has_output = false;
		if (client->io)
			flush(client);
	}
}

uint64_t cm_client_new_handle(struct cm_client *client)
{
	do
		client->last_handle = (client->last_handle + 1) | XR_CM_HANDLE_PASSIVE;
	while (cm_id_find(client, client->last_handle));
	return client->last_handle;
}

/* One read at a time, so that no client keeps the loop from the others. */
static int serve_batch(struct cm_client *client)
{
	struct iovec room = xr_cm_stream_room(&client->stream);
	ssize_t len =
		xr_foreign_receive(client->stream.fd, client->session->process.uid, &room, 1, NULL);
	int count = xr_cm_stream_received(&client->stream, len), err = count < 0 ? count : 0;

	for (int i = 0; i < count && !err; i++)
		err = cm_client_serve(client, &client->stream.in[i]);
	return err;
}

static int on_io(sd_event_source *source, int fd, uint32_t events, void *data)
{
	struct cm_client *client = data;
	const uint64_t start = xr_loop_now();
	int err = events == EPOLLOUT ? 0 : serve_batch(client);

	if (err && err != -EAGAIN)
		hang_up(client);
	else if (events & EPOLLOUT)
		flush_later(client);
	cm_flush();
	xr_fairness_charge(client->session->process.uid, xr_loop_now() - start);
	return 0;
}

static int open_stream(struct cm_client *client)
{
	int fds[2], err;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fds))
		return -errno;
	/* The kernel would drop a byte of urgent data, and close its descriptors in our loop. */
	setsockopt(fds[0], SOL_SOCKET, SO_OOBINLINE, &(int){ true }, sizeof(int));
	client->stream.fd = fds[0];
	client->io_events = EPOLLIN;
	err = sd_event_add_io(xr_loop, &client->io, fds[0], client->io_events, on_io, client);
	if (err >= 0)
		return fds[1];
	close(fds[0]);
	close(fds[1]);
	return err;
}

int cm_client_create(struct xr_session *session, struct cm_client **clientp)
{
	struct cm_client *client = calloc(1, sizeof(*client));
	int fd = client ? open_stream(client) : -ENOMEM;

	if (fd < 0) {
		free(client);
		return fd;
	}
	client->session = session;
	xr_fairness_share(session, client->io);
	/* The process may still have ids that an earlier daemon numbered. */
	client->last_handle = xr_loop_now();
	*clientp = client;
	return fd;
}

void cm_client_destroy(struct cm_client *client)
{
	stop_serving(client);
	/* A program may reject and exit at once. The shutdown bounds what is left to serve. */
	shutdown(client->stream.fd, SHUT_RD);
	while (!serve_batch(client))
		;
	while (client->ids)
		cm_id_destroy(client->ids);
	cm_flush();
	xr_foreign_hang_up(client->stream.fd, client->session->process.uid);
	client->stream.fd = -1;
	xr_cm_stream_close(&client->stream);
	free(client);
}
