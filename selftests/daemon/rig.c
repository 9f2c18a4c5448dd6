// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "selftests/daemon/rig.h"

#include <arpa/inet.h>
#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <libgen.h>
#include <limits.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "selftests/daemon/client.h"
#include "selftests/daemon/scarce.h"

#define PAUSE_MS 5

struct rig rig;

static struct CMUnitTest tests[256];
static size_t test_count;
static char daemon_path[PATH_MAX];
static int host_netns, peer_netns, log_fd;

static int teardown(void **state);

void rig_register(const char *name, CMUnitTestFunction test, CMFixtureFunction setup,
		  enum xr_xdp_mode hook)
{
	static enum xr_xdp_mode hooks[ARRAY_SIZE(tests)];

	if (test_count == ARRAY_SIZE(tests))
		abort();
	hooks[test_count] = hook;
	tests[test_count] = (struct CMUnitTest){ name, test, setup, teardown, &hooks[test_count] };
	test_count++;
}

void rig_pause(int tries, const char *condition)
{
	if (tries > PATIENCE_MS / PAUSE_MS)
		fail_msg("never true: %s", condition);
	poll(NULL, 0, PAUSE_MS);
}

static void enter(int netns)
{
	if (setns(netns, CLONE_NEWNET))
		abort();
}

pid_t rig_spawn(bool on_peer, const char *command)
{
	pid_t pid = fork();

	assert_return_code(pid, errno);
	if (pid)
		return pid;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (on_peer)
		enter(peer_netns);
	execlp("sh", "sh", "-ec", command, NULL);
	_exit(EXIT_FAILURE);
}

static bool __attribute__((format(printf, 2, 0)))
run(bool on_peer, const char *format, va_list args)
{
	char command[2048];
	int status;

	assert_in_range(vsnprintf(command, sizeof(command), format, args), 0, sizeof(command) - 1);
	return waitpid(rig_spawn(on_peer, command), &status, 0) > 0 && !status;
}

bool host_try(const char *format, ...)
{
	bool succeeded;
	va_list args;

	va_start(args, format);
	succeeded = run(false, format, args);
	va_end(args);
	return succeeded;
}

void peer_run(const char *format, ...)
{
	bool succeeded;
	va_list args;

	va_start(args, format);
	succeeded = run(true, format, args);
	va_end(args);
	assert_true(succeeded);
}

int peer_socket(void)
{
	int fd;

	enter(peer_netns);
	fd = socket(AF_INET6, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	enter(host_netns);
	assert_return_code(fd, errno);
	return fd;
}

static int enter_new_netns(void)
{
	if (unshare(CLONE_NEWNET))
		abort();
	host_run("echo 0 >/proc/sys/net/ipv6/conf/default/accept_dad");
	return open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC);
}

pid_t daemon_spawn(void)
{
	pid_t pid = fork();

	assert_return_code(pid, errno);
	if (pid)
		return pid;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	dup2(log_fd, STDERR_FILENO);
	execl(daemon_path, "xroced", NULL);
	_exit(EXIT_FAILURE);
}

void daemon_start(void)
{
	rig.daemon = daemon_spawn();
	eventually(!xr_ctl_connect(&rig.admin));
}

static int daemon_signal(int signal)
{
	int status = -1;

	xr_ctl_close(&rig.admin);
	if (rig.daemon > 0 && !kill(rig.daemon, signal))
		waitpid(rig.daemon, &status, 0);
	rig.daemon = 0;
	return status;
}

void daemon_kill(void)
{
	assert_int_equal(daemon_signal(SIGKILL), SIGKILL);
}

void daemon_pause(void)
{
	assert_int_equal(kill(rig.daemon, SIGSTOP), 0);
	assert_int_equal(waitpid(rig.daemon, NULL, WUNTRACED), rig.daemon);
}

void daemon_resume(void)
{
	assert_int_equal(kill(rig.daemon, SIGCONT), 0);
}

int daemon_descriptors(const char *pattern)
{
	const struct dirent *entry;
	char path[32];
	int count = 0;
	DIR *fds;

	snprintf(path, sizeof(path), "/proc/%d/fd", rig.daemon);
	fds = opendir(path);
	assert_non_null(fds);
	while ((entry = readdir(fds))) {
		char target[64] = {};

		count += readlinkat(dirfd(fds), entry->d_name, target, sizeof(target) - 1) > 0 &&
			 !fnmatch(pattern, target, 0);
	}
	closedir(fds);
	return count;
}

int link_add(const char *name, const char *netdev, __u32 *id)
{
	struct xr_link_request request = { .xdp_mode = rig.hook };
	struct xr_link_info link = {};
	int status;

	snprintf(request.name, sizeof(request.name), "%s", name);
	snprintf(request.netdev, sizeof(request.netdev), "%s", netdev);
	status = xr_ctl_ask(&rig.admin, XR_CTL_LINK_ADD, &request, sizeof(request), &link,
			    sizeof(link));
	*id = link.device.id;
	return status;
}

int link_del(const char *name)
{
	struct xr_link_request request = {};

	snprintf(request.name, sizeof(request.name), "%s", name);
	return xr_ctl_ask(&rig.admin, XR_CTL_LINK_DEL, &request, sizeof(request), NULL, 0);
}

void second_device_add(__u32 *id)
{
	host_run("ip link add eth1 type veth peer name eth2; ip address add " SECOND4
		 "/24 dev eth1");
	assert_int_equal(link_add("second", "eth1", id), 0);
}

