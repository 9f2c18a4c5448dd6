# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Debian's unmodified UCX, libfabric, Open MPI, fio and qperf, told only which transport to use.

load lib/test
load middleware/middleware

MIB=1048576
MPI_CHECK=$BUILD/selftests/middleware/mpi-check

setup() {
	topology_bridge
	devices_add
}

# kernel_bytes HOST: all that its IP stack has received, which is nothing that xroce took.
kernel_bytes() {
	on "$1" nstat -aszj IpExtInOctets Ip6InOctets | jq '.kernel | add'
}

# assert_crossed HOST BYTES: so much came to it from the other host by xroce, while the kernel saw
# no more than the programs' set-up. No frame holds over 1500 bytes.
assert_crossed() {
	local bytes frames faults key_faults

	read -r bytes frames faults key_faults < <(query "$1" '.[0].counters | [.rx_bytes, .rx_direct + .rx_shared,
		.drop_malformed + .drop_icrc + .invalid_requests,
		.local_errors + .remote_access_errors] | @tsv' stat show)
	assert_number "$(kernel_bytes "$1")" '<' $((MIB / 4)) &&
		assert_number "$bytes" '>=' "$2" &&
		assert_number "$frames" '>=' $(($2 / 1500)) &&
		assert_number "$faults" == 0 &&
		{ [[ $1 == "${UNTIDY-}" ]] || assert_number "$key_faults" == 0; }
}

# ucx_run TEST BYTES: twenty messages.
ucx_run() {
	run -0 pair ucx_perftest -t "$1" -s "$2" -n 20 -w 1 -f
	assert_line --regexp '^ +20 +[0-9.]+ '
	refute_output --regexp 'UCX +(WARN|ERROR)'
}

# ucx_perftest does not look at its data. The MPI tests do, for these calls on these transports.
ucx_tag_put_get() {
	ucx_run tag_lat 8
	ucx_run tag_bw "$MIB"
	assert_crossed a $((20 * MIB))
	ucx_run ucp_put_lat 8
	ucx_run ucp_put_bw "$MIB"
	assert_crossed a $((40 * MIB))
	ucx_run ucp_get "$MIB"
	assert_crossed b $((20 * MIB))
}

# fabric_pingpong OPTION...: ten round trips at each size to 1 MiB.
fabric_pingpong() {
	run -0 pair fi_pingpong -p verbs -c "$@"
	assert_line --regexp '^64 +10 +=10 '
	assert_line --regexp '^1m +10 +=10 '
	assert_crossed a $((10 * MIB))
	assert_crossed b $((10 * MIB))
}

# mpi_check TRANSPORT: on four ranks. Each host is sent 4 MB by the all-to-all alone.
mpi_check() {
	run -0 mpi "$1" 2 rdmactl run "$MPI_CHECK"
	assert_equal "$(grep -c ': ok$' <<<"$output")" 10
	refute_output --regexp 'UCX +(WARN|ERROR)|xroce:'
	assert_crossed a $((16 * MIB))
	assert_crossed b $((16 * MIB))
}

# fio_one_sided VERB: fio cannot verify these, so each side keeps its buffers in a file.
fio_one_sided() {
	local job='--size=4m --iodepth=1'

	truncate -s "$MIB" "$WORK"/{client,server}.mem
	run -0 fio_pair "$1" "$job --iomem=mmapshared:client.mem ${2-}" \
		"$job --iomem=mmapshared:server.mem"
	assert_equal "$(jq -sc 'map(.jobs[0].error)' <<<"$output")" '[0,0]'
	cmp -n 65536 "$WORK/data" "$WORK/client.mem"
	cmp -n 65536 "$WORK/data" "$WORK/server.mem"
}

# qperf_run TEST...: each must give a figure. qperf has no shorter time than a second.
qperf_run() {
	# Its server deregisters its memory while its QP still has requests, its own or the
	# client's, and so fails those.
	UNTIDY=a
	spawn server verbs a qperf
	wait_until 10 listening a
	run -0 verbs b qperf "$A4" -cm1 -t "${XROCE_PATIENCE:-1}" "$@"
	assert_equal "$(grep -Ec '^ +(latency|bw|msg_rate) += +[0-9.,]*[1-9]' <<<"$output")" $#
	refute_output --regexp 'error|fail|mismatch'
	assert_counter a cm_established == $#
}

@test "UCX finds the device, with both transports and the connection manager" {
	run -0 verbs a ucx_info -d
	assert_output --regexp 'Transport: rc_verbs[#[:space:]]+Device: xroce0:1'
	assert_output --regexp 'Transport: ud_verbs[#[:space:]]+Device: xroce0:1'
	assert_line '# Connection manager: rdmacm'
	refute_output --regexp 'UCX +(WARN|ERROR)|failed'
}

