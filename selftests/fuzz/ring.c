// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Whatever the hook can put into a process's ring: any frame, whole or standing for segments of any
 * size, for the QP that its BTH names or for one that a flow rule or RSS chooses. Only the record's
 * length is trusted. Each record has a buffer of just its size, for the sanitizer.
 */
#include <linux/if_ether.h>
#include <sys/param.h>

#include "selftests/fuzz/victim/stack.h"
#include "selftests/sim/wrap.h"

#define RSS_QPN (rig.end.qpn + 1)
#define HEADERS_MAX 128

static struct xr_ring_record *waiting;
static uint32_t produced;
static uint8_t frame[XR_RING_FRAME_MAX];

/* These two stand in for the kernel's side of the ring. */
/* NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */
int __wrap_xr_registry_add(struct xr_registry *registry, struct xr_source *source, int fd,
			   off_t offset);
const void *__wrap_xr_bpf_ring_next(struct xr_bpf_ring *ring, uint32_t *len);

int __wrap_xr_registry_add(struct xr_registry *registry, struct xr_source *source, int fd,
			   off_t offset)
{
	return xr_registry_add_own(registry, source);
}

const void *__wrap_xr_bpf_ring_next(struct xr_bpf_ring *ring, uint32_t *len)
{
	if (ring->at == produced)
		return NULL;
	ring->at++;
	*len = sizeof(*waiting) + waiting->frame.len;
	return waiting;
}
/* NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */

static void submit(struct input *input, struct xr_frame_info info, uint32_t spoils)
{
	const uint32_t qpns[] = { XR_RING_ROCE, XR_RING_ROCE, XR_RING_ROCE, XR_RING_ROCE,
				  rig.end.qpn,	rig.end.qpn,  RSS_QPN,	    UINT32_MAX };
	const uint32_t choice = input_number(input, 1);

	if (spoils & 1)
		input_spoil(input, frame, MIN(info.len, spoils & 2 ? HEADERS_MAX : info.len));
	if (spoils == 2) {
		const uint32_t len = info.len;

		input_spoil(input, &info, sizeof(info));
		info.len = MIN(info.len, len);
	}
	info.flags = choice & 8 ? XR_FRAME_LOCAL : 0;
	waiting = malloc(sizeof(*waiting) + info.len);
	require(waiting);
	*waiting = (struct xr_ring_record){ qpns[choice % ARRAY_SIZE(qpns)], choice, info };
	memcpy(waiting + 1, frame, info.len);
	xr_source_produced(&victim.stack->links.ring.source, ++produced);
	require(xr_stack_receive(victim.stack, rig.now) && !xr_stack_pending(victim.stack));
	free(waiting);
}

/* Returns where the IP header goes. */
static uint8_t *write_ethernet(struct xr_path_attr *attr, uint32_t choice)
{
	static const uint8_t mac[ETH_ALEN] = { 2 };

	*attr = (struct xr_path_attr){
		.sgid = host_gid(RIG_PEER, rig.host.ipv6),
		.dgid = host_gid(rig.host.number, rig.host.ipv6),
		.vlan = choice % 8 == 7,
		.traffic_class = choice & 8 ? IPTOS_ECN_CE : 0,
	};
	return frame + xr_framing_write_ethernet(attr, frame, mac, mac);
}

static void feed_single(struct input *input, uint32_t spoils)
{
	struct xr_path_attr attr;
	uint8_t *ip = write_ethernet(&attr, input_number(input, 1));
	const uint32_t len = victim_write_frame(input, ip + xr_framing_header_len(&attr.dgid));

	submit(input, (struct xr_frame_info){ ip - frame + wrap_frame(&attr, ip, len, 0, 0) },
	       spoils);
}

/*
 * Each segment has a right ICRC, for an id that counts or for a fixed one. It is a new frame, cut
 * or padded to the size of the first, or else the last one again with the next PSN.
 */
