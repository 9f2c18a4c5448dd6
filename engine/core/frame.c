// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A bundle is its packets end to end, with XR_OP_BUNDLE over the first one's opcode, then zeros,
 * then a trailer: each packet's size, that opcode, and the count. With the index at the end, a
 * frame can start as a plain packet and become a bundle without a byte being moved.
 */
#include <sys/param.h>

#include "engine/core/frame.h"

static uint32_t trailer_len(uint32_t count)
{
	return 2 * count + 2;
}

static uint32_t frame_len(uint32_t len, uint32_t count)
{
	return len + (count > 1 ? ROUND_UP(trailer_len(count), 4) : 0) + XR_ICRC_LEN;
}

static void write_trailer(struct xr_framer *framer, uint32_t len)
{
	uint8_t *first = framer->ip + framer->target.path->header_len;
	uint8_t *at = framer->ip + len - XR_ICRC_LEN - trailer_len(framer->count);

	memset(framer->ip + framer->len, 0, at - framer->ip - framer->len);
	for (uint32_t i = 0; i < framer->count; i++) {
		*at++ = framer->sizes[i] >> 8;
		*at++ = framer->sizes[i];
	}
	at[0] = *first;
	at[1] = framer->count;
	*first = XR_OP_BUNDLE;
	framer->counters->tx_bundles++;
}

/* Find the frame its place in a train. Returns its length, which padding may have grown. */
static uint32_t join_train(struct xr_framer *framer, uint32_t len, unsigned int *index)
{
	const uint32_t stride = framer->train_stride;

	if (framer->train_path != framer->target.path || len > stride ||
	    framer->train_frames == XR_TRAIN_FRAMES_MAX ||
	    (framer->train_frames + 1) * stride > XR_TRAIN_BYTES_MAX) {
		framer->train_path = framer->target.path;
		framer->train_stride = MIN(len + framer->slack, framer->room);
		framer->train_frames = 1;
		return framer->train_stride;
	}

	*index = framer->train_frames++;
	if (stride - len <= stride / 8 && stride <= framer->room)
		return stride;
	if (len < stride)
		framer->train_path = NULL;
	return len;
}

static void close_frame(struct xr_framer *framer)
{
	const struct xr_path *path = framer->target.path;
	uint32_t len = frame_len(framer->len, framer->count), icrc;
	uint16_t sport = path->attr.udp_sport;
	unsigned int index = 0;

	if (framer->target.kind == XR_FRAME_TRAIN) {
		len = join_train(framer, len, &index);
		sport = path->attr.train_sport;
	} else {
		framer->train_path = NULL;
	}
	if (len != framer->len + XR_ICRC_LEN)
		write_trailer(framer, len);

	xr_path_write_header(path, framer->ip, len, index, sport);
	icrc = htole32(xr_icrc(framer->ip, len - XR_ICRC_LEN));
	memcpy(framer->ip + len - XR_ICRC_LEN, &icrc, XR_ICRC_LEN);
	framer->host->frame_send(framer->host, len, index);

	framer->counters->tx_packets += framer->count;
	framer->counters->tx_bytes += len;
	framer->count = 0;
}

static bool can_join(const struct xr_framer *framer, const struct xr_target *target, uint32_t size)
{
	const struct xr_target *open = &framer->target;

	return target->peer && target->peer == open->peer && target->kind == open->kind &&
	       (target->path == open->path || target->guest) && framer->count < XR_BUNDLE_MAX &&
	       frame_len(framer->len + size, framer->count + 1) <= framer->room;
}

struct xr_bth *xr_frame_reserve(struct xr_framer *framer, const struct xr_target *target,
				uint32_t size)
{
	if (framer->count) {
		if (can_join(framer, target, size))
			return (struct xr_bth *)(framer->ip + framer->len);
		close_frame(framer);
	}

	framer->target = *target;
	framer->len = target->path->header_len;
	framer->room = MAX(frame_len(framer->len + size, 1), target->frame_max);
	framer->ip = framer->host->frame_open(framer->host, target->path, target->qpn, target->kind,
					      framer->room);
	if (framer->ip)
		return (struct xr_bth *)(framer->ip + framer->len);
	framer->train_path = NULL;
	return NULL;
}

void xr_frame_flush(struct xr_framer *framer)
{
	if (framer->count)
		close_frame(framer);
	framer->train_path = NULL;
}

static uint32_t size_at(const uint8_t *sizes)
{
	return sizes[0] << 8 | sizes[1];
}

bool xr_bundle_open(struct xr_bundle *bundle, uint8_t *data, uint32_t len)
{
	uint32_t count = data[len - 1], total = trailer_len(count);

	if (!count || total > len)
		return false;
	*bundle = (struct xr_bundle){ .next = data, .sizes = data + len - total, .count = count };
	for (size_t i = 0; i < count; i++) {
		uint32_t size = size_at(bundle->sizes + 2 * i);

		if (size < sizeof(struct xr_bth) || size % 4)
			return false;
		total += size;
	}
	data[0] = data[len - 2];
	return total <= len;
}

const uint8_t *xr_bundle_next(struct xr_bundle *bundle, uint32_t *size)
{
	const uint8_t *packet = bundle->next;

	*size = size_at(bundle->sizes);
	bundle->next += *size;
	bundle->sizes += 2;
	bundle->count--;
	return packet;
}
