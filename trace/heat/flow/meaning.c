/*
 * The meanings of atoms. Those that one address depends on are solved together, by iteration, since a loop
 * makes them depend on each other. Nothing else is looked at: the type of a global or of a callee may take
 * reading another compile unit.
 */
#include "heat/flow/meaning.h"

#include <string.h>

enum {
	MOST_CHANGES = 16 /* an atom that has not settled by then may be anything */
};

struct solution {
	struct meaning meaning;
	uint32_t changed_at, evaluated_at; /* by the clock of its solve() */
	uint32_t changes;
};

/* Atoms, each with the order of its block in the upper half. */
typedef VECTOR(uint64_t) atom_list;

static const struct meaning anything = { .kind = MEANS_NUMBER,
					 .pointer = { .stride = 1, .is_start_unknown = true } };

static struct meaning pointing_to(const struct shape *shape)
{
	return shape->kind == SHAPE_VOID ? anything
					 : (struct meaning){ .kind = MEANS_POINTER, .pointer.shape = shape };
}

static struct meaning meaning_of_atom(struct flow_graph *flow, uint32_t index)
{
	const struct node *node = &flow->nodes.items[index];

	switch (node->kind) {
	case NODE_UNDEFINED:
	case NODE_UNUSED:
		return (struct meaning){ .kind = MEANS_NOTHING };
	case NODE_IMAGE:
		return (struct meaning){ .kind = MEANS_GLOBAL };
	case NODE_THREAD:
		return (struct meaning){ .kind = MEANS_THREAD_BASE, .flags = HEAT_THREAD_LOCAL };
	case NODE_CPU:
		return (struct meaning){ .kind = MEANS_CPU_BASE, .flags = HEAT_PER_CPU };
	case NODE_TASK:
		return pointing_to(task_shape(flow->image));
	case NODE_FRAME:
		return (struct meaning){ .kind = MEANS_FRAME, .frame = index };
	default:
		return node->solution ? node->solution->meaning : anything;
	}
}

static struct meaning add(struct meaning a, struct meaning b)
{
	bool is_a_offset = a.kind == MEANS_NUMBER || a.kind >= MEANS_THREAD_BASE;
	bool is_b_offset = b.kind == MEANS_NUMBER || b.kind >= MEANS_THREAD_BASE;
	struct meaning sum = a.kind == MEANS_NUMBER || (is_a_offset && !is_b_offset) ? b : a;

	if (!is_a_offset && !is_b_offset)
		return anything;
	sum.pointer.offset = wrapping_sum(a.pointer.offset, b.pointer.offset);
	sum.pointer.stride = common_stride(a.pointer.stride, b.pointer.stride);
	sum.pointer.is_start_unknown = a.pointer.is_start_unknown || b.pointer.is_start_unknown;
	sum.flags = a.flags | b.flags;
	sum.is_conflict = a.is_conflict || b.is_conflict;
	return sum;
}

static struct meaning multiple(struct meaning meaning, int64_t factor)
{
	struct pointer number = meaning.kind == MEANS_NUMBER ? meaning.pointer : anything.pointer;
	uint64_t stride;

	if (factor == 1)
		return meaning;
	if (__builtin_mul_overflow(number.stride, magnitude(factor), &stride))
		return anything;
	return (struct meaning){ .kind = MEANS_NUMBER,
				 .pointer = { .offset = wrapping_product(number.offset, factor),
					      .stride = stride,
					      .is_start_unknown = number.is_start_unknown } };
}

struct meaning meaning_of_terms(struct flow_graph *flow, const struct terms *terms, int64_t constant)
{
	struct meaning sum = { .kind = MEANS_NUMBER, .pointer.offset = constant };

	for (unsigned i = 0; i < terms->count; i++) {
		struct meaning term = meaning_of_atom(flow, terms->items[i].node);

		if (term.kind == MEANS_NOTHING)
			return term;
		sum = add(sum, multiple(term, terms->items[i].constant));
	}
	return sum;
}

struct meaning meaning_of(struct flow_graph *flow, struct value value)
{
	struct terms terms;

	terms_of(flow, value.node, &terms);
	return meaning_of_terms(flow, &terms, value.constant);
}

static const struct got_entry *got_entry_at(struct flow_graph *flow, struct value address)
{
	return address.node == NODE_IMAGE ? image_got_entry(flow->image, address.constant) : NULL;
}

static struct meaning meaning_of_entry(const struct got_entry *entry)
{
	bool is_address = entry->kind == GOT_ADDRESS;

	return (struct meaning){ .kind = is_address ? MEANS_GLOBAL : MEANS_THREAD_DATA,
				 .flags = is_address ? 0 : HEAT_THREAD_LOCAL,
				 .pointer.offset = (int64_t)entry->target };
}

