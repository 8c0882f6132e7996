/* Sampled registers, by their DWARF numbers. */
#pragma once

#include "perf/record.h"

enum {
	MOST_REGISTERS = 64
};

/* On x86-64, 0 to 15 are rax rdx rcx rbx rsi rdi rbp rsp r8...; on arm64, 0 to 30 are x0... and 31 is sp. */
struct registers {
	uint64_t known; /* a bit for each value */
	uint64_t values[MOST_REGISTERS];
	uint64_t pc;	  /* 0 if not known */
	unsigned machine; /* whose numbers these are: EM_386 for a 32-bit task on x86-64 */
};

static inline bool registers_get(const struct registers *registers, unsigned number, uint64_t *value)
{
	if (number >= MOST_REGISTERS || !(registers->known >> number & 1))
		return false;
	*value = registers->values[number];
	return true;
}

/* False if @dump is empty, or if we do not know the registers of @machine, an EM_ value. */
bool registers_decode(const struct register_dump *dump, unsigned machine, bool is_big_endian,
		      struct registers *out);

/* What registers_decode() would give as the machine, and as one register. */
unsigned register_dump_machine(const struct register_dump *dump, unsigned machine);
bool register_dump_read(const struct register_dump *dump, unsigned machine, bool is_big_endian,
			unsigned number, uint64_t *value);

/* The mask for perf_event_attr that asks for the general registers and the pc; 0 for an unknown machine. */
uint64_t registers_sample_mask(unsigned machine);

/* The DWARF number of the stack pointer, or MOST_REGISTERS for an unknown machine. */
unsigned registers_stack_pointer(unsigned machine);

/* The EM_ value for a name that uname gives, such as "aarch64"; EM_NONE if we do not know it. */
unsigned machine_of_name(const char *name);

unsigned host_machine(void);
