// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The classifier under BPF_PROG_TEST_RUN, as XDP and as tc, against a linear search. */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/bpf.h>
#include <linux/if_ether.h>
#include <netinet/in.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "selftests/flow/stand.h"

#include <cmocka.h>

#define SEEDS 40
#define RULES 60
#define STEPS 400

#define PICK(...) ((unsigned int[]){ __VA_ARGS__ })[below(ARRAY_SIZE(((int[]){ __VA_ARGS__ })))]

static struct entry {
	struct xr_flow_rule rule;
	struct xr_flow_hits hits;
	int node;
	unsigned int owner;
	/* What the frame in hand is to bring it. */
	bool due;
	uint32_t tag;
} entries[RULES];

static struct model_frame frame;
static unsigned int longest_frame;
static struct ring_buffer *rings;
static unsigned int outcomes[XR_FLOW_TYPES][XR_FLOW_ACTIONS];

static unsigned int below(unsigned int bound)
{
	return (unsigned int)random() % bound;
}

/* From few values, so that rules and frames meet. */
static struct model random_model(void)
{
	struct model model = {
		.dmac = { PICK(2, 2, 3), 0, 0, 0, 0, below(2) },
		.smac = { 2, 0, 0, below(2), 0, 7 },
		.tag_count = PICK(0, 0, 1, 2),
		.tags = { PICK(0, 100, 0xa064), PICK(100, 200) },
		.ether_type = PICK(ETH_P_IP, ETH_P_IP, ETH_P_IPV6, ETH_P_IPV6, ETH_P_ARP, 0x88b5),
		.src = PICK(2, 130),
		.dst = PICK(STAND_HOST, 3, 131),
		.proto = PICK(IPPROTO_UDP, IPPROTO_UDP, IPPROTO_TCP, IPPROTO_TCP, IPPROTO_IGMP,
			      IPPROTO_ICMPV6, IPPROTO_SCTP),
		.tos = PICK(0, 0xb9),
		.ttl = PICK(1, 64),
		.flow_label = PICK(0, 0xfedcb),
		.option_words = PICK(0, 0, 1, 10),
		.extension_count = PICK(0, 0, 1, MODEL_EXTENSIONS_MAX),
		.piece = PICK(WHOLE, WHOLE, WHOLE, FIRST_FRAGMENT, LATER_FRAGMENT, EMPTY),
		.sport = PICK(0, 128 << 8, 135 << 8, 143 << 8, 9000),
		.dport = PICK(0, 68, 9000, 9001),
		.len = PICK(60, 1514, 4200, MODEL_FRAME_MAX),
	};

	model.len = MIN(model.len, longest_frame);
	for (int i = 0; i < MODEL_EXTENSIONS_MAX; i++)
		model.extensions[i] =
			PICK(IPPROTO_HOPOPTS, IPPROTO_ROUTING, IPPROTO_DSTOPTS, IPPROTO_AH);
	return model;
}

static void random_match(struct xr_flow_match *match)
{
	static const struct {
		size_t offset, len;
		enum xr_flow_layer layer;
	} fields[] = {
		{ XR_FLOW_FIELD(dmac) },
		{ XR_FLOW_FIELD(smac) },
		{ XR_FLOW_FIELD(ether_type) },
		{ XR_FLOW_FIELD(vlan), XR_FLOW_VLAN },
		{ XR_FLOW_FIELD(src), XR_FLOW_IP },
		{ XR_FLOW_FIELD(dst), XR_FLOW_IP },
		{ XR_FLOW_FIELD(proto), XR_FLOW_IP },
		{ XR_FLOW_FIELD(tos), XR_FLOW_IP },
		{ XR_FLOW_FIELD(ttl), XR_FLOW_IP },
		{ XR_FLOW_FIELD(ip_flags), XR_FLOW_IP },
		{ XR_FLOW_FIELD(flow_label), XR_FLOW_IP },
		{ XR_FLOW_FIELD(sport), XR_FLOW_PORTS },
		{ XR_FLOW_FIELD(dport), XR_FLOW_PORTS },
	};
	const struct model model = random_model();
	const struct xr_flow_key key = model_key(&model);

	for (unsigned int left = PICK(1, 2, 3, 3, 4); left; left--) {
		const unsigned int i = below(ARRAY_SIZE(fields));
		uint8_t mask[sizeof(union xr_gid)];

		memset(mask, PICK(0xff, 0xff, 0xff, 0x81), sizeof(mask));
		xr_flow_need(match, fields[i].layer);
		xr_flow_narrow(match, fields[i].offset, fields[i].len,
			       (const char *)&key + fields[i].offset, mask);
	}
}

