# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause

LIBRDMACM := $(O)/lib/xroce/librdmacm.so.1

# Its thread outlives a dlclose(), hence nodelete. It must never meet the system's libibverbs.
LIBRDMACM_FLAGS := -shared -Wl,-soname,librdmacm.so.1 -Wl,-z,nodelete -Wl,-rpath,'$$ORIGIN' \
	-Wl,-Bsymbolic-functions -Wl,--version-script=shim/rdmacm/librdmacm.map

$(LIBRDMACM): $(call objects,shim/rdmacm shim/rsocket) $(CLIENT) \
		$(O)/lib/xroce/libibverbs.so.1 shim/rdmacm/librdmacm.map
	$(call link,$(LIBRDMACM_FLAGS) $(O)/lib/xroce/libibverbs.so.1)

$(basename $(LIBRDMACM)): $(LIBRDMACM)
	ln -sf $(<F) $@

all: $(basename $(LIBRDMACM))
