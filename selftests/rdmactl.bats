# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# rdmactl's grammar, output and errors.

load lib/test
load wire/sleeper

setup() {
	topology_pair
}

# refused STATUS REGEX ARGUMENT...: one line on stderr, and nothing on stdout.
refused() {
	run "-$1" --separate-stderr "${RUNNER:-on}" a rdmactl "${@:3}"
	assert_output ''
	assert_regex "${stderr?}" "^rdmactl: .*$2"
	refute_regex "$stderr" $'\n'
}

assert_nothing_attached() {
	refute_regex "$(ip_on a link show eth0)" xdp
	refute_regex "$(on a tc qdisc show dev eth0)" clsact
	assert_equal "$(tc_programs a)" ''
}

nothing_runs() {
	[[ -z $(ip netns pids "$(netns a)") ]]
}

@test "every command that the help lists has help of its own" {
	local command commands

	mapfile -t commands < <(on a rdmactl help | sed -n 's/^  \([a-z].*[a-z]\)   *[a-zA-Z].*/\1/p')
	assert_number ${#commands[@]} '>=' 15
	for command in "${commands[@]}"; do
		# shellcheck disable=SC2086
		run -0 on a rdmactl $command help
		assert_line --index 0 --regexp "^rdmactl $command( |$)"
	done
	run -0 on a rdmactl link --help
	assert_line --partial 'rdmactl link add NAME netdev DEV'
	run -0 on a rdmactl link add xroce0 netdev eth0 --help
	assert_line --index 0 --partial 'rdmactl link add NAME netdev DEV'
	assert nothing_runs
	run -2 on a rdmactl
	assert_line --index 0 --partial Usage
}

@test "--version prints one, as text or JSON" {
	run -0 on a rdmactl --version
	assert_output "rdmactl $(query a '.[0].rdmactl' --version)"
	assert_output --regexp '^rdmactl [0-9]+\.[0-9]+\.[0-9]+$'
}

@test "misuse exits 2, names the word at fault, and starts no daemon" {
	refused 2 'unknown command "lnik"' lnik show
	refused 2 'unknown command "make".*link help' link make
	refused 2 'unknown option "-x"' -x link
	refused 2 '"netdev DEV" is missing' link add xroce0
	refused 2 'netdev DEV: the value is missing' link add xroce0 netdev
	refused 2 '"netdev" is given twice' link add xroce0 netdev eth0 netdev eth0
	refused 2 'unknown argument "fast"' link add xroce0 netdev eth0 fast
	refused 2 '"maybe" is not "on" or "off"' link add xroce0 netdev eth0 extensions maybe
	refused 2 'auto.native.generic.tc: "hw"' link add xroce0 netdev eth0 xdp hw
	refused 2 'at most 63' link add "$(printf %064d 0)" netdev eth0
	refused 2 'nothing to set' link set xroce0
	refused 2 'from 0 to 16777215' res show qp lqpn 16777216
	refused 2 'not a number' res show qp pid -1
	refused 2 'not an IPv4 address' gid show address 192.0.2
	refused 2 'not an Ethernet address' flow add xroce0 dmac 2:11:22:334:55 action drop
	refused 2 'not an Ethernet address' flow add xroce0 dmac 02112233445 action drop
	refused 2 'not an Ethernet address' flow add xroce0 dmac 0211.2233.445 action drop
	refused 2 '"off\\x0d" is not' link set xroce0 extensions $'off\r'
	refused 2 'either' run --direct --shared true
	refused 2 'PROGRAM' run
	assert nothing_runs
}

@test "with no daemon, a listing says how to get one" {
	local object

	for object in link gid res stat; do
		refused 1 'xroced is not running.*rdmactl link add' -j "$object" show
	done
}

@test "link add starts a daemon, which goes when the last device does" {
	run -0 --separate-stderr on a rdmactl link add xroce0 netdev eth0
	assert_output ''
	assert_equal "$(query a '.[0] | "\(.link) \(.netdev) \(.state)"' link)" 'xroce0 eth0 ACTIVE'
	run -0 on a rdmactl link del xroce0
	wait_until 10 nothing_runs
	assert_nothing_attached
}

@test "a link add straight after the last link del does not meet the daemon that is going" {
	for _ in {1..15}; do
		on a rdmactl link add xroce0 netdev eth0
		on a rdmactl link del xroce0
	done
}

has_waiting_connection() {
	ss -N "$(netns a)" -Hxl | awk '$3 > 0 { found = 1 } END { exit !found }'
}

@test "link add starts a new daemon if the one that it has reached ends without answering" {
	daemon_start a
	kill -s STOP "$(pid_of xroced-a)"
	spawn add on a rdmactl link add xroce0 netdev eth0
	wait_until 10 has_waiting_connection
	stop xroced-a KILL
	finish add
	assert_equal "$(query a '.[].link' link show)" xroce0
}

@test "link adds at the same moment share one daemon" {
	local i

	for i in 1 2 3 4; do
		cable a "eth$i" b "eth$i"
		address_add a "eth$i" "198.51.100.$i/32"
	done
	for i in 1 2 3 4; do
		spawn "add$i" on a rdmactl link add "xroce$i" netdev "eth$i"
	done
	for i in 1 2 3 4; do
		finish "add$i"
	done
	assert_equal "$(query a length link show)" 4
}

@test "link del works after the daemon has been killed" {
	device_add a
	stop xroced-a KILL
	run -0 on a rdmactl link del xroce0
	assert_nothing_attached
}

@test "a link add that cannot work gives the cause, and leaves nothing behind" {
	cable a bare b bare
	refused 1 'nosuch' link add xroce0 netdev nosuch
	refused 1 'bare.*address' link add xroce0 netdev bare
	refused 1 'name' link add 'a/b' netdev eth0
	assert_nothing_attached
	refute_regex "$(ip_on a link show bare)" xdp
	wait_until 10 nothing_runs
}

@test "a name or a netdev that is taken is refused" {
	device_add a
	cable a eth1 b eth1
	address_add a eth1 198.51.100.1/24
	refused 1 'xroce0' link add xroce0 netdev eth1
	refused 1 'eth0.*xroce0' link add xroce1 netdev eth0
	refused 1 'xroce1: no such device' link del xroce1
	refused 1 'xroce1: no such device' stat show link xroce1
	assert_equal "$(query a length link show)" 1
}

@test "a user with no privilege can look, but not change" {
	RUNNER=as_user refused 1 'root' link add xroce0 netdev eth0
	assert_nothing_attached
	device_add a
	RUNNER=as_user refused 1 'root|CAP_NET_ADMIN' link del xroce0
	RUNNER=as_user refused 1 'root|CAP_NET_ADMIN' link set xroce0 extensions off
	run -0 as_user a rdmactl link show
	assert_output --partial 'link xroce0 state ACTIVE'
}

@test "letter case and the spellings of ip and rdma make no difference" {
	on a rdmactl LINK Add xroce0 NETDEV eth0 Extensions OFF
	run -0 on a rdmactl -j link show
	assert_equal "$(jq '.[0].extensions' <<<"$output")" false
	assert_output "$(on a rdmactl link LIST xroce0/1 --json)"
	assert_output "$(on a rdmactl -J link show link xroce0)"
	on a rdmactl link set xroce0 extensions yes
	assert_equal "$(query a '.[0].extensions' link)" true
	on a rdmactl link delete xroce0
}

# same_as 'COMMAND' 'OTHER'...: each other line prints what the first does.
same_as() {
	local line

	for line in "${@:2}"; do
		# shellcheck disable=SC2086
		assert_equal "$line: $(on a rdmactl $line)" "$line: $(on a rdmactl $1)" || return
	done
}

@test "prefixes, and the lines that are typed to rdma, mean what they do there" {
	on a rdmactl link add rxe0 type rxe netdev eth0
	sleeper_start
	on a rdmactl li se dev rxe0 ext off
	run -0 on a rdmactl link show
	assert_output --regexp '^link rxe0 .*extensions off'
	same_as 'link show' l 'link sh' 'L Li' 'link l' dev 'dev rxe0' 'dev sh rxe0' 'link dev rxe0' \
		'link show dev rxe0' 'link sh li rxe0/1'
	same_as 'res show qp' 'res qp' 'resou sh q' 'res show qp dev rxe0' 'res qp li rxe0'
	same_as "gid show address $A6" "g sh addr $A6" "gid address $A6"
	run -0 on a rdmactl -j stat show proc
	assert_output --partial sleeper

	refused 2 '"s" is short for several commands: (set show|show set)$' link s
	refused 2 'several' res show c
	refused 2 'unknown argument "l"' res qp link rxe0 l 1
	refused 2 '"siw" is not' link add siw0 type siw netdev eth0
	refused 1 'rxe1: no such device' dev rxe1
	on a rdmactl link d rxe0
}

@test "a device may have a name that is short for a command or a keyword, or is dev or type" {
	local name

	daemon_start a
	for name in q p c n l dev type; do
		on a rdmactl -b - <<<"link add $name netdev eth0"
		assert_equal "$(query a '.[] | "\(.link) \(.qp)"' res show "$name")" "$name 0"
		assert_equal "$(query a '.[].link' stat show "$name")" "$name"
		assert_equal "$(query a '.[].link' link show "$name")" "$name"
		on a rdmactl link set "$name" extensions off
		on a rdmactl link del "$name"
	done
}

@test "help amid the arguments is refused, and can be a name after --" {
	refused 2 '"help" must come last' link add help netdev eth0
	refused 2 '"help" must come last' link add xroce0 help netdev eth0
	run -0 on a rdmactl help link add xroce0
	assert_line --index 0 --partial 'rdmactl link add NAME'
	assert nothing_runs
	on a rdmactl link add netdev eth0 -- help
	assert_equal "$(query a '.[].link' link show)" help
}

@test "an address is found in any of its spellings" {
	local spelling

	device_add a
	for spelling in "$A4" "::FFFF:$A4" 0000:0000:0000:0000:0000:ffff:c000:0201 \
		0x00000000000000000000FFFFC0000201; do
		assert_equal "$(query a 'map(.index) | @csv' gid show address "$spelling")" 0
	done
	for spelling in "$A6" '[2001:DB8::1]' 2001:0db8:0:0:0:0:0:0001; do
		assert_equal "$(query a '.[].address' gid show address "$spelling")" "$A6"
	done
	run -0 on a rdmactl -j gid show address 192.0.2.99
	assert_output '[]'
}

@test "a MAC is read in any of its spellings" {
	local spelling

	device_add a
	for spelling in 02:0a:0b:0c:0d:0e 2:a:b:c:d:e 02-0A-0B-0C-0D-0E 020a.0b0c.0d0e 020A0B0C0D0E; do
		assert_equal "$(query a .dmac flow add xroce0 dmac "$spelling" action count)" \
			02:0a:0b:0c:0d:0e
	done
}

@test "res show lists a process's objects to root and to no other user" {
	device_add a
	sleeper_start
	run -0 on a rdmactl res show
	assert_output 'link xroce0 pd 1 cq 1 qp 1 mr 1 mw 0 srq 0'
	run -0 query a '.[] | "\(.pid) \(.comm) \(.type) \(.state) \(.peer) \(.rqpn)"' \
		res show qp lqpn "$(printf 0X%X "$QPN")"
	assert_output "$(pid_of sleeper) sleeper RC RTS $B4 $PEER_QPN"
	assert_equal "$(query a '.[].length' res show mr pid "0$(pid_of sleeper)")" 256
	assert_equal "$(query a length res show cq pid 1)" 0
	assert_equal "$(query a '.[].comm' stat show process)" sleeper
	run -0 as_user a rdmactl -j res show qp
	assert_output '[]'
}

@test "res show lists thousands of QPs, each once" {
	devices_add
	spawn server verbs a ib_write_bw -F -s 64 -q 3000 -t 1 -n 10000000
	wait_until 10 listening a
	spawn client verbs b ib_write_bw -F -s 64 -q 3000 -t 1 -n 10000000 "$A4"
	wait_until 30 counter_reaches a rx_packets 1000
	assert_equal "$(query a 'map(.lqpn) | [length, (unique | length)] | @csv' res show qp)" 3000,3000
}

@test "a process's name stays text" {
	local name=$'a"\\\e[2J\né\xff'

	device_add a
	cp "$BUILD/selftests/wire/sleeper" "$WORK/$name"
	spawn odd verbs a "$WORK/$name" "::ffff:$B4" "$PEER_QPN"
	wait_log odd ready
	assert_equal "$(query a '.[].comm' res show pd)" $'a"\\\e[2J\né\xef\xbf\xbd'
	run -0 on a rdmactl res show pd
	assert_output --partial 'comm a"\\x1b[2J\x0aé\xff pdn'
}

@test "every counter is described, once for all devices" {
	device_add a
	cable a eth1 b eth1
	address_add a eth1 198.51.100.1/24
	on a rdmactl link add xroce1 netdev eth1
	assert_equal "$(query a '.[] | select(.counts != "").counter' stat describe)" \
		"$(query a '.[0].counters | keys_unsorted[]' stat show)"
}

@test "output that cannot be written is a failure" {
	run -1 on a sh -c 'rdmactl --version >/dev/full'
	assert_output --partial 'cannot write'
}

@test "run passes on arguments, the exit status and the user's own libraries" {
	run -0 on a rdmactl run printf '<%s>' -j help '' 'a b' --direct
	assert_output '<-j><help><><a b><--direct>'
	run -7 on a rdmactl run -- sh -c 'exit 7'
	run -0 on a env LD_LIBRARY_PATH=/opt LD_PRELOAD=libm.so.6 rdmactl run --shared env
	assert_line "LD_LIBRARY_PATH=$BUILD/lib/xroce:/opt"
	assert_line "LD_PRELOAD=libm.so.6:$BUILD/lib/xroce/libxroce-preload.so"
	assert_line XROCE_ROUTE=shared
	refused 127 'no-such-program' run no-such-program
	refused 126 'Permission denied' run /etc/passwd
}

@test "run finds its libraries from a copy in a folder with a space, through a symlink" {
	device_add a
	mkdir "$WORK/my tools"
	cp -r "$BUILD"/{bin,lib} "$WORK/my tools"
	ln -s "$WORK/my tools/bin/rdmactl" "$WORK/rdmactl"
	run -0 --separate-stderr on a "$WORK/rdmactl" run ibv_devices
	assert_output --partial xroce0
	assert_equal "$stderr" ''
}