/* Many are nonsense, and refused. Some copy another's match, to make twins. */
static void add_random_rule(struct entry *entry)
{
	struct xr_flow_rule *rule = &entry->rule;
	struct xr_flow_owner owner = {};
	struct xr_error error;

	*entry = (struct entry){ .owner = below(STAND_OWNERS) };
	*rule = (struct xr_flow_rule){
		.qpn = 1024 + (entry - entries),
		.tag = random(),
		.priority = PICK(0, 1, 1, XR_FLOW_PRIORITY_MAX),
		.type = below(5) ? XR_FLOW_NORMAL : below(XR_FLOW_TYPES),
		.domain = below(XR_FLOW_DOMAINS),
		.action = below(2) ? XR_FLOW_DELIVER : below(XR_FLOW_ACTIONS),
		.flags = below(4),
	};
	if (rule->type == XR_FLOW_NORMAL && !below(4))
		rule->match = entries[below(RULES)].rule.match;
	if (rule->type == XR_FLOW_NORMAL && !rule->match.mask.layers)
		random_match(&rule->match);
	if (rule->action == XR_FLOW_DELIVER)
		owner = stand.owners[entry->owner].id;
	entry->node = xr_flows_add(&stand.flows, STAND_SLOT, rule, &owner, &error);
	assert_true(entry->node > 0 || entry->node == -EINVAL);
}

static bool is_ip(const struct model *model)
{
	return model->ether_type == ETH_P_IP || model->ether_type == ETH_P_IPV6;
}

static bool host_needs(const struct model *model)
{
	const unsigned int icmp_type = model->sport >> 8;

	if (!is_ip(model))
		return model->ether_type == ETH_P_ARP;
	if (model->proto == IPPROTO_IGMP || (model->dst == STAND_HOST && !(model->dmac[0] & 1)))
		return true;
	if (model->piece > FIRST_FRAGMENT)
		return false;
	return (model->proto == IPPROTO_UDP && model->dport == 68) ||
	       (model->proto == IPPROTO_ICMPV6 && (icmp_type == 135 || icmp_type == 143));
}

static bool matches(const struct xr_flow_rule *rule, const struct model *model)
{
	const struct xr_flow_key key = model_key(model);
	const uint8_t *bytes = (const void *)&key, *value = (const void *)&rule->match.value,
		      *mask = (const void *)&rule->match.mask;

	if (rule->type == XR_FLOW_MC_DEFAULT)
		return !host_needs(model) && (model->dmac[0] & 1);
	if (rule->type == XR_FLOW_ALL_DEFAULT)
		return !host_needs(model);
	for (size_t i = 0; i < sizeof(key); i++)
		if ((bytes[i] & mask[i]) != value[i])
			return false;
	return true;
}

static int in_order(const void *left, const void *right)
{
	const struct xr_flow_rule *a = &entries[*(const int *)left].rule;
	const struct xr_flow_rule *b = &entries[*(const int *)right].rule;

	return a->type - b->type		 ?:
		       a->domain - b->domain	 ?:
		       a->priority - b->priority ?:
						   (int)(a->id - b->id);
}

/* The plain classifier. Returns the verdict. */
static __u32 try_each_rule(const struct model *model)
{
	const struct xr_flow_rule *tagger = NULL;
	int order[RULES], count = 0;

	for (int i = 0; i < RULES; i++)
		if (entries[i].node > 0)
			order[count++] = i;
	qsort(order, count, sizeof(*order), in_order);

	for (int i = 0; i < count; i++) {
		struct entry *entry = &entries[order[i]];
		const struct xr_flow_rule *rule = &entry->rule;

		if (!matches(rule, model))
			continue;
		outcomes[rule->type][rule->action]++;
		entry->hits.packets++;
		entry->hits.bytes += frame.len;
		entry->due = rule->action == XR_FLOW_DELIVER;
		entry->tag = rule->flags & XR_FLOW_HAS_TAG ? rule->tag : tagger ? tagger->tag : 0;
		if (rule->action == XR_FLOW_TAG && !tagger)
			tagger = rule;
		if (rule->action == XR_FLOW_TAG || rule->action == XR_FLOW_COUNT ||
		    rule->type == XR_FLOW_SNIFFER || (rule->flags & XR_FLOW_DONT_TRAP))
			continue;
		if (rule->type != XR_FLOW_NORMAL && is_ip(model) && (model->dmac[0] & 1))
			return XDP_PASS;
		return rule->action == XR_FLOW_PASS ? XDP_PASS : XDP_DROP;
	}
	return XDP_PASS;
}

static int check_record(void *owner, void *data, size_t size)
{
	const struct xr_ring_record *record = data;
	struct entry *entry = &entries[(record->qpn - 1024) % RULES];

	assert_true(entry->due);
	entry->due = false;
	assert_ptr_equal(&stand.owners[entry->owner], owner);
	assert_int_equal(record->tag, entry->tag);
	assert_int_equal(record->frame.len, frame.len);
	assert_int_equal(memcmp(record + 1, frame.bytes, frame.len), 0);
	return 0;
}

