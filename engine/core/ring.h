/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A queue of equal slots, addressed by indices that count on without wrapping at its size. */
#ifndef XR_CORE_RING_H
#define XR_CORE_RING_H

#include "engine/core/core.h"

struct xr_ring {
	uint8_t *slots;
	uint32_t head; /* where the next entry goes */
	uint32_t tail; /* the oldest entry */
	uint32_t mask;
	uint32_t stride;
	uint32_t depth; /* the most entries that it holds */
};

int xr_ring_init(struct xr_ring *ring, struct xr_host *host, uint32_t depth, uint32_t stride);
void xr_ring_free(struct xr_ring *ring, struct xr_host *host);

/* Keeps the entries at their indices. -EINVAL if they would not fit. */
int xr_ring_resize(struct xr_ring *ring, struct xr_host *host, uint32_t depth);

static inline void *xr_ring_at(const struct xr_ring *ring, uint32_t index)
{
	return ring->slots + (size_t)(index & ring->mask) * ring->stride;
}

static inline uint32_t xr_ring_count(const struct xr_ring *ring)
{
	return ring->head - ring->tail;
}

static inline bool xr_ring_is_full(const struct xr_ring *ring)
{
	return xr_ring_count(ring) == ring->depth;
}

#endif
