# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# These link the system's libraries, as any program does.

$(O)/selftests/cm/api: $(call objects,selftests/cm/api)
	$(call link,-lrdmacm -libverbs -lcmocka)

$(O)/selftests/cm/peer: $(O)/obj/selftests/cm/peer.o
	$(call link,-lrdmacm -libverbs)

$(O)/selftests/cm/tcp-connect: $(O)/obj/selftests/cm/tcp_connect.o
	$(call link)

TEST_PROGRAMS += $(O)/selftests/cm/api $(O)/selftests/cm/peer
BENCH_PROGRAMS += $(O)/selftests/cm/tcp-connect
