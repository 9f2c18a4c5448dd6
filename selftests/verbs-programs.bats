# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Debian's unmodified programs, with the options that reach beyond plain RC.

load lib/test

setup_file() {
	topology_pair
	devices_add
}

# perftest PROGRAM OPTION...: it must print a row of results for all of its iterations.
perftest() {
	run -0 pair "$@" -F -n 200
	assert_line --regexp '^ [0-9]+ +[0-9]*00 +[0-9]'
}

@test "ibv_uc_pingpong and ibv_srq_pingpong" {
	local program

	for program in ibv_uc_pingpong ibv_srq_pingpong; do
		run -0 pair "$program" -g 0 -n 200 -c
		assert_output --partial '200 iters in'
		refute_output --partial 'invalid data'
	done
}

@test "ibv_rc_pingpong with ibv_wr_*, timestamps, and on-demand paging" {
	local options

	for options in --new_send --ts '--odp --prefetch' '--odp --iodp'; do
		# shellcheck disable=SC2086
		run -0 pair ibv_rc_pingpong -g 0 -n 200 -c $options
		assert_output --partial '200 iters in'
		refute_output --partial 'invalid data'
	done
}

@test "perftest: atomics" {
	perftest ib_atomic_lat
	perftest ib_atomic_bw
	perftest ib_atomic_bw -A CMP_AND_SWAP
}

@test "perftest: UC" {
	perftest ib_send_lat -c UC
	perftest ib_write_bw -c UC
	perftest ib_send_bw -c UC -s 1024
}

@test "perftest: UD" {
	perftest ib_send_lat -c UD
	perftest ib_send_bw -c UD -s 1024
}

@test "perftest: both ways at once" {
	perftest ib_write_bw -b
	perftest ib_read_bw -b
	perftest ib_send_bw -b
}

@test "perftest: 64 QPs" {
	perftest ib_write_bw -q 64 -s 4096
	perftest ib_send_bw -q 64 -s 4096
}

@test "perftest: events" {
	perftest ib_send_lat -e
	perftest ib_read_bw -e
}

@test "perftest: a shared receive queue" {
	perftest ib_send_bw --use-srq -q 4
}

@test "perftest: on-demand paging" {
	perftest ib_write_bw --odp
	perftest ib_send_bw --odp
}
