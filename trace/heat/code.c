#include "heat/code.h"

#include <string.h>

#include "heat/flow/meaning.h"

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
	for (size_t i = 0; i < code->flows.count; i++)
		flow_free(code->flows.items[i]);
	vector_free(&code->flows);
	vector_free(&code->analysed);
	map_free(&code->strays);
	map_free(&code->blanks);
	image_close(&code->image);
	free(code);
}

/* How many of the analysed ranges start at @address or before it. */
static size_t count_up_to(const struct heat_code *code, uint64_t address)
{
	size_t count = 0;

	for (size_t end = code->analysed.count; count < end;) {
		size_t middle = count + (end - count) / 2;

		if (code->analysed.items[middle].range.start <= address)
			count = middle + 1;
		else
			end = middle;
	}
	return count;
}

static void remember(struct heat_code *code, struct analysed analysed)
{
	size_t index = count_up_to(code, analysed.range.start);

	if (!types_check(code->image.types, vector_push(&code->analysed, analysed)))
		return;
	memmove(code->analysed.items + index + 1, code->analysed.items + index,
		(code->analysed.count - 1 - index) * sizeof(analysed));
	code->analysed.items[index] = analysed;
}

static struct flow_graph *analyse(struct heat_code *code, const struct dwarves_scope *function)
{
	struct flow_graph *flow = flow_new(&code->image, function->copy, function->ranges,
					   function->range_count, function->entry_address);

	if (!flow || types_check(code->image.types, vector_push(&code->flows, flow)))
		return flow;
	flow_free(flow);
	return NULL;
}

static struct flow_graph *function_at(struct heat_code *code, uint64_t address)
{
	struct image *image = &code->image;
	size_t before = count_up_to(code, address);
	const struct dwarves_scope *function = NULL;
	struct dwarves_range range;
	struct dwarves_scope bare = { .ranges = &range, .range_count = 1 };

	if (before && range_has(code->analysed.items[before - 1].range, address))
		return code->analysed.items[before - 1].flow;
	if (image->dwarf &&
	    !types_absorb(image->types, dwarves_file_scope_at(image->dwarf, address, &function)))
		function = NULL;
	while (function && function->parent)
		function = function->parent;
	if (!function) {
		if (!image_function_range(image, address, &range))
			return NULL;
		bare.entry_address = range.start;
		function = &bare;
	}

	struct flow_graph *flow = analyse(code, function);

	for (size_t i = 0; i < function->range_count; i++)
		remember(code, (struct analysed){ .range = function->ranges[i], .flow = flow });
	return flow;
}

struct code_place code_place_at(struct heat_code *code, uint64_t address)
{
	struct code_place place = { .flow = code->image.set ? function_at(code, address) : NULL };
	struct instruction instruction;

	if (!code->image.set || (place.flow && (place.step = flow_step_at(place.flow, address)) != NO_INDEX))
		return place;
	place = (struct code_place){ .flow = map_get(&code->strays, address), .is_stray = true };
	if (place.flow || !flow_decode(&code->image, address, &instruction))
		return place;

	const struct dwarves_range range = { .start = address, .end = address + instruction.length };

	place.flow = analyse(code, &(struct dwarves_scope){
					   .ranges = &range, .range_count = 1, .entry_address = address });
	if (place.flow)
		types_check(code->image.types, map_put(&code->strays, address, place.flow));
	return place;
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

static void attribute(struct flow_graph *flow, uint32_t index, struct heat_access *access)
{
	const struct step *step = &flow->steps.items[index];
	struct choice choice;

	solve(flow, step->memory);
	choose(flow, point_before(flow, index), step->memory, step->width, &choice);
	access->flags |= choice.meaning.flags;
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
	} else if (choice.failure == HEAT_UNTYPED_POINTER &&
		   (!flow->copy || (flow->copy->function->entity->flags & DWARVES_UNTYPED))) {
		access->reason = HEAT_NO_DEBUG_INFO;
	} else {
		access->reason = choice.failure ?: HEAT_OUTSIDE_TYPE;
	}
}

const struct heat_access *code_access(struct flow_graph *flow, uint32_t index)
{
	struct step *step = &flow->steps.items[index];

	if (step->answer)
		return step->answer;

	struct heat_access *access = types_allocate(flow->types, sizeof(*access));

	if (!access)
		return &lost_access;
	*access =
		(struct heat_access){ .address = step->address, .flags = step->access, .width = step->width };
	if (step->traits & TRAIT_INVALID) {
		access->reason = HEAT_UNDECODED;
	} else if (!step->access) {
		access->outcome = HEAT_NO_ACCESS;
	} else if (step->traits & TRAIT_PUSH_POP) {
		access->outcome = HEAT_STACK;
		access->flags |= HEAT_IN_FRAME;
	} else {
		attribute(flow, index, access);
	}
	return step->answer = access;
}

struct dwarves_error *heat_code_access(struct heat_code *code, uint64_t address,
				       const struct heat_access **out)
{
	struct code_place place = code_place_at(code, address);

	*out = place.flow ? code_access(place.flow, place.step)
			  : code_unknown_access(code, address,
						code->image.set ? HEAT_UNDECODED : HEAT_OTHER_MACHINE);
	return types_error(code->image.types);
}
