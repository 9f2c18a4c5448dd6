// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Set-up with each allocation failing in turn, and with each number of descriptors to spare. */
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "selftests/daemon/client.h"

#define STEPS_MAX 400

static void limit_descriptors(rlim_t count)
{
	struct rlimit limit;

	assert_int_equal(prlimit(rig.daemon, RLIMIT_NOFILE, NULL, &limit), 0);
	limit.rlim_cur = count ? count : limit.rlim_max;
	assert_int_equal(prlimit(rig.daemon, RLIMIT_NOFILE, &limit, NULL), 0);
}

/* The limit is on their numbers, and the daemon's have gaps. */
static rlim_t limit_that_leaves(int unused)
{
	for (int number = 0;; number++) {
		char path[48];

		snprintf(path, sizeof(path), "/proc/%d/fd/%d", rig.daemon, number);
		if (lstat(path, &(struct stat){}) && !unused--)
			return number;
	}
}

static void impose(bool memory, int step)
{
	if (memory)
		WRITE_ONCE(*rig.countdown, step + 1);
	else
		limit_descriptors(limit_that_leaves(step));
}

/* Whether the work was done without meeting the fault. */
static bool lift(bool memory, int status)
{
	bool unmet = __atomic_exchange_n(rig.countdown, 0, __ATOMIC_RELAXED);

	limit_descriptors(0);
	return !status && (unmet || !memory);
}

static bool try_session(bool memory, int step)
{
	struct client *client = client_connect(0);
	struct xr_nexthop_info hop;
	struct half half;
	int status;
	bool done;

	assert_int_equal(client_ask(client, XR_CTL_OWNER), -EBADFD);
	impose(memory, step);
	status = client_open(client, rig.device) ?: client_own(client) ?: client_block(client);
	if (!status)
		status = client_hop(client, PEER4, 0, &hop) ?:
				 client_claim(client)	    ?:
							      client_ask(client, XR_CTL_DIRECT_START);
	if (!status)
		status = client_pair(client, pair_key(HOST4, HOST4, client->qpn), &half);
	done = lift(memory, status);
	if (!status)
		half_close(&half);
	assert_true(!status ||
		    (status != -ENOTCONN && status != -ETIMEDOUT && client->ctl.error[0]));
	client_close(client);
	return done;
}

static bool try_link(bool memory, int step)
{
	int status;
	bool done;

	impose(memory, step);
	status = link_add("xroce0", "eth0", &rig.device);
	done = lift(memory, status);
	if (!status)
		assert_int_equal(link_del("xroce0"), 0);
	host_run(
		"ip link show eth0 | grep -c xdp | grep -qx 0; tc qdisc show dev eth0 | grep -c clsact | grep -qx 0;"
		"left=$(\"$TCX\" list eth0); test -z \"$left\"; ethtool -k eth0 | grep -q 'rx-vlan-offload: on'");
	return done;
}

static void sweep(bool (*attempt)(bool memory, int step), bool memory)
{
	int before = daemon_descriptors("*"), step = 0;

	for (; !attempt(memory, step); step++) {
		assert_true(step < STEPS_MAX);
		eventually(daemon_descriptors("*") <= before);
	}
	assert_true(step > 3);
}

RIG_HOOK_TEST(a_session_fails_cleanly_wherever_memory_runs_out)
{
	sweep(try_session, true);
}

RIG_HOOK_TEST(a_session_fails_cleanly_wherever_descriptors_run_out)
{
	sweep(try_session, false);
}

RIG_HOOK_TEST(link_add_fails_cleanly_wherever_memory_or_descriptors_run_out)
{
	assert_int_equal(link_del("xroce0"), 0);
	sweep(try_link, true);
	sweep(try_link, false);
}

RIG_TEST(a_connection_waits_while_the_daemon_has_no_descriptor)
{
	struct client *client;

	limit_descriptors(3);
	client = client_connect(0);
	link_show();
	link_show();
	limit_descriptors(0);
	assert_int_equal(client_open(client, rig.device), 0);
}
