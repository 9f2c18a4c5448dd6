# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# /sys/class/infiniband and /dev/infiniband, as programs see them through the preload.

load lib/test

SYSFS=/sys/class/infiniband
PORT_FOLDER=$SYSFS/xroce0/ports/1

setup() {
	topology_pair
	device_add a
}

# reads PATH TEXT: for wait_until.
reads() {
	[[ $(verbs a cat "$1" 2>&1) == *"$2" ]]
}

has_gid() {
	[[ -n $(gid_index a "$1") ]]
}

# folder_of HOST: where its daemon keeps the files.
folder_of() {
	readlink "/proc/$(pid_of "xroced-$1")"/fd/* | grep xroce-sysfs
}

@test "sysfs shows the device, its netdev and its port" {
	run -0 verbs a ls "$SYSFS" "$SYSFS/xroce0/device/net/"
	assert_line xroce0
	assert_line eth0
	run -0 verbs a cat "$SYSFS"/xroce0/{ports/1/{state,link_layer},device/net/eth0/mtu}
	assert_output $'4: ACTIVE\nEthernet\n1500'
	run -0 verbs a cat "$SYSFS/xroce0/node_guid"
	assert_equal "${output//:/}" "$(query a '.[0].guid' link show | tr -d :)"
	run -0 --separate-stderr verbs a ls -l "$SYSFS/xroce0/ports/1"
	assert_line --regexp '^drwxr-xr-x.* gid_attrs$'
	assert_line --regexp '^-r--.* state$'
	assert_equal "${stderr?}" ''
}

@test "sysfs gives each GID's value, type and netdev, however the path is spelt" {
	run -0 verbs a cat "$SYSFS"/xroce0/ports/1/{gids,gid_attrs/types,gid_attrs/ndevs}/0
	assert_output $'0000:0000:0000:0000:0000:ffff:c000:0201\nRoCE v2\neth0'
	run -0 verbs a awk 1 "$SYSFS//xroce0/./ports/../ports/1/gid_attrs/types/0"
	assert_output 'RoCE v2'
	run -1 verbs a cat "$SYSFS/xroce0/ports/1/gid_attrs/types/99"
	assert_output --partial 'Invalid argument'
	run -0 verbs a realpath -e "$SYSFS/xroce0/ports/1/.."
	assert_output "$SYSFS/xroce0/ports"
}

@test "the device has a node that can be read and written" {
	run -0 verbs a bash -c 'set -- /dev/infiniband/uverbs*; [[ -c $1 && -r $1 && -w $1 ]]'
}

@test "scandir, glob, openat, realpath and an older C library's calls see them too" {
	run -0 verbs a "$BUILD/selftests/verbs/api" preload
}

@test "the preload invents nothing else, and its files cannot be written" {
	local path

	for path in "$SYSFS"/{xroce1,xroce00,xroce0/ports/2,xroce0/fw_ver/x} "${SYSFS}_x"; do
		run -1 verbs a test -e "$path"
	done
	run -1 verbs b test -e "$SYSFS/xroce0"
	run ! verbs a sh -c "echo x >$SYSFS/xroce0/node_desc"
	run -0 verbs a sh -c "umask 027; echo text >$WORK/plain; cat $WORK/plain; stat -c %a $WORK/plain"
	assert_output $'text\n640'
}

@test "ibstatus, find and C++ walk the folders, for a user with no privilege" {
	c++ -std=c++17 -x c++ -o "$WORK/walk" - <<-'C'
		#include <cstdio>
		#include <filesystem>
		int main(int, char **argv)
		{
			for (auto &entry : std::filesystem::recursive_directory_iterator(argv[1]))
				std::puts(entry.path().c_str());
		}
	C
	export RUNNER=as_user
	run -0 verbs a ibstatus
	assert_line --regexp 'state:.*4: ACTIVE'
	assert_line --regexp 'default gid:.*ffff:c000:0201'
	refute_output --partial unknown
	run -0 verbs a find "$SYSFS" -mindepth 1
	assert_line "$PORT_FOLDER/hw_counters/retransmits"
	assert_equal "$(verbs a "$WORK/walk" "$SYSFS" | sort)" "$(sort <<<"$output")"
	run -0 verbs a sh -c "cat ${SYSFS}_verbs/uverbs*/ibdev; test -c /dev/infiniband/rdma_cm"
	assert_output xroce0
}

