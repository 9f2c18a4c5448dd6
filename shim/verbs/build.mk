# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause

LIBIBVERBS := $(O)/lib/xroce/libibverbs.so.1

# The engine's thread and signal handler outlive a dlclose(), hence nodelete.
LIBIBVERBS_FLAGS := -shared -Wl,-soname,libibverbs.so.1 -Wl,-z,nodelete -Wl,-z,defs \
	-Wl,-Bsymbolic-functions -Wl,--version-script=shim/verbs/libibverbs.map

# Link-time optimization would part the .symver directives from their targets.
$(O)/obj/shim/verbs/refusals.o: override CFLAGS += -fno-lto

$(LIBIBVERBS): $(call objects,shim/verbs) $(ENGINE) shim/verbs/libibverbs.map
	$(call link,$(LIBIBVERBS_FLAGS) $(ENGINE_LIBS))

$(basename $(LIBIBVERBS)): $(LIBIBVERBS)
	ln -sf $(<F) $@

all: $(basename $(LIBIBVERBS))
