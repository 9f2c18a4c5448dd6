# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# make soak     DURATION=SECONDS (1800), SEED=N, and REST=SECONDS between faults (0)

.PHONY: soak soak-programs

WITNESS := $(O)/selftests/soak/witness
TEST_PROGRAMS += $(WITNESS)

$(WITNESS): $(O)/obj/selftests/soak/witness.o \
		$(filter-out %/main.o,$(call objects,selftests/verbs/traffic))
	$(call link,-libverbs)

soak-programs: all $(WITNESS) $(O)/selftests/mcast/member $(O)/selftests/faults/xroced-newer \
	$(O)/selftests/tcx/tcx

soak:
	$(call install_packages,base cm)
	+$(remake) soak-programs
	XROCE_BUILD=$(O) selftests/soak/run
