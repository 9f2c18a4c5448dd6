# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Watching and spoiling RoCEv2 traffic at the host "mid" of a bridge or router topology. A capture
# at either end would see nothing, since AF_XDP bypasses the packet taps.

# capture_start [FILTER]: record what enters the middle, in $WORK/capture.pcap.
# shellcheck disable=SC2120
capture_start() {
	local where=(-i br0)

	ip_on mid link show br0 &>/dev/null || where=(-i to-a)
	spawn capture on mid tcpdump -Z root -n -U --immediate-mode -B 65536 -s 9300 "${where[@]}" \
		-w "$WORK/capture.pcap" "${1:-udp dst port 4791}"
	wait_log capture 'listening on'
}

# tcpdump sleeps only when it has taken every frame.
capture_settled() {
	local before

	before=$(stat -c %s "$WORK/capture.pcap")
	sleep 0.1
	grep -q '^State:.S' "/proc/$(pid_of capture)/status" &&
		((before == $(stat -c %s "$WORK/capture.pcap")))
}

capture_stop() {
	wait_until 10 capture_settled
	stop capture
}

# capture_fields DISPLAY-FILTER FIELD...: tshark's reading of the capture, a line for each frame.
capture_fields() {
	local fields=("${@:2}")

	tshark -n -r "$WORK/capture.pcap" -Y "$1" -T fields "${fields[@]/#/-e}" 2>"$WORK/tshark.log"
}

# drop_start MATCH [HOST...]: drop the RoCEv2 frames from these hosts that meet an nftables match.
drop_start() {
	local match=$1 host
	shift
	(($#)) || set -- a b

	for host; do
		on mid nft -f - <<-RULES
			table netdev loss {
				chain from-$host {
					type filter hook ingress device "to-$host" priority 0
					udp dport 4791 $match counter drop
				}
			}
		RULES
	done
}

# loss_start PERCENT [HOST...]: drop at random. PERCENT may be a fraction.
loss_start() {
	drop_start "numgen random mod 10000 < $(awk "BEGIN { printf \"%d\", $1 * 100 }")" "${@:2}"
}

# How many frames have been dropped.
loss_count() {
	on mid nft -j list table netdev loss | jq '[.. | .counter?.packets? // empty] | add'
}

loss_stop() {
	on mid nft delete table netdev loss
}
