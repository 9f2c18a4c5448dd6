/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Requests to rtnetlink, which answers them before sendmsg() returns. */
#ifndef XR_LOADER_NETLINK_H
#define XR_LOADER_NETLINK_H

#include <libmnl/libmnl.h>
#include <linux/rtnetlink.h>

struct xr_netlink {
	struct mnl_socket *socket;
	__u32 seq;
	char reason[128]; /* after a failure: the kernel's words, or else strerror()'s */
};

union xr_netlink_request {
	struct nlmsghdr nlh;
	char room[512];
};

/* The socket stays in the network namespace in which it was opened. */
int xr_netlink_open(struct xr_netlink *netlink);
void xr_netlink_close(struct xr_netlink *netlink);

/* Start a request, and return its zeroed family header. */
void *xr_netlink_start(union xr_netlink_request *request, __u16 type, __u16 flags,
		       size_t header_len);

/*
 * Send a request, and call each (if not NULL) for every message of the answer. each returns 0 or a
 * negative errno, and must not use the socket. -EINTR if what was dumped changed meanwhile.
 */
int xr_netlink_talk(struct xr_netlink *netlink, union xr_netlink_request *request,
		    int (*each)(const struct nlmsghdr *nlh, void *data), void *data);

/* Set the reason from a negative errno, and return that. */
int xr_netlink_fail(struct xr_netlink *netlink, int status);

/* Index attributes by type, in a table of max + 1. nest may be NULL. */
void xr_netlink_parse(const struct nlmsghdr *nlh, size_t header_len, const struct nlattr **table,
		      __u16 max);
void xr_netlink_parse_nest(const struct nlattr *nest, const struct nlattr **table, __u16 max);

/* An attribute's value, or 0 if it is absent. */
static inline __u8 xr_netlink_u8(const struct nlattr *attr)
{
	return attr ? mnl_attr_get_u8(attr) : 0;
}

static inline __u16 xr_netlink_u16(const struct nlattr *attr)
{
	return attr ? mnl_attr_get_u16(attr) : 0;
}

static inline __u32 xr_netlink_u32(const struct nlattr *attr)
{
	return attr ? mnl_attr_get_u32(attr) : 0;
}

#endif
