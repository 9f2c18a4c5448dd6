# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause

TEST_PROGRAMS += $(O)/selftests/wire/sleeper

$(O)/selftests/wire/sleeper: $(call objects,selftests/wire) $(O)/obj/selftests/bench/endpoint.o
	$(call link,-libverbs)
