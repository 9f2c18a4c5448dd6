// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The calls of the preload that no program of this system makes. Run it by "rdmactl run". */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "selftests/verbs/api/fixture.h"

static mode_t type_by(const char *call, const char *path)
{
	int (*stat_at)(int version, int at, const char *path, struct stat *st, int flags);
	int (*plain)(int version, const char *path, struct stat *st);
	struct stat st = {};

	stat_at = dlsym(RTLD_DEFAULT, call);
	plain = dlsym(RTLD_DEFAULT, call);
	assert_non_null(plain);
	if (strstr(call, "statat") ? stat_at(0, AT_FDCWD, path, &st, 0) : plain(0, path, &st))
		assert_int_equal(errno, ENOENT);
	return st.st_mode & S_IFMT;
}

static void a_program_built_for_an_older_c_library_finds_the_device(void **state)
{
	static const char *const calls[] = { "__xstat",	   "__xstat64",	 "__lxstat",
					     "__lxstat64", "__fxstatat", "__fxstatat64" };
	const struct ibv_device *device = ((struct fixture *)*state)->context->device;
	char node[128];

	snprintf(node, sizeof(node), "/dev/infiniband/%s", device->dev_name);
	for (size_t i = 0; i < ARRAY_SIZE(calls); i++) {
		assert_int_equal(type_by(calls[i], node), S_IFCHR);
		assert_int_equal(type_by(calls[i], device->ibdev_path), S_IFDIR);
		assert_int_equal(type_by(calls[i], "/dev/infiniband/none"), 0);
		assert_int_equal(type_by(calls[i], "/proc/self/exe"),
				 strstr(calls[i], "lxstat") ? S_IFLNK : S_IFREG);
	}
}

int test_preload(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_program_built_for_an_older_c_library_finds_the_device),
	};

	return cmocka_run_group_tests_name("preload", tests, NULL, NULL);
}
