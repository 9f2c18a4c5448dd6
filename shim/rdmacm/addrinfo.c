// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* rdma_getaddrinfo(): getaddrinfo() in this library's terms. */
#include <netdb.h>

#include "shim/rdmacm/cm.h"

static int copy_addr(struct sockaddr **to, socklen_t *to_len, const void *from, socklen_t len)
{
	if (*to || !from || !len)
		return 0;
	*to = malloc(len);
	if (!*to)
		return -1;
	memcpy(*to, from, len);
	*to_len = len;
	return 0;
}

/* Either of the QP type and the port space implies the other. */
static void complete_types(struct rdma_addrinfo *rai)
{
	if (!rai->ai_port_space)
		rai->ai_port_space = rai->ai_qp_type == IBV_QPT_UD ? RDMA_PS_UDP : RDMA_PS_TCP;
	if (!rai->ai_qp_type)
		rai->ai_qp_type = cm_default_qp_type(rai->ai_port_space);
}

static int look_up(const char *node, const char *service, struct rdma_addrinfo *rai)
{
	bool passive = rai->ai_flags & RAI_PASSIVE;
	struct addrinfo *ai, hints = {
		.ai_flags = (passive ? AI_PASSIVE : 0) |
			    (rai->ai_flags & RAI_NUMERICHOST ? AI_NUMERICHOST : 0),
		.ai_family = rai->ai_family,
		.ai_socktype = rai->ai_qp_type == IBV_QPT_UD ? SOCK_DGRAM : SOCK_STREAM,
	};
	int ret = getaddrinfo(node, service, &hints, &ai);

	if (ret)
		return ret;
	rai->ai_family = ai->ai_family;
	if (passive)
		ret = copy_addr(&rai->ai_src_addr, &rai->ai_src_len, ai->ai_addr, ai->ai_addrlen);
	else
		ret = copy_addr(&rai->ai_dst_addr, &rai->ai_dst_len, ai->ai_addr, ai->ai_addrlen);
	freeaddrinfo(ai);
	return ret;
}

static int fill(const char *node, const char *service, const struct rdma_addrinfo *hints,
		struct rdma_addrinfo *rai)
{
	int ret;

	rai->ai_flags = hints->ai_flags;
	rai->ai_family = hints->ai_family;
	rai->ai_qp_type = hints->ai_qp_type;
	rai->ai_port_space = hints->ai_port_space;
	complete_types(rai);
	if (node || service)
		ret = look_up(node, service, rai);
	else
		ret = copy_addr(&rai->ai_dst_addr, &rai->ai_dst_len, hints->ai_dst_addr,
				hints->ai_dst_len);
	return ret   ?:
		       copy_addr(&rai->ai_src_addr, &rai->ai_src_len, hints->ai_src_addr,
				 hints->ai_src_len);
}

/* Returns 0, an EAI_* code, or -1 with errno set. */
int rdma_getaddrinfo(const char *node, const char *service, const struct rdma_addrinfo *hints,
		     struct rdma_addrinfo **res)
{
	struct rdma_addrinfo *rai;
	int ret;

	if (!res || (!node && !service && !hints))
		return cm_result(-EINVAL);
	rai = calloc(1, sizeof(*rai));
	if (!rai)
		return -1;
	ret = fill(node, service, hints ?: &(const struct rdma_addrinfo){}, rai);
	if (ret)
		rdma_freeaddrinfo(rai);
	else
		*res = rai;
	return ret;
}

void rdma_freeaddrinfo(struct rdma_addrinfo *res)
{
	while (res) {
		struct rdma_addrinfo *next = res->ai_next;

		free(res->ai_src_addr);
		free(res->ai_dst_addr);
		free(res->ai_src_canonname);
		free(res->ai_dst_canonname);
		free(res->ai_route);
		free(res->ai_connect);
		free(res);
		res = next;
	}
}
