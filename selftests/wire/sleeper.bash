# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# A process on host a that offers a region and sleeps, and scapy on host b as its peer.

PEER_QPN=4660

sleeper_start() {
	spawn sleeper verbs a "$BUILD/selftests/wire/sleeper" "::ffff:$B4" "$PEER_QPN"
	wait_log sleeper '^ready'
	read -r _ QPN RKEY REGION < <(log_of sleeper | grep '^ready')
}

# Wake it, and print what it says of its memory.
sleeper_report() {
	kill -s USR1 "$(pid_of sleeper)"
	wait_log sleeper '^inside'
	log_of sleeper | grep '^inside'
}

# scapy_write [OPTION...]: a good WRITE of 16 bytes, unless an option says otherwise.
scapy_write() {
	on b "$ROOT/selftests/wire/roce.py" write --source "$B4" --destination "$A4" \
		--mac "$(on a cat /sys/class/net/eth0/address)" --text 'written by scapy' \
		--qpn "$QPN" --rkey "$RKEY" --address "$REGION" "$@"
}

# qp_received BYTES: for wait_until.
qp_received() {
	(($(query a '.[0].rx_bytes' res show qp) == $1))
}
