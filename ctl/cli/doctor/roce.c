// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The probe goes through the library that programs use, so it tries all that they need. */
#include <dlfcn.h>
#include <errno.h>
#include <rdma/rdma_cma.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "ctl/cli/cli.h"
#include "ctl/cli/doctor/probe.h"
#include "engine/process/clock.h"

#define DISCARD_PORT 9
#define RESOLVE_MS 5000
#define ANSWER_MS "2000" /* a daemon that has just started is silent for a second */

/* rdmactl itself must start without the library, and never with the system's. */
#define CALL(library, function, ...) ((typeof(&(function)))dlsym(library, #function))(__VA_ARGS__)

static void exchange(void *library, struct rdma_cm_id *id, union probe_address *peer,
		     struct roce_result *result)
{
	struct rdma_conn_param request = {};
	uint64_t start;

	if (CALL(library, rdma_resolve_addr, id, NULL, &peer->any, RESOLVE_MS) ||
	    CALL(library, rdma_resolve_route, id, RESOLVE_MS)) {
		result->err = -errno;
		return;
	}
	result->source.ipv6 = id->route.addr.src_sin6;
	result->source.ipv6.sin6_port = 0;
	result->path_mtu = 128U << id->route.path_rec->mtu;
	snprintf(result->device, sizeof(result->device), "%s", id->verbs->device->name);

	/* A refusal has the peer's reason as its status, and silence a negative errno. */
	start = xr_clock_read(CLOCK_MONOTONIC);
	if (!CALL(library, rdma_connect, id, &request) || (id->event && id->event->status > 0))
		result->outcome = ROCE_ANSWERED;
	else
		result->outcome = ROCE_SILENT;
	result->round_trip_ns = xr_clock_read(CLOCK_MONOTONIC) - start;
}

static struct roce_result probe_once(void *library, union probe_address *service)
{
	struct roce_result result = { ROCE_NO_PATH };
	struct rdma_cm_id *id;

	if (CALL(library, rdma_create_id, NULL, &id, NULL, RDMA_PS_UDP)) {
		result.err = -errno;
		return result;
	}
	exchange(library, id, service, &result);
	CALL(library, rdma_destroy_id, id);
	return result;
}

struct roce_result roce_probe(const char *library_path, union probe_address *peer)
{
	struct roce_result result = { ROCE_NO_LIBRARY };
	union probe_address service = *peer;
	void *library;

	setenv("XROCE_CM_TIMEOUT_MS", ANSWER_MS, 1);
	library = dlopen(library_path, RTLD_NOW);
	if (!library)
		return result;

	/* The port stands alike in both kinds of address. */
	service.ipv4.sin_port = htons(DISCARD_PORT);
	result = probe_once(library, &service);

	/* The first answer waits for the peer to find its way back, so its time says little. */
	if (result.outcome == ROCE_ANSWERED)
		result = probe_once(library, &service);
	dlclose(library);
	return result;
}
