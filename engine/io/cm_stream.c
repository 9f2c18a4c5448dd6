// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "engine/io/cm_stream.h"

#define MSG_SIZE sizeof(struct xr_cm_msg)
#define OUT_SIZE_MIN (XR_CM_STREAM_BATCH * MSG_SIZE)

/* Move what is unsent to a new buffer of twice its size, so that each byte is moved O(1) times. */
static int make_room(struct xr_cm_stream *stream)
{
	size_t backlog = xr_cm_stream_backlog(stream), size = 2 * backlog + OUT_SIZE_MIN;
	char *out = malloc(size);

	if (!out)
		return -ENOMEM;
	if (backlog)
		memcpy(out, stream->out + stream->out_start, backlog);
	free(stream->out);
	stream->out = out;
	stream->out_size = size;
	stream->out_start = 0;
	stream->out_end = backlog;
	return 0;
}

int xr_cm_stream_queue(struct xr_cm_stream *stream, const struct xr_cm_msg *msg)
{
	if (stream->out_end + MSG_SIZE > stream->out_size && make_room(stream))
		return -ENOMEM;
	memcpy(stream->out + stream->out_end, msg, MSG_SIZE);
	stream->out_end += MSG_SIZE;
	return 0;
}

static void drop_output(struct xr_cm_stream *stream)
{
	free(stream->out);
	stream->out = NULL;
	stream->out_size = stream->out_start = stream->out_end = 0;
}

int xr_cm_stream_flush(struct xr_cm_stream *stream)
{
	while (xr_cm_stream_backlog(stream)) {
		ssize_t sent = send(stream->fd, stream->out + stream->out_start,
				    xr_cm_stream_backlog(stream), MSG_DONTWAIT | MSG_NOSIGNAL);

		if (sent < 0)
			return errno == EPIPE || errno == ECONNRESET ? -ENOTCONN : -EAGAIN;
		stream->out_start += sent;
	}
	stream->out_start = stream->out_end = 0;
	if (stream->out_size > 16 * OUT_SIZE_MIN)
		drop_output(stream);
	return 0;
}

struct iovec xr_cm_stream_room(struct xr_cm_stream *stream)
{
	size_t partial = stream->in_len % MSG_SIZE;
	char *in = (char *)stream->in;

	memmove(in, in + stream->in_len - partial, partial);
	stream->in_len = partial;
	return (struct iovec){ in + partial, sizeof(stream->in) - partial };
}

int xr_cm_stream_received(struct xr_cm_stream *stream, ssize_t result)
{
	if (result <= 0)
		return result == -EAGAIN ? -EAGAIN : -ENOTCONN;
	stream->in_len += result;
	return (int)(stream->in_len / MSG_SIZE);
}

void xr_cm_stream_close(struct xr_cm_stream *stream)
{
	if (stream->fd >= 0)
		close(stream->fd);
	stream->fd = -1;
	stream->in_len = 0;
	drop_output(stream);
}