static void check_frame(const struct model *model)
{
	model_build(model, &frame);
	assert_int_equal(stand_run(stand.hook.prog_fd, &frame, 1, NULL), try_each_rule(model));
	assert_true(ring_buffer__consume(rings) >= 0);
	for (const struct entry *entry = entries; entry < entries + RULES; entry++) {
		assert_false(entry->due);
		if (entry->node > 0)
			assert_memory_equal(&stand.flows.table->nodes[entry->node].hits,
					    &entry->hits, sizeof(entry->hits));
	}
}

/* As a new daemon would. */
static void reopen(void)
{
	munmap(stand.flows.table, sizeof(*stand.flows.table));
	memset(&stand.flows, 0, sizeof(stand.flows));
	assert_int_equal(xr_flows_open(&stand.flows, &stand.maps), 0);
}

static void random_rules_do_to_random_frames_what_a_linear_search_would(void **state)
{
	for (unsigned int seed = 1; seed <= SEEDS; seed++) {
		const unsigned int size = seed % 2 ? RULES : RULES / 6;

		srandom(seed);
		stand_clear();
		memset(entries, 0, sizeof(entries));
		for (int step = 0; step < STEPS; step++) {
			struct entry *entry = &entries[below(size)];
			const struct model model = random_model();

			if (entry->node > 0)
				xr_flows_remove(&stand.flows, entry->node);
			add_random_rule(entry);
			if (step == STEPS / 2 && seed % 8 == 1)
				reopen();
			check_frame(&model);
		}
	}
	for (int type = 0; type < XR_FLOW_TYPES; type++)
		assert_in_range(outcomes[type][XR_FLOW_DELIVER], 20, INT32_MAX);
	for (int action = 0; action < XR_FLOW_ACTIONS; action++)
		assert_in_range(outcomes[XR_FLOW_NORMAL][action], 20, INT32_MAX);
}

static __u32 verdict_for(struct model model)
{
	model_build(&model, &frame);
	return stand_run(stand.hook.prog_fd, &frame, 1, NULL);
}

static void a_frame_cut_before_its_ports_has_none(void **state)
{
	/* The kernel tests tc on no less than an IP header. */
	const unsigned int least = stand.hook.config.mode == XR_XDP_TC ? 34 : ETH_HLEN;
	struct model model = model_udp(0);

	model.sport = 0;
	assert_true(stand_add(stand_udp_rule(0, XR_FLOW_DROP)) > 0);
	assert_int_equal(verdict_for(model), XDP_DROP);
	for (frame.len = 37; frame.len >= least; frame.len--)
		assert_int_equal(stand_run(stand.hook.prog_fd, &frame, 1, NULL), XDP_PASS);
}

static void a_default_rule_spares_link_control_and_roce_multicast(void **state)
{
	const struct xr_flow_rule rule = { .type = XR_FLOW_ALL_DEFAULT, .action = XR_FLOW_DROP };
	const int node = stand_add(rule);
	struct model lacp = { { 0x01, 0x80, 0xc2, 0, 0, 2 }, .ether_type = ETH_P_SLOW };
	struct model roce = model_udp(XR_UDP_PORT);

	roce.dmac[0] = 1;
	roce.dst = 9;
	assert_int_equal(verdict_for(lacp), XDP_PASS);
	assert_int_equal(verdict_for(roce), XDP_PASS);
	assert_int_equal(stand.flows.table->nodes[node].hits.packets, 0);
	lacp.dmac[5] = 0x10;
	assert_int_equal(verdict_for(lacp), XDP_DROP);
}

static void a_full_table_refuses_and_stays_whole(void **state)
{
	struct xr_flow_rule other_mask = stand_udp_rule(1, XR_FLOW_PASS);
	int last = 0, node, port;

	for (port = 10000; (node = stand_add(stand_udp_rule(port, XR_FLOW_DROP))) > 0; port++)
		last = node;
	assert_int_equal(node, -ENOMEM);
	assert_int_equal(port - 10000, XR_FLOW_NODES - 2);
	for (int probe = 10000; probe < port; probe += 97)
		assert_int_equal(verdict_for(model_udp(probe)), XDP_DROP);
	assert_int_equal(verdict_for(model_udp(port)), XDP_PASS);

	/* There is room for the mask but not for its rule as well. */
	xr_flows_remove(&stand.flows, last);
	other_mask.match.mask.ttl = 1;
	assert_int_equal(stand_add(other_mask), -ENOMEM);
	assert_true(stand_add(stand_udp_rule(port, XR_FLOW_DROP)) > 0);
	assert_int_equal(verdict_for(model_udp(port)), XDP_DROP);
	stand_clear();
	assert_int_equal(stand.flows.count, XR_FLOW_NODES - 1);
	assert_int_equal(stand.flows.table->devices[STAND_SLOT].busy, 0);
}

