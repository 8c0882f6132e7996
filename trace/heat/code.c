#include "heat/code.h"

#include <string.h>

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
	*access = (struct heat_access){ .address = address,
					.outcome = reason ? HEAT_UNKNOWN : HEAT_NO_ACCESS,
					.reason = reason };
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

struct function_code *code_function_at(struct heat_code *code, uint64_t address)
{
	return described_function_at(&code->image, address) ?: bare_function_at(code, address);
}

struct flow_graph *function_flow(struct image *image, struct function_code *function)
{
	image = function->flow ? function->flow->image : image;
	image->types->unit_name = function_unit_name(function);
	if (!function->flow)
		function->flow = flow_new(image, function->copy, function->ranges, function->range_count,
					  function->entry);
	return function->flow;
}

struct flow_graph *code_flow_at(struct heat_code *code, uint64_t address)
{
	if (!code->image.set)
		return NULL;
	if (!described_function_at(&code->image, address))
		image_load_wanted(&code->image);

	struct function_code *function = code_function_at(code, address);

	if (!function ||
	    (!function->keeps_flow && !types_check(code->image.types, vector_push(&code->kept, function))))
		return NULL;
	function->keeps_flow = true;
	return function_flow(&code->image, function);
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
