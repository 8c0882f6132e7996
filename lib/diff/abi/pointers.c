/*
 * Which definitions are compared where a struct is only named, as it is behind every pointer.
 *
 * Two units may each have their own `struct state`, and share a `struct handle { struct state *state; }`.
 * The handle is one type in the model and is visited once, so its pointer stands for both. They are compared
 * unit by unit. A third `struct state`, in a unit that never sees the handle, is not meant.
 */
#include "diff/abi/walk.h"
#include "model/binding.h"

typedef VECTOR(const struct dwarves_type *) definition_list;

static const struct unit_link *units_of(const struct dwarves_type *type)
{
	return type && type->listing ? type->listing->units : NULL;
}

/* Store the units in which the pointer of @job is declared: those of its holder, or that of its symbol. */
static void list_homes(struct differ *differ, const struct job *job, enum side side, struct map *homes)
{
	const struct dwarves_entity *entity = job->step->entities[side];

	for (const struct unit_link *link = units_of(job->step->types[side]); link; link = link->next)
		differ_check(differ, map_put(homes, link->unit, link));
	if (!homes->count && entity)
		differ_check(differ, map_put(homes, entity->unit, entity));
}

static bool is_at_home(const struct dwarves_type *definition, const struct map *homes)
{
	const struct unit_link *link = units_of(definition);

	while (link && !map_get(homes, link->unit))
		link = link->next;
	return link;
}

struct meanings {
	definition_list definitions;
	struct map homes; /* empty unless the definitions were chosen by it */
};

/* Those that are defined where the pointer is declared; if none is, any may be meant. */
static struct meanings meanings_of(struct differ *differ, const struct job *job, enum side side)
{
	const struct dwarves_type *type = job->types[side];
	const struct dwarves_type *only = type_definition_in(type, NULL);
	struct meanings meanings = { 0 };

	if (!type_is_ambiguous(type)) {
		differ_check(differ, !only || vector_push(&meanings.definitions, only));
		return meanings;
	}
	list_homes(differ, job, side, &meanings.homes);
	for (const struct dwarves_type *each = type->definitions; each; each = each->definitions)
		if (is_at_home(each, &meanings.homes))
			differ_check(differ, vector_push(&meanings.definitions, each));
	if (meanings.definitions.count)
		return meanings;
	map_free(&meanings.homes);
	for (const struct dwarves_type *each = type->definitions; each; each = each->definitions)
		differ_check(differ, vector_push(&meanings.definitions, each));
	return meanings;
}

static void meanings_free(struct meanings *meanings)
{
	vector_free(&meanings->definitions);
	map_free(&meanings->homes);
}

const struct dwarves_type *job_definition(struct walk *walk, const struct job *job, enum side side)
{
	struct meanings meanings = meanings_of(walk->differ, job, side);
	const struct dwarves_type *only =
		meanings.definitions.count == 1 ? meanings.definitions.items[0] : NULL;

	meanings_free(&meanings);
	return only;
}

static void check_pair(struct walk *walk, struct job job, const struct dwarves_type *old,
		       const struct dwarves_type *new)
{
	job.types[OLD] = old;
	job.types[NEW] = new;
	if (new)
		walk_definitions(walk, job);
}

/* Compare each old definition with what its units define now, or else with the type that it was paired with.
 */
static void check_by_unit(struct walk *walk, const struct job *job, const struct meanings meanings[SIDES])
{
	struct differ *differ = walk->differ;
	struct map by_unit = { 0 };

	for (size_t i = 0; i < meanings[NEW].definitions.count && !differ->has_btf; i++) {
		const struct dwarves_type *new = meanings[NEW].definitions.items[i];

		for (const struct unit_link *link = units_of(new); link; link = link->next)
			differ_check(differ, map_put(&by_unit, unit_key(differ, NEW, link->unit), new));
	}
	for (size_t i = 0; i < meanings[OLD].definitions.count; i++) {
		const struct dwarves_type *old = meanings[OLD].definitions.items[i];
		bool is_compared = false;

		for (const struct unit_link *link = units_of(old); link; link = link->next) {
			const struct dwarves_type *new = map_get(&by_unit, unit_key(differ, OLD, link->unit));

			if (new &&
			    (!meanings[OLD].homes.count || map_get(&meanings[OLD].homes, link->unit))) {
				check_pair(walk, *job, old, new);
				is_compared = true;
			}
		}
		if (!is_compared)
			check_pair(walk, *job, old, type_successor(differ, old));
	}
	map_free(&by_unit);
}

/* clang++ 14 only declares the struct of `typedef struct { ... } mask_t` if it is used through pointers. */
static bool may_be_one_type(const struct differ *differ, const struct job *job)
{
	return job_has_namesakes(differ, job) || (!job->types[OLD]->key.name && !job->types[NEW]->key.name);
}

/*
 * In C a struct that neither build defines is a wish to hide it, unless gcc was told to leave structs out. In
 * C++ it is mostly the compiler saving space.
 */
static bool deserves_mention(const struct walk *walk, const struct dwarves_type *declaration,
			     bool was_defined)
{
	const struct scope *outermost = declaration->key.scope;

	while (outermost && outermost->parent)
		outermost = outermost->parent;
	if (outermost && strcmp(outermost->name, "std") == 0)
		return false;
	return (declaration->notes & NOTE_CXX) || was_defined || walk->omits_structs;
}

void check_tagged(struct walk *walk, const struct job *job)
{
	struct meanings meanings[SIDES] = { meanings_of(walk->differ, job, OLD),
					    meanings_of(walk->differ, job, NEW) };
	size_t old_count = meanings[OLD].definitions.count, new_count = meanings[NEW].definitions.count;

	if (old_count == 1 && new_count == 1)
		check_pair(walk, *job, meanings[OLD].definitions.items[0],
			   meanings[NEW].definitions.items[0]);
	else if (!may_be_one_type(walk->differ, job))
		report_break(walk, job->step, job->via, "has another type");
	else if (old_count && new_count)
		check_by_unit(walk, job, meanings);
	else if (deserves_mention(walk, job->types[old_count ? NEW : OLD], old_count))
		report_type(walk, job, DWARVES_ABI_CLASS_DECLARED, old_count ? NEW : OLD);
	meanings_free(&meanings[OLD]);
	meanings_free(&meanings[NEW]);
}
