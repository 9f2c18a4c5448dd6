// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * What TCP takes for the work that cmtime times: start so many connections without waiting, and
 * stop the clock when all are made and accepted.
 *
 *	tcp-connect COUNT PORT [SERVER-ADDRESS]
 */
#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "selftests/bench/measure.h"

/* The first connection is not timed. The server says on it when it has accepted all the others. */
static void serve(const struct sockaddr_in *addr, int count)
{
	int first, listener = socket(AF_INET, SOCK_STREAM, 0);
	char byte = 0;

	if (bind(listener, (const void *)addr, sizeof(*addr)) || listen(listener, count + 1))
		err(1, "listen");
	first = accept(listener, NULL, NULL);
	while (count--)
		if (accept(listener, NULL, NULL) < 0)
			err(1, "accept");
	if (write(first, &byte, 1) != 1 || read(first, &byte, 1) < 0)
		err(1, "report");
}

static int start_connection(const struct sockaddr_in *addr, int flags)
{
	int fd = socket(AF_INET, SOCK_STREAM | flags, 0);

	if (connect(fd, (const void *)addr, sizeof(*addr)) && errno != EINPROGRESS)
		err(1, "connect");
	return fd;
}

static void connect_all(const struct sockaddr_in *addr, int count)
{
	int first = start_connection(addr, 0);
	uint64_t start = now_ns();
	char byte;

	for (int i = 0; i < count; i++)
		start_connection(addr, SOCK_NONBLOCK);
	if (read(first, &byte, 1) != 1)
		errx(1, "the server did not accept every connection");
	report("connect", (double)(now_ns() - start) / XR_USEC / count, "us");
}

int main(int argc, char **argv)
{
	struct sockaddr_in addr = { .sin_family = AF_INET };
	int count;

	if (argc < 3 || (argc > 3 && inet_pton(AF_INET, argv[3], &addr.sin_addr) != 1))
		errx(2, "expected a count, a port and perhaps an IPv4 address");
	count = (int)strtol(argv[1], NULL, 10);
	addr.sin_port = htons(strtol(argv[2], NULL, 10));
	if (argc > 3)
		connect_all(&addr, count);
	else
		serve(&addr, count);
	return 0;
}
