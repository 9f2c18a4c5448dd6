# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The subnet administrator, as rdmactl and the stock tools see it.

load lib/test
load mcast/mcast

setup_file() {
	topology_pair
	device_add a
}

# field NAME VALUE: a line of saquery's.
field() {
	assert_line --regexp "^[[:space:]]*$1:?\.+$2\$"
}

path() {
	query a ".[0] | [$1] | join(\" \")" sa path "${@:2}"
}

@test "ibstat describes the device" {
	local guid

	guid=$(query a '.[0].guid' link show)
	RUNNER=as_user run -0 verbs a ibstat
	assert_line "CA 'xroce0'"
	assert_output --partial "Node GUID: 0x${guid//:/}"
	assert_output --regexp 'State: Active.*LinkUp.*Rate: 10.*Link layer: Ethernet'
	run -0 verbs a ibstat -p
	assert_output 0x0000ffffc0000201
	run ! verbs a ibstat nonesuch
}

@test "saquery prints ClassPortInfo, the node, the port and its GUIDs" {
	RUNNER=as_user run -0 verbs a saquery -c
	field 'Class version' 2
	field 'Capability mask 2' 0x00001082
	field 'Response time value' 0x14

	run -0 verbs a saquery NodeRecord
	field node_type 'Channel Adapter'
	field port_guid 0x0000ffffc0000201
	field NodeDescription '.* xroce0'

	run -0 verbs a saquery PortInfoRecord
	field LinkState Active
	field PhysLinkState LinkUp
	field NeighborMTU 1024
	field GuidCap 128

	run -0 verbs a saquery GUIDInfoRecord
	field 'GUID 0' 0x0000ffffc0000201
	field "GUID $(gid_index a "$A6")" 0x0000000000000001
	assert_equal "$(query a '.[0].guid' sa guidinfo)" 0x0000ffffc0000201
	assert_equal "$(query a '.[0] | .capability_mask2, .sendonly_full' sa classportinfo)" $'4226\ntrue'
}

@test "saquery prints a path" {
	RUNNER=as_user run -0 verbs a saquery -p --sgid-to-dgid "::ffff:$A4-::ffff:$B4"
	field sgid "::ffff:$A4"
	field dgid "::ffff:$B4"
	field num_path_revers 0x80
	field pkey 0xFFFF
	field mtu 0x83
	field rate 0x83
	field pkt_life 0x90

	run -0 verbs a saquery -p --sgid-to-dgid "$A6-$B6" --mtu 0x03
	assert_output ""
}

@test "saquery prints groups and members" {
	member one a 239.1.2.3
	on a rdmactl mcast join 239.1.2.3 sendonly-full
	run -0 verbs a saquery -g
	field MGID ::ffff:239.1.2.3
	field Mtu 0x83
	field pkey 0xFFFF
	run -0 verbs a saquery -m
	field PortGid "::ffff:$A4"
	field ScopeState 0x89
	field NodeDescription '.* xroce0'
	on a rdmactl mcast leave 239.1.2.3 sendonly-full
	stop one
}

@test "MADs get the statuses and tables of the specification" {
	RUNNER=as_user verbs a "$BUILD/selftests/mcast/mads"
}

@test "a path's selectors are strict" {
	local ask

	for ask in 'mtu >512' 'mtu 1024' 'mtu <2048' 'mtu best' 'rate >5' 'rate =10' 'rate <14' \
		'rate BEST' 'lifetime >15' 'lifetime 16' 'lifetime <17' 'pkey 0x7fff' reversible; do
		read -ra words <<<"$ask"
		assert_equal "$(path '.mtu, .rate_mbps, .lifetime' "$B4" "${words[@]}")" "1024 10000 16"
	done
	for ask in 'mtu >1024' 'mtu <1024' 'mtu 512' 'mtu 2048' 'rate >10' 'rate <10' 'rate 2.5' \
		'lifetime >16' 'lifetime <16' 'pkey 0x8001' 'sl 8'; do
		read -ra words <<<"$ask"
		run -1 on a rdmactl sa path "$B4" "${words[@]}"
		assert_output --regexp 'no path matches.*0x0300'
	done
	run -2 on a rdmactl sa path "$B4" mtu 1500
}

