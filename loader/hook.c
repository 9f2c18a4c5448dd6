// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "loader/hook.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <string.h>

#include "loader/program.h"
#include "loader/veth.h"
#include "tc.skel.h"
#include "xdp.skel.h"

static struct bpf_object *open_object(enum xr_xdp_mode mode)
{
	LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "hook");
	size_t size;
	const void *elf = mode == XR_XDP_TC ? tc_bpf__elf_bytes(&size) : xdp_bpf__elf_bytes(&size);

	return bpf_object__open_mem(elf, size, &options);
}

static struct bpf_map *map_of(const struct xr_hook *hook, const char *name)
{
	return bpf_object__find_map_by_name(hook->object, name);
}

static int load(struct xr_hook *hook, const struct xr_maps *maps, __u32 heir_of)
{
	int status = bpf_map__set_initial_value(map_of(hook, XR_HOOK_CONFIG_SECTION), &hook->config,
						sizeof(hook->config));

	for (int i = 0; !status && i < XR_MAP_DECLARED; i++)
		status = bpf_map__reuse_fd(map_of(hook, xr_map_name(i)), maps->fds[i]);
	if (!status && heir_of && hook->config.mode != XR_XDP_TC)
		status = xr_program_lend_map(heir_of, map_of(hook, "xr_queues")) ?:
				 xr_program_lend_map(heir_of, map_of(hook, "xr_slaves"));
	if (!status)
		status = bpf_object__load(hook->object);
	if (status)
		return status;

	hook->prog_fd = bpf_program__fd(bpf_object__next_program(hook->object, NULL));
	hook->queues_fd = bpf_object__find_map_fd_by_name(hook->object, "xr_queues");
	hook->slaves_fd = bpf_object__find_map_fd_by_name(hook->object, "xr_slaves");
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

	*hook = (struct xr_hook){ .config = *config };
	hook->config.version = XR_MAPS_VERSION;
	if (config->ingress != XR_INGRESS_PLAIN)
		hook->config.veth = xr_veth_layout();
	hook->object = open_object(config->mode);
	status = hook->object ? load(hook, maps, heir_of) : -errno;
	if (!status)
		return 0;
	xr_hook_close(hook);
	return xr_program_load_failed(error, status);
}

bool xr_hook_is_copy_of(const struct xr_hook *hook, __u32 prog_id)
{
	struct xr_program ours, other;

	return !xr_program_inspect(hook->prog_id, &ours) && !xr_program_inspect(prog_id, &other) &&
	       !memcmp(ours.tag, other.tag, sizeof(ours.tag)) &&
	       !memcmp(&ours.config, &other.config, sizeof(ours.config));
}

void xr_hook_close(struct xr_hook *hook)
{
	bpf_object__close(hook->object);
	*hook = (struct xr_hook){ .prog_fd = -1, .queues_fd = -1, .slaves_fd = -1 };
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
