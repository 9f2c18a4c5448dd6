// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Registered memory that is taken away, beside an application that handles its own faults. */
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "selftests/verbs/api/fixture.h"

static char *guard_page;
static volatile sig_atomic_t own_faults;

static void open_guard_page(int signo)
{
	own_faults++;
	/* A fault of the engine's that came here would otherwise repeat for ever. */
	/* NOLINTNEXTLINE(bugprone-signal-handler): on Linux it is a plain system call */
	if (own_faults > 1 || mprotect(guard_page, 1, PROT_READ | PROT_WRITE))
		abort();
}

static void check_address(int signo, siginfo_t *info, void *context)
{
	if (info->si_addr != guard_page)
		abort();
	open_guard_page(signo);
}

static void an_unmapped_source_is_a_local_protection_error(void **state)
{
	struct fixture *f = connect_pair(*state);

	assert_ok(munmap(f->a.buffer + BUFFER_SIZE / 2, BUFFER_SIZE / 2));
	post_simple(f, IBV_WR_RDMA_WRITE, BUFFER_SIZE);
	expect_completion(f->a.cq, IBV_WC_LOC_PROT_ERR);
	exchange(connect_pair(f));
}

static void a_target_that_is_gone_is_a_remote_access_error(void **state)
{
	static const enum ibv_wr_opcode opcodes[] = { IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ,
						      IBV_WR_ATOMIC_FETCH_AND_ADD,
						      IBV_WR_ATOMIC_CMP_AND_SWP };
	struct fixture *f = *state;

	assert_ok(munmap(f->b.buffer, BUFFER_SIZE));
	for (size_t i = 0; i < ARRAY_SIZE(opcodes); i++) {
		post_simple(connect_pair(f), opcodes[i], 8);
		expect_completion(f->a.cq, IBV_WC_REM_ACCESS_ERR);
		expect_event(f->context, IBV_EVENT_QP_ACCESS_ERR, f->b.qp);
	}
}

static void read_only_memory_takes_neither_a_send_nor_a_read(void **state)
{
	struct fixture *f = connect_pair(*state);
	struct ibv_sge sge = sge_of(f->b.mr, 3000);

	assert_ok(mprotect(f->b.buffer, BUFFER_SIZE, PROT_READ));
	post_receive(f->b.qp, sge, 0);
	post_simple(f, IBV_WR_SEND, 3000);
	expect_completion(f->b.cq, IBV_WC_LOC_PROT_ERR);
	expect_completion(f->a.cq, IBV_WC_REM_OP_ERR);
	post(connect_pair(f)->b.qp, request(IBV_WR_RDMA_READ, &sge, f->a.mr));
	expect_completion(f->b.cq, IBV_WC_LOC_PROT_ERR);
}

static void a_file_that_is_cut_short_is_an_error_too(void **state)
{
	struct fixture *f = connect_pair(*state);
	int fd = memfd_create("region", 0);

	assert_ok(ftruncate(fd, BUFFER_SIZE));
	f->b.mr = register_memory(
		f->pd, mmap(NULL, BUFFER_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0),
		BUFFER_SIZE, ALL_ACCESS);
	assert_ok(ftruncate(fd, 0));
	close(fd);
	post_simple(f, IBV_WR_RDMA_WRITE, 8);
	expect_completion(f->a.cq, IBV_WC_REM_ACCESS_ERR);
}

/* The engine's fault stays with the engine, and the application's reaches its handler. */
static void fault_in_both(struct fixture *f)
{
	own_faults = 0;
	guard_page = map_pages(1);
	assert_ok(mprotect(guard_page, 1, PROT_NONE));
	assert_ok(mprotect(f->b.buffer, BUFFER_SIZE, PROT_READ));
	post_simple(connect_pair(f), IBV_WR_RDMA_WRITE, 8);
	expect_completion(f->a.cq, IBV_WC_REM_ACCESS_ERR);
	assert_int_equal(own_faults, 0);
	*(volatile char *)guard_page = 1;
	assert_int_equal(own_faults, 1);
}

static void a_handler_set_after_registering_gets_its_own_faults_only(void **state)
{
	struct sigaction old, action = { .sa_sigaction = check_address, .sa_flags = SA_SIGINFO };

	assert_ok(sigaction(SIGSEGV, &action, NULL));
	fault_in_both(*state);
	assert_ok(sigaction(SIGSEGV, NULL, &old));
	assert_ptr_equal(old.sa_sigaction, check_address);

	assert_ptr_equal(signal(SIGSEGV, open_guard_page), check_address);
	fault_in_both(*state);

	assert_ptr_equal(sysv_signal(SIGSEGV, open_guard_page), open_guard_page);
	fault_in_both(*state);
	assert_ptr_equal(signal(SIGSEGV, SIG_DFL), SIG_DFL);
}

static void a_crash_with_no_handler_is_still_a_crash(void **state)
{
	pid_t child;
	int status;

	guard_page = map_pages(1);
	assert_ok(mprotect(guard_page, 1, PROT_NONE));
	child = fork();
	if (!child) {
		setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
		signal(SIGSEGV, SIG_DFL);
		*(volatile char *)guard_page = 1;
		_exit(0);
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_true(WIFSIGNALED(status));
	assert_int_equal(WTERMSIG(status), SIGSEGV);
}

int test_faults(void)
{
	const struct CMUnitTest tests[] = {
		TEST(an_unmapped_source_is_a_local_protection_error),
		TEST(a_target_that_is_gone_is_a_remote_access_error),
		TEST(read_only_memory_takes_neither_a_send_nor_a_read),
		TEST(a_file_that_is_cut_short_is_an_error_too),
		TEST(a_handler_set_after_registering_gets_its_own_faults_only),
		TEST(a_crash_with_no_handler_is_still_a_crash),
	};

	return cmocka_run_group_tests_name("faults", tests, NULL, NULL);
}
