// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "ctl/cli/capture_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pcap/pcap.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

/* Once it is time to stop, a reader that takes nothing for so long is given up. */
#define STALL_MS 2000

struct cli_capture_file {
	const char *name;
	pcap_t *pcap;
	pcap_dumper_t *dumper;
	uint32_t snaplen;
	int fd;
	int stop_fd;
	bool is_regular;
	int error;
};

static bool await_room(const struct cli_capture_file *file)
{
	struct pollfd polled[] = { { file->fd, POLLOUT }, { file->stop_fd, POLLIN } };

	poll(polled, ARRAY_SIZE(polled), -1);
	return polled[0].revents || poll(polled, 1, STALL_MS) > 0;
}

/* Standard output is shared with others, so it must stay blocking. PIPE_BUF is what surely fits. */
static ssize_t write_all(void *cookie, const char *bytes, size_t len)
{
	struct cli_capture_file *file = cookie;
	size_t done = 0;

	while (done < len && !file->error) {
		ssize_t written;

		if (!file->is_regular && !await_room(file)) {
			file->error = ETIMEDOUT;
			break;
		}
		written = write(file->fd, bytes + done,
				file->is_regular ? len - done : MIN(len - done, PIPE_BUF));
		if (written < 0)
			file->error = errno;
		else
			done += written;
	}
	return (ssize_t)done;
}

/* Other users' data is in it, so a new file is private. */
static FILE *open_stream(struct cli_capture_file *file, const char *path)
{
	struct stat status;

	file->fd = path ? open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600) :
			  dup(STDOUT_FILENO);
	if (file->fd < 0 || fstat(file->fd, &status))
		return NULL;
	file->is_regular = S_ISREG(status.st_mode);
	return fopencookie(file, "w", (cookie_io_functions_t){ .write = write_all });
}

static int start(struct cli_capture_file *file, const char *path)
{
	FILE *stream;

	file->pcap = pcap_open_dead_with_tstamp_precision(DLT_EN10MB, (int)file->snaplen,
							  PCAP_TSTAMP_PRECISION_NANO);
	stream = file->pcap ? open_stream(file, path) : NULL;
	file->dumper = stream ? pcap_dump_fopen(file->pcap, stream) : NULL;
	return file->dumper ? 0 : errno;
}

int cli_capture_file_open(struct cli *cli, const char *path, uint32_t snaplen,
			  struct cli_capture_file **file)
{
	if (path && !strcmp(path, "-"))
		path = NULL;
	if (!path && isatty(STDOUT_FILENO))
		return cli_misuse(cli, "capture: pcap is not for a terminal; "
				       "give \"file FILE\", or pipe it to \"tshark -r -\"");
	*file = malloc(sizeof(**file));
	if (!*file)
		return cli_fail(cli, "out of memory");
	**file = (struct cli_capture_file){ .name = path ?: "standard output",
					    .snaplen = snaplen ?: CLI_CAPTURE_SNAPLEN_MAX,
					    .fd = -1,
					    .stop_fd = -1 };
	(*file)->error = start(*file, path);
	return (*file)->error ? cli_capture_file_close(cli, *file) : CLI_OK;
}

void cli_capture_file_heed(struct cli_capture_file *file, int stop_fd)
{
	file->stop_fd = stop_fd;
}

int cli_capture_file_close(struct cli *cli, struct cli_capture_file *file)
{
	int status = CLI_OK;

	if (cli_capture_file_flush(file) && file->error != EPIPE)
		status = cli_fail(cli, "capture: cannot write %s: %s", file->name,
				  file->error == ETIMEDOUT && !file->is_regular ?
					  "its reader has stalled" :
					  strerror(file->error));
	if (file->dumper)
		pcap_dump_close(file->dumper);
	if (file->pcap)
		pcap_close(file->pcap);
	if (file->fd >= 0)
		close(file->fd);
	free(file);
	return status;
}

void cli_capture_file_add(struct cli_capture_file *file, uint64_t time_ns, const void *frame,
			  uint32_t len)
{
	const struct pcap_pkthdr header = {
		.ts = { (time_t)(time_ns / XR_SEC), (suseconds_t)(time_ns % XR_SEC) },
		.caplen = MIN(len, file->snaplen),
		.len = len,
	};

	pcap_dump((u_char *)file->dumper, &header, frame);
}

int cli_capture_file_flush(struct cli_capture_file *file)
{
	if (!file->error)
		pcap_dump_flush(file->dumper);
	return file->error;
}
