# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause

BENCH_PROGRAMS += $(addprefix $(O)/selftests/,scale/regions soak/witness wire/sleeper)

$(O)/selftests/scale/regions: $(call objects,selftests/scale) $(O)/obj/selftests/bench/endpoint.o
	$(call link,-libverbs)
