# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# A process that is stopped or has ended, and what its peers get. Host b has native XDP, so the
# direct route there receives by AF_XDP, and host a has tc.

load lib/test
load soak/transfer

MISHAP=$BUILD/selftests/stand_in/mishap

setup_file() {
	topology_pair
	device_add a xdp tc
	# "ip netns exec" hides the cgroups.
	daemon_start b nsenter --mount="/proc/$$/ns/mnt" xroced
	device_add b xdp native
}

teardown_file() {
	local cgroup

	cgroup=$(own_cgroup)
	sandbox_close
	[[ ! -d $cgroup ]] || rmdir "$cgroup"
}

# A place for one, below that of the tests.
own_cgroup() {
	local mount=/sys/fs/cgroup

	[[ ! -d $mount/unified ]] || mount+=/unified
	echo "$mount$(sed -n 's/^0:://p' /proc/self/cgroup)/${WORK##*/}"
}

# shown_as NAME VALUE: what "res show" on b says of the process, which has a QP.
shown_as() {
	[[ $(query b '.[] | .process' res show qp pid "$(pid_of "$1")") == "$2" ]]
}

# by_each_route MISHAP...: all side by side, but for those that need the NIC's queues.
by_each_route() {
	local name

	for name; do
		ROUTE=shared spawn "$name-shared" verbs b "$MISHAP" "$name" "/run/netns/$(netns a)"
		RUNNER=as_user spawn "$name-local" verbs a "$MISHAP" "$name"
	done
	for name; do
		ROUTE=direct run -0 verbs a "$MISHAP" "$name" "/run/netns/$(netns b)"
	done
	for name; do
		finish "$name-shared"
		finish "$name-local"
	done
}

@test "a request to a process that is stopped, or is slow to fork, completes when it goes on" {
	by_each_route stop early-stop fork
	assert_counter b stand_in_notices '>' 0
	assert_counter a stand_in_naks '>' 0
	assert_counter b stand_in_naks '>' 0
}

@test "the last message to a process that ends abruptly succeeds, and the next one fails" {
	by_each_route exit exec kill
	assert_counter a stand_in_acks '>' 0
	assert_counter b stand_in_acks '>' 0
}

@test "so it is on a private device" {
	local name

	for name in stop fork exit exec kill; do
		spawn "$name" as_user a rdmactl run --private "$MISHAP" "$name"
	done
	for name in stop fork exit exec kill; do
		finish "$name"
	done
}

@test "a WRITE reaches a process that spins, pinned, under SCHED_FIFO" {
	(($(nproc) > 1)) || skip "it needs two CPUs"
	chrt -f 1 true || skip "SCHED_FIFO is not allowed here"
	run -0 verbs a "$MISHAP" spin "/run/netns/$(netns b)"
	run -0 verbs a "$MISHAP" spin
}

@test "checked traffic with a plain peer outlasts gdb, and res show says who is stopped" {
	local naks

	on a rdmactl link set xroce0 extensions off
	transfer_start data b -u "$USUAL"
	on a rdmactl link set xroce0 extensions on
	spawn gdb on b gdb -q -batch -readnever -p "$(pid_of data-far)" \
		-ex "shell touch $WORK/attached; until test -e $WORK/continue; do sleep 0.02; done"
	wait_until 30 test -e "$WORK/attached"
	naks=$(counter b stand_in_naks)
	# Each of the four QPs has then waited out an RNR NAK, which is longer than its retries.
	wait_until 30 counter_reaches b stand_in_naks $((naks + 8))
	assert_equal "$(query b 'map(.process) | unique | join(" ")' res show qp)" stopped
	assert_equal "$(query b '.[0].stopped_processes' res show)" 1
	assert_equal "$(query a '.[0].stopped_processes' res show)" null
	touch "$WORK/continue"
	finish gdb
	transfer_ends_whole data
}

@test "checked traffic outlasts a frozen cgroup, and res show marks even an idle process in it" {
	local cgroup name

	cgroup=$(own_cgroup)
	mkdir "$cgroup" && [[ -w $cgroup/cgroup.freeze ]] || skip "it needs to make a cgroup (v2)"
	spawn idle verbs b ibv_rc_pingpong -g 0
	wait_until 20 shown_as idle null
	transfer_start wire b -u "$USUAL"
	transfer_start within a -u "$USUAL"
	for name in idle wire-far within-far; do
		pid_of "$name" >"$cgroup/cgroup.procs"
	done
	echo 1 >"$cgroup/cgroup.freeze"
	wait_until 10 shown_as idle stopped
	sleep 0.9 # the length of the freeze, which is past the retries
	echo 0 >"$cgroup/cgroup.freeze"
	wait_until 10 shown_as idle null
	stop idle
	transfer_ends_whole wire
	transfer_ends_whole within
}

@test "a process that is killed while it is stopped is reported, on the wire and within a host" {
	local host

	for host in a b; do
		transfer_start "to-$host" "$host" -u "$USUAL"
		kill -s STOP "$(pid_of "to-$host-far")"
	done
	wait_until 10 counter_reaches b stand_in_naks $(($(counter b stand_in_naks) + 8))
	for host in a b; do
		stop "to-$host-far" KILL
		transfer_fails "to-$host"
	done
}
