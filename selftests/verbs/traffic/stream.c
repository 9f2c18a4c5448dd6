// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What a QP sends, and the checks on what comes of it. */
#include <err.h>
#include <inttypes.h>

#include "selftests/verbs/traffic/traffic.h"

#define GRH_LEN 40
#define MESSAGES (1U << OP_SEND | 1U << OP_WRITE | 1U << OP_WRITE_IMM)
#define IS_RECEIVE (1ULL << 63) /* in a wr_id, above the stream's index and the slot's */

/* A stream's memory is an array of slots, each with room for the largest message. */
enum area {
	COUNTER,  /* one slot, for the peer's atomics */
	READABLE, /* two slots, which never change */
	REQUEST,  /* depth slots */
	RECEIVE,  /* depth slots */
	WRITABLE, /* so many that the peer, which waits for our receives, cannot lap us */
	END,
};

static size_t slot_size(const struct options *options)
{
	return (options->max_size + GRH_LEN + 64) & ~(size_t)63;
}

static size_t offset_of(const struct options *options, enum area area, uint64_t number)
{
	size_t depth = options->depth;
	const size_t first[] = { 0, 1, 3, 3 + depth, 3 + 2 * depth, 4 + 4 * depth };
	size_t slot = area == END ? 0 : number % (first[area + 1] - first[area]);

	return (first[area] + slot) * slot_size(options);
}

size_t stream_memory_size(const struct options *options)
{
	return offset_of(options, END, 0);
}

static uint8_t *slot_of(struct host *host, struct stream *stream, enum area area, uint64_t number)
{
	return (uint8_t *)stream->mr->addr + offset_of(&host->options, area, number);
}

/* The finalizer of SplitMix64. */
static uint64_t mix(uint64_t key, uint64_t number)
{
	uint64_t x = key + (number + 1) * 0x9e3779b97f4a7c15;

	x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
	x = (x ^ x >> 27) * 0x94d049bb133111eb;
	return x ^ x >> 31;
}

static void fill(uint8_t *bytes, uint64_t key, size_t length)
{
	for (size_t i = 0; i < length; i += 8) {
		uint64_t word = htole64(mix(key, i / 8));

		memcpy(bytes + i, &word, length - i < 8 ? length - i : 8);
	}
}

/* Against what fill() writes from that offset on. */
static void verify(struct host *host, const uint8_t *bytes, uint64_t key, size_t offset,
		   size_t length, enum operation operation)
{
	uint64_t word = mix(key, offset / 8);

	for (size_t at = offset; at < offset + length; at++) {
		if (at % 8 == 0)
			word = mix(key, at / 8);
		if (bytes[at - offset] != (uint8_t)(word >> at % 8 * 8))
			errx(1, "byte %zu of a %s of %zu is wrong (seed %u)", at - offset,
			     operation_names[operation], length, host->options.seed);
	}
	host->checked_bytes += length;
}

static enum operation pick_operation(unsigned int among, uint64_t key)
{
	for (uint64_t i = 0;; i++) {
		enum operation operation = mix(~key, i) % OPERATIONS;

		if (among & 1U << operation)
			return operation;
	}
}

/* Every order of magnitude alike, and often one byte either side of a packet's end. */
static uint32_t pick_length(const struct options *options, uint64_t key)
{
	uint32_t span = options->max_size - options->min_size;
	uint32_t length = mix(key, -2) % ((uint64_t)span + 1);

	if (key % 2)
		length >>= (key >> 8) % (32 - __builtin_clz(span | 1));
	length += options->min_size;
	if (key % 8 == 2)
		length += (key >> 16) % 3 - 1 - length % options->mtu;
	return length < options->min_size || length > options->max_size ? options->min_size :
									  length;
}

