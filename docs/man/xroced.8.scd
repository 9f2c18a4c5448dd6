xroced(8) "xroce"

; SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause

# NAME

xroced - the control plane of xroce's RDMA devices

# SYNOPSIS

*xroced* [*--on-demand*|*--private*]

# DESCRIPTION

*xroced* serves the devices of one network namespace. It attaches the XDP
or tc hooks, keeps the GID tables, gives processes their sockets and QP numbers, and
is the connection manager and the subnet administrator. No data passes through it.

It stays in the foreground, logs to the standard error, and reports readiness as
*sd_notify*(3) does. Devices are made by *rdmactl*(8), or by attaching
_lib/xroce/xroce.bpf.o_ to a netdev with *ip-link*(8).

Devices and established traffic outlive the daemon, and the next one takes them
over. So SIGTERM and SIGINT, which end it, remove nothing; *rdmactl link del* does.

# OPTIONS

*--on-demand*
	Exit when the last device is deleted, or when nothing else is left in the
	namespace. *rdmactl link add* starts the daemon this way if none runs.

*--private*
	Serve one command, with no privilege and no BPF. *rdmactl run --private* starts
	the daemon this way, with the control socket as its standard input.

*--version*, *--help*
	Print the version, or a summary.

# THE SERVICE

_xroced.service_ starts the daemon once the network is online, and then runs

```
rdmactl -b /etc/xroce/links.conf --keep --force
```

as it does again on *systemctl reload xroced*. A line that fails is logged with its
number, and the others still run. A device, rule or join whose line has been removed
or changed stays until it is deleted.

The service cannot start while a daemon that *rdmactl* started is running. End that
one first; *ss -xlp | grep xroced* gives its pid.

# PRIVILEGES

The daemon must start as root in the initial user namespace. It keeps
CAP_NET_ADMIN, CAP_NET_RAW, CAP_SYS_ADMIN, CAP_IPC_LOCK and CAP_SYS_PTRACE. Any user
in the network namespace may connect to it and open a device, within quotas.

RoCE has no authentication, and the hook takes its frames before the host's firewall
sees them. Use it on a network that you trust.

# EXIT STATUS

0 after a signal or when no longer needed, 1 for a failure, and 2 for misuse.

# FILES

_/etc/xroce/links.conf_
	The service's devices.

_/run/xroce/start.lock_
	Keeps two daemons from starting in one namespace.

_/run/xroce/xroce-sysfs.\*_
	What programs see as _/sys/class/infiniband_; in _/dev/shm_ for *--private*.

_/var/log/xroced.log_
	The log of a daemon that *rdmactl* started.

# SEE ALSO

*rdmactl*(8)
