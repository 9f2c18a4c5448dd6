// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Registered addresses that come to stand for other memory. Run it by "rdmactl run". */
#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/shm.h>

#include "selftests/verbs/api/fixture.h"

#define PAGE ((size_t)getpagesize())
#define PRIVATE (MAP_PRIVATE | MAP_ANONYMOUS)
#define READ_WRITE (PROT_READ | PROT_WRITE)

static void fill_hole(void *at, size_t length)
{
	assert_ptr_equal(mmap(at, length, READ_WRITE, PRIVATE | MAP_FIXED_NOREPLACE, -1, 0), at);
}

static uint8_t *offer(struct fixture *f, void *memory, size_t length, unsigned int access)
{
	f->b.mr = register_memory(f->pd, memory, length, ALL_ACCESS | access);
	return memory;
}

/* A request from a for eight bytes of b's region. */
static void expect_access(struct fixture *f, enum ibv_wr_opcode opcode, void *at,
			  enum ibv_wc_status status)
{
	struct ibv_mr target = { .addr = at, .rkey = f->b.mr->rkey };
	struct ibv_sge sge = sge_of(f->a.mr, 8);

	post(connect_pair(f)->a.qp, request(opcode, &sge, &target));
	expect_completion(f->a.cq, status);
}

static void expect_kept(struct fixture *f, void *at)
{
	expect_access(f, IBV_WR_RDMA_WRITE, at, IBV_WC_SUCCESS);
	assert_memory_equal(at, f->a.buffer, 8);
}

static void expect_lost(struct fixture *f, void *at)
{
	expect_access(f, IBV_WR_RDMA_WRITE, at, IBV_WC_REM_ACCESS_ERR);
	expect_access(f, IBV_WR_RDMA_READ, at, IBV_WC_REM_ACCESS_ERR);
	expect_access(f, IBV_WR_ATOMIC_FETCH_AND_ADD, at, IBV_WC_REM_ACCESS_ERR);
	assert_int_equal(*(uint64_t *)at, 0);
}

static void a_region_loses_the_pages_that_are_unmapped_and_keeps_the_rest(void **state)
{
	struct fixture *f = *state;
	uint8_t *pages = offer(f, map_pages(3 * PAGE), 3 * PAGE, 0);

	assert_ok(munmap(pages, 1));
	fill_hole(pages, PAGE);
	assert_ptr_equal(mmap(pages + 2 * PAGE, PAGE, READ_WRITE, PRIVATE | MAP_FIXED, -1, 0),
			 pages + 2 * PAGE);
	assert_int_equal(munmap(pages + PAGE + 1, 1), -1);
	expect_lost(f, pages + PAGE - 8);
	expect_kept(f, pages + PAGE);
	expect_kept(f, pages + 2 * PAGE - 8);
	expect_lost(f, pages + 2 * PAGE);
}

static void a_region_with_many_holes_keeps_each_page_between_them(void **state)
{
	struct fixture *f = *state;
	uint8_t *pages = offer(f, map_pages(10 * PAGE), 10 * PAGE, 0);

	for (int i = 0; i < 10; i += 2) {
		assert_ok(munmap(pages + i * PAGE, PAGE));
		fill_hole(pages + i * PAGE, PAGE);
	}
	for (int i = 0; i < 10; i += 2) {
		expect_lost(f, pages + i * PAGE);
		expect_kept(f, pages + (i + 1) * PAGE);
	}
}

static void mremap_takes_only_what_it_moves_cuts_or_covers(void **state)
{
	struct fixture *f = *state;
	uint8_t *pages = offer(f, map_pages(3 * PAGE), 3 * PAGE, 0);

	assert_ptr_equal(mremap(pages, 3 * PAGE, PAGE, 0), pages);
	assert_ptr_equal(mremap(pages, PAGE, 3 * PAGE, MREMAP_MAYMOVE), pages);
	expect_kept(f, pages);
	expect_lost(f, pages + PAGE);

	assert_ptr_not_equal(mremap(pages, PAGE, 2 * PAGE, MREMAP_MAYMOVE), MAP_FAILED);
	fill_hole(pages, PAGE);
	expect_lost(f, pages);

	offer(f, pages, PAGE, 0);
	assert_ptr_equal(mremap(map_pages(PAGE), PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, pages),
			 pages);
	expect_lost(f, pages);
}

