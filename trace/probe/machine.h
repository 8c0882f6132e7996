/* What probing must know of a machine, beyond lib/arch: the kernel's names for registers, and instructions.
 */
#pragma once

#include "base/cursor.h"

enum instruction_kind {
	INSTRUCTION_PLAIN,
	INSTRUCTION_PADDING,
	INSTRUCTION_CALL,
	INSTRUCTION_BRANCH, /* conditional */
	INSTRUCTION_JUMP,
	INSTRUCTION_INDIRECT_JUMP,
	INSTRUCTION_RETURN,
	INSTRUCTION_TRAP, /* after the kernel's WARN(), the next instruction runs; after BUG(), none does */
};

struct instruction {
	uint64_t address;
	uint64_t destination; /* of a direct call or jump; otherwise 0 */
	uint8_t size;
	uint8_t kind;		       /* enum instruction_kind */
	bool bars_kprobe, bars_uprobe; /* the kernel cannot step over it */
	/* Equal for instructions that do the same work. 0 for those that only move, compare or jump. */
	uint16_t work;
};

struct probe_machine {
	unsigned elf_machine;
	const char *const *registers; /* by DWARF number, as tracefs calls them */
	unsigned register_count;
	unsigned stack_pointer, result_registers[2];
	unsigned return_address_size; /* that a call pushes */
	const char *kernel_anchor;    /* a symbol that every kernel has once */
	bool has_tls_below;	      /* a program's thread-local block ends at the thread pointer */
	bool probes_ftrace_call, probes_fixups; /* a kprobe may go on these instructions */
	unsigned ftrace_lead;			/* ftrace's record may lie so far before a function */
	unsigned displacement_size; /* of a jump that is relocated; 0 if the relocation is at its start */
	/* The types of dynamic relocations. */
	unsigned relative_relocation, got_relocation, tls_offset_relocation;

	/* NULL if this was built without a decoder. False if @code starts with no instruction. */
	bool (*decode)(struct span code, uint64_t address, struct instruction *out);
	/* Whether the kernel takes what follows @before, the start of a function, to be amid an atomic
	 * operation. May be NULL. */
	bool (*ends_in_atomic_sequence)(struct span before);
	/* The DWARF number of a register as an assembler writes it, or -1. *@bits and *@shift tell its part.
	 */
	int (*find_register)(const char *name, unsigned *bits, unsigned *shift);
};

extern const struct probe_machine probe_x86_64, probe_arm64;
