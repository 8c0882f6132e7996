/* What is needed only while a function is analysed. See flow.h for the stages. */
#pragma once

#include "heat/flow/flow.h"

enum {
	/* Variables are the registers, and then the slots of the frame. */
	MOST_VARIABLES = 512,
	MOST_SLOTS = MOST_VARIABLES - REGISTER_COUNT,
};

/* The stack pointer and the frame pointer before an instruction. NODE_ZERO if the latter is no such thing. */
struct frame_state {
	struct value stack, frame;
};

/* In `range`, an expression gives the address of a `shape`. */
struct binding {
	const struct shape *shape;
	struct dwarves_range range;
	const struct dwarves_local *local;
	const struct dwarves_operation *operations; /* NULL if it is just the value of `variable` */
	uint32_t operation_count, variable;
	uint64_t inputs; /* a bit for each register that it reads, and SLOTS_BIT */
	uint32_t last_fact, last_node;
};

#define SLOTS_BIT (UINT64_C(1) << REGISTER_COUNT)

struct edge {
	uint32_t from, to;
};

/* Indirect jumps that have the same targets. */
struct hub {
	uint64_t table; /* 0 if it is not known */
	unsigned entry_size;
	VECTOR(uint32_t) jumps, targets; /* steps */
};

struct builder {
	struct flow_graph *flow;
	const struct instruction_set *set;
	struct arena arena;
	VECTOR(struct instruction) code; /* one for each step */
	uint32_t entry_step;
	VECTOR(struct hub) hubs;

	struct frame_state *frames; /* one for each step */
	struct frame_state body;    /* what holds between prologue and epilogue */
	VECTOR(struct value) slots; /* their addresses, in order */
	VECTOR(struct binding) bindings;
	struct value entry_values[REGISTER_COUNT];
};

/* Zeroed, until the function is analysed. NULL when out of memory. */
void *builder_allocate(struct builder *builder, size_t count, size_t size);

/* Set is_target in the steps. It needs the jump tables. */
void mark_targets(struct builder *builder);

/* Each stage returns false when out of memory. */
bool find_jump_tables(struct builder *builder);
bool make_graph(struct builder *builder);
bool follow_frame(struct builder *builder);
bool collect_bindings(struct builder *builder);
bool choose_slots(struct builder *builder);
bool walk_values(struct builder *builder);

/* ---- frame.c ---- */

/* Where in the frame a step accesses; NODE_ZERO if it does not, or with an index. */
struct value frame_access(const struct builder *builder, uint32_t step);

/* The first slot that starts at @address or after it, in the order of builder.slots. */
uint32_t slot_from(const struct builder *builder, struct value address);

/* The variable of the slot at @address, or NO_INDEX. */
uint32_t slot_variable(const struct builder *builder, struct value address);

/* ---- bindings.c ---- */

/* Add bindings for the variables that lie in the chosen slots. */
bool bind_slots(struct builder *builder);

/* Record what @binding says just before @step, where the variables have the values @state. */
void apply_binding(struct builder *builder, struct binding *binding, uint32_t step,
		   const struct value *state);

/* ---- expressions.c ---- */

/* Store in *@inputs what the operations read. False if evaluate() would not know one. */
bool can_evaluate(const struct dwarves_operation *operations, size_t count, uint64_t *inputs);

/* NODE_UNDEFINED if there is no value. */
struct value evaluate(struct builder *builder, const struct binding *binding, uint32_t step,
		      const struct value *state);

/* The register that @operation names as a location, or NO_INDEX. */
uint32_t register_location(const struct dwarves_operation *operation);

/* The address in the frame that @operation gives @local, where @frame holds; or NODE_ZERO. */
struct value frame_location(const struct builder *builder, const struct dwarves_local *local,
			    const struct dwarves_operation *operation, uint64_t address,
			    struct frame_state frame);
