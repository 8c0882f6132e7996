#include "heat/samples/charge.h"

#include <elf.h>

enum {
	FURTHEST_COMPANION = 64, /* instructions */
	MOST_COMPANIONS_BEFORE = 10,
};

enum timing timing_of(const struct perf_sample *sample)
{
	uint32_t type = sample->event->attr.type;

	if (!sample->is_exact)
		return type == PERF_TYPE_TRACEPOINT ? TIMING_ASIDE : TIMING_NEXT;
	if (type == PERF_TYPE_SOFTWARE || type == PERF_TYPE_TRACEPOINT || type == PERF_TYPE_BREAKPOINT)
		return TIMING_BEFORE;
	return TIMING_PRECISE;
}

static bool is_readable(unsigned number, uint32_t changed)
{
	return number == NO_REGISTER || (number < REGISTER_COUNT && !(changed >> number & 1));
}

/* arm64's `ldr x0, [x1], #8` steps its base, which can be undone. Returns the bit of that register, or 0. */
static uint32_t undo_write_back(const struct instruction *instruction, struct memory_operand *memory)
{
	uint32_t undone = 0;

	for (unsigned i = 0; i < instruction->effect_count; i++) {
		const struct effect *effect = &instruction->effects[i];

		if (effect->target != memory->base || effect->target >= REGISTER_COUNT)
			continue;
		if (effect->kind != EFFECT_SUM || effect->base != memory->base ||
		    effect->index != NO_REGISTER || effect->target == memory->index)
			return 0;
		memory->displacement = wrapping_difference(memory->displacement, effect->constant);
		undone = UINT32_C(1) << effect->target;
	}
	return undone;
}

/* For @instruction, when the registers in @changed may differ from those that it used. */
static struct recipe recipe_for(const struct image *image, const struct instruction *instruction,
				uint32_t changed, bool has_run)
{
	struct recipe recipe = { .memory = instruction->memory };
	uint64_t absolute;

	recipe.adds_bias = recipe.memory.base == IMAGE_BASE ||
			   image_is_absolute(image, recipe.memory.displacement, &absolute);
	if (recipe.memory.base == IMAGE_BASE)
		recipe.memory.base = NO_REGISTER;
	if (has_run)
		changed |= instruction->written & ~undo_write_back(instruction, &recipe.memory);
	/* The bases of segments are not sampled, and the sections of a module each have a bias of their own.
	 */
	recipe.is_possible =
		instruction->access && !(instruction->traits & TRAIT_PUSH_POP) &&
		recipe.memory.segment == NO_REGISTER && is_readable(recipe.memory.base, changed) &&
		is_readable(recipe.memory.index, changed) && !(recipe.adds_bias && image->is_unlinked);
	return recipe;
}

/* The instruction before @address, if it falls through to there, as a call does. */
static bool decode_previous(struct image *image, const struct outline *outline, uint64_t address,
			    struct instruction *out)
{
	if (!outline_has(outline, address, OUTLINE_START) || address == outline->range.start)
		return false;
	do
		address--;
	while (!outline_has(outline, address, OUTLINE_START));
	return flow_decode(image, address, out) &&
	       (out->flow == FLOW_NEXT || out->flow == FLOW_BRANCH || out->flow == FLOW_CALL);
}

static uint32_t registers_changed(const struct image *image, const struct instruction *instruction)
{
	return instruction->written | (instruction->flow == FLOW_CALL ? ~image->set->preserved : 0);
}

struct companions {
	struct heat_code *code;
	const struct outline *outline;
	uint64_t charged;
	struct companion items[MOST_COMPANIONS];
	size_t count;
};

static void try_companion(struct companions *found, const struct instruction *instruction, uint32_t changed,
			  bool is_before)
{
	const struct image *image = &found->code->image;
	unsigned base = instruction->memory.base;
	bool is_in_frame = base == image->set->stack_pointer ||
			   (base == image->set->frame_pointer && found->outline->has_frame_pointer);
	struct companion companion = { .recipe = recipe_for(image, instruction, changed, is_before),
				       .is_before = is_before };

	if (!companion.recipe.is_possible || is_in_frame || instruction->address == found->charged ||
	    (instruction->traits & TRAIT_REPEATS))
		return;
	companion.access = code_access(found->code, instruction);
	found->items[found->count++] = companion;
}

/* The registers are those before the instruction at @sampled, but for the @unsure ones. */
static void find_companions(struct companions *found, uint64_t sampled, uint32_t unsure)
{
	struct image *image = &found->code->image;
	struct instruction each = { .address = sampled };
	uint32_t changed = unsure;

	for (unsigned i = 0; i < FURTHEST_COMPANION && found->count < MOST_COMPANIONS_BEFORE; i++) {
		if (outline_has(found->outline, each.address, OUTLINE_TARGET) ||
		    !decode_previous(image, found->outline, each.address, &each))
			break;
		if (each.flow == FLOW_CALL)
			changed |= registers_changed(image, &each);
		try_companion(found, &each, changed, true);
		changed |= each.written;
	}
	changed = unsure;
	for (unsigned i = 0; i < FURTHEST_COMPANION && found->count < MOST_COMPANIONS; i++) {
		if (!outline_has(found->outline, sampled, OUTLINE_START) ||
		    !flow_decode(image, sampled, &each))
			break;
		try_companion(found, &each, changed, false);
		changed |= registers_changed(image, &each);
		sampled += each.length;
		if ((each.flow != FLOW_NEXT && each.flow != FLOW_CALL) ||
		    outline_has(found->outline, sampled, OUTLINE_TARGET))
			break;
	}
}

