rdmactl(8) "xroce"

; SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause

# NAME

rdmactl - manage xroce's RDMA devices, and run programs on them

# SYNOPSIS

*rdmactl* [*-j*] _OBJECT_ _COMMAND_ [_ARGUMENT_...]++
*rdmactl* [*-j*] *-b* _FILE_++
*rdmactl run* [*--direct*|*--shared*|*--private*] [*--preload*] _PROGRAM_ [_ARG_...]++
*rdmactl* [_OBJECT_ [_COMMAND_]] *help*

# DESCRIPTION

xroce gives an Ethernet netdev an RDMA device that speaks RoCEv2. *rdmactl* acts
on the network namespace that it runs in, through that namespace's *xroced*(8).

The grammar is that of *ip*(8). Keywords may come in any order and letter case,
and an object alone means *show*. A number is decimal, or hexadecimal after 0x.
An _ADDRESS_ is an IPv4 address, an IPv6 address or a GID. In listings, _NAME_ or
*dev* _NAME_ can replace *link* _NAME_.

Commands and keywords may be cut short while they stay unambiguous, as in
*link sh*, but a word that could be a device's name is read as the name. As in
*rdma*(8), *res qp* is *res show qp*, and *dev* [_NAME_] is *link show*. Put *help*
last.

Changing links and flow rules takes CAP_NET_ADMIN. Without it, a user sees only
their own processes, objects and connections.

# OPTIONS

*-j*, *--json*
	Print JSON: one array, or from *top*, *monitor* and *flow add* an object on
	each line.

*-b*, *--batch* _FILE_
	See *batch* below.

*-V*, *--version*
	Print the version.

*-h*, *--help*
	Describe the commands that begin with the words given.

# PROGRAMS

*run* [*--direct*|*--shared*|*--private*] [*--preload*] _PROGRAM_ [_ARG_...]
	Execute a program with xroce's libibverbs, librdmacm and libibumad in place
	of the system's, and of any that its RPATH names. Its children inherit them.
	A program whose RPATH names other copies of these libraries is executed a
	second time, before any of its code has run. Under valgrind that fails with a
	message; there, *--preload* loads xroce's libraries first in every
	child, where their functions replace any others of the same name.

	On each NIC, one process with CAP_NET_RAW gets the _direct_ route (AF_XDP), and
	loses it to a busy one when idle. All others take the _shared_ route.
	*--direct* takes the direct route and keeps it, or fails, and *--shared* never asks.

	*--private* gives the program and its descendants a device of their own, on
	_lo_, and needs no root or set-up. *rdmactl* waits, passes signals on, and ends
	as the program does. The device ends with it.

	A program that is set-user-ID, set-group-ID or has file capabilities ignores
	the variables that do this. If _PROGRAM_ is one, *run* says so and goes on.

*env* [shell|unit|container] [*--direct*|*--shared*]
	Print those variables: for a shell's *eval* (the default), as a drop-in for a
	systemd service, or as a container's *--env-file*. Only the first form keeps
	what the caller has in them.

# DEVICES

*link add* _NAME_ *netdev* _DEV_ [*xdp* auto|native|generic|tc] [*type* rxe] [_OPTION_...]
	Make a device, and start *xroced* if none runs here. _DEV_ must have an IP
	address and no other XDP program, and be no bridge's or bond's slave. Its
	VLANs belong to the same device. *type* is for lines written for Soft-RoCE, and
	changes nothing. A device on _lo_ reaches only this host, and
	has each of the host's addresses that no other device has.

	*xdp* names the hook that steers RoCE frames: XDP in the driver (*native*), a
	program at tc ingress (*tc*), or the kernel's *generic* XDP with that program
	behind it. *auto* picks *native* if the NIC's driver, or each slave's, accepts
	it. Otherwise it picks *tc*, and prints why, with any commands that would allow
	*native*.

*link set* _NAME_ _OPTION_...
	Change these options:

	*extensions* on|off
		The faster protocol between two xroce peers (default on). Other peers
		always get plain RoCEv2.

	*hash* usable-slaves|all-slaves
		What a bond's hash is spread over (default usable-slaves).

	*udp-port* reserve|share
		By default *xroced* reserves UDP port 4791, and *link add* fails if
		another has it, such as Soft-RoCE. With *share* the port need not be
		free, and is not reserved for this device. Its other owner then gets
		nothing that is sent to the device's addresses.

