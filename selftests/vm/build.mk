# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# make test-vm     what needs another kernel or its drivers, in qemu; TESTS=NAME picks a part
# make bench-vm    xroce beside Soft-RoCE, in one guest

.PHONY: test-vm test-vm-links test-vm-bats bench-vm

VM := $(O)/selftests/vm
VM_PARTS := $(or $(TESTS),links $(basename $(notdir $(wildcard selftests/vm/*.bats))))
VM_BATS := $(patsubst %,selftests/vm/%.bats,$(filter-out links,$(VM_PARTS)))
TEST_PROGRAMS += $(VM)/guest

$(VM)/guest: $(call objects,selftests/vm) \
		$(patsubst %,$(O)/obj/selftests/daemon/%.o,rig client vlans) $(ENGINE) | $(VM)/xroced
	$(call link,-lcmocka)

$(VM)/xroced: | $(O)/bin/xroced
	$(call announce,LN)
	ln -sf ../../bin/xroced $@

test-vm:
	$(call install_packages,base demo vm)
	+$(remake) all $(VM)/guest $(O)/selftests/verbs/traffic $(O)/selftests/mcast/member \
		$(O)/selftests/flow/rawqp $(O)/selftests/tcx/tcx
	selftests/vm/vmrun -f
	$(if $(filter stock,$(VM_PARTS)),VMRUN_KERNEL=linux-image-amd64 selftests/vm/vmrun -f)
	+$(remake) -k $(if $(filter links,$(VM_PARTS)),test-vm-links) $(if $(VM_BATS),test-vm-bats)

# These two run side by side.
test-vm-links:
	XROCE_BUILD=$(O) selftests/vm/links

test-vm-bats:
	$(run_tests) $(VM_BATS)

bench-vm:
	$(call install_packages,base demo vm)
	+$(remake) all
	selftests/vm/vmrun -c 2 -T 1200 env XROCE_BUILD=$(O) selftests/vm/bench $(ROUNDS)
