// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <errno.h>
#include <string.h>

#include "engine/core/ring.h"

static size_t ring_bytes(const struct xr_ring *ring)
{
	return (size_t)(ring->mask + 1) * ring->stride;
}

int xr_ring_init(struct xr_ring *ring, struct xr_host *host, uint32_t depth, uint32_t stride)
{
	*ring = (struct xr_ring){ .depth = depth, .stride = stride };
	while (ring->mask + 1 < depth)
		ring->mask = 2 * ring->mask + 1;
	ring->slots = host->queue_alloc(host, ring_bytes(ring));
	return ring->slots ? 0 : -ENOMEM;
}

void xr_ring_free(struct xr_ring *ring, struct xr_host *host)
{
	if (ring->slots)
		host->queue_free(host, ring->slots, ring_bytes(ring));
}

int xr_ring_resize(struct xr_ring *ring, struct xr_host *host, uint32_t depth)
{
	struct xr_ring resized;
	int err;

	if (depth < xr_ring_count(ring))
		return -EINVAL;
	err = xr_ring_init(&resized, host, depth, ring->stride);
	if (err)
		return err;

	for (uint32_t i = ring->tail; i != ring->head; i++)
		memcpy(xr_ring_at(&resized, i), xr_ring_at(ring, i), ring->stride);
	resized.head = ring->head;
	resized.tail = ring->tail;
	xr_ring_free(ring, host);
	*ring = resized;
	return 0;
}
