/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Each test runs in a fresh network namespace with a real xroced, and a device on the veth "eth0",
 * whose other end is in a second fresh namespace. The host is 192.0.2.1 and 2001:db8::1, the peer
 * 192.0.2.2 and 2001:db8::2.
 */
#ifndef XR_SELFTESTS_RIG_H
#define XR_SELFTESTS_RIG_H

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>
#include <sys/types.h>

#include "engine/client/control.h"
#include "xroce/ctl_admin.h"

#include <cmocka.h>

#define HOST4 "192.0.2.1"
#define HOST6 "2001:db8::1"
#define PEER4 "192.0.2.2"
#define PEER6 "2001:db8::2"
#define SECOND4 "198.51.100.1"
#define PEER_MAC "\x02\0\0\0\0\x02"
#define NOBODY 65534
#define PATIENCE_MS (10000 * rig.patience)

extern struct rig {
	pid_t daemon;
	struct xr_ctl admin;
	__u32 device;
	enum xr_xdp_mode hook;	 /* what link_add() asks for */
	char peer_netns[32];	 /* as a path */
	unsigned int mtu;	 /* 9000, or the most that this kernel's AF_XDP can carry */
	bool veth_feeds_sockets; /* under native XDP, which needs Linux 6.3 */
	int patience;		 /* $XROCE_PATIENCE, or 1 */
	int *countdown;		 /* see scarce.h */
} rig;

void rig_register(const char *name, CMUnitTestFunction test, CMFixtureFunction setup,
		  enum xr_xdp_mode hook);
int rig_setup(void **state);
int rig_setup_bare(void **state);

/*
 * A bare test starts with the namespaces and the daemon, but no netdev and no device. A test runs
 * under native XDP, and a hook test once more under tc, with "_under_tc" after its name.
 */
#define RIG_TEST(name) RIG_TEST_FROM(name, rig_setup, false)
#define RIG_BARE_TEST(name) RIG_TEST_FROM(name, rig_setup_bare, false)
#define RIG_HOOK_TEST(name) RIG_TEST_FROM(name, rig_setup, true)
#define RIG_HOOK_BARE_TEST(name) RIG_TEST_FROM(name, rig_setup_bare, true)

#define RIG_TEST_FROM(name, setup, both)                                         \
	static void name(void **state);                                          \
	static void __attribute__((constructor)) register_##name(void)           \
	{                                                                        \
		rig_register(#name, name, setup, XR_XDP_NATIVE);                 \
		if (both)                                                        \
			rig_register(#name "_under_tc", name, setup, XR_XDP_TC); \
	}                                                                        \
	static void name(void **state)

/* Give a bare test what others start with, on a veth with so many queues. */
void rig_connect(int queues);

/* Wait for a condition, with a deadline. */
#define eventually(condition) for (int tries_ = 0; !(condition); rig_pause(tries_++, #condition))
void rig_pause(int tries, const char *condition);

/* Shell commands, which must succeed unless they are only tried. */
bool host_try(const char *format, ...) __attribute__((format(printf, 1, 2)));
#define host_run(...) assert_true(host_try(__VA_ARGS__))
void peer_run(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Start a shell command in the background. It dies with the test program. */
pid_t rig_spawn(bool on_peer, const char *command);

/* A UDP socket of the peer's, for IPv4 and IPv6. */
int peer_socket(void);

/* One that the rig does not wait for, or stop. */
pid_t daemon_spawn(void);

void daemon_start(void);
void daemon_kill(void);
/* What is sent between these two is all there when the daemon next looks. */
void daemon_pause(void);
void daemon_resume(void);

/* How many it has whose link in /proc matches a pattern. */
int daemon_descriptors(const char *pattern);

/* Have it look at the netdevs again. */
void daemon_catch_up(void);

/* These return the daemon's status, and leave its words in rig.admin.error. */
int link_add(const char *name, const char *netdev, __u32 *id);
int link_del(const char *name);

/* "second", on the veth "eth1", which is down and has the address SECOND4. Its peer is "eth2". */
void second_device_add(__u32 *id);

/* Detach the device's program as an administrator would, without the daemon. */
void hook_remove(const char *netdev);

struct xr_link_info link_show(void);
__u64 counter(const char *name);
union xr_gid gid_of(const char *address);

#define assert_says(ctl, words) \
	assert_string_equal(strstr((ctl).error, words) ? (words) : (ctl).error, words)

#endif
