# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# CM messages as tshark reads them. The expected values are those that Linux 6.12 sends.

load lib/test
load cm/cm

setup() {
	topology_bridge
	devices_add extensions off
	capture_start
}

@test "tshark decodes every message, and the fields are Linux's" {
	local cm=infiniband.cm req=infiniband.cm.req

	cm_server "$PEER" listen "$A4" 7174
	kill -s STOP "$(pid_of server)"
	spawn client verbs b "$PEER" connect "$A4" 7174
	wait_until 10 counter_reaches b cm_rx_mra 1
	kill -s CONT "$(pid_of server)"
	wait_log server 'path MTU'
	client_disconnects
	stop server
	run -1 verbs b "$PEER" connect "$A4" 7174
	cmatose_pair udaddy "$A4"
	capture_stop

	run -0 capture_fields infiniband.mad _ws.col.Info
	for name in ConnectRequest MsgRcptAck ConnectReject ConnectReply ReadyToUse \
		DisconnectRequest DisconnectReply ServiceIDResReq ServiceIDResReqResp; do
		assert_line --regexp "CM: $name\b"
	done
	run -0 capture_fields '_ws.malformed || (infiniband.mad && !(infiniband.bth.destqp == 1 &&
		infiniband.deth.q_key == 0x80010000 && infiniband.deth.srcqp == 1 && ip.ttl == 64 &&
		ip.flags.df == 1 && udp.srcport >= 0xc000 && infiniband.bth.p_key == 0xffff &&
		infiniband.mad.classversion == 2 && infiniband.mad.method == 3))' frame.number
	assert_output ''

	run -0 cm_fields 0x10 $req.serviceid.{protocol,dport} $req.{remoteresptout,localresptout} \
		$req.{maxcmretr,pkey,pppmtu,retrcount,rnrretrcount,transpsvctype}
	assert_output '0x06 0x1c06 0x14 0x14 0x0f 0xffff 0x03 0x07 0x07 0x00'
	run -0 cm_fields 0x10 $req.prim_{locallid,remotelid,localgid_ipv4,remotegid_ipv4} \
		$req.prim_{hoplim,subnetlocal,localacktout} $req.alt_locallid $req.ip_cm.{ipv,sip4,dip4}
	assert_output "65535 65535 $B4 $A4 0x40 0x00 0x11 0 0x04 $B4 $A4"
	run -0 cm_fields 0x12 $cm.rej.{msgrej,reason}
	assert_output '0x00 0x0008'
	run -0 cm_fields 0x13 $cm.rep.{rnrretrcount,failoveracc,localqpn}
	assert_output "0x07 0x00 $(cm_fields 0x15 $req.remoteqpneecn)"
	run -0 "$ROOT/selftests/wire/roce.py" check "$WORK/capture.pcap"
}

@test "a connection's first packets have the PSNs that the other side named" {
	rping_pair "$A6"
	capture_stop

	run -0 capture_fields "ipv6.src == $B6 && infiniband.bth.opcode == 4" infiniband.bth.psn
	assert_number "${lines[0]}" == $(($(cm_fields 0x13 infiniband.cm.rep.startpsn)))
	run -0 capture_fields "ipv6.src == $A6 && infiniband.bth.opcode == 12" infiniband.bth.psn
	assert_number "${lines[0]}" == $(($(cm_fields 0x10 infiniband.cm.req.startpsn)))
	run -0 cm_fields 0x10 infiniband.cm.req.ip_cm.{ipv,sip6,dip6}
	assert_output "0x06 $B6 $A6"
}

@test "a path's traffic class, hop limit and flow label reach the IP header" {
	cm_server "$PEER" listen :: 7000
	spawn four verbs b "$PEER" -t 0x68 -m 512 connect "$A4" 7000
	spawn six verbs b "$PEER" -t 0x68 -m 512 connect "$A6" 7000
	wait_until 10 cm_ids_are a ESTABLISHED 2
	capture_stop

	run -0 cm_fields '0x10 && ip' ip.dsfield.dscp ip.ttl
	assert_output '26 9'
	run -0 cm_fields '0x10 && ipv6' ipv6.tclass.dscp ipv6.hlim ipv6.flow
	assert_output --regexp '^26 9 0x0*12345$'
	run -0 cm_fields '0x13 && ip' ip.dsfield.dscp ip.ttl
	assert_output '26 64'
}
