# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause

TCX := $(O)/selftests/tcx/tcx
TEST_PROGRAMS += $(TCX)

$(TCX): $(call objects,selftests/tcx)
	$(call link,-lbpf)
