// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The lane and the direct sockets that the daemon makes ahead of time. */
#include "selftests/daemon/client.h"

static void have_spares_made(void)
{
	assert_int_equal(daemon_spares(), 0);
	client_close(client_go_direct(client_start(0, rig.device)));
	eventually(daemon_spares() == 2);
}

static struct client *expect_both_routes(void)
{
	struct client *client = client_start(0, rig.device);

	expect_frame(client, &client->lane);
	client_go_direct(client);
	expect_frame(client, &client->direct);
	return client;
}

RIG_TEST(spares_serve_the_next_process_and_go_with_the_device)
{
	struct client *first, *second;

	have_spares_made();
	first = expect_both_routes();
	second = client_start(NOBODY, rig.device);
	expect_frame(second, &second->lane);
	expect_frame(first, &first->direct);
	eventually(daemon_spares() == 2);
	assert_int_equal(link_del("xroce0"), 0);
	assert_int_equal(daemon_spares(), 0);
}

RIG_TEST(spare_sockets_are_not_given_out_for_other_queues)
{
	have_spares_made();
	peer_run("ethtool -L eth0 tx 2");
	host_run("ethtool -L eth0 rx 2");
	assert_int_equal(expect_both_routes()->direct.info.count, 2);
}

RIG_TEST(the_next_daemon_uses_the_number_of_a_spare_lane)
{
	have_spares_made();
	daemon_kill();
	daemon_start();
	expect_both_routes();
}
