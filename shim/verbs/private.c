// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "shim/verbs/private.h"

#include <stdarg.h>
#include <stdio.h>

#include "shim/verbs/context.h"

void xroce_warn(const char *format, ...)
{
	char message[2 * XR_CTL_ERROR_MAX];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	xr_warn("%s", message);
}

int xroce_ctl_connect(struct xr_ctl *ctl)
{
	return xr_ctl_connect(ctl);
}

void xroce_ctl_close(struct xr_ctl *ctl)
{
	xr_ctl_close(ctl);
}

int xroce_ctl_call(struct xr_ctl *ctl, __u16 op, const struct xr_ctl_msg *request,
		   struct xr_ctl_msg *reply)
{
	return xr_ctl_call(ctl, op, request, reply);
}

int xroce_ctl_ask(struct xr_ctl *ctl, __u16 op, const void *request, size_t request_len,
		  void *reply, size_t reply_len)
{
	return xr_ctl_ask(ctl, op, request, request_len, reply, reply_len);
}

int xroce_ctl_tell(struct xr_ctl *ctl, __u16 op, const void *request, size_t request_len)
{
	return xr_ctl_tell(ctl, op, request, request_len);
}

int xroce_ctl_send(int fd, struct xr_ctl_hdr hdr, const struct xr_ctl_msg *msg, int flags)
{
	return xr_ctl_send(fd, hdr, msg, flags);
}

int xroce_ctl_recv(int fd, struct xr_ctl_hdr *hdr, struct xr_ctl_msg *msg, int flags)
{
	return xr_ctl_recv(fd, hdr, msg, flags);
}

int xroce_device_info(struct ibv_context *context, struct xr_device_info *info)
{
	struct xr_engine *engine = xr_context(context)->engine;
	const struct xr_device_info *device;

	xr_engine_lock(engine);
	device = xr_engine_device(engine);
	if (device)
		*info = *device;
	xr_engine_unlock(engine);
	return device ? 0 : -ENODEV;
}

struct xr_engine *xroce_context_engine(struct ibv_context *context)
{
	return xr_context(context)->engine;
}

struct xr_core *xroce_engine_lock(struct xr_engine *engine)
{
	return xr_engine_lock(engine);
}

void xroce_engine_unlock(struct xr_engine *engine)
{
	xr_engine_unlock(engine);
}

const struct xr_device_info *xroce_engine_device(const struct xr_engine *engine)
{
	return xr_engine_device(engine);
}

void xroce_engine_watch(struct xr_engine *engine, struct xr_watcher *watcher)
{
	xr_engine_watch(engine, watcher);
}

void xroce_engine_unwatch(struct xr_engine *engine, struct xr_watcher *watcher)
{
	xr_engine_unwatch(engine, watcher);
}

int xroce_engine_call(struct xr_engine *engine, uint16_t op, const struct xr_ctl_msg *request,
		      struct xr_ctl_msg *reply, char *error)
{
	return xr_engine_call(engine, op, request, reply, error);
}
