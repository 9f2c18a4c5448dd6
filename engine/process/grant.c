// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * An interval tree: a treap in the order of the ranges' starts, in which each node knows the
 * highest end below it. Nothing that is done under its lock waits for another lock.
 */
#include <errno.h>
#include <linux/membarrier.h>
#include <pthread.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "engine/process/grant.h"
#include "engine/process/mapping.h"
#include "xroce/base.h"

/* In units of XR_GRANT_PAGE. */
struct pages {
	uintptr_t start;
	uintptr_t end;
};

struct range {
	const struct xr_accessor *accessors;
	unsigned int tree; /* the generation of the tree that it is in, or 0 */
	struct range *below[2];
	struct pages pages;
	uintptr_t subtree_end;
	struct xr_grant grant;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct range *root;
static unsigned int generation = 1;
static pid_t owner;
/* A signal handler that unmaps memory must not wait for its own thread. */
static __thread volatile bool inside __attribute__((tls_model("initial-exec")));

static void enter(void)
{
	inside = true;
	pthread_mutex_lock(&lock);
}

/* Fork handlers that run before ours may unmap memory, and find the lock held by nobody. */
static bool enter_unless_forked(void)
{
	inside = true;
	if (!pthread_mutex_trylock(&lock) || (getpid() == owner && !pthread_mutex_lock(&lock)))
		return true;
	inside = false;
	return false;
}

static void leave(void)
{
	pthread_mutex_unlock(&lock);
	inside = false;
}

static uint64_t priority(const struct range *node)
{
	const uint64_t mixed = (uintptr_t)node * XR_GOLDEN_RATIO;

	return (mixed ^ mixed >> 32) * XR_GOLDEN_RATIO;
}

/* The side of node on which range belongs. */
static int side_of(const struct range *node, const struct range *range)
{
	return range->pages.start != node->pages.start ? range->pages.start > node->pages.start :
							 (uintptr_t)range > (uintptr_t)node;
}

static struct range *refresh(struct range *node)
{
	node->subtree_end = node->pages.end;
	for (int side = 0; side < 2; side++)
		if (node->below[side])
			node->subtree_end = MAX(node->subtree_end, node->below[side]->subtree_end);
	return node;
}

/* This and the next two return the subtree's new top. */
static struct range *insert(struct range *node, struct range *range)
{
	struct range *child;
	int side;

	if (!node)
		return range;
	side = side_of(node, range);
	node->subtree_end = MAX(node->subtree_end, range->pages.end);
	child = node->below[side] = insert(node->below[side], range);
	if (priority(child) <= priority(node))
		return node;
	node->below[side] = child->below[!side];
	child->below[!side] = refresh(node);
	return refresh(child);
}

static struct range *join(struct range *low, struct range *high)
{
	if (!low || !high)
		return low ?: high;
	if (priority(low) > priority(high)) {
		low->below[1] = join(low->below[1], high);
		return refresh(low);
	}
	high->below[0] = join(low, high->below[0]);
	return refresh(high);
}

static struct range *extract(struct range *node, struct range *range)
{
	const int side = side_of(node, range);

