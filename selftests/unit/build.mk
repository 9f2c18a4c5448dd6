# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause

$(O)/selftests/unit/link_local $(O)/selftests/unit/link_udp: $(RIG)

# Files stand in for the kernel's ring and sockets.
$(O)/selftests/unit/link_backlog: $(RIG)
$(O)/selftests/unit/link_backlog: private override LDFLAGS += -Wl,--wrap=epoll_ctl,--wrap=getsockopt

$(O)/selftests/unit/choice: private override LDFLAGS += -Wl,--wrap=ioctl