static void shared_segments_and_the_break_take_memory_too(void **state)
{
	const int id = shmget(IPC_PRIVATE, 2 * PAGE, 0600);
	uint8_t *segment = shmat(id, NULL, 0), *pages;
	struct fixture *f = *state;

	assert_ok(shmctl(id, IPC_RMID, NULL));
	pages = offer(f, map_pages(2 * PAGE), 2 * PAGE, 0);
	assert_ptr_equal(shmat(id, pages, SHM_REMAP), pages);
	expect_lost(f, pages + PAGE);

	offer(f, segment, 2 * PAGE, 0);
	assert_ok(mprotect(segment, PAGE, PROT_READ));
	assert_ok(shmdt(segment));
	fill_hole(segment, 2 * PAGE);
	expect_lost(f, segment + PAGE);

	/* The page that the break is in stays mapped, and a NIC would keep it too. */
	pages = (uint8_t *)ROUND_UP((uintptr_t)sbrk((intptr_t)(3 * PAGE)), PAGE);
	offer(f, pages, 2 * PAGE, 0);
	assert_ok(brk(pages + PAGE + 64));
	assert_ptr_equal(sbrk(-(intptr_t)PAGE), pages + PAGE + 64);
	assert_ok(brk(pages + 2 * PAGE));
	expect_kept(f, pages + PAGE - 8);
	expect_lost(f, pages + PAGE);
}

static void the_local_key_and_a_window_lose_the_memory_too(void **state)
{
	struct fixture *f = connect_pair(*state);
	struct ibv_mw *window = ibv_alloc_mw(f->pd, IBV_MW_TYPE_1);
	struct ibv_mw_bind bind = { .send_flags = IBV_SEND_SIGNALED,
				    .bind_info = { f->b.mr, (uintptr_t)f->b.buffer, 8,
						   REMOTE_ACCESS } };
	struct ibv_sge sge = sge_of(f->b.mr, 8);

	assert_ok(ibv_bind_mw(f->b.qp, window, &bind));
	expect_completion(f->b.cq, IBV_WC_SUCCESS);
	assert_ok(munmap(f->b.buffer, BUFFER_SIZE));
	fill_hole(f->b.buffer, BUFFER_SIZE);
	post(f->b.qp, request(IBV_WR_RDMA_WRITE, &sge, f->a.mr));
	expect_completion(f->b.cq, IBV_WC_LOC_PROT_ERR);
	f->b.mr = &(struct ibv_mr){ .rkey = window->rkey };
	expect_lost(f, f->b.buffer);
}

static void on_demand_paging_and_a_new_registration_reach_the_new_memory(void **state)
{
	struct fixture *f = *state;
	struct ibv_mr *pinned = f->b.mr;

	offer(f, f->b.buffer, BUFFER_SIZE, IBV_ACCESS_ON_DEMAND);
	assert_ok(munmap(f->b.buffer, BUFFER_SIZE));
	fill_hole(f->b.buffer, BUFFER_SIZE);
	expect_kept(f, f->b.buffer + 8);

	f->b.mr = pinned;
	assert_ok(ibv_rereg_mr(pinned, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, ALL_ACCESS));
	expect_lost(f, f->b.buffer);
	assert_ok(
		ibv_rereg_mr(pinned, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, f->b.buffer, PAGE, 0));
	expect_kept(f, f->b.buffer);
}

/* The second shard's thread is in the middle of the WRITEs when their pages are replaced. */
static void a_second_shard_writes_nothing_to_the_new_memory(void **state)
{
	static const uint8_t zeros[BUFFER_SIZE];
	struct fixture *f = spread(*state);

	for (int round = 0; round < 20; round++) {
		struct ibv_wc wc;

		offer(connect_pair(f), f->b.buffer, BUFFER_SIZE, 0);
		for (int i = 0; i < QUEUE_DEPTH; i++)
			post_simple(f, IBV_WR_RDMA_WRITE, BUFFER_SIZE);
		expect_completion(f->a.cq, IBV_WC_SUCCESS);
		assert_ptr_equal(
			mmap(f->b.buffer, BUFFER_SIZE, READ_WRITE, PRIVATE | MAP_FIXED, -1, 0),
			f->b.buffer);
		for (int done = 1; done < QUEUE_DEPTH;)
			done += ibv_poll_cq(f->a.cq, 1, &wc);
		expect_lost(f, f->b.buffer);
		assert_memory_equal(f->b.buffer, zeros, BUFFER_SIZE);
	}
}

static void whoever_patches_munmap_finds_the_c_librarys(void **state)
{
	void *libc = dlopen("libc.so.6", RTLD_LAZY | RTLD_NOLOAD);

	assert_ptr_equal(dlsym(RTLD_DEFAULT, "munmap"), dlsym(libc, "munmap"));
}

int test_remapping(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_region_loses_the_pages_that_are_unmapped_and_keeps_the_rest),
		TEST(a_region_with_many_holes_keeps_each_page_between_them),
		TEST(mremap_takes_only_what_it_moves_cuts_or_covers),
		TEST(shared_segments_and_the_break_take_memory_too),
		TEST(the_local_key_and_a_window_lose_the_memory_too),
		TEST(on_demand_paging_and_a_new_registration_reach_the_new_memory),
		TEST(a_second_shard_writes_nothing_to_the_new_memory),
		cmocka_unit_test(whoever_patches_munmap_finds_the_c_librarys),
	};

	return cmocka_run_group_tests_name("remapping", tests, NULL, NULL);
}
