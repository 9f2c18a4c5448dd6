/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Included first in a build of xroced that cannot read this one's maps. */
#include "xroce/maps.h"

#undef XR_MAPS_VERSION
#define XR_MAPS_VERSION 999
