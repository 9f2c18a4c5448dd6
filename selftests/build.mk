# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# make test              test-sanitize and test-bats, after installing what is missing
# make test-unit         UNITS='NAME...' picks programs
# make test-sanitize     the same programs under ASan and UBSan, built in $(O)/sanitize
# make test-bats         TESTS='NAME...' picks files, FILTER=REGEX tests, and HOOK=NAME one hook
#
# A folder's build.mk adds to TEST_PROGRAMS what BATS needs, and to TEST_UNITS what runs by itself.
# Those files may be read after this one, hence the second expansion.

.PHONY: test test-unit test-sanitize test-bats test-programs test-units sanitized-units
.SECONDEXPANSION:

SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
CMOCKA_UNITS := $(patsubst %.c,$(O)/%,$(wildcard selftests/unit/*.c))
TEST_UNITS += $(CMOCKA_UNITS)

$(CMOCKA_UNITS): $(O)/%: $(O)/obj/%.o $$(DAEMON) $(NET) $$(LOADER) $(ENGINE)
	$(call link,-lcmocka $(DAEMON_LIBS) $(LOADER_LIBS) $(ENGINE_LIBS))

picked_units = $(if $(UNITS),$(filter $(addprefix %/,$(UNITS)),$(TEST_UNITS)),$(TEST_UNITS))
sanitized_units = $(picked_units:$(O)/%=$(O)/sanitize/%)
picked_bats = $(if $(TESTS),$(patsubst %,selftests/%.bats,$(basename $(notdir $(TESTS)))), \
	$(sort $(wildcard selftests/*.bats)))
# A veth gets the tc hook, so the data path's tests run a second time under native XDP.
DATA_PATH := bad-packets capture flow isolation loss mcast routes verbs-programs wire
native_bats = $(if $(HOOK),,$(addsuffix :native,$(filter $(DATA_PATH:%=selftests/%.bats),$(picked_bats))))
run_tests = XROCE_BUILD=$(O) selftests/tools/run-tests $(if $(FILTER),--filter '$(FILTER)')

test-programs: all $$(TEST_PROGRAMS)
test-units: $$(picked_units)

sanitized-units:
	+$(remake) O=$(O)/sanitize CFLAGS='-O1 -g $(SANITIZE)' test-units

test-unit: test-units
	$(run_tests) $(picked_units)

test-sanitize: sanitized-units
	$(run_tests) $(sanitized_units)

test-bats: test-programs
	$(run_tests) $(picked_bats) $(native_bats)

test:
	$(call install_packages,$(filter-out bench lint vm,$(notdir $(wildcard $(PACKAGE_LISTS)/*))))
	+$(remake) test-programs sanitized-units
	$(run_tests) $(sanitized_units) $(picked_bats) $(native_bats)
