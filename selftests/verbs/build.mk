# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause

# The library of its own build, so that a sanitized program finds a sanitized engine.
$(O)/selftests/verbs/api: $(call objects,selftests/verbs/api) $(O)/lib/xroce/libibverbs.so.1
	$(call link,$(lastword $^) -Xlinker -rpath='$$ORIGIN/../../lib/xroce' -lcmocka)

# The system's library, so that it runs on any device.
$(O)/selftests/verbs/traffic: $(call objects,selftests/verbs/traffic)
	$(call link,-libverbs)

TEST_PROGRAMS += $(O)/selftests/verbs/api $(O)/selftests/verbs/traffic
