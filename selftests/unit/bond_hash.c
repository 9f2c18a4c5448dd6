// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The choice among a bond's slaves. "make test-vm" holds the hash against a running kernel. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>

#include "xroce/bond_hash.h"

#include <cmocka.h>

#define SLAVES 5
#define FLOWS 4000

/* A bit for each slave that can send. */
static struct xr_bond bond_with(unsigned int usable)
{
	struct xr_bond bond = { .count = SLAVES };

	for (__u32 i = 0; i < SLAVES; i++)
		bond.slaves[i] = (struct xr_slave){ i, usable >> i & 1 ? XR_SLAVE_SENDS : 0 };
	return bond;
}

static __u32 slave_of_all(unsigned int usable, __u32 hash)
{
	struct xr_bond bond = bond_with(usable);

	return xr_bond_pick_of_all(&bond, hash)->ifindex;
}

static void the_hash_indexes_the_slaves_that_can_send(void **state)
{
	struct xr_bond bond = bond_with(0x16);

	assert_int_equal(xr_bond_pick(&bond, 30)->ifindex, 1);
	assert_int_equal(xr_bond_pick(&bond, 31)->ifindex, 2);
	assert_int_equal(xr_bond_pick(&bond, 32)->ifindex, 4);
}

static void no_slave_is_picked_if_none_can_send(void **state)
{
	struct xr_bond bond = bond_with(0), empty = {};

	assert_null(xr_bond_pick(&bond, 1));
	assert_null(xr_bond_pick_of_all(&bond, 1));
	assert_null(xr_bond_pick(&empty, 1));
	assert_null(xr_bond_pick_of_all(&empty, 1));
}

static void with_all_slaves_any_failure_moves_only_that_slaves_flows(void **state)
{
	for (unsigned int usable = 1; usable < 1 << SLAVES; usable++) {
		for (__u32 hash = 0; hash < FLOWS; hash++) {
			__u32 slave = slave_of_all(usable, hash);

			assert_true(usable >> slave & 1);
			for (__u32 failed = 0; failed < SLAVES; failed++)
				if (failed != slave)
					assert_int_equal(
						slave_of_all(usable & ~(1U << failed), hash),
						slave);
		}
	}
}

static void a_failed_slaves_flows_are_shared_evenly(void **state)
{
	unsigned int flows[SLAVES] = {};

	for (__u32 flow = 0; flow < FLOWS; flow++)
		flows[slave_of_all(0x1e, flow * SLAVES)]++;
	for (__u32 i = 1; i < SLAVES; i++)
		assert_in_range(flows[i], FLOWS / 5, FLOWS * 3 / 10);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_hash_indexes_the_slaves_that_can_send),
		cmocka_unit_test(no_slave_is_picked_if_none_can_send),
		cmocka_unit_test(with_all_slaves_any_failure_moves_only_that_slaves_flows),
		cmocka_unit_test(a_failed_slaves_flows_are_shared_evenly),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
