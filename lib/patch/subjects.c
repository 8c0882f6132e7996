/* What the debug info alone tells: which subjects could change, and which must not. */
#include "patch/frozen.h"
#include "query/holders.h"

struct screening {
	struct dwarves_patch *patch;
	struct dwarves_frozen fixed;
	struct map
		changing; /* the representatives of the types that are, or hold, a subject that is wanted */
	struct map definitions; /* the key of a name and its line -> the first type, or `patch` if there are
				   several */
};

void subject_close(struct subject *subject, enum dwarves_patch_state state, const char *message)
{
	if (!subject->is_open)
		return;
	subject->is_open = false;
	subject->outcome.state = state;
	subject->outcome.message = message;
}

void subject_decline(struct dwarves_patch *patch, struct subject *subject, struct use use)
{
	if (!subject->is_open)
		return;
	subject->outcome.use_file = use.file && *use.file ? patch_short_path(patch, use.file) : NULL;
	subject->outcome.use_line = use.line;
	subject_close(subject, DWARVES_PATCH_DECLINED,
		      subject->outcome.use_file ? pool_format(&patch->pool, "%s:%u: %s",
							      subject->outcome.use_file, use.line, use.text)
						: use.text);
}

static bool is_of_standard_library(const struct dwarves_type *type)
{
	const struct scope *scope = type->key.scope;
	const char *file = type->listing->position.file;

	while (scope && scope->parent)
		scope = scope->parent;
	return (scope && scope->name && strcmp(scope->name, "std") == 0) ||
	       (file && strstr(file, "/include/c++/"));
}

/* The kernel's __be32 and its like: a byte order is spelled out only for data that leaves the program. */
static bool has_byte_order(const struct dwarves_type *type)
{
	for (; kind_wraps_target(type->key.kind); type = type->key.target) {
		const char *name = type->key.name;

		if (name && (strncmp(name, "__be", 4) == 0 || strncmp(name, "__le", 4) == 0) &&
		    name[4] >= '1' && name[4] <= '9')
			return true;
	}
	return type_has(type, TRAIT_REVERSED);
}

static bool is_volatile(const struct dwarves_type *type)
{
	while (kind_wraps_target(type->key.kind) && type->key.kind != DWARVES_VOLATILE)
		type = type->key.target;
	return type->key.kind == DWARVES_VOLATILE;
}

static void screen_type(struct screening *screening, const struct dwarves_type *named)
{
	const struct dwarves_type *type = type_strip(named);
	const struct layout *layout = type->layout;
	struct pool *pool = &screening->patch->pool;
	const char *own = NULL, *of_parts = NULL;
	uint32_t volatiles = 0, ordered = 0;

	for (uint32_t i = 0; i < layout->count; i++) {
		volatiles += is_volatile(layout->members[i].info.type);
		ordered += has_byte_order(layout->members[i].info.type);
	}
	if (layout->verdict == VERDICT_PACKED) {
		of_parts = pool_format(pool, "it is part of the packed %s, whose layout a format may fix",
				       type_title(pool, named));
	} else if (type->key.kind == DWARVES_UNION) {
		if (layout->count > 1 && !is_of_standard_library(named))
			of_parts = pool_format(pool,
					       "it shares its bytes with the other members of the union %s",
					       type_title(pool, named));
	} else if (2 * volatiles > layout->count) {
		own = "its members are volatile, as a device's registers are";
		of_parts = pool_format(pool, "it is part of the struct %s, whose members are volatile",
				       type_title(pool, named));
	} else if (ordered && 3 * ordered >= layout->count) {
		own = "its members have a byte order of their own, as those of a format do";
		of_parts = pool_format(
			pool, "it is part of the struct %s, whose members have a byte order of their own",
			type_title(pool, named));
	}
	if (of_parts)
		frozen_add(&screening->fixed, named, use_at_definition(pool, named, own),
			   use_at_definition(pool, named, of_parts));
}

static uint64_t key_of_definition(const struct dwarves_type *type)
{
	const struct dwarves_position *position = &type->listing->position;

	return key_of_string(
		type->key.name ?: "",
		key_of_string(position->file ?: "", position->line + (uintptr_t)type->key.scope));
}

static void screen_model(struct screening *screening)
{
	struct dwarves_patch *patch = screening->patch;

	for (size_t i = 0; i < patch->model->listed.count; i++) {
		const struct dwarves_type *type = patch->model->listed.items[i],
					  *representative = type_representative(type);

		if (!layout_behind(type) || type_innermost_name(type) != type ||
		    (!type->key.name && (type->notes & NOTE_TYPEDEFED)))
			continue;
		screen_type(screening, type);

		struct subject *subject = map_get(&patch->subject_of, (uintptr_t)representative);
		const void *first = map_get(&screening->definitions, key_of_definition(type));

		if (subject)
			pool_push(&patch->pool, &subject->twins, type);
		if (type->key.name)
			pool_put(&patch->pool, &screening->definitions, key_of_definition(type),
				 first && first != representative ? (const void *)patch : representative);
	}
}