@test "UCX: tag, put and get over rc_verbs" {
	UCX_TLS=rc_v ucx_tag_put_get
	assert_counter a qps_extended '>=' 5
}

@test "UCX: tag, put and get over ud_verbs" {
	UCX_TLS=ud_v ucx_tag_put_get
	assert_counter a qps_extended == 0
}

@test "UCX: a worker that sleeps between messages misses no wake-up" {
	UCX_TLS=rc_v run -0 pair ucx_perftest -t tag_lat -I -E sleep -n 2000 -w 1 -f
	assert_line --regexp '^ +2000 +[0-9.]+ '
	assert_crossed a 100000
}

@test "UCX: io_demo connects by address, and validates what it reads and writes" {
	export UCX_TLS=rc_v
	cm_server io_demo -q -d 1:200000
	run -0 verbs b io_demo -q -d 100000:200000 -o read,write -i 200 -w 8 -c 1 "$A4"
	refute_output --regexp 'ERROR|WARN|corruption'
	refute exited server
	assert_counter a cm_established == 1
	assert_crossed a $((4 * MIB))
	assert_crossed b $((4 * MIB))
}

@test "libfabric: connected endpoints" {
	fabric_pingpong -e msg
}

@test "libfabric: reliable datagram endpoints" {
	fabric_pingpong -e rdm
}

@test "libfabric: tagged messages, for a user with no privilege" {
	RUNNER=as_user fabric_pingpong -e rdm -m tagged
}

@test "libfabric: the provider offers IPv6 as well as IPv4" {
	run -0 verbs a fi_info -p verbs -t FI_EP_MSG -v
	assert_output --partial "src_addr: fi_sockaddr_in://$A4:"
	assert_output --partial "src_addr: fi_sockaddr_in6://[$A6]:"
}

@test "libfabric: datagram endpoints" {
	run -0 pair fi_pingpong -p verbs -c -e dgram -S 1024 -I 500
	assert_line --regexp '^1k +500 +=500 '
	assert_crossed a 512000
}

@test "Open MPI by UCX over rc_verbs" {
	mpi_check ucx-rc
	assert_counter a qps_extended '>' 0
}

@test "Open MPI by UCX over ud_verbs" {
	mpi_check ucx-ud
	assert_counter a qps_extended == 0
}

@test "Open MPI by OFI" {
	mpi_check ofi
	assert_counter a cm_established '>=' 4
}

@test "Open MPI by UCX and by OFI, losing 1% of frames" {
	loss_start 1
	mpi_check ucx-rc
	mpi_check ofi
	assert_number "$(loss_count)" '>' 100
}

@test "a job that takes TCP does not pass for one that crossed xroce" {
	UCX_TLS=tcp ucx_run tag_bw "$MIB"
	run ! assert_crossed a 0
	assert_counter a rx_bytes == 0
}

# fio asks for no retry when a SEND finds no receive, so the server posts one for every block.
@test "fio: SEND and RECV, each block verified" {
	run -0 fio_pair send '--size=4m --iodepth=4 --verify=crc32c --do_verify=0' \
		'--size=4m --iodepth=64 --verify=crc32c'
	assert_equal "$(jq -sc 'map(.jobs[0].error)' <<<"$output")" '[0,0]'
	assert_equal "$(jq -s '.[1].jobs[0].read.io_bytes' <<<"$output")" $((4 * MIB))
	assert_crossed a $((4 * MIB))
}

@test "fio: WRITE" {
	head -c 512 /dev/urandom >"$WORK/pattern"
	for _ in {1..128}; do cat "$WORK/pattern"; done >"$WORK/data"
	fio_one_sided write "--buffer_pattern='pattern'"
	assert_crossed a $((4 * MIB))
}

@test "fio: READ" {
	head -c "$MIB" /dev/urandom | tee "$WORK/data" >"$WORK/server.mem"
	fio_one_sided read
	assert_crossed b $((4 * MIB))
}

@test "qperf: SEND" {
	qperf_run rc_lat rc_bw rc_bi_bw
	assert_crossed a "$MIB"
	assert_crossed b "$MIB"
}

@test "qperf: WRITE and READ" {
	qperf_run rc_rdma_write_{lat,poll_lat,bw} rc_rdma_read_{lat,bw}
	assert_crossed a "$MIB"
	assert_crossed b "$MIB"
}

@test "qperf: atomics, with every result verified" {
	qperf_run rc_{compare_swap,fetch_add}_mr ver_rc_{compare_swap,fetch_add}
	assert_crossed a 10000
}
