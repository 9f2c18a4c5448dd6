// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "engine/link/udp_socket.h"

#include <errno.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/udp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#define BIND_TRIES 256
#define SEND_BUFFER (1 << 20)
#define PRIORITY_UNPRIVILEGED_MAX 6

static void close_socket(struct xr_udp_socket *socket)
{
	if (socket->port)
		xr_descriptor_close(&socket->file);
	socket->port = 0;
}

static bool has_sent_all(const struct xr_udp_socket *socket)
{
	int bytes = 0;

	if (socket->port)
		ioctl(xr_descriptor_fd(&socket->file), SIOCOUTQ, &bytes);
	return !bytes;
}

bool xr_udp_sockets_have_sent_all(const struct xr_udp_sockets *sockets)
{
	for (size_t i = 0; i < XR_UDP_POOL_SIZE; i++)
		if (!has_sent_all(&sockets->pool[0][i]) || !has_sent_all(&sockets->pool[1][i]))
			return false;
	for (size_t i = 0; i < XR_UDP_FLOWS_MAX; i++)
		if (!has_sent_all(&sockets->flows[i].socket))
			return false;
	return true;
}

void xr_udp_sockets_close(struct xr_udp_sockets *sockets)
{
	for (int i = 0; i < 2 * XR_UDP_POOL_SIZE; i++)
		close_socket(&sockets->pool[i / XR_UDP_POOL_SIZE][i % XR_UDP_POOL_SIZE]);
	for (int i = 0; i < XR_UDP_FLOWS_MAX; i++)
		close_socket(&sockets->flows[i].socket);
}

static int set_option(int fd, int level, int name, int value)
{
	return setsockopt(fd, level, name, &value, sizeof(value));
}

static int prepare(int fd, bool ipv6)
{
	/* Nothing is ever read, and members on this host get their multicast by the local route. */
	if (set_option(fd, SOL_SOCKET, SO_RCVBUF, 0) ||
	    set_option(fd, SOL_SOCKET, SO_SNDBUF, SEND_BUFFER))
		return -1;
	if (!ipv6)
		return set_option(fd, SOL_IP, IP_MTU_DISCOVER, IP_PMTUDISC_PROBE) ||
		       set_option(fd, SOL_IP, IP_MULTICAST_LOOP, 0);
	return set_option(fd, SOL_IPV6, IPV6_V6ONLY, 1) ||
	       set_option(fd, SOL_IPV6, IPV6_MTU_DISCOVER, IPV6_PMTUDISC_PROBE) ||
	       set_option(fd, SOL_IPV6, IPV6_DONTFRAG, 1) ||
	       set_option(fd, SOL_IPV6, IPV6_AUTOFLOWLABEL, 0) ||
	       set_option(fd, SOL_IPV6, IPV6_MULTICAST_LOOP, 0);
}

/* Returns the port, or 0. The family and the port stand alike in both kinds of address. */
static uint16_t bind_any(int fd, bool ipv6, uint16_t preferred)
{
	struct sockaddr_in6 any = { .sin6_family = ipv6 ? AF_INET6 : AF_INET };

	for (int i = 0; i < BIND_TRIES; i++) {
		any.sin6_port = htons(XR_UDP_SPORT_MIN | (i ? arc4random() : preferred));
		if (!bind(fd, (struct sockaddr *)&any, sizeof(any)))
			return ntohs(any.sin6_port);
		if (errno != EADDRINUSE)
			break;
	}
	return 0;
}

static int open_socket(bool ipv6)
{
	return xr_kernel_socket(ipv6 ? AF_INET6 : AF_INET,
				SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK);
}

/* Closes fd instead if port is 0. */
static bool keep_socket(struct xr_udp_socket *socket, int fd, uint16_t port, bool ipv6)
{
	if (!port) {
		xr_close(fd);
		return false;
	}
	*socket = (struct xr_udp_socket){ xr_descriptor_own_aside(fd), port, ipv6 };
	return true;
}

struct xr_udp_socket *xr_udp_socket(struct xr_udp_sockets *sockets, bool ipv6, uint16_t sport)
{
	const uint16_t index = (sport ^ sport >> 3 ^ sport >> 6) % XR_UDP_POOL_SIZE;
	struct xr_udp_socket *pooled = &sockets->pool[ipv6][index];
	uint16_t port;
	int fd;

