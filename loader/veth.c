// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "loader/veth.h"

#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <string.h>

#include "loader/netlink.h"

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"
#define MODULE_BTF "/sys/kernel/btf/veth"

/* In bytes, looking into anonymous members too. Negative if there is no such member. */
/* NOLINTNEXTLINE(misc-no-recursion): as deep as the kernel's structure */
static int member_offset(const struct btf *btf, int type_id, const char *name)
{
	const struct btf_type *type = type_id > 0 ? btf__type_by_id(btf, type_id) : NULL;

	for (__u32 i = 0; type && btf_is_composite(type) && i < btf_vlen(type); i++) {
		const struct btf_member *member = btf_members(type) + i;
		int offset = -1;

		if (!member->name_off)
			offset = member_offset(btf, (int)member->type, name);
		else if (!strcmp(btf__name_by_offset(btf, member->name_off), name))
			offset = 0;
		if (offset >= 0)
			return offset + (int)btf_member_bit_offset(type, i) / 8;
	}
	return -1;
}

static int field_offset(const struct btf *btf, const char *structure, const char *name)
{
	if (!btf)
		return -1;
	return member_offset(btf, btf__find_by_name_kind(btf, structure, BTF_KIND_STRUCT), name);
}

/* The kernel loads the driver before it finds that no veth can have this MTU. */
static void load_module(void)
{
	union xr_netlink_request request;
	struct xr_netlink netlink;
	struct nlattr *linkinfo;

	if (xr_netlink_open(&netlink))
		return;
	xr_netlink_start(&request, RTM_NEWLINK, NLM_F_CREATE, sizeof(struct ifinfomsg));
	mnl_attr_put_u32(&request.nlh, IFLA_MTU, 1);
	linkinfo = mnl_attr_nest_start(&request.nlh, IFLA_LINKINFO);
	mnl_attr_put_strz(&request.nlh, IFLA_INFO_KIND, "veth");
	mnl_attr_nest_end(&request.nlh, linkinfo);
	xr_netlink_talk(&netlink, &request, NULL, NULL);
	xr_netlink_close(&netlink);
}

static int skb_offset(struct btf *kernel)
{
	int offset = field_offset(kernel, "veth_xdp_buff", "skb");
	struct btf *module;

	if (offset >= 0 || !kernel)
		return offset;
	load_module();
	module = btf__parse_raw_split(MODULE_BTF, kernel);
	offset = field_offset(module, "veth_xdp_buff", "skb");
	btf__free(module);
	return offset;
}

static struct xr_veth_layout look_up(void)
{
	struct btf *kernel;
	int skb, tag;

	if (libbpf_probe_bpf_helper(BPF_PROG_TYPE_XDP, BPF_FUNC_probe_read_kernel, NULL) <= 0)
		return (struct xr_veth_layout){};
	kernel = btf__parse_raw(KERNEL_BTF);
	skb = skb_offset(kernel);
	tag = field_offset(kernel, "sk_buff", "vlan_all");
	btf__free(kernel);
	return skb > 0 && tag > 0 ? (struct xr_veth_layout){ skb, tag } : (struct xr_veth_layout){};
}

struct xr_veth_layout xr_veth_layout(void)
{
	static struct xr_veth_layout layout;
	static bool known;

	if (!known)
		layout = look_up();
	known = true;
	return layout;
}