/* Two SGEs, split anywhere. One of length 0 would mean 2 GiB to some devices. */
static int scatter(struct ibv_sge sges[2], struct stream *stream, const uint8_t *bytes,
		   uint32_t length, uint64_t key)
{
	uint32_t first = length ? 1 + (key >> 24) % length : 0;

	sges[0] = (struct ibv_sge){ (uintptr_t)bytes, first, stream->mr->lkey };
	sges[1] = (struct ibv_sge){ (uintptr_t)bytes + first, length - first, stream->mr->lkey };
	return (first > 0) + (first < length);
}

static void post_receive(struct host *host, struct stream *stream, uint32_t slot)
{
	struct ibv_sge sges[2];
	struct ibv_recv_wr *bad, wr = {
		.wr_id = IS_RECEIVE | (uint64_t)(stream - host->streams) << 32 | slot,
		.sg_list = sges,
		.num_sge = scatter(sges, stream, slot_of(host, stream, RECEIVE, slot),
				   slot_size(&host->options), mix(stream->received, slot)),
	};

	errno = ibv_post_recv(stream->qp, &wr, &bad);
	if (errno)
		err(1, "ibv_post_recv");
}

void stream_start(struct host *host, struct stream *stream)
{
	const struct options *options = &host->options;
	uint64_t key = mix(options->seed, stream - host->streams);

	stream->own_key = mix(key, !!options->server);
	stream->peer_key = mix(key, !options->server);
	fill(slot_of(host, stream, READABLE, 0), stream->own_key, 2 * slot_size(options));
	for (uint32_t slot = 0; slot < options->depth; slot++)
		post_receive(host, stream, slot);
}

static uint64_t message_key(uint64_t stream_key, uint32_t number)
{
	return mix(stream_key + 1, number);
}

/* wr[1] is what follows a plain WRITE. */
static void build_message(struct host *host, struct stream *stream, struct request *request,
			  uint8_t *bytes, struct ibv_send_wr wr[2])
{
	const struct options *options = &host->options;
	uint64_t key = message_key(stream->own_key, stream->sent);

	request->operation = pick_operation(options->operations & MESSAGES, key);
	request->length = pick_length(options, key);
	fill(bytes, key, request->length);
	wr->opcode =
		request->operation == OP_SEND ? IBV_WR_SEND_WITH_IMM : IBV_WR_RDMA_WRITE_WITH_IMM;
	wr->imm_data = htobe32(stream->sent);
	wr->wr.rdma.remote_addr = stream->peer.memory + offset_of(options, WRITABLE, stream->sent);
	wr->wr.rdma.rkey = stream->peer.rkey;
	if (stream->ah)
		wr->wr.ud =
			(__typeof__(wr->wr.ud)){ stream->ah, stream->peer.qpn, stream->peer.qkey };
	if (request->operation == OP_WRITE) {
		wr[1] = wr[0];
		wr[1].opcode = IBV_WR_SEND_WITH_IMM;
		wr->opcode = IBV_WR_RDMA_WRITE;
		wr->send_flags = 0;
		wr->next = &wr[1];
	}
	stream->sent++;
}

static void build_read(struct host *host, struct stream *stream, struct request *request,
		       uint64_t key, struct ibv_send_wr *wr)
{
	request->length = pick_length(&host->options, key);
	request->expected = mix(key, 1) % slot_size(&host->options);
	wr->opcode = IBV_WR_RDMA_READ;
	wr->wr.rdma.remote_addr =
		stream->peer.memory + offset_of(&host->options, READABLE, 0) + request->expected;
	wr->wr.rdma.rkey = stream->peer.rkey;
}

/* Each result proves that every atomic before it ran exactly once. */
static void build_atomic(struct stream *stream, struct request *request, uint64_t key,
			 struct ibv_send_wr *wr)
{
	bool adds = request->operation == OP_FETCH_ADD, matches = key & 1;

	request->length = sizeof(uint64_t);
	request->expected = stream->peer_counter;
	wr->opcode = adds ? IBV_WR_ATOMIC_FETCH_AND_ADD : IBV_WR_ATOMIC_CMP_AND_SWP;
	wr->wr.atomic.remote_addr = stream->peer.memory;
	wr->wr.atomic.rkey = stream->peer.rkey;
	wr->wr.atomic.compare_add = adds ? key : stream->peer_counter + !matches;
	wr->wr.atomic.swap = adds ? 0 : key;
	if (adds)
		stream->peer_counter += key;
	else if (matches)
		stream->peer_counter = key;
}

