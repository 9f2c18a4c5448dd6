# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause

TEST_PROGRAMS += $(O)/selftests/faults/scarce

$(O)/selftests/faults/scarce: $(call objects,selftests/faults)
	$(call link,-rdynamic -lrdmacm -libverbs)
