# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The subnet administrator, and multicast delivery.

# shellcheck source=selftests/mcast/mcast.bash
source "$ROOT/selftests/mcast/mcast.bash"

sa_rates() {
	CPU=$CLIENT_CPU verbs a "$BUILD/selftests/mcast/rate" "$A4" "$B4"
}

# mcast_delivery RECEIVERS GROUPS: one sender floods the first group. Each receiver is a process.
mcast_delivery() {
	local i messages=$((200000 / $1))

	for ((i = 0; i < $1; i++)); do
		CPU=$SERVER_CPU member "receiver-$i" a 239.8.0.0 -g "$2"
	done
	CPU=$CLIENT_CPU send b 239.8.0.0 "$messages" -f >/dev/null
	for ((i = 0; i < $1; i++)); do
		stop "receiver-$i"
		log_of "receiver-$i"
	done | awk -v sent=$((messages * $1)) '
		/^received/ { copies += $2 }
		/^seconds/ && $2 > seconds { seconds = $2 }
		END { print "delivered", copies / seconds / 1e6, "M/s\nlost", 100 - 100 * copies / sent, "%" }'
}

row sa xroce "SA path queries, joins and leaves, one at a time" sa_rates
row mcast-1 xroce "multicast, 64 B, to 1 receiver" mcast_delivery 1 1
row mcast-8 xroce "multicast, 64 B, to 8 receivers on one core" mcast_delivery 8 1
row mcast-4k xroce "multicast, 64 B, to 1 receiver that is in 4,096 groups" mcast_delivery 1 4096
ratio "Delivery among 4,096 groups / in one" mcast-4k.delivered mcast-1.delivered '>=' 0.9
