// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "ctl/cli/flow_match.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/if_ether.h>
#include <stdio.h>
#include <string.h>

#define FIELD_MAX sizeof(union xr_gid)
#define IPV4_OFFSET (FIELD_MAX - sizeof(__be32))
#define TEXT_MAX (2 * INET6_ADDRSTRLEN + 8)
#define PCP_SHIFT 13

/* A number's width is its parameter's max, which is all ones. */
static const struct field {
	size_t offset, len;
	enum xr_flow_layer layer;
	uint16_t ip;	    /* the EtherType of the only IP that has it */
	unsigned int shift; /* of a number, within the field */
	bool hex;
} fields[FLOW_FIELDS] = {
	[FLOW_DMAC] = { XR_FLOW_FIELD(dmac) },
	[FLOW_SMAC] = { XR_FLOW_FIELD(smac) },
	[FLOW_ETHERTYPE] = { XR_FLOW_FIELD(ether_type), .hex = true },
	[FLOW_VLAN] = { XR_FLOW_FIELD(vlan), XR_FLOW_VLAN },
	[FLOW_PCP] = { XR_FLOW_FIELD(vlan), XR_FLOW_VLAN, .shift = PCP_SHIFT },
	[FLOW_SRC] = { XR_FLOW_FIELD(src), XR_FLOW_IP },
	[FLOW_DST] = { XR_FLOW_FIELD(dst), XR_FLOW_IP },
	[FLOW_PROTO] = { XR_FLOW_FIELD(proto), XR_FLOW_IP },
	[FLOW_TOS] = { XR_FLOW_FIELD(tos), XR_FLOW_IP, .hex = true },
	[FLOW_TTL] = { XR_FLOW_FIELD(ttl), XR_FLOW_IP },
	[FLOW_IP_FLAGS] = { XR_FLOW_FIELD(ip_flags), XR_FLOW_IP, ETH_P_IP },
	[FLOW_LABEL] = { XR_FLOW_FIELD(flow_label), XR_FLOW_IP, ETH_P_IPV6, .hex = true },
	[FLOW_SPORT] = { XR_FLOW_FIELD(sport), XR_FLOW_PORTS },
	[FLOW_DPORT] = { XR_FLOW_FIELD(dport), XR_FLOW_PORTS },
};

struct masked {
	struct cli_arg value, mask;
};

static union xr_gid prefix_mask(unsigned int length)
{
	union xr_gid mask = {};

	for (unsigned int bit = 0; bit < length; bit++)
		mask.raw[bit / CHAR_BIT] |= 0x80 >> bit % CHAR_BIT;
	return mask;
}

/* A prefix length, or an address of the same family. */
static bool read_address_mask(const char *text, struct masked *masked)
{
	const bool ipv4 = xr_gid_is_ipv4(&masked->value.gid);
	const struct cli_param length = { .max = ipv4 ? 32 : 128 };
	struct cli_arg arg = { .number = length.max };

	if (!text || cli_number.parse(&length, text, &arg))
		masked->mask.gid = prefix_mask(arg.number + 128 - length.max);
	else if (!cli_address.parse(NULL, text, &masked->mask) ||
		 xr_gid_is_ipv4(&masked->mask.gid) != ipv4)
		return false;
	if (ipv4)
		memset(&masked->mask.gid, 0, IPV4_OFFSET);
	return true;
}

static bool read_masked(const struct cli_param *param, const char *typed, struct masked *masked)
{
	char text[TEXT_MAX], *mask = text;

	if (snprintf(text, sizeof(text), "%s", typed) >= (int)sizeof(text))
		return false;
	strsep(&mask, "/");
	if (param->type == &cli_flow_address)
		return cli_address.parse(param, text, &masked->value) &&
		       read_address_mask(mask, masked);
	if (param->type == &cli_flow_mac)
		return cli_mac.parse(param, text, &masked->value) &&
		       cli_mac.parse(param, mask ?: "ff:ff:ff:ff:ff:ff", &masked->mask);
	masked->mask.number = param->max;
	return cli_number.parse(param, text, &masked->value) &&
	       (!mask || cli_number.parse(param, mask, &masked->mask));
}

static bool parse_masked(const struct cli_param *param, const char *text, struct cli_arg *arg)
{
	return read_masked(param, text, &(struct masked){});
}

const struct cli_type cli_flow_mac = { "MAC[/MASK]", "an Ethernet address, or two with a slash",
				       parse_masked };
const struct cli_type cli_flow_address = { "ADDRESS[/MASK]",
					   "an IP address, with perhaps a prefix length or a mask",
					   parse_masked };
const struct cli_type cli_flow_number = { "N[/MASK]",
					  "a number that fits the field, or two with a slash",
					  parse_masked };

/* Leave a field's bytes, as they are in a frame, in arg->gid. */
static void to_bytes(const struct field *field, struct cli_arg *arg)
{
	uint64_t number = arg->number << field->shift;

	for (size_t i = field->len; i--; number >>= CHAR_BIT)
		arg->gid.raw[i] = number;
}

