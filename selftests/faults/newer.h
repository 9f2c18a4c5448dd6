/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Included first in another build of the XDP programs: the same meaning, in other instructions. */
#define __builtin_expect(value, expected) __builtin_expect(value, !(expected))
