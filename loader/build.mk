# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause

LOADER := $(O)/obj/loader.a
LOADER_LIBS := -lbpf -lmnl

$(LOADER): $(call objects,loader)
