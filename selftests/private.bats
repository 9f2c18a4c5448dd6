# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# rdmactl run --private, as nobody, on a host that has only lo, under a container's seccomp filter.

load lib/test
load cm/cm
load mcast/mcast
load private/private

export RUNNER=confined CLIENT=a ADDRESS=127.0.0.1

setup() {
	host_add a
}

confined() {
	as_user "$1" "$BUILD/selftests/private/confine" "${@:2}"
}

# Root is no more welcome than any other user.
query() {
	local answer
	answer=$(confined "$1" rdmactl -j "${@:3}") && jq -r "$2" <<<"$answer"
}

# privately COMMAND...
privately() {
	confined a rdmactl run --private "$@"
}

# A folder that nobody can write to.
scratch() {
	mkdir -p "$WORK/scratch"
	chmod 1777 "$WORK/scratch"
	echo "$WORK/scratch"
}

host_is_empty() {
	[[ -z $(ip netns pids "$(netns a)") ]]
}

is_stopped() {
	grep -q '^State:.T' "/proc/$1/status"
}

# ends_with NAME STATUS
ends_with() {
	local ended=0
	finish "$1" || ended=$?
	assert_equal "$ended" "$2"
}

witness_of() {
	pgrep -x -P "$(pid_of "$1")" xroce-signals
}

@test "the filter refuses what a private device must do without" {
	run -1 on a "$BUILD/selftests/private/confine" unshare -n true
	assert_output --partial 'not permitted'
	run -1 on a "$BUILD/selftests/private/confine" xroced
	assert_output --regexp 'not permitted'
}

@test "the command's descendants see one device, with the loopback and the host's addresses" {
	ip_on a link add eth0 up type veth peer name wire
	address_add a eth0 "$A4/24"
	run -0 privately sh -c 'rdmactl link show; rdmactl -j gid show | jq -c "map(.address)"; sh -c ibv_devices'
	assert_line --regexp '^link xroce0 state ACTIVE netdev lo .* xdp none '
	assert_line "[\"127.0.0.1\",\"::1\",\"$A4\"]"
	assert_line --regexp '^ +xroce0'
	refute_output --partial 'xroced:'
}

@test "it exits as the command does, and leaves no process or socket" {
	run -7 privately sh -c 'exit 7'
	run -127 privately no-such-program
	run -0 confined a perl -e 'system qw(rdmactl run --private sh -c), q(kill -s USR2 $$); print $?'
	assert_output 12
	assert host_is_empty
	refute grep -q xroced < <(on a cat /proc/net/unix)
}

@test "it passes signals on, and stops and goes on with the command" {
	spawn job confined a perl -e 'setpgrp; exec @ARGV' rdmactl run --private \
		sh -c 'trap "echo hup" HUP; trap "exit 9" TERM; echo ready; while :; do sleep 0.05; done'
	wait_log job ready
	kill -s HUP "$(pid_of job)"
	wait_log job hup
	kill -s TSTP "$(pid_of job)"
	wait_until 10 is_stopped "$(pid_of job)"
	kill -s CONT "$(pid_of job)"
	kill -s TERM "$(pid_of job)"
	ends_with job 9
	assert host_is_empty
}

# Each of these signals is queued, so none is merged with another. They come in the order of their numbers.
@test "a signal to the whole job comes once, even to a command that has made a job of its own" {
	local leave
	for leave in '' setpgrp; do
		spawn job confined a perl -e 'setpgrp; exec @ARGV' rdmactl run --private perl -MPOSIX -le "$leave;"'
			$| = 1;
			sigaction SIGRTMIN, POSIX::SigAction->new(sub { print "got" }, POSIX::SigSet->new(SIGRTMAX));
			sigaction SIGRTMAX, POSIX::SigAction->new(sub { _exit 0 });
			print "ready";
			sleep while 1'
		wait_log job ready
		wait_until 10 witness_of job
		kill -s RTMIN -- "-$(pid_of job)"
		kill -s RTMIN "$(pid_of job)"
		wait_until 10 eval '(($(log_of job | grep -c got) >= 2))'
		kill -s RTMAX "$(pid_of job)"
		finish job
		assert_equal "$(log_of job | xargs)" 'ready got got'
	done
	assert host_is_empty
}

