// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Random joins, leaves, attachments and deaths, against a model that counts from scratch. */
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include "ctl/daemon/sa/groups.h"

#include <cmocka.h>

#define HOLDERS 5
#define GROUPS 4
#define SEEDS 200
#define STEPS 1000

struct model {
	unsigned int joins[XR_JOIN_STATES];
	bool attached;
	bool full_by_attach;
};

static struct model model[GROUPS][HOLDERS];
static struct sa_holder holders[HOLDERS];
static struct sa_groups groups;
static unsigned int seed;

/* What the hooks have been told. */
static int listeners[GROUPS], evictions;
static bool refusing;

static int on_change(struct sa_groups *all, const struct sa_member *member,
		     const struct sa_hold *next)
{
	if (refusing)
		return -EDQUOT;
	listeners[member->group->id.mgid.raw[15] % GROUPS] +=
		!!(sa_hold_states(next) & XR_JOIN_RECEIVING) -
		!!(sa_hold_states(&member->hold) & XR_JOIN_RECEIVING);
	return 0;
}

static void on_evict(struct sa_groups *all, const struct sa_member *member)
{
	assert_false(sa_hold_states(&member->hold) & XR_JOIN_FULL);
	evictions++;
}

static union xr_gid mgid_of(unsigned int index)
{
	return xr_gid_from_ipv4(htobe32(0xef000000 + index));
}

static struct sa_group *group_at(unsigned int index)
{
	union xr_gid mgid = mgid_of(index);

	return sa_group_find(&groups, &mgid);
}

static int create(unsigned int index, struct sa_group **group)
{
	struct umad_sa_mcmember_record record = {};
	union xr_gid mgid = mgid_of(index);

	memcpy(record.mgid, &mgid, sizeof(mgid));
	return sa_group_create(&groups, &record, 0, group);
}

static unsigned int model_count(int group, int state)
{
	unsigned int count = 0;

	for (const struct model *m = model[group]; m < model[group] + HOLDERS; m++)
		count += m->joins[state] +
			 (state == XR_FULL_MEMBER && m->full_by_attach && !m->joins[state]);
	return count;
}

static bool model_exists(int group)
{
	return model_count(group, XR_FULL_MEMBER) || model_count(group, XR_SEND_ONLY_FULL_MEMBER);
}

/* Returns how many members end with the group. */
static int model_settle(int group)
{
	int ended = 0;

	for (struct model *m = model[group]; m < model[group] + HOLDERS; m++) {
		if (!m->joins[XR_FULL_MEMBER] && !m->joins[XR_NON_MEMBER])
			m->full_by_attach = true;
		m->full_by_attach &= m->attached;
	}
	if (model_exists(group))
		return 0;
	for (struct model *m = model[group]; m < model[group] + HOLDERS; m++) {
		ended += m->joins[XR_NON_MEMBER] || m->joins[XR_SEND_ONLY_NON_MEMBER];
		*m = (struct model){};
	}
	return ended;
}

static void check_group(int index)
{
	const struct sa_group *group = group_at(index);
	unsigned int attached = 0, receiving = 0;

	for (const struct model *m = model[index]; m < model[index] + HOLDERS; m++) {
		attached += m->attached;
		receiving += m->attached || m->joins[XR_FULL_MEMBER] || m->joins[XR_NON_MEMBER];
	}
	assert_int_equal(listeners[index], receiving);
	assert_int_equal(group != NULL, model_exists(index));
	if (!group)
		return;
	assert_int_equal(group->attached, attached);
	assert_ptr_equal(sa_group_next(&groups, be16toh(group->record.mlid)), group);
	for (int state = 0; state < XR_JOIN_STATES; state++) {
		assert_int_equal(group->counts[state], model_count(index, state));
		assert_int_equal(group->record.scope_state >> state & 1,
				 model_count(index, state) > 0);
	}
}

static void die(int holder)
{
	sa_holder_leave_all(&groups, &holders[holder]);
	assert_true(LIST_EMPTY(&holders[holder].members));
	for (int group = 0; group < GROUPS; group++)
		model[group][holder] = (struct model){};
}