void stream_post(struct host *host, struct stream *stream)
{
	struct request *request = &stream->requests[stream->posted % host->options.depth];
	uint8_t *bytes = slot_of(host, stream, REQUEST, stream->posted);
	uint64_t key = mix(stream->own_key + 2, stream->posted);
	struct ibv_sge sges[2];
	struct ibv_send_wr *bad, wr[2] = { {
					 .wr_id = (uint64_t)(stream - host->streams) << 32 |
						  (uint32_t)stream->posted,
					 .sg_list = sges,
					 .send_flags = IBV_SEND_SIGNALED,
				 } };

	request->operation = pick_operation(host->options.operations, key);
	if (MESSAGES & 1U << request->operation)
		build_message(host, stream, request, bytes, wr);
	else if (request->operation == OP_READ)
		build_read(host, stream, request, key, wr);
	else
		build_atomic(stream, request, key, wr);
	wr->num_sge = scatter(sges, stream, bytes, request->length, key);
	if (request->operation > OP_READ) {
		sges[0].length = request->length;
		wr->num_sge = 1;
	}
	errno = ibv_post_send(stream->qp, wr, &bad);
	if (errno)
		err(1, "ibv_post_send");
	stream->posted++;
}

static void complete_request(struct host *host, struct stream *stream, const struct ibv_wc *wc)
{
	struct request *request = &stream->requests[stream->completed % host->options.depth];
	uint8_t *bytes = slot_of(host, stream, REQUEST, stream->completed);

	if ((uint32_t)wc->wr_id != (uint32_t)stream->completed)
		errx(1, "request %" PRIu64 " did not complete in its turn", stream->completed);
	if (request->operation == OP_READ)
		verify(host, bytes, stream->peer_key, request->expected, request->length, OP_READ);
	if (request->operation > OP_READ && memcmp(bytes, &request->expected, request->length) != 0)
		errx(1, "the result of a %s is wrong (seed %u)",
		     operation_names[request->operation], host->options.seed);
	host->done[request->operation]++;
	stream->completed++;
}

static void complete_receive(struct host *host, struct stream *stream, const struct ibv_wc *wc)
{
	const struct options *options = &host->options;
	uint32_t number = be32toh(wc->imm_data), header = stream->ah ? GRH_LEN : 0;
	uint64_t key = message_key(stream->peer_key, number);
	enum operation operation = pick_operation(options->operations & MESSAGES, key);
	uint32_t length = pick_length(options, key);
	const uint8_t *bytes =
		operation == OP_SEND ?
			slot_of(host, stream, RECEIVE, (uint32_t)wc->wr_id) + header :
			slot_of(host, stream, WRITABLE, number);

	if (!(wc->wc_flags & IBV_WC_WITH_IMM) ||
	    (options->type == IBV_QPT_RC && number != stream->received))
		errx(1, "message %u came in place of %u", number, stream->received);
	if (wc->byte_len != (operation == OP_WRITE ? 0 : header + length))
		errx(1, "a %s of %u came as %u", operation_names[operation], length, wc->byte_len);
	verify(host, bytes, key, 0, length, operation);
	stream->received++;
	post_receive(host, stream, (uint32_t)wc->wr_id);
}

void stream_complete(struct host *host, const struct ibv_wc *wc)
{
	struct stream *stream = &host->streams[(wc->wr_id & ~IS_RECEIVE) >> 32];

	if (wc->status != IBV_WC_SUCCESS)
		errx(1, "a %s on QP %#x failed: %s", wc->wr_id & IS_RECEIVE ? "receive" : "request",
		     wc->qp_num, ibv_wc_status_str(wc->status));
	if (wc->wr_id & IS_RECEIVE)
		complete_receive(host, stream, wc);
	else
		complete_request(host, stream, wc);
}