@test "a path returns its marks, follows the route, and takes any spelling of an address" {
	local to

	assert_equal "$(path '.sl, .qos_class, .tclass, .flow_label, .service_id' "$B6" sl 3 \
		qos-class 9 tclass 104 flow-label 0x12345 service-id 0xfedcba9876543210)" \
		"3 9 104 74565 0xfedcba9876543210"
	for to in "$B4" "::ffff:$B4" ::FFFF:c000:202 0000:0000:0000:0000:0000:ffff:c000:0202 \
		0x00000000000000000000ffffc0000202; do
		assert_equal "$(path '.from, .to' "$to")" "$A4 $B4"
	done
	ip_on a route add 198.51.100.0/24 via "$B4" mtu 700 hoplimit 9
	assert_equal "$(path '.mtu, .hop_limit' to 198.51.100.7 from "$A4")" "512 9"

	run -1 on a rdmactl sa path 203.0.113.1
	assert_output --partial "no route to 203.0.113.1"
	run -1 on a rdmactl sa path "$B6" from "$A4"
	assert_output --partial "mix IPv4 and IPv6"
}

@test "rdmactl counts joins by state, and a user cannot leave for another" {
	run -1 on a rdmactl mcast join 239.5.0.1 nonmember
	assert_output --partial "only a full member can create"
	on a rdmactl mcast join 239.5.0.1
	on a rdmactl mcast join ::ffff:ef05:1 state FullMember
	as_user a rdmactl mcast join 239.5.0.1 Send_Only_Non_Member,nonmember
	as_user a rdmactl mcast join 239.5.0.1 0x8
	assert_equal "$(counts a 239.5.0.1)" "2 1 1 1"
	assert_equal "$(query a '.[].join_state' sa mcmember 239.5.0.1)" 15

	run -1 as_user a rdmactl mcast leave 239.5.0.1
	assert_output --partial "cannot leave for another"
	on a rdmactl mcast leave 239.5.0.1
	assert_equal "$(query a '.[].join_state' sa mcmember 239.5.0.1)" 15
	on a rdmactl mcast leave 239.5.0.1
	run -0 on a rdmactl mcast show 239.5.0.1
	assert_output --partial "state nonmember,sendonly-nonmember,sendonly-full"
	as_user a rdmactl mcast leave 239.5.0.1 sendonly-full
	assert_equal "$(counts a 239.5.0.1)" ""

	run -1 on a rdmactl mcast join "$B4"
	assert_output --partial "not a multicast address"
	run -2 on a rdmactl mcast join 239.5.0.1 state 16
	run -2 on a rdmactl mcast join 239.5.0.1 state half
	run -1 as_user a rdmactl sa set sendonly-full off
}

@test "a join that conflicts with the group is refused" {
	local ask

	on a rdmactl mcast join 239.6.0.1 qkey 5 mtu '<1024' rate 5 sl 2 tclass 8 hop-limit 3
	for ask in 'qkey 6:Q_Key' 'pkey 0x8001:P_Key' 'mtu >512:MTU' 'rate 10:rate' 'sl 1:SL' \
		'tclass 0:traffic class' 'hop-limit 4:hop limit'; do
		read -ra words <<<"${ask%:*}"
		run -1 on a rdmactl mcast join 239.6.0.1 "${words[@]}"
		assert_output --partial "the group has another ${ask#*:}"
	done
	run -1 send a 239.6.0.1 1
	assert_output --partial "another Q_Key"
	on a rdmactl mcast join 239.6.0.1 qkey 5 mtu '>256'
	assert_equal "$(counts a 239.6.0.1)" "2 0 0 0"
	assert_equal "$(query a 'map(.group) | join(" ")' sa mcmember qkey 5 mtu 512)" 239.6.0.1

	run -1 on a rdmactl mcast join 239.6.0.2 mtu 4096
	assert_output --partial "cannot give a group that MTU"
	member attached a 239.6.0.3 -j attach
	on a rdmactl mcast join 239.6.0.3 qkey 9
	run -1 on a rdmactl mcast join 239.6.0.3 qkey 10
}
