# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause

.PHONY: man

man: $(patsubst docs/%.scd,$(O)/man/%,$(wildcard docs/*.scd))

$(O)/man/%: docs/%.scd
	$(call announce,MAN)
	scdoc <$< >$@
