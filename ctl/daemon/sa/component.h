/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Records as rows of numbered components, and what a query's mask and selectors ask of them. */
#ifndef XR_DAEMON_SA_COMPONENT_H
#define XR_DAEMON_SA_COMPONENT_H

#include "xroce/sa_mad.h"

enum sa_rule {
	SA_EQUAL,
	SA_IGNORED,
	SA_HAS_BITS, /* the record has every bit that the query has */
	SA_PKEY,     /* of one partition */
	/* Each of these follows its selector, which is SA_IGNORED by itself. */
	SA_MTU,
	SA_RATE,
	SA_LIFETIME,
};

struct sa_component {
	__u16 bits;
	__u8 rule;
	const char *name; /* where a message may need it */
};

struct sa_layout {
	const struct sa_component *components;
	unsigned int count;
};

#define SA_LAYOUT(components)                      \
	{                                          \
		components, ARRAY_SIZE(components) \
	}

extern const struct sa_layout sa_path_layout, sa_mcmember_layout;

/* As records lie in a table: a multiple of eight bytes. */
size_t sa_record_len(const struct sa_layout *layout);

/* For components of up to 64 bits. */
__u64 sa_get(const struct sa_layout *layout, const void *record, unsigned int component);
void sa_put(const struct sa_layout *layout, void *record, unsigned int component, __u64 value);

/* The first component in the mask for which the record is not what the query asks, or NULL. */
const struct sa_component *sa_mismatch(const struct sa_layout *layout, const void *record,
				       const void *query, __u64 mask);

/*
 * Bring the masked components of a record to what the query asks. An MTU, rate or lifetime becomes
 * the best that its selector admits and that is no better than it was, or stays if there is none.
 */
void sa_adopt(const struct sa_layout *layout, void *record, const void *query, __u64 mask);

#endif
