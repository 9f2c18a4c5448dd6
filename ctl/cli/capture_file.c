// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "ctl/cli/capture_file.h"

#include <errno.h>
#include <fcntl.h>
#include <pcap/pcap.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

struct cli_capture_file {
	const char *name;
	pcap_t *pcap;
	pcap_dumper_t *dumper;
	uint32_t snaplen;
	int error;
};

/* Other users' data is in it, so a new file is private. */
static FILE *open_stream(const char *path)
{
	int fd = path ? open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600) :
			dup(STDOUT_FILENO);
	FILE *stream = fd < 0 ? NULL : fdopen(fd, "w");

	if (!stream && fd >= 0)
		close(fd);
	return stream;
}

static int start(struct cli_capture_file *file, const char *path)
{
	FILE *stream;

	file->pcap = pcap_open_dead_with_tstamp_precision(DLT_EN10MB, (int)file->snaplen,
							  PCAP_TSTAMP_PRECISION_NANO);
	stream = file->pcap ? open_stream(path) : NULL;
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
					    .snaplen = snaplen ?: CLI_CAPTURE_SNAPLEN_MAX };
	(*file)->error = start(*file, path);
	return (*file)->error ? cli_capture_file_close(cli, *file) : CLI_OK;
}

int cli_capture_file_close(struct cli *cli, struct cli_capture_file *file)
{
	int status = CLI_OK;

	if (cli_capture_file_flush(file) && file->error != EPIPE)
		status = cli_fail(cli, "capture: cannot write %s: %s", file->name,
				  strerror(file->error));
	if (file->dumper)
		pcap_dump_close(file->dumper);
	if (file->pcap)
		pcap_close(file->pcap);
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
	if (!file->error && ferror(pcap_dump_file(file->dumper)))
		file->error = errno;
}

int cli_capture_file_flush(struct cli_capture_file *file)
{
	if (!file->error && pcap_dump_flush(file->dumper))
		file->error = errno;
	return file->error;
}
