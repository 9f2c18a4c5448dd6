# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The cost of a connection, when many are made at once.

cm_listens() {
	[[ $(query a 'map(select(.state == "LISTEN")) | length' res show cm_id port "$1") != 0 ]]
}

# cm_connections COUNT: every step of cmtime up to the connection, the making of QPs included.
cm_connections() {
	local port=$((10000 + SECONDS))

	CPU=$SERVER_CPU spawn server verbs a cmtime -p "$port"
	wait_until 10 cm_listens "$port"
	CPU=$CLIENT_CPU figures '/error|failure [^i]/ { failed = 1 }
		/^(create id|resolve addr|resolve route|create qp|connect) *:/ { up += $NF }
		/^(disconnect|destroy) *:/ { down += $NF }
		END { if (!failed) print "connect", up, "us\ndisconnect", down, "us" }' \
		verbs b cmtime -s "$A4" -p "$port" -c "$1"
}

tcp_connections() {
	local program=(prlimit --nofile=$(($1 + 64)) "$BUILD/selftests/cm/tcp-connect" "$1"
		$((10000 + RANDOM % 20000)))

	tcp_server "${program[@]}"
	on_client "${program[@]}" "$A4"
}

rounds 5
row cm-first xroce "cmtime, the first connection, with the set-up of both processes" cm_connections 1
row cm-1k xroce "cmtime, 1,000 connections, each" cm_connections 1000
row tcp-1k bare "TCP, 1,000 connects and accepts, each" tcp_connections 1000
row cm-10k xroce "cmtime, 10,000 connections, each" cm_connections 10000
row tcp-10k bare "TCP, 10,000 connects and accepts, each" tcp_connections 10000
ratio "A connection's cost / TCP's, at 1,000" cm-1k.connect tcp-1k.connect '<=' 5
ratio "A connection's cost / TCP's, at 10,000" cm-10k.connect tcp-10k.connect '<=' 5
ratio "A connection's cost at 10,000 / at 1,000" cm-10k.connect cm-1k.connect '<=' 1.25
