# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# rdmactl monitor, against known events.

load lib/test

setup() {
	topology_pair
	devices_add
}

# monitor_start NAME [ARGUMENT...]: on host a, printing JSON.
monitor_start() {
	spawn "$1" "${RUNNER:-on}" a rdmactl -j monitor "${@:2}"
	wait_log "$1" '"connected"'
}

# events NAME FORMAT: a line for each event but the monitor's own, from a jq string.
events() {
	jq -r "select(.object != \"monitor\") | \"$2\"" "$WORK/$1.log"
}

@test "links and GIDs come in order, and filters keep the rest out" {
	monitor_start links link
	monitor_start gids gid dev xroce0/1
	monitor_start none dev other
	address_add a eth0 198.51.100.1/24
	wait_log gids '"add"'
	ip_on a address del 198.51.100.1/24 dev eth0
	wait_log gids '"del"'
	assert_equal "$(events gids '\(.event) \(.index) \(.address)' | xargs)" \
		'add 3 198.51.100.1 del 3 198.51.100.1'

	ip_on a link set eth0 mtu 1400
	wait_log links 1400
	ip_on b link set eth0 down
	wait_log links DOWN
	on a rdmactl link set xroce0 extensions off
	on a rdmactl link del xroce0
	on a rdmactl link add again netdev eth0
	wait_log links again
	run -0 events links '\(.event) \(.link) \(.state) \(.mtu) \(.extensions)'
	assert_output - <<-EVENTS
		change xroce0 ACTIVE 1400 true
		change xroce0 DOWN 1400 true
		change xroce0 DOWN 1400 false
		del xroce0 DOWN 1400 false
		add again DOWN 1400 true
	EVENTS
	assert_equal "$(events none .)" ''
}

@test "a connection is shown from request to end, but not to another user" {
	monitor_start root cm
	RUNNER=as_user monitor_start user
	spawn server verbs a rping -s -C 1 -p 7000
	wait_until 10 has_listener
	verbs b rping -c -C 1 -p 7000 -a "$A4"
	wait_log root DISCONNECTED
	run -0 events root '\(.event) \(.comm) \(.src):\(.sport) \(.dst)'
	assert_line --index 0 "CONNECT_REQUEST rping $A4:7000 $B4"
	assert_line --index 1 "ESTABLISHED rping $A4:7000 $B4"
	assert_line --index 2 "DISCONNECTED rping $A4:7000 $B4"

	address_add a eth0 198.51.100.1/24
	wait_log user 198.51.100.1
	assert_equal "$(events user '\(.object)')" gid
}

has_listener() {
	[[ $(query a 'map(.state) | join("")' res show cm_id) == LISTEN ]]
}

@test "joins and leaves are shown, in text too" {
	spawn text on a rdmactl monitor mcast
	wait_log text connected
	on a rdmactl mcast join 239.1.2.3
	on a rdmactl mcast leave 239.1.2.3
	wait_log text leave
	run -0 log_of text
	assert_line --index 1 --regexp '^time [-0-9]{10}T[:.0-9]{15}Z object mcast event join link xroce0'
	assert_line --index 1 --partial 'group 239.1.2.3 join_state 0x1 attached off uid 0'
	assert_line --index 2 --partial 'event leave'
}

@test "a monitor that falls behind is told how much it lost, and delays nobody" {
	monitor_start slow mcast
	kill -s STOP "$(pid_of slow)"
	yes $'mcast join 239.1.2.3 sendonly-full\nmcast leave 239.1.2.3 sendonly-full' |
		head -n 4000 | on a rdmactl -b -
	kill -s CONT "$(pid_of slow)"
	wait_log slow '"lost"'
	assert_equal "$(jq -s 'map(.count // 1) | add - 1' "$WORK/slow.log")" 4000
}

@test "a bond's slaves are shown as they come, take over and go" {
	ip_on a link add bond0 up type bond mode active-backup miimon 100 ||
		skip "this kernel has no bonds"
	address_add a bond0 198.51.100.1/24
	on a rdmactl link add bonded netdev bond0
	monitor_start slaves bond
	for slave in one two; do
		cable a "$slave" b "$slave"
		ip_on a link set "$slave" down
		ip_on a link set "$slave" master bond0
		wait_log slaves "\"$slave\",\"state\":\"UP\""
	done
	ip_on b link set one down
	wait_log slaves '"two","state":"UP","tx":true'
	ip_on a link set one nomaster
	wait_log slaves '"del"'
	run -0 events slaves '\(.event) \(.link) \(.bond) \(.slave)'
	assert_line --index 0 'add bonded bond0 one'
	assert_line 'add bonded bond0 two'
	assert_line 'del bonded bond0 one'
}

connected_twice() {
	(($(grep -c '"connected"' "$WORK/all.log") == 2))
}

@test "a monitor goes on when the daemon restarts, and fails if there is none to begin with" {
	monitor_start all
	stop xroced-a
	wait_log all disconnected
	run -1 on a rdmactl monitor
	daemon_start a
	wait_until 10 connected_twice
	address_add a eth0 198.51.100.1/24
	wait_log all 198.51.100.1
}
