# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# make test-vm     what needs bonds, VLANs or Soft-RoCE, in qemu; TESTS=links, rxe or mcast picks
# make bench-vm    xroce beside Soft-RoCE, in one guest

.PHONY: test-vm bench-vm

VM := $(O)/selftests/vm
VM_PARTS := selftests/vm/links selftests/vm/rxe.bats selftests/vm/mcast.bats
TEST_PROGRAMS += $(VM)/guest

$(VM)/guest: $(call objects,selftests/vm) \
		$(patsubst %,$(O)/obj/selftests/daemon/%.o,rig client vlans) $(ENGINE) | $(VM)/xroced
	$(call link,-lcmocka)

$(VM)/xroced: | $(O)/bin/xroced
	$(call announce,LN)
	ln -sf ../../bin/xroced $@

test-vm:
	$(call install_packages,base demo vm)
	+$(remake) all $(VM)/guest $(O)/selftests/verbs/traffic $(O)/selftests/mcast/member
	$(run_tests) $(if $(TESTS),$(filter $(TESTS:%=selftests/vm/%) $(TESTS:%=selftests/vm/%.bats), \
		$(VM_PARTS)),$(VM_PARTS))

bench-vm:
	$(call install_packages,base demo vm)
	+$(remake) all
	selftests/vm/vmrun -T 1200 env XROCE_BUILD=$(O) selftests/vm/bench $(ROUNDS)
