// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* rdmactl capture: the frames that tcpdump cannot see, as pcap. */
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "ctl/cli/capture_file.h"
#include "ctl/cli/cli.h"
#include "engine/link/bpf_ring.h"
#include "engine/link/segment.h"
#include "engine/process/clock.h"
#include "xroce/capture.h"
#include "xroce/ctl_flow.h"

#define BATCH 1024
/* While frames keep coming, sleep so long instead of having the kernel wake us for each. */
#define NAP_MS 1

enum {
	LINK,
	PATH,
	COUNT,
	SNAPLEN,
};

static const struct cli_param params[] = {
	[LINK] = { "link", &cli_word, "NAME", "the device, if there are several", .bare = true },
	[PATH] = { "file", &cli_word, "FILE",
		   "where to write; standard output if \"-\" or left out" },
	[COUNT] = { "count", &cli_number, .help = "stop after so many frames", .min = 1,
		    .max = UINT64_MAX },
	[SNAPLEN] = { "snaplen", &cli_number, .help = "keep so many bytes of each (default all)",
		      .min = 1, .max = CLI_CAPTURE_SNAPLEN_MAX },
};

struct capture {
	struct cli *cli;
	struct cli_capture_file *file;
	struct xr_bpf_ring ring;
	int ring_fd;
	bool wakes; /* the ring is the kernel's, and not a private daemon's tap */
	int signal_fd;
	uint64_t epoch_ns; /* the time of day when CLOCK_MONOTONIC was 0 */
	uint64_t frames;
	uint64_t limit;
};

static void write_record(struct capture *capture, const struct xr_capture_record *record)
{
	uint8_t frame[XR_RING_FRAME_MAX];
	struct xr_segments segments;
	uint32_t len;

	xr_segments_begin(&segments, &record->frame, (const uint8_t *)(record + 1));
	while (capture->frames < capture->limit &&
	       (len = xr_segments_next(&segments, frame, sizeof(frame)))) {
		cli_capture_file_add(capture->file, capture->epoch_ns + record->time_ns, frame,
				     len);
		capture->frames++;
	}
}

static unsigned int write_batch(struct capture *capture)
{
	const struct xr_capture_record *record;
	unsigned int records = 0;
	uint32_t len;

	while (records < BATCH && capture->frames < capture->limit &&
	       (record = xr_bpf_ring_next(&capture->ring, &len))) {
		write_record(capture, record);
		records++;
	}
	xr_bpf_ring_release(&capture->ring, records);
	return records;
}

/* Until it is time to stop. False if that is because the daemon has hung up. */
static bool follow(struct capture *capture)
{
	struct pollfd polled[] = { { capture->cli->ctl.fd, POLLIN },
				   { capture->signal_fd, POLLIN },
				   { capture->ring_fd, POLLIN } };

	do {
		const unsigned int records = write_batch(capture);

		if (capture->frames == capture->limit || cli_capture_file_flush(capture->file))
			break;
		if (records || !capture->wakes)
			poll(polled, ARRAY_SIZE(polled) - 1, records == BATCH ? 0 : NAP_MS);
		else
			poll(polled, ARRAY_SIZE(polled), -1);
	} while (!polled[0].revents && !polled[1].revents);
	return !polled[0].revents;
}

static int finish(struct capture *capture, bool connected)
{
	struct cli *cli = capture->cli;
	struct xr_capture_result result = {};
	int status;

	if (connected)
		status = cli_ask(cli, XR_CTL_CAPTURE_STOP, NULL, 0, &result, sizeof(result));
	else
		status =
			cli_fail(cli, "capture: the device has been removed, or xroced has exited");
	while (write_batch(capture))
		;
	if (!status)
		fprintf(stderr, "%" PRIu64 " frames captured, %llu dropped\n", capture->frames,
			result.dropped);
	return status;
}

/* Signals end the capture in good order, and so does a reader that goes away. */
static int run(struct capture *capture, const char *link)
{
	struct signalfd_siginfo caught;
	sigset_t signals, old;
	int status;

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGHUP);
	sigaddset(&signals, SIGPIPE);
	capture->signal_fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
	if (capture->signal_fd < 0)
		return cli_fail(capture->cli, "capture: cannot catch signals: %s", strerror(errno));
	sigprocmask(SIG_BLOCK, &signals, &old);
	cli_capture_file_heed(capture->file, capture->signal_fd);

	fprintf(stderr, "capturing on %s\n", link);
	status = finish(capture, follow(capture));
	status = cli_capture_file_close(capture->cli, capture->file) ?: status;

	while (read(capture->signal_fd, &caught, sizeof(caught)) > 0)
		;
	sigprocmask(SIG_SETMASK, &old, NULL);
	close(capture->signal_fd);
	return status;
}

static int capture_link(struct cli *cli, const struct cli_arg *args)
{
	struct capture capture = {
		.cli = cli,
		.ring_fd = -1,
		.epoch_ns = xr_clock_read(CLOCK_REALTIME) - xr_clock_read(CLOCK_MONOTONIC),
		.limit = args[COUNT].number ?: UINT64_MAX,
	};
	struct xr_link_info link;
	int status;

	if (cli_find_link(cli, args[LINK].text, &link) ||
	    cli_call(cli, XR_CTL_CAPTURE_START,
		     &(struct xr_ctl_msg){ &link.device.id, sizeof(struct xr_ctl_device_id) },
		     &(struct xr_ctl_msg){ .fds = &capture.ring_fd, .fd_count = 1 }))
		return CLI_FAILED;
	capture.wakes = !(link.device.flags & XR_DEVICE_PRIVATE);
	status = xr_bpf_ring_map(&capture.ring, capture.ring_fd, XR_CAPTURE_RING_SIZE);
	if (status)
		status = cli_fail(cli, "capture: cannot map the ring: %s", strerror(-status));
	else
		status =
			cli_capture_file_open(cli, args[PATH].text, args[SNAPLEN].number, &capture.file) ?:
				run(&capture, link.device.name);
	xr_bpf_ring_unmap(&capture.ring);
	close(capture.ring_fd);
	return status;
}

CLI_COMMAND(capture) = {
	.path = "capture",
	.help = "write a device's RoCE and steered frames, sent and received, as pcap",
	.output = CLI_SILENT,
	CLI_PARAMS(params),
	.run = capture_link,
};
