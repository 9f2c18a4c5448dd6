# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# rdmactl capture, as tshark reads it.

load lib/test
load flow/helpers

setup() {
	topology_pair
	devices_add extensions off
}

# capture NAME [ARGUMENT...]: on a, to $WORK/NAME.pcap.
capture() {
	spawn "$1" on a rdmactl capture file "$WORK/$1.pcap" "${@:2}"
	wait_log "$1" '^capturing on xroce0'
}

capture_end() {
	kill -s INT "$(pid_of "$1")"
	finish "$1"
}

# fields NAME FILTER FIELD...
fields() {
	local names=("${@:3}")

	tshark -r "$WORK/$1.pcap" -o ip.check_checksum:TRUE -Y "$2" -T fields "${names[@]/#/-e}" \
		2>/dev/null
}

# Each side's 20 sends are there, under 20 PSNs, and whole.
assert_pingpong() {
	run -0 fields "$1" 'infiniband.bth.opcode == 4 && ip.checksum.status == 1 && !_ws.malformed' \
		infiniband.bth.destqp infiniband.bth.psn frame.len
	assert_equal "$(sort -u <<<"$output" | cut -f 1,3 | uniq -c | awk '{ print $1, $3 }')" \
		$'20 258\n20 258'
	assert_regex "$(log_of "$1")" '[0-9]+ frames captured, 0 dropped'
}

pingpong() {
	pair ibv_rc_pingpong -g "$(gid_index a "$A4")" -n 20 -s 200 -c
}

@test "both directions are captured on the direct and the shared route, and by a process of any user" {
	capture direct
	ROUTE=direct run -0 pingpong
	capture_end direct
	assert_counter a tx_direct '>=' 20
	assert_pingpong direct

	capture shared
	RUNNER=as_user run -0 pingpong
	capture_end shared
	assert_counter a tx_shared '>=' 20
	assert_pingpong shared
	assert_equal "$(stat -c %a "$WORK/shared.pcap")" 600
}

@test "traffic between processes of one host is captured once" {
	capture local
	CLIENT=a run -0 pingpong
	capture_end local
	assert_pingpong local
	assert_equal "$(wc -l <<<"$output")" "$(($(counter a retransmits) + 40))"
}

@test "a process's sends to itself are captured, and so is the daemon's part in a handshake" {
	capture all
	verbs a "$RAWQP" loop "$(gid_index a "$A4")" "$A4" myself
	run ! verbs b rping -c -a "$A4" -C 1
	capture_end all
	run -0 fields all 'frame contains "myself"' ip.dst
	assert_output "$A4"
	run -0 fields all infiniband.mad ip.src infiniband.mad.attributeid
	assert_line "$B4"$'\t0x0010'
	assert_line "$A4"$'\t0x0012'
}

@test "a capture joins traffic that is under way, and ends by count or with its reader" {
	spawn server verbs a ibv_rc_pingpong -g "$(gid_index a "$A4")" -n 100000000 -s 200 -e
	wait_until 10 listening a
	spawn client verbs b ibv_rc_pingpong -g "$(gid_index a "$A4")" -n 100000000 -s 200 -e "$A4"
	wait_until 10 counter_reaches a tx_direct 10

	run -0 on a rdmactl capture xroce0 file "$WORK/short.pcap" count 3000 snaplen 80
	assert_line --partial "3000 frames captured"
	run -0 fields short 'infiniband.bth.opcode == 4' eth.src frame.cap_len frame.len
	assert_equal "$(sort -u <<<"$output" | cut -f 2,3)" $'80\t258\n80\t258'

	run -0 on a bash -o pipefail -c 'rdmactl capture | tshark -r - -c 5 2>/dev/null'
	assert_output --partial RRoCE
}

@test "frames that rules take and raw sends are captured, the host's own are not, and two can watch" {
	capture one
	capture two
	drop=$(rule udp dport 9000 action drop)
	udp 9001 kernel
	udp 9000 dropped
	wait_until 5 has_hits "$drop" 1
	verbs a "$RAWQP" send "02000000000902000000000188b5$(hex raw)"
	for name in one two; do
		capture_end "$name"
		run -0 fields "$name" frame data.data frame.time_epoch
		assert_equal "$(cut -f 1 <<<"$output")" "$(hex dropped)"$'\n'"$(hex raw)"
		assert_number "$((EPOCHSECONDS - $(cut -f 2 <<<"${lines[0]%.*}")))" '<' 600
	done
}

@test "a GSO batch is captured once as its packets, under any hook" {
	local hook

	for hook in tc generic native; do
		on a rdmactl link del xroce0
		device_add a xdp "$hook"
		capture "$hook"
		on b python3 -c "import socket
s = socket.socket(type=socket.SOCK_DGRAM)
s.setsockopt(socket.SOL_UDP, 103, 1000)  # UDP_SEGMENT
s.sendto(b'x' * 2500, ('$A4', 4791))"
		wait_until 5 counter_reaches a xdp_drop_unknown_qp 3
		capture_end "$hook"
		run -0 fields "$hook" 'ip.checksum.status == 1' frame.len udp.length
		assert_output $'1042\t1008\n1042\t1008\n542\t508'
		assert_counter a xdp_drop_unknown_qp == 3
	done
}

# xroced may send a last ACK for a process that has ended.
no_process_has_the_device() {
	[[ $(query a length stat show process) == 0 ]]
}

@test "what a stalled capture misses is counted, and the traffic does not suffer" {
	capture stalled
	kill -s STOP "$(pid_of stalled)"
	run -0 pair ib_write_bw -n 600 -s 65536
	wait_until 10 no_process_has_the_device
	kill -s CONT "$(pid_of stalled)"
	capture_end stalled
	read -r captured _ _ dropped _ < <(log_of stalled | tail -n 1)
	assert_number "$dropped" '>' 0
	# On a busy machine, xroced may have answered for the server.
	assert_number "$((captured + dropped))" == "$(query a '.[0].counters |
		.xdp_direct + .xdp_ring + .tx_direct + .tx_shared +
		.stand_in_acks + .stand_in_naks + .stand_in_notices' stat show)"
}

@test "a signal ends a capture whose reader has stalled, and a reader that goes on gets all" {
	local name

	for name in stalled late; do
		mkfifo "$WORK/$name.pcap"
		spawn "$name-reader" on a dd if="$WORK/$name.pcap" of="$WORK/$name-copy.pcap"
		capture "$name"
		kill -s STOP "$(pid_of "$name-reader")"
	done
	run -0 pair ib_write_bw -n 10 -s 65536

	kill -s TERM "$(pid_of stalled)"
	finish stalled 10 || status=$?
	assert_equal "$status" 1
	assert_regex "$(log_of stalled)" 'stalled.pcap: its reader has stalled'

	kill -s TERM "$(pid_of late)"
	kill -s CONT "$(pid_of late-reader)"
	finish late
	finish late-reader
	run -0 fields late-copy frame frame.number
	assert_regex "$(log_of late)" "${#lines[@]} frames captured"
}

@test "capture says why it cannot run, or go on" {
	run -1 as_user a rdmactl capture
	assert_output --partial CAP_NET_RAW
	run -1 on a rdmactl capture file /dev/full
	assert_output --partial "/dev/full: No space left on device"
	run -1 on a rdmactl capture file "$WORK/no/such.pcap"
	assert_output --partial "No such file or directory"

	capture orphan
	on a rdmactl link del xroce0
	finish orphan || status=$?
	assert_equal "$status" 1
	assert_regex "$(log_of orphan)" 'the device has been removed'
}
