// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Getting the lane and the NIC's queues from the daemon. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "engine/io/internal.h"

typedef int add_fn(struct xr_port *port, const struct xr_sockets_info *info, const int *fds);

static int fetch(struct xr_engine *engine, uint16_t op, add_fn *add, char *error)
{
	struct xr_sockets_info info = { 0 };
	int fds[XR_CTL_FDS_MAX];
	struct xr_ctl_msg reply = { &info, sizeof(info), fds, ARRAY_SIZE(fds) };
	int err = xr_engine_call(engine, op, NULL, &reply, error);

	if (err)
		return err;
	xr_engine_lock(engine);
	err = engine->removed				   ? -ENODEV :
	      reply.fd_count == xr_sockets_fd_count(&info) ? 0 :
							     -EPROTO;
	if (err) {
		while (reply.fd_count)
			close(fds[--reply.fd_count]);
	} else {
		xr_handover_arm(engine, false);
		err = add(engine->port, &info, fds);
		xr_handover_arm(engine, true);
	}
	xr_engine_unlock(engine);
	if (err && error)
		snprintf(error, XR_CTL_ERROR_MAX, "cannot use the sockets that xroced made: %s",
			 strerror(-err));
	return err;
}

int xr_sockets_need_lane(struct xr_engine *engine)
{
	char error[XR_CTL_ERROR_MAX];
	int err = engine->has_lane ? 0 : fetch(engine, XR_CTL_LANE, xr_port_add_lane, error);

	if (err)
		xr_warn("%s", error);
	engine->has_lane = !err;
	return err;
}

void xr_sockets_release_direct(struct xr_engine *engine)
{
	xr_engine_lock(engine);
	xr_handover_arm(engine, false);
	xr_port_drop_direct(engine->port);
	xr_handover_arm(engine, true);
	xr_engine_unlock(engine);
	engine->has_direct = false;
	xr_engine_call(engine, XR_CTL_DIRECT_RELEASE, NULL, NULL, NULL);
}

int xr_sockets_claim_direct(struct xr_engine *engine, char *error)
{
	int err = fetch(engine, XR_CTL_DIRECT_CLAIM, xr_port_add_direct, error);

	engine->shuns_direct = err == -EPERM;
	if (err == -EPERM || err == -EBUSY)
		return err;
	err = err ?: xr_engine_call(engine, XR_CTL_DIRECT_START, NULL, NULL, error);
	engine->has_direct = !err;
	if (err)
		xr_sockets_release_direct(engine);
	return err;
}
