/* What callers would notice of a change in a prototype, or in how its arguments travel. */
#include <dwarf.h>

#include "arch/options.h"
#include "base/demangle.h"
#include "base/out.h"
#include "diff/abi/walk.h"
#include "diff/passing.h"

void check_passing(struct walk *walk, struct job job)
{
	struct differ *differ = walk->differ;
	const struct dwarves_type *old = job_definition(walk, &job, OLD),
				  *new = job_definition(walk, &job, NEW);
	bool is_result = job.use == USE_RESULT;

	/* Another size, or another scalar, is a break already. */
	if (!old || !new || old->key.size != new->key.size || (!old->layout && !new->layout) ||
	    differ->has_btf)
		return;

	enum passing_change change = passing_compare(old, new, is_result);
	/* -freg-struct-return. Only gcc records its flags. */
	bool is_returned_otherwise = is_result && change == PASSING_CANNOT_TELL &&
				     ((type_abi_options(old) ^ type_abi_options(new)) & ABI_SMALL_RESULTS);

	if (is_returned_otherwise && is_power_of_two(old->key.size) &&
	    !((old->notes | new->notes) & NOTE_CLANG))
		change = PASSING_CHANGED;
	job.types[OLD] = old;
	job.types[NEW] = new;
	if (change == PASSING_CANNOT_TELL && !((old->notes | new->notes) & NOTE_HOLDS_DECLARATION) &&
	    (facts_of(differ, old)->fingerprint != facts_of(differ, new)->fingerprint ||
	     is_returned_otherwise))
		report_type(walk, &job, DWARVES_ABI_PASSING_UNKNOWN, OLD);
	if (change != PASSING_CHANGED)
		return;

	struct out event = { 0 };
	const char *before = passing_describe(old, is_result), *after = passing_describe(new, is_result);

	out_text(&event, is_result ? "is returned " : "is passed ");
	if (is_returned_otherwise)
		out_text(&event, "in registers in only one of the builds");
	else if (strstr(before, "registers") && strstr(after, "registers"))
		out_text(&event, "in other registers");
	else
		out_format(&event, "%s, and was %s", after, before);
	if (job_has_namesakes(differ, &job))
		walk_take_step(walk, &job);
	report_break(walk, job.step, job.via, differ_keep_text(differ, &event));
}

/* @number counts the parameters from 1, and is 0 for the result. */
static void enqueue_passed(struct walk *walk, const struct job *from, const struct dwarves_type *old,
			   const struct dwarves_type *new, uint32_t number)
{
	size_t index = walk->queue.count;

	walk_enqueue(walk, from, old, new,
		     (struct via){ .role = number ? "parameter" : "result", .number = number });
	if (index < walk->queue.count)
		walk->queue.items[index].use = number ? USE_PARAMETER : USE_RESULT;
}

/* clang 14 records a convention such as ms_abi in the prototype, and gcc 12 none (test_calling_conventions).
 */
static bool recorded_conventions_differ(const struct differ *differ, const struct dwarves_type *old,
					const struct dwarves_type *new)
{
	return !differ->has_btf && (old->notes & new->notes &NOTE_CLANG) &&
	       old->key.encoding != new->key.encoding;
}

static bool has_this(const struct dwarves_type *function)
{
	return function->key.field_count && (function->fields[0].flags & FIELD_ARTIFICIAL);
}

static bool is_symbols_own(const struct job *job)
{
	const struct dwarves_entity *entity = job->step->entities[OLD];

	return !job->step->previous && entity && job->types[OLD] == entity->type;
}

/* Without a prototype, callers pass a float as a double. */
static void check_promotions(struct walk *walk, const struct job *job)
{
	const struct dwarves_type *function = job->types[OLD];

	if (!is_symbols_own(job) || walk->differ->has_btf ||
	    !((job->step->entities[OLD]->flags ^ job->step->entities[NEW]->flags) & ENTITY_OLD_STYLE))
		return;
	for (uint32_t i = 0; i < function->key.field_count; i++) {
		const struct type_key *key = &type_strip(function->fields[i].type)->key;

		if (key->kind == DWARVES_BASE && key->encoding == DW_ATE_float && key->size == 4)
			report_break(walk, job->step, (struct via){ .role = "parameter", .number = i + 1 },
				     "is passed as a double in the build that has no prototype");
	}
}

/* A mangled name spells out all the parameters, but not whether a method is static. */
static bool name_fixes_parameters(const struct job *job)
{
	return is_symbols_own(job) && name_is_mangled(job->step->symbol) &&
	       has_this(job->types[OLD]) == has_this(job->types[NEW]);
}

/*
 * Unoptimized, clang++ 14 leaves out a parameter that is passed by reference and never used
 * (test_one_source_passes_however_it_is_built). Those that both builds have are paired by their types.
 */
static void enqueue_common_parameters(struct walk *walk, const struct job *job)
{
	const struct dwarves_type *old = job->types[OLD], *new = job->types[NEW];

	for (uint32_t i = 0, next = 0; i < old->key.field_count; i++) {
		uint64_t key = written_key(walk->differ, type_strip(old->fields[i].type));
		uint32_t j = next;

		while (j < new->key.field_count &&
		       written_key(walk->differ, type_strip(new->fields[j].type)) != key)
			j++;
		if (j < new->key.field_count) {
			enqueue_passed(walk, job, old->fields[i].type, new->fields[j].type, i + 1);
			next = j + 1;
		}
	}
}

void check_prototypes(struct walk *walk, const struct job *job)
{
	const struct dwarves_type *old = job->types[OLD], *new = job->types[NEW];
	uint32_t counts[SIDES] = { 0 };

	for (enum side side = OLD; side < SIDES; side++)
		for (uint32_t i = 0; i < job->types[side]->key.field_count; i++)
			counts[side] += !parameter_is_hidden(job->types[side], i);

	bool some_are_omitted = counts[OLD] != counts[NEW] && name_fixes_parameters(job);

	if ((counts[OLD] != counts[NEW] && !some_are_omitted) ||
	    type_has(old, TRAIT_VARIADIC) != type_has(new, TRAIT_VARIADIC))
		report_break(walk, job->step, job->via, "takes other parameters");
	check_promotions(walk, job);
	if (recorded_conventions_differ(walk->differ, old, new))
		report_break(walk, job->step, job->via, "has another calling convention");
	enqueue_passed(walk, job, old->key.target, new->key.target, 0);
	if (some_are_omitted) {
		enqueue_common_parameters(walk, job);
		return;
	}
	for (uint32_t i = 0, j = 0, number = 1; i < old->key.field_count && j < new->key.field_count;) {
		if (parameter_is_hidden(old, i))
			i++;
		else if (parameter_is_hidden(new, j))
			j++;
		else
			enqueue_passed(walk, job, old->fields[i++].type, new->fields[j++].type, number++);
	}
}
