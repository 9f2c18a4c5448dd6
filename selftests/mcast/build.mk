# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# These link the system's libraries, as any program does.

MCAST_PROGRAMS := $(addprefix $(O)/selftests/mcast/,member api mads rate)

$(MCAST_PROGRAMS): $(O)/%: $(O)/obj/%.o $(O)/obj/selftests/mcast/rig.o
	$(call link,-lrdmacm -libverbs -libumad -lcmocka)

TEST_PROGRAMS += $(MCAST_PROGRAMS)
BENCH_PROGRAMS += $(MCAST_PROGRAMS)