static bool holds_cpu_offset(const struct image *image, const struct global *global)
{
	return global && image->binary->kind != BINARY_USER &&
	       (strcmp(global->name, "this_cpu_off") == 0 || strcmp(global->name, "__per_cpu_offset") == 0);
}

static struct meaning meaning_of_load(struct flow_graph *flow, uint32_t step, struct value address)
{
	const struct got_entry *entry = got_entry_at(flow, address);
	struct choice choice;

	if (entry)
		return meaning_of_entry(entry);
	choose(flow, point_before(flow, step), address, flow->image->set->word_size, &choice);
	if (holds_cpu_offset(flow->image, choice.global))
		return meaning_of_atom(flow, NODE_CPU);
	if (choice.loaded)
		return pointing_to(shape_target(flow->types, choice.loaded));

	/* A list that starts as NULL is not read from until it has an element. */
	bool is_null = choice.meaning.kind == MEANS_NUMBER && !choice.meaning.pointer.stride;

	if (choice.failure == HEAT_UNTYPED_POINTER && (is_null || choice.meaning.kind == MEANS_NOTHING))
		return (struct meaning){ .kind = MEANS_NOTHING };
	return anything;
}

/* Whether a variable takes the result of a call at once, so that the callee need not be looked up. */
static bool is_named_at_once(const struct flow_graph *flow, const struct node *call)
{
	for (uint32_t i = call->first_fact; i != NO_INDEX; i = flow->facts.items[i].next) {
		const struct fact *fact = &flow->facts.items[i];

		if (fact->shape->kind >= SHAPE_RECORD &&
		    flow->steps.items[fact->step].block == flow->steps.items[call->step].block)
			return true;
	}
	return false;
}

static struct meaning meaning_of_call(struct flow_graph *flow, const struct node *call,
				      const struct value *operands)
{
	const struct got_entry *argument = got_entry_at(flow, operands[1]);

	if (argument && argument->kind == GOT_THREAD_LOOKUP)
		return meaning_of_entry(argument);
	if (is_named_at_once(flow, call))
		return anything;

	struct meaning callee = best_meaning(flow, point_before(flow, call->step), operands[0]);
	const struct shape *result;

	/* A descriptor of a thread-local variable starts with the function that finds it. */
	if (callee.kind == MEANS_NOTHING || callee.kind == MEANS_THREAD_DATA)
		return callee;
	if (callee.kind == MEANS_GLOBAL && !callee.pointer.stride)
		result = result_of_function(flow->image, callee.pointer.offset);
	else if (callee.kind == MEANS_POINTER && callee.pointer.shape->kind == SHAPE_FUNCTION)
		result = shape_target(flow->types, callee.pointer.shape);
	else
		return anything;
	/* Whether a struct comes in registers or in memory depends on more than its layout. */
	return result->kind == SHAPE_POINTER ? pointing_to(shape_target(flow->types, result)) : anything;
}

/* If @operand is the atom @self plus something, store in *@stride what that is a multiple of. */
static bool is_induction(struct flow_graph *flow, uint32_t self, struct value operand, uint64_t *stride)
{
	struct terms terms;

	terms_of(flow, operand.node, &terms);
	for (unsigned i = 0; i < terms.count; i++) {
		if (terms.items[i].node != self || terms.items[i].constant != 1)
			continue;
		terms.items[i] = terms.items[--terms.count];

		struct meaning step = meaning_of_terms(flow, &terms, operand.constant);

		if (step.kind == MEANS_NUMBER)
			*stride = common_stride(
				*stride, common_stride(magnitude(step.pointer.offset), step.pointer.stride));
		return step.kind <= MEANS_NUMBER;
	}
	return false;
}

static struct point point_at_end(const struct flow_graph *flow, uint32_t block)
{
	return (struct point){ .block = block,
			       .step = block == NO_INDEX ? NO_INDEX
							 : flow->blocks.items[block].end_step - 1 };
}

static struct meaning meaning_of_phi(struct flow_graph *flow, uint32_t index)
{
	const struct node *phi = &flow->nodes.items[index];
	const struct value *operands = flow->operands.items + phi->first_operand;
	struct meaning all = { .kind = MEANS_NOTHING };
	uint64_t stride = 0;

	/* What enters a loop comes first, since its offset is that of an element which exists. */
	for (unsigned pass = 0; pass < 2; pass++) {
		for (uint32_t i = 0; i < phi->operand_count; i++) {
			uint32_t from = operands[i].block;
			bool is_back = from != NO_INDEX && flow_dominates(flow, phi->step, from);
			struct point point = point_at_end(flow, from);

			if (is_back != (pass == 1) || is_induction(flow, index, operands[i], &stride))
				continue;
			all = merge(flow, point, all, best_meaning(flow, point, operands[i]), is_back);
			if (all.kind == MEANS_NUMBER && all.pointer.is_start_unknown &&
			    all.pointer.stride == 1 && !all.pointer.offset)
				return all;
		}
	}
	all.pointer.stride = all.kind == MEANS_NOTHING ? 0 : common_stride(all.pointer.stride, stride);
	return all;
}

