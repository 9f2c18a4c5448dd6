// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* PathRecord: a query waits for the hop that it names. */
#include <errno.h>
#include <stdlib.h>

#include "ctl/daemon/address.h"
#include "ctl/daemon/hop.h"
#include "ctl/daemon/request.h"
#include "ctl/daemon/sa/port.h"
#include "ctl/daemon/service.h"

struct lookup {
	struct xr_hop_watch watch;
	struct xr_device *device;
	struct xr_request *request;
	LIST_ENTRY(lookup) entry;
};

static LIST_HEAD(, lookup) lookups;

/* A table that has no record is no error. */
static void find_nothing(struct xr_sa_answer *answer, const struct xr_sa_query *query, int status,
			 const struct xr_error *error)
{
	if (status == -ENOMEM || status == -ENOBUFS)
		sa_refuse(answer, XR_SA_STATUS(NO_RESOURCES), status, "%s", error->text);
	else if (status == -EINVAL)
		sa_refuse(answer, XR_SA_STATUS(INVALID_GID), status, "%s", error->text);
	else if (query->method == UMAD_METHOD_GET)
		sa_refuse(answer, XR_SA_STATUS(NO_RECORDS), status, "%s", error->text);
}

static void finish(struct lookup *lookup, int status)
{
	xr_hop_unwatch(&lookup->watch);
	xr_request_finish(lookup->request, status);
	LIST_REMOVE(lookup, entry);
	free(lookup);
}

static void resolved(struct xr_hop_watch *watch, const struct xr_hop_state *state)
{
	struct lookup *lookup = container_of(watch, struct lookup, watch);
	const struct xr_sa_query *query = lookup->request->body;
	struct sa_link link = sa_link_of(lookup->device, &state->info);
	struct xr_sa_answer answer = {};
	struct xr_error error;

	if (state->status)
		find_nothing(&answer, query, state->status, &state->error);
	else if (link.path.mtu)
		sa_answer_path(&answer, query, &link);
	else
		find_nothing(&answer, query,
			     xr_fail(&error, -EMSGSIZE,
				     "the route to %s has no room for 256 bytes; raise its MTU",
				     xr_gid_text(&link.path.dgid)),
			     &error);
	finish(lookup, xr_reply(lookup->request, &answer, sa_answer_len(&answer)));
}

/* The GID that the query names, on any device, or else the one that the kernel would send from. */
static int find_source(struct xr_device **device, const struct xr_sa_query *query,
		       struct xr_hop_key *key, struct xr_error *error)
{
	const union xr_gid sgid = xr_sa_gid(&query->record.path.sgid);
	const bool scoped = xr_gid_is_link_local(&key->dgid) || xr_gid_is_multicast(&key->dgid);
	int index;

	if (xr_gid_is_zero(&key->dgid))
		return xr_fail(error, -EINVAL, "the destination GID is zero");
	if (!(query->mask & XR_SA_BIT(XR_PR_SGID)))
		return xr_hop_pick_source(&key->dgid, scoped ? (*device)->info.ifindex : 0, device,
					  &key->sgid_index, error);
	index = xr_gid_is_zero(&sgid) ? -ENOENT : xr_devices_find_gid(device, &sgid, XR_VLAN_ANY);
	if (index < 0)
		return xr_fail(error, -EINVAL,
			       "%s is not a GID of this host; see \"rdmactl gid show\"",
			       xr_gid_text(&sgid));
	key->sgid_index = index;
	return 0;
}

static int look_up(struct xr_device *device, const struct xr_hop_key *key,
		   struct xr_request *request, struct xr_error *error)
{
	struct lookup *lookup = malloc(sizeof(*lookup));

	if (lookup)
		*lookup = (struct lookup){ { .changed = resolved }, device, request };
	if (!lookup || xr_hop_watch(&lookup->watch, device, key)) {
		free(lookup);
		return xr_fail(error, -ENOMEM, "xroced is out of memory");
	}
	LIST_INSERT_HEAD(&lookups, lookup, entry);
	return 0;
}

int sa_path_query(struct xr_device *device, struct xr_request *request, struct xr_sa_answer *answer)
{
	const struct xr_sa_query *query = request->body;
	struct xr_hop_key key = { xr_sa_gid(&query->record.path.dgid) };
	struct xr_error error;
	int status;

	if (!(query->mask & XR_SA_BIT(XR_PR_DGID))) {
		sa_refuse(answer, XR_SA_STATUS(INSUF_COMPS), -EINVAL,
			  "a path needs a DGID: RoCE has no LIDs, and no list of ports");
		return 0;
	}
	status =
		find_source(&device, query, &key, &error) ?: look_up(device, &key, request, &error);
	if (!status)
		return XR_REPLY_LATER;
	find_nothing(answer, query, status, &error);
	return 0;
}

static void device_removed(struct xr_device *device)
{
	for (struct lookup *next, *lookup = LIST_FIRST(&lookups); lookup; lookup = next) {
		next = LIST_NEXT(lookup, entry);
		if (lookup->device == device)
			finish(lookup,
			       xr_refuse(lookup->request, -ENODEV, "the device has been removed"));
	}
}

static struct xr_service path_service = { .device_removed = device_removed };
XR_SERVICE(path_service);
