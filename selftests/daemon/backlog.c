// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A user who fills the daemon's backlog neither hides it nor keeps others out. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "selftests/daemon/client.h"

#define LOOPERS 3
#define VISITS 4

/* A connection keeps its place in the backlog after it is closed. False if there was no place. */
static bool knock(void)
{
	struct sockaddr_un address;
	socklen_t len = sizeof(address);
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0);
	bool entered = !getpeername(rig.admin.fd, (struct sockaddr *)&address, &len) &&
		       !connect(fd, (struct sockaddr *)&address, len);

	close(fd);
	return entered;
}

static void pause_with_full_backlog(void)
{
	daemon_pause();
	assert_int_equal(seteuid(NOBODY), 0);
	while (knock())
		;
	assert_int_equal(seteuid(0), 0);
}

static pid_t spawn_as(uid_t uid, int (*work)(void))
{
	pid_t pid = fork();

	assert_return_code(pid, errno);
	if (pid)
		return pid;
	if (setuid(uid) || prctl(PR_SET_PDEATHSIG, SIGKILL))
		_exit(EXIT_FAILURE);
	_exit(work());
}

static int knock_for_ever(void)
{
	for (;;)
		knock();
	return 0;
}

/* There is no device, and to be told so is to have been served. */
static int visit(void)
{
	struct xr_device_info info;
	struct xr_ctl ctl;
	__u32 first = 0;
	int status = xr_ctl_connect(&ctl) ?:
			     xr_ctl_ask(&ctl, XR_CTL_DEVICE_NEXT, &first, sizeof(first), &info,
					sizeof(info));

	return status == -ENODEV ? 0 : -status;
}

static int exit_status(pid_t pid)
{
	int status = 0;

	eventually(waitpid(pid, &status, WNOHANG) == pid);
	assert_true(WIFEXITED(status));
	return WEXITSTATUS(status);
}

/* Resume the daemon once the process sleeps in connect(), or else has had all its chances. */
static void resume_for(pid_t pid)
{
	for (int tries = 0; tries < 100; tries++)
		if (host_try("grep -q '^%d ' /proc/%d/syscall || ! sleep 0.02", SYS_connect, pid))
			break;
	daemon_resume();
}

RIG_BARE_TEST(a_client_waits_for_a_place_in_the_backlog)
{
	pid_t client;

	pause_with_full_backlog();
	client = spawn_as(NOBODY - 1, visit);
	resume_for(client);
	assert_int_equal(exit_status(client), 0);
}

RIG_BARE_TEST(a_full_backlog_does_not_let_a_second_daemon_start)
{
	pid_t second;

	pause_with_full_backlog();
	second = daemon_spawn();
	resume_for(second);
	assert_int_equal(exit_status(second), EXIT_FAILURE);
}

RIG_BARE_TEST(others_get_in_while_a_user_connects_in_a_loop)
{
	pid_t loopers[LOOPERS];
	int failure = 0;

	pause_with_full_backlog();
	for (int i = 0; i < LOOPERS; i++)
		loopers[i] = spawn_as(NOBODY, knock_for_ever);
	daemon_resume();
	for (int i = 0; i < VISITS && !failure; i++)
		waitpid(spawn_as(NOBODY - 1, visit), &failure, 0);
	for (int i = 0; i < LOOPERS; i++) {
		kill(loopers[i], SIGKILL);
		waitpid(loopers[i], NULL, 0);
	}
	assert_int_equal(failure, 0);
}
