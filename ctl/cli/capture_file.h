/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A pcap file or pipe. */
#ifndef XR_CLI_CAPTURE_FILE_H
#define XR_CLI_CAPTURE_FILE_H

#include <stdio.h>

#include "ctl/cli/cli.h"

#define CLI_CAPTURE_SNAPLEN_MAX 262144

struct cli_capture_file;

/* path is NULL or "-" for standard output, and snaplen 0 for all. Returns a cli_status. */
int cli_capture_file_open(struct cli *cli, const char *path, uint32_t snaplen,
			  struct cli_capture_file **file);

/* Once stop_fd is readable, a write fails if the reader has stalled. It stays the caller's. */
void cli_capture_file_heed(struct cli_capture_file *file, int stop_fd);

/* Reports any failure to write, but not that a pipe's reader has gone. Returns a cli_status. */
int cli_capture_file_close(struct cli *cli, struct cli_capture_file *file);

void cli_capture_file_add(struct cli_capture_file *file, uint64_t time_ns, const void *frame,
			  uint32_t len);

/* Nonzero once anything could not be written. */
int cli_capture_file_flush(struct cli_capture_file *file);

#endif