static bool add_field(struct xr_flow_match *match, const struct field *field,
		      const struct cli_param *param, const char *text)
{
	struct masked masked = {};
	uint16_t ip = field->ip;

	read_masked(param, text, &masked);
	if (param->type == &cli_flow_address)
		ip = xr_gid_is_ipv4(&masked.value.gid) ? ETH_P_IP : ETH_P_IPV6;
	if (param->type == &cli_flow_number) {
		to_bytes(field, &masked.value);
		to_bytes(field, &masked.mask);
	}
	xr_flow_need(match, field->layer);
	return (!ip || xr_flow_need_ip(match, ip)) &&
	       xr_flow_narrow(match, field->offset, field->len, &masked.value.gid,
			      &masked.mask.gid);
}

static bool add_word(struct xr_flow_match *match, int word)
{
	if (word == FLOW_TCP || word == FLOW_UDP)
		return xr_flow_need_ports(match, word == FLOW_TCP ? IPPROTO_TCP : IPPROTO_UDP);
	return xr_flow_need_ip(match, word == FLOW_IPV4 ? ETH_P_IP : ETH_P_IPV6);
}

int cli_flow_match(struct cli *cli, const struct cli_param *params, const struct cli_arg *args,
		   struct xr_flow_match *match)
{
	for (int i = 0; i < FLOW_MATCH_PARAMS; i++) {
		if (args[i].given &&
		    !(i < FLOW_FIELDS ? add_field(match, &fields[i], &params[i], args[i].text) :
					add_word(match, i)))
			return cli_misuse(cli, "flow add: \"%s\" contradicts another field",
					  params[i].keyword);
	}
	if (!(match->mask.layers & XR_FLOW_PORTS))
		return CLI_OK;
	xr_flow_need(match, XR_FLOW_IP);
	if (match->value.proto == IPPROTO_TCP || match->value.proto == IPPROTO_UDP)
		return CLI_OK;
	return cli_misuse(cli, "flow add: \"%s\" needs \"tcp\" or \"udp\"",
			  params[args[FLOW_SPORT].given ? FLOW_SPORT : FLOW_DPORT].keyword);
}

static uint64_t to_number(const struct field *field, const uint8_t *bytes)
{
	uint64_t number = 0;

	for (size_t i = 0; i < field->len; i++)
		number = number << CHAR_BIT | bytes[i];
	return number >> field->shift;
}

static void print_number(struct cli *cli, const struct field *field, const struct cli_param *param,
			 const uint8_t *value_bytes, const uint8_t *mask_bytes)
{
	const uint64_t value = to_number(field, value_bytes) & param->max;
	const uint64_t mask = to_number(field, mask_bytes) & param->max;

	if (mask == param->max)
		(field->hex ? cli_print_hex : cli_print_uint)(cli, param->keyword, value);
	else if (mask)
		cli_print_format(cli, param->keyword,
				 field->hex ? "%#" PRIx64 "/%#" PRIx64 : "%" PRIu64 "/%#" PRIx64,
				 value, mask);
}

static void print_mac(struct cli *cli, const char *key, const uint8_t *value, const uint8_t *mask)
{
	if (!memcmp(mask, prefix_mask(ETH_ALEN * CHAR_BIT).raw, ETH_ALEN))
		cli_print_mac(cli, key, value);
	else
		cli_print_format(cli, key,
				 "%02x:%02x:%02x:%02x:%02x:%02x/%02x:%02x:%02x:%02x:%02x:%02x",
				 value[0], value[1], value[2], value[3], value[4], value[5],
				 mask[0], mask[1], mask[2], mask[3], mask[4], mask[5]);
}

static void print_address(struct cli *cli, const char *key, int family, const uint8_t *value,
			  const uint8_t *mask)
{
	const size_t skip = family == AF_INET ? IPV4_OFFSET : 0, len = FIELD_MAX - skip;
	char address[INET6_ADDRSTRLEN], bits[INET6_ADDRSTRLEN];
	unsigned int length = 0;

	for (size_t i = 0; i < len; i++)
		length += __builtin_popcount(mask[skip + i]);
	inet_ntop(family, value + skip, address, sizeof(address));
	if (length == len * CHAR_BIT)
		cli_print_string(cli, key, address);
	else if (!memcmp(mask + skip, prefix_mask(length).raw, len))
		cli_print_format(cli, key, "%s/%u", address, length);
	else
		cli_print_format(cli, key, "%s/%s", address,
				 inet_ntop(family, mask + skip, bits, sizeof(bits)));
}

void cli_flow_print_match(struct cli *cli, const struct cli_param *params,
			  const struct xr_flow_match *match)
{
	static const uint8_t nothing[FIELD_MAX];
	const int family = match->value.ether_type == htons(ETH_P_IP) ? AF_INET : AF_INET6;

	for (int i = 0; i < FLOW_FIELDS; i++) {
		const uint8_t *value = (const uint8_t *)&match->value + fields[i].offset;
		const uint8_t *mask = (const uint8_t *)&match->mask + fields[i].offset;

		/* With no mask, this still says that there must be a tag. */
		if (i == FLOW_VLAN && (match->mask.layers & XR_FLOW_VLAN) && !match->mask.vlan)
			cli_print_string(cli, params[i].keyword, "0/0");
		if (!memcmp(mask, nothing, fields[i].len))
			continue;
		if (params[i].type == &cli_flow_mac)
			print_mac(cli, params[i].keyword, value, mask);
		else if (params[i].type == &cli_flow_address)
			print_address(cli, params[i].keyword, family, value, mask);
		else
			print_number(cli, &fields[i], &params[i], value, mask);
	}
}
