# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# What programs see of libibverbs and the preload before they move any data.

load lib/test

LIBRARY=$BUILD/lib/xroce/libibverbs.so.1
SYSFS=/sys/class/infiniband

setup_file() {
	STOCK_LIBIBVERBS=$(realpath "$(pkg-config --variable libdir libibverbs)/libibverbs.so.1")
	export STOCK_LIBIBVERBS
	topology_pair
	device_add a
}

symbols() {
	nm -D --defined-only --format=just-symbols "$1" | sed 's/@@/@/' | sort
}

@test "the library has every symbol and version of the system's" {
	assert_number "$(symbols "$STOCK_LIBIBVERBS" | wc -l)" '>=' 180
	run -0 comm -23 <(symbols "$STOCK_LIBIBVERBS") <(symbols "$LIBRARY")
	assert_output ''
}

@test "the library needs only libc and ISA-L, stays loaded, and keeps the engine to itself" {
	run -0 readelf -d "$LIBRARY"
	assert_output --partial 'Library soname: [libibverbs.so.1]'
	assert_output --partial NODELETE
	run -1 grep -Ev 'libc\.so|libisal\.so|ld-linux' <<<"$(grep NEEDED <<<"$output")"
	run -1 grep '^xr_' <(symbols "$LIBRARY")
	assert [ "${LIBRARY%.1}" -ef "$LIBRARY" ]
}

@test "names and rates are those of the system's library" {
	run -0 verbs a "$BUILD/selftests/verbs/api" names
}

@test "libibumad and librdmacm have every symbol of the system's, and those of a newer rdma-core" {
	local library

	for library in libibumad.so.3 librdmacm.so.1; do
		assert_number "$(symbols "${STOCK_LIBIBVERBS%/*}/$library" | wc -l)" '>=' 39
		run -0 comm -23 <(symbols "${STOCK_LIBIBVERBS%/*}/$library") \
			<(symbols "${LIBRARY%/*}/$library")
		assert_output ''
	done
	run -0 verbs a "$BUILD/selftests/verbs/api" newer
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
	assert_line --regexp '^dr-x.* gid_attrs$'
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

@test "a program built for an older C library sees them too" {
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
