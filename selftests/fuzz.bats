#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Each target in selftests/fuzz, from a fixed seed and no corpus. FUZZ_RUNS makes the run longer.

load lib/test

@test "no fuzz target finds a fault" {
	local source

	for source in "$BATS_TEST_DIRNAME"/fuzz/*.c; do
		run "$BUILD/fuzz/bin/fuzz-$(basename "$source" .c)" -seed=1 -runs="${FUZZ_RUNS-30000}" \
			-max_len=1024 -len_control=0 -timeout=60 -verbosity=0 -artifact_prefix="$BUILD/fuzz/"
		assert_success
	done
}
