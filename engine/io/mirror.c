// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "engine/io/mirror.h"

#include <linux/if_ether.h>
#include <string.h>
#include <sys/socket.h>

#include "engine/io/internal.h"
#include "engine/io/route.h"
#include "xroce/capture.h"

/* Room for a frame, behind that for its header; or NULL. */
static uint8_t *open_mirror(struct xr_port *port, uint32_t len)
{
	struct xr_xsk *lane = port->lane->sockets;
	uint8_t *room = xr_xsk_open(lane, sizeof(struct xr_mirror_header) + len);

	if (!room) {
		xr_xsk_flush(lane, &port->counters->tx_errors);
		room = xr_xsk_open(lane, sizeof(struct xr_mirror_header) + len);
	}
	return room ? room + sizeof(struct xr_mirror_header) : NULL;
}

static void send_mirror(struct xr_port *port, uint16_t kind, uint8_t *frame, uint32_t len)
{
	const struct xr_mirror_header header = { .missed = port->mirror_missed,
						 .kind = htobe16(kind) };

	memcpy(frame - sizeof(header), &header, sizeof(header));
	xr_xsk_send(port->lane->sockets, sizeof(header) + len);
	port->mirror_missed = 0;
	port->sent = true;
}

void xr_mirror_frame(struct xr_port *port, uint32_t len)
{
	const struct xr_port_path *path = port->path;
	uint8_t *frame = port->lane ? open_mirror(port, path->link_header_len + len) : NULL;

	if (!frame) {
		port->mirror_missed++;
		return;
	}
	/* A frame that went by the lane may have left already, and its room be this one. */
	memmove(frame + path->link_header_len, port->frame, len);
	memcpy(frame, path->link_header, path->link_header_len);
	send_mirror(port, XR_MIRROR_ROCE, frame, path->link_header_len + len);
}

/* As on a wire, a frame that a full queue or a dead link loses is not sent again. */
static int send_to_wire(struct xr_port *port, int fd, const uint8_t *frame, uint32_t len)
{
	if (send(fd, frame, len, 0) >= 0)
		return 0;
	if (errno == EAGAIN || errno == EMSGSIZE)
		return -errno;
	port->counters->tx_errors++;
	return 0;
}

int xr_engine_send_raw(struct xr_engine *engine, int fd, const uint8_t *frame, uint32_t len)
{
	struct xr_port *port = engine->port;
	uint8_t *mirrored;
	int status = 0;

	if (len > engine->device.link_mtu + XR_LINK_HEADER_MAX)
		return -EMSGSIZE;
	if (!port->lane)
		return 0;
	mirrored = open_mirror(port, len);
	if (!mirrored)
		status = -EAGAIN;
	else if (memcmp(frame, engine->device.mac, ETH_ALEN) != 0)
		status = send_to_wire(port, fd, frame, len);
	port->refused |= status == -EAGAIN;
	if (!status)
		send_mirror(port, XR_MIRROR_RAW, memcpy(mirrored, frame, len), len);
	return status;
}
