// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "shim/verbs/membership.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

#include "engine/io/inbox.h"

struct membership {
	struct xr_mcast_identity group;
	struct xr_mcast_joins joins;
	LIST_HEAD(, xr_attachment) attachments;
	bool steered;	       /* the daemon knows of the attachments */
	uint32_t ended_serial; /* under the engine's lock */
	UT_hash_handle hh;
};

struct xr_context_mcast {
	struct xr_engine *engine;
	unsigned int users;
	struct xr_watcher watcher;
	struct membership *table; /* changes under both locks */
	struct umad_class_port_info class_port_info;
	uint32_t epoch; /* of the daemon and the port; raised under the engine's lock */
	uint32_t cached_epoch;
	LIST_ENTRY(xr_context_mcast) entry;
};

/* Held across calls to the daemon, so that its counts and ours change in the same order. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static int cancel_state;
static LIST_HEAD(, xr_context_mcast) instances;

static void lock(void)
{
	int state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
	pthread_mutex_lock(&mutex);
	cancel_state = state;
}

static void unlock(void)
{
	int state = cancel_state;

	pthread_mutex_unlock(&mutex);
	pthread_setcancelstate(state, NULL);
}

/* A holder is nearly always waiting for the daemon, and a fork should not wait for that. */
static void in_child(void)
{
	pthread_mutex_init(&mutex, NULL);
}

static void __attribute__((constructor)) watch_forks(void)
{
	pthread_atfork(NULL, NULL, in_child);
}

/* Only joins that do not keep a group alive can have ended with it. */
static void forget_ended(struct membership *membership)
{
	membership->joins.counts[XR_NON_MEMBER] = 0;
	membership->joins.counts[XR_SEND_ONLY_NON_MEMBER] = 0;
	membership->steered = false;
}

static void catch_up(struct xr_context_mcast *mcast, struct membership *membership)
{
	xr_engine_lock(mcast->engine);
	if (membership->ended_serial && membership->ended_serial == membership->group.serial)
		forget_ended(membership);
	membership->ended_serial = 0;
	xr_engine_unlock(mcast->engine);
}

static struct membership *find(const struct xr_context_mcast *mcast, const union xr_gid *mgid)
{
	struct membership *membership;

	HASH_FIND(hh, mcast->table, mgid, sizeof(*mgid), membership);
	return membership;
}

static struct membership *find_or_add(struct xr_context_mcast *mcast, const union xr_gid *mgid)
{
	struct membership *membership = find(mcast, mgid);

	if (membership) {
		catch_up(mcast, membership);
		return membership;
	}
	membership = calloc(1, sizeof(*membership));
	if (!membership)
		return NULL;
	membership->group.mgid = *mgid;
	xr_engine_lock(mcast->engine);
	HASH_ADD(hh, mcast->table, group.mgid, sizeof(*mgid), membership);
	xr_engine_unlock(mcast->engine);
	if (membership->hh.tbl)
		return membership;
	free(membership);
	return NULL;
}

static void drop_if_empty(struct xr_context_mcast *mcast, struct membership *membership)
{
	if (xr_join_state_of(membership->joins.counts) || !LIST_EMPTY(&membership->attachments))
		return;
	xr_engine_lock(mcast->engine);
	/* NOLINTNEXTLINE(clang-analyzer-*): it loses track of uthash's list */
	HASH_DEL(mcast->table, membership);
	xr_engine_unlock(mcast->engine);
	free(membership);
}

static int steer(struct xr_context_mcast *mcast, struct membership *membership)
{
	struct xr_ctl_msg request = { &membership->group.mgid, sizeof(membership->group.mgid) };
	char error[XR_CTL_ERROR_MAX] = "out of memory";
	int err = xr_inbox_open(mcast->engine, error) ?:
			  xr_engine_call(mcast->engine, XR_CTL_MCAST_ATTACH, &request, NULL, error);

	if (err)
		xr_warn("%s", error);
	membership->steered = !err;
	return err;
}

