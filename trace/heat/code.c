#include "heat/code.h"

#include <string.h>

#include "heat/flow/meaning.h"

enum {
	MOST_ROUNDS = 6 /* each follows one more pointer from a global or a callee to the next */
};

static const struct heat_access lost_access = { .reason = HEAT_UNDECODED };

struct dwarves_error *heat_code_new(struct heat_types *types, struct binary *binary, struct heat_code **out)
{
	struct heat_code *code = calloc(1, sizeof(*code));

	if (!code)
		return error_no_memory();
	image_open(&code->image, types, binary);
	if (types->is_out_of_memory)
		heat_code_free(code);
	else
		*out = code;
	return types_error(types);
}

void heat_code_free(struct heat_code *code)
{
	if (!code)
		return;
	for (size_t i = 0; i < code->kept.count; i++)
		flow_free(code->kept.items[i]->flow);
	vector_free(&code->kept);
	vector_free(&code->pending);
	map_free(&code->outlines);
	map_free(&code->bare);
	map_free(&code->accesses);
	map_free(&code->blanks);
	image_close(&code->image);
	free(code);
}

const struct outline *code_outline_at(struct heat_code *code, uint64_t address)
{
	struct dwarves_range range;

	if (!image_function_range(&code->image, address, &range))
		return NULL;

	const struct outline *outline = map_get(&code->outlines, range.start);

	if (!outline && (outline = flow_outline(&code->image, range)))
		types_check(code->image.types, map_put(&code->outlines, range.start, outline));
	return outline;
}

const struct heat_access *code_unknown_access(struct heat_code *code, uint64_t address,
					      enum heat_reason reason)
{
	uint64_t key = address * 16 + reason;
	struct heat_access *access = map_get(&code->blanks, key);

	_Static_assert(HEAT_REASON_COUNT <= 16, "a reason fits below the address");
	if (access && access->address == address)
		return access;
	access = types_allocate(code->image.types, sizeof(*access));
	if (!access || !types_check(code->image.types, map_put(&code->blanks, key, access)))
		return &lost_access;
	*access = (struct heat_access){ .address = address, .reason = reason };
	return access;
}

const struct heat_access *code_access(struct heat_code *code, const struct instruction *instruction)
{
	struct heat_types *types = code->image.types;
	struct heat_access *access = map_get(&code->accesses, instruction->address);

	if (access)
		return access;
	access = types_allocate(types, sizeof(*access));
	if (!access || !types_check(types, map_put(&code->accesses, instruction->address, access)))
		return &lost_access;
	*access = (struct heat_access){ .address = instruction->address,
					.flags = instruction->access,
					.width = instruction->width };
	if (instruction->traits & TRAIT_INVALID) {
		access->reason = HEAT_UNDECODED;
	} else if (!instruction->access) {
		access->outcome = HEAT_NO_ACCESS;
	} else if (instruction->traits & TRAIT_PUSH_POP) {
		access->outcome = HEAT_STACK;
		access->flags |= HEAT_IN_FRAME;
	} else {
		access->reason = HEAT_UNTYPED_POINTER;
		types_check(types, vector_push(&code->pending, access));
	}
	return access;
}

/* By its symbol; or if it has none, the instruction alone. */
static struct function_code *bare_function_at(struct heat_code *code, uint64_t address)
{
	const struct outline *outline = code_outline_at(code, address);
	struct instruction instruction = { .length = 0 };
	struct dwarves_range range = { .start = address };

	if (outline && outline_has(outline, address, OUTLINE_START))
		range = outline->range;
	else if (flow_decode(&code->image, address, &instruction))
		range.end = address + instruction.length;

	struct function_code *function = map_get(&code->bare, range.start);

	if (function)
		return function;
	function = types_allocate(code->image.types, sizeof(*function) + sizeof(range));
	if (!function || !types_check(code->image.types, map_put(&code->bare, range.start, function)))
		return NULL;
	*function = (struct function_code){ .ranges = memcpy(function + 1, &range, sizeof(range)),
					    .range_count = 1,
					    .entry = range.start };
	return function;
}

/* Its DWARF must have been sought. */
static struct function_code *function_at(struct heat_code *code, uint64_t address)
{
	return described_function_at(&code->image, address) ?: bare_function_at(code, address);
}

static struct flow_graph *flow_of(struct heat_code *code, struct function_code *function)
{
	code->image.types->unit_name = function->copy ? function->copy->unit_name : NULL;
	if (!function->flow)
		function->flow = flow_new(&code->image, function->copy, function->ranges,
					  function->range_count, function->entry);
	return function->flow;
}

static bool has_types(const struct flow_graph *flow)
{
	return flow->copy && !(flow->copy->function->entity->flags & DWARVES_UNTYPED);
}