/* Whether the caller's request would change @subject, taken by itself. */
static void weigh_request(struct dwarves_patch *patch, struct subject *subject)
{
	struct dwarves_reorganize_opts opts = subject->opts;
	struct dwarves_plan *plan;

	opts.any_order = true;

	struct dwarves_error *error = subject_reorganize(patch, subject, subject->named, &opts, &plan);

	if (error) {
		subject_close(subject, DWARVES_PATCH_NO_ADVICE, pool_absorb(&patch->pool, error));
		return;
	}
	subject->is_wanted = plan->result != plan->original || plan->has_conflict ||
			     (plan->refusal && (!plan->proven || subject->order));
	if (plan->refusal) {
		enum dwarves_patch_state state =
			subject->is_wanted ? DWARVES_PATCH_NO_ADVICE : DWARVES_PATCH_UNCHANGED;

		subject_close(subject, plan->has_conflict ? DWARVES_PATCH_CONFLICT : state,
			      pool_format(&patch->pool, "%s", plan->refusal));
	}
	subject->outcome.least_size = plan->result->key.size;
	plan_free(plan);
}

static bool holds_change(struct screening *screening, const struct dwarves_type *type)
{
	const struct layout *layout = type_element(type)->layout;
	uint64_t key = (uintptr_t)type_representative(type);
	const void *known = layout ? map_get(&screening->changing, key) : NULL;
	const struct subject *subject = map_get(&screening->patch->subject_of, key);
	bool changes = subject && subject->is_wanted && subject->is_open;

	if (!layout || known)
		return known == screening;
	for (uint32_t i = 0; i < layout->count && !changes; i++)
		changes = holds_change(screening, layout->members[i].info.type);
	pool_put(&screening->patch->pool, &screening->changing, key,
		 changes ? (const void *)screening : type);
	return changes;
}

static void find_source(struct screening *screening, struct subject *subject)
{
	struct dwarves_patch *patch = screening->patch;
	const struct use *frozen = patch->opts.frozen ? frozen_use(patch->opts.frozen, subject->named) : NULL;
	const struct listing *listing = subject->named->listing;
	const char *why = "the debug info does not tell where its source is";

	if (frozen)
		subject_close(subject, DWARVES_PATCH_FROZEN, pool_format(&patch->pool, "%s", frozen->text));
	else if (strchr(subject->outcome.name, '<'))
		subject_close(subject, DWARVES_PATCH_DECLINED,
			      "it comes from a template, whose other instances could grow");
	else if (listing && map_get(&screening->definitions, key_of_definition(subject->named)) == patch)
		subject_close(subject, DWARVES_PATCH_DECLINED,
			      "the build has several layouts for this one definition");
	else if (!listing || !listing->position.file ||
		 !(subject->source = sources_open(&patch->sources, &listing->position, &why)))
		subject_close(subject, DWARVES_PATCH_NO_SOURCE, why);
	else if (subject->source->fault)
		subject_close(subject, DWARVES_PATCH_DECLINED, subject->source->fault);
	else if (frozen_use(&screening->fixed, subject->named))
		subject_decline(patch, subject, *frozen_use(&screening->fixed, subject->named));
}

/* A member that the caller pins would be shifted by a change inside one before it. */
static void fix_before_pins(struct screening *screening, const struct subject *subject)
{
	const struct member *members = subject->type->layout->members;

	for (size_t i = 0; i < subject->opts.constraint_count; i++) {
		const struct dwarves_constraint *constraint = &subject->opts.constraints[i];

		for (size_t j = 0; constraint->kind == DWARVES_PIN && j < constraint->count; j++) {
			struct use use = { .text = pool_format(&screening->patch->pool,
							       "it lies before a pinned member of %s",
							       subject->outcome.name) };

			for (const struct member *member = members; &member->info < constraint->members[j];
			     member++)
				frozen_add(&screening->fixed, member->info.type, use, use);
		}
	}
}

static const char *why_unchanged(const struct subject *subject)
{
	if (subject->has_goals)
		return "no order was found that suits the cache better";
	return subject->order ? "that is its present order" : "no other order is smaller";
}

/* A type is deeper than all that it holds. */
static int compare_depths(const void *left, const void *right)
{
	const struct subject *a = *(struct subject *const *)left, *b = *(struct subject *const *)right;

	return COMPARE(a->type->depth, b->type->depth) ?: COMPARE(a->index, b->index);
}

void subjects_screen(struct dwarves_patch *patch)
{
	struct screening screening = { .patch = patch };
	struct subject **subjects = patch->subjects.items;

	screen_model(&screening);
	for (size_t i = 0; i < patch->subjects.count; i++) {
		fix_before_pins(&screening, subjects[i]);
		weigh_request(patch, subjects[i]);
	}
	for (size_t i = 0; i < patch->subjects.count; i++)
		if (subjects[i]->is_open && subjects[i]->is_wanted)
			find_source(&screening, subjects[i]);
	for (size_t i = patch->subjects.count; i--;) {
		struct subject *subject = subjects[i];
		uint64_t key = key_of_string(subject->name, 0);

		if (subject->is_open && !subject->is_wanted) {
			if (!subject->order && !subject->has_goals &&
			    holds_change(&screening, subject->named))
				find_source(&screening, subject);
			else
				subject_close(subject, DWARVES_PATCH_UNCHANGED, why_unchanged(subject));
		}
		if (!subject->is_open)
			continue;
		subject->next_namesake = map_get(&patch->namesakes, key);
		pool_put(&patch->pool, &patch->namesakes, key, subject);
		pool_push(&patch->pool, &patch->inner_first, subject);
	}
	vector_sort(&patch->inner_first, compare_depths);
	pool_require(&patch->pool, !screening.fixed.pool.has_failed);
	frozen_clear(&screening.fixed);
	map_free(&screening.changing);
	map_free(&screening.definitions);
}
