// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Symbols that must exist for programs to load, though xroce does not do what they stand for. */
#include "shim/rdmacm/cm.h"

/* There are no rsockets, so every descriptor that a program can wait on is an ordinary one. */
int rpoll(struct pollfd *fds, nfds_t nfds, int timeout)
{
	return poll(fds, nfds, timeout);
}

int rselect(int nfds, fd_set *readfds, fd_set *writefds, fd_set *exceptfds, struct timeval *timeout)
{
	return select(nfds, readfds, writefds, exceptfds, timeout);
}

#define REFUSED(type, name, ...)               \
	type name(__VA_ARGS__)                 \
	{                                      \
		return cm_result(-EOPNOTSUPP); \
	}                                      \
	struct cm_id

REFUSED(int, rsocket, int domain, int type, int protocol);
REFUSED(int, rbind, int socket, const struct sockaddr *addr, socklen_t addrlen);
REFUSED(int, rlisten, int socket, int backlog);
REFUSED(int, raccept, int socket, struct sockaddr *addr, socklen_t *addrlen);
REFUSED(int, rconnect, int socket, const struct sockaddr *addr, socklen_t addrlen);
REFUSED(int, rshutdown, int socket, int how);
REFUSED(int, rclose, int socket);
REFUSED(ssize_t, rrecv, int socket, void *buf, size_t len, int flags);
REFUSED(ssize_t, rrecvfrom, int socket, void *buf, size_t len, int flags, struct sockaddr *src_addr,
	socklen_t *addrlen);
REFUSED(ssize_t, rrecvmsg, int socket, struct msghdr *msg, int flags);
REFUSED(ssize_t, rsend, int socket, const void *buf, size_t len, int flags);
REFUSED(ssize_t, rsendto, int socket, const void *buf, size_t len, int flags,
	const struct sockaddr *dest_addr, socklen_t addrlen);
REFUSED(ssize_t, rsendmsg, int socket, const struct msghdr *msg, int flags);
REFUSED(ssize_t, rread, int socket, void *buf, size_t count);
REFUSED(ssize_t, rreadv, int socket, const struct iovec *iov, int iovcnt);
REFUSED(ssize_t, rwrite, int socket, const void *buf, size_t count);
REFUSED(ssize_t, rwritev, int socket, const struct iovec *iov, int iovcnt);
REFUSED(int, rgetpeername, int socket, struct sockaddr *addr, socklen_t *addrlen);
REFUSED(int, rgetsockname, int socket, struct sockaddr *addr, socklen_t *addrlen);
REFUSED(int, rsetsockopt, int socket, int level, int optname, const void *optval, socklen_t optlen);
REFUSED(int, rgetsockopt, int socket, int level, int optname, void *optval, socklen_t *optlen);
REFUSED(int, rfcntl, int socket, int cmd, ...);
REFUSED(off_t, riomap, int socket, void *buf, size_t len, int prot, int flags, off_t offset);
REFUSED(int, riounmap, int socket, void *buf, size_t len);
REFUSED(size_t, riowrite, int socket, const void *buf, size_t count, off_t offset, int flags);

/* The oldest headers that we build with lack these, so they have other names in C. */
#define REFUSED_UNDECLARED(name)                                                       \
	__attribute__((visibility("default"))) int refuse_##name(void) __asm__(#name); \
	REFUSED(int, refuse_##name, void)

REFUSED_UNDECLARED(rdma_query_addrinfo);
REFUSED_UNDECLARED(rdma_resolve_addrinfo);
REFUSED_UNDECLARED(rdma_write_cm_event);
REFUSED_UNDECLARED(repoll_create);
REFUSED_UNDECLARED(repoll_ctl);
REFUSED_UNDECLARED(repoll_wait);
