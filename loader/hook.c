// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "loader/hook.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>

#include "hook.skel.h"
#include "loader/program.h"
#include "loader/veth.h"

static int load(struct xr_hook *hook, const struct xr_maps *maps, __u32 heir_of)
{
	struct hook_bpf *skeleton = hook->skeleton;
	int status = 0;

	skeleton->rodata->config = hook->config;
	for (int i = 0; !status && i < XR_MAP_DECLARED; i++)
		status = bpf_map__reuse_fd(
			bpf_object__find_map_by_name(skeleton->obj, xr_map_name(i)), maps->fds[i]);
	if (!status && heir_of)
		status = xr_program_lend_map(heir_of, skeleton->maps.xr_queues) ?:
				 xr_program_lend_map(heir_of, skeleton->maps.xr_slaves);
	if (!status)
		status = hook_bpf__load(skeleton);
	if (status)
		return status;

	hook->prog_fd = bpf_program__fd(skeleton->progs.xroce_hook);
	hook->queues_fd = bpf_map__fd(skeleton->maps.xr_queues);
	hook->slaves_fd = bpf_map__fd(skeleton->maps.xr_slaves);
	hook->prog_id = xr_program_id(hook->prog_fd);

	/* The next daemon finds the maps through the program, even those that it never reads. */
	for (int i = 0; !status && i < XR_MAP_COUNT; i++)
		status = bpf_prog_bind_map(hook->prog_fd, maps->fds[i], NULL);
	return status;
}

int xr_hook_load(struct xr_hook *hook, const struct xr_maps *maps,
		 const struct xr_hook_config *config, __u32 heir_of, struct xr_error *error)
{
	int status;

	*hook = (struct xr_hook){ .config = *config, .skeleton = hook_bpf__open() };
	hook->config.version = XR_MAPS_VERSION;
	hook->config.veth = xr_veth_layout();
	status = hook->skeleton ? load(hook, maps, heir_of) : -errno;
	if (!status)
		return 0;
	xr_hook_close(hook);
	return xr_program_load_failed(error, status);
}

void xr_hook_close(struct xr_hook *hook)
{
	hook_bpf__destroy(hook->skeleton);
	hook->skeleton = NULL;
}

int xr_hook_attach(struct xr_hook *hook, struct xr_netlink *netlink, __u32 ifindex,
		   enum xr_xdp_mode mode, __u32 replace)
{
	hook->ifindex = ifindex;
	hook->mode = mode;
	return xr_program_swap(netlink, ifindex, mode, replace, hook->prog_fd);
}

void xr_hook_stand_for(struct xr_hook *hook, __u32 ifindex, enum xr_xdp_mode mode, __u32 prog_id)
{
	hook->ifindex = ifindex;
	hook->mode = mode;
	hook->prog_id = prog_id;
}

int xr_hook_detach(const struct xr_hook *hook, struct xr_netlink *netlink)
{
	return xr_program_swap(netlink, hook->ifindex, hook->mode, hook->prog_id, -1);
}

int xr_hook_set_socket(const struct xr_hook *hook, __u32 queue, int fd)
{
	return bpf_map_update_elem(hook->queues_fd, &queue, &fd, BPF_ANY);
}

void xr_hook_clear_sockets(const struct xr_hook *hook)
{
	for (__u32 queue = 0; queue < XR_SOCKETS_MAX; queue++)
		bpf_map_delete_elem(hook->queues_fd, &queue);
}

int xr_hook_open_exit(const struct xr_hook *hook, const struct xr_maps *maps, __u32 lane)
{
	const struct bpf_devmap_val exit = {
		.ifindex = hook->ifindex,
		.bpf_prog.fd = bpf_program__fd(hook->skeleton->progs.xroce_exit),
	};
	int status = xr_map_write(maps, XR_MAP_EXITS, lane, &exit);

	if (status)
		return status;
	status = fcntl(bpf_map__fd(hook->skeleton->maps.xr_receipts), F_DUPFD_CLOEXEC, 0);
	return status < 0 ? -errno : status;
}
