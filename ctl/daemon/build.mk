# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause

DAEMON := $(O)/obj/daemon.a
DAEMON_LIBS := -lsystemd -lmnl
DAEMON_OBJECTS := $(call objects,ctl/daemon ctl/daemon/*)

$(DAEMON): $(filter-out %/daemon/main.o,$(DAEMON_OBJECTS))