/* A branch waits only for its flags, so behind a comparison with memory it counts as a part of that. */
static void look_behind_branch(struct image *image, const struct outline *outline,
			       struct instruction *previous)
{
	struct instruction comparison;

	if (previous->flow == FLOW_BRANCH && !previous->written &&
	    !outline_has(outline, previous->address, OUTLINE_TARGET) &&
	    decode_previous(image, outline, previous->address, &comparison) &&
	    (comparison.traits & TRAIT_FUSES))
		*previous = comparison;
}

static void charge_previous(struct heat_code *code, const struct outline *outline, uint64_t address,
			    struct charge *out)
{
	struct instruction previous;

	if (!outline) {
		out->access = code_unknown_access(code, address, HEAT_NO_DEBUG_INFO);
	} else if (!decode_previous(&code->image, outline, address, &previous)) {
		out->access = code_unknown_access(code, address, HEAT_UNKNOWN_PREVIOUS);
	} else if (previous.flow == FLOW_CALL) {
		out->access = code_unknown_access(code, previous.address, HEAT_UNKNOWN_PREVIOUS);
	} else if (outline_has(outline, address, OUTLINE_TARGET)) {
		/* The sample may have come by the jump, with other values in the registers. */
		out->access = code_access(code, &previous);
	} else {
		look_behind_branch(&code->image, outline, &previous);
		out->access = code_access(code, &previous);
		out->recipe = recipe_for(&code->image, &previous, 0, true);
	}
}

/* Its place in the source is that of the call before, if there is one. */
static void charge_aside(struct heat_code *code, uint64_t address, struct charge *out)
{
	const struct outline *outline = code->image.set ? code_outline_at(code, address) : NULL;
	struct instruction previous;

	if (outline && decode_previous(&code->image, outline, address, &previous) &&
	    previous.flow == FLOW_CALL)
		address = previous.address;
	out->access = code_unknown_access(code, address, HEAT_NO_REASON);
}

void charge_at(struct heat_code *code, uint64_t address, enum timing timing, bool wants_companions,
	       struct charge *out)
{
	struct image *image = &code->image;
	struct instruction sampled;

	*out = (struct charge){ .access = NULL };
	if (timing == TIMING_ASIDE) {
		charge_aside(code, address, out);
		return;
	}
	if (!image->set || !flow_decode(image, address, &sampled)) {
		out->access =
			code_unknown_access(code, address, image->set ? HEAT_UNDECODED : HEAT_OTHER_MACHINE);
		return;
	}

	struct companions found = { .code = code, .outline = code_outline_at(code, address) };
	uint32_t unsure = timing == TIMING_PRECISE ? registers_changed(image, &sampled) : 0;

	if (timing == TIMING_NEXT && !(sampled.traits & TRAIT_REPEATS)) {
		charge_previous(code, found.outline, address, out);
	} else {
		out->access = code_access(code, &sampled);
		out->recipe = recipe_for(image, &sampled, unsure, false);
	}
	if (!wants_companions || !found.outline)
		return;
	found.charged = out->access->address;
	find_companions(&found, address, unsure);
	out->companions =
		arena_copy(&image->types->arena, found.items, (found.count ?: 1) * sizeof(*found.items));
	out->companion_count = types_check(image->types, out->companions) ? found.count : 0;
}

static bool read_register(const struct sample *sample, unsigned number, uint64_t *value)
{
	const struct register_dump *dump = sample_register_dump(sample);

	*value = 0;
	return number == NO_REGISTER ||
	       (register_dump_machine(dump, sample->machine) == sample->code.binary->machine &&
		register_dump_read(dump, sample->machine, sample->recorded->is_big_endian, number, value));
}

/* arm64 ignores the top byte of an address, where allocators keep tags. */
static uint64_t untagged(unsigned machine, uint64_t address)
{
	const uint64_t top_byte = UINT64_C(0xff) << 56;

	if (machine == EM_AARCH64)
		return address >> 55 & 1 ? address | top_byte : address & ~top_byte;
	return machine == EM_386 ? (uint32_t)address : address;
}

bool recipe_follow(const struct recipe *recipe, const struct sample *sample, uint64_t *address)
{
	const struct memory_operand *memory = &recipe->memory;
	const struct location *code = &sample->code;
	uint64_t base, index;

	if (!recipe->is_possible || !read_register(sample, memory->base, &base) ||
	    !read_register(sample, memory->index, &index))
		return false;
	if (memory->is_index_narrow)
		index = memory->is_index_signed ? (uint64_t)(int32_t)index : (uint32_t)index;
	*address = base + index * memory->scale + memory->displacement;
	if (recipe->adds_bias)
		*address += code->runtime_address - code->address;
	*address = untagged(code->binary->machine, *address);
	return true;
}

bool recorded_address(const struct sample *sample, uint64_t *address)
{
	const struct perf_sample *recorded = sample->recorded;
	bool is_fault = recorded->event->attr.type == PERF_TYPE_SOFTWARE;

	*address = untagged(sample->machine, recorded->address);
	/* A fault or a breakpoint may be that of fetching the instruction. s390x tells only a fault's page.
	 */
	return recorded->address && recorded->address != recorded->ip &&
	       !(is_fault && sample->machine == EM_S390);
}
