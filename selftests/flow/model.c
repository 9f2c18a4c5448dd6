// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "selftests/flow/model.h"

#include <linux/if_ether.h>
#include <netinet/in.h>
#include <string.h>

/* Whatever a parser might take for ports by mistake reads as 9000, which the tests' rules want. */
#define DECOY 0x23, 0x28

static void put(struct model_frame *frame, const void *bytes, size_t len)
{
	memcpy(frame->bytes + frame->len, bytes, len);
	frame->len += len;
}

#define PUT(...) put(frame, (uint8_t[]){ __VA_ARGS__ }, sizeof((uint8_t[]){ __VA_ARGS__ }))
#define BE16(value) ((value) >> 8) & 0xff, (value)&0xff

struct model model_udp(uint16_t dport)
{
	return (struct model){
		.dmac = { 2, 0, 0, 0, 0, 1 },
		.smac = { 2, 0, 0, 0, 0, 2 },
		.ether_type = ETH_P_IP,
		.src = 2,
		.dst = 1,
		.proto = IPPROTO_UDP,
		.ttl = 64,
		.sport = 49152,
		.dport = dport,
		.len = 64,
	};
}

union xr_gid model_address(bool ipv4, uint8_t host)
{
	if (ipv4)
		return (union xr_gid){ .raw = { [10] = 0xff, 0xff, 192, 0, 2, host } };
	return (union xr_gid){ .raw = { 0x20, 0x01, 0x0d, 0xb8, [15] = host } };
}

static uint16_t ipv4_fragment_word(const struct model *model)
{
	return model->piece == FIRST_FRAGMENT ? 0x2000 :
	       model->piece == LATER_FRAGMENT ? 1 :
						0x4000;
}

static void put_ipv4(const struct model *model, struct model_frame *frame)
{
	PUT(0x45 + model->option_words, model->tos, 0, 0, 0, 0, BE16(ipv4_fragment_word(model)),
	    model->ttl, model->proto, 0, 0, 192, 0, 2, model->src, 192, 0, 2, model->dst);
	for (unsigned int i = 0; i < model->option_words; i++)
		PUT(DECOY, DECOY);
}

static void put_ipv6(const struct model *model, struct model_frame *frame)
{
	const bool fragment = model->piece == FIRST_FRAGMENT || model->piece == LATER_FRAGMENT;
	const uint32_t first = 6U << 28 | model->tos << 20 | model->flow_label;
	uint8_t chain[MODEL_EXTENSIONS_MAX + 2];

	memcpy(chain, model->extensions, model->extension_count);
	chain[model->extension_count] = IPPROTO_FRAGMENT;
	chain[model->extension_count + fragment] = model->proto;

	PUT(BE16(first >> 16), BE16(first), 0, 0, chain[0], model->ttl);
	put(frame, model_address(false, model->src).raw, 16);
	put(frame, model_address(false, model->dst).raw, 16);
	for (unsigned int i = 0; i < model->extension_count; i++)
		PUT(chain[i + 1], chain[i] == IPPROTO_AH ? 2 : 1, DECOY, DECOY, DECOY, DECOY, DECOY,
		    DECOY, DECOY);
	if (fragment)
		PUT(model->proto, 0, 0, model->piece == LATER_FRAGMENT ? 8 : 1, DECOY, DECOY);
}

void model_build(const struct model *model, struct model_frame *frame)
{
	const bool ipv4 = model->ether_type == ETH_P_IP, ipv6 = model->ether_type == ETH_P_IPV6;
	unsigned int ip, transport, ip_len;

	frame->len = 0;
	put(frame, model->dmac, ETH_ALEN);
	put(frame, model->smac, ETH_ALEN);
	for (unsigned int i = 0; i < model->tag_count; i++)
		PUT(BE16(i + 1 < model->tag_count ? ETH_P_8021AD : ETH_P_8021Q),
		    BE16(model->tags[i]));
	PUT(BE16(model->ether_type));
	ip = frame->len;
	(ipv6 ? put_ipv6 : put_ipv4)(model, frame);
	transport = frame->len;
	PUT(BE16(model->sport), BE16(model->dport), 0, 8, 0, 0);
	for (; frame->len < model->len; frame->len++)
		frame->bytes[frame->len] = frame->len % 251;

	ip_len = (model->piece == EMPTY ? transport : frame->len) - ip - (ipv6 ? 40 : 0);
	if (ipv4 || ipv6)
		memcpy(frame->bytes + ip + (ipv4 ? 2 : 4), (uint8_t[]){ BE16(ip_len) }, 2);
}

struct xr_flow_key model_key(const struct model *model)
{
	const bool ipv4 = model->ether_type == ETH_P_IP;
	struct xr_flow_key key = { .ether_type = htons(model->ether_type) };

	memcpy(key.dmac, model->dmac, ETH_ALEN);
	memcpy(key.smac, model->smac, ETH_ALEN);
	if (model->tag_count) {
		key.layers |= XR_FLOW_VLAN;
		key.vlan = htons(model->tags[0]);
	}
	if (!ipv4 && model->ether_type != ETH_P_IPV6)
		return key;

	key.layers |= XR_FLOW_IP;
	key.src = model_address(ipv4, model->src);
	key.dst = model_address(ipv4, model->dst);
	key.proto = model->proto;
	key.tos = model->tos;
	key.ttl = model->ttl;
	key.ip_flags = ipv4 ? ipv4_fragment_word(model) >> 13 : 0;
	key.flow_label = ipv4 ? 0 : htonl(model->flow_label);
	if ((model->proto == IPPROTO_UDP || model->proto == IPPROTO_TCP) &&
	    model->piece <= FIRST_FRAGMENT) {
		key.layers |= XR_FLOW_PORTS;
		key.sport = htons(model->sport);
		key.dport = htons(model->dport);
	}
	return key;
}
