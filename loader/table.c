// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "loader/table.h"

#include <bpf/bpf.h>

struct key {
	__u64 words[XR_TABLE_KEY_MAX / sizeof(__u64)];
};

int xr_table_put(const struct xr_maps *maps, enum xr_map map, const void *key, const void *value)
{
	return bpf_map_update_elem(maps->fds[map], key, value, BPF_ANY);
}

void xr_table_delete(const struct xr_maps *maps, enum xr_map map, const void *key)
{
	bpf_map_delete_elem(maps->fds[map], key);
}

void xr_table_filter(const struct xr_maps *maps, enum xr_map map,
		     bool (*visit)(const void *key, const void *value, void *arg), void *arg)
{
	__u64 value[XR_TABLE_VALUE_MAX / sizeof(__u64)];
	int fd = maps->fds[map];
	struct key key, next = {};
	bool more = !bpf_map_get_next_key(fd, NULL, &next);

	/* A walk that goes on from a deleted key starts over, so stay one key ahead. */
	while (more) {
		key = next;
		more = !bpf_map_get_next_key(fd, &key, &next);
		if (!bpf_map_lookup_elem(fd, &key, value) && !visit(&key, value, arg))
			bpf_map_delete_elem(fd, &key);
	}
}
