// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A member of some groups. It says "ready" when it has joined, sends if told to, and then counts
 * what its QPs receive until each has the expected number or SIGTERM comes.
 */
#include <err.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "selftests/mcast/rig.h"

#define QPS_MAX 8
#define MESSAGES_MAX (1 << 22)
#define BURST 32
#define LINGER_MS 100 /* for a copy too many */

static const char usage[] =
	"usage: member [-j full|sendonly|attach] [-g GROUPS] [-q QPS] [-b BYTES]\n"
	"              [-s SEND [-o FIRST] [-f]] [-r EXPECT] LOCAL FIRST-GROUP";

static const char *how = "full", *local, *first_group;
static unsigned int groups = 1, qps = 1, bytes = 64, to_send, first_number, expected;
static bool flood;
static volatile sig_atomic_t stopped;

static struct receiver {
	struct endpoint endpoint;
	unsigned int count;
	uint8_t seen[MESSAGES_MAX];
} receivers[QPS_MAX];

static unsigned int duplicates, corrupt;
static double first_at, last_at;
static struct ibv_cq *cq;

static void parse(int argc, char **argv)
{
	static const char letters[] = "gqbsor";
	unsigned int *const numbers[] = {
		&groups, &qps, &bytes, &to_send, &first_number, &expected
	};
	int option;

	while ((option = getopt(argc, argv, "j:fg:q:b:s:o:r:")) != -1) {
		if (option == 'j')
			how = optarg;
		else if (option == 'f')
			flood = true;
		else if (strchr(letters, option))
			*numbers[strchr(letters, option) - letters] = strtoul(optarg, NULL, 0);
		else
			errx(EXIT_FAILURE, "%s", usage);
	}
	if (argc != optind + 2 || !groups || !qps || qps > QPS_MAX || bytes < 4 ||
	    bytes > MESSAGE_MAX || first_number + to_send > MESSAGES_MAX)
		errx(EXIT_FAILURE, "%s", usage);
	local = argv[optind];
	first_group = argv[optind + 1];
}

/* Returns an address handle for the group if there is anything to send. */
static struct ibv_ah *join(struct rdma_cm_id *id, unsigned int index)
{
	union ibv_gid gid = rig_gid(first_group, index);
	struct sockaddr_in6 room;
	struct ibv_ah *ah;

	if (!strcmp(how, "attach")) {
		must(!to_send && !ibv_attach_mcast(id->qp, &gid, 0));
		return NULL;
	}
	must(!rig_join(id, rig_address(first_group, index, &room),
		       strcmp(how, "sendonly") ? RDMA_MC_JOIN_FLAG_FULLMEMBER :
						 RDMA_MC_JOIN_FLAG_SENDONLY_FULLMEMBER));
	ah = to_send ? ibv_create_ah(id->pd, &id->event->param.ud.ah_attr) : NULL;
	must(ah || !to_send);
	return ah;
}

static void fill(uint8_t *message, uint32_t number)
{
	memcpy(message, &number, sizeof(number));
	for (unsigned int i = sizeof(number); i < bytes; i++)
		message[i] = number + i * 7;
}

static void take(const struct ibv_wc *wc)
{
	struct receiver *receiver = receivers;
	uint8_t wanted[MESSAGE_MAX], *message;
	uint32_t number;

	while (receiver->endpoint.id->qp->qp_num != wc->qp_num)
		receiver++;
	message = receiver->endpoint.slots[wc->wr_id] + GRH_LEN;
	memcpy(&number, message, sizeof(number));
	fill(wanted, number);
	if (wc->status || wc->byte_len != GRH_LEN + bytes || number >= MESSAGES_MAX ||
	    memcmp(message, wanted, bytes) != 0)
		corrupt++;
	else if (receiver->seen[number]++)
		duplicates++;
	else
		receiver->count++;
	rig_post_recv(&receiver->endpoint, wc->wr_id);
}

static void drain(void)
{
	struct ibv_wc wcs[BURST];
	int count;

	while ((count = ibv_poll_cq(cq, BURST, wcs)) > 0) {
		for (int i = 0; i < count; i++)
			take(&wcs[i]);
		last_at = rig_seconds();
		first_at = first_at ?: last_at;
	}
}

/* Nothing holds a sender back, so unless it floods it leaves the receivers time. */
static void send_all(struct ibv_ah **ahs)
{
	const struct endpoint *endpoint = &receivers[0].endpoint;

	for (unsigned int i = 0, group = 0; i < to_send; i++) {
		fill(endpoint->slots[rig_depth], first_number + i);
		rig_send(endpoint, ahs[group], bytes);
		group = group + 1 < groups ? group + 1 : 0;
		if (!flood && i % BURST == BURST - 1) {
			drain();
			usleep(2000);
		}
	}
}

static bool has_all(void)
{
	for (unsigned int i = 0; i < qps; i++)
		if (receivers[i].count < expected)
			return false;
	return expected || to_send;
}

static void receive_all(void)
{
	struct pollfd channel = { .fd = cq->channel->fd, .events = POLLIN };
	void *context;

	while (!stopped && !has_all()) {
		must(!ibv_req_notify_cq(cq, false));
		drain();
		if (!has_all() && poll(&channel, 1, LINGER_MS) > 0) {
			must(!ibv_get_cq_event(cq->channel, &cq, &context));
			drain();
		}
	}
	usleep(LINGER_MS * 1000);
	drain();
}

static void stop(int signo)
{
	stopped = true;
}

int main(int argc, char **argv)
{
	struct ibv_context *verbs;
	struct ibv_ah **ahs;

	parse(argc, argv);
	signal(SIGTERM, stop);
	setlinebuf(stdout);

	/* Nothing that is expected then lacks a receive, however late this thread runs. */
	rig_depth = MAX(rig_depth, expected);
	verbs = rig_bind(local, NULL)->verbs;
	cq = ibv_create_cq(verbs, (int)(qps * rig_depth), NULL, ibv_create_comp_channel(verbs), 0);
	ahs = calloc(groups, sizeof(struct ibv_ah *));
	must(cq && cq->channel && ahs);
	for (unsigned int i = qps; i--;) {
		receivers[i].endpoint = rig_endpoint(local, cq);
		for (unsigned int group = 0; group < groups; group++)
			ahs[group] = join(receivers[i].endpoint.id, group);
	}
	puts("ready");

	send_all(ahs);
	free(ahs);
	receive_all();
	printf("received");
	for (unsigned int i = 0; i < qps; i++)
		printf(" %u", receivers[i].count);
	printf(" duplicates %u corrupt %u\nseconds %f\n", duplicates, corrupt, last_at - first_at);
	return duplicates || corrupt;
}
