# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# These link the system's Open MPI, and know nothing of xroce.

MIDDLEWARE := $(O)/selftests/middleware
MIDDLEWARE_OBJ := $(O)/obj/selftests/middleware

$(MIDDLEWARE_OBJ)/mpi_%.o: XR_CPPFLAGS += $(patsubst -I%,-isystem %,$(shell pkgconf --cflags ompi-c))

$(MIDDLEWARE)/mpi-%: $(MIDDLEWARE_OBJ)/mpi_%.o
	$(call link,$(shell pkgconf --libs ompi-c))

TEST_PROGRAMS += $(MIDDLEWARE)/mpi-check
BENCH_PROGRAMS += $(MIDDLEWARE)/mpi-time
