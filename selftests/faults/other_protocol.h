/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Included first in a build of xroced that cannot talk to this one's libraries. */
#include "xroce/ctl.h"

#undef XR_CTL_VERSION
#define XR_CTL_VERSION 999