void hook_remove(const char *netdev)
{
	if (rig.hook == XR_XDP_TC)
		host_run("\"$TCX\" del %s || tc filter del dev %s ingress", netdev, netdev);
	else
		host_run("ip link set %s xdp off", netdev);
}

/* It does so when root begins to list the links. */
void daemon_catch_up(void)
{
	struct xr_link_info link;

	assert_int_equal(xr_ctl_ask(&rig.admin, XR_CTL_LINK_NEXT, &(__u32){ 0 }, sizeof(__u32),
				    &link, sizeof(link)),
			 0);
}

struct xr_link_info link_show(void)
{
	struct xr_link_info link;

	assert_int_equal(xr_ctl_ask(&rig.admin, XR_CTL_LINK_NEXT, &rig.device, sizeof(rig.device),
				    &link, sizeof(link)),
			 0);
	return link;
}

__u64 counter(const char *name)
{
	struct xr_stat_request wanted = { rig.device };
	struct xr_stat stats[XR_STATS_PER_REPLY];
	struct xr_ctl_msg request = { &wanted, sizeof(wanted) }, reply;

	do {
		reply = (struct xr_ctl_msg){ stats, sizeof(stats) };
		assert_int_equal(xr_ctl_call(&rig.admin, XR_CTL_STATS, &request, &reply), 0);
		for (size_t i = 0; i < reply.len / sizeof(*stats); i++, wanted.first++)
			if (!strcmp(stats[i].name, name))
				return stats[i].value;
	} while (reply.len);
	fail_msg("no counter %s", name);
	return 0;
}

union xr_gid gid_of(const char *address)
{
	union xr_gid gid = xr_gid_from_ipv4(0);

	assert_true(inet_pton(AF_INET, address, &gid.word[3]) ||
		    inet_pton(AF_INET6, address, &gid));
	return gid;
}

int rig_setup_bare(void **state)
{
	rig.hook = *(enum xr_xdp_mode *)*state;
	*rig.countdown = 0;
	log_fd = memfd_create("log", MFD_CLOEXEC);
	peer_netns = enter_new_netns();
	host_netns = enter_new_netns();
	snprintf(rig.peer_netns, sizeof(rig.peer_netns), "/proc/%d/fd/%d", getpid(), peer_netns);
	daemon_start();
	return 0;
}

void rig_connect(int queues)
{
	host_run(
		"ip link add eth0 up mtu %u address 02:00:00:00:00:01 numrxqueues %d numtxqueues %d type veth "
		"peer name eth0 mtu %u address 02:00:00:00:00:02 numrxqueues %d numtxqueues %d netns %s;"
		"ip address add " HOST4 "/24 dev eth0; ip address add " HOST6
		"/64 dev eth0; ip link set lo up",
		rig.mtu, queues, queues, rig.mtu, queues, queues, rig.peer_netns);
	peer_run("ip link set eth0 up; ip address add " PEER4 "/24 dev eth0; ip address add " PEER6
		 "/64 dev eth0;"
		 "ip -4 neighbour add " HOST4 " dev eth0 lladdr 02:00:00:00:00:01;"
		 "ip -6 neighbour add " HOST6 " dev eth0 lladdr 02:00:00:00:00:01");
	if (link_add("xroce0", "eth0", &rig.device))
		fail_msg("%s", rig.admin.error);
	eventually(link_show().device.gid_count == 3 &&
		   (link_show().device.flags & XR_DEVICE_PORT_UP));
}

int rig_setup(void **state)
{
	rig_setup_bare(state);
	rig_connect(4);
	return 0;
}

/* A crash, or under the sanitizers a leak, shows in the daemon's exit status. */
static int teardown(void **state)
{
	int status;

	clients_close();
	status = daemon_signal(SIGTERM);
	if (status)
		host_try("cat /proc/%d/fd/%d >&2", getpid(), log_fd);
	close(log_fd);
	close(host_netns);
	close(peer_netns);
	return status ? -1 : 0;
}

static void share_countdown(void)
{
	int fd = memfd_create("countdown", MFD_CLOEXEC);

	if (ftruncate(fd, sizeof(int)) || dup2(fd, SCARCE_FD) < 0)
		abort();
	rig.countdown = mmap(NULL, sizeof(int), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
}

/* An argument picks tests by a pattern. */
int main(int argc, char **argv)
{
	char tcx[PATH_MAX], *folder;
	struct utsname kernel;

	if (geteuid()) {
		puts("ok # SKIP the daemon's tests need root");
		return 0;
	}
	folder = dirname(argv[0]);
	snprintf(daemon_path, sizeof(daemon_path), "%s/xroced", folder);
	snprintf(tcx, sizeof(tcx), "%s/../tcx/tcx", folder);
	setenv("TCX", tcx, true);
	setenv("PATH", "/usr/sbin:/usr/bin:/sbin:/bin", true);
	rig.patience = (int)strtol(getenv("XROCE_PATIENCE") ?: "1", NULL, 10);
	uname(&kernel);
	rig.mtu = strverscmp(kernel.release, "6.6") < 0 ? 3000 : 9000;
	rig.veth_feeds_sockets = strverscmp(kernel.release, "6.3") >= 0;
	share_countdown();
	if (argc > 1)
		cmocka_set_test_filter(argv[1]);
	return _cmocka_run_group_tests("daemon", tests, test_count, NULL, NULL);
}
