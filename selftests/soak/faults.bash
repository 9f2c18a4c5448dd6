# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# What can befall a host of topology_bridge. Each fault takes the host and the transfer's name.

# A transfer outlasts these.
export PASSING_FAULTS=(daemon_killed daemon_replaced process_stopped process_outstays link_flaps
	nic_flaps mac_changes frames_lost)
# These end it, and last until host_repair.
export LASTING_FAULTS=(process_killed link_down address_removed nic_removed program_removed
	device_removed)

daemon_killed() {
	stop "xroced-$1" KILL
	sleep 0.2
	daemon_start "$1"
}

# By a build with other BPF programs, as an upgrade does.
daemon_replaced() {
	stop "xroced-$1"
	daemon_start "$1" "$BUILD/selftests/faults/xroced-newer"
}

process_stopped() {
	kill -s STOP "$(pid_of "$2-far")"
	on a ping -q -c 3 -i 0.1 -w 10 "$(address_of "$1")" >/dev/null
	kill -s CONT "$(pid_of "$2-far")"
}

# For three times as long as the retries of a transfer with the USUAL timeout.
process_outstays() {
	kill -s STOP "$(pid_of "$2-far")"
	sleep 1.6
	kill -s CONT "$(pid_of "$2-far")"
}

link_down() {
	ip_on mid link set dev "to-$1" down
	wait_log "$2-far" '^event: port error'
}

link_flaps() {
	link_down "$@"
	ip_on mid link set dev "to-$1" up
	wait_log "$2-far" '^event: port active'
}

# Unlike a lost carrier, this fails the direct sockets' sends and takes the host's routes.
nic_flaps() {
	ip_on "$1" link set dev eth0 down
	wait_log "$2-far" '^event: port error'
	ip_on "$1" link set dev eth0 up
	wait_log "$2-far" '^event: port active'
}

mac_changes() {
	ip_on "$1" link set dev eth0 address \
		"$(printf '02:00:00:00:%02x:%02x' $((RANDOM % 256)) $((RANDOM % 256)))"
}

some_are_lost() {
	(($(loss_count) >= 5))
}

frames_lost() {
	loss_start 10 a "$1"
	wait_until 30 some_are_lost
	loss_stop
}

process_killed() {
	stop "$2-far" KILL
}

address_removed() {
	ip_on "$1" -4 address flush dev eth0
	wait_log "$2-far" '^event: GID table change'
}

nic_removed() {
	ip_on "$1" link del dev eth0
	wait_log "$2-far" '^event: local catastrophic error'
}

program_removed() {
	if [[ $(query "$1" '.[0].xdp' link show) == tc ]]; then
		tc_hook_remove "$1"
	else
		ip_on "$1" link set dev eth0 xdp off
	fi
	wait_log "$2-far" '^event: local catastrophic error'
}

device_removed() {
	on "$1" rdmactl link del xroce0
	wait_log "$2-far" '^event: local catastrophic error'
}

port_is_ready() {
	[[ $(query "$1" '.[0].state' link show) == ACTIVE && $(gid_index "$1" "$2") == 0 ]]
}

# host_repair HOST IPV4: put back whatever is missing.
host_repair() {
	if ! ip_on "$1" link show dev eth0 &>/dev/null; then
		to_middle "$1"
		ip_on a neighbour flush to "$2"
	fi
	ip_on mid link set dev "to-$1" up master br0
	ip_on "$1" address replace "$2/24" dev eth0
	[[ $(query "$1" length link show) == 1 ]] || device_add "$1"
	wait_until 10 port_is_ready "$1" "$2"
	# The first may join a resolution that began while the link was down, and fail with it.
	wait_until 20 on "$1" ping -q -c 1 -w 5 "$A4" >/dev/null
}
