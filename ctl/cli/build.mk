# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause

VERSION := 0.2.0
CLI_LIBS := -ljson-c -lpcap -lmnl

all: $(O)/bin/rdmactl

$(O)/obj/ctl/cli/version.o: XR_CPPFLAGS += -DXR_VERSION='"$(VERSION)"'
$(O)/obj/ctl/cli/version.o: ctl/cli/build.mk

$(O)/bin/rdmactl: $(call objects,ctl/cli ctl/cli/doctor) $(NET) $(O)/obj/loader.a $(ENGINE)
	$(call link,$(CLI_LIBS))
