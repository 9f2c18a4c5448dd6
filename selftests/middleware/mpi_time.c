// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Latency, throughput and a collective between two ranks, as figures for the benchmark harness. */
#include <err.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>

#define SMALL 64
#define LARGE (1 << 20)
#define WINDOW 8
#define DOUBLES 1024
#define BATCH_SECONDS 0.08

static int rank;
static double buffers[WINDOW][LARGE / sizeof(double)];

static void ping_pong(void)
{
	if (!rank)
		MPI_Send(buffers[0], SMALL, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
	MPI_Recv(buffers[1], SMALL, MPI_BYTE, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	if (rank)
		MPI_Send(buffers[0], SMALL, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
}

static void stream(void)
{
	MPI_Request requests[WINDOW];

	for (int i = 0; i < WINDOW; i++) {
		if (rank)
			MPI_Irecv(buffers[i], LARGE, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &requests[i]);
		else
			MPI_Isend(buffers[i], LARGE, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &requests[i]);
	}
	MPI_Waitall(WINDOW, requests, MPI_STATUSES_IGNORE);
}

static void allreduce(void)
{
	MPI_Allreduce(buffers[0], buffers[1], DOUBLES, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

/* Seconds for one call. Batches double until one is long enough; the earlier ones warm up. */
static double time_of(void (*call)(void))
{
	for (int count = 1;; count *= 2) {
		double elapsed = -MPI_Wtime();

		for (int i = 0; i < count; i++)
			call();
		MPI_Barrier(MPI_COMM_WORLD);
		elapsed += MPI_Wtime();
		MPI_Bcast(&elapsed, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
		if (elapsed >= BATCH_SECONDS && count > 2)
			return elapsed / count;
	}
}

int main(int argc, char **argv)
{
	double latency, throughput, collective;
	int ranks;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	if (ranks != 2)
		errx(2, "needs two ranks");

	/* Untouched pages would all be the one zero page, which is always in the cache. */
	memset(buffers, 1, sizeof(buffers));
	latency = time_of(ping_pong) / 2 * 1e6;
	throughput = 8e-9 * WINDOW * LARGE / time_of(stream);
	collective = time_of(allreduce) * 1e6;
	if (!rank)
		printf("latency %g us\nthroughput %g Gb/s\nallreduce %g us\n", latency, throughput,
		       collective);
	return MPI_Finalize();
}
