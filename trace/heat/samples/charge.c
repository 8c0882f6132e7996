#include "heat/samples/charge.h"

#include <elf.h>

enum {
	FURTHEST_COMPANION = 64, /* instructions */
	MOST_COMPANIONS_BEFORE = 10,
};

enum timing timing_of(const struct perf_sample *sample)
{
	if (!sample->is_exact)
		return TIMING_NEXT;
	return sample->event->attr.type == PERF_TYPE_SOFTWARE ? TIMING_BEFORE : TIMING_PRECISE;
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

		if (effect->target != memory->base)
			continue;
		if (effect->kind != EFFECT_SUM || effect->base != memory->base ||
		    effect->index != NO_REGISTER || effect->target == memory->index)
			return 0;
		memory->displacement = wrapping_difference(memory->displacement, effect->constant);
		undone = UINT32_C(1) << effect->target;
	}
	return undone;
}

/* For the access of @index, when the registers in @changed may differ from those that it used. */
static struct recipe recipe_for(struct flow_graph *flow, uint32_t index, uint32_t changed, bool has_run)
{
	const struct step *step = &flow->steps.items[index];
	struct image *image = flow->image;
	struct recipe recipe = { .is_possible = false };
	struct instruction instruction;
	uint64_t absolute;

	if (!step->access || !flow_decode(image, step->address, &instruction))
		return recipe;
	recipe.memory = instruction.memory;
	if (step->memory.node == NODE_IMAGE) {
		recipe.memory = (struct memory_operand){ .displacement = step->memory.constant,
							 .segment = NO_REGISTER,
							 .base = NO_REGISTER,
							 .index = NO_REGISTER };
		recipe.adds_bias = true;
	} else if (image_is_absolute(image, recipe.memory.displacement, &absolute)) {
		recipe.adds_bias = true;
	}
	if (has_run)
		changed |= step->written & ~undo_write_back(&instruction, &recipe.memory);
	/* The bases of segments are not sampled, and the sections of a module each have a bias of their own.
	 */
	recipe.is_possible =
		recipe.memory.segment == NO_REGISTER && is_readable(recipe.memory.base, changed) &&
		is_readable(recipe.memory.index, changed) && !(recipe.adds_bias && image->is_unlinked);
	return recipe;
}

struct companions {
	struct flow_graph *flow;
	struct companion items[MOST_COMPANIONS];
	size_t count;
};

static void try_companion(struct companions *found, uint32_t index, uint32_t changed, bool is_before)
{
	struct flow_graph *flow = found->flow;
	const struct step *step = &flow->steps.items[index];

	if (!step->access || (step->traits & (TRAIT_PUSH_POP | TRAIT_REPEATS)) ||
	    value_is_in_frame(flow, step->memory))
		return;

	struct companion companion = { .recipe = recipe_for(flow, index, changed, is_before),
				       .is_before = is_before };

	if (companion.recipe.is_possible &&
	    (companion.access = code_access(flow, index))->outcome != HEAT_STACK)
		found->items[found->count++] = companion;
}

static uint32_t registers_changed(const struct flow_graph *flow, const struct step *step)
{
	return step->written | (step->flow == FLOW_CALL ? ~flow->image->set->preserved : 0);
}

static bool falls_into(const struct step *step, const struct step *next)
{
	return step->address + step->length == next->address &&
	       (step->flow == FLOW_NEXT || step->flow == FLOW_BRANCH || step->flow == FLOW_CALL);
}

/* The registers are those before @sampled, but for the @unsure ones. */
static void find_companions(struct flow_graph *flow, uint32_t sampled, uint32_t charged, uint32_t unsure,
			    struct charge *out)
{
	const struct step *steps = flow->steps.items;
	struct companions found = { .flow = flow };
	uint32_t changed = unsure, end = flow->blocks.items[steps[sampled].block].end_step;

