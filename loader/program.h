/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Programs that are in the kernel already: whose they are, and what they hold. */
#ifndef XR_LOADER_PROGRAM_H
#define XR_LOADER_PROGRAM_H

#include <linux/bpf.h>

#include "loader/error.h"
#include "loader/netlink.h"
#include "xroce/ctl_admin.h"
#include "xroce/maps.h"

struct bpf_map;

enum xr_program_kind {
	XR_PROGRAM_FOREIGN,
	XR_PROGRAM_MARKER, /* from "ip link", or a daemon's whose maps are of another version */
	XR_PROGRAM_HOOK,
};

struct xr_program {
	enum xr_program_kind kind;
	char name[16];
	__u8 tag[BPF_TAG_SIZE]; /* a hash of its instructions */
	__u32 uid;		/* who loaded it */

	bool other_version; /* a marker that is a daemon's */

	/* Of a hook only. */
	struct xr_hook_config config;
	__u32 maps_id;	    /* the same for all hooks that share their maps */
	__u64 netns_cookie; /* where its device is; 0 if that is gone */
};

/* Needs CAP_SYS_ADMIN, like all that goes by a program's id. */
int xr_program_inspect(__u32 id, struct xr_program *program);

/* A descriptor for that program's map of this name, or a negative errno. */
int xr_program_open_map(__u32 id, const char *name);

/* An element of the program's array whose name matches. -EPROTO if it is not of that size. */
int xr_program_read(__u32 id, const char *pattern, __u32 index, void *value, size_t size);

/* Have an object that is yet to be loaded use that program's map of the same name. */
int xr_program_lend_map(__u32 id, struct bpf_map *map);

/* The id of the program behind a descriptor, or 0. */
__u32 xr_program_id(int fd);

/*
 * Under XDP: attach fd, or detach if it is -1, only if the program with old_id (or with 0, none) is
 * there.
 */
int xr_program_swap(struct xr_netlink *netlink, __u32 ifindex, enum xr_xdp_mode mode, __u32 old_id,
		    int fd);

/* Say why one of our own programs did not load, and return status. */
int xr_program_load_failed(struct xr_error *error, int status);

#endif
