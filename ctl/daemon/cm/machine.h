/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The CM state machine. Messages, the consumer's calls and the time go in; messages, events and the
 * next deadline come out. It has no clock and no socket. Times are nanoseconds that never go back.
 */
#ifndef XROCED_CM_MACHINE_H
#define XROCED_CM_MACHINE_H

#include <rdma/rdma_cma.h>
#include <sys/queue.h>

#include "ctl/daemon/cm/mad.h"
#include "xroce/ctl_cm.h"

/* How many REQs and DREQs to one peer may be unanswered, so that a burst does not overrun it. */
#define CM_WINDOW 128

/* Connections that are still ending though their consumer has gone. Further ones end at once. */
#define CM_ORPHANS_MAX (1 << 17)

enum cm_state {
	CM_IDLE,
	CM_REQ_SENT,
	CM_REQ_RCVD,
	CM_REP_SENT,
	CM_REP_RCVD,
	CM_ESTABLISHED,
	CM_DREQ_SENT,
	CM_DREQ_RCVD,
	CM_TIMEWAIT,
	CM_SIDR_REQ_SENT,
	CM_SIDR_REQ_RCVD,
	CM_STATES,
};

struct cm_machine;
struct cm_conn;

/* One of our GIDs and another's. The host makes it, and keeps it while refs is not 0. */
struct cm_peer {
	struct xr_path_record path; /* as resolved here; the MTU is the most that we can do */
	uint64_t guid;		    /* of our device */
	unsigned int refs;
	unsigned int unanswered;
	TAILQ_HEAD(, cm_conn) waiting; /* for the window */
};

/* None of these may call back into the machine. */
struct cm_host {
	/* Of path, only the flow label, traffic class, hop limit and SL count. */
	void (*send)(struct cm_host *host, struct cm_peer *peer, const struct xr_path_record *path,
		     const uint8_t wire[XR_MAD_LEN]);
	/*
	 * A new REQ or SIDR_REQ. Return the consumer that now owns conn. Otherwise return NULL,
	 * with *busy set to have it dropped, so that the peer asks again, and not to have it
	 * rejected.
	 */
	void *(*request)(struct cm_host *host, struct cm_conn *conn, const struct cm_mad *mad,
			 bool *busy);
	/* status is as in struct rdma_cm_event. mad is the cause, or NULL if that was not one. */
	void (*event)(struct cm_host *host, void *consumer, enum rdma_cm_event_type type,
		      int status, const struct cm_mad *mad);
	/* A REQ was refused because its sender's path MTU is above the receiver's. */
	void (*mtu_mismatch)(struct cm_host *host, struct cm_peer *peer, uint8_t theirs);
	/* peer->refs has become 0. */
	void (*peer_unused)(struct cm_host *host, struct cm_peer *peer);
	uint32_t (*random)(struct cm_host *host);
};

/* counters outlives the machine. */
struct cm_machine *cm_machine_create(struct cm_host *host, struct xr_cm_counters *counters);
/* Before the end: send, once, the DREQs that wait for the window. */
void cm_machine_drain(struct cm_machine *cm);
/* Frees every connection, and sends nothing. */
void cm_machine_destroy(struct cm_machine *cm);

/*
 * Until then, what is for a port or a connection that is not known is dropped, not refused: it may
 * be one that its owner is about to register again.
 */
void cm_machine_withhold_refusals(struct cm_machine *cm, uint64_t until);

/* Take in one MAD of any class that came to QP1 from the peer. */
void cm_machine_receive(struct cm_machine *cm, struct cm_peer *peer, const uint8_t *wire,
			size_t len, uint64_t now);

/* Run the timers that are due, and say when to do so again, or XR_NEVER. */
void cm_machine_expire(struct cm_machine *cm, uint64_t now);
uint64_t cm_machine_deadline(const struct cm_machine *cm);

/* Every connection, with those that have no consumer. */
unsigned int cm_machine_count(const struct cm_machine *cm);

void cm_peer_init(struct cm_peer *peer);

struct cm_connect {
	struct cm_peer *peer;
	struct xr_path_record path;
	const struct xr_cm_params *params;
	uint32_t local_id;   /* to use if it is free; 0 for any */
	bool datagram;	     /* resolve a UD service, by SIDR */
	bool keep_mtu;	     /* do not ask again with a smaller one */
	uint64_t timeout_ns; /* for a peer that says nothing; 0 for as long as Linux waits */
};

/* The consumer's calls. In a state that does not allow it, each does nothing and is -EINVAL. */
int cm_connect(struct cm_machine *cm, const struct cm_connect *args, void *consumer,
	       struct cm_conn **conn, uint64_t now);
int cm_accept(struct cm_conn *conn, const struct xr_cm_params *params, uint64_t now);
int cm_reject(struct cm_conn *conn, uint16_t reason, const struct xr_cm_params *params,
	      uint64_t now);
/* Answer a REP with an RTU; or, on the passive side, stop waiting for the RTU. */
int cm_establish(struct cm_conn *conn, uint64_t now);
/* Send a DREQ, or answer one. */
int cm_disconnect(struct cm_conn *conn, uint64_t now);
/* The consumer is done with conn, and hears no more of it. The peer is told what it needs to be. */
void cm_release(struct cm_conn *conn, uint64_t now);

/*
 * Take over a connection from an earlier machine, established or in a *_RCVD state. Of args it
 * reads the peer and the path. -EEXIST if an id or the remote QPN is taken.
 */
int cm_restore(struct cm_machine *cm, const struct cm_connect *args,
	       const struct xr_cm_conn_ids *ids, enum cm_state state, void *consumer,
	       struct cm_conn **conn);

enum cm_state cm_conn_state(const struct cm_conn *conn);
const struct xr_cm_conn_ids *cm_conn_ids(const struct cm_conn *conn);
const struct xr_path_record *cm_conn_path(const struct cm_conn *conn);
struct cm_peer *cm_conn_peer(const struct cm_conn *conn);
const char *cm_state_name(enum cm_state state);

#endif
