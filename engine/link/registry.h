/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Every descriptor that can bring a frame. The registry makes them one: one question to poll, one
 * descriptor to sleep on. One thread at a time may use it, but where it says otherwise.
 */
#ifndef XR_LINK_REGISTRY_H
#define XR_LINK_REGISTRY_H

#include <stdint.h>

#include "engine/process/descriptor.h"
#include "xroce/base.h"

#define XR_SOURCES_MAX 4096

/* A pass takes about so many frames from one source, so that the others and sending get a turn. */
#define XR_RECEIVE_BATCH 64

struct xr_source;

struct xr_source_ops {
	/* Take in a batch, and call xr_source_consumed(). Returns the number of frames. */
	unsigned int (*receive)(struct xr_source *source);
	/* Have the next frame make the descriptor readable. NULL if every frame does. */
	void (*arm)(struct xr_source *source);
	/* The descriptor is readable, and is to be emptied. This may remove the source. Or NULL. */
	void (*ready)(struct xr_source *source, bool hung_up);
};

/* A source has frames while the word that its producer advances differs from ours. */
struct xr_gauge {
	const uint32_t *produced;
	uint32_t consumed;
	const uint8_t *next;	  /* what to prefetch for the next frame, or NULL */
	struct xr_source *source; /* NULL if the gauge is free */
	void *page; /* its own mapping of that word. A poll may still be looking, so it stays */
	struct xr_descriptor file; /* a copy of the source's, for the same reason */
};

struct xr_source {
	const struct xr_source_ops *ops;
	struct xr_descriptor file; /* the source's to close; none if it wakes nobody */
	struct xr_gauge *gauge;
	const uint32_t *held; /* the producer's word, while the gauge does not watch it */
	bool busy_polls;      /* a read of its socket runs the NIC's queue at once */
	uint32_t waiting;     /* as of the last xr_source_weigh() */
	bool backlogged;      /* likewise */
};

struct xr_registry {
	struct xr_gauge *gauges; /* XR_SOURCES_MAX */
	uint32_t count;		 /* one past the last that is in use */
	uint32_t to_empty;	 /* sources that have a ready operation */
	bool armed;
	struct xr_gauge *busy; /* the last that busy-polls to have brought a frame, or NULL */
	struct xr_descriptor epoll;
};

/* Destroy it even if this fails. */
int xr_registry_create(struct xr_registry *registry);
/* Stop watching the descriptors. A fork's child shares the set, and must not take anything out. */
void xr_registry_close(struct xr_registry *registry);
/* Every source must have been removed. */
void xr_registry_destroy(struct xr_registry *registry);

/* The producer's word lies at that offset in the file that fd maps. The caller keeps fd. */
int xr_registry_add(struct xr_registry *registry, struct xr_source *source, int fd, off_t offset);
/* For a source that this process feeds itself, and then calls xr_source_produced(). */
int xr_registry_add_own(struct xr_registry *registry, struct xr_source *source);
/* Does nothing to a source that has not been added. */
void xr_registry_remove(struct xr_registry *registry, struct xr_source *source);

static inline void xr_source_produced(struct xr_source *source, uint32_t produced)
{
	WRITE_ONCE(*(uint32_t *)source->gauge->page, produced);
}

static inline void xr_source_consumed(struct xr_source *source, uint32_t consumed)
{
	WRITE_ONCE(source->gauge->consumed, consumed);
}

/*
 * Note whether over a sixth of a ring waits, and no less than last time. The rest of the ring must
 * hold what a sender at 100 Gb/s sends before CNPs have slowed it. CNPs that went on while the
 * backlog drains would slow it far below our rate. size is in the unit of the producer's word.
 */
static inline void xr_source_weigh(struct xr_source *source, uint32_t size)
{
	const struct xr_gauge *gauge = source->gauge;
	const uint32_t waiting = READ_ONCE(*gauge->produced) - gauge->consumed;

	source->backlogged = waiting > size / 6 && waiting >= source->waiting;
	source->waiting = waiting;
}

/* No more frames are to be taken from the source. */
void xr_source_mute(struct xr_source *source);

/* Leave a source's frames where they are, unseen and waking nobody; or take them again. */
void xr_registry_hold(struct xr_registry *registry, struct xr_source *source, bool hold);

/* Whether a frame waits. Any thread may ask at any time. */
bool xr_registry_pending(const struct xr_registry *registry);

/* For a thread that spins: fetch what the NIC has yet to announce. Any thread may, at any time. */
void xr_registry_busy_poll(const struct xr_registry *registry);

/* A batch from each source that has frames. Returns their number. */
unsigned int xr_registry_receive(struct xr_registry *registry);

/* Have the next frame make epoll readable. False if one has come that may not have. */
bool xr_registry_arm(struct xr_registry *registry);

/* Empty the descriptors that are readable for another reason than a waiting frame. */
void xr_registry_woken(struct xr_registry *registry);

#endif
