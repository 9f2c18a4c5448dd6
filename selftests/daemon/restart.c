// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What outlives the daemon. */
#include <sys/mman.h>

#include "selftests/daemon/client.h"

RIG_TEST(traffic_and_ownership_outlive_the_daemon)
{
	struct client *owner = client_start(0, rig.device),
		      *user = client_start(NOBODY, rig.device);
	struct client *newcomer;

	client_go_direct(owner);
	owner->status->counters.tx_direct = 5;

	daemon_kill();
	expect_frame(owner, &owner->direct);
	expect_frame(user, &user->lane);
	daemon_start();
	newcomer = client_start(0, rig.device);
	expect_frame(owner, &owner->direct);
	expect_frame(user, &user->lane);
	expect_frame(newcomer, &newcomer->lane);
	assert_int_equal(client_claim(newcomer), -EBUSY);

	client_send(user, HOST4, HOST4, newcomer->qpn, 100);
	eventually(sockets_receive(&newcomer->lane, NULL));

	assert_int_equal(client_resume(owner, owner->lane.fds[1]), 0);
	assert_true(link_show().direct.session);
	assert_int_equal(counter("tx_direct"), 5);
	assert_int_equal(counter("xdp_direct"), 2);
	expect_frame(owner, &owner->direct);
	assert_int_equal(client_block(owner), 0);
	expect_frame(owner, &owner->direct);

	client_close(owner);
	assert_int_equal(client_claim(newcomer), 0);
}

RIG_TEST(only_a_lanes_own_socket_resumes_it)
{
	struct client *owner = client_start(0, rig.device), *other = client_start(0, rig.device);

	assert_int_equal(client_claim(other), 0);
	daemon_kill();
	daemon_start();
	assert_int_equal(client_resume(other, other->direct.fds[1]), -ENODEV);
	assert_int_equal(client_resume(other, other->status_fd), -ENODEV);
	assert_int_equal(client_resume(owner, owner->lane.fds[1]), 0);
	assert_int_equal(client_resume(other, owner->lane.fds[1]), -EBUSY);

	assert_int_equal(client_resume(other, -1), 0);
	assert_int_equal(client_block(other), -EBADFD);
}

RIG_TEST(an_owner_that_died_while_no_daemon_ran_is_freed)
{
	struct client *owner = client_start(0, rig.device), *next;
	__u32 qpn = owner->qpn;

	assert_int_equal(client_claim(owner), 0);
	daemon_kill();
	client_close(owner);
	daemon_start();

	next = client_start(0, rig.device);
	assert_int_equal(client_claim(next), 0);
	peer_send(HOST4, qpn == next->qpn ? XR_QPN_MULTICAST : qpn, 100);
	eventually(counter("xdp_drop_unknown_qp") == 1);
}

RIG_TEST(a_device_whose_program_went_while_no_daemon_ran_is_forgotten)
{
	struct client *client = client_start(0, rig.device);
	__u32 second;

	host_run(
		"ip link add eth1 type veth peer name eth2; ip address add 198.51.100.1/24 dev eth1");
	assert_int_equal(link_add("second", "eth1", &second), 0);
	daemon_kill();
	host_run("ip link set eth0 xdp off");
	daemon_start();

	assert_int_equal(link_show().device.id, second);
	assert_int_equal(client_resume(client, client->lane.fds[1]), -ENODEV);
	host_run("ethtool -k eth0 | grep -q 'rx-vlan-offload: on'");
}

RIG_TEST(a_lane_loses_its_way_out_of_a_nic_that_was_detached_meanwhile)
{
	const __u64 *receipts;
	struct client *owner;
	__u32 second;

	host_run("ip link add eth1 up type veth peer name eth2; ip link set eth2 up");
	host_run("ip address add 198.51.100.1/24 dev eth1; ethtool -K eth2 gro on");
	assert_int_equal(link_add("second", "eth1", &second), 0);
	owner = client_go_direct(client_start(0, second));
	receipts = mmap(NULL, sizeof(*receipts), PROT_READ, MAP_SHARED, owner->direct.fds[2], 0);
	assert_ptr_not_equal(receipts, MAP_FAILED);
	client_tap(owner, "198.51.100.1", "198.51.100.2", owner->qpn);
	assert_int_equal(READ_ONCE(*receipts), 1);

	daemon_kill();
	host_run("ip link set eth1 xdp off");
	daemon_start();
	assert_int_equal(client_resume(owner, owner->lane.fds[1]), -ENODEV);
	client_tap(owner, "198.51.100.1", "198.51.100.2", owner->qpn);
	assert_int_equal(READ_ONCE(*receipts), 1);
	munmap((void *)receipts, sizeof(*receipts));
}
