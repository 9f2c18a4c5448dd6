# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# rdmactl top and the Prometheus text, against known traffic.

load lib/test
load wire/sleeper

# reported NAME FILTER: a jq filter over all that a background "top -j" has finished printing.
reported() {
	jq -R 'fromjson?' "$WORK/$1.log" | jq -sr "$2"
}

# total NAME KIND MEASURE: summed over the reports.
total() {
	reported "$1" "map(select(.kind == \"$2\") | .$3) | add // 0"
}

has_report() {
	(($(reported "$1" '.[-1].report // 0') >= $2))
}

# caught_up NAME: wait for a whole report that was begun after now.
caught_up() {
	wait_until 10 has_report "$1" $(($(reported "$1" '.[-1].report // 0') + 3))
}

top_start() {
	spawn "top-$1" on "$1" rdmactl -j top interval 0.1
	wait_until 10 has_report "top-$1" 1
}

@test "top counts known frames for the device, the process and the QP, from when it starts" {
	topology_pair
	device_add a
	sleeper_start
	scapy_write --qpn 5000000
	wait_until 5 counter_reaches a xdp_drop_unknown_qp 1
	top_start a
	scapy_write --qpn 5000000
	scapy_write
	wait_until 5 qp_received 16
	caught_up top-a

	# 20 of IP, 8 of UDP, 12 of BTH, 16 of RETH, the 16 bytes, and the ICRC.
	assert_equal "$(total top-a qp rx_bytes)" 16
	assert_equal "$(total top-a process rx_bytes)" 76
	assert_equal "$(total top-a device rx_bytes)" 76
	assert_equal "$(total top-a device drops)" 1
	assert_equal "$(reported top-a 'map(select(.kind == "qp"))[0] | "\(.pid) \(.lqpn) \(.peer)"')" \
		"$(pid_of sleeper) $((QPN)) $B4"

	run -0 as_user a rdmactl -j top interval 0.05 count 1
	assert_equal "$(jq -r .kind <<<"$output")" device
}

@test "top shows retransmissions under loss, and rates as a table" {
	local rate='[0-9.]+[kMG]'

	topology_bridge
	devices_add
	loss_start 2
	top_start b
	spawn server verbs a "$BUILD/selftests/verbs/traffic" -q 3 -D 60
	wait_until 20 listening a
	spawn client verbs b "$BUILD/selftests/verbs/traffic" -q 3 -D 60 "$A4"
	wait_until 20 counter_reaches b retransmits 20

	run -0 on b rdmactl top interval 0.5 count 1 rows 2
	assert_line --index 0 --regexp '^LINK +TX b/s +RX b/s +RETX/s +RNR/s +DROP/s$'
	assert_line --index 1 --regexp "^xroce0 +$rate +$rate "
	assert_line --index 3 --regexp "^xroce0 +$(pid_of client) traffic +$rate"
	assert_equal ${#lines[@]} 7

	caught_up top-b
	assert_number "$(total top-b qp retransmits)" '>=' 20
	assert_number "$(total top-b process retransmits)" '>=' 20
	stop client KILL
	caught_up top-b
	assert_equal "$(total top-b device retransmits)" "$(counter b retransmits)"
	assert_equal "$(total top-b device tx_bytes)" "$(counter b tx_bytes)"
}

@test "top shows RNR NAKs" {
	topology_pair
	devices_add
	top_start b
	run -0 pair ib_send_bw -n 200 -s 64 -r 2 -t 64 -Q 1
	caught_up top-b
	assert_counter b rx_rnr_naks '>' 0
	assert_equal "$(total top-b device rnr_naks)" "$(counter b rx_rnr_naks)"
}

@test "top redraws a terminal, and refuses a bad interval" {
	topology_pair
	device_add a
	run -0 on a script -qec 'stty rows 24 && rdmactl top interval 0.05 count 2' /dev/null
	assert_equal "$(grep -Fc $'\e[H' <<<"$output")" 2
	for interval in 0 1,5 nan ''; do
		run -2 on a rdmactl top interval "$interval"
	done
	run -1 on a rdmactl top nosuch
}

@test "Prometheus's own parser reads the same counters as the JSON has" {
	topology_pair
	cable a eth1 b eth1
	address_add a eth1 198.51.100.1/24
	devices_add
	on a rdmactl link add other netdev eth1
	run -0 pair ib_write_bw -d xroce0 -n 100 -s 4096

	on a rdmactl stat show prometheus >"$WORK/metrics"
	run -0 /usr/bin/python3 - "$WORK/metrics" <<-'PYTHON'
		import sys
		from prometheus_client.parser import text_string_to_metric_families

		families = list(text_string_to_metric_families(open(sys.argv[1]).read()))
		assert len({family.name for family in families}) == len(families)
		for family in families:
		    assert family.documentation and len(family.samples) == 2
		    for sample in family.samples:
		        print(family.type, sample.labels["link"], sample.name, int(sample.value))
	PYTHON
	assert_line 'gauge xroce0 xroce_link_up 1'
	assert_line 'counter other xroce_rx_bytes_total 0'
	assert_equal "$(grep ^counter <<<"$output" | sort)" "$(query a '.[] | .link as $link | .counters |
		to_entries[] | "counter \($link) xroce_\(.key)_total \(.value)"' stat show | sort)"
	assert_counter a rx_bytes '>' 409600
	run -2 on a rdmactl -j stat show prometheus
}
