// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The pure helpers, against those of the system's library, whose path is $STOCK_LIBIBVERBS. */
#include <dlfcn.h>

#include "selftests/verbs/api/fixture.h"

#define BEYOND_ANY_ENUM 600

static int load_stock(void **state)
{
	const char *path = getenv("STOCK_LIBIBVERBS");

	*state = path ? dlopen(path, RTLD_NOW) : NULL;
	return !*state || dlsym(*state, "ibv_fork_init") == ibv_fork_init;
}

static void strings_are_the_stock_ones(void **state)
{
	static const char *const calls[] = { "ibv_node_type_str", "ibv_port_state_str",
					     "ibv_event_type_str", "ibv_wc_status_str" };

	for (size_t i = 0; i < ARRAY_SIZE(calls); i++) {
		const char *(*stock)(int) = dlsym(*state, calls[i]);
		const char *(*ours)(int) = dlsym(RTLD_DEFAULT, calls[i]);

		for (int value = -1; value < BEYOND_ANY_ENUM; value++)
			assert_string_equal(ours(value), stock(value));
	}
}

static void rates_convert_as_the_stock_ones_do(void **state)
{
	int (*to_mult)(int) = dlsym(*state, "ibv_rate_to_mult");
	int (*from_mult)(int) = dlsym(*state, "mult_to_ibv_rate");
	int (*to_mbps)(int) = dlsym(*state, "ibv_rate_to_mbps");
	int (*from_mbps)(int) = dlsym(*state, "mbps_to_ibv_rate");

	for (int value = -1; value < BEYOND_ANY_ENUM; value++) {
		assert_int_equal(ibv_rate_to_mult(value), to_mult(value));
		assert_int_equal(mult_to_ibv_rate(value), from_mult(value));
		assert_int_equal(ibv_rate_to_mbps(value), to_mbps(value));
		assert_int_equal(mbps_to_ibv_rate(to_mbps(value)), from_mbps(to_mbps(value)));
	}
}

static void the_oldest_abi_fails_cleanly(void **state)
{
	void *(*get_list)(int *) = dlvsym(RTLD_DEFAULT, "ibv_get_device_list", "IBVERBS_1.0");

	assert_refused(get_list(NULL), EOPNOTSUPP);
}

int test_names(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(strings_are_the_stock_ones),
		cmocka_unit_test(rates_convert_as_the_stock_ones_do),
		cmocka_unit_test(the_oldest_abi_fails_cleanly),
	};

	return cmocka_run_group_tests_name("names", tests, load_stock, NULL);
}