	if (pooled->port)
		return pooled;
	fd = open_socket(ipv6);
	if (fd < 0)
		return NULL;
	sockets->first_port = sockets->first_port ?: arc4random() * XR_UDP_POOL_SIZE;
	port = prepare(fd, ipv6) ? 0 : bind_any(fd, ipv6, sockets->first_port + index);
	return keep_socket(pooled, fd, port, ipv6) ? pooled : NULL;
}

/*
 * The pooled socket shares its port only for the moment of the bind, which keeps other programs off
 * it. A flow goes on sharing, or it would keep out the next flow from its address.
 * Not connect(), which is a cancellation point: a lock is held.
 */
static int connect_beside(int fd, int pooled, const struct xr_udp_flow_key *key)
{
	const struct sockaddr_in from = { AF_INET, htons(key->port), { key->source } };
	const struct sockaddr_in to = { AF_INET, htons(XR_UDP_PORT), { key->destination } };
	const int err = set_option(fd, SOL_SOCKET, SO_BINDTOIFINDEX, (int)key->ifindex) ||
			set_option(fd, SOL_SOCKET, SO_REUSEADDR, true) ||
			set_option(pooled, SOL_SOCKET, SO_REUSEADDR, true) ||
			bind(fd, &from, sizeof(from));

	set_option(pooled, SOL_SOCKET, SO_REUSEADDR, false);
	return err || syscall(SYS_connect, fd, &to, sizeof(to));
}

static bool open_flow(struct xr_udp_flow *flow, const struct xr_udp_flow_key *key, int pooled)
{
	int fd;

	close_socket(&flow->socket);
	flow->key = *key;
	fd = open_socket(false);
	return fd >= 0 &&
	       keep_socket(&flow->socket, fd,
			   prepare(fd, false) || connect_beside(fd, pooled, key) ? 0 : key->port,
			   false);
}

static struct xr_udp_flow *find_flow(struct xr_udp_sockets *sockets,
				     const struct xr_udp_flow_key *key, int pooled, bool may_close)
{
	struct xr_udp_flow *spare = NULL;

	for (struct xr_udp_flow *flow = sockets->flows; flow < sockets->flows + XR_UDP_FLOWS_MAX;
	     flow++) {
		if (flow->socket.port && !memcmp(&flow->key, key, sizeof(*key)))
			return flow;
		if (!flow->socket.port || (!spare && may_close && !flow->paths))
			spare = flow;
	}
	return spare && open_flow(spare, key, pooled) ? spare : NULL;
}

void xr_udp_flow_get(struct xr_udp_sockets *sockets, struct xr_link_path *path, bool may_close)
{
	const struct xr_path_attr *attr = &path->path.attr;
	const struct xr_udp_flow_key key = { attr->sgid.word[3], attr->dgid.word[3],
					     path->hop->info.source.ifindex, path->socket->port };

	path->flow = find_flow(sockets, &key, xr_descriptor_use(&path->socket->file), may_close);
	if (path->flow)
		path->flow->paths++;
}

void xr_udp_flow_put(struct xr_link_path *path)
{
	if (path->flow)
		path->flow->paths--;
	path->flow = NULL;
}

void xr_udp_socket_configure(struct xr_udp_socket *socket, int fd,
			     const struct xr_udp_settings *want)
{
	const struct xr_udp_settings *have = socket->configured ? &socket->settings : NULL;

	if (!have || have->traffic_class != want->traffic_class ||
	    have->priority != want->priority) {
		set_option(fd, socket->ipv6 ? SOL_IPV6 : SOL_IP,
			   socket->ipv6 ? IPV6_TCLASS : IP_TOS, want->traffic_class);
		if (set_option(fd, SOL_SOCKET, SO_PRIORITY, want->priority))
			set_option(fd, SOL_SOCKET, SO_PRIORITY, PRIORITY_UNPRIVILEGED_MAX);
	}
	if (!have || have->hop_limit != want->hop_limit) {
		const int level = socket->ipv6 ? SOL_IPV6 : SOL_IP;

		set_option(fd, level, socket->ipv6 ? IPV6_UNICAST_HOPS : IP_TTL, want->hop_limit);
		set_option(fd, level, socket->ipv6 ? IPV6_MULTICAST_HOPS : IP_MULTICAST_TTL,
			   want->hop_limit);
	}
	if (!have || have->checksum != want->checksum)
		set_option(fd, socket->ipv6 ? SOL_UDP : SOL_SOCKET,
			   socket->ipv6 ? UDP_NO_CHECK6_TX : SO_NO_CHECK, !want->checksum);
	socket->settings = *want;
	socket->configured = true;
}
