/* The queue of the walk, and the types that have no members: scalars, pointers, arrays and typedefs. */
#include <dwarf.h>

#include "diff/abi/walk.h"

void walk_enqueue(struct walk *walk, const struct job *from, const struct dwarves_type *old,
		  const struct dwarves_type *new, struct via via)
{
	struct job job = { .types = { old, new },
			   .step = from->step,
			   .via = from->via.role ? from->via : via };

	differ_check(walk->differ, vector_push(&walk->queue, job));
}

bool job_has_namesakes(const struct differ *differ, const struct job *job)
{
	return job->types[OLD]->key.name &&
	       facts_of(differ, job->types[OLD])->spelling == facts_of(differ, job->types[NEW])->spelling;
}

/*
 * False if this pair has been seen. One that has a name is the same wherever it is met. But a renamed pair is
 * charged to what refers to it, so with waivers, which may cover only some of those, it counts for each.
 */
static bool first_visit(struct walk *walk, const struct job *job)
{
	const struct differ *differ = walk->differ;
	uint64_t key = key_mix((uintptr_t)job->types[OLD], (uintptr_t)job->types[NEW]);

	if (job->types[OLD]->key.kind == DWARVES_TYPEDEF)
		key = key_mix(key_mix(key, job->behind_pointer), job->use);
	else if (!job->types[OLD]->key.name || (differ->opts.waivers && !job_has_namesakes(differ, job)))
		key = key_mix(key, (uintptr_t)job->step);
	return !map_get(&walk->first.visited, key) && !map_get(&walk->round->visited, key) &&
	       differ_check(walk->differ, map_put(&walk->round->visited, key, walk));
}

void walk_take_step(struct walk *walk, struct job *job)
{
	struct differ *differ = walk->differ;
	struct abi_step step = *job->step;

	step.previous = job->step;
	step.types[OLD] = job->types[OLD];
	step.types[NEW] = job->types[NEW];
	step.name = type_full_name(differ, job->types[OLD]);
	step.via = job->via.role ? via_describe(differ, job->via, "") : NULL;
	job->step = differ_keep(differ, &step, sizeof(step)) ?: job->step;
	job->via = (struct via){ 0 };
}

static bool is_opaque(const struct differ *differ, const struct job *job)
{
	const struct dwarves_type *type = job->types[OLD];
	const char *path = type->listing ? type->listing->position.file : NULL;

	return job->behind_pointer && type->layout && type->key.name && path && differ->opts.is_public &&
	       !differ->opts.is_public(differ->opts.context, path);
}

void walk_definitions(struct walk *walk, struct job job)
{
	if (is_opaque(walk->differ, &job) || !first_visit(walk, &job))
		return;
	if (job_has_namesakes(walk->differ, &job))
		walk_take_step(walk, &job);
	check_bodies(walk, &job);
}

static bool is_integer(const struct dwarves_type *type)
{
	unsigned encoding = type->key.encoding;

	return type->key.kind == DWARVES_BASE &&
	       (encoding == DW_ATE_UTF || (encoding >= DW_ATE_signed && encoding <= DW_ATE_unsigned_char));
}

/* Of two types that have no parts to compare, or are of different kinds. */
static bool scalars_agree(const struct differ *differ, const struct job *job)
{
	const struct dwarves_type *old = job->types[OLD], *new = job->types[NEW];

	if (job->behind_pointer && (old->key.kind == DWARVES_VOID || new->key.kind == DWARVES_VOID))
		return true;
	old = type_definition(old, NULL) ?: old;
	new = type_definition(new, NULL) ?: new;
	if (sizes_differ(old, new) ||
	    (!differ->has_btf && type_has(old, TRAIT_REVERSED) != type_has(new, TRAIT_REVERSED)))
		return false;
	if (is_integer(old) && is_integer(new))
		return type_is_signed(old) == type_is_signed(new) ||
		       (differ->has_btf && job_has_namesakes(differ, job));
	if (is_integer(old) || is_integer(new))
		return old->key.kind == DWARVES_ENUM || new->key.kind == DWARVES_ENUM;
	return written_key(differ, old) == written_key(differ, new);
}

