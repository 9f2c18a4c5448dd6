# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause

DAEMON_TESTS := $(O)/selftests/daemon
TEST_UNITS += $(DAEMON_TESTS)/daemon
TEST_PROGRAMS += $(DAEMON_TESTS)/stranger.bpf.o

$(DAEMON_TESTS)/daemon: $(filter-out %/scarce.o %.bpf.o,$(call objects,selftests/daemon)) $(ENGINE) \
		| $(DAEMON_TESTS)/xroced $(O)/selftests/tcx/tcx
	$(call link,-lcmocka)

# The daemon as it is, but for allocations that a test can make fail.
$(DAEMON_TESTS)/xroced: $(O)/obj/selftests/daemon/scarce.o $(DAEMON_OBJECTS) $(NET) $(LOADER) $(ENGINE)
	$(call link,$(SCARCE_FLAGS) $(DAEMON_LIBS) $(LOADER_LIBS) $(ENGINE_LIBS))

SCARCE_FLAGS := -Wl,--wrap=malloc,--wrap=calloc,--wrap=reallocarray

$(DAEMON_TESTS)/stranger.bpf.o: $(O)/obj/selftests/daemon/stranger.bpf.o
	$(call announce,COPY)
	cp $< $@
