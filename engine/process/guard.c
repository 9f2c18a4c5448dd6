// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <setjmp.h>
#include <string.h>

#include "engine/process/guard.h"
#include "xroce/base.h"

static __thread sigjmp_buf *landing __attribute__((tls_model("initial-exec")));

/*
 * A program that is built with TSan has these. A peer's message orders the device's accesses in
 * ways that TSan cannot see, so they are hidden from it, reads as well as writes.
 */
void AnnotateIgnoreWritesBegin(const char *file, int line) __attribute__((weak));
void AnnotateIgnoreWritesEnd(const char *file, int line) __attribute__((weak));

/* The fences keep the compiler from moving the access out from between the two stores. */
static void set_landing(sigjmp_buf *to)
{
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	landing = to;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
}

bool xr_guard_is_entered(void)
{
	return landing;
}

void xr_guard_recover(void)
{
	sigjmp_buf *to = landing;

	if (!to)
		return;
	landing = NULL;
	siglongjmp(*to, 1);
}

static bool meets_lost_page(const struct xr_grant *grant, uintptr_t start, size_t len)
{
	if (likely(!READ_ONCE(grant->lost_count)) || !len)
		return false;
	for (uintptr_t page = start / XR_GRANT_PAGE; page <= (start + len - 1) / XR_GRANT_PAGE;
	     page++) {
		const size_t bit = page - grant->first_page;

		if (READ_ONCE(grant->lost[bit / 64]) >> bit % 64 & 1)
			return true;
	}
	return false;
}

static bool leave(struct xr_accessor *accessor, bool done)
{
	/* Orders the access before the end of the wait for it. */
	__atomic_store_n(&accessor->busy, NULL, __ATOMIC_RELEASE);
	set_landing(NULL);
	if (unlikely(AnnotateIgnoreWritesEnd))
		AnnotateIgnoreWritesEnd(__FILE__, __LINE__);
	return done;
}

static bool enter(const struct xr_place *place, size_t len, sigjmp_buf *fault)
{
	if (unlikely(AnnotateIgnoreWritesBegin))
		AnnotateIgnoreWritesBegin(__FILE__, __LINE__);
	set_landing(fault);
	if (!place->grant)
		return true;
	WRITE_ONCE(place->accessor->busy, place->grant);
	/* Orders busy before the lost pages, with the barrier that their marker forces on us. */
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	return likely(!meets_lost_page(place->grant, (uintptr_t)place->at, len));
}

bool xr_guard_read(void *to, const struct xr_place *from, size_t len)
{
	sigjmp_buf fault;

	if (sigsetjmp(fault, 0))
		return leave(from->accessor, false);
	if (!enter(from, len, &fault))
		return leave(from->accessor, false);
	memcpy(to, from->at, len);
	return leave(from->accessor, true);
}

bool xr_guard_write(const struct xr_place *to, const void *from, size_t len)
{
	sigjmp_buf fault;

	if (!len)
		return true;
	if (sigsetjmp(fault, 0))
		return leave(to->accessor, false);
	if (!enter(to, len, &fault))
		return leave(to->accessor, false);
	memcpy(to->at, from, len - 1);
	/* Orders the rest of the message before the byte that its reader waits for. */
	__atomic_store_n(to->at + len - 1, ((const uint8_t *)from)[len - 1], __ATOMIC_RELEASE);
	return leave(to->accessor, true);
}

bool xr_guard_atomic(const struct xr_place *word, enum xr_atomic_op op, uint64_t operand,
		     uint64_t *value)
{
	uint64_t *memory = (uint64_t *)word->at;
	sigjmp_buf fault;

	if (sigsetjmp(fault, 0))
		return leave(word->accessor, false);
	if (!enter(word, sizeof(*memory), &fault))
		return leave(word->accessor, false);
	if (op == XR_ATOMIC_COMPARE_SWAP)
		__atomic_compare_exchange_n(memory, value, operand, false, __ATOMIC_SEQ_CST,
					    __ATOMIC_SEQ_CST);
	else if (op == XR_ATOMIC_ADD)
		*value = __atomic_fetch_add(memory, operand, __ATOMIC_SEQ_CST);
	else
		*value = __atomic_exchange_n(memory, operand, __ATOMIC_SEQ_CST);
	return leave(word->accessor, true);
}
