# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause

PRELOAD := $(O)/lib/xroce/libxroce-preload.so

# The C library declares paths non-null, but programs pass NULL to probe for a system call.
$(call objects,shim/preload): XR_CFLAGS += -fno-delete-null-pointer-checks

$(PRELOAD): $(call objects,shim/preload) $(O)/obj/shim/verbs/signals.o $(O)/obj/engine/io/control.o
	$(call link,-shared)

all: $(PRELOAD)
