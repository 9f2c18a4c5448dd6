// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <err.h>
#include <inttypes.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <time.h>

#include "selftests/verbs/traffic/traffic.h"

#define POLL_BATCH 32
#define STALL_SECONDS 30

static volatile sig_atomic_t told_to_end;

static void end_early(int signo)
{
	told_to_end = true;
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static int progress(struct host *host)
{
	static double last_completion;
	struct ibv_wc wc[POLL_BATCH];
	int count = ibv_poll_cq(host->cq, POLL_BATCH, wc);

	if (count < 0)
		errx(1, "ibv_poll_cq failed");
	for (int i = 0; i < count; i++)
		stream_complete(host, &wc[i]);
	if (count || !last_completion)
		last_completion = now();
	else if (now() - last_completion > STALL_SECONDS)
		errx(1, "nothing has completed for %d s", STALL_SECONDS);
	else
		sched_yield();
	return count;
}

/* Receives must be posted again meanwhile, or the peer might never get as far as speaking. */
static uint32_t exchange(struct host *host, uint32_t value)
{
	host_tell(host, &value, sizeof(value));
	while (poll(&(struct pollfd){ host->socket, POLLIN }, 1, 0) <= 0)
		progress(host);
	host_hear(host, &value, sizeof(value));
	return value;
}

static void run(struct host *host)
{
	const struct options *options = &host->options;
	double end = now() + options->seconds;

	do {
		for (uint32_t i = 0; i < options->qps; i++) {
			struct stream *stream = &host->streams[i];

			while (stream->posted - stream->completed < options->depth)
				stream_post(host, stream);
		}
		while (progress(host) == POLL_BATCH && !told_to_end && now() < end)
			;
	} while (!told_to_end && now() < end);
}

/* Returns how many messages came. */
static uint64_t drain(struct host *host, struct stream *stream)
{
	uint32_t expected;

	while (stream->completed < stream->posted)
		progress(host);
	expected = exchange(host, stream->sent);
	while (host->options.type == IBV_QPT_RC && stream->received < expected)
		progress(host);
	if (stream->received > expected)
		errx(1, "%u messages were sent and %u came", expected, stream->received);
	if (expected && !stream->received)
		errx(1, "none of %u messages came", expected);
	return stream->received;
}

int main(int argc, char **argv)
{
	struct host host = { 0 };
	uint64_t received = 0;

	options_parse(&host.options, argc, argv);
	signal(SIGUSR1, end_early);
	host_connect(&host);
	exchange(&host, 0);
	printf("connected\n");
	fflush(stdout);

	run(&host);
	for (uint32_t i = 0; i < host.options.qps; i++)
		received += drain(&host, &host.streams[i]);
	exchange(&host, 0);

	for (int operation = 0; operation < OPERATIONS; operation++)
		printf("%s %" PRIu64 " ", operation_names[operation], host.done[operation]);
	printf("received %" PRIu64 " checked-bytes %" PRIu64 "\n", received, host.checked_bytes);
	host_close(&host);
	return 0;
}
