# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Latency and throughput against size, at sizes that nothing was tuned to.

# iterations BYTES BUDGET MOST: as many as move about BUDGET bytes.
iterations() {
	local count=$(($2 / $1))

	echo $((count < 8 ? 8 : count > $3 ? $3 : count))
}

rounds 1
# sockperf's messages are from 14 bytes to just under 64 KiB, and iperf3's at most 1 MiB.
for size in 1 17 333 1025 4099 20001 65000; do
	row "send-lat-$size" xroce "ib_send_lat, $size B" \
		latency ib_send_lat "$size" "$(iterations "$size" 100000000 20000)"
	point latency "xroce SEND" "$size" "send-lat-$size.median"
	if ((size >= 14)); then
		row "tcp-lat-$size" bare "TCP, spinning, $size B" tcp_latency "$size" --nonblocked
		point latency "TCP, spinning" "$size" "tcp-lat-$size.median"
	fi
	if ((size <= 1400)); then
		row "floor-lat-$size" floor "bare AF_XDP, $size B" floor_latency "$size"
		point latency "bare AF_XDP" "$size" "floor-lat-$size.median"
	fi
done

for size in 77 1025 4099 70001 1000003 67108864; do
	for verb in write read send; do
		row "$verb-bw-$size" xroce "ib_${verb}_bw, $size B" \
			bandwidth "ib_${verb}_bw" "$size" "$(iterations "$size" 400000000 500000)"
		point throughput "xroce ${verb^^}" "$size" "$verb-bw-$size.throughput"
	done
	if ((size <= 1048576)); then
		row "tcp-bw-$size" bare "TCP, all offloads, $size B" tcp_throughput -N -l "$size"
		point throughput "TCP, all offloads" "$size" "tcp-bw-$size.throughput"
		row "tcp-plain-$size" no_offload "TCP, no segmentation offload, $size B" \
			tcp_throughput -N -l "$size"
		point throughput "TCP, no segmentation offload" "$size" "tcp-plain-$size.throughput"
	fi
done
