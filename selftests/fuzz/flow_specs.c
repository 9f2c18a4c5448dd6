// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The attributes of ibv_create_flow(), in memory that ends with the last spec. What the library
 * makes of them must be a match that the daemon finds well formed.
 */
#include <stdlib.h>

#include "loader/flows.h"
#include "selftests/fuzz/input.h"
#include "shim/verbs/flow_spec.h"

#define SPECS_MAX 12

static const struct {
	unsigned int type, size;
} kinds[] = {
	{ IBV_FLOW_SPEC_ETH, sizeof(struct ibv_flow_spec_eth) },
	{ IBV_FLOW_SPEC_IPV4, sizeof(struct ibv_flow_spec_ipv4) },
	{ IBV_FLOW_SPEC_IPV4_EXT, sizeof(struct ibv_flow_spec_ipv4_ext) },
	{ IBV_FLOW_SPEC_IPV6, sizeof(struct ibv_flow_spec_ipv6) },
	{ IBV_FLOW_SPEC_TCP, sizeof(struct ibv_flow_spec_tcp_udp) },
	{ IBV_FLOW_SPEC_UDP, sizeof(struct ibv_flow_spec_tcp_udp) },
	{ IBV_FLOW_SPEC_ACTION_TAG, sizeof(struct ibv_flow_spec_action_tag) },
	{ IBV_FLOW_SPEC_ACTION_DROP, sizeof(struct ibv_flow_spec_action_drop) },
	{ IBV_FLOW_SPEC_ACTION_COUNT, sizeof(struct ibv_flow_spec_counter_action) },
	{ IBV_FLOW_SPEC_GRE, sizeof(struct ibv_flow_spec_gre) },
};

/* Its type and size may disagree, but it is as long as it says. Returns that length. */
static size_t make_spec(struct input *input, uint8_t *to)
{
	const uint32_t byte = input_number(input, 1), kind = byte % ARRAY_SIZE(kinds);
	struct ibv_flow_spec spec = {};

	input_spoil(input, &spec, kinds[kind].size);
	spec.hdr.type = byte < 240 ? kinds[kind].type : input_number(input, 2);
	spec.hdr.size = kinds[kind].size;
	memcpy(to, &spec, spec.hdr.size);
	return spec.hdr.size;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct input input = { data, size };
	struct ibv_flow_attr attr = { .port = 1 }, *exact;
	uint8_t specs[SPECS_MAX * sizeof(struct ibv_flow_spec)];
	struct xr_error error = {};
	struct xr_flow_wish wish;
	size_t len = 0;

	input_spoil(&input, &attr, sizeof(attr));
	for (attr.num_of_specs = 0; input.left && attr.num_of_specs < SPECS_MAX;
	     attr.num_of_specs++)
		len += make_spec(&input, specs + len);
	exact = malloc(sizeof(attr) + len);
	if (!exact)
		abort();
	*exact = attr;
	memcpy(exact + 1, specs, len);
	if (!xr_flow_translate(exact, &wish) && xr_flow_check(&wish.rule, &error) &&
	    strstr(error.text, "malformed"))
		abort();
	free(exact);
	return 0;
}
