// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Point-to-point calls, collectives and one-sided calls, with every byte checked. Rank 0 names each
 * step once all ranks have passed it. An error in an MPI call ends the job by itself.
 */
#include <err.h>
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>

#include "xroce/base.h"

#define RANKS_MAX 8
#define LARGEST 1000003
#define BURST 300
#define BURST_SIZE 700
#define INCREMENTS 10

/* Inline, one packet, several, and past the size at which each library turns to rendezvous. */
static const int sizes[] = { 0, 1, 61, 1025, 9001, 70001, LARGEST };

static int rank, ranks;
/* Every rank counts its turns alike, so that no two messages of a job hold the same data. */
static uint32_t turn;
static const char *step_name;
static _Alignas(int64_t) uint8_t out[RANKS_MAX * LARGEST], in[RANKS_MAX * LARGEST];

static uint8_t pattern(int from, int part, size_t offset)
{
	const uint64_t message = ((uint64_t)turn * RANKS_MAX + from) * BURST + part;

	return (message << 24 | offset) * 0x9e3779b97f4a7c15ULL >> 56;
}

static void fill(uint8_t *data, size_t size, int part)
{
	for (size_t i = 0; i < size; i++)
		data[i] = pattern(rank, part, i);
}

static void check(const uint8_t *data, size_t size, int from, int part)
{
	for (size_t i = 0; i < size; i++)
		if (data[i] != pattern(from, part, i))
			errx(1, "%s: rank %d: byte %zu of %zu from rank %d is %#x, not %#x",
			     step_name, rank, i, size, from, data[i], pattern(from, part, i));
}

static void expect(const char *what, int64_t value, int64_t wanted)
{
	if (value != wanted)
		errx(1, "%s: rank %d: %s is %jd, not %jd", step_name, rank, what, (intmax_t)value,
		     (intmax_t)wanted);
}

static int ahead(int distance)
{
	return (rank + distance) % ranks;
}

static int behind(int distance)
{
	return (rank + ranks - distance) % ranks;
}

/* With ranks placed host by host, this one is on another host. */
static int opposite(void)
{
	return ahead(ranks / 2);
}

static void sendrecv(int size)
{
	for (int distance = 1; distance < ranks; distance++) {
		MPI_Status status;
		int count;

		fill(out, size, distance);
		MPI_Sendrecv(out, size, MPI_BYTE, ahead(distance), 0, in, LARGEST, MPI_BYTE,
			     behind(distance), 0, MPI_COMM_WORLD, &status);
		MPI_Get_count(&status, MPI_BYTE, &count);
		expect("the length", count, size);
		check(in, size, behind(distance), distance);
	}
}

/* No receive is posted until the message has come. */
static void probe(int size)
{
	MPI_Request request;
	MPI_Status status;

	fill(out, size, 0);
	MPI_Issend(out, size, MPI_BYTE, opposite(), 0, MPI_COMM_WORLD, &request);
	MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
	expect("the source", status.MPI_SOURCE, opposite());
	MPI_Recv(in, size, MPI_BYTE, opposite(), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	check(in, size, opposite(), 0);
	MPI_Barrier(MPI_COMM_WORLD);
}

static void bcast(int size)
{
	const int root = (int)(turn % ranks);

	fill(in, size, 0);
	MPI_Bcast(in, size, MPI_BYTE, root, MPI_COMM_WORLD);
	check(in, size, root, 0);
}

static void allreduce(int size)
{
	fill(out, size, 0);
	MPI_Allreduce(out, in, size, MPI_BYTE, MPI_BXOR, MPI_COMM_WORLD);
	for (int from = 1; from < ranks; from++)
		for (int i = 0; i < size; i++)
			in[i] ^= pattern(from, 0, i);
	check(in, size, 0, 0);
}

static void allgather(int size)
{
	fill(out, size, 0);
	MPI_Allgather(out, size, MPI_BYTE, in, size, MPI_BYTE, MPI_COMM_WORLD);
	for (int from = 0; from < ranks; from++)
		check(in + (size_t)from * size, size, from, 0);
}

static void alltoall(int size)
{
	for (int to = 0; to < ranks; to++)
		fill(out + (size_t)to * size, size, to);
	MPI_Alltoall(out, size, MPI_BYTE, in, size, MPI_BYTE, MPI_COMM_WORLD);
	for (int from = 0; from < ranks; from++)
		check(in + (size_t)from * size, size, from, rank);
}

static void each_size(void (*exchange)(int size))
{
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++, turn++)
		exchange(sizes[i]);
}

