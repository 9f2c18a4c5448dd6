// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "selftests/faults/heap.h"

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>

#pragma GCC visibility push(default)

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t nmemb, size_t size);
void *__libc_realloc(void *ptr, size_t size);
void *__libc_memalign(size_t alignment, size_t size);
void __libc_free(void *ptr);

__thread int heap_countdown;
_Atomic long heap_blocks;

static bool refuses(void)
{
	if (!heap_countdown || --heap_countdown)
		return false;
	errno = ENOMEM;
	return true;
}

static void *counted(void *block)
{
	heap_blocks += !!block;
	return block;
}

void *malloc(size_t size)
{
	return refuses() ? NULL : counted(__libc_malloc(size));
}

void *calloc(size_t nmemb, size_t size)
{
	return refuses() ? NULL : counted(__libc_calloc(nmemb, size));
}

void *aligned_alloc(size_t alignment, size_t size)
{
	return refuses() ? NULL : counted(__libc_memalign(alignment, size));
}

void *realloc(void *ptr, size_t size)
{
	if (!ptr)
		return malloc(size);
	return refuses() ? NULL : __libc_realloc(ptr, size);
}

void free(void *ptr)
{
	heap_blocks -= !!ptr;
	__libc_free(ptr);
}
