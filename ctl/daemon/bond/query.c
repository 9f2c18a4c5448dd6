// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* rdmactl bond: show and resolve. */
#include <errno.h>
#include <stdlib.h>

#include "ctl/daemon/address.h"
#include "ctl/daemon/bond/bond.h"
#include "ctl/daemon/hop.h"
#include "ctl/daemon/request.h"
#include "ctl/daemon/service.h"
#include "ctl/daemon/session.h"

/* A request that waits for its hop. */
struct query {
	struct xr_hop_watch watch;
	struct xr_request *request;
	struct xr_device *device;
	LIST_ENTRY(query) entry;
};

static LIST_HEAD(, query) queries;

static void finish(struct query *query, int status)
{
	xr_hop_unwatch(&query->watch);
	xr_request_finish(query->request, status);
	LIST_REMOVE(query, entry);
	free(query);
}

static int answer(const struct query *query, const struct xr_hop_info *hop)
{
	const struct xr_bond_query *asked = query->request->body;
	const struct xr_device *device = query->device;
	struct xr_bond_answer reply = { .sgid = hop->source.gid };
	bool all_slaves =
		(asked->flags & XR_BOND_QUERY_ALL_SLAVES) ||
		((device->link.options & XR_LINK_HASH_ALL_SLAVES) && xr_bond_is_bypassed(device));

	if (!(hop->flags & XR_HOP_LOCAL)) {
		const struct xr_slave *slave = xr_bond_slave_of(&device->bond, hop, all_slaves);

		if (!slave)
			return xr_bond_explain_down(device, &query->request->error);
		reply.slave = *slave;
	}
	return xr_reply(query->request, &reply, sizeof(reply));
}

static void resolved(struct xr_hop_watch *watch, const struct xr_hop_state *state)
{
	struct query *query = container_of(watch, struct query, watch);

	query->request->error = state->error;
	finish(query, state->status ?: answer(query, &state->info));
}

/* The kernel's source if it is one of this device's, and otherwise the first GID that can serve. */
static int default_source(const struct xr_device *device, const union xr_gid *dgid)
{
	bool scoped = xr_gid_is_link_local(dgid) || xr_gid_is_multicast(dgid);
	struct xr_device *picked;
	struct xr_error unheard;
	__u16 index;

	if (!xr_hop_pick_source(dgid, scoped ? device->link.ifindex : 0, &picked, &index,
				&unheard) &&
	    picked == device)
		return index;
	for (index = 0; index < device->info.gid_count; index++)
		if (device->info.gids[index].ifindex &&
		    xr_gid_family(&device->info.gids[index].gid) == xr_gid_family(dgid))
			return index;
	return -ENOENT;
}

static int make_key(struct xr_request *request, const struct xr_device *device,
		    struct xr_hop_key *key)
{
	const struct xr_bond_query *asked = request->body;
	bool named = !xr_gid_is_zero(&asked->sgid);
	int index = named ? xr_device_find_gid(device, &asked->sgid, XR_VLAN_ANY) :
			    default_source(device, &asked->dgid);

	*key = (struct xr_hop_key){ asked->dgid, index, asked->udp_sport };
	if (index >= 0)
		return 0;
	return xr_refuse(request, -EADDRNOTAVAIL, "%s has no GID %s %s; see \"rdmactl gid show\"",
			 device->link.name, named ? "for" : "from which to reach",
			 xr_gid_text(named ? &asked->sgid : &asked->dgid));
}

static int await_hop(struct xr_request *request, struct xr_device *device,
		     const struct xr_hop_key *key)
{
	struct query *query = malloc(sizeof(*query));

	if (!query)
		return -ENOMEM;
	*query = (struct query){ .watch.changed = resolved, .request = request, .device = device };
	if (xr_hop_watch(&query->watch, device, key)) {
		free(query);
		return -ENOMEM;
	}
	LIST_INSERT_HEAD(&queries, query, entry);
	return XR_REPLY_LATER;
}

static int resolve(struct xr_request *request)
{
	const struct xr_bond_query *asked = request->body;
	struct xr_device *device;
	struct xr_hop_key key;

	if (asked->flags & ~XR_BOND_QUERY_ALL_SLAVES)
		return xr_refuse(request, -EOPNOTSUPP,
				 "xroced does not know that option; restart it from this build");
	device = xr_device_lookup(asked->device, &request->error);
	if (!device)
		return -ENODEV;
	if (device->bond.choice == XR_BOND_NONE)
		return xr_reply(request, &(struct xr_bond_answer){}, sizeof(struct xr_bond_answer));
	if (!xr_bond_is_up(&device->bond))
		return xr_bond_explain_down(device, &request->error);
	if (device->bond.choice == XR_BOND_KERNEL)
		return xr_refuse(
			request, -EOPNOTSUPP,
			"%s: in the mode of %s only the kernel knows a packet's slave; see \"rdmactl bond show\"",
			device->link.name, device->bond.name);
	return make_key(request, device, &key) ?: await_hop(request, device, &key);
}

static int get(struct xr_request *request)
{
	const struct xr_ctl_device_id *wanted = request->body;
	const struct xr_device *device = xr_device_lookup(wanted->id, &request->error);

	return device ? xr_reply(request, &device->bond, sizeof(device->bond)) : -ENODEV;
}

static void cancel(const struct xr_device *device, const struct xr_session *session)
{
	for (struct query *next, *query = LIST_FIRST(&queries); query; query = next) {
		next = LIST_NEXT(query, entry);
		if (query->device == device || query->request->session == session)
			finish(query,
			       xr_refuse(query->request, -ENODEV, "the device has been removed"));
	}
}

static void device_removed(struct xr_device *device)
{
	cancel(device, NULL);
}

static void session_closed(struct xr_session *session)
{
	cancel(NULL, session);
}

static const struct xr_op ops[] = {
	{ XR_CTL_BOND_GET, get, sizeof(struct xr_ctl_device_id) },
	{ XR_CTL_BOND_RESOLVE, resolve, sizeof(struct xr_bond_query) },
};

static struct xr_service bond_service = {
	.ops = ops,
	.op_count = ARRAY_SIZE(ops),
	.device_removed = device_removed,
	.session_closed = session_closed,
};
XR_SERVICE(bond_service);