/* More messages than the libraries have credits or queue entries for. They must stay in order. */
static void burst(void)
{
	MPI_Request requests[BURST];

	for (int i = 0; i < BURST; i++) {
		uint8_t *data = out + (size_t)i * BURST_SIZE;

		fill(data, BURST_SIZE, i);
		MPI_Isend(data, BURST_SIZE, MPI_BYTE, opposite(), 0, MPI_COMM_WORLD, &requests[i]);
	}
	for (int i = 0; i < BURST; i++) {
		MPI_Recv(in, BURST_SIZE, MPI_BYTE, opposite(), 0, MPI_COMM_WORLD,
			 MPI_STATUS_IGNORE);
		check(in, BURST_SIZE, opposite(), i);
	}
	MPI_Waitall(BURST, requests, MPI_STATUSES_IGNORE);
}

static MPI_Win window;

static void put(int size)
{
	fill(out, size, 0);
	MPI_Win_fence(0, window);
	MPI_Put(out, size, MPI_BYTE, opposite(), 0, size, MPI_BYTE, window);
	MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
	check(in, size, opposite(), 0);
}

static void get(int size)
{
	fill(in, size, 0);
	MPI_Win_fence(0, window);
	MPI_Get(out, size, MPI_BYTE, opposite(), 0, size, MPI_BYTE, window);
	MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
	check(out, size, opposite(), 0);
}

/* All ranks draw tickets from one counter. The sum shows that none was drawn twice. */
static void fetch_and_add(void)
{
	const int64_t one = 1, tickets = (int64_t)ranks * INCREMENTS;
	int64_t ticket, sum = 0;

	*(int64_t *)in = 0;
	MPI_Barrier(MPI_COMM_WORLD);
	MPI_Win_lock_all(0, window);
	for (int i = 0; i < INCREMENTS; i++) {
		MPI_Fetch_and_op(&one, &ticket, MPI_INT64_T, 0, 0, MPI_SUM, window);
		MPI_Win_flush(0, window);
		sum += ticket;
	}
	MPI_Win_unlock_all(window);
	MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
	expect("the sum of the tickets", sum, tickets * (tickets - 1) / 2);
}

static const struct step {
	const char *name;
	void (*at_each_size)(int size);
	void (*once)(void);
} steps[] = {
	{ "sendrecv", sendrecv },
	{ "probe", probe },
	{ "burst", .once = burst },
	{ "bcast", bcast },
	{ "allreduce", allreduce },
	{ "allgather", allgather },
	{ "alltoall", alltoall },
	{ "put", put },
	{ "get", get },
	{ "fetch-and-add", .once = fetch_and_add },
};

int main(int argc, char **argv)
{
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	if (ranks % 2 || ranks > RANKS_MAX)
		errx(2, "needs an even number of ranks, at most %d", RANKS_MAX);
	MPI_Win_create(in, LARGEST, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);

	for (const struct step *step = steps; step < steps + ARRAY_SIZE(steps); step++, turn++) {
		step_name = step->name;
		if (step->once)
			step->once();
		else
			each_size(step->at_each_size);
		MPI_Barrier(MPI_COMM_WORLD);
		if (!rank)
			printf("%s: ok\n", step->name);
	}
	MPI_Win_free(&window);
	return MPI_Finalize();
}
