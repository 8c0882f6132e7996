/*
 * The bytes that a comparison of functions and variables does not see. lib/totals divides them further, but
 * it needs every symbol, which would make each comparison of two kernels a tenth slower.
 */
#include "diff/differ.h"

struct counter {
	struct differ *differ;
	struct map inputs; /* the names of those that count */
	struct map places; /* aliases and folded functions share theirs */
	uint64_t bytes;
};

static void subtract(struct counter *counter, const struct dwarves_place *place)
{
	if (!place || !place->section || !place->size ||
	    !map_get(&counter->inputs, (uintptr_t)place->input) || strcmp(place->section, "COMMON") == 0)
		return;

	uint64_t key = key_mix(key_mix((uintptr_t)place->input, place->address),
			       place->flags & DWARVES_PLACE_THREAD_LOCAL);

	if (!map_get(&counter->places, key) &&
	    differ_check(counter->differ, map_put(&counter->places, key, place)))
		counter->bytes -= place->size;
}

/* Beside a linked file, the objects that went into it do not count. */
static void add_inputs(struct counter *counter, const struct program *program)
{
	bool has_linked = false;

	for (size_t i = 0; i < program->inputs.count; i++)
		has_linked |= input_is_linked(program->inputs.items[i]);
	for (size_t i = 0; i < program->inputs.count; i++) {
		const struct input_record *input = program->inputs.items[i];

		if (has_linked && !input_is_linked(input))
			continue;
		differ_check(counter->differ, map_put(&counter->inputs, (uintptr_t)input->name, input));
		for (size_t j = 0; j < input->section_count; j++)
			if (strcmp(input->sections[j].name, "COMMON") != 0)
				counter->bytes += input->sections[j].size;
	}
}

static uint64_t uncounted_bytes(struct differ *differ, const struct program *program)
{
	struct counter counter = { .differ = differ };

	add_inputs(&counter, program);
	for (size_t i = 0; i < program->functions.count; i++) {
		const struct function *function = program->functions.items[i];

		for (size_t j = 0; entity_is_defined(function->info.entity) && j < function->instance_count;
		     j++)
			subtract(&counter, function->instances[j]->info.place);
	}
	for (size_t i = 0; i < program->variables.count; i++)
		if (entity_is_defined(program->variables.items[i]->info.entity))
			subtract(&counter, program->variables.items[i]->info.place);
	map_free(&counter.inputs);
	map_free(&counter.places);
	return counter.bytes;
}

void uncounted_compare(struct differ *differ)
{
	const unsigned needed = DWARVES_DIFF_FUNCTIONS | DWARVES_DIFF_VARIABLES;
	const struct program *old = differ->models[OLD]->program, *new = differ->models[NEW]->program;

	if ((differ->opts.parts & needed) == needed && !differ->has_btf && old && new &&
	    old->inputs.count &&new->inputs.count)
		differ->diff->uncounted =
			(int64_t)(uncounted_bytes(differ, new) - uncounted_bytes(differ, old));
}
