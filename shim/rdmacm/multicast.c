// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Multicast groups. A join is a query to the subnet administrator, which has answered by the time
 * the call returns. The id's QP is attached by whoever takes the event, as programs expect.
 */
#include "shim/rdmacm/cm.h"
#include "shim/verbs/sa.h"
#include "xroce/identity.h"

/* One join. The id has a table of them, in which an address may repeat. */
struct cm_groups {
	union xr_gid mgid;
	enum xr_join_state state;
	UT_hash_handle hh;
};

static struct cm_groups *find(const struct cm_id *id, const union xr_gid *mgid)
{
	struct cm_groups *join;

	HASH_FIND(hh, id->groups, mgid, sizeof(*mgid), join);
	return join;
}

static struct xr_sa_query query_for(const struct cm_groups *join, uint8_t method)
{
	struct xr_sa_query query = {
		.attribute = UMAD_SA_ATTR_MCMEMBER_REC,
		.method = method,
		.flags = XR_SA_DEFAULTS,
		.mask = XR_SA_BIT(XR_MC_MGID) | XR_SA_BIT(XR_MC_JOIN_STATE),
		.record.mcmember.scope_state = 1U << join->state,
	};

	memcpy(query.record.mcmember.mgid, &join->mgid, sizeof(join->mgid));
	return query;
}

static void detach(const struct cm_id *id, const struct cm_groups *join)
{
	union ibv_gid gid;

	memcpy(&gid, &join->mgid, sizeof(gid));
	if (id->rdma.qp && join->state == XR_FULL_MEMBER)
		ibv_detach_mcast(id->rdma.qp, &gid, 0);
}

static void give_up(const struct cm_id *id, struct cm_groups *join)
{
	struct xr_sa_query query = query_for(join, UMAD_SA_METHOD_DELETE);
	struct xr_sa_answer answer;

	xroce_sa_query(id->rdma.verbs, &query, &answer);
	free(join);
}

static bool is_joined(struct cm_id *id, const union xr_gid *mgid)
{
	bool joined;

	cm_lock();
	joined = find(id, mgid);
	cm_unlock();
	return joined;
}

/* Another thread may leave meanwhile, and must not be left with an attached QP. */
static bool attach(struct cm_event *event)
{
	const union ibv_gid *gid = &event->rdma.param.ud.ah_attr.grh.dgid;
	const union xr_gid mgid = xr_sa_gid(gid);
	struct cm_id *id = event->owner;
	int err = id->rdma.qp ? ibv_attach_mcast(id->rdma.qp, gid, 0) : 0;

	if (err) {
		event->rdma.event = RDMA_CM_EVENT_MULTICAST_ERROR;
		event->rdma.status = -err;
	} else if (id->rdma.qp && !is_joined(id, &mgid)) {
		ibv_detach_mcast(id->rdma.qp, gid, 0);
		return false;
	}
	return true;
}

static struct rdma_ud_param ud_param(const struct umad_sa_mcmember_record *record,
				     const struct xr_device_info *info, uint8_t sgid_index)
{
	struct xr_path_record path = { .dgid = xr_sa_gid(record->mgid),
				       .traffic_class = record->tclass,
				       .rate = record->rate & XR_SELECTED_MASK };

	umad_sa_mcm_get_sl_flow_hop(record->sl_flow_hop, &path.sl, &path.flow_label,
				    &path.hop_limit);
	/* A static rate is paced, which the port's own has no need of. */
	if (xr_rate_mbps(path.rate) >= xr_link_rate(info->speed_mbps)->mbps)
		path.rate = 0;
	return (struct rdma_ud_param){ .ah_attr = xr_path_record_av(&path, sgid_index),
				       .qp_num = XR_QPN_MULTICAST,
				       .qkey = be32toh(record->qkey) };
}

/* The id's address and type of service. With the lock. */
static int describe_id(const struct cm_id *id, const struct xr_device_info *info,
		       struct xr_sa_query *query)
{
	struct umad_sa_mcmember_record *record = &query->record.mcmember;
	const struct xr_gid_entry *source = &info->gids[id->route.sgid_index];
	const union xr_gid mgid = xr_sa_gid(record->mgid);

	if (id->rdma.qp_type != IBV_QPT_UD ||
	    (id->state != ID_BOUND && id->state != ID_RESOLVED && id->state != ID_ROUTED))
		return -EINVAL;
	/* Another address may have taken the slot of one that has gone. */
	if (!xr_gid_equal(&source->gid, &id->route.path.sgid))
		return -EADDRNOTAVAIL;
	if (xr_gid_is_ipv4(&source->gid) != xr_gid_is_ipv4(&mgid)) {
		xroce_warn("the id's address and the group's mix IPv4 and IPv6");
		return -EINVAL;
	}
	query->flags |= XR_SA_ON_VLAN;
	query->vlan = source->vlan;
	query->mask |= XR_SA_BIT(XR_MC_PORT_GID) | XR_SA_BIT(XR_MC_QKEY) |
		       (id->tos ? XR_SA_BIT(XR_MC_TRAFFIC_CLASS) : 0);
	memcpy(record->portgid, &source->gid, sizeof(record->portgid));
	record->qkey = htobe32(RDMA_UDP_QKEY);
	record->tclass = id->tos;
	return 0;
}

