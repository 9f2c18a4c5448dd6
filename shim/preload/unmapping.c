// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The calls that take memory away, each of which tells libibverbs first.
 *
 * UCX, Open MPI and libfabric patch the code of these functions, which they find with dlsym(). They
 * must get the C library's, or they would miss what free() unmaps, and cut us out. So ours have
 * only the C library's symbol version and no default one: programs bind to them, and dlsym() passes
 * by.
 */
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "shim/interpose/unmapping.h"
#include "shim/preload/interpose.h"

STAND_IN(mmap)
STAND_IN(mmap64)
STAND_IN(munmap)
STAND_IN(mremap)
STAND_IN(shmat)
STAND_IN(shmdt)
STAND_IN(brk)
STAND_IN(sbrk)

static xr_unmapping_fn *listener;

void xroce_preload_report_unmapping(xr_unmapping_fn *to)
{
	__atomic_store_n(&listener, to, __ATOMIC_RELEASE);
}

static void report(const void *addr, size_t length)
{
	xr_unmapping_fn *tell = __atomic_load_n(&listener, __ATOMIC_ACQUIRE);

	if (tell && length)
		tell(addr, length);
}

static size_t whole_pages(size_t length)
{
	return ROUND_UP(length, (size_t)getpagesize());
}

/* The kernel refuses an address within a page, and then nothing goes. */
static void report_pages(const void *addr, size_t length)
{
	if (!((uintptr_t)addr % getpagesize()))
		report(addr, whole_pages(length));
}

static void report_mapping(const void *addr, size_t length, int flags)
{
	if ((flags & (MAP_FIXED | MAP_FIXED_NOREPLACE)) == MAP_FIXED)
		report_pages(addr, length);
}

void *xr_mmap(void *addr, size_t length, int protection, int flags, int fd, off_t offset)
{
	report_mapping(addr, length, flags);
	return next_mmap()(addr, length, protection, flags, fd, offset);
}

void *xr_mmap64(void *addr, size_t length, int protection, int flags, int fd, off64_t offset)
{
	report_mapping(addr, length, flags);
	return next_mmap64()(addr, length, protection, flags, fd, offset);
}

int xr_munmap(void *addr, size_t length)
{
	report_pages(addr, length);
	return next_munmap()(addr, length);
}

/*
 * A mapping that may move does so only if it cannot grow in place, which is therefore tried first.
 */
static void *resize(char *addr, size_t old_length, size_t length, int flags)
{
	const int saved = errno;
	void *result;

	if (length && length < old_length)
		report_pages(addr + whole_pages(length),
			     whole_pages(old_length) - whole_pages(length));
	if (flags != MREMAP_MAYMOVE || !old_length || length <= old_length || !READ_ONCE(listener))
		return next_mremap()(addr, old_length, length, flags);
	result = next_mremap()(addr, old_length, length, 0);
	if (result != MAP_FAILED || errno != ENOMEM)
		return result;
	errno = saved;
	report_pages(addr, old_length);
	return next_mremap()(addr, old_length, length, flags);
}

void *xr_mremap(void *addr, size_t old_length, size_t length, int flags, ...)
{
	void *target;
	va_list args;

	if (!(flags & (MREMAP_FIXED | MREMAP_DONTUNMAP)))
		return resize(addr, old_length, length, flags);
	va_start(args, flags);
	target = va_arg(args, void *);
	va_end(args);
	if (flags & MREMAP_MAYMOVE) {
		report_pages(addr, old_length);
		if (flags & MREMAP_FIXED)
			report_pages(target, length);
	}
	return next_mremap()(addr, old_length, length, flags, target);
}

void *xr_shmat(int id, const void *addr, int flags)
{
	const uintptr_t rounding = flags & SHM_RND ? (uintptr_t)addr % SHMLBA : 0;
	struct shmid_ds segment;

	if (flags & SHM_REMAP && addr && !shmctl(id, IPC_STAT, &segment))
		report_pages((const char *)addr - rounding, segment.shm_segsz);
	return next_shmat()(id, addr, flags);
}

/* A line of /proc/self/maps begins "START-END MODE OFFSET". The segment may be in several parts. */
static void report_if_attached(const char *line, uintptr_t attached_at)
{
	char *rest;
	const uintptr_t start = strtoul(line, &rest, 16), end = strtoul(rest + 1, &rest, 16);

	if (strstr(rest, " /SYSV") &&
	    start - strtoul(rest + strlen(" rw-s"), NULL, 16) == attached_at)
		report((void *)start, end - start);
}

/* Only the kernel knows a segment's size by its address. No stdio: an allocator may be calling. */
static void report_segment(const void *addr)
{
	const int fd = (int)syscall(SYS_openat, AT_FDCWD, "/proc/self/maps", O_RDONLY | O_CLOEXEC);
	char chunk[1024], line[128];
	size_t used = 0;

	if (fd < 0)
		return;
	for (long count; (count = syscall(SYS_read, fd, chunk, sizeof(chunk))) > 0;) {
		for (long i = 0; i < count; i++) {
			if (chunk[i] == '\n') {
				line[used] = '\0';
				report_if_attached(line, (uintptr_t)addr);
				used = 0;
			} else if (used < sizeof(line) - 1) {
				line[used++] = chunk[i];
			}
		}
	}
	syscall(SYS_close, fd);
}

int xr_shmdt(const void *addr)
{
	if (READ_ONCE(listener))
		report_segment(addr);
	return next_shmdt()(addr);
}

/* A page goes once the break is at its start or below. */
static void report_break(uintptr_t end, uintptr_t old_end)
{
	if (end < old_end)
		report((void *)whole_pages(end), whole_pages(old_end) - whole_pages(end));
}

int xr_brk(void *end)
{
	/* brk(NULL) only asks where the end is. */
	if (end)
		report_break((uintptr_t)end, (uintptr_t)next_sbrk()(0));
	return next_brk()(end);
}

void *xr_sbrk(intptr_t increment)
{
	const uintptr_t old_end = (uintptr_t)next_sbrk()(0);

	report_break(old_end + increment, old_end);
	return next_sbrk()(increment);
}
