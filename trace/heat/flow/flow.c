#include <string.h>

#include "base/bisect.h"
#include "heat/flow/builder.h"
#include "heat/image/globals.h"

enum {
	LONGEST_FUNCTION = 4 << 20, /* in bytes */
	LONGEST_INSTRUCTION = 15,
};

void *builder_allocate(struct builder *builder, size_t count, size_t size)
{
	return arena_zalloc(&builder->arena, (count + 1) * size);
}

uint32_t flow_step_from(const struct flow_graph *flow, uint64_t address)
{
	return BISECT(i, 0, flow->steps.count, flow->steps.items[i].address < address);
}

uint32_t flow_step_at(const struct flow_graph *flow, uint64_t address)
{
	uint32_t index = flow_step_from(flow, address);

	return index < flow->steps.count && flow->steps.items[index].address == address ? index : NO_INDEX;
}

bool flow_decode(struct image *image, uint64_t address, struct instruction *out)
{
	struct span bytes = image_bytes(image, address);
	uint8_t copy[LONGEST_INSTRUCTION];
	size_t size = min_u64(bytes.size, sizeof(copy));

	if (!size)
		return false;
	memcpy(copy, bytes.data, size);
	image_relocate(image, address, copy, size);
	image_decode(image, copy, size, address, out);
	return true;
}

static bool decode_range(struct builder *builder, struct dwarves_range range)
{
	struct image *image = builder->flow->image;
	struct span bytes = image_bytes(image, range.start);

	bytes.size = min_u64(bytes.size, range.end - range.start);
	if (image->is_unlinked && bytes.size) {
		uint8_t *copy = arena_copy(&builder->arena, bytes.data, bytes.size);

		if (!copy)
			return false;
		image_relocate(image, range.start, copy, bytes.size);
		bytes.data = copy;
	}
	for (size_t offset = 0; offset < bytes.size;) {
		if (!vector_reserve(&builder->code, builder->code.count + 1))
			return false;

		struct instruction *instruction = &builder->code.items[builder->code.count++];

		image_decode(image, bytes.data + offset, bytes.size - offset, range.start + offset,
			     instruction);
		offset += instruction->length;
	}
	return true;
}

static int compare_ranges(const void *left, const void *right)
{
	return COMPARE(((const struct dwarves_range *)left)->start,
		       ((const struct dwarves_range *)right)->start);
}

static bool decode_function(struct builder *builder, const struct dwarves_range *ranges, size_t range_count)
{
	struct dwarves_range *sorted = arena_copy(&builder->arena, ranges, range_count * sizeof(*ranges));
	struct flow_graph *flow = builder->flow;
	uint64_t reached = 0, room = LONGEST_FUNCTION;

	if (!sorted)
		return false;
	qsort(sorted, range_count, sizeof(*sorted), compare_ranges);
	for (size_t i = 0; i < range_count; i++) {
		if (sorted[i].start < reached || sorted[i].end < sorted[i].start ||
		    sorted[i].end - sorted[i].start > room)
			continue;
		if (!decode_range(builder, sorted[i]))
			return false;
		reached = sorted[i].end;
		room -= sorted[i].end - sorted[i].start;
	}
	if (!vector_reserve(&flow->steps, builder->code.count))
		return false;
	for (size_t i = 0; i < builder->code.count; i++) {
		const struct instruction *instruction = &builder->code.items[i];

		flow->steps.items[flow->steps.count++] = (struct step){ .address = instruction->address,
									.width = instruction->width,
									.length = instruction->length,
									.flow = instruction->flow,
									.traits = instruction->traits,
									.access = instruction->access };
	}
	return true;
}

static void builder_free(struct builder *builder)
{
	for (size_t i = 0; i < builder->hubs.count; i++) {
		vector_free(&builder->hubs.items[i].jumps);
		vector_free(&builder->hubs.items[i].targets);
	}
	vector_free(&builder->hubs);
	vector_free(&builder->code);
	vector_free(&builder->slots);
	vector_free(&builder->bindings);
	arena_free(&builder->arena);
}

static bool analyse(struct builder *builder)
{
	return values_start(builder->flow) && find_jump_tables(builder) && make_graph(builder) &&
	       follow_frame(builder) && collect_bindings(builder) && choose_slots(builder) &&
	       bind_slots(builder) && walk_values(builder);
}

struct flow_graph *flow_new(struct image *image, const struct dwarves_copy *copy,
			    const struct dwarves_range *ranges, size_t range_count, uint64_t entry)
{
	struct flow_graph *flow = calloc(1, sizeof(*flow));
	struct builder builder = { .flow = flow, .set = image->set, .entry_step = NO_INDEX };

	if (!types_check(image->types, flow))
		return NULL;
	*flow = (struct flow_graph){ .image = image, .types = image->types, .copy = copy };
	if (types_check(image->types, decode_function(&builder, ranges, range_count)))
		builder.entry_step = flow_step_at(flow, entry);
	if (builder.entry_step != NO_INDEX)
		types_check(image->types, analyse(&builder));
	builder_free(&builder);
	if (builder.entry_step != NO_INDEX && !image->types->is_out_of_memory)
		return flow;
	flow_free(flow);
	return NULL;
}

static void ask_for_global(struct image *image, unsigned base, int64_t constant)
{
	uint64_t address = constant;

	if (base == IMAGE_BASE || image_is_absolute(image, constant, &address))
		global_at(image, address);
}

static void fill_outline(const struct builder *builder, struct outline *outline)
{
	const struct instruction_set *set = builder->set;
	struct image *image = builder->flow->image;

	for (size_t i = 0; i < builder->code.count; i++) {
		const struct instruction *instruction = &builder->code.items[i];
		const struct effect *effect = instruction->effects;

		outline->marks[instruction->address - outline->range.start] =
			OUTLINE_START | (builder->flow->steps.items[i].is_target ? OUTLINE_TARGET : 0);
		outline->has_frame_pointer |=
			instruction->effect_count && effect->target == set->frame_pointer &&
			effect->base == set->stack_pointer && (set->fixed_length || !effect->constant);
		/* Asked for now, they are read along with the function. arm64 has only their pages here. */
		if (instruction->access)
			ask_for_global(image, instruction->memory.base, instruction->memory.displacement);
		if (instruction->effect_count && !set->fixed_length)
			ask_for_global(image, effect->base, effect->constant);
	}
}

const struct outline *flow_outline(struct image *image, struct dwarves_range range)
{
	struct flow_graph flow = { .image = image, .types = image->types };
	struct builder builder = { .flow = &flow, .set = image->set };
	struct outline *outline = NULL;

	range.end = range.start + min_u64(range.end - range.start, image_bytes(image, range.start).size);
	if (types_check(image->types, decode_function(&builder, &range, 1) && find_jump_tables(&builder)) &&
	    builder.code.count &&
	    (outline = types_allocate(image->types, sizeof(*outline) + range.end - range.start))) {
		outline->range = range;
		mark_targets(&builder);
		fill_outline(&builder, outline);
	}
	builder_free(&builder);
	vector_free(&flow.steps);
	return outline;
}

void flow_free(struct flow_graph *flow)
{
	if (!flow)
		return;
	vector_free(&flow->steps);
	vector_free(&flow->blocks);
	vector_free(&flow->nodes);
	vector_free(&flow->operands);
	vector_free(&flow->facts);
	vector_free(&flow->frame_variables);
	map_free(&flow->sums);
	arena_free(&flow->arena);
	free(flow);
}
