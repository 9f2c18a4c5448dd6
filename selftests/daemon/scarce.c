// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "selftests/daemon/scarce.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "xroce/base.h"

/* The linker's --wrap dictates the symbols. */
void *real_calloc(size_t count, size_t size) __asm__("__real_calloc");
void *real_malloc(size_t size) __asm__("__real_malloc");
void *real_reallocarray(void *old, size_t count, size_t size) __asm__("__real_reallocarray");
void *scarce_calloc(size_t count, size_t size) __asm__("__wrap_calloc");
void *scarce_malloc(size_t size) __asm__("__wrap_malloc");
void *scarce_reallocarray(void *old, size_t count, size_t size) __asm__("__wrap_reallocarray");

static int *countdown;

static void __attribute__((constructor)) map_countdown(void)
{
	countdown =
		mmap(NULL, sizeof(*countdown), PROT_READ | PROT_WRITE, MAP_SHARED, SCARCE_FD, 0);
	if (countdown == MAP_FAILED)
		abort();
}

static bool fails(void)
{
	if (READ_ONCE(*countdown) <= 0 || __atomic_sub_fetch(countdown, 1, __ATOMIC_RELAXED))
		return false;
	errno = ENOMEM;
	return true;
}

void *scarce_calloc(size_t count, size_t size)
{
	return fails() ? NULL : real_calloc(count, size);
}

void *scarce_malloc(size_t size)
{
	return fails() ? NULL : real_malloc(size);
}

void *scarce_reallocarray(void *old, size_t count, size_t size)
{
	return fails() ? NULL : real_reallocarray(old, count, size);
}
