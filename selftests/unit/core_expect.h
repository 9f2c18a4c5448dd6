/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Assertions about the rig, which fail at the line that makes them. */
#ifndef UNIT_CORE_EXPECT_H
#define UNIT_CORE_EXPECT_H

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>

#include "selftests/sim/rig.h"

#include <cmocka.h>

#define ACK XR_ACK_NO_CREDITS
#define counter(name) (rig.host.counters->name)

/* The last that was expected. */
static struct packet sent __attribute__((unused));
static struct ibv_wc wc __attribute__((unused));

#define expect_sent(op, number)                     \
	do {                                        \
		assert_true(rig_take(&sent));       \
		assert_int_equal(sent.opcode, op);  \
		assert_int_equal(sent.psn, number); \
	} while (0)

#define expect_ack(kind, number)                       \
	do {                                           \
		expect_sent(XR_OP_ACK, number);        \
		assert_int_equal(sent.syndrome, kind); \
	} while (0)

#define expect_silence() assert_int_equal(rig_discard(), 0)

/* queue is send or recv. */
#define expect_completion(queue, id, result)                                       \
	do {                                                                       \
		assert_int_equal(xr_cq_poll(rig.end.queue##_cq, 1, &wc, NULL), 1); \
		assert_int_equal(wc.wr_id, id);                                    \
		assert_int_equal(wc.status, result);                               \
	} while (0)

#define expect_no_completion(queue) assert_true(xr_cq_is_empty(rig.end.queue##_cq))
#define expect_bytes(offset, len, byte) assert_true(is_filled(rig.memory + (offset), len, byte))

static inline bool is_filled(const void *bytes, size_t len, uint8_t byte)
{
	while (len && ((const uint8_t *)bytes)[len - 1] == byte)
		len--;
	return !len;
}

static inline void post(enum ibv_wr_opcode opcode, uint32_t offset, uint32_t length)
{
	rig_post(rig_request(opcode, offset, length));
}

static inline void feed_ack(uint8_t syndrome, int32_t psn)
{
	FEED(XR_OP_ACK, psn, .syndrome = syndrome);
}

static inline int start_rc(void **state)
{
	rig_start(IBV_QPT_RC, NULL);
	return 0;
}

#define rc_test(name) cmocka_unit_test_setup(name, start_rc)

#endif
