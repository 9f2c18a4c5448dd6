// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Starting xroced in the background, and learning from it how that went. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/capability.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "ctl/cli/cli.h"

#define DEFAULT_LOG "/var/log/xroced.log"
#define START_TIMEOUT_MS 20000
/* A daemon that has no device may be on its way out just as we find it. */
#define START_ATTEMPTS 5

static const char *log_path(void)
{
	return getenv("XROCE_LOG") ?: DEFAULT_LOG;
}

/* A socket with an address of the kernel's choice, and the variable that tells sd_notify(3) so. */
static int open_notify_socket(char *variable, size_t size)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0), on = 1;
	socklen_t len = sizeof(address);

	if (fd < 0)
		return -errno;
	if (setsockopt(fd, SOL_SOCKET, SO_PASSCRED, &on, sizeof(on)) ||
	    bind(fd, (struct sockaddr *)&address, sizeof(address.sun_family)) ||
	    getsockname(fd, (struct sockaddr *)&address, &len)) {
		int err = -errno;

		close(fd);
		return err;
	}
	snprintf(variable, size, "NOTIFY_SOCKET=@%s", address.sun_path + 1);
	return fd;
}

/* The daemon keeps nothing of its caller's: no terminal, folder, descriptor or signal mask. */
static int spawn_detached(char *path, char *variable, pid_t *pid)
{
	char *argv[] = { path, "--on-demand", NULL }, *envp[] = { variable, NULL };
	int log = open(log_path(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0640);
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attr;
	sigset_t all;
	int err;

	posix_spawn_file_actions_init(&actions);
	if (log >= 0)
		posix_spawn_file_actions_adddup2(&actions, log, STDERR_FILENO);
	else
		posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
	posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
	posix_spawn_file_actions_addchdir_np(&actions, "/");

	sigfillset(&all);
	posix_spawnattr_init(&attr);
	posix_spawnattr_setsigdefault(&attr, &all);
	posix_spawnattr_setflags(&attr, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF |
						POSIX_SPAWN_SETSIGMASK);

	err = posix_spawn(pid, path, &actions, &attr, argv, envp);
	posix_spawnattr_destroy(&attr);
	posix_spawn_file_actions_destroy(&actions);
	if (log >= 0)
		close(log);
	return -err;
}

/* Anyone can write to an abstract address, so only the child's word counts. */
static bool receive_from(int fd, pid_t pid, char *text, size_t size)
{
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(struct ucred))];
	} control = {};
	struct iovec part = { text, size - 1 };
	struct msghdr in = { NULL, 0, &part, 1, &control, sizeof(control) };
	ssize_t len = recvmsg(fd, &in, MSG_DONTWAIT);
	struct ucred sender;

	if (len < 0 || control.header.cmsg_type != SCM_CREDENTIALS)
		return false;
	text[len] = '\0';
	memcpy(&sender, CMSG_DATA(&control.header), sizeof(sender));
	return sender.pid == pid;
}

static int judge_report(struct cli *cli, const char *report)
{
	const char *err = strstr(report, "ERRNO="), *status = strstr(report, "STATUS=");

	if (!err || strtol(err + strlen("ERRNO="), NULL, 10) == EADDRINUSE)
		return CLI_OK;
	return cli_fail(cli, "xroced cannot start: %s", status ? status + strlen("STATUS=") : err);
}

static int await_report(struct cli *cli, int fd, pid_t pid)
{
	struct pollfd watch[] = { { fd, POLLIN }, { pidfd_open(pid, 0), POLLIN } };
	char report[2 * XR_CTL_ERROR_MAX];
	bool reported = false;

	while (!reported && poll(watch, ARRAY_SIZE(watch), START_TIMEOUT_MS) > 0 &&
	       watch[0].revents)
		reported = receive_from(fd, pid, report, sizeof(report));
	if (watch[1].fd >= 0)
		close(watch[1].fd);
	if (!reported)
		return cli_fail(cli, "xroced did not start; see %s", log_path());
	return judge_report(cli, report);
}

static int launch(struct cli *cli)
{
	char path[PATH_MAX], variable[sizeof(struct sockaddr_un) + sizeof("NOTIFY_SOCKET=@")];
	int fd, err, status;
	pid_t pid;

	if (geteuid() || !cli_is_capable(CAP_NET_ADMIN))
		return cli_fail(
			cli,
			"xroced is not running, and starting it is not permitted; run this as root");
	if (cli_locate(cli, "xroced", path))
		return CLI_FAILED;

	fd = open_notify_socket(variable, sizeof(variable));
	err = fd < 0 ? fd : spawn_detached(path, variable, &pid);
	if (err)
		status = cli_fail(cli, "cannot start %s: %s", path, strerror(-err));
	else
		status = await_report(cli, fd, pid);
	if (fd >= 0)
		close(fd);
	return status;
}

/* A daemon that is exiting still lets a client connect. One that has answered root stays. */
static int reach_daemon(struct xr_ctl *ctl)
{
	const struct xr_ctl_device_id first = {};
	struct xr_link_info link;
	int err = xr_ctl_connect(ctl) ?:
			  xr_ctl_ask(ctl, XR_CTL_LINK_NEXT, &first, sizeof(first), &link,
				     sizeof(link));

	if (err == -ENODEV && ctl->fd >= 0)
		return 0;
	if (err)
		xr_ctl_close(ctl);
	return err;
}

int cli_start_daemon(struct cli *cli)
{
	for (int i = 0; i < START_ATTEMPTS && cli->ctl.fd < 0; i++) {
		const int err = reach_daemon(&cli->ctl);

		if (err == -ECONNREFUSED && launch(cli))
			return CLI_FAILED;
		if (err && err != -ECONNREFUSED && err != -ENOTCONN)
			return cli_fail(cli, "%s", cli->ctl.error);
	}
	return cli_connect(cli);
}
