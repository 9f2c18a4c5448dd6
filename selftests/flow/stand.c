// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "selftests/flow/stand.h"

#include <bpf/bpf.h>
#include <err.h>
#include <netinet/in.h>
#include <sched.h>
#include <unistd.h>

#include "loader/lane.h"
#include "loader/ring.h"
#include "loader/table.h"
#include "xroce/inbox.h"

#define DEVICE_ID 9

struct stand stand;

static void open_lane(struct stand_lane *lane, __u16 number)
{
	const struct xr_map_owner owner = { 1000 + number, DEVICE_ID, STAND_SLOT };
	struct xr_error error;
	int ring;

	lane->owner = (struct xr_flow_owner){ owner.cookie, number };
	if (xr_lane_create(&stand.maps, number, &lane->sockets, &error))
		errx(1, "%s", error.text);
	xr_map_write(&stand.maps, XR_MAP_OWNERS, number, &owner);
	ring = xr_ring_install(&stand.maps, XR_MAP_INBOXES, number, XR_INBOX_SIZE);
	if (ring < 0 || xr_bpf_ring_map(&lane->inbox, ring, XR_INBOX_SIZE))
		err(1, "inbox");
	close(ring);
}

void stand_open(void)
{
	const struct xr_hook_config config = { .slot = STAND_SLOT, .device_id = DEVICE_ID };
	const union xr_gid ipv4 = model_address(true, STAND_HOST);
	const union xr_gid ipv6 = model_address(false, STAND_HOST);
	const struct xr_map_device device = { .id = DEVICE_ID, .ipv4 = ipv4.word[3] };
	struct xr_error error;

	if (unshare(CLONE_NEWNET))
		err(1, "unshare");
	if (xr_maps_open(&stand.maps, 0, &error) ||
	    xr_hook_load(&stand.hook, &stand.maps, &config, 0, &error))
		errx(1, "%s", error.text);
	if (xr_map_write(&stand.maps, XR_MAP_DEVICES, STAND_SLOT, &device) ||
	    xr_flows_open(&stand.flows, &stand.maps) ||
	    xr_table_put(&stand.maps, XR_MAP_HOST_IPS, &ipv4, &(__u32){ 0 }) ||
	    xr_table_put(&stand.maps, XR_MAP_HOST_IPS, &ipv6, &(__u32){ 0 }))
		err(1, "maps");
	for (int i = 0; i < STAND_LANES; i++)
		open_lane(&stand.lanes[i], i + 1);
}

__u32 stand_run(int prog_fd, const struct model_frame *frame, int repeat, __u32 *ns)
{
	LIBBPF_OPTS(bpf_test_run_opts, run, .data_in = frame->bytes, .data_size_in = frame->len,
		    .repeat = repeat);

	if (bpf_prog_test_run_opts(prog_fd, &run))
		err(1, "BPF_PROG_TEST_RUN");
	if (ns)
		*ns = run.duration;
	return run.retval;
}

void stand_clear(void)
{
	for (__u32 node = 1; node < XR_FLOW_NODES; node++)
		if (xr_flows_is_rule(&stand.flows, node))
			xr_flows_remove(&stand.flows, node);
}

struct xr_flow_rule stand_udp_rule(uint16_t dport, enum xr_flow_action action)
{
	struct xr_flow_rule rule = { .type = XR_FLOW_NORMAL, .action = action, .qpn = 1024 };

	xr_flow_need_ports(&rule.match, IPPROTO_UDP);
	xr_flow_narrow(&rule.match, XR_FLOW_FIELD(dport), &(__be16){ htons(dport) },
		       &(__be16){ 0xffff });
	return rule;
}

int stand_add(struct xr_flow_rule rule)
{
	static const struct xr_flow_owner nobody = { .by_operator = true };
	struct xr_error error;

	return xr_flows_add(&stand.flows, STAND_SLOT, &rule,
			    rule.action == XR_FLOW_DELIVER ? &stand.lanes[0].owner : &nobody,
			    &error);
}