static void restore_joins(struct xr_context_mcast *mcast, struct membership *membership)
{
	struct xr_ctl_msg request = { &membership->joins, sizeof(membership->joins) };
	struct xr_mcast_identity group;
	struct xr_ctl_msg reply = { &group, sizeof(group) };
	char error[XR_CTL_ERROR_MAX];
	int err = xr_engine_call(mcast->engine, XR_CTL_MCAST_RESTORE, &request, &reply, error);

	if (!err)
		membership->group.serial = group.serial;
	else if (err == -ENOENT)
		forget_ended(membership);
	else if (err != -ENOTCONN)
		xr_warn("a multicast join is lost with the last xroced: %s", error);
}

static void on_resumed(struct xr_watcher *watcher)
{
	struct xr_context_mcast *mcast = container_of(watcher, struct xr_context_mcast, watcher);
	struct membership *membership, *next;

	xr_engine_lock(mcast->engine);
	WRITE_ONCE(mcast->epoch, mcast->epoch + 1);
	xr_engine_unlock(mcast->engine);

	lock();
	HASH_ITER(hh, mcast->table, membership, next) {
		catch_up(mcast, membership);
		if (xr_join_state_of(membership->joins.counts))
			restore_joins(mcast, membership);
		if (membership->steered)
			steer(mcast, membership);
		drop_if_empty(mcast, membership);
	}
	unlock();
}

static void on_event(struct xr_watcher *watcher, enum ibv_event_type type)
{
	struct xr_context_mcast *mcast = container_of(watcher, struct xr_context_mcast, watcher);

	WRITE_ONCE(mcast->epoch, mcast->epoch + 1);
}

static void on_message(struct xr_watcher *watcher, uint16_t op, const void *body, size_t len)
{
	const struct xr_mcast_identity *ended = body;
	struct membership *membership;

	if (op != XR_EVENT_MCAST_ENDED || len != sizeof(*ended))
		return;
	membership = find(container_of(watcher, struct xr_context_mcast, watcher), &ended->mgid);
	if (membership)
		membership->ended_serial = ended->serial;
}

static struct xr_context_mcast *create(struct xr_engine *engine)
{
	struct xr_context_mcast *mcast = malloc(sizeof(*mcast));

	if (!mcast)
		return NULL;
	*mcast = (struct xr_context_mcast){
		.engine = engine,
		.watcher = { .event = on_event, .message = on_message, .resumed = on_resumed },
		.epoch = 1,
	};
	LIST_INSERT_HEAD(&instances, mcast, entry);
	xr_engine_watch(engine, &mcast->watcher);
	return mcast;
}

int xr_memberships_get(struct xr_engine *engine, struct xr_context_mcast **memberships)
{
	struct xr_context_mcast *mcast;

	lock();
	LIST_FOREACH(mcast, &instances, entry)
		if (mcast->engine == engine)
			break;
	mcast = mcast ?: create(engine);
	if (mcast)
		mcast->users++;
	unlock();
	*memberships = mcast;
	return mcast ? 0 : -ENOMEM;
}

/* Joins that are left end with the session, which the last context closes. */
void xr_memberships_put(struct xr_context_mcast *mcast)
{
	struct membership *membership;
	bool last;

	lock();
	last = !--mcast->users;
	if (last)
		LIST_REMOVE(mcast, entry);
	unlock();
	if (!last)
		return;
	xr_engine_unwatch(mcast->engine, &mcast->watcher);
	membership = mcast->table;
	HASH_CLEAR(hh, mcast->table);
	for (struct membership *next; membership; membership = next) {
		next = membership->hh.next;
		free(membership);
	}
	free(mcast);
}

static int refuse(struct xr_sa_answer *answer, uint16_t status, int err, const char *reason)
{
	*answer = (struct xr_sa_answer){ .status = status, .error = (int16_t)err };
	snprintf(answer->reason, sizeof(answer->reason), "%s", reason);
	return err;
}