static struct meaning evaluate_atom(struct flow_graph *flow, uint32_t index)
{
	const struct node *node = &flow->nodes.items[index];
	const struct value *operands = flow->operands.items + node->first_operand;

	if (node->kind == NODE_PHI)
		return meaning_of_phi(flow, index);
	if (node->kind == NODE_LOAD)
		return meaning_of_load(flow, node->step, operands[0]);
	if (node->kind == NODE_CALL)
		return meaning_of_call(flow, node, operands);

	struct point point = point_before(flow, node->step);

	return merge(flow, point, best_meaning(flow, point, operands[0]),
		     best_meaning(flow, point, operands[1]), false);
}

/* How many of its operands the meaning of @node depends on. */
static uint32_t dependency_count(const struct flow_graph *flow, const struct node *node)
{
	return node->kind == NODE_CALL ? !is_named_at_once(flow, node) : node->operand_count;
}

static bool add_unsolved(struct flow_graph *flow, uint32_t sum, atom_list *atoms)
{
	struct terms terms;

	terms_of(flow, sum, &terms);
	for (unsigned i = 0; i < terms.count; i++) {
		struct node *node = &flow->nodes.items[terms.items[i].node];

		if (node->kind < NODE_LOAD || node->solution)
			continue;

		uint32_t block = node->kind == NODE_PHI ? node->step : flow->steps.items[node->step].block;

		node->solution = arena_zalloc(&flow->arena, sizeof(*node->solution));
		if (!node->solution || !vector_push(atoms, (uint64_t)flow->blocks.items[block].order << 32 |
								   terms.items[i].node))
			return false;
	}
	return true;
}

static bool is_stale(const struct flow_graph *flow, const struct node *node)
{
	struct terms terms;

	if (!node->solution->evaluated_at)
		return true;
	for (uint32_t i = 0, count = dependency_count(flow, node); i < count; i++) {
		terms_of(flow, flow->operands.items[node->first_operand + i].node, &terms);
		for (unsigned j = 0; j < terms.count; j++) {
			const struct solution *other = flow->nodes.items[terms.items[j].node].solution;

			if (other && other->changed_at >= node->solution->evaluated_at)
				return true;
		}
	}
	return false;
}

static bool are_equal(struct meaning a, struct meaning b)
{
	return a.kind == b.kind && a.flags == b.flags && a.frame == b.frame &&
	       a.pointer.shape == b.pointer.shape && a.pointer.offset == b.pointer.offset &&
	       a.pointer.stride == b.pointer.stride &&
	       a.pointer.is_start_unknown == b.pointer.is_start_unknown;
}

/* True if its meaning changes. */
static bool update(struct flow_graph *flow, uint32_t index, uint32_t *clock)
{
	struct solution *solution = flow->nodes.items[index].solution;

	if (solution->changes == MOST_CHANGES || !is_stale(flow, &flow->nodes.items[index]))
		return false;

	struct meaning meaning = evaluate_atom(flow, index);

	solution->evaluated_at = ++*clock;
	if (are_equal(meaning, solution->meaning))
		return false;
	solution->meaning = ++solution->changes == MOST_CHANGES ? anything : meaning;
	solution->changed_at = *clock;
	return true;
}

static int compare_atoms(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

void solve(struct flow_graph *flow, struct value value)
{
	atom_list atoms = { 0 };
	bool is_whole = add_unsolved(flow, value.node, &atoms);
	uint32_t clock = 0;

	for (size_t i = 0; is_whole && i < atoms.count; i++) {
		const struct node *node = &flow->nodes.items[(uint32_t)atoms.items[i]];

		for (uint32_t j = 0, count = dependency_count(flow, node); is_whole && j < count; j++)
			is_whole = add_unsolved(flow, flow->operands.items[node->first_operand + j].node,
						&atoms);
	}
	vector_sort(&atoms, compare_atoms);
	for (bool has_changed = types_check(flow->types, is_whole); has_changed;) {
		has_changed = false;
		for (size_t i = 0; i < atoms.count; i++)
			has_changed |= update(flow, (uint32_t)atoms.items[i], &clock);
	}
	for (size_t i = 0; i < atoms.count; i++)
		flow->nodes.items[(uint32_t)atoms.items[i]].solution->changed_at = 0;
	vector_free(&atoms);
}

void forget_meanings(struct flow_graph *flow)
{
	for (size_t i = 0; i < flow->nodes.count; i++)
		flow->nodes.items[i].solution = NULL;
}
