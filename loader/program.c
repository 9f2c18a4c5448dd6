// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "loader/program.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <fnmatch.h>
#include <linux/if_link.h>
#include <string.h>
#include <unistd.h>

#define PROGRAM_MAPS_MAX 64 /* the verifier's limit */

static int get_info(__u32 id, struct bpf_prog_info *info)
{
	__u32 len = sizeof(*info);
	int fd = bpf_prog_get_fd_by_id(id);
	int status;

	if (fd < 0)
		return fd;
	status = bpf_obj_get_info_by_fd(fd, info, &len);
	close(fd);
	return status;
}

/* A descriptor for the program's map whose name matches a pattern. */
static int open_map(__u32 id, const char *pattern, struct bpf_map_info *map)
{
	__u32 ids[PROGRAM_MAPS_MAX];
	struct bpf_prog_info info = { .nr_map_ids = ARRAY_SIZE(ids), .map_ids = (uintptr_t)ids };
	int status = get_info(id, &info);

	*map = (struct bpf_map_info){};
	for (__u32 i = 0; !status && i < info.nr_map_ids && i < ARRAY_SIZE(ids); i++) {
		__u32 len = sizeof(*map);
		int fd = bpf_map_get_fd_by_id(ids[i]);

		if (fd < 0)
			return fd;
		*map = (struct bpf_map_info){};
		status = bpf_obj_get_info_by_fd(fd, map, &len);
		if (!status && !fnmatch(pattern, map->name, 0))
			return fd;
		close(fd);
	}
	return status ? status : -ENOENT;
}

/* One element of one of the program's arrays. -EPROTO if it is not of the expected size. */
static int read_map(__u32 id, const char *pattern, __u32 index, void *value, size_t size,
		    __u32 *map_id)
{
	struct bpf_map_info map;
	int fd = open_map(id, pattern, &map);
	int status = -EPROTO;

	if (fd < 0)
		return fd;
	if (map.type == BPF_MAP_TYPE_ARRAY && map.value_size == size)
		status = bpf_map_lookup_elem(fd, &index, value);
	*map_id = map.id;
	close(fd);
	return status;
}

int xr_program_read(__u32 id, const char *pattern, __u32 index, void *value, size_t size)
{
	__u32 map_id;

	return read_map(id, pattern, index, value, size, &map_id);
}

static int inspect_hook(__u32 id, struct xr_program *program)
{
	struct xr_hook_config *config = &program->config;
	struct xr_map_link link = {};
	int status =
		read_map(id, XR_HOOK_CONFIG_SECTION, 0, config, sizeof(*config), &program->maps_id);

	if (!status && config->version != XR_MAPS_VERSION)
		status = -EPROTO;
	if (!status)
		status = read_map(id, "xr_links", config->slot, &link, sizeof(link),
				  &program->maps_id);
	if (status == -EPROTO || status == -ENOENT) {
		program->kind = XR_PROGRAM_MARKER;
		program->other_version = true;
		return 0;
	}
	program->kind = XR_PROGRAM_HOOK;
	program->netns_cookie = link.id == config->device_id ? link.netns_cookie : 0;
	return status;
}

int xr_program_inspect(__u32 id, struct xr_program *program)
{
	struct bpf_prog_info info = {};
	int status = get_info(id, &info);

	*program = (struct xr_program){ .kind = XR_PROGRAM_FOREIGN, .uid = info.created_by_uid };
	if (status)
		return status;
	memcpy(program->name, info.name, sizeof(program->name));
	memcpy(program->tag, info.tag, sizeof(program->tag));
	if (!strcmp(info.name, "xroce_hook"))
		return inspect_hook(id, program);
	if (!fnmatch("xroce_marker*", info.name, 0))
		program->kind = XR_PROGRAM_MARKER;
	return 0;
}

int xr_program_open_map(__u32 id, const char *name)
{
	struct bpf_map_info info;

	return open_map(id, name, &info);
}

int xr_program_lend_map(__u32 id, struct bpf_map *map)
{
	struct bpf_map_info info;
	int fd = open_map(id, bpf_map__name(map), &info);
	int status = -EPROTO;

	if (fd < 0)
		return fd;
	if (info.type == bpf_map__type(map) && info.key_size == bpf_map__key_size(map) &&
	    info.value_size == bpf_map__value_size(map) &&
	    info.max_entries == bpf_map__max_entries(map))
		status = bpf_map__reuse_fd(map, fd);
	close(fd);
	return status;
}

__u32 xr_program_id(int fd)
{
	struct bpf_prog_info info = {};
	__u32 len = sizeof(info);

	return bpf_obj_get_info_by_fd(fd, &info, &len) ? 0 : info.id;
}

/* Not bpf_xdp_attach(), which keeps the driver's reason for a refusal to itself. */
static int set_program(struct xr_netlink *netlink, __u32 ifindex, enum xr_xdp_mode mode,
		       int expected_fd, int fd)
{
	__u32 flags = mode == XR_XDP_GENERIC ? XDP_FLAGS_SKB_MODE : XDP_FLAGS_DRV_MODE;
	union xr_netlink_request request;
	struct ifinfomsg *link = xr_netlink_start(&request, RTM_SETLINK, 0, sizeof(*link));
	struct nlattr *xdp = mnl_attr_nest_start(&request.nlh, IFLA_XDP);

	link->ifi_index = (int)ifindex;
	mnl_attr_put_u32(&request.nlh, IFLA_XDP_FD, fd);
	if (expected_fd >= 0)
		mnl_attr_put_u32(&request.nlh, IFLA_XDP_EXPECTED_FD, expected_fd);
	flags |= expected_fd >= 0 ? XDP_FLAGS_REPLACE : XDP_FLAGS_UPDATE_IF_NOEXIST;
	mnl_attr_put_u32(&request.nlh, IFLA_XDP_FLAGS, flags);
	mnl_attr_nest_end(&request.nlh, xdp);
	return xr_netlink_talk(netlink, &request, NULL, NULL);
}

int xr_program_swap(struct xr_netlink *netlink, __u32 ifindex, enum xr_xdp_mode mode, __u32 old_id,
		    int fd)
{
	int old_fd, status;

	if (!old_id)
		return set_program(netlink, ifindex, mode, -1, fd);
	old_fd = bpf_prog_get_fd_by_id(old_id);
	if (old_fd < 0)
		return xr_netlink_fail(netlink, old_fd);
	status = set_program(netlink, ifindex, mode, old_fd, fd);
	close(old_fd);
	return status;
}

int xr_program_load_failed(struct xr_error *error, int status)
{
	const char *fix = "";

	if (status == -EPERM)
		fix = "; xroced needs root's capabilities in the initial user namespace";
	else if (status == -EINVAL || status == -ENOSYS)
		fix = "; xroce needs Linux 6.1 or later with CONFIG_BPF_SYSCALL";
	return xr_fail(error, status, "cannot load the BPF programs: %m%s", fix);
}
