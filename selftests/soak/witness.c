// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * witness PAUSE-MS [OPTION...] [SERVER]: the checked RC traffic of selftests/verbs/traffic, with
 * its options, for runs in which things break. It prints each asynchronous event, and ends in one
 * of two ways with every work request accounted for:
 *
 * - SIGUSR1 has it fill its queues once more, let them drain and print "sent N". SIGTERM then has
 * it print "received N".
 * - When all its QPs have failed and given back all their work, it prints "flushed".
 */
#include <err.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "selftests/verbs/traffic/traffic.h"

#define STALL_SECONDS 60

static struct host host;
static uint32_t *flushed_receives; /* for each stream */
static bool failed;
static volatile sig_atomic_t told_to_drain, told_to_end;

static void note_signal(int signo)
{
	*(signo == SIGUSR1 ? &told_to_drain : &told_to_end) = true;
}

static void fill_queues(void)
{
	for (uint32_t i = 0; i < host.options.qps; i++) {
		struct stream *stream = &host.streams[i];

		while (!failed && stream->posted - stream->completed < host.options.depth)
			stream_post(&host, stream);
	}
}

static void account_for_error(const struct ibv_wc *wc)
{
	const uint32_t index = wc->wr_id >> 32 & INT32_MAX, number = wc->wr_id;
	struct stream *stream = &host.streams[index];

	if (wc->status != IBV_WC_WR_FLUSH_ERR)
		printf("error: %s\n", ibv_wc_status_str(wc->status));
	failed = true;
	/* A plain WRITE is two requests with one number, and both may come back. */
	if (wc->wr_id >> 63)
		flushed_receives[index]++;
	else if (number == (uint32_t)stream->completed)
		stream->completed++;
	else if (number + 1 != (uint32_t)stream->completed)
		errx(1, "request %u failed out of its turn", number);
}

static int take_completions(void)
{
	struct ibv_wc wc;
	int count = 0, found;

	for (; (found = ibv_poll_cq(host.cq, 1, &wc)) > 0; count++) {
		if (wc.status == IBV_WC_SUCCESS)
			stream_complete(&host, &wc);
		else
			account_for_error(&wc);
	}
	if (found < 0)
		errx(1, "ibv_poll_cq failed");
	return count;
}

static void take_events(int wait_ms)
{
	struct pollfd fd = { host.context->async_fd, POLLIN };
	struct ibv_async_event event;

	while (poll(&fd, 1, wait_ms) > 0 && !ibv_get_async_event(host.context, &event)) {
		printf("event: %s\n", ibv_event_type_str(event.event_type));
		ibv_ack_async_event(&event);
		wait_ms = 0;
	}
}

/* After a failure, that includes the receives. */
static bool work_is_back(void)
{
	for (uint32_t i = 0; i < host.options.qps; i++) {
		if (host.streams[i].completed != host.streams[i].posted ||
		    (failed && flushed_receives[i] != host.options.depth))
			return false;
	}
	return true;
}

static void step(int pause_ms)
{
	static time_t last;
	struct timespec now;
	int count;

	take_events(pause_ms);
	/* This goes on for as long as a faster peer keeps sending, so the clock is read after it.
	 */
	count = take_completions();
	clock_gettime(CLOCK_MONOTONIC, &now);
	if (count || !last)
		last = now.tv_sec;
	if (now.tv_sec - last > STALL_SECONDS)
		errx(1, "nothing has completed for %d s", STALL_SECONDS);
}

static uint64_t count_messages(bool sent)
{
	uint64_t count = 0;

	for (uint32_t i = 0; i < host.options.qps; i++)
		count += sent ? host.streams[i].sent : host.streams[i].received;
	return count;
}

static void run(int pause_ms)
{
	while (!told_to_drain && !failed) {
		fill_queues();
		step(pause_ms);
	}
	fill_queues();
	while (!work_is_back())
		step(pause_ms);
	if (failed)
		return;
	printf("sent %" PRIu64 "\n", count_messages(true));
	while (!told_to_end)
		step(pause_ms);
	take_completions();
}

int main(int argc, char **argv)
{
	char ready = 0;

	if (argc < 2)
		errx(2, "usage: witness PAUSE-MS [OPTION...] [SERVER]");
	options_parse(&host.options, argc - 1, argv + 1);
	flushed_receives = calloc(host.options.qps, sizeof(*flushed_receives));
	if (!flushed_receives)
		err(1, "calloc");
	setlinebuf(stdout);
	signal(SIGUSR1, note_signal);
	signal(SIGTERM, note_signal);
	host_connect(&host);
	host_tell(&host, &ready, sizeof(ready));
	host_hear(&host, &ready, sizeof(ready));
	puts("connected");

	run((int)strtol(argv[1], NULL, 10));
	take_events(0);
	printf("checked %" PRIu64 "\n", host.checked_bytes);
	if (failed)
		puts("flushed");
	else
		printf("received %" PRIu64 "\n", count_messages(false));
	host_close(&host);
	return 0;
}
