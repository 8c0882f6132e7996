/*
 * The dataflow of one function: which type each address points into.
 *
 *	struct job *job = container_of(hook, struct job, hook);		hook is at 16
 *	return job->owner->slots[i];
 *
 *	mov -8(%rdi),%rax		address: entry1 - 8		rax = load1
 *	mov 24(%rax,%rsi,4),%eax	address: load1 + 4 * entry2 + 24
 *
 * 1. The code is decoded, and becomes a graph of blocks with its dominators (graph.c, jump_tables.c).
 * 2. The stack pointer is followed, so that slots of the frame can be treated like registers (frame.c).
 * 3. Every value is written in static single assignment form, as a sum of multiples of atoms and a constant
 *    (walk.c, values.c). An atom is what arithmetic cannot explain: a register at the entry, a load, the
 *    result of a call, or a phi where paths join.
 * 4. What DWARF says of a variable becomes a fact about its value (bindings.c). `job` is rdi - 16, so entry1
 *    points to byte 16 of a job. That holds for every copy of the value, even when `job` is out of scope.
 * 5. When an instruction is asked about, the atoms that its address depends on get their meanings
 *    (meaning.c), and one of the types that reach it is chosen (choice.c).
 *
 * A fact counts only in the blocks that its own dominates, since other paths may cast the value otherwise.
 * Errors are as in types/shapes.h.
 */
#pragma once

#include "heat/image/image.h"
#include "heat/types/landing.h"

#define NO_INDEX UINT32_MAX

/* A node plus a constant. */
struct value {
	int64_t constant;
	uint32_t node;
	uint32_t block; /* only as the operand of a phi: that it comes from */
};

/* An instruction, with what is kept of it. */
struct step {
	uint64_t address;
	struct value memory; /* the address that it accesses */
	uint32_t block;
	uint16_t width;
	uint8_t length, flow, traits, access;
	bool is_target; /* of a jump */
};

/* A basic block. A call does not end one. One without steps leads from indirect jumps to their targets. */
struct block {
	uint32_t first_step, end_step;
	uint32_t first_predecessor, predecessor_count, first_successor, successor_count; /* in flow.edges */
	uint32_t order;	       /* its place in flow.order */
	uint32_t dominator;    /* NO_INDEX for the entry, and for code that we see no way to */
	uint32_t enter, leave; /* when a walk of the dominator tree does */
};

/* The first nodes are the same in every function, one of each of the first kinds. */
enum node_kind {
	NODE_ZERO,
	NODE_UNDEFINED, /* a slot that was never written */
	NODE_IMAGE,
	NODE_THREAD,
	NODE_CPU,
	NODE_TASK,
	NODE_FRAME, /* the stack pointer at the entry; further ones follow alloca() and realignment */
	NODE_OPAQUE,
	NODE_UNUSED, /* a register at the entry that holds no argument */
	NODE_LOAD,   /* its operand is the address */
	NODE_CALL,   /* its operands are the callee and the first argument */
	NODE_SELECT,
	NODE_PHI,
	NODE_SUM, /* no atom. Its operands are atoms in order, with their coefficients for constants. */
};

enum {
	MOST_TERMS = 4
};

struct node {
	uint8_t kind;
	uint32_t first_operand, operand_count;
	uint32_t step; /* of a load, call or select; of a phi, its block */
	uint32_t first_fact;
	struct solution *solution; /* see meaning.c */
};

/* A node points into a type. */
struct fact {
	const struct shape *shape;
	int64_t offset;
	struct dwarves_range range; /* in which the variable that says so is there */
	uint32_t step, next;
};

/* A variable, or a piece of one, that lies in the frame. */
struct frame_variable {
	struct value start;
	uint64_t size, offset; /* of the piece, in the variable */
	const struct shape *shape;
	const struct dwarves_local *local, *scope; /* the scope is NULL for the function itself */
	struct dwarves_range range;
};