	for (uint32_t i = sampled;
	     i-- && sampled - i <= FURTHEST_COMPANION && found.count < MOST_COMPANIONS_BEFORE;) {
		if (steps[i + 1].is_target || !falls_into(&steps[i], &steps[i + 1]))
			break;
		if (i != charged)
			try_companion(&found, i,
				      steps[i].flow == FLOW_CALL
					      ? changed | registers_changed(flow, &steps[i])
					      : changed,
				      true);
		changed |= registers_changed(flow, &steps[i]);
	}
	changed = unsure;
	for (uint32_t i = sampled;
	     i < end && i - sampled <= FURTHEST_COMPANION && found.count < MOST_COMPANIONS; i++) {
		if (i != charged)
			try_companion(&found, i, changed, false);
		changed |= registers_changed(flow, &steps[i]);
	}
	if (!found.count)
		return;
	out->companions = arena_copy(&flow->arena, found.items, found.count * sizeof(*found.items));
	out->companion_count = types_check(flow->types, out->companions) ? found.count : 0;
}

static void charge_step(struct flow_graph *flow, uint32_t index, uint32_t unsure, bool has_run,
			struct charge *out)
{
	out->access = code_access(flow, index);
	if (out->access->outcome != HEAT_STACK)
		out->recipe = recipe_for(flow, index, unsure, has_run);
}

/* Returns the step that is charged, or NO_INDEX. */
static uint32_t charge_previous(struct heat_code *code, struct code_place place, struct charge *out)
{
	const struct step *sampled = &place.flow->steps.items[place.step];
	const struct step *previous = place.step && falls_into(sampled - 1, sampled) ? sampled - 1 : NULL;

	if (place.is_stray) {
		out->access = code_unknown_access(code, sampled->address, HEAT_NO_DEBUG_INFO);
	} else if (!previous || previous->flow == FLOW_CALL) {
		out->access =
			code_unknown_access(code, (previous ?: sampled)->address, HEAT_UNKNOWN_PREVIOUS);
	} else {
		charge_step(place.flow, place.step - 1, 0, true, out);
		/* The sample may have come by the jump, with other values in the registers. */
		out->recipe.is_possible &= !sampled->is_target;
		return place.step - 1;
	}
	return NO_INDEX;
}

void charge_at(struct heat_code *code, uint64_t address, enum timing timing, bool wants_companions,
	       struct charge *out)
{
	struct code_place place = code_place_at(code, address);

	*out = (struct charge){ .access = NULL };
	if (!place.flow) {
		out->access = code_unknown_access(code, address,
						  code->image.set ? HEAT_UNDECODED : HEAT_OTHER_MACHINE);
		return;
	}

	const struct step *step = &place.flow->steps.items[place.step];
	uint32_t unsure = timing == TIMING_PRECISE ? registers_changed(place.flow, step) : 0,
		 charged = place.step;

	if (timing == TIMING_NEXT && !(step->traits & TRAIT_REPEATS))
		charged = charge_previous(code, place, out);
	else
		charge_step(place.flow, place.step, unsure, false, out);
	if (wants_companions)
		find_companions(place.flow, place.step, charged, unsure, out);
}

static bool read_register(struct sampled_registers *sampled, unsigned number, uint64_t *value)
{
	const struct sample *sample = sampled->sample;

	*value = 0;
	if (number == NO_REGISTER)
		return true;
	if (!sampled->is_read && (!sample_registers(sample, &sampled->registers) ||
				  sampled->registers.machine != sample->code.binary->machine))
		sampled->registers.known = 0;
	sampled->is_read = true;
	return registers_get(&sampled->registers, number, value);
}

/* arm64 ignores the top byte of an address, where allocators keep tags. */
static uint64_t untagged(unsigned machine, uint64_t address)
{
	const uint64_t top_byte = UINT64_C(0xff) << 56;

	if (machine == EM_AARCH64)
		return address >> 55 & 1 ? address | top_byte : address & ~top_byte;
	return machine == EM_386 ? (uint32_t)address : address;
}

bool recipe_follow(const struct recipe *recipe, struct sampled_registers *sampled, uint64_t *address)
{
	const struct memory_operand *memory = &recipe->memory;
	const struct location *code = &sampled->sample->code;
	uint64_t base, index;

	if (!recipe->is_possible || !read_register(sampled, memory->base, &base) ||
	    !read_register(sampled, memory->index, &index))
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
	/* A fault may be that of fetching the instruction. s390x tells only the page. */
	return recorded->address &&
	       !(is_fault && (recorded->address == recorded->ip || sample->machine == EM_S390));
}
