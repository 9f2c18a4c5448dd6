/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The model: a random list of operations, and what they come to when they are carried out one
 * after another on a plain array. It knows nothing of packets.
 */
#ifndef SIM_SCRIPT_H
#define SIM_SCRIPT_H

#include "selftests/sim/host.h"

#define SCRIPT_STEPS_MAX 120

struct step {
	enum ibv_wr_opcode opcode;
	unsigned int flags;
	uint32_t length;
	uint32_t offset; /* in the remote memory */
	uint32_t immediate;
	uint64_t compare_add;
	uint64_t swap;
	uint8_t *data; /* what it sends, or what it must fetch */
	enum ibv_wc_status status;
};

struct script {
	/* The caller sets these before script_write(). */
	enum ibv_qp_type type;
	uint32_t mtu;
	uint32_t count;
	bool lossless; /* even UC and UD must deliver it all */
	bool doomed;   /* one step has a wrong rkey */

	struct step steps[SCRIPT_STEPS_MAX];
	uint32_t length_max;
	uint32_t size;	 /* of the remote memory */
	uint8_t *before; /* the remote memory */
	uint8_t *after;
};

void script_write(struct script *script, uint64_t *seed);
void script_free(struct script *script);

/* What each kind of step does. */
enum step_trait {
	STEP_SENDS = 1 << 0,
	STEP_STORES = 1 << 1,
	STEP_FETCHES = 1 << 2,
	STEP_IMMEDIATE = 1 << 3,
	STEP_WORD = 1 << 4,
	STEP_NOTIFIES = STEP_SENDS | STEP_IMMEDIATE, /* it takes a receive request */
};

bool step_is(const struct step *step, unsigned int traits);
enum ibv_wc_opcode step_completion(const struct step *step);

/* Whether the step's bytes in remote memory are still its own when the script ends. */
bool script_keeps(const struct script *script, uint32_t index);

#endif