struct flow_graph {
	struct image *image;
	struct heat_types *types;
	const struct dwarves_copy *copy; /* NULL without debug information */
	struct arena arena;

	VECTOR(struct step) steps; /* by address */
	VECTOR(struct block) blocks;
	uint32_t *edges;
	uint32_t *order; /* the blocks in reverse postorder, the entry first */

	VECTOR(struct node) nodes;
	VECTOR(struct value) operands;
	struct map sums; /* a hash of terms -> the index of their node */
	VECTOR(struct fact) facts;
	VECTOR(struct frame_variable) frame_variables;

	struct neighbourhood *neighbourhoods; /* one for each block; see neighbours.c */
};

/* Analyse the code in @ranges, which is entered at @entry. NULL if there is no code, or too much. */
struct flow_graph *flow_new(struct image *image, const struct dwarves_copy *copy,
			    const struct dwarves_range *ranges, size_t range_count, uint64_t entry);
void flow_free(struct flow_graph *flow);

enum outline_mark {
	OUTLINE_START = 1 << 0,	 /* of an instruction */
	OUTLINE_TARGET = 1 << 1, /* of a jump */
};

/* What is needed of a function to find the instruction before a sample. */
struct outline {
	struct dwarves_range range;
	bool has_frame_pointer;
	uint8_t marks[]; /* for each byte */
};

/* It belongs to image.types. This also asks for the globals that the code names. NULL if there is none. */
const struct outline *flow_outline(struct image *image, struct dwarves_range range);

/* The first step that starts at @address or after it; the number of steps if there is none. */
uint32_t flow_step_from(const struct flow_graph *flow, uint64_t address);

/* The step that starts at @address, or NO_INDEX. */
uint32_t flow_step_at(const struct flow_graph *flow, uint64_t address);

/* Decode the instruction at @address again. False if the file has no bytes there. */
bool flow_decode(struct image *image, uint64_t address, struct instruction *out);

static inline bool flow_dominates(const struct flow_graph *flow, uint32_t above, uint32_t below)
{
	const struct block *a = &flow->blocks.items[above], *b = &flow->blocks.items[below];

	return a->enter <= b->enter && b->leave <= a->leave;
}

static inline const uint32_t *predecessors_of(const struct flow_graph *flow, const struct block *block)
{
	return flow->edges + block->first_predecessor;
}

static inline const uint32_t *successors_of(const struct flow_graph *flow, const struct block *block)
{
	return flow->edges + block->first_successor;
}

static inline bool range_has(struct dwarves_range range, uint64_t address)
{
	return address >= range.start && address < range.end;
}

static inline bool outline_has(const struct outline *outline, uint64_t address, enum outline_mark mark)
{
	return range_has(outline->range, address) && (outline->marks[address - outline->range.start] & mark);
}

/* ---- values.c ---- */

struct terms {
	struct value items[2 * MOST_TERMS]; /* atoms, with their coefficients for constants */
	unsigned count;
};

bool values_start(struct flow_graph *flow);

/* A new atom. @operands may be NULL, to be filled in later. */
struct value value_new(struct flow_graph *flow, enum node_kind kind, uint32_t step,
		       const struct value *operands, uint32_t operand_count);

/* @base + @index * @scale */
struct value value_sum(struct flow_graph *flow, struct value base, struct value index, int64_t scale);

void terms_of(const struct flow_graph *flow, uint32_t node, struct terms *out);

/* The node that is the sum of @terms, or NO_INDEX if the function has none. */
uint32_t node_of_terms(const struct flow_graph *flow, const struct terms *terms);

static inline struct value value_plus(struct value value, int64_t constant)
{
	return (struct value){ .node = value.node, .constant = wrapping_sum(value.constant, constant) };
}

static inline bool values_are_equal(struct value a, struct value b)
{
	return a.node == b.node && a.constant == b.constant;
}