static int ask_to_join(struct cm_id *id, const struct cm_groups *join, struct rdma_ud_param *param)
{
	struct xr_sa_query query = query_for(join, UMAD_METHOD_SET);
	struct xr_sa_answer answer;
	struct xr_device_info info;
	int err = xroce_device_info(id->rdma.verbs, &info);

	if (err)
		return err;
	cm_lock();
	err = describe_id(id, &info, &query);
	cm_unlock();
	if (err)
		return err;
	err = xroce_sa_query(id->rdma.verbs, &query, &answer);
	if (err)
		xroce_warn("%s", answer.reason);
	else
		*param = ud_param(&answer.record.mcmember, &info, id->route.sgid_index);
	return err;
}

static int announce(struct cm_id *id, struct cm_groups *join, const struct rdma_ud_param *param)
{
	struct cm_event *event = cm_event_create(id, RDMA_CM_EVENT_MULTICAST_JOIN, 0);

	if (event)
		HASH_ADD(hh, id->groups, mgid, sizeof(join->mgid), join);
	if (!event || !join->hh.tbl) {
		free(event);
		return -ENOMEM;
	}
	event->rdma.param.ud = *param;
	event->on_take = join->state == XR_FULL_MEMBER ? attach : NULL;
	event->data = join;
	cm_event_post(event);
	return 0;
}

static int join_group(struct cm_id *id, const struct sockaddr *sa, enum xr_join_state state,
		      void *context)
{
	struct rdma_ud_param param = {};
	struct cm_groups *join;
	struct xr_cm_addr addr;
	int err;

	if (cm_addr_parse(sa, &addr) || !xr_gid_is_multicast(&addr.ip) || !id->rdma.verbs)
		return cm_result(-EINVAL);
	join = malloc(sizeof(*join));
	if (!join)
		return cm_result(-ENOMEM);
	*join = (struct cm_groups){ .mgid = addr.ip, .state = state };
	err = ask_to_join(id, join, &param);
	if (err) {
		free(join);
		return cm_result(err);
	}
	param.private_data = context;

	cm_lock();
	err = announce(id, join, &param);
	if (!err)
		return cm_id_finish(id, 0);
	cm_unlock();
	give_up(id, join);
	return cm_result(err);
}

int rdma_join_multicast(struct rdma_cm_id *id, struct sockaddr *addr, void *context)
{
	return join_group(cm_id_of(id), addr, XR_FULL_MEMBER, context);
}

int rdma_join_multicast_ex(struct rdma_cm_id *id, struct rdma_cm_join_mc_attr_ex *attr,
			   void *context)
{
	if (attr && attr->comp_mask >= RDMA_CM_JOIN_MC_ATTR_RESERVED)
		return cm_result(-EOPNOTSUPP);
	if (!attr ||
	    attr->comp_mask != (RDMA_CM_JOIN_MC_ATTR_ADDRESS | RDMA_CM_JOIN_MC_ATTR_JOIN_FLAGS) ||
	    attr->join_flags >= RDMA_MC_JOIN_FLAG_RESERVED)
		return cm_result(-EINVAL);
	return join_group(cm_id_of(id), attr->addr,
			  attr->join_flags == RDMA_MC_JOIN_FLAG_FULLMEMBER ?
				  XR_FULL_MEMBER :
				  XR_SEND_ONLY_FULL_MEMBER,
			  context);
}

/* Take a join from the id, with its event if nobody has that yet. mgid is NULL for any. */
static struct cm_groups *take_join(struct cm_id *id, const union xr_gid *mgid)
{
	struct cm_event *event;
	struct cm_groups *join;

	cm_lock();
	join = mgid ? find(id, mgid) : id->groups;
	if (join) {
		/* NOLINTNEXTLINE(clang-analyzer-*): it loses track of uthash's list */
		HASH_DEL(id->groups, join);
		TAILQ_FOREACH(event, &id->events, owner_link)
			if (event->data == join)
				break;
		if (event)
			cm_event_cancel(event);
	}
	cm_unlock();
	return join;
}

static int leave_group(struct cm_id *id, const union xr_gid *mgid)
{
	struct cm_groups *join = take_join(id, mgid);

	if (!join)
		return -EADDRNOTAVAIL;
	detach(id, join);
	give_up(id, join);
	return 0;
}

int rdma_leave_multicast(struct rdma_cm_id *id, struct sockaddr *sa)
{
	struct xr_cm_addr addr;

	return cm_result(cm_addr_parse(sa, &addr) ? -EINVAL : leave_group(cm_id_of(id), &addr.ip));
}

void cm_multicast_detach_all(struct cm_id *id)
{
	for (const struct cm_groups *join = id->groups; join; join = join->hh.next)
		detach(id, join);
}

void cm_multicast_leave_all(struct cm_id *id)
{
	while (!leave_group(id, NULL))
		;
}
