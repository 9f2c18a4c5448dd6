// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Selectors and component masks, with the records read through rdma-core's own structs. */
#include <setjmp.h>
#include <stdarg.h>

#include "ctl/daemon/sa/records.h"

#include <cmocka.h>

#define GREATER UMAD_SA_SELECTOR_GREATER_THAN
#define LESS UMAD_SA_SELECTOR_LESS_THAN
#define EXACTLY UMAD_SA_SELECTOR_EXACTLY
#define BEST UMAD_SA_SELECTOR_LARGEST_AVAIL
#define selected umad_sa_set_rate_mtu_or_life
#define HAS(name) UMAD_SA_MCM_COMP_MASK_##name

static const __u8 egress_map[8] = { [0] = 1, [6] = 5 };

static const struct sa_link link = {
	{ .pkey = 0xffff,
	  .mtu = IBV_MTU_1024,
	  .rate = IBV_RATE_25_GBPS,
	  .lifetime = 16,
	  .hop_limit = 64,
	  .reversible = true },
	egress_map,
};

static struct xr_sa_answer answer;

static bool finds(__u64 mask, struct ibv_path_record path)
{
	struct xr_sa_query query = { .method = UMAD_METHOD_GET, .mask = mask, .record.path = path };

	answer = (struct xr_sa_answer){};
	sa_answer_path(&answer, &query, &link);
	assert_int_equal(answer.status, answer.count ? 0 : UMAD_SA_STATUS_NO_RECORDS << 8);
	return answer.count;
}

/* The codes of the rates on either side of 25 Gb/s are both below its own. */
static void each_selector_below_at_and_above(void **state)
{
	static const struct {
		size_t offset;
		unsigned int selector_bit;
		__u8 values[3];
	} fields[] = {
		{ offsetof(struct ibv_path_record, mtu),
		  16,
		  { IBV_MTU_512, IBV_MTU_1024, IBV_MTU_2048 } },
		{ offsetof(struct ibv_path_record, rate),
		  18,
		  { IBV_RATE_20_GBPS, IBV_RATE_25_GBPS, IBV_RATE_30_GBPS } },
		{ offsetof(struct ibv_path_record, packetlifetime), 20, { 15, 16, 17 } },
	};
	static const bool expected[4][3] = {
		[GREATER] = { true, false, false },
		[LESS] = { false, false, true },
		[EXACTLY] = { false, true, false },
		[BEST] = { true, true, true },
	};

	for (size_t i = 0; i < ARRAY_SIZE(fields) * 4 * 3; i++) {
		const size_t field = i / 12, selector = i / 3 % 4, value = i % 3;
		const size_t offset = fields[field].offset;
		union xr_sa_record record = {};

		record.bytes[offset] = selected(selector, fields[field].values[value]);
		assert_int_equal(finds(3ULL << fields[field].selector_bit, record.path),
				 expected[selector][value]);
		if (answer.count)
			assert_int_equal(answer.record.bytes[offset],
					 selected(EXACTLY, fields[field].values[1]));
		assert_int_equal(finds(2ULL << fields[field].selector_bit, record.path),
				 value == 1);
		assert_true(finds(0, record.path));
	}
}

static void a_code_that_means_nothing_matches_nothing(void **state)
{
	for (int selector = GREATER; selector <= EXACTLY; selector++) {
		assert_false(
			finds(3 << 16, (struct ibv_path_record){ .mtu = selected(selector, 6) }));
		assert_false(
			finds(3 << 18, (struct ibv_path_record){ .rate = selected(selector, 1) }));
	}
}

static void marks_are_returned_only_if_masked(void **state)
{
	const struct ibv_path_record asked = {
		.service_id = htobe64(0x0123456789abcdef),
		.flowlabel_hoplimit = htobe32(0xabcde << 8 | 9),
		.tclass = 0x68,
		.qosclass_sl = htobe16(0x123 << 4 | 3),
	};
	const struct ibv_path_record *got = &answer.record.path;

	assert_true(finds(0xc703, asked));
	assert_int_equal(got->service_id, asked.service_id);
	assert_int_equal(got->flowlabel_hoplimit, asked.flowlabel_hoplimit);
	assert_int_equal(got->tclass, asked.tclass);
	assert_int_equal(got->qosclass_sl, asked.qosclass_sl);

	assert_true(finds(0, asked));
	assert_int_equal(got->service_id | got->tclass, 0);
	assert_int_equal(be32toh(got->flowlabel_hoplimit), 64);
	assert_int_equal(be16toh(got->qosclass_sl), 1);

	assert_true(finds(1 << 10, (struct ibv_path_record){ .tclass = 0x10 }));
	assert_int_equal(be16toh(got->qosclass_sl), 5);
}