static int answer_with(struct xr_sa_answer *answer, const void *record, size_t len)
{
	*answer = (struct xr_sa_answer){ .record_len = len, .count = 1 };
	memcpy(answer->records, record, len);
	return 0;
}

static int ask(struct xr_context_mcast *mcast, const struct xr_sa_query *query,
	       struct xr_sa_answer *answer)
{
	struct xr_ctl_msg request = { (void *)query, sizeof(*query) };
	struct xr_ctl_msg reply = { answer, sizeof(*answer) };
	char error[XR_CTL_ERROR_MAX];
	int err = xr_engine_call(mcast->engine, XR_CTL_SA_QUERY, &request, &reply, error);

	return err ? refuse(answer, UMAD_STATUS_BUSY, err, error) : answer->error;
}

static int ask_class_port_info(struct xr_context_mcast *mcast, struct xr_sa_answer *answer)
{
	static const struct xr_sa_query query = { .attribute = UMAD_ATTR_CLASS_PORT_INFO,
						  .method = UMAD_METHOD_GET };
	uint32_t epoch = READ_ONCE(mcast->epoch);

	if (mcast->cached_epoch == epoch)
		return answer_with(answer, &mcast->class_port_info, sizeof(mcast->class_port_info));
	if (ask(mcast, &query, answer))
		return answer->error;
	mcast->class_port_info = answer->record.class_port_info;
	mcast->cached_epoch = epoch;
	return 0;
}

static int check_send_only_full(struct xr_context_mcast *mcast, struct xr_sa_answer *answer)
{
	if (ask_class_port_info(mcast, answer))
		return answer->error;
	if (umad_class_cap_mask2(&answer->record.class_port_info) & XR_SA_CAP2_SEND_ONLY_FULL)
		return 0;
	return refuse(answer, XR_SA_STATUS(REQ_INVALID), -EOPNOTSUPP,
		      "the SA does not announce send-only full members; see \"rdmactl sa set\"");
}

static int join(struct xr_context_mcast *mcast, struct membership *membership,
		const struct xr_sa_query *query, struct xr_sa_answer *answer)
{
	unsigned int states = query->record.mcmember.scope_state & XR_JOIN_MASK;

	if (((states & 1U << XR_SEND_ONLY_FULL_MEMBER) && check_send_only_full(mcast, answer)) ||
	    ask(mcast, query, answer))
		return answer->error;

	/* The word that the group's last life has ended may still be on its way. */
	if (membership->group.serial != answer->group.serial &&
	    !(xr_join_state_of(membership->joins.counts) & XR_JOIN_FULL) &&
	    xr_join_state_of(membership->joins.counts))
		forget_ended(membership);
	membership->group.serial = answer->group.serial;
	membership->joins.record = answer->record.mcmember;
	membership->joins.vlan = answer->group.vlan;
	for (int state = 0; state < XR_JOIN_STATES; state++)
		membership->joins.counts[state] += states >> state & 1;

	if ((states & XR_JOIN_RECEIVING) && !LIST_EMPTY(&membership->attachments) &&
	    !membership->steered)
		steer(mcast, membership);
	return 0;
}

/* A daemon that is away or new need not hear of it: it will not be told of the join. */
static int leave(struct xr_context_mcast *mcast, struct membership *membership,
		 const struct xr_sa_query *query, struct xr_sa_answer *answer)
{
	unsigned int held = xr_join_state_of(membership->joins.counts);
	unsigned int states = query->record.mcmember.scope_state & held;
	int err = ask(mcast, query, answer);

	if (!states || err == -EINVAL)
		return err;
	for (int state = 0; state < XR_JOIN_STATES; state++)
		membership->joins.counts[state] -= states >> state & 1;
	if (!err || (err == -EADDRNOTAVAIL && !(held & XR_JOIN_FULL)))
		return err;
	umad_sa_mcm_set_join_state(&membership->joins.record,
				   xr_join_state_of(membership->joins.counts));
	return answer_with(answer, &membership->joins.record, sizeof(membership->joins.record));
}

