// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <bpf/libbpf.h>
#include <errno.h>
#include <fnmatch.h>
#include <linux/pkt_cls.h>
#include <string.h>

#include "loader/tc.h"

#define FILTER_HANDLE 0x4791

struct filters {
	unsigned int count;
	__u32 free_priority; /* the lowest */
	__u32 priority;	     /* of ours, or 0 */
	__u32 prog_id;	     /* likewise */
};

/* The filters of a chain come in order of priority. */
static int note_filter(const struct nlmsghdr *nlh, void *data)
{
	const struct nlattr *attrs[TCA_MAX + 1], *bpf[TCA_BPF_MAX + 1];
	const struct tcmsg *filter = mnl_nlmsg_get_payload(nlh);
	const __u32 priority = TC_H_MAJ(filter->tcm_info) >> 16;
	struct filters *filters = data;

	filters->count++;
	xr_netlink_parse(nlh, sizeof(*filter), attrs, TCA_MAX);
	if (xr_netlink_u32(attrs[TCA_CHAIN]))
		return 0;
	filters->free_priority += priority == filters->free_priority;
	if (filter->tcm_handle != FILTER_HANDLE ||
	    strcmp(mnl_attr_get_str(attrs[TCA_KIND]), "bpf") != 0)
		return 0;
	xr_netlink_parse_nest(attrs[TCA_OPTIONS], bpf, TCA_BPF_MAX);
	if (bpf[TCA_BPF_NAME] && !fnmatch("xroce_hook*", mnl_attr_get_str(bpf[TCA_BPF_NAME]), 0)) {
		filters->priority = priority;
		filters->prog_id = xr_netlink_u32(bpf[TCA_BPF_ID]);
	}
	return 0;
}

/* side is TC_H_MIN_INGRESS or TC_H_MIN_EGRESS. A kernel without tc has no filters. */
static int list_filters(struct xr_netlink *netlink, __u32 ifindex, __u32 side,
			struct filters *filters)
{
	union xr_netlink_request request;
	struct tcmsg *where =
		xr_netlink_start(&request, RTM_GETTFILTER, NLM_F_DUMP, sizeof(*where));
	int status;

	where->tcm_ifindex = (int)ifindex;
	where->tcm_parent = TC_H_MAKE(TC_H_CLSACT, side);
	*filters = (struct filters){ .free_priority = 1 };
	status = xr_netlink_talk(netlink, &request, note_filter, filters);
	return status == -EOPNOTSUPP ? 0 : status;
}

static struct bpf_tc_hook hook_at(__u32 ifindex, enum bpf_tc_attach_point point)
{
	LIBBPF_OPTS(bpf_tc_hook, hook, .ifindex = (int)ifindex, .attach_point = point);

	return hook;
}

/* libbpf logs the kernel's words for a qdisc that exists, which is no fault. */
int xr_clsact_add_qdisc(__u32 ifindex)
{
	struct bpf_tc_hook hook = hook_at(ifindex, BPF_TC_INGRESS);
	libbpf_print_fn_t print = libbpf_set_print(NULL);
	int status = bpf_tc_hook_create(&hook);

	libbpf_set_print(print);
	return status;
}

void xr_clsact_remove_qdisc(struct xr_netlink *netlink, __u32 ifindex)
{
	struct bpf_tc_hook hook = hook_at(ifindex, BPF_TC_INGRESS | BPF_TC_EGRESS);
	libbpf_print_fn_t print = libbpf_set_print(NULL);
	struct filters in, out;

	if (!list_filters(netlink, ifindex, TC_H_MIN_INGRESS, &in) && !in.count &&
	    !list_filters(netlink, ifindex, TC_H_MIN_EGRESS, &out) && !out.count)
		bpf_tc_hook_destroy(&hook);
	libbpf_set_print(print);
}

static int find(struct xr_netlink *netlink, __u32 ifindex, __u32 *prog_id)
{
	struct filters filters;
	const int status = list_filters(netlink, ifindex, TC_H_MIN_INGRESS, &filters);

	*prog_id = filters.prog_id;
	return status;
}

/* A filter goes by its priority and handle, not by its program. */
static int swap(struct xr_netlink *netlink, __u32 ifindex, __u32 old_id, int fd)
{
	LIBBPF_OPTS(bpf_tc_opts, options, .handle = FILTER_HANDLE);
	struct bpf_tc_hook hook = hook_at(ifindex, BPF_TC_INGRESS);
	struct filters filters;
	int status = list_filters(netlink, ifindex, TC_H_MIN_INGRESS, &filters);

	options.priority = filters.priority ?: filters.free_priority;
	if (!status && fd >= 0) {
		options.prog_fd = fd;
		options.flags = BPF_TC_F_REPLACE;
		status = bpf_tc_attach(&hook, &options);
	} else if (!status && filters.priority) {
		status = bpf_tc_detach(&hook, &options);
	}
	return xr_netlink_fail(netlink, status);
}

const struct xr_tc xr_clsact = { find, swap, .is_filter = true };
