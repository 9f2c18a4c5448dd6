// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* From a frame to the QP that each of its packets is for. */
#include "engine/objects/qp.h"

#define PKEY_BASE_MASK 0x7fff

static bool is_from_peer(const struct xr_qp *qp, const struct xr_envelope *env)
{
	const struct xr_path_attr *attr = &qp->path->attr;

	return xr_gid_equal(&env->source, &attr->dgid) &&
	       xr_gid_equal(&env->destination, &attr->sgid) && env->vlan == attr->vlan &&
	       xr_envelope_may_be_from(env, qp->dest_qpn);
}

static bool suits(const struct xr_qp *qp, const struct xr_packet *pkt)
{
	const uint8_t service = qp->type == IBV_QPT_RC ? XR_OP_RC : XR_OP_UC;

	if (pkt->flags & XR_PKT_EXTENSION)
		return qp->ext.offered;
	return pkt->bth->opcode == XR_OP_CNP || (pkt->bth->opcode & XR_OP_SERVICE_MASK) == service;
}

static void receive_control(struct xr_qp *qp, const struct xr_packet *pkt)
{
	if (pkt->bth->opcode == XR_OP_CNP)
		xr_pace_notified(qp);
	else if (pkt->bth->opcode == XR_OP_GAPS)
		xr_completer_gaps(qp, pkt);
	else if (pkt->flags & XR_PKT_PIECE)
		xr_piece_receive(qp, pkt);
	else
		xr_extension_size(qp, pkt);
}

static void receive_connected(struct xr_qp *qp, const struct xr_envelope *env,
			      const struct xr_packet *pkt)
{
	struct xr_counters *counters = qp->core->counters;

	if (unlikely(!qp->path || !suits(qp, pkt))) {
		xr_qp_count_drop(qp, &counters->drop_qp_state);
	} else if (unlikely(!is_from_peer(qp, env))) {
		xr_qp_count_drop(qp, &counters->drop_wrong_peer);
	} else if (unlikely(!xr_qp_can_receive(qp) || qp->chores & XR_CHORE_FAIL)) {
		xr_qp_count_drop(qp, &counters->drop_qp_state);
		/* The NAK that failed the QP may be lost, and the requester needs its status. */
		if (xr_packet_is_of_request(pkt) && xr_syndrome_is_fatal(qp->resp.refused))
			xr_ack_owe(qp, qp->resp.refused);
	} else {
		/* A peer that uses the extensions keeps to a window that the ring holds. */
		if (unlikely(env->congested || (env->backlogged && !qp->ext.agreed)))
			xr_pace_marked(qp, pkt);
		if (pkt->flags & XR_PKT_RESPONSE)
			xr_completer_receive(qp, pkt);
		else if (unlikely(pkt->flags & XR_PKT_CONTROL))
			receive_control(qp, pkt);
		else
			xr_responder_receive(qp, pkt);
	}
}

/* True if the packet was a question or an answer about the extensions. */
static bool receive_hello(struct xr_core *core, const struct xr_envelope *env,
			  const struct xr_packet *pkt)
{
	const struct xr_hello *hello = (const struct xr_hello *)pkt->payload;
	struct xr_qp *qp;

	if (!(pkt->flags & XR_PKT_DETH) || pkt->len != XR_MAD_LEN || !xr_hello_is_for_qp(hello))
		return false;
	qp = xr_qpn_find(core, be32toh(hello->dest_qpn) & XR_24BIT_MASK);
	if (be32toh(hello->magic) == XR_TRIAL_MAGIC)
		xr_trial_refused(core, env, hello);
	else if (qp && qp->path && xr_qp_can_receive(qp) && is_from_peer(qp, env))
		xr_extension_hello(qp, hello);
	return true;
}

/* A local sender can still write to the packet, so its headers are read from a copy. */
static bool parse_packet(struct xr_core *core, struct xr_packet *pkt,
			 uint8_t headers[XR_HEADER_MAX], const uint8_t *data, uint32_t size,
			 uint8_t opcode)
{
	core->counters->rx_packets++;
	memcpy(headers, data, MIN(size, XR_HEADER_MAX));
	headers[0] = opcode;
	if (unlikely(!xr_packet_parse(pkt, headers, size))) {
		core->counters->drop_malformed++;
		return false;
	}
	pkt->payload = data + xr_opcodes[opcode].header_len;
	if (unlikely((be16toh(pkt->bth->pkey) & PKEY_BASE_MASK) != PKEY_BASE_MASK)) {
		core->counters->drop_pkey++;
		return false;
	}
	return true;
}