static void the_rest_is_matched(void **state)
{
	assert_true(finds(1 << 11, (struct ibv_path_record){ .reversible_numpath = 0x80 }));
	assert_true(finds(3 << 11, (struct ibv_path_record){ .reversible_numpath = 0x7f }));
	assert_int_equal(answer.record.path.reversible_numpath, 0x80);
	assert_true(finds(1 << 13, (struct ibv_path_record){ .pkey = htobe16(0x7fff) }));
	assert_false(finds(1 << 13, (struct ibv_path_record){ .pkey = htobe16(0x8001) }));
	assert_false(finds(1 << 15, (struct ibv_path_record){ .qosclass_sl = htobe16(8) }));
	assert_false(finds(1 << 4, (struct ibv_path_record){ .dlid = htobe16(7) }));
	assert_false(
		finds(1 << 6, (struct ibv_path_record){ .flowlabel_hoplimit = htobe32(1U << 31) }));
}

static void a_new_group_gets_the_best_that_its_selectors_admit(void **state)
{
	static const struct {
		__u8 selector, mtu, rate, life, got_mtu, got_rate, got_life;
		bool possible;
	} cases[] = {
		{ LESS, IBV_MTU_1024, IBV_RATE_25_GBPS, 17, IBV_MTU_512, IBV_RATE_20_GBPS, 16,
		  true },
		{ EXACTLY, IBV_MTU_256, IBV_RATE_5_GBPS, 20, IBV_MTU_256, IBV_RATE_5_GBPS, 20,
		  true },
		{ GREATER, IBV_MTU_256, IBV_RATE_5_GBPS, 16, IBV_MTU_1024, IBV_RATE_25_GBPS, 17,
		  true },
		{ BEST, 0, 0, 0, IBV_MTU_1024, IBV_RATE_25_GBPS, 16, true },
		{ EXACTLY, IBV_MTU_2048, IBV_RATE_40_GBPS, 15, IBV_MTU_1024, IBV_RATE_25_GBPS, 16 },
	};
	struct xr_sa_query query = { .mask = HAS(MTU_SEL) | HAS(MTU) | HAS(RATE_SEL) | HAS(RATE) |
					     HAS(LIFE_TIME_SEL) | HAS(LIFE_TIME) };
	struct umad_sa_mcmember_record *asked = &query.record.mcmember, got;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		asked->mtu = selected(cases[i].selector, cases[i].mtu);
		asked->rate = selected(cases[i].selector, cases[i].rate);
		asked->pkt_life = selected(cases[i].selector, cases[i].life);
		got = sa_group_record(&query, &link);
		assert_int_equal(got.mtu, selected(EXACTLY, cases[i].got_mtu));
		assert_int_equal(got.rate, selected(EXACTLY, cases[i].got_rate));
		assert_int_equal(got.pkt_life, selected(EXACTLY, cases[i].got_life));
		assert_int_equal(!sa_mismatch(&sa_mcmember_layout, &got, asked, query.mask),
				 cases[i].possible);
	}
}

static void class_port_info_has_27_bits_beside_5(void **state)
{
	for (int on = 0; on <= 1; on++) {
		sa_answer_class_port_info(&answer, on);
		assert_int_equal(umad_class_cap_mask2(&answer.record.class_port_info) >> 12, on);
		assert_int_equal(umad_class_resp_time(&answer.record.class_port_info), 20);
		assert_int_equal(answer.record.bytes[5] >> 1, on);
	}
}

static void records_have_the_specified_lengths(void **state)
{
	const struct xr_device_info info = { .gid_count = 9 };
	const struct xr_sa_query all = {};

	assert_int_equal(sa_record_len(&sa_path_layout), sizeof(struct ibv_path_record));
	assert_int_equal(sa_record_len(&sa_mcmember_layout),
			 sizeof(struct umad_sa_mcmember_record));
	answer = (struct xr_sa_answer){};
	sa_answer_node(&answer, &all, &info, "host");
	assert_int_equal(answer.record_len, 112);
	answer = (struct xr_sa_answer){};
	sa_answer_port_info(&answer, &all, &info);
	assert_int_equal(answer.record_len, 72);
	answer = (struct xr_sa_answer){};
	sa_answer_guid_info(&answer, &all, &info);
	assert_int_equal(answer.record_len, 72);
	assert_int_equal(answer.count, 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_selector_below_at_and_above),
		cmocka_unit_test(a_code_that_means_nothing_matches_nothing),
		cmocka_unit_test(marks_are_returned_only_if_masked),
		cmocka_unit_test(the_rest_is_matched),
		cmocka_unit_test(a_new_group_gets_the_best_that_its_selectors_admit),
		cmocka_unit_test(class_port_info_has_27_bits_beside_5),
		cmocka_unit_test(records_have_the_specified_lengths),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
