// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "engine/link/tap.h"

#include <errno.h>
#include <linux/bpf.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "engine/process/clock.h"
#include "engine/process/mapping.h"
#include "xroce/capture.h"

/* For a writer that has been preempted with the lock. One that takes longer has been stopped. */
#define PATIENCE_NS (100 * XR_MSEC)

static size_t file_size(void)
{
	return 2 * (size_t)getpagesize() + XR_CAPTURE_RING_SIZE + XR_RING_FRAME_MAX;
}

static unsigned long *produced(const struct xr_tap *tap)
{
	return (unsigned long *)((uint8_t *)tap->head + getpagesize());
}

int xr_tap_format(struct xr_tap *tap, int fd)
{
	pthread_mutexattr_t attr;

	tap->head = ftruncate(fd, (off_t)file_size()) ? NULL : xr_map_sparse(file_size(), fd);
	if (!tap->head)
		return -errno;
	pthread_mutexattr_init(&attr);
	pthread_mutexattr_setpshared(&attr, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&attr, PTHREAD_MUTEX_ROBUST);
	return -pthread_mutex_init(&tap->head->lock, &attr);
}

void xr_tap_empty(struct xr_tap *tap)
{
	WRITE_ONCE(tap->head->consumed, READ_ONCE(*produced(tap)));
	WRITE_ONCE(tap->head->drops, 0);
}

/* A writer that died with the lock had published nothing yet, so there is nothing to mend. */
static bool lock(struct xr_tap *tap, uint64_t now)
{
	const uint64_t limit = now + (tap->stuck ? 0 : PATIENCE_NS);
	const struct timespec until = xr_timespec(limit);
	int err = pthread_mutex_clocklock(&tap->head->lock, CLOCK_MONOTONIC, &until);

	if (err == EOWNERDEAD)
		err = pthread_mutex_consistent(&tap->head->lock);
	tap->stuck = err;
	return !err;
}

/* With the lock held. False if there is no room. */
static bool append(struct xr_tap *tap, const void *head, uint32_t head_len, const void *rest,
		   uint32_t rest_len)
{
	const struct xr_capture_record record = { xr_clock_ns(), { head_len + rest_len } };
	const uint32_t header[BPF_RINGBUF_HDR_SZ / 4] = { sizeof(record) + record.frame.len };
	const unsigned long at = *produced(tap), end = at + ROUND_UP(sizeof(header) + header[0], 8);
	uint8_t *to = (uint8_t *)produced(tap) + getpagesize() + at % XR_CAPTURE_RING_SIZE;

	/* These two pair with the reader's, in bpf_ring.c. */
	if (end - __atomic_load_n(&tap->head->consumed, __ATOMIC_ACQUIRE) > XR_CAPTURE_RING_SIZE)
		return false;
	to = mempcpy(mempcpy(to, header, sizeof(header)), &record, sizeof(record));
	memcpy(mempcpy(to, head, head_len), rest, rest_len);
	__atomic_store_n(produced(tap), end, __ATOMIC_RELEASE);
	return true;
}

void xr_tap_write(struct xr_tap *tap, const void *head, uint32_t head_len, const void *rest,
		  uint32_t rest_len)
{
	bool written = false;

	if (!tap->head && xr_descriptor_is_ours(&tap->file))
		tap->head = xr_map_sparse(file_size(), tap->file.fd);
	if (!tap->head)
		return;
	if (lock(tap, xr_clock_ns())) {
		written = append(tap, head, head_len, rest, rest_len);
		pthread_mutex_unlock(&tap->head->lock);
	}
	if (!written)
		__atomic_fetch_add(&tap->head->drops, 1, __ATOMIC_RELAXED);
}

void xr_tap_close(struct xr_tap *tap)
{
	xr_descriptor_close(&tap->file);
	if (tap->head)
		munmap(tap->head, file_size());
	tap->head = NULL;
}