/* A UD QP gets the datagram that a flow rule has chosen for it, whatever QPN that is sent to. */
static void receive_steered(struct xr_core *core, const struct xr_envelope *env,
			    const struct xr_packet *pkt)
{
	struct xr_qp *qp = xr_qpn_find(core, env->steered_to & XR_24BIT_MASK);

	if (!qp)
		core->counters->drop_unknown_qp++;
	else if (qp->type != IBV_QPT_UD)
		xr_qp_count_drop(qp, &core->counters->drop_qp_state);
	else
		xr_datagram_receive(qp, env, pkt);
}

static void receive_packet(struct xr_core *core, const struct xr_envelope *env,
			   const struct xr_packet *pkt, bool bundled)
{
	const uint32_t qpn = xr_bth_qpn(pkt->bth);
	struct xr_qp *qp = xr_qpn_find(core, qpn);

	if (unlikely(bundled && (!qp || !qp->ext.offered)))
		qp = NULL;
	else if (unlikely(qpn == XR_QPN_GSI) && receive_hello(core, env, pkt))
		return;

	if (unlikely(qpn == XR_QPN_MULTICAST) && !bundled)
		xr_datagram_multicast(core, env, pkt);
	else if (unlikely(!qp))
		core->counters->drop_unknown_qp++;
	else if (qp->type == IBV_QPT_UD)
		xr_datagram_receive(qp, env, pkt);
	else
		receive_connected(qp, env, pkt);
}

static void receive_bundle(struct xr_core *core, const struct xr_envelope *env,
			   const uint8_t *frame, uint32_t len)
{
	_Alignas(uint32_t) uint8_t headers[XR_HEADER_MAX];
	struct xr_bundle bundle;
	struct xr_packet pkt;

	if (!xr_bundle_open(&bundle, frame, len)) {
		core->counters->drop_malformed++;
		return;
	}
	for (uint32_t i = 0; i < bundle.count; frame += bundle.sizes[i++])
		if (parse_packet(core, &pkt, headers, frame, bundle.sizes[i],
				 i ? READ_ONCE(frame[0]) : bundle.first_opcode))
			receive_packet(core, env, &pkt, true);
}

void xr_core_receive(struct xr_core *core, const struct xr_envelope *env, const uint8_t *frame,
		     uint32_t len, uint64_t now)
{
	const uint8_t opcode = READ_ONCE(frame[0]);
	_Alignas(uint32_t) uint8_t headers[XR_HEADER_MAX];
	struct xr_packet pkt;

	core->now = now;
	if (opcode == XR_OP_BUNDLE && !env->steered_to)
		receive_bundle(core, env, frame, len);
	else if (!parse_packet(core, &pkt, headers, frame, len, opcode))
		return;
	else if (unlikely(env->steered_to))
		receive_steered(core, env, &pkt);
	else
		receive_packet(core, env, &pkt, false);
}

void xr_core_receive_last_ack(struct xr_core *core, const struct xr_envelope *env,
			      uint32_t source_qpn, const struct xr_ack *ack, uint64_t now)
{
	const struct xr_qp *qp = xr_qpn_find(core, xr_bth_qpn(&ack->bth));

	if (qp && qp->dest_qpn == source_qpn && xr_requester_in_flight(&qp->req))
		xr_core_receive(core, env, (const uint8_t *)ack, sizeof(*ack), now);
}

/* RSS may choose a work queue of another core, which the host has then let us into. */
bool xr_core_receive_raw(struct xr_core *core, uint32_t qpn, const uint8_t *frame, uint32_t len,
			 uint32_t tag, uint64_t now)
{
	struct xr_qp *qp = xr_qpn_find_anywhere(core->tables, qpn & XR_24BIT_MASK);

	if (!qp) {
		core->counters->drop_unknown_qp++;
		return true;
	}
	if (qp->type != IBV_QPT_RAW_PACKET)
		return false;
	qp->core->now = MAX(qp->core->now, now);
	xr_raw_receive(qp, frame, len, tag);
	return true;
}
