# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Messages of 64 bytes, as many as will go.

row tcp-rate bare "TCP, one message a call" tcp_rate 64
row floor-rate floor "bare AF_XDP frames" floor_stream 64 rate
for verb in write send; do
	row "$verb-rate" xroce "ib_${verb}_bw" with ROUTE=direct bandwidth "ib_${verb}_bw" 64 2000000
	ratio "ib_${verb}_bw, 64 B / TCP, one message a call" "$verb-rate.rate" tcp-rate.rate '>=' 5
	ratio "ib_${verb}_bw, 64 B / bare AF_XDP's frames" "$verb-rate.rate" floor-rate.rate '>=' 5
done
row many-qps xroce "ib_write_bw over 1,000 QPs" with ROUTE=direct bandwidth ib_write_bw 64 2000 -q 1000
ratio "message rate over 1,000 QPs / over one" many-qps.rate write-rate.rate '>=' 0.7
