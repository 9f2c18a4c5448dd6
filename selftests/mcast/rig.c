// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "selftests/mcast/rig.h"

#include <err.h>
#include <errno.h>
#include <string.h>
#include <time.h>

unsigned int rig_depth = 1024;

void rig_must(bool ok, const char *what)
{
	if (!ok)
		err(EXIT_FAILURE, "%s", what);
}

double rig_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

union ibv_gid rig_gid(const char *text, unsigned int offset)
{
	struct in6_addr ip = { .s6_addr16[5] = 0xffff };
	union ibv_gid gid;

	must(inet_pton(AF_INET, text, &ip.s6_addr32[3]) || inet_pton(AF_INET6, text, &ip));
	ip.s6_addr32[3] = htonl(ntohl(ip.s6_addr32[3]) + offset);
	memcpy(&gid, &ip, sizeof(gid));
	return gid;
}

struct sockaddr *rig_address(const char *text, unsigned int offset, struct sockaddr_in6 *room)
{
	union ibv_gid gid = rig_gid(text, offset);

	*room = (struct sockaddr_in6){ .sin6_family = strchr(text, ':') ? AF_INET6 : AF_INET };
	if (room->sin6_family == AF_INET6)
		memcpy(&room->sin6_addr, &gid, sizeof(gid));
	else
		memcpy(&((struct sockaddr_in *)room)->sin_addr, gid.raw + 12, 4);
	return (struct sockaddr *)room;
}

struct rdma_cm_id *rig_bind(const char *local, struct rdma_event_channel *channel)
{
	struct rdma_cm_id *id;

	must(!rdma_create_id(channel, &id, NULL, RDMA_PS_UDP));
	must(!rdma_bind_addr(id, ADDRESS(local)));
	return id;
}

int rig_join(struct rdma_cm_id *id, struct sockaddr *group, uint32_t flag)
{
	struct rdma_cm_join_mc_attr_ex attr = {
		RDMA_CM_JOIN_MC_ATTR_ADDRESS | RDMA_CM_JOIN_MC_ATTR_JOIN_FLAGS, flag, group
	};

	return rdma_join_multicast_ex(id, &attr, id) ? errno : 0;
}

void rig_post_recv(const struct endpoint *endpoint, uint64_t slot)
{
	struct ibv_sge sge = { (uintptr_t)endpoint->slots[slot], sizeof(*endpoint->slots),
			       endpoint->mr->lkey };
	struct ibv_recv_wr *bad, wr = { .wr_id = slot, .sg_list = &sge, .num_sge = 1 };

	must(!ibv_post_recv(endpoint->id->qp, &wr, &bad));
}

struct endpoint rig_endpoint(const char *local, struct ibv_cq *recv_cq)
{
	struct endpoint endpoint = { rig_bind(local, NULL) };
	struct ibv_qp_init_attr attr = { .recv_cq = recv_cq,
					 .cap = { 1, rig_depth, 1, 1 },
					 .qp_type = IBV_QPT_UD,
					 .sq_sig_all = true };

	must(!rdma_create_qp(endpoint.id, NULL, &attr));
	endpoint.slots = calloc(rig_depth + 1, sizeof(*endpoint.slots));
	endpoint.mr = ibv_reg_mr(endpoint.id->pd, endpoint.slots,
				 (rig_depth + 1) * sizeof(*endpoint.slots), IBV_ACCESS_LOCAL_WRITE);
	must(endpoint.slots && endpoint.mr);
	for (uint64_t slot = 0; slot < rig_depth; slot++)
		rig_post_recv(&endpoint, slot);
	return endpoint;
}

void rig_send(const struct endpoint *endpoint, struct ibv_ah *ah, uint32_t len)
{
	struct ibv_sge sge = { (uintptr_t)endpoint->slots[rig_depth], len, endpoint->mr->lkey };
	struct ibv_send_wr *bad, wr = { .sg_list = &sge,
					.num_sge = 1,
					.opcode = IBV_WR_SEND,
					.wr.ud = { ah, 0xffffff, RDMA_UDP_QKEY } };
	struct ibv_wc wc;

	must(!ibv_post_send(endpoint->id->qp, &wr, &bad));
	while (!ibv_poll_cq(endpoint->id->send_cq, 1, &wc))
		;
	if (wc.status)
		errx(EXIT_FAILURE, "send: %s", ibv_wc_status_str(wc.status));
}

struct sa sa_open(void)
{
	struct sa sa = { .port = umad_open_port(NULL, 0) };

	must(sa.port >= 0);
	sa.agent = umad_register(sa.port, UMAD_CLASS_SUBN_ADM, UMAD_SA_CLASS_VERSION, 1, NULL);
	must(sa.agent >= 0);
	return sa;
}

void sa_close(struct sa *sa)
{
	must(!umad_close_port(sa->port));
	free(sa->umad);
}

struct umad_sa_packet sa_request(uint8_t method, uint16_t attribute, uint64_t mask,
				 const void *record, size_t len)
{
	static uint64_t tid;
	struct umad_sa_packet request = {
		.mad_hdr = { UMAD_BASE_VERSION, UMAD_CLASS_SUBN_ADM, UMAD_SA_CLASS_VERSION, method,
			     .tid = htobe64(++tid), .attr_id = htobe16(attribute) },
		.comp_mask = htobe64(mask),
	};

	if (len)
		memcpy(request.data, record, len);
	return request;
}

static void make_room(struct sa *sa)
{
	free(sa->umad);
	sa->umad = calloc(1, umad_size() + sa->length);
	must(sa->umad);
	sa->response = umad_get_mad(sa->umad);
}

int sa_call(struct sa *sa, struct umad_sa_packet request)
{
	int agent;

	sa->length = sizeof(request);
	make_room(sa);
	*sa->response = request;
	umad_set_addr(sa->umad, 1, 1, 0, UMAD_QKEY);
	must(!umad_send(sa->port, sa->agent, sa->umad, sa->length, 1000, 0));
	while ((agent = umad_recv(sa->port, sa->umad, &sa->length, 1000)) == -ENOSPC)
		make_room(sa);
	must(agent == sa->agent && !umad_status(sa->umad));
	must(sa->response->mad_hdr.tid == request.mad_hdr.tid);
	return be16toh(sa->response->mad_hdr.status);
}
