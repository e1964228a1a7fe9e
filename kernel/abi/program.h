/* SPDX-License-Identifier: MIT */
/*
 * A program, as the executor runs it: one image of memory, which is the run's payload. It has
 * this header, the calls, and then their copies and data, and is placed at KCONC_IMAGE_ADDRESS.
 * The run gives back the calls, and then any addresses from KCOV. cffi reads this file too.
 */
#ifndef KCONC_ABI_PROGRAM_H
#define KCONC_ABI_PROGRAM_H

enum kconc_program_limit {
	KCONC_IMAGE_ADDRESS = 0x20000000,
	KCONC_MAX_IMAGE = 262144,
	KCONC_MAX_BLOCKS = 131072
};

enum kconc_program_flag {
	KCONC_PROGRAM_COVER = 1,	/* make all calls in setup, under KCOV, and race none */
	KCONC_PROGRAM_ALONE = 2		/* it needs a process of its own, with no threads */
};

/*
 * Brings a resource of @size bytes to where a call uses it. Both are offsets into the image.
 * With a @base it is written as text, in that many @digits.
 */
struct kconc_copy {
	unsigned int from;
	unsigned int to;
	unsigned int size;
	unsigned int base;
	unsigned int digits;
};

struct kconc_program_call {
	unsigned long long arguments[6];
	unsigned long long result;	/* left as it is if the call fails */
	unsigned int number;
	unsigned int copies;		/* the offset of the first */
	unsigned int copy_count;
	/* Set by the executor. The last two count all up to the call's return. */
	int error;
	unsigned int events;
	unsigned int blocks;
};

/* Thread n makes the calls from @starts[n] up to @starts[n + 1]. Setup and check make the rest. */
struct kconc_program {
	unsigned int flags;
	unsigned int call_count;
	unsigned int starts[6];
	struct kconc_program_call calls[];
};

#endif