static void feed_segments(struct input *input, uint32_t spoils)
{
	static uint8_t packet[XR_IPV6_UDP_LEN + 2 * XR_IP_MTU_MAX];
	const uint32_t choice = input_number(input, 1), count = 1 + input_number(input, 1) % 80;
	const uint32_t first = choice & 16 ? input_number(input, 1) : 0, step = !(choice & 32);
	struct xr_path_attr attr;
	uint8_t *ip = write_ethernet(&attr, choice);
	uint8_t *bth = packet + xr_framing_header_len(&attr.dgid);
	uint8_t *at = ip + xr_framing_header_len(&attr.dgid);
	uint32_t len, size;

	memset(packet, 0, sizeof(packet));
	size = len = victim_write_frame(input, bth);
	if (choice & 64)
		size = len = sizeof(struct xr_bth) + input_number(input, 2) % XR_IP_MTU_MAX;
	xr_framing_write_headers(&attr, ip, len, UINT16_MAX, 0);
	for (uint32_t i = 0; i < count && at + size + XR_ICRC_LEN <= frame + sizeof(frame); i++) {
		if (i && choice & 128)
			len = victim_write_frame(input, bth);
		else if (i)
			bth[sizeof(struct xr_bth) - 1]++;
		len = i + 1 < count ? size : MIN(len, size);
		wrap_frame(&attr, packet, len, UINT16_MAX + step * (first + i), 0);
		at = mempcpy(at, bth, len + XR_ICRC_LEN);
	}
	submit(input, (struct xr_frame_info){ at - frame, size + XR_ICRC_LEN, first }, spoils);
}

/* Any other traffic that a flow rule can choose: an IP header for some protocol, and any bytes. */
static void feed_other(struct input *input, uint32_t spoils)
{
	static const uint8_t protocols[] = { IPPROTO_TCP, IPPROTO_UDP, IPPROTO_DSTOPTS, 0xff };
	const uint32_t choice = input_number(input, 1), given = input_number(input, 1) % 64;
	const uint32_t len = choice & 16 ? input_number(input, 2) : input_number(input, 1);
	struct xr_path_attr attr;
	uint8_t *ip = write_ethernet(&attr, choice);

	memset(ip, 0x50, MAX(len, HEADERS_MAX));
	xr_framing_write_headers(&attr, ip, len, 0, 0);
	ip[rig.host.ipv6 ? 6 : 9] = protocols[choice >> 6];
	input_bytes(input, ip + xr_framing_header_len(&attr.dgid) - 8, given);
	submit(input, (struct xr_frame_info){ len, input_number(input, choice & 32 ? 2 : 1) << 3 },
	       spoils);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static void (*const actions[])(struct input * input, uint32_t variant) = {
		feed_single,	  feed_segments,       feed_segments,	    feed_other,
		victim_post_send, victim_post_receive, victim_post_receive, victim_pass_time,
	};
	struct input input = { data, size };
	const int fd = memfd_create("ring", MFD_CLOEXEC);
	struct xr_hook_ring *ring;
	uint32_t targets[2];
	struct xr_rss rss = { .key = { 0x6d, 0x5a, 0x56, 0xda }, .targets = targets, 2 };

	victim_start(&input);
	ring = &victim.stack->links.ring;
	produced = 0;
	require(!ftruncate(fd, getpagesize()));
	require(!xr_hook_ring_open(ring, &victim.stack->links.context, fd));
	rss.fields = input_number(&input, 1) & XR_RSS_FIELDS;
	rss.qpn = targets[0] = RSS_QPN;
	targets[1] = rig.end.qpn;
	require(!xr_hook_ring_add_rss(ring, &rss));
	while (input.left) {
		const uint32_t action = input_number(&input, 1);

		actions[action % 8](&input, action & 8 ? action >> 4 & 3 : 0);
		if (action < 192)
			victim_run();
	}
	xr_hook_ring_remove_rss(ring, &rss);
	victim_stop();
	return 0;
}
