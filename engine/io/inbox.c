// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* libbpf has a reader of ring buffers, but applications are not to depend on libbpf. */
#include "engine/io/inbox.h"

#include <errno.h>
#include <linux/bpf.h>
#include <linux/if_ether.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "xroce/inbox.h"

#define BATCH 64
#define RECORD_ALIGN 8

struct inbox {
	struct xr_source source;
	LIST_ENTRY(inbox) entry;
	const struct xr_engine *engine;
	unsigned long *consumed;       /* a page of its own */
	const unsigned long *produced; /* likewise, and then the data, mapped twice over */
	const uint8_t *data;
};

static pthread_mutex_t inboxes_lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, inbox) inboxes;

static size_t ring_span(void)
{
	return getpagesize() + 2 * (size_t)XR_INBOX_SIZE;
}

static bool pending(const struct xr_source *source)
{
	const struct inbox *inbox = container_of(source, struct inbox, source);

	return READ_ONCE(*inbox->produced) != READ_ONCE(*inbox->consumed);
}

/* The ring is read-only, and the core may write to a frame. */
static void deliver(struct xr_core *core, const struct xr_inbox_header *header, uint32_t len,
		    uint64_t now)
{
	uint8_t frame[XR_INBOX_FRAME_MAX + ETH_HLEN];
	uint32_t link_len;
	uint16_t vlan;

	len -= sizeof(*header);
	memcpy(frame, header + 1, len);
	if (header->qpn != XR_INBOX_ROCE) {
		xr_core_steer(core, header->qpn, frame, len, header->tag, now);
		return;
	}
	link_len = xr_ethernet_strip(frame, len, &vlan);
	xr_core_receive(core, frame + link_len, len - link_len, vlan, now);
}

static void receive(struct xr_source *source, struct xr_core *core, uint64_t now)
{
	const struct inbox *inbox = container_of(source, struct inbox, source);
	/* Pairs with the kernel's release: every record below this has its length word. */
	unsigned long end = __atomic_load_n(inbox->produced, __ATOMIC_ACQUIRE);
	unsigned long at = *inbox->consumed;

	for (int budget = BATCH; budget && at != end; budget--) {
		const uint8_t *record = inbox->data + at % XR_INBOX_SIZE;
		/* Orders the reads of the frame after the kernel has finished writing it. */
		uint32_t len = __atomic_load_n((const uint32_t *)record, __ATOMIC_ACQUIRE);

		if (len & BPF_RINGBUF_BUSY_BIT)
			break;
		deliver(core, (const void *)(record + BPF_RINGBUF_HDR_SZ), len, now);
		at += ROUND_UP(BPF_RINGBUF_HDR_SZ + len, RECORD_ALIGN);
	}
	/* A full barrier: either the kernel sees that we have caught up, or we see its record. */
	__atomic_store_n(inbox->consumed, at, __ATOMIC_SEQ_CST);
}

static void destroy(struct inbox *inbox)
{
	if (inbox->consumed != MAP_FAILED)
		munmap(inbox->consumed, getpagesize());
	if (inbox->produced != MAP_FAILED)
		munmap((void *)inbox->produced, ring_span());
	close(inbox->source.fd);
	free(inbox);
}

static void release(struct xr_source *source)
{
	struct inbox *inbox = container_of(source, struct inbox, source);

	pthread_mutex_lock(&inboxes_lock);
	LIST_REMOVE(inbox, entry);
	pthread_mutex_unlock(&inboxes_lock);
	destroy(inbox);
}

static int map_ring(struct inbox *inbox)
{
	int fd = inbox->source.fd, page = getpagesize();

	inbox->consumed = mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	inbox->produced = mmap(NULL, ring_span(), PROT_READ, MAP_SHARED, fd, page);
	if (inbox->consumed == MAP_FAILED || inbox->produced == MAP_FAILED)
		return -errno;
	inbox->data = (const uint8_t *)inbox->produced + page;
	return 0;
}

/* Takes fd. */
static int adopt(struct xr_engine *engine, int fd)
{
	struct inbox *inbox = malloc(sizeof(*inbox));
	int status;

	if (!inbox) {
		close(fd);
		return -ENOMEM;
	}
	*inbox = (struct inbox){ .source = { fd, pending, receive }, .engine = engine };
	status = map_ring(inbox) ?: xr_engine_add_source(engine, &inbox->source, release);
	if (status)
		destroy(inbox);
	else
		LIST_INSERT_HEAD(&inboxes, inbox, entry);
	return status;
}

static int create(struct xr_engine *engine, char *error)
{
	int fd = -1;
	struct xr_ctl_msg reply = { .fds = &fd, .fd_count = 1 };
	int status = xr_engine_call(engine, XR_CTL_INBOX, NULL, &reply, error);

	if (status)
		return status;
	status = adopt(engine, fd);
	if (status && error)
		snprintf(error, XR_CTL_ERROR_MAX, "cannot map the inbox: %s", strerror(-status));
	return status;
}

int xr_inbox_open(struct xr_engine *engine, char *error)
{
	const struct inbox *inbox;
	int status;

	pthread_mutex_lock(&inboxes_lock);
	LIST_FOREACH(inbox, &inboxes, entry)
		if (inbox->engine == engine)
			break;
	status = inbox ? 0 : create(engine, error);
	pthread_mutex_unlock(&inboxes_lock);
	return status;
}