static void attribute(struct flow_graph *flow, uint32_t index, struct heat_access *access)
{
	const struct step *step = &flow->steps.items[index];
	struct choice choice;

	solve(flow, step->memory);
	choose(flow, point_before(flow, index), step->memory, step->width, &choice);
	*access = (struct heat_access){ .address = step->address,
					.flags = step->access | choice.meaning.flags,
					.width = step->width };
	if (choice.global) {
		access->variable = choice.global->name;
		access->flags |= choice.global->is_per_cpu ? HEAT_PER_CPU : 0;
	}
	if (choice.meaning.kind == MEANS_FRAME)
		access->flags |= HEAT_IN_FRAME;
	if (!choice.failure && (step->traits & TRAIT_REPEATS))
		choice.failure = HEAT_VARIABLE_OFFSET;
	if (!choice.failure && (access->member = member_at(flow->types, choice.record, step->width))) {
		access->outcome = HEAT_MEMBER;
		access->offset = choice.record.offset;
		access->flags |= choice.is_indexed ? HEAT_INDEXED : 0;
	} else if (choice.meaning.kind == MEANS_FRAME) {
		access->outcome = HEAT_STACK;
	} else if (choice.failure == HEAT_UNTYPED_POINTER && !has_types(flow)) {
		access->reason = HEAT_NO_DEBUG_INFO;
	} else {
		access->reason = choice.failure ?: HEAT_OUTSIDE_TYPE;
	}
}

struct question {
	struct function_code *function;
	struct heat_access *access;
};

static int compare_items(const void *left, const void *right)
{
	const struct question *a = left, *b = right;

	return COMPARE(a->function->entry, b->function->entry) ?: COMPARE(!a->function->copy, !b->function->copy)
		       ?: COMPARE(a->access->address, b->access->address);
}

/* Attribute @count items of one function. False if that met a global or a callee that is yet to be read. */
static bool attribute_function(struct heat_code *code, const struct question *items, size_t count)
{
	struct flow_graph *flow = flow_of(code, items->function);
	uint64_t misses = code->image.misses;

	for (size_t i = 0; i < count; i++) {
		uint32_t step = flow ? flow_step_at(flow, items[i].access->address) : NO_INDEX;

		if (step == NO_INDEX)
			items[i].access->reason = HEAT_UNDECODED;
		else
			attribute(flow, step, items[i].access);
	}
	if (misses == code->image.misses)
		return true;
	forget_meanings(flow);
	return false;
}

/* Returns how many items need another round. They are moved to the front. */
static size_t attribute_all(struct heat_code *code, struct question *items, size_t count, bool is_last_round)
{
	size_t left = 0;

	for (size_t first = 0, end = 0; first < count; first = end) {
		struct function_code *function = items[first].function;

		while (end < count && items[end].function == function)
			end++;
		if (!attribute_function(code, items + first, end - first) && !is_last_round) {
			memmove(items + left, items + first, (end - first) * sizeof(*items));
			left += end - first;
		} else if (!function->keeps_flow) {
			flow_free(function->flow);
			function->flow = NULL;
		}
	}
	return left;
}

void code_resolve(struct heat_code *code)
{
	struct question *items = calloc(code->pending.count + 1, sizeof(*items));
	size_t count = 0;

	if (!types_check(code->image.types, items))
		return;
	for (size_t i = 0; i < code->pending.count; i++)
		described_function_at(&code->image, code->pending.items[i]->address);
	image_load_wanted(&code->image);
	for (size_t i = 0; i < code->pending.count; i++) {
		struct heat_access *access = code->pending.items[i];

		items[count] =
			(struct question){ .function = function_at(code, access->address), .access = access };
		count += items[count].function != NULL;
	}
	code->pending.count = 0;
	qsort(items, count, sizeof(*items), compare_items);
	for (unsigned round = 1; (count = attribute_all(code, items, count, round == MOST_ROUNDS)); round++)
		image_load_wanted(&code->image);
	free(items);
}

struct flow_graph *code_flow_at(struct heat_code *code, uint64_t address)
{
	if (!code->image.set)
		return NULL;
	if (!described_function_at(&code->image, address))
		image_load_wanted(&code->image);

	struct function_code *function = function_at(code, address);

	if (!function ||
	    (!function->keeps_flow && !types_check(code->image.types, vector_push(&code->kept, function))))
		return NULL;
	function->keeps_flow = true;
	return flow_of(code, function);
}

struct dwarves_error *heat_code_access(struct heat_code *code, uint64_t address,
				       const struct heat_access **out)
{
	struct instruction instruction;

	if (code->image.set && flow_decode(&code->image, address, &instruction))
		*out = code_access(code, &instruction);
	else
		*out = code_unknown_access(code, address,
					   code->image.set ? HEAT_UNDECODED : HEAT_OTHER_MACHINE);
	code_resolve(code);
	return types_error(code->image.types);
}
