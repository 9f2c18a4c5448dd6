# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# make demo, and the harness that it shares with make bench.

load lib/test

# As a terminal would: in a process group of its own, with Ctrl-C working.
demo_start() {
	sandbox_open
	spawn demo env --default-signal=INT XROCE_BUILD="$BUILD" \
		setsid "$ROOT/selftests/bench/demo"
}

in_demo() {
	pgrep -g "$(pid_of demo)" "$@"
}

@test "the demo prints xroce's figures beside TCP's" {
	demo_start
	finish demo 120
	run -0 log_of demo
	assert_line --regexp 'ib_send_lat +[0-9.]+ us'
	assert_line --regexp 'ib_write_bw +[0-9.]+ Gb/s'
	assert_line --regexp 'TCP.* [0-9.]+ Gb/s'
}

@test "Ctrl-C leaves nothing of the demo behind" {
	local group work

	demo_start
	wait_until 20 in_demo -x ib_send_lat
	group=$(pid_of demo)
	work=$(tr '\0' '\n' <"/proc/$(in_demo -ox xroced)/environ" | sed -n 's/^WORK=//p')
	assert [ -d "$work" ]

	kill -s INT -- "-$group"
	wait_until 10 exited demo
	refute [ -e "$work" ]
	refute pgrep -g "$group" -r R,S,D
	run -0 ip netns list
	refute_output --partial "${work##*.}"
}
