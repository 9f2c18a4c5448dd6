# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# What the connection manager's tests share.

export PEER=$BUILD/selftests/cm/peer

# cm_ids HOST STATE: how many ids are in that state.
cm_ids() {
	query "$1" "map(select(.state == \"$2\")) | length" res show cm_id
}

# cm_ids_are HOST STATE COUNT: for wait_until.
cm_ids_are() {
	[[ $(cm_ids "$1" "$2") == "$3" ]]
}

# cm_listens HOST: a READY for "pair".
cm_listens() {
	! cm_ids_are "$1" LISTEN 0
}

cm_is_empty() {
	[[ $(query "$1" length res show cm_id) == 0 ]]
}

# cm_server PROGRAM...: start it on $SERVER or a, and wait until it listens.
cm_server() {
	wait_until 10 cm_ids_are "${SERVER:-a}" LISTEN 0
	spawn server verbs "${SERVER:-a}" "$@"
	READY=cm_listens wait_until 20 server_ready "${SERVER:-a}"
}

# cm_client PROGRAM...: run it on $CLIENT or b. Both it and the server must succeed.
cm_client() {
	DEADLINE=20 run -0 verbs "${CLIENT:-b}" "$@"
	finish server 20
}

# rping_pair ADDRESS [OPTION...]
rping_pair() {
	cm_server rping -s -a "$1" -V -C 10 "${@:2}"
	cm_client rping -c -a "$1" -V -v -C 10 "${@:2}"
	assert_line --partial 'rdma-ping-9: '
}

# cmatose_pair PROGRAM ADDRESS [OPTION...]: ucmatose or udaddy.
cmatose_pair() {
	cm_server "$1" -b "$2" "${@:3}"
	cm_client "$1" -s "$2" "${@:3}"
	assert_line 'data transfers complete'
	assert_line 'return status 0'
}

# stock_programs ADDRESS: each of librdmacm's examples, with its server at that address.
stock_programs() {
	rping_pair "$1"
	rping_pair "$1" -q
	cmatose_pair ucmatose "$1" -c 4
	cmatose_pair udaddy "$1" -c 4

	cm_server rdma_server -s "$1"
	cm_client rdma_client -s "$1"
	assert_line 'rdma_client: end 0'

	cm_server cmtime -b "$1"
	DEADLINE=20 run -0 verbs "${CLIENT:-b}" cmtime -s "$1" -c 200
	assert_line --regexp '^connect +:'
	# At its end cmtime destroys a channel under its own thread, which may say "failure in ...".
	refute_output --regexp 'error|failure [^i]'
	stop server KILL
}

# peers_connect [CLIENT-OPTION...]: a lasting connection from "client" on b to "server" on a.
peers_connect() {
	cm_server "$PEER" listen "$A4" 7000
	spawn client verbs b "$PEER" "$@" connect "$A4" 7000
	wait_log client 'path MTU'
	wait_log server 'path MTU'
}

# client_disconnects: and both ends hear of it.
client_disconnects() {
	kill -s USR1 "$(pid_of client)"
	finish client 20
	wait_log client 'DISCONNECTED 0'
	wait_log server 'DISCONNECTED 0'
}

# cm_fields ATTRIBUTE FIELD...: tshark's reading of the captured MADs of one kind.
cm_fields() {
	capture_fields "infiniband.mad.mgmtclass == 7 && infiniband.mad.attributeid == $1" "${@:2}" |
		sort -u | tr '\t' ' '
}
