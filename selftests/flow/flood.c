// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* flood IPV4: send frames of 64 bytes to UDP port 9000 until killed, by segmented sends. */
#include <arpa/inet.h>
#include <err.h>
#include <netinet/udp.h>

#define PAYLOAD 22
#define SEGMENTS 64

int main(int argc, char **argv)
{
	static const char payloads[SEGMENTS][PAYLOAD];
	struct sockaddr_in to = { AF_INET, htons(9000) };
	const int fd = socket(AF_INET, SOCK_DGRAM, 0);

	if (argc != 2 || inet_pton(AF_INET, argv[1], &to.sin_addr) != 1)
		errx(2, "usage: flood IPV4");
	if (fd < 0 || setsockopt(fd, SOL_UDP, UDP_SEGMENT, &(int){ PAYLOAD }, sizeof(int)) ||
	    connect(fd, (const struct sockaddr *)&to, sizeof(to)))
		err(1, "socket");
	while (send(fd, payloads, sizeof(payloads), 0) >= 0)
		;
	err(1, "send");
}
