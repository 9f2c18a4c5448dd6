// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "loader/netlink.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#define ANSWER_MAX 32768 /* the most that the kernel puts in one datagram of a dump */

int xr_netlink_open(struct xr_netlink *netlink)
{
	static const int options[] = { NETLINK_EXT_ACK, NETLINK_CAP_ACK };
	int on = 1;

	*netlink = (struct xr_netlink){ mnl_socket_open2(NETLINK_ROUTE, SOCK_CLOEXEC) };
	if (!netlink->socket)
		return -errno;
	for (size_t i = 0; i < MNL_ARRAY_SIZE(options); i++)
		mnl_socket_setsockopt(netlink->socket, options[i], &on, sizeof(on));
	return 0;
}

void xr_netlink_close(struct xr_netlink *netlink)
{
	if (netlink->socket)
		mnl_socket_close(netlink->socket);
	netlink->socket = NULL;
}

void *xr_netlink_start(union xr_netlink_request *request, __u16 type, __u16 flags,
		       size_t header_len)
{
	struct nlmsghdr *nlh;

	memset(request, 0, sizeof(*request));
	nlh = mnl_nlmsg_put_header(request);
	nlh->nlmsg_type = type;
	nlh->nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | flags;
	return mnl_nlmsg_put_extra_header(nlh, header_len);
}

static void index_attributes(const void *start, const void *end, const struct nlattr **table,
			     __u16 max)
{
	for (unsigned int type = 0; type <= max; type++)
		table[type] = NULL;
	for (const struct nlattr *attr = start;
	     attr && mnl_attr_ok(attr, (int)((const char *)end - (const char *)attr));
	     attr = mnl_attr_next(attr))
		if (mnl_attr_get_type(attr) <= max)
			table[mnl_attr_get_type(attr)] = attr;
}

void xr_netlink_parse(const struct nlmsghdr *nlh, size_t header_len, const struct nlattr **table,
		      __u16 max)
{
	index_attributes(mnl_nlmsg_get_payload_offset(nlh, header_len),
			 mnl_nlmsg_get_payload_tail(nlh), table, max);
}

void xr_netlink_parse_nest(const struct nlattr *nest, const struct nlattr **table, __u16 max)
{
	index_attributes(nest ? mnl_attr_get_payload(nest) : NULL,
			 nest ? (const char *)nest + nest->nla_len : NULL, table, max);
}

/* The status in an acknowledgement, or in the message that ends a dump. */
static int final_status(struct xr_netlink *netlink, const struct nlmsghdr *nlh)
{
	const int *status = mnl_nlmsg_get_payload(nlh);
	const struct nlattr *attrs[NLMSGERR_ATTR_MSG + 1];

	if (*status && nlh->nlmsg_type == NLMSG_ERROR) {
		xr_netlink_parse(nlh, sizeof(struct nlmsgerr), attrs, NLMSGERR_ATTR_MSG);
		if (attrs[NLMSGERR_ATTR_MSG])
			snprintf(netlink->reason, sizeof(netlink->reason), "%s",
				 mnl_attr_get_str(attrs[NLMSGERR_ATTR_MSG]));
	}
	return *status;
}

/* An answer is always read to its end: a socket takes no new dump before that. */
static int read_answer(struct xr_netlink *netlink,
		       int (*each)(const struct nlmsghdr *nlh, void *data), void *data)
{
	char answer[ANSWER_MAX] __attribute__((aligned(MNL_ALIGNTO)));
	int status = 0;

	for (;;) {
		int len = (int)mnl_socket_recvfrom(netlink->socket, answer, sizeof(answer));

		if (len < 0)
			return -errno;
		for (const struct nlmsghdr *nlh = (void *)answer; mnl_nlmsg_ok(nlh, len);
		     nlh = mnl_nlmsg_next(nlh, &len)) {
			if (nlh->nlmsg_seq != netlink->seq)
				continue;
			if (!status && (nlh->nlmsg_flags & NLM_F_DUMP_INTR))
				status = -EINTR;
			if (nlh->nlmsg_type == NLMSG_ERROR || nlh->nlmsg_type == NLMSG_DONE)
				return status ? status : final_status(netlink, nlh);
			if (!status && each)
				status = each(nlh, data);
		}
	}
}

int xr_netlink_fail(struct xr_netlink *netlink, int status)
{
	snprintf(netlink->reason, sizeof(netlink->reason), "%s", strerror(-status));
	return status;
}

int xr_netlink_talk(struct xr_netlink *netlink, union xr_netlink_request *request,
		    int (*each)(const struct nlmsghdr *nlh, void *data), void *data)
{
	int status;

	netlink->reason[0] = '\0';
	request->nlh.nlmsg_seq = ++netlink->seq;
	if (mnl_socket_sendto(netlink->socket, request, request->nlh.nlmsg_len) < 0)
		status = -errno;
	else
		status = read_answer(netlink, each, data);
	return status && !netlink->reason[0] ? xr_netlink_fail(netlink, status) : status;
}
