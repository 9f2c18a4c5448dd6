// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* There are no rsockets, so every descriptor that a program can wait on is an ordinary one. */
#include "shim/rdmacm/cm.h"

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
