/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef XR_CLI_CM_H
#define XR_CLI_CM_H

#include "ctl/cli/cli.h"
#include "xroce/ctl_cm.h"

/* The pairs that describe an id, within a row. */
void cli_print_cm_id(struct cli *cli, const struct xr_cm_id_info *id);

#endif