static void masks_and_copies_have_limits_up_to_which_all_work(void **state)
{
	struct xr_flow_rule rule = stand_udp_rule(9000, XR_FLOW_COUNT);
	int nodes[XR_FLOW_MASKS_MAX + XR_FLOW_COPIES_MAX - 1], count = 0;

	while (count < XR_FLOW_COPIES_MAX)
		nodes[count++] = stand_add(rule);
	assert_int_equal(stand_add(rule), -ENOMEM);
	for (rule.match.mask.tos = 1; rule.match.mask.tos < XR_FLOW_MASKS_MAX;
	     rule.match.mask.tos++)
		nodes[count++] = stand_add(rule);
	assert_int_equal(stand_add(rule), -ENOMEM);

	assert_int_equal(verdict_for(model_udp(9000)), XDP_PASS);
	for (int i = 0; i < count; i++) {
		assert_true(nodes[i] > 0);
		assert_int_equal(stand.flows.table->nodes[nodes[i]].hits.packets, 1);
	}
}

static void *churn(void *stop)
{
	for (unsigned int round = 0; !READ_ONCE(*(bool *)stop); round++) {
		struct xr_flow_rule before = stand_udp_rule(9000, XR_FLOW_COUNT);
		struct xr_flow_rule beside = stand_udp_rule(round | 0x8000, XR_FLOW_PASS);
		int first, second;

		beside.match.mask.tos = round % 3;
		first = stand_add(before);
		second = stand_add(beside);
		xr_flows_remove(&stand.flows, first);
		xr_flows_remove(&stand.flows, second);
	}
	return NULL;
}

static void a_rule_misses_no_frame_while_its_neighbours_change(void **state)
{
	const struct model model = model_udp(9000);
	struct xr_flow_rule rule = stand_udp_rule(9000, XR_FLOW_DROP);
	const int frames = 2000000;
	bool stop = false;
	pthread_t thread;
	int node;

	rule.priority = 1;
	node = stand_add(rule);
	model_build(&model, &frame);
	assert_int_equal(pthread_create(&thread, NULL, churn, &stop), 0);
	stand_run(stand.hook.prog_fd, &frame, frames, NULL);
	WRITE_ONCE(stop, true);
	pthread_join(thread, NULL);
	assert_int_equal(stand.flows.table->nodes[node].hits.packets, frames);
}

static void a_rule_ends_with_its_owner_though_its_number_is_taken_again(void **state)
{
	struct xr_flow_rule rule = stand_udp_rule(9000, XR_FLOW_DELIVER);

	stand.owners[0].id.cookie++;
	assert_true(stand_add(rule) > 0);
	assert_int_equal(verdict_for(model_udp(9000)), XDP_PASS);
	stand.owners[0].id.cookie--;
	assert_true(stand_add(rule) > 0);
	assert_int_equal(verdict_for(model_udp(9000)), XDP_DROP);
	entries[0] = (struct entry){ .due = true };
	assert_int_equal(ring_buffer__consume(rings), 1);
}

static int clear(void **state)
{
	stand_clear();
	return 0;
}

/* Older kernels test a tc program on less than a page. */
static void load(enum xr_xdp_mode mode)
{
	LIBBPF_OPTS(bpf_test_run_opts, run, .data_in = frame.bytes,
		    .data_size_in = MODEL_FRAME_MAX);

	stand_load(mode);
	stand_clear();
	longest_frame = bpf_prog_test_run_opts(stand.hook.prog_fd, &run) ? 3000 : MODEL_FRAME_MAX;
	printf("# frames of up to %u bytes\n", longest_frame);
}

#define TEST(name) cmocka_unit_test_setup(name, clear)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(random_rules_do_to_random_frames_what_a_linear_search_would),
		TEST(a_frame_cut_before_its_ports_has_none),
		TEST(a_default_rule_spares_link_control_and_roce_multicast),
		TEST(a_full_table_refuses_and_stays_whole),
		TEST(masks_and_copies_have_limits_up_to_which_all_work),
		TEST(a_rule_misses_no_frame_while_its_neighbours_change),
		TEST(a_rule_ends_with_its_owner_though_its_number_is_taken_again),
	};
	int failed;

	if (geteuid()) {
		puts("ok # SKIP loading BPF programs needs root");
		return 0;
	}
	stand_open();
	rings = ring_buffer__new(stand.owners[0].ring, check_record, &stand.owners[0], NULL);
	ring_buffer__add(rings, stand.owners[1].ring, check_record, &stand.owners[1]);
	load(XR_XDP_NATIVE);
	failed = cmocka_run_group_tests(tests, NULL, NULL);
	load(XR_XDP_TC);
	return failed + cmocka_run_group_tests(tests, NULL, NULL);
}