@test "the counters are those of rdmactl stat, and move on in a file that is held open" {
	device_add b
	spawn holder verbs a bash -c "cd $PORT_FOLDER/counters; exec 5<port_rcv_packets; cat <&5
		until ((\$(</dev/fd/5) >= 100)); do sleep 0.1; done"
	wait_log holder '^0$'
	run -0 pair ibv_rc_pingpong -g 0 -n 100
	finish holder 10
	run -0 verbs a cat "$PORT_FOLDER"/{hw_counters/tx_bytes,counters/port_{rcv_data,xmit_packets}}
	assert_output "$(query a '.[0].counters | .tx_bytes, (.rx_bytes / 4 | floor), .tx_packets' stat show)"
}

@test "the files follow addresses, the link's state and name, and devices that come and go" {
	local index

	assert reads "$PORT_FOLDER/state" ACTIVE
	address_add a eth0 198.51.100.1/24
	wait_until 10 has_gid 198.51.100.1
	index=$(gid_index a 198.51.100.1)
	assert reads "$PORT_FOLDER/gids/$index" ffff:c633:6401
	assert reads "$PORT_FOLDER/gid_attrs/ndevs/$index" eth0
	ip_on a address del 198.51.100.1/24 dev eth0
	wait_until 10 reads "$PORT_FOLDER/gid_attrs/types/$index" 'Invalid argument'

	ip_on a link set eth0 down
	ip_on a link set eth0 name other
	wait_until 10 reads "$PORT_FOLDER/gid_attrs/ndevs/0" other
	wait_until 10 reads "$PORT_FOLDER/state" '1: DOWN'
	assert_equal "$(verbs a ls "$SYSFS/xroce0/device/net")" other

	cable a eth1 b eth1
	address_add a eth1 203.0.113.1/24
	on a rdmactl link add second netdev eth1
	on a rdmactl link del xroce0
	run -0 verbs a sh -c "ls $SYSFS; cat ${SYSFS}_verbs/*/ibdev; ls /dev/infiniband | wc -l"
	assert_output $'second\nsecond\n2'
}

@test "the folder serves where /run is another, cannot be written or left, and goes with the daemon" {
	local folder

	run -0 on a unshare -m sh -c "mount -t tmpfs none /run && rdmactl run ls $SYSFS"
	assert_output xroce0
	run -0 verbs a sh -c "cd $SYSFS && ! touch xroce0/new 2>/dev/null && ls ../../../../.."
	assert_output $'dev\nsys'

	folder=$(folder_of a)
	stop xroced-a KILL
	daemon_start a
	assert reads "$PORT_FOLDER/state" ACTIVE
	wait_until 10 test ! -e "$folder"
	folder=$(folder_of a)
	stop xroced-a
	assert test ! -e "$folder"
}

@test "a private device has them too, and leaves none behind, even if rdmactl is killed" {
	local look="cat $PORT_FOLDER/state; realpath -e $SYSFS/xroce0/ports; cd $SYSFS; ls; env pwd -P"

	run -0 as_user b rdmactl run --private sh -ec "$look"
	assert_equal "${lines[*]:0:3}" "4: ACTIVE $SYSFS/xroce0/ports xroce0"
	assert test ! -e "${lines[3]%"$SYSFS"}"
	run -0 as_user b rdmactl run --private "$BUILD/selftests/verbs/api" preload

	spawn private as_user b rdmactl run --private sh -ec "$look; exec sleep inf"
	wait_log private xroce-sysfs
	stop private KILL
	wait_until 10 test ! -e "$(log_of private | grep -o '.*xroce-sysfs[^/]*')"
}

@test "a folder that has been removed is made anew, and what has taken its name is left alone" {
	local folder

	assert reads "$PORT_FOLDER/state" ACTIVE
	folder=$(folder_of a)
	mkdir "$WORK/other"
	kill -s STOP "$(pid_of xroced-a)"
	rm -r "$folder"
	ln -s "$WORK/other" "$folder"
	kill -s CONT "$(pid_of xroced-a)"
	address_add a eth0 198.51.100.1/24
	wait_until 10 has_gid 198.51.100.1
	run reads "$PORT_FOLDER/state" ACTIVE
	stop xroced-a
	rm "$folder"
	assert_success
	assert_equal "$(ls -A "$WORK/other")" ''
}
