# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# rdmactl doctor reads netdevs and probes the kernel with the daemon's own code.

CLI_LIBS += -lmnl

$(O)/bin/rdmactl: $(call objects,ctl/cli/doctor) $(O)/obj/loader.a \
	$(patsubst %,$(O)/obj/ctl/daemon/%.o,address host netdev)
