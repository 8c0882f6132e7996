/*
 * How parameters and results travel between functions. There are two steps. A machine's classifier says what
 * one value needs: on x86-64, `struct { double d; long n; }` needs a floating-point register and then an
 * integer one. A walk over the parameters then hands out the registers that are left.
 */
#pragma once

#include "base/util.h"

enum part_kind {
	PART_INTEGER,
	PART_POINTER,
	PART_FLOAT,
	PART_LONG_DOUBLE, /* wider than a double, in the machine's own format */
	PART_DECIMAL,
	PART_VECTOR,
};

/* A scalar in a value. A complex number is two. */
struct value_part {
	uint8_t kind; /* enum part_kind */
	uint8_t offset, size;
};

enum {
	MOST_BYTES_IN_REGISTERS = 128, /* eight vectors, on 64-bit PowerPC */
	MOST_VALUE_PARTS = 64,
};

/* All that a classifier may ask of a type. */
struct passed_value {
	uint64_t size;
	uint32_t alignment;	   /* of its most aligned member */
	uint32_t forced_alignment; /* by an attribute on the whole, or 0 */
	bool is_aggregate, is_complex;
	bool has_union, has_array, has_misaligned_part;
	bool has_many_parts; /* more than are listed */
	bool is_nontrivial;  /* a C++ class that must keep its address */
	unsigned count;
	struct value_part parts[MOST_VALUE_PARTS]; /* no two are equal */
};

enum passing_way {
	PASSING_UNKNOWN,
	PASSING_NOTHING, /* it takes no room */
	PASSING_REGISTERS,
	PASSING_MEMORY,	   /* a parameter is copied to the stack; a result goes where the caller points */
	PASSING_REFERENCE, /* its address is passed in its place */
};

struct passing {
	enum passing_way way;
	/* The rest is for PASSING_REGISTERS. */
	uint8_t integers, floats; /* how many registers of each kind it uses up */
	uint8_t float_size;	  /* of each, where the same registers could hold the bytes in another way */
	bool starts_in_float;
	bool starts_even; /* in an integer register with an even index */
};

struct convention;

/* What a function was compiled for. */
struct call_abi {
	const struct convention *convention;
	unsigned pointer_size;
	unsigned options; /* enum abi_option */
};

/* What happens to a value for which too few integer registers are left. */
enum overflow_rule {
	OVERFLOW_CLOSES, /* it goes on the stack, and so does all that follows */
	OVERFLOW_SKIPS,	 /* it goes on the stack, and a later one may take the registers */
	OVERFLOW_SPLITS, /* it starts in the registers and ends on the stack */
};

struct convention {
	/* Never sees a value that is empty or not trivial. */
	struct passing (*classify)(const struct call_abi *abi, const struct passed_value *value,
				   bool is_result);
	uint8_t integer_count, integer_registers[8]; /* DWARF's numbers */
	uint8_t float_count;			     /* 0 if running out of them moves no integer */
	uint8_t first_float_register; /* set only where the machine has another convention too */
	enum overflow_rule overflow;
	bool ignores_empty_structs;
	bool result_has_own_register;	  /* otherwise its address is a hidden first parameter */
	bool floats_overflow_to_integers; /* otherwise to the stack */
	bool linux_reads_arguments;	  /* Linux has regs_get_kernel_argument(), and we have tried it */
	bool linux_reads_stack_arguments; /* that goes on to the words on the stack */
};

struct passing passing_classify(const struct call_abi *abi, const struct passed_value *value, bool is_result);
bool passing_equal(struct passing a, struct passing b);

/* How far the handing out of registers has come. */
struct argument_walk {
	struct call_abi abi; /* without a convention once it cannot be told where the rest goes */
	unsigned integers, floats;
};

/* A NULL @result or @parameter is one of which too little is known. */
struct argument_walk argument_walk_start(struct call_abi abi, const struct passed_value *result);

/* The integer register in which the parameter, its start or its address arrives; -1 if none, or not known. */
int argument_walk_next(struct argument_walk *walk, const struct passed_value *parameter);

/* For the classifiers. */

static inline bool part_is_integer(const struct value_part *part)
{
	return part->kind == PART_INTEGER || part->kind == PART_POINTER;
}

/* Whether @value has a part of @kind, or may have. */
bool value_has_part(const struct passed_value *value, enum part_kind kind);
bool value_is_all_integers(const struct passed_value *value);

/* N if @value is filled by N floats, or N vectors, of one size, and has nothing else; otherwise 0. */
unsigned value_homogeneous_count(const struct passed_value *value);

struct passing passing_by(enum passing_way way);
struct passing passing_in_integers(uint64_t size, unsigned register_size);
struct passing passing_in_floats(unsigned count, unsigned float_size);

/* For a machine of which we know only that an integer or a pointer takes the next register. */
struct passing classify_words_only(const struct call_abi *abi, const struct passed_value *value,
				   bool is_result);

/* RISC-V's rules, which LoongArch has taken over. */
struct passing classify_like_riscv(const struct call_abi *abi, const struct passed_value *value,
				   bool is_result);
