/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The inside of a port: which way each path's frames leave. */
#ifndef XR_IO_ROUTE_H
#define XR_IO_ROUTE_H

#include "engine/io/port.h"
#include "engine/io/tap.h"
#include "engine/io/udp.h"
#include "engine/io/xsk.h"

#define XR_LOOP_BYTES (256 << 10)

struct xr_port_path {
	struct xr_path path;
	struct xr_hop *hop;
	/* Single frames leave by xsk or else by socket; with neither there is no way for now. */
	struct xr_xsk *xsk;
	struct xr_udp_socket *socket;
	bool multicast;
	uint8_t link_header_len;
	uint8_t link_header[XR_LINK_HEADER_MAX];
	LIST_ENTRY(xr_port_path) hop_link;
	LIST_ENTRY(xr_port_path) port_link;
};

enum xr_exit {
	XR_EXIT_XSK,
	XR_EXIT_UDP,
	XR_EXIT_LOOP,
	XR_EXIT_NONE,
};

struct xr_port {
	struct xr_host host;
	struct xr_core *core;
	struct xr_counters *counters;
	struct xr_xsk_set *lane;
	struct xr_xsk_set *direct;
	struct xr_xsk_set *closed; /* kept, since a thread may still be asking them */
	struct xr_udp *udp;	   /* NULL once the port is closed */
	struct xr_tap tap;
	LIST_HEAD(, xr_port_path) paths;
	uint32_t remote_paths;

	uint64_t now;
	uint64_t retry_at; /* when the kernel is to be offered again what it would not take, or 0 */
	bool refused;	   /* a frame found no room since the last flush */
	bool sent;	   /* a frame did */
	bool stalled;	   /* before the last flush, only the former */

	bool on_veth;
	bool mirrors; /* the device is being captured */
	uint32_t mirror_missed;

	/* The open frame. */
	struct xr_port_path *path;
	uint8_t *frame;
	enum xr_exit exit;
	bool train;

	/* Frames for QPs of this process, each after its length and VLAN. */
	uint32_t loop_read;
	uint32_t loop_written;
	bool loop_in_use;
	uint8_t *loop; /* XR_LOOP_BYTES */
	uint8_t nowhere[XR_IP_MTU_MAX];
};

/* The sockets have changed: choose again for every path. */
void xr_route_all(struct xr_port *port);
void xr_route_free_path(struct xr_host *host, struct xr_path *path);

#endif
