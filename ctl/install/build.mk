# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# make install | uninstall, with PREFIX and DESTDIR.
# rdmactl finds xroced and the libraries from its own place, so bin/ and lib/xroce/ are fixed. The
# libraries are on no search path: the system's rdma-core is left as it is.

.PHONY: install uninstall

PREFIX ?= /usr/local
SYSCONFDIR ?= $(if $(filter /usr /usr/local,$(PREFIX:/=)),/etc,$(PREFIX)/etc)
UNITDIR ?= $(PREFIX)/lib/systemd/system

# By the environment, so that a path may hold any character.
install uninstall: export XR_DESTDIR = $(DESTDIR)
install uninstall: export XR_PREFIX = $(PREFIX)
install uninstall: export XR_SYSCONFDIR = $(SYSCONFDIR)
install uninstall: export XR_UNITDIR = $(UNITDIR)

install: all man
	ctl/install/install install $(O)

uninstall:
	ctl/install/install uninstall $(O)