	if (node == range) {
		range->tree = 0;
		return join(range->below[0], range->below[1]);
	}
	node->below[side] = extract(node->below[side], range);
	return refresh(node);
}

static size_t size_for(size_t pages)
{
	return sizeof(struct range) + ROUND_UP(pages, 64) / 8;
}

struct xr_grant *xr_grant_begin(const void *addr, size_t length,
				const struct xr_accessor accessors[XR_SHARDS_MAX])
{
	const uintptr_t start = (uintptr_t)addr / XR_GRANT_PAGE;
	const uintptr_t end = ROUND_UP((uintptr_t)addr + length, XR_GRANT_PAGE) / XR_GRANT_PAGE;
	struct range *range = xr_map_alloc(size_for(end - start));

	if (!range)
		return NULL;
	range->accessors = accessors;
	range->pages = (struct pages){ start, end };
	range->subtree_end = end;
	range->grant.first_page = start;
	enter();
	range->tree = generation;
	WRITE_ONCE(root, insert(root, range));
	leave();
	return &range->grant;
}

void xr_grant_end(struct xr_grant *grant)
{
	struct range *range;

	if (!grant)
		return;
	range = container_of(grant, struct range, grant);
	enter();
	if (range->tree == generation)
		WRITE_ONCE(root, extract(root, range));
	leave();
	xr_map_free(range, size_for(range->pages.end - range->pages.start));
}

/* Its start is not below its end if they have none in common. */
static struct pages common(const struct pages *a, const struct pages *b)
{
	return (struct pages){ MAX(a->start, b->start), MIN(a->end, b->end) };
}

static bool overlaps(const struct range *range, const struct pages *gone)
{
	const struct pages both = common(&range->pages, gone);

	return both.start < both.end;
}

static void mark_lost(struct xr_grant *grant, struct pages pages)
{
	const size_t end = pages.end - grant->first_page;

	for (size_t count, bit = pages.start - grant->first_page; bit < end; bit += count) {
		uint64_t *word = &grant->lost[bit / 64], fresh;

		count = MIN(64 - bit % 64, end - bit);
		fresh = UINT64_MAX >> (64 - count) << bit % 64 & ~*word;
		WRITE_ONCE(*word, *word | fresh);
		WRITE_ONCE(grant->lost_count, grant->lost_count + __builtin_popcountll(fresh));
	}
}

/* Returns whether any range has lost memory. */
static bool punch(struct range *node, const struct pages *gone)
{
	bool hit = false;

	for (; node && node->subtree_end > gone->start; node = node->below[1]) {
		hit |= punch(node->below[0], gone);
		if (node->pages.start >= gone->end)
			break;
		if (overlaps(node, gone)) {
			mark_lost(&node->grant, common(&node->pages, gone));
			hit = true;
		}
	}
	return hit;
}

static bool has_nothing_left(const struct range *range)
{
	return range->grant.lost_count == range->pages.end - range->pages.start;
}

/* A yield would not let a thread of lower priority run, and usleep() is a cancellation point. */
static void nap(void)
{
	syscall(SYS_ppoll, NULL, 0, &(struct timespec){ .tv_nsec = XR_USEC }, NULL, 0);
}

/* Wait for the accesses that began before punch(), and drop the ranges that can lose no more. */
static struct range *settle(struct range *node, const struct pages *gone)
{
	if (!node || node->subtree_end <= gone->start)
		return node;
	node->below[0] = settle(node->below[0], gone);
	if (node->pages.start < gone->end)
		node->below[1] = settle(node->below[1], gone);
	if (!overlaps(node, gone))
		return refresh(node);
	/* An access on this very thread has been interrupted by a signal, and cannot end. */
	for (size_t i = 0; i < XR_SHARDS_MAX && !xr_guard_is_entered(); i++)
		while (__atomic_load_n(&node->accessors[i].busy, __ATOMIC_ACQUIRE) == &node->grant)
			nap();
	return has_nothing_left(node) ? extract(node, node) : refresh(node);
}

/* This spares each access a barrier of its own. To register again costs nothing. */
static void fence_all_threads(void)
{
	syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0);
	syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0);
}

void xr_grant_revoke(const void *addr, size_t length)
{
	const struct pages gone = { (uintptr_t)addr / XR_GRANT_PAGE,
				    (uintptr_t)addr / XR_GRANT_PAGE + length / XR_GRANT_PAGE };
	const int saved = errno;

	if (!READ_ONCE(root) || inside || !enter_unless_forked())
		return;
	if (punch(root, &gone)) {
		fence_all_threads();
		WRITE_ONCE(root, settle(root, &gone));
	}
	leave();
	errno = saved;
}

/*
 * The child cannot use its parent's regions, so it starts a new tree. To hold the lock across the
 * fork instead could deadlock with an allocator that unmaps memory under a lock of its own.
 */
static void start_afresh(void)
{
	pthread_mutex_init(&lock, NULL);
	root = NULL;
	generation++;
	owner = getpid();
}

static void __attribute__((constructor)) follow_forks(void)
{
	owner = getpid();
	pthread_atfork(NULL, NULL, start_afresh);
}
