// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The NIC's program with flow steering compiled out, to measure what having it costs. */
#include "bpf/inspect.bpf.h"

#define flow_device(slot) ((union xr_flow_device){})

#include "bpf/hook.bpf.c" /* NOLINT(bugprone-suspicious-include) */
