// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * rawqp send HEX...	send each as a frame
 * rawqp datagram GID-INDEX IPV4 TEXT	send it from a UD QP, to a QPN that nobody has
 * rawqp loop GID-INDEX IPV4 TEXT	the same, to its own
 * rawqp [OPTION...]	add a rule, print "ready QPN", and then each frame's tag, length and bytes
 *
 * The rule is a sniffer (-s), all-default (-a), multicast-default (-m), or for a UDP port (-u N),
 * with a priority (-p N) and the don't-trap flag (-d). With none of those there is no rule.
 * SIGUSR1 destroys it. -U makes the QP a UD one.
 */
#include <arpa/inet.h>
#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "selftests/flow/endpoint.h"

#define SIGNAL_CHECK_MS 100
#define UNUSED_QPN 0xfffffe

static struct endpoint endpoint;
static struct arrival frame;
static volatile sig_atomic_t signalled;

static int send_frames(char **texts)
{
	endpoint_open(&endpoint, open_device(), IBV_QPT_RAW_PACKET);
	for (; *texts; texts++) {
		const char *text = *texts;
		enum ibv_wc_status status;

		for (frame.len = 0; text[0] && text[1] && frame.len < sizeof(frame.bytes);
		     text += 2)
			frame.bytes[frame.len++] =
				strtoul((char[]){ text[0], text[1], 0 }, NULL, 16);
		status = endpoint_send(&endpoint, frame.bytes, frame.len, (struct ibv_send_wr){});
		if (status)
			errx(1, "%s", ibv_wc_status_str(status));
	}
	return 0;
}

static int send_datagram(uint8_t gid_index, const char *address, const char *text, bool loop)
{
	struct ibv_ah_attr attr = {
		.grh = { .dgid.raw = { [10] = 0xff, 0xff }, .sgid_index = gid_index },
		.is_global = true,
		.port_num = 1,
	};
	struct ibv_send_wr wr = { .wr.ud = { NULL, UNUSED_QPN, ENDPOINT_QKEY } };

	inet_pton(AF_INET, address, attr.grh.dgid.raw + 12);
	endpoint_open(&endpoint, open_device(), IBV_QPT_UD);
	if (loop)
		wr.wr.ud.remote_qpn = endpoint.qp->qp_num;
	wr.wr.ud.ah = ibv_create_ah(endpoint.pd, &attr);
	if (!wr.wr.ud.ah)
		err(1, "ibv_create_ah");
	return endpoint_send(&endpoint, text, strlen(text), wr);
}

static void note_signal(int signo)
{
	signalled = true;
}

static _Noreturn void print_frames(struct ibv_flow *flow)
{
	signal(SIGUSR1, note_signal);
	setlinebuf(stdout);
	printf("ready %u\n", endpoint.qp->qp_num);
	for (;;) {
		if (signalled && flow) {
			printf("destroyed %d\n", ibv_destroy_flow(flow));
			flow = NULL;
		}
		if (!endpoint_receive(&endpoint, &frame, SIGNAL_CHECK_MS))
			continue;
		printf("tag %u len %u ", frame.tag, frame.len);
		for (uint32_t i = 0; i < frame.len; i++)
			printf("%02x", frame.bytes[i]);
		putchar('\n');
	}
}

int main(int argc, char **argv)
{
	enum ibv_qp_type type = IBV_QPT_RAW_PACKET;
	struct ibv_flow *flow = NULL;
	struct rule rule = {};

	if (argc > 1 && !strcmp(argv[1], "send"))
		return send_frames(argv + 2);
	if (argc == 5 && (!strcmp(argv[1], "datagram") || !strcmp(argv[1], "loop")))
		return send_datagram(strtoul(argv[2], NULL, 0), argv[3], argv[4],
				     !strcmp(argv[1], "loop"));
	for (int option; (option = getopt(argc, argv, "samu:p:dU")) != -1;) {
		if (option == 's')
			rule = rule_of_type(IBV_FLOW_ATTR_SNIFFER);
		else if (option == 'a')
			rule = rule_of_type(IBV_FLOW_ATTR_ALL_DEFAULT);
		else if (option == 'm')
			rule = rule_of_type(IBV_FLOW_ATTR_MC_DEFAULT);
		else if (option == 'u')
			rule = rule_for_udp(strtoul(optarg, NULL, 0));
		else if (option == 'p')
			rule.attr.priority = strtoul(optarg, NULL, 0);
		else if (option == 'd')
			rule.attr.flags |= IBV_FLOW_ATTR_FLAGS_DONT_TRAP;
		else if (option == 'U')
			type = IBV_QPT_UD;
		else
			return 2;
	}
	endpoint_open(&endpoint, open_device(), type);
	if (rule.attr.port) {
		flow = ibv_create_flow(endpoint.qp, &rule.attr);
		if (!flow)
			err(1, "ibv_create_flow");
	}
	print_frames(flow);
}