*link del* _NAME_
	Remove a device, and leave its netdev as it was found.

*link show* [*link* _NAME_]
	List the devices, their hook (after *xdp*), and who has the direct route.

*gid show* [*link* _NAME_] [*address* _ADDRESS_]
	List the GIDs, with the index that programs ask for. Index 0 is for IPv4.

*bond show* [*link* _NAME_]
	List the devices on bonds, how a slave is chosen, and the slaves.

*bond resolve* _NAME_ *dst* _ADDRESS_ [*src* _ADDRESS_] [*flow-label* _N_|*sport* _N_] [*all-slaves*]
	Name the slave by which a flow leaves.

*batch* _FILE_ [*--force*] [*--keep*]
	Run the command on each line of _FILE_, or of the standard input if that is
	"-". A failure is reported with its line number and ends the batch, unless
	*--force* is given. The exit status is the first failure's. With *--keep*, a
	*link add* whose device is on that netdev already only sets the options that
	it names, and a *flow add* or *mcast join* that is in effect adds nothing.

	The file is UTF-8, with any kind of line end. Blank lines are skipped, a word
	that begins with # starts a comment, quotes keep blanks in a word, and a final
	backslash continues a line. A leading "rdmactl" is ignored. A command has at
	most 8191 bytes, and cannot be *run*, *env* or *batch*.

# LOOKING INSIDE

*doctor* [_PEER_]
	Check the host, the daemon and each device. A finding is *ok*, *advice* or
	*broken*, and the last two come with a fix. The exit status is 1 if anything is
	broken. Run it as the user who runs the programs.

	With an address, also send that peer's connection manager a request over
	RoCEv2, which any RoCE stack answers, and measure by ICMP the round-trip time
	and the largest packet that passes. End a link-local address with %_DEV_.

*top* [*link* _NAME_] [*interval* _SECONDS_] [*count* _N_] [*rows* _N_]
	Show bits sent and received, retransmissions, RNR NAKs and drops each second,
	by device, process and QP, the busiest first. *count* limits the reports, and
	*rows* each table.

	Devices and processes count bytes from the IP header on, and RNR NAKs in both
	directions. QPs count payload, and RNR NAKs received. With *-j* the figures
	are not rates, but the growth over _elapsed_us_.

*monitor* [*link*] [*gid*] [*cm*] [*mcast*] [*bond*] [*dev* _NAME_]
	Print events of these kinds, or of all, as they happen, with the time in UTC.
	The object "monitor" tells of the stream itself: _connected_; _disconnected_,
	after which it waits for the next daemon; and _lost_, with a count, if it has
	fallen more than about 3,000 events behind.

*capture* [*link* _NAME_] [*file* _FILE_] [*count* _N_] [*snaplen* _N_]
	Write the RoCE and steered frames that a device sends and receives, which
	*tcpdump*(8) may miss, as pcap to a file or the standard output. It takes
	CAP_NET_RAW, and reports how many frames it dropped.

*stat show* [*link* _NAME_]
	Print each device's counters, summed over live and ended processes.

*stat show process* [*link* _NAME_]
	Print each process's counters.

*stat show prometheus* [*link* _NAME_]
	Print each device's counters in Prometheus's text format, named
	xroce\__COUNTER_\_total and labelled by link, and the gauges xroce_link_up and
	xroce_processes.

*stat describe* [*link* _NAME_]
	Say what each counter counts.

*res show* [*link* _NAME_] [*pid* _N_]
	Count the verbs objects. If a signal, a debugger or a cgroup has stopped a process, or
	*xroced* is answering for it, it counts in *stopped_processes*, and the lists
	below mark its objects with *process stopped*.

*res show qp* [*link* _NAME_] [*pid* _N_] [*lqpn* _N_]
	List the queue pairs, with their state, peer, route and counters.

*res show cm_id* [*link* _NAME_] [*pid* _N_] [*port* _N_]
	List the connection manager's listeners and connections.