# At a terminal both get SIGTSTP at once, and rdmactl may learn of either first.
@test "it stops with a command that has stopped first" {
	spawn job confined a perl -e 'setpgrp; exec @ARGV' rdmactl run --private sh -c 'echo $$; kill -s TSTP $$; exit 9'
	wait_log job '^[0-9]+$'
	wait_until 10 is_stopped "$(log_of job)"
	kill -s TSTP -- "-$(pid_of job)"
	wait_until 10 is_stopped "$(pid_of job)"
	kill -s CONT -- "-$(pid_of job)"
	ends_with job 9
}

@test "if it is killed, the daemon, its files and the command go too, and a straggler is told" {
	local folder
	private_start confined
	verbs a ls /sys/class/infiniband/xroce0
	folder=$(find "/proc/$(pgrep -x -P "$(pid_of xroced-private)" xroced)/fd" -lname '/dev/shm/*' -printf %l)
	assert [ -d "$folder" ]
	spawn straggler verbs a stdbuf -oL ibv_asyncwatch
	wait_log straggler 'async event FD'
	stop xroced-private KILL
	wait_log straggler 'IBV_EVENT_DEVICE_FATAL'
	assert_regex "$(log_of straggler)" 'has ended with its command'
	stop straggler
	wait_until 10 host_is_empty
	refute [ -e "$folder" ]
}

@test "two commands do not see each other, and no other user can join one" {
	private_start confined
	cm_server rping -s -a 127.0.0.1 -C 1
	run -0 privately rdmactl -j res show cm_id
	assert_output '[]'
	run ! privately rping -c -a 127.0.0.1 -C 1
	assert_output --partial REJECTED

	TEST_UID=60001 run -1 confined a rdmactl link show
	assert_output --partial "is another user's"
	XROCE_PRIVATE='' run -1 confined a rdmactl link show
	assert_output --regexp 'not running.*rdmactl run --private'
	cm_client rping -c -a 127.0.0.1 -C 1
}

@test "root's serves a descendant that has become another user, and no other process of that user" {
	private_start on
	run -1 confined a rdmactl link show
	assert_output --partial 'closed the connection'
	run -0 on a rdmactl run --private env -u LD_PRELOAD setpriv --reuid 65534 \
		"$(public "$BUILD/bin")/rdmactl" link show
	assert_output --partial xroce0
}

@test "in a user namespace, where other users have its own uid, it refuses them still" {
	as_user a unshare -U true || skip "this kernel gives ordinary users no user namespace"
	unmapped() { as_user "$1" unshare -U "${@:2}"; }
	private_start unmapped
	run -0 unmapped a rdmactl link show
	TEST_UID=60001 run -1 unmapped a rdmactl link show
	assert_output --partial 'closed the connection'
}

@test "one that is nested has a device of its own, which ends before the outer one" {
	run -0 privately sh -ec 'rdmactl link set xroce0 extensions off
		rdmactl run --private rdmactl link show
		rdmactl link show'
	assert_regex "$output" 'extensions on.*extensions off'
	assert host_is_empty
}

@test "plain run with no device mentions --private" {
	run verbs a ibv_devices
	assert_output --partial 'rdmactl run --private'
}

@test "another host's address, a NIC and a flow rule each get an error that names link add" {
	ip_on a link add eth0 up type veth peer name wire
	address_add a eth0 "$A4/24"
	run ! privately rping -c -a "$B4"
	assert_output --regexp "another host's.*rdmactl link add"
	run ! privately "$BUILD/selftests/wire/sleeper" "::ffff:$B4" 2
	assert_output --regexp "$B4 is not a GID of this host.*rdmactl link add"
	run -1 privately rdmactl link add xroce1 netdev eth0
	assert_output --partial 'only be on lo'
	run -1 privately rdmactl flow add xroce0 action drop
	assert_output --regexp 'no flow rules.*rdmactl link add'
	run -2 privately --direct true
}

