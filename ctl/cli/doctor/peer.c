// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The path to a peer: whether RoCE gets there, how soon, and at what size. */
#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "ctl/cli/doctor/doctor.h"
#include "ctl/cli/doctor/probe.h"
#include "ctl/net/address.h"
#include "ctl/net/quote.h"

#define SMALL_PACKET 64
#define TIMED_ECHOES 5
#define TRIES 2

struct path {
	const char *peer;
	struct roce_result roce;
	struct xr_link_info link;
	struct echo echo;
	uint64_t round_trip_ns;
};

static union probe_address address_of(const union xr_gid *gid, unsigned int scope)
{
	union probe_address address = {};

	if (xr_gid_is_ipv4(gid)) {
		address.ipv4 = (struct sockaddr_in){ AF_INET, .sin_addr = { gid->word[3] } };
	} else {
		address.ipv6 = (struct sockaddr_in6){ AF_INET6, .sin6_scope_id = scope };
		memcpy(&address.ipv6.sin6_addr, gid, sizeof(*gid));
	}
	return address;
}

/* Returns whether there is a path to measure. */
static bool judge_roce(struct doctor *doctor, const struct path *path)
{
	const struct roce_result *roce = &path->roce;

	switch (roce->outcome) {
	case ROCE_NO_LIBRARY:
		doctor_find(doctor, DOCTOR_BROKEN, "xroce's librdmacm does not load");
		doctor_fix(doctor, "build or install xroce again");
		return false;
	case ROCE_NO_PATH:
		doctor_find(doctor, DOCTOR_BROKEN, "no device has a way to %s: %s", path->peer,
			    strerror(-roce->err));
		doctor_fix(
			doctor,
			"check that the peer is up, and that \"ip route get %s\" names a device's netdev",
			path->peer);
		return false;
	case ROCE_SILENT:
		doctor_find(doctor, DOCTOR_BROKEN, "%s does not answer RoCEv2", path->peer);
		doctor_fix(doctor,
			   "run \"rdmactl doctor\" there, and let UDP port %d pass both ways",
			   XR_UDP_PORT);
		return true;
	default:
		doctor_find(doctor, DOCTOR_OK, "%s answers RoCEv2 by %s, in %.2f ms", path->peer,
			    roce->device, (double)roce->round_trip_ns / XR_MSEC);
		return true;
	}
}

static uint64_t best_round_trip(struct echo *echo)
{
	uint64_t best = 0;

	for (int i = 0; i < (best ? TIMED_ECHOES : TRIES); i++) {
		uint64_t time = echo_exchange(echo, SMALL_PACKET, XR_SEC);

		if (time && (!best || time < best))
			best = time;
	}
	return best;
}

static bool passes(struct path *path, unsigned int size)
{
	for (int i = 0; i < TRIES; i++)
		if (echo_exchange(&path->echo, size, 4 * path->round_trip_ns + 50 * XR_MSEC))
			return true;
	return false;
}

static unsigned int largest_size(struct path *path, unsigned int most)
{
	unsigned int good = SMALL_PACKET, bad = most + 1;

	for (unsigned int size = most; bad - good > 1; size = (good + bad) / 2) {
		if (passes(path, size))
			good = size;
		else
			bad = size;
	}
	return good;
}

/* The connection manager goes by the route's MTU, and other programs by the port's. */
static void judge_size(struct doctor *doctor, struct path *path)
{
	const struct xr_device_info *device = &path->link.device;
	unsigned int most = MIN(device->link_mtu, XR_IP_MTU_MAX);
	unsigned int size = largest_size(path, most);
	bool fits = size >= path->roce.path_mtu + XR_MTU_OVERHEAD;

	doctor->check = "size";
	if (size == most) {
		doctor_find(doctor, DOCTOR_OK, "packets of %u bytes pass", size);
		return;
	}
	doctor_find(
		doctor, fits ? DOCTOR_ADVICE : DOCTOR_BROKEN,
		"packets of %u bytes pass, but %s sends up to %u, and connections use a path MTU of %u",
		size, device->netdev, most, path->roce.path_mtu);
	doctor_fix(doctor,
		   "raise the MTU of the peer and all between, or: ip link set dev %s mtu %u",
		   xr_quote(device->netdev).text, size);
}

static void measure(struct doctor *doctor, struct path *path, const union probe_address *peer)
{
	int err = echo_open(&path->echo, &path->roce.source, peer);

	doctor->check = "round-trip";
	if (err) {
		doctor_find(doctor, DOCTOR_ADVICE,
			    "time and size are not measured: cannot ping: %s", strerror(-err));
		doctor_fix(doctor,
			   "run this as root, or add your group to net.ipv4.ping_group_range");
		return;
	}
	path->round_trip_ns = best_round_trip(&path->echo);
	if (path->round_trip_ns) {
		doctor_find(doctor, DOCTOR_OK, "%.3f ms by ICMP",
			    (double)path->round_trip_ns / XR_MSEC);
		judge_size(doctor, path);
	} else {
		doctor_find(doctor, DOCTOR_ADVICE,
			    "time and size are not measured: %s does not answer pings", path->peer);
		doctor_fix(doctor, "let ICMP echo pass both ways");
	}
	close(path->echo.fd);
}

void doctor_check_peer(struct doctor *doctor, const union xr_gid *peer, unsigned int scope)
{
	union probe_address address = address_of(peer, scope);
	struct path path = { .peer = xr_gid_text(peer) };
	char library[PATH_MAX];

	doctor->check = "peer";
	if (!cli_locate(doctor->cli, "../lib/xroce/librdmacm.so.1", library))
		path.roce = roce_probe(library, &address);
	if (!judge_roce(doctor, &path))
		return;
	if (cli_find_link(doctor->cli, path.roce.device, &path.link))
		doctor->broken++;
	else
		measure(doctor, &path, &address);
}
