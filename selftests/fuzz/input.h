/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A fuzzer's input, taken a field at a time. Past its end it reads as zeros. */
#ifndef FUZZ_INPUT_H
#define FUZZ_INPUT_H

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct input {
	const uint8_t *data;
	size_t left;
};

static inline uint32_t input_number(struct input *input, int bytes)
{
	uint32_t value = 0;

	for (; bytes && input->left; bytes--, input->left--)
		value = value << 8 | *input->data++;
	return value;
}

static inline void input_bytes(struct input *input, uint8_t *to, size_t len)
{
	while (len--)
		*to++ = input_number(input, 1);
}

/* Change up to seven bytes of an object, which keeps the rest of it plausible. */
static inline void input_spoil(struct input *input, void *object, size_t len)
{
	for (uint32_t count = input_number(input, 1) % 8; count && len; count--) {
		const size_t at = input_number(input, len > 256 ? 2 : 1) % len;

		((uint8_t *)object)[at] = input_number(input, 1);
	}
}

#endif