static int change(struct xr_context_mcast *mcast, const struct xr_sa_query *query,
		  struct xr_sa_answer *answer)
{
	const union xr_gid mgid = xr_sa_gid(query->record.mcmember.mgid);
	struct membership *membership = find_or_add(mcast, &mgid);
	int err;

	if (!membership)
		return refuse(answer, XR_SA_STATUS(NO_RESOURCES), -ENOMEM, "out of memory");
	err = (query->method == UMAD_METHOD_SET ? join : leave)(mcast, membership, query, answer);
	drop_if_empty(mcast, membership);
	return err;
}

int xr_memberships_query(struct xr_context_mcast *mcast, const struct xr_sa_query *query,
			 struct xr_sa_answer *answer)
{
	const bool cached =
		query->attribute == UMAD_ATTR_CLASS_PORT_INFO && query->method == UMAD_METHOD_GET;
	const bool changes =
		query->attribute == UMAD_SA_ATTR_MCMEMBER_REC &&
		(query->method == UMAD_METHOD_SET || query->method == UMAD_SA_METHOD_DELETE);
	int err;

	if (!cached && !changes)
		return ask(mcast, query, answer);
	lock();
	err = cached ? ask_class_port_info(mcast, answer) : change(mcast, query, answer);
	unlock();
	return err;
}

static struct xr_attachment *find_attachment(const struct membership *membership,
					     const struct xr_qp *qp)
{
	struct xr_attachment *attachment;

	LIST_FOREACH(attachment, &membership->attachments, entry)
		if (attachment->qp == qp)
			break;
	return attachment;
}

static void remove_attachment(struct xr_context_mcast *mcast, struct xr_attachment *attachment)
{
	xr_engine_lock(mcast->engine);
	xr_qp_detach(attachment->qp, &attachment->mgid);
	xr_engine_unlock(mcast->engine);
	LIST_REMOVE(attachment, entry);
}

static int add_attachment(struct xr_context_mcast *mcast, struct membership *membership,
			  struct xr_attachment *attachment)
{
	int err;

	if (find_attachment(membership, attachment->qp))
		return -EEXIST;
	xr_engine_lock(mcast->engine);
	err = xr_qp_attach(attachment->qp, &attachment->mgid);
	xr_engine_unlock(mcast->engine);
	if (err < 0)
		return err;
	LIST_INSERT_HEAD(&membership->attachments, attachment, entry);
	err = membership->steered ? 0 : steer(mcast, membership);
	if (err)
		remove_attachment(mcast, attachment);
	return err;
}

int xr_memberships_attach(struct xr_context_mcast *mcast, struct xr_attachment *attachment)
{
	struct membership *membership;
	int err = -ENOMEM;

	lock();
	membership = find_or_add(mcast, &attachment->mgid);
	if (membership) {
		err = add_attachment(mcast, membership, attachment);
		drop_if_empty(mcast, membership);
	}
	unlock();
	return err;
}

struct xr_attachment *xr_memberships_detach(struct xr_context_mcast *mcast, struct xr_qp *qp,
					    const union xr_gid *mgid)
{
	struct xr_ctl_msg request = { (void *)mgid, sizeof(*mgid) };
	struct xr_attachment *attachment;
	struct membership *membership;

	lock();
	membership = find(mcast, mgid);
	attachment = membership ? find_attachment(membership, qp) : NULL;
	if (attachment) {
		remove_attachment(mcast, attachment);
		if (membership->steered && LIST_EMPTY(&membership->attachments)) {
			xr_engine_call(mcast->engine, XR_CTL_MCAST_DETACH, &request, NULL, NULL);
			membership->steered = false;
		}
		drop_if_empty(mcast, membership);
	}
	unlock();
	return attachment;
}
