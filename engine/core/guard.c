// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <setjmp.h>
#include <string.h>

#include "engine/core/guard.h"

static __thread sigjmp_buf *landing __attribute__((tls_model("initial-exec")));

/* The fences keep the compiler from moving the access out from between the two stores. */
static void set_landing(sigjmp_buf *to)
{
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	landing = to;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
}

void xr_guard_recover(void)
{
	sigjmp_buf *to = landing;

	if (!to)
		return;
	landing = NULL;
	siglongjmp(*to, 1);
}

bool xr_guard_read(void *to, const void *memory, size_t len)
{
	sigjmp_buf fault;

	if (sigsetjmp(fault, 0))
		return false;
	set_landing(&fault);
	memcpy(to, memory, len);
	set_landing(NULL);
	return true;
}

bool xr_guard_write(void *memory, const void *from, size_t len)
{
	sigjmp_buf fault;

	if (!len)
		return true;
	if (sigsetjmp(fault, 0))
		return false;
	set_landing(&fault);
	memcpy(memory, from, len - 1);
	/* Orders the rest of the message before the byte that its reader waits for. */
	__atomic_store_n((uint8_t *)memory + len - 1, ((const uint8_t *)from)[len - 1],
			 __ATOMIC_RELEASE);
	set_landing(NULL);
	return true;
}

bool xr_guard_atomic(uint64_t *memory, enum xr_atomic_op op, uint64_t operand, uint64_t *value)
{
	sigjmp_buf fault;

	if (sigsetjmp(fault, 0))
		return false;
	set_landing(&fault);
	if (op == XR_ATOMIC_COMPARE_SWAP)
		__atomic_compare_exchange_n(memory, value, operand, false, __ATOMIC_SEQ_CST,
					    __ATOMIC_SEQ_CST);
	else if (op == XR_ATOMIC_ADD)
		*value = __atomic_fetch_add(memory, operand, __ATOMIC_SEQ_CST);
	else
		*value = __atomic_exchange_n(memory, operand, __ATOMIC_SEQ_CST);
	set_landing(NULL);
	return true;
}