@test "perftest and the pingpong programs run" {
	local program words
	private_start confined
	for program in ib_{write,read,send}_lat ib_atomic_lat "ib_write_bw -N"; do
		read -ra words <<<"$program"
		run -0 pair "${words[@]}" -F -n 20
	done
	for program in ibv_{rc,uc,ud,srq}_pingpong; do
		run -0 pair "$program" -g 0 -c -e -n 20
	done
	run -0 pair ibv_rc_pingpong -g 1 -c -e -n 20
	assert_output --partial 'GID ::1'
	assert_counter a rx_local '>' 500
	assert_counter a drop_wrong_peer == 0
}

@test "the connection manager and the SA serve each of the addresses" {
	ip_on a link add eth0 up type veth peer name wire
	address_add a eth0 "$A4/24" "$A6/64"
	private_start confined
	rping_pair 127.0.0.1
	rping_pair ::1
	rping_pair "$A4"
	cmatose_pair udaddy 127.0.0.1 -c 2
	run -0 query a '.[0].dgid' sa path "$A4"
	assert_output 0000:0000:0000:0000:0000:ffff:c000:0201
}

@test "each member of a group gets one copy, in both families, and a sender too if it is one" {
	local from group
	private_start confined
	local_address() { echo "$from"; }
	for from in 127.0.0.1 ::1; do
		[[ $from == ::1 ]] && group=ff05::1 || group=239.1.1.1
		member two a "$group" -q 2 -b 4096 -r 100
		member attached a "$group" -j attach -b 4096 -r 100
		member other a "${group}1"
		run -0 send a "$group" 100 -j full -b 4096 -r 100
		assert_line 'received 100 duplicates 0 corrupt 0'
		received two 100 100
		received attached 100
		received_nothing other
	done
}

@test "res and capture show the traffic, the connection manager's too" {
	local pcap
	pcap=$(scratch)/capture.pcap
	private_start confined
	confined a rdmactl link set xroce0 extensions off
	spawn capture confined a rdmactl capture file "$pcap"
	wait_log capture 'capturing on'
	run -1 confined a rdmactl capture
	assert_output --partial 'one at a time'
	rping_pair 127.0.0.1
	stop capture
	assert_regex "$(log_of capture)" ' 0 dropped'
	run -0 --separate-stderr tshark -n -r "$pcap" -T fields -e ip.src -e _ws.col.Info \
		-e infiniband.bth.psn
	assert_line --index 0 --regexp '^127.0.0.1.CM: ConnectRequest'
	# A request is sent again, with the same PSN, if the responder has to wait for a CPU.
	assert_equal "$(sort -u <<<"$output" | grep -c 'RDMA Read Request')" 10

	spawn server verbs a ibv_rc_pingpong -g 0
	wait_until 10 listening a
	run -0 query a '.[0].state' res show qp
	assert_output INIT
}

@test "Open MPI runs four ranks over UCX" {
	TMPDIR=$(scratch) run -0 privately sh -c '"$@" && rdmactl -j stat show' - mpirun -np 4 --oversubscribe \
		--bind-to none --mca pml ucx --mca osc ucx -x UCX_TLS=rc_v,self \
		"$BUILD/selftests/middleware/mpi-check"
	assert_equal "$(grep -c ': ok$' <<<"$output")" 10
	refute_output --regexp 'UCX +(WARN|ERROR)|xroce:'
	assert_number "$(jq '.[0].counters.rx_bytes' <<<"${lines[-1]}")" '>' $((32 << 20))
}

# The rest skip, as in pyverbs.bats, or need raw packet QPs and flow rules.
@test "rdma-core's suite has no failure, and enough passes" {
	cp -r /usr/share/doc/rdma-core/tests "$WORK/tests"
	gunzip -r "$WORK/tests"
	rm "$WORK"/tests/test_{mlx5_,efa}*.py
	chmod -R a+rX "$WORK/tests"
	DEADLINE=300 run -0 privately /usr/bin/python3 "$WORK/tests/run_tests.py" --dev xroce0 -v
	assert_line --regexp '^OK'
	[[ $output =~ Ran\ ([0-9]+)\ tests.*skipped=([0-9]+) ]]
	echo "# rdma-core: $((BASH_REMATCH[1] - BASH_REMATCH[2])) tests pass" >&3
	assert_number $((BASH_REMATCH[1] - BASH_REMATCH[2])) '>=' 120
}