*res show pd* [*link* _NAME_] [*pid* _N_]++
*res show cq* [*link* _NAME_] [*pid* _N_]++
*res show srq* [*link* _NAME_] [*pid* _N_]++
*res show mr* [*link* _NAME_] [*pid* _N_]++
*res show mw* [*link* _NAME_] [*pid* _N_]
	List the protection domains, completion queues, shared receive queues, memory
	regions or memory windows.

# MULTICAST AND THE SUBNET ADMINISTRATOR

A _GROUP_ is a multicast address or an MGID. A _STATE_ is full (the default),
nonmember, sendonly-nonmember or sendonly-full. A _COMPONENT_ is one of:

*from* _ADDRESS_
	The port's own address, and so the VLAN.

*mtu* _BYTES_, *rate* _GBPS_, *lifetime* _EXPONENT_
	Each is N, >N, <N or best. A lifetime is 4.096 us << N.

*pkey* _N_, *sl* _N_, *tclass* _N_, *flow-label* _N_, *hop-limit* _N_
	The record's fields of those names.

*mcast join* _GROUP_ [*link* _NAME_] [*state* _STATE_] [*qkey* _N_] [_COMPONENT_...]
	Join a group. Each join needs its own *mcast leave*.

*mcast leave* _GROUP_ [*link* _NAME_] [*state* _STATE_]
	Give up one of this user's joins.

*mcast show* [*group* _GROUP_] [*link* _NAME_]
	List the groups, with the members in each state.

*sa path* *to* _ADDRESS_ [*link* _NAME_] [*reversible*] [*qos-class* _N_] [*service-id* _N_] [_COMPONENT_...]
	Ask for the path record to an address.

*sa mcmember* [*group* _GROUP_] [*link* _NAME_] [*state* _STATE_] [*qkey* _N_] [_COMPONENT_...]
	List the multicast member records that match.

*sa classportinfo* [*link* _NAME_]
	Show what the subnet administrator can do.

*sa guidinfo* [*link* _NAME_]
	List the port's GUIDs, which are the low halves of its GIDs.

*sa set* *sendonly-full* on|off [*link* _NAME_]
	Whether to announce and admit that join state, until *xroced* restarts.

# FLOW STEERING

*flow add* _NAME_ [_MATCH_...] [_ORDER_...] [*dont-trap*] *action* _ACTION_
	Add a rule, and print it with its id. _ACTION_ is *drop*, *pass*, *count*,
	*tag* _N_, or *qp* _QPN_ [*tag* _N_] for a raw packet QP. With *dont-trap*
	the QP gets a copy, and the frame goes on.

	A _MATCH_ is *ipv4*, *ipv6*, *tcp* or *udp*, or one of these with a
	_VALUE_[/_MASK_]: *dmac*, *smac*, *ethertype*, *vlan*, *pcp*, *src*, *dst*,
	*proto*, *tos*, *ttl*, *ipflags*, *flowlabel*, *sport*, *dport*.

	_ORDER_ is *type* sniffer|normal|mc-default|all-default (default normal),
	*domain* user|ethtool|rfs|nic (default ethtool) or *priority* _N_ (default 0).
	In each, the earlier or lower is tried first.

*flow del* _NAME_ *id* _ID_
	Delete a rule, even a process's.

*flow show* [*link* _NAME_]
	List the rules in the order in which they are tried.

# OTHER COMMANDS

*version*
	Print the version.

*complete* *--* [_WORD_...]
	List what may follow these words, for a shell's completion. ":file" and
	":program" stand for any file and any program.

# EXIT STATUS

0 for success, 1 for failure and 2 for misuse. *run* has the program's status,
126 if that cannot be executed, and 127 if it is not found.

# ENVIRONMENT

*XROCE_LOG*
	Where a daemon that *rdmactl* starts writes its log, in place of
	_/var/log/xroced.log_.

*XROCE_ROUTE*
	In a program: "direct" or "shared", as the options of *run*.

*XROCE_CM_TIMEOUT_MS*
	In a program: how long a connection request waits for a silent peer.

# FILES

_/etc/xroce/links.conf_
	The batch that _xroced.service_ runs when it starts or is reloaded.

# EXAMPLES

```
rdmactl link add xroce0 netdev eth0
rdmactl run ib_write_bw 192.0.2.1
```

# SEE ALSO

*xroced*(8), *ip*(8), *rdma*(8)
