// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* rate LOCAL PEER: path queries and joins a second, one at a time. */
#include <err.h>
#include <infiniband/sa.h>
#include <stdio.h>

#include "selftests/mcast/rig.h"

#define QUERIES 10000
#define GROUPS 4096
#define DGID_AND_SGID 0xc

static double paths(const char *local, const char *peer)
{
	struct ibv_path_record path = { .sgid = rig_gid(local, 0), .dgid = rig_gid(peer, 0) };
	struct umad_sa_packet request = sa_request(UMAD_METHOD_GET, UMAD_SA_ATTR_PATH_REC,
						   DGID_AND_SGID, &path, sizeof(path));
	struct sa sa = sa_open();
	double start = rig_seconds();

	for (int i = 0; i < QUERIES; i++)
		must(!sa_call(&sa, request));
	start = rig_seconds() - start;
	sa_close(&sa);
	return QUERIES / start;
}

int main(int argc, char **argv)
{
	struct endpoint endpoint;
	struct sockaddr_in6 room;
	double start;

	if (argc != 3)
		errx(EXIT_FAILURE, "usage: rate LOCAL PEER");
	printf("paths %.0f /s\n", paths(argv[1], argv[2]));

	endpoint = rig_endpoint(argv[1], NULL);
	start = rig_seconds();
	for (int i = 0; i < GROUPS; i++)
		must(!rdma_join_multicast(endpoint.id, rig_address("239.9.0.0", i, &room), NULL));
	printf("joins %.0f /s\n", GROUPS / (rig_seconds() - start));
	start = rig_seconds();
	for (int i = 0; i < GROUPS; i++)
		must(!rdma_leave_multicast(endpoint.id, rig_address("239.9.0.0", i, &room)));
	printf("leaves %.0f /s\n", GROUPS / (rig_seconds() - start));
	return 0;
}
