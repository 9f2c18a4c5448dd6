// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "ctl/daemon/sa/igmp.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <unistd.h>

#include "ctl/daemon/address.h"
#include "ctl/daemon/netdev.h"

/* The kernel searches a socket's memberships one by one. */
#define MEMBERSHIPS_MAX 256

/* It is never bound, so it receives nothing. */
struct sa_igmp_socket {
	int fd;
	unsigned int memberships;
	bool full;
	LIST_ENTRY(sa_igmp_socket) entry; /* unless it is full */
};

static LIST_HEAD(, sa_igmp_socket) with_room[2]; /* for IPv6, and for IPv4 */

static int set_membership(int fd, bool join, const union xr_gid *mgid, __u32 ifindex)
{
	struct ip_mreqn ipv4 = { .imr_multiaddr = { mgid->word[3] }, .imr_ifindex = (int)ifindex };
	struct ipv6_mreq ipv6 = { .ipv6mr_interface = ifindex };
	int failed;

	memcpy(&ipv6.ipv6mr_multiaddr, mgid, sizeof(*mgid));
	if (xr_gid_is_ipv4(mgid))
		failed = setsockopt(fd, IPPROTO_IP, join ? IP_ADD_MEMBERSHIP : IP_DROP_MEMBERSHIP,
				    &ipv4, sizeof(ipv4));
	else
		failed = setsockopt(fd, IPPROTO_IPV6, join ? IPV6_JOIN_GROUP : IPV6_LEAVE_GROUP,
				    &ipv6, sizeof(ipv6));
	return failed ? -errno : 0;
}

static struct sa_igmp_socket *open_socket(const union xr_gid *mgid)
{
	struct sa_igmp_socket *sock = calloc(1, sizeof(*sock));

	if (!sock)
		return NULL;
	sock->fd = socket(xr_gid_family(mgid), SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (sock->fd < 0) {
		free(sock);
		return NULL;
	}
	LIST_INSERT_HEAD(&with_room[xr_gid_is_ipv4(mgid)], sock, entry);
	return sock;
}

static void close_if_idle(struct sa_igmp_socket *sock)
{
	if (sock->memberships)
		return;
	LIST_REMOVE(sock, entry);
	close(sock->fd);
	free(sock);
}

static bool means_full(int status)
{
	return status == -ENOBUFS || status == -ENOMEM;
}

/* A socket that turns out to be full is set aside, and an empty one has the last word. */
static int place(struct sa_igmp *igmp, const union xr_gid *mgid, __u32 ifindex)
{
	for (;;) {
		struct sa_igmp_socket *sock =
			LIST_FIRST(&with_room[xr_gid_is_ipv4(mgid)]) ?: open_socket(mgid);
		int status = -ENOBUFS;

		if (!sock)
			return -errno;
		if (sock->memberships < MEMBERSHIPS_MAX)
			status = set_membership(sock->fd, true, mgid, ifindex);
		if (!status) {
			sock->memberships++;
			*igmp = (struct sa_igmp){ sock, ifindex };
			return 0;
		}
		if (!means_full(status) || !sock->memberships) {
			close_if_idle(sock);
			return status;
		}
		LIST_REMOVE(sock, entry);
		sock->full = true;
	}
}

int sa_igmp_join(struct sa_igmp *igmp, const union xr_gid *mgid, __u32 ifindex,
		 struct xr_error *error)
{
	int status = place(igmp, mgid, ifindex);

	if (!status)
		return 0;
	return xr_fail(
		error, status, "%s: cannot join it on %s: %m%s", xr_gid_text(mgid),
		xr_netdev_name(ifindex),
		means_full(status) ?
			"; the sysctls net.ipv4.igmp_max_memberships and net.core.optmem_max must allow a socket one group" :
			"");
}

void sa_igmp_leave(struct sa_igmp *igmp, const union xr_gid *mgid)
{
	struct sa_igmp_socket *sock = igmp->socket;

	if (!sock)
		return;
	set_membership(sock->fd, false, mgid, igmp->ifindex);
	if (sock->full)
		LIST_INSERT_HEAD(&with_room[xr_gid_is_ipv4(mgid)], sock, entry);
	sock->full = false;
	sock->memberships--;
	close_if_idle(sock);
	*igmp = (struct sa_igmp){};
}
