// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "engine/transport/stand_in/answer.h"

#include "engine/objects/qp.h"

/* Twice what the most QPs that a process may have put in each chain. */
#define CHAIN_MAX (2 * XR_MAX_QP / XR_QPN_BLOCK_SIZE)
/* Long enough that other stacks, which have no use for a notice, seldom get one. */
#define NOTICE_PATIENCE_NS (100 * XR_MSEC)

static void read_record(const struct xr_status_reader *reader, uint32_t index,
			struct xr_record *record)
{
	reader->read(reader, offsetof(struct xr_status, records) + index * sizeof(*record), record,
		     sizeof(*record));
}

/* A process that is running after all may change a PSN between two of the bytes that are copied. */
static bool take_record(const struct xr_status_reader *reader, uint32_t index,
			const struct xr_record *record, struct xr_answer *answer)
{
	struct xr_record again;

	if (record->kind != XR_RECORD_RESPONDER || record->responder.mode == XR_RESPONDER_CLOSED)
		return false;
	read_record(reader, index, &again);
	*answer = (struct xr_answer){ record->responder };
	return again.kind == record->kind &&
	       !memcmp(&again.responder, &record->responder, sizeof(again.responder));
}

static bool find(const struct xr_status_reader *reader, uint32_t qpn, struct xr_answer *answer)
{
	struct xr_record record;
	uint32_t link;

	reader->read(reader,
		     offsetof(struct xr_status, responders) +
			     qpn % XR_QPN_BLOCK_SIZE * sizeof(link),
		     &link, sizeof(link));
	for (uint32_t i = 0; i < CHAIN_MAX && link && link <= XR_RECORDS_MAX; i++) {
		read_record(reader, link - 1, &record);
		if (record.responder.qpn == qpn)
			return take_record(reader, link - 1, &record, answer);
		link = record.responder.next;
	}
	return false;
}

static void write_ack(struct xr_answer *answer, uint8_t syndrome, uint32_t psn)
{
	const struct xr_responder_record *responder = &answer->responder;

	xr_packet_write_ack(&answer->packet.bth, responder->dest_qpn & XR_24BIT_MASK, psn, syndrome,
			    responder->msn);
	answer->has_packet = true;
}

/* Our own requesters back off. */
static uint8_t timer_for(uint64_t stalled_ns)
{
	for (int timer = 1; timer <= XR_AETH_VALUE_MASK; timer++)
		if (xr_rnr_delay_ns(timer) >= stalled_ns)
			return timer;
	return XR_RNR_TIMER_LONGEST;
}

/* A peer that counts RNR NAKs lasts longest on the longest wait. */
static void write_nak(struct xr_answer *answer, uint32_t psn, uint64_t stalled_ns)
{
	const bool agreed = answer->responder.mode == XR_RESPONDER_AGREED;

	write_ack(answer, XR_AETH_RNR | (agreed ? timer_for(stalled_ns) : XR_RNR_TIMER_LONGEST),
		  psn);
	if (agreed)
		answer->packet.bth.psn |= htobe32(XR_BTH_STAND_IN);
}

/*
 * The process may have stopped before it read the peer's question about the extensions. A NAK that
 * came with no notice would be counted, so two go ahead of one.
 */
static void write_notice(struct xr_answer *answer, uint64_t stalled_ns, bool before_nak)
{
	const struct xr_responder_record *responder = &answer->responder;
	const struct xr_hello hello = {
		.mad = { .method = XR_HELLO_NOTICE, .attr_mod = htobe32(timer_for(stalled_ns)) },
		.magic = htobe32(XR_HELLO_MAGIC),
		.dest_qpn = htobe32(responder->dest_qpn),
		.src_qpn = htobe32(responder->qpn),
	};

	xr_extension_write_hello(&answer->notice, &hello);
	answer->notices = 1 + before_nak;
}

/*
 * A NAK acknowledges all that went before its PSN, so a request that is ahead of its turn gets
 * none. A READ or an atomic that was carried out still needs the process for its response, and an
 * ACK that passes such a request costs the peer a retry, unless a NAK has told it to wait.
 */
static bool choose_answer(struct xr_answer *answer, const struct xr_packet *pkt,
			  uint64_t stalled_ns)
{
	const struct xr_responder_record *responder = &answer->responder;
	const uint32_t psn = xr_psn_extend(xr_bth_psn(pkt->bth), responder->expected);
	const uint64_t patience_ns = responder->patience_ms * XR_MSEC;
	const bool done =
		xr_psn_before(psn, responder->expected) && !(pkt->flags & XR_PKT_WANTS_REPLY);
	const bool asks = pkt->flags & XR_PKT_PIECE || pkt->bth->psn & htobe32(XR_BTH_ACK_REQ);
	const bool naks = !(responder->flags & XR_RESPONDER_NO_NAKS) &&
			  responder->patience_ms != XR_PATIENCE_ENDLESS &&
			  stalled_ns >= patience_ns;

	if (xr_psn_before(responder->expected, psn) || (done && !asks))
		return false;
	if (done && (naks || !(responder->flags & XR_RESPONDER_HAS_REPLIED))) {
		write_ack(answer, XR_ACK_NO_CREDITS, psn);
		return true;
	}
	if (responder->mode == XR_RESPONDER_OFFERS &&
	    stalled_ns >= MIN(patience_ns / 2, NOTICE_PATIENCE_NS))
		write_notice(answer, stalled_ns, naks);
	if (naks)
		write_nak(answer, psn, stalled_ns);
	return answer->notices || answer->has_packet;
}

static bool is_rc_request(const struct xr_packet *pkt)
{
	return xr_packet_is_of_request(pkt) &&
	       ((pkt->bth->opcode & XR_OP_SERVICE_MASK) == XR_OP_RC ||
		pkt->flags & XR_PKT_EXTENSION);
}

bool xr_answer_request(const struct xr_status_reader *reader, const struct xr_envelope *env,
		       const uint8_t *frame, uint32_t len, uint64_t stalled_ns,
		       struct xr_answer *answer)
{
	struct xr_packet pkt;

	return xr_packet_parse(&pkt, frame, len) && is_rc_request(&pkt) &&
	       find(reader, xr_bth_qpn(pkt.bth), answer) &&
	       xr_gid_equal(&env->source, &answer->responder.dgid) &&
	       choose_answer(answer, &pkt, stalled_ns);
}

uint32_t xr_status_transmits(const struct xr_status_reader *reader, uint32_t shard)
{
	uint32_t transmits;

	reader->read(reader,
		     offsetof(struct xr_status, shards[0].transmits) +
			     shard % XR_SHARDS_MAX * sizeof(struct xr_shard_status),
		     &transmits, sizeof(transmits));
	return transmits;
}

/* What the last transmit gave to a link may never have reached the kernel. */
bool xr_answer_owed(const struct xr_status_reader *reader, uint32_t index, struct xr_answer *answer)
{
	const struct xr_responder_record *responder = &answer->responder;
	struct xr_record record;

	read_record(reader, index, &record);
	if (!take_record(reader, index, &record, answer) ||
	    (responder->acked_in != XR_ACK_OWED &&
	     responder->acked_in != xr_status_transmits(reader, responder->shard)))
		return false;
	write_ack(answer, XR_ACK_NO_CREDITS, responder->ack_psn);
	return true;
}
