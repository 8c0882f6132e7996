/*
 * Machine instructions, reduced to what matters for following pointers: where control goes, which memory is
 * accessed, and how general registers change. Registers have their DWARF numbers.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
	REGISTER_COUNT = 32,
	/* These can be read like registers. */
	NO_REGISTER = REGISTER_COUNT, /* zero */
	IMAGE_BASE,		      /* the load bias: add an ELF address to it */
	THREAD_POINTER,
	CPU_OFFSET,    /* what the kernel adds to the address of a per-CPU variable */
	CURRENT_TASK,  /* arm64's sp_el0, in the kernel */
	LOADED_WORD,   /* what this instruction reads from memory */
	LOADED_SECOND, /* the word after that, for a pair */
	UNKNOWN_VALUE,
};

enum flow {
	FLOW_NEXT,
	FLOW_BRANCH, /* to `target`, or on to the next */
	FLOW_JUMP,
	FLOW_INDIRECT_JUMP,
	FLOW_CALL, /* `target` is 0 if it is indirect */
	FLOW_STOP, /* a return or a trap */
};

/* segment + base + index * scale + displacement */
struct memory_operand {
	int64_t displacement;
	uint8_t segment, base, index, scale;
	bool is_index_narrow, is_index_signed; /* its low 32 bits are extended */
};

enum effect_kind {
	EFFECT_SUM,	/* base + index * scale + constant */
	EFFECT_PRODUCT, /* base + index * factor * scale */
	EFFECT_SELECT,	/* base or index */
	EFFECT_MASK,	/* base & constant */
	EFFECT_INSERT,	/* base, with the 16 bits from bit `scale` on replaced by constant */
};

/* A new value for the register `target`. All of an instruction's effects read the values before it. */
struct effect {
	int64_t constant;
	int32_t scale;
	uint8_t kind, target, base, index, factor;
};

enum instruction_trait {
	TRAIT_PADDING = 1 << 0,	 /* a nop */
	TRAIT_INVALID = 1 << 1,	 /* it could not be decoded */
	TRAIT_REPEATS = 1 << 2,	 /* rep movs and its like: it is interrupted in the middle */
	TRAIT_PUSH_POP = 1 << 3, /* its access is to the top of the stack, and to no variable */
	TRAIT_FUSES = 1 << 4,	 /* a comparison, which may retire as one with a branch that follows it */
};

enum {
	MOST_EFFECTS = 3
};

struct instruction {
	uint64_t address, target;
	struct memory_operand memory;
	struct effect effects[MOST_EFFECTS];
	uint32_t written; /* a bit for each register that changes. Without an effect, it becomes unknown. */
	uint16_t width;	  /* of the access, in bytes; 0 if that depends on the processor */
	uint8_t access;	  /* HEAT_READ, _WRITE, _ATOMIC and _PREFETCH; 0 if `memory` is not accessed */
	uint8_t length, flow, traits, effect_count;
	uint8_t stored[2]; /* what the first two words that it writes come from, or UNKNOWN_VALUE */
	uint8_t callee;	   /* what an indirect call goes to */
	/* On x86, its bytes that count from its own address: to `target`, or to what is added to IMAGE_BASE.
	 */
	uint8_t distance_offset, distance_size;
};

struct instruction_set {
	/* Always fills *@out, with a length of at least 1. @size is at least 1. */
	void (*decode)(const uint8_t *bytes, size_t size, uint64_t address, struct instruction *out);
	unsigned word_size;
	unsigned fixed_length; /* 0 if instructions vary */
	uint8_t stack_pointer, frame_pointer;
	uint8_t results[2], first_argument;
	uint32_t arguments;	      /* a bit for each register that may hold one */
	uint32_t preserved;	      /* by a call */
	unsigned return_address_size; /* that a call pushes */
};

/* For an EM_ value; NULL if this build has no decoder for it. */
const struct instruction_set *instruction_set_of(unsigned machine);

/* ---- For the decoders ---- */

extern const struct instruction_set x86_64_instructions, i386_instructions, arm64_instructions;

/* An instruction that does nothing. */
void instruction_start(struct instruction *instruction, uint64_t address, unsigned length);

/* These pass over a @target that is no register. */
void instruction_clobber(struct instruction *instruction, unsigned target);
void instruction_add_effect(struct instruction *instruction, struct effect effect);
void instruction_add_sum(struct instruction *instruction, unsigned target, unsigned base, unsigned index,
			 int64_t scale, int64_t constant);

static inline void instruction_add_copy(struct instruction *instruction, unsigned target, unsigned source,
					int64_t constant)
{
	instruction_add_sum(instruction, target, source, NO_REGISTER, 0, constant);
}

/* The loads, stores and prefetches of arm64, SVE's included. False if @word is none. */
bool arm64_decode_access(uint32_t word, struct instruction *out);
