// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The header in front of a MAD: setting its address, and showing it. */
#include <stdio.h>

#include "shim/umad/umad.h"

size_t umad_size(void)
{
	return sizeof(struct ib_user_mad);
}

void *umad_get_mad(void *umad)
{
	return ((struct ib_user_mad *)umad)->data;
}

int umad_status(void *umad)
{
	return (int)((struct ib_user_mad *)umad)->status;
}

ib_mad_addr_t *umad_get_mad_addr(void *umad)
{
	return &((struct ib_user_mad *)umad)->addr;
}

int umad_set_addr_net(void *umad, __be16 dlid, __be32 dqp, int sl, __be32 qkey)
{
	ib_mad_addr_t *addr = umad_get_mad_addr(umad);

	addr->lid = dlid;
	addr->qpn = dqp;
	addr->sl = sl;
	addr->qkey = qkey;
	return 0;
}

int umad_set_addr(void *umad, int dlid, int dqp, int sl, int qkey)
{
	return umad_set_addr_net(umad, htobe16(dlid), htobe32(dqp), sl, htobe32(qkey));
}

/* The flow label is given in host byte order. */
int umad_set_grh(void *umad, void *mad_addr)
{
	ib_mad_addr_t *addr = umad_get_mad_addr(umad);
	const ib_mad_addr_t *grh = mad_addr;

	addr->grh_present = grh != NULL;
	if (grh) {
		addr->ib_gid = grh->ib_gid;
		addr->flow_label = htobe32(grh->flow_label);
		addr->hop_limit = grh->hop_limit;
		addr->traffic_class = grh->traffic_class;
	}
	return 0;
}

int umad_set_pkey(void *umad, int pkey_index)
{
	umad_get_mad_addr(umad)->pkey_index = pkey_index;
	return 0;
}

int umad_get_pkey(void *umad)
{
	return umad_get_mad_addr(umad)->pkey_index;
}

/* The level is kept for those who read it back. This library has nothing to trace. */
int umad_debug(int level)
{
	static int debug_level;

	if (level >= 0)
		debug_level = level;
	return debug_level;
}

void umad_addr_dump(ib_mad_addr_t *addr)
{
	char gid[INET6_ADDRSTRLEN];

	fprintf(stderr, "qpn %u qkey %#x lid %u sl %u pkey_index %u", be32toh(addr->qpn),
		be32toh(addr->qkey), be16toh(addr->lid), addr->sl, addr->pkey_index);
	if (addr->grh_present)
		fprintf(stderr, " gid %s gid_index %u hop_limit %u traffic_class %u flow_label %#x",
			inet_ntop(AF_INET6, addr->gid, gid, sizeof(gid)), addr->gid_index,
			addr->hop_limit, addr->traffic_class, be32toh(addr->flow_label));
	fputc('\n', stderr);
}

void umad_dump(void *umad)
{
	struct ib_user_mad *header = umad;

	fprintf(stderr, "agent %u status %#x timeout %u ms ", header->agent_id, header->status,
		header->timeout_ms);
	umad_addr_dump(&header->addr);
}