/* Pass typedefs and qualifiers. False if the rest has been seen. */
static bool pass_names(struct walk *walk, struct job *job)
{
	for (;;) {
		job->types[OLD] = type_unqualified(job->types[OLD]);
		job->types[NEW] = type_unqualified(job->types[NEW]);
		if (job->types[OLD]->key.kind != DWARVES_TYPEDEF || !job_has_namesakes(walk->differ, job))
			break;
		if (!first_visit(walk, job))
			return false;
		walk_take_step(walk, job);

		const struct change *change = types_compare(walk->differ, job->types[OLD], job->types[NEW]);

		if (change && (change->aspects & ASPECT_ALIGNMENT) && !change->details)
			report_break(walk, job->step, job->via, "has another alignment");
		job->types[OLD] = job->types[OLD]->key.target;
		job->types[NEW] = job->types[NEW]->key.target;
	}
	job->types[OLD] = type_strip(job->types[OLD]);
	job->types[NEW] = type_strip(job->types[NEW]);
	return true;
}

/* Step to the elements of two arrays, and return whether they have the same dimensions. */
static bool pass_dimensions(const struct differ *differ, struct job *job)
{
	uint64_t lengths[SIDES] = { 1, 1 }, shapes[SIDES] = { 0 };

	for (enum side side = OLD; side < SIDES; side++) {
		const struct dwarves_type *array;

		while ((array = type_strip(job->types[side]))->key.kind == DWARVES_ARRAY) {
			lengths[side] *= array->key.length;
			shapes[side] = key_mix(shapes[side], array->key.length);
			job->types[side] = array->key.target;
		}
	}
	/* BTF may have all the dimensions in one. */
	return differ->has_btf ? lengths[OLD] == lengths[NEW] : shapes[OLD] == shapes[NEW];
}

/* False if the elements need no check. */
static bool check_arrays(struct walk *walk, struct job *job)
{
	const struct job whole = *job;

	if (!walk->differ->has_btf &&
	    type_has(job->types[OLD], TRAIT_VECTOR) != type_has(job->types[NEW], TRAIT_VECTOR))
		report_break(walk, job->step, job->via, "has another type");
	if (pass_dimensions(walk->differ, job))
		return true;
	if (types_keep_bytes(walk, &whole))
		return false;
	report_break(walk, job->step, job->via, "has another length");
	return true;
}

static bool are_like_pointers(const struct job *job)
{
	unsigned old = job->types[OLD]->key.kind, new = job->types[NEW]->key.kind;

	return kind_is_pointer(old) && kind_is_pointer(new) &&
	       (old == DWARVES_MEMBER_POINTER) == (new == DWARVES_MEMBER_POINTER) &&
	       !sizes_differ(job->types[OLD], job->types[NEW]);
}

static void check_job(struct walk *walk, struct job job)
{
	while (pass_names(walk, &job)) {
		unsigned old = job.types[OLD]->key.kind, new = job.types[NEW]->key.kind;

		if (job.use != USE_IN_MEMORY)
			check_passing(walk, job);
		job.use = USE_IN_MEMORY;
		if (old == DWARVES_ARRAY && new == DWARVES_ARRAY) {
			if (check_arrays(walk, &job))
				continue;
		} else if (are_like_pointers(&job)) {
			job.types[OLD] = job.types[OLD]->key.target;
			job.types[NEW] = job.types[NEW]->key.target;
			job.behind_pointer = true;
			continue;
		} else if (old == DWARVES_FUNCTION && new == DWARVES_FUNCTION) {
			if (first_visit(walk, &job))
				check_prototypes(walk, &job);
		} else if ((kind_is_aggregate(old) && kind_is_aggregate(new)) ||
			   (old == DWARVES_ENUM && new == DWARVES_ENUM)) {
			bool is_in_union = old != DWARVES_UNION && new == DWARVES_UNION &&
					   !job_has_namesakes(walk->differ, &job);

			if (!is_in_union || !types_keep_bytes(walk, &job))
				check_tagged(walk, &job);
		} else if (!scalars_agree(walk->differ, &job) && !types_keep_bytes(walk, &job)) {
			report_break(walk, job.step, job.via, "has another type");
		}
		return;
	}
}

void walk_drain(struct walk *walk)
{
	for (size_t i = 0; i < walk->queue.count && !walk->differ->failed; i++)
		check_job(walk, walk->queue.items[i]);
	walk->queue.count = 0;
}
