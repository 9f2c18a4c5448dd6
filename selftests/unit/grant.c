// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Which regions lose memory when it is unmapped, against a plain search, and from when on. */
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "engine/process/grant.h"
#include "xroce/base.h"

#define RANGES 500
#define PAGE ((size_t)XR_GRANT_PAGE)
#define SPACE 4096    /* pages */
#define PAGES_MAX 150 /* in a range */

static uint8_t memory[(SPACE + PAGES_MAX) * PAGE] __attribute__((aligned(PAGE)));
static struct xr_accessor accessors[XR_SHARDS_MAX];

static struct subject {
	struct xr_grant *grant;
	size_t first, pages;
	bool lost[PAGES_MAX];
} subjects[RANGES];

/* A range lacks the first byte of its first page, and the last byte of its last. */
static void follow(struct subject *subject, size_t first, size_t pages)
{
	*subject = (struct subject){
		xr_grant_begin(memory + first * PAGE + 1, pages * PAGE - 2, accessors), first, pages
	};
	assert_non_null(subject->grant);
}

static bool can_read(const struct subject *subject, size_t offset, size_t len)
{
	const struct xr_place place = { memory + subject->first * PAGE + offset, subject->grant,
					accessors };
	uint8_t bytes[2];

	return xr_guard_read(bytes, &place, len);
}

static void check(const struct subject *subject)
{
	for (size_t i = 0; i < subject->pages; i++) {
		assert_int_equal(can_read(subject, i * PAGE + 1, 1), !subject->lost[i]);
		if (!i)
			continue;
		assert_int_equal(can_read(subject, i * PAGE - 1, 1), !subject->lost[i - 1]);
		assert_int_equal(can_read(subject, i * PAGE - 1, 2),
				 !subject->lost[i - 1] && !subject->lost[i]);
	}
}

static void take_away(size_t first, size_t pages)
{
	xr_grant_revoke(memory + first * PAGE, pages * PAGE);
	for (struct subject *subject = subjects; subject < subjects + RANGES; subject++)
		for (size_t i = 0; i < subject->pages; i++)
			subject->lost[i] |= subject->first + i - first < pages;
}

static void exactly_the_unmapped_pages_are_lost(void **state)
{
	unsigned int seed = 1;

	for (int step = 0; step < 20000; step++) {
		struct subject *subject = &subjects[rand_r(&seed) % RANGES];
		const size_t first = rand_r(&seed) % SPACE, pages = 1 + rand_r(&seed) % PAGES_MAX;

		check(subject);
		if (step % 3 == 0) {
			take_away(first, step % 30 ? pages % 4 : pages);
			continue;
		}
		xr_grant_end(subject->grant);
		*subject = (struct subject){};
		if (step % 10)
			follow(subject, first, pages);
	}
	for (int i = 0; i < RANGES; i++)
		xr_grant_end(subjects[i].grant);
}

#define LONG_COPY (1 << 20)

static uint8_t source[LONG_COPY], target[LONG_COPY] __attribute__((aligned(PAGE)));

static void *write_until_refused(void *grant)
{
	while (xr_guard_write(&(struct xr_place){ target, grant, &accessors[XR_SHARDS_MAX - 1] },
			      source, LONG_COPY))
		;
	return NULL;
}

static void no_access_outlasts_the_revocation(void **state)
{
	memset(source, 1, LONG_COPY);
	for (int round = 0; round < 20; round++) {
		struct xr_grant *grant = xr_grant_begin(target, LONG_COPY, accessors);
		pthread_t writer;

		assert_int_equal(pthread_create(&writer, NULL, write_until_refused, grant), 0);
		while (!READ_ONCE(target[LONG_COPY - 1]))
			sched_yield();
		xr_grant_revoke(target, LONG_COPY);
		WRITE_ONCE(target[LONG_COPY - 1], 0);
		assert_int_equal(pthread_join(writer, NULL), 0);
		assert_int_equal(target[LONG_COPY - 1], 0);
		xr_grant_end(grant);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(exactly_the_unmapped_pages_are_lost),
		cmocka_unit_test(no_access_outlasts_the_revocation),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
