/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Either end of the socket that carries struct xr_cm_msg. Nothing here blocks. */
#ifndef XR_IO_CM_STREAM_H
#define XR_IO_CM_STREAM_H

#include <sys/uio.h>

#include "xroce/ctl_cm.h"

#define XR_CM_STREAM_BATCH 64

/* Starts zeroed, but for fd. One thread at a time may write, and one may read. */
struct xr_cm_stream {
	int fd;
	char *out;
	size_t out_size;
	size_t out_start;
	size_t out_end;
	size_t in_len;
	struct xr_cm_msg in[XR_CM_STREAM_BATCH];
};

/* 0 or -ENOMEM. Nothing is sent before xr_cm_stream_flush(). */
int xr_cm_stream_queue(struct xr_cm_stream *stream, const struct xr_cm_msg *msg);

/* The bytes that are queued. */
static inline size_t xr_cm_stream_backlog(const struct xr_cm_stream *stream)
{
	return stream->out_end - stream->out_start;
}

/* 0 once all has gone, -EAGAIN if the socket is full, or -ENOTCONN. */
int xr_cm_stream_flush(struct xr_cm_stream *stream);

/*
 * Each end reads in its own way, into the room, and reports a length or a negative errno. That
 * returns how many messages are in stream->in until room is made again; -EAGAIN; or -ENOTCONN.
 */
struct iovec xr_cm_stream_room(struct xr_cm_stream *stream);
int xr_cm_stream_received(struct xr_cm_stream *stream, ssize_t result);

/* Close the socket, and forget what was under way. Leaves the stream as it starts, with fd -1. */
void xr_cm_stream_close(struct xr_cm_stream *stream);

#endif
