# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Every byte of pipelined traffic, both ways at once, through a bridge that drops 2% of frames.

load lib/test

# lossy_hosts on|off: with or without the extensions.
lossy_hosts() {
	topology_bridge
	devices_add extensions "$1"
	loss_start 2
}

traffic() {
	run -0 pair "$BUILD/selftests/verbs/traffic" "$@"
	assert_number "$(loss_count)" '>' 0
}

# reliable on|off OPTION...
reliable() {
	local some='[1-9][0-9]*'

	lossy_hosts "$1"
	traffic "${@:2}"
	assert_line --regexp "^send $some write $some write-imm $some read $some fetch-add $some compare-swap $some "
	assert_counter a retransmits '>' 0
	assert_counter b retransmits '>' 0
	if [[ $1 == on ]]; then
		assert_counter a qps_extended '>' 0
	else
		assert_counter a qps_extended == 0
	fi
}

@test "RC, standard, by the direct route" {
	ROUTE=direct reliable off -S 1
}

@test "RC, extended, by the direct route" {
	ROUTE=direct reliable on -S 2
}

@test "RC, standard, by the shared route, with many small messages on many QPs" {
	ROUTE=shared reliable off -S 3 -q 32 -s 3000 -m 256
}

@test "RC, extended, by the shared route, with many small messages on many QPs" {
	ROUTE=shared reliable on -S 4 -q 32 -s 3000 -m 256
}

@test "RC, standard, with messages up to 1 MiB at MTU 9000" {
	MTU=9000 reliable off -S 5 -q 1 -s 1048576
}

@test "RC, extended, with messages up to 1 MiB at MTU 9000" {
	MTU=9000 reliable on -S 6 -q 1 -s 1048576
}

@test "RC, extended, over IPv6" {
	lossy_hosts on
	traffic -S 7 -g "$(gid_index a "$A6")"
	assert_counter a retransmits '>' 0
}

@test "UC and UD lose whole messages, and deliver none in part" {
	local type

	lossy_hosts on
	for type in uc ud; do
		traffic -c "$type" -D 1 -s 8000
		assert_line --regexp ' received [1-9]'
	done
	assert_counter a retransmits == 0
}