/* One join, leave, attach or detach. One in ten of those that gain is refused. */
static void act(int index, int holder)
{
	struct sa_group *group = group_at(index);
	struct sa_hold hold = sa_group_hold(group, &holders[holder]);
	struct model next = model[index][holder];
	const int state = rand_r(&seed) % (XR_JOIN_STATES + 1);
	const bool gain = rand_r(&seed) % 5 < 2;

	if (state == XR_JOIN_STATES) {
		hold.attached = next.attached = gain;
	} else if (gain || next.joins[state]) {
		hold.joins[state] += gain ? 1 : -1;
		next.joins[state] += gain ? 1 : -1;
	}
	if (!group && (!gain || state == XR_NON_MEMBER || state == XR_SEND_ONLY_NON_MEMBER))
		return;
	if (!group)
		assert_int_equal(create(index, &group), 0);
	refusing = gain && rand_r(&seed) % 10 == 0;
	assert_int_equal(sa_group_set_hold(&groups, group, &holders[holder], hold),
			 refusing ? -EDQUOT : 0);
	if (!refusing)
		model[index][holder] = next;
	refusing = false;
}

static void the_counts_follow_the_model(void **state)
{
	int all_evictions = 0;

	for (unsigned int first = 1; first <= SEEDS; first++) {
		seed = first;
		for (int step = 0; step < STEPS; step++) {
			int holder = rand_r(&seed) % HOLDERS, expected = 0;

			evictions = 0;
			if (rand_r(&seed) % 12)
				act(rand_r(&seed) % GROUPS, holder);
			else
				die(holder);
			for (int group = 0; group < GROUPS; group++) {
				expected += model_settle(group);
				check_group(group);
			}
			assert_int_equal(evictions, expected);
			all_evictions += evictions;
		}
	}
	assert_true(all_evictions > 1000);
	for (int holder = 0; holder < HOLDERS; holder++)
		die(holder);
	assert_null(sa_group_next(&groups, 0));
}

static void a_non_member_that_is_first_lasts_until_the_pruning(void **state)
{
	const struct sa_hold non_member = { .joins[XR_NON_MEMBER] = 1 };
	const struct sa_hold full = { .joins[XR_FULL_MEMBER] = 1 };
	struct sa_group *group;

	for (int i = 0; i < 2; i++) {
		assert_int_equal(create(i, &group), 0);
		assert_int_equal(sa_group_set_hold(&groups, group, &holders[0], non_member), 0);
	}
	assert_int_equal(sa_group_set_hold(&groups, group_at(1), &holders[1], full), 0);
	assert_non_null(group_at(0));
	sa_groups_prune(&groups);
	assert_null(group_at(0));
	assert_int_equal(group_at(1)->counts[XR_NON_MEMBER], 1);
	die(1);
	assert_true(LIST_EMPTY(&holders[0].members));
}

static void there_is_a_group_for_each_mlid_and_no_more(void **state)
{
	const struct sa_hold full = { .joins[XR_FULL_MEMBER] = 1 };
	struct sa_group *group;

	for (int i = 0; i < XR_GROUPS_MAX; i++) {
		assert_int_equal(create(i, &group), 0);
		assert_int_equal(sa_group_set_hold(&groups, group, &holders[0], full), 0);
	}
	assert_int_equal(create(XR_GROUPS_MAX, &group), -ENOSPC);
	for (unsigned int mlid = 0xc000; mlid < 0xffff; mlid++)
		assert_int_equal(be16toh(sa_group_next(&groups, mlid)->record.mlid), mlid);
	assert_null(sa_group_next(&groups, 0xffff));
	die(0);
	assert_null(groups.by_mgid);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_counts_follow_the_model),
		cmocka_unit_test(a_non_member_that_is_first_lasts_until_the_pruning),
		cmocka_unit_test(there_is_a_group_for_each_mlid_and_no_more),
	};

	groups.change = on_change;
	groups.evict = on_evict;
	return cmocka_run_group_tests(tests, NULL, NULL);
}
