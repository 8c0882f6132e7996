/*
 * Finding the changes that break callers.
 *
 * From each exported symbol, the old and the new types are walked side by side, breadth first, so that the
 * path to a break is a shortest one. What counts is how the bytes are laid out and read: typedefs, qualifiers
 * and the names of members do not. A break is charged to the nearest named type on the path that changed, or
 * else to the symbol.
 */
#include <dwarf.h>
#include <elf.h>

#include "base/out.h"
#include "diff/exports.h"
#include "diff/parts.h"
#include "diff/passing.h"

/* How a type is reached from the last step: through a member, a parameter, or with only `role`. */
struct via {
	const char *role;
	const char *name;
	uint32_t number;
};

/* Two types that callers need to be alike. */
struct job {
	const struct dwarves_type *types[SIDES];
	const struct abi_step *step;
	struct via via;
	bool behind_pointer;
};

struct walk {
	struct differ *differ;
	VECTOR(struct job) queue;
	struct map visited, unchecked;
	struct map symbol_changes; /* by the name's address */
};

static const char *describe(struct differ *differ, struct via via, const char *event)
{
	struct out out = { 0 };

	out_text(&out, via.role ?: "");
	if (via.name)
		out_format(&out, " %s", via.name);
	else if (via.number)
		out_format(&out, " %u", via.number);
	out_text(&out, via.role && *event ? " " : "");
	out_text(&out, event);
	return differ_keep_text(differ, &out);
}

/* The change of a symbol's function or variable; or, if that shows none, a change of the symbol's own. */
static struct change *symbol_change(struct walk *walk, const struct abi_step *root, bool is_data)
{
	struct differ *differ = walk->differ;
	struct change *change = map_get(&differ->entity_changes, (uintptr_t)root->entities[OLD]);

	change = change ?: map_get(&walk->symbol_changes, (uintptr_t)root->symbol);
	if (change)
		return change;
	change = differ_add(differ, &(struct change){ .info = { .part = is_data ? DWARVES_DIFF_VARIABLES
										: DWARVES_DIFF_FUNCTIONS,
								.name = root->symbol },
						      .keyword = "symbol" });
	differ_check(differ, change && map_put(&walk->symbol_changes, (uintptr_t)root->symbol, change));
	return change;
}

static void charge(struct walk *walk, struct change *change, const struct abi_step *step, struct via via,
		   const char *event)
{
	if (!change || change->abi_path)
		return;
	change->info.flags |= DWARVES_CHANGE_BREAKS_ABI;
	change->abi_reason = describe(walk->differ, via, event);
	change->abi_path = step;
}

static void report_break(struct walk *walk, const struct abi_step *step, struct via via, const char *event)
{
	const struct abi_step *owner = step;
	struct change *change = NULL;

	while (owner->previous &&
	       !(change = types_compare(walk->differ, owner->types[OLD], owner->types[NEW])))
		owner = owner->previous;
	if (!change)
		change = symbol_change(walk, owner, owner->entities[OLD]->type->key.kind != DWARVES_FUNCTION);
	charge(walk, change, step, via, event);
}

static void enqueue(struct walk *walk, const struct job *from, const struct dwarves_type *old,
		    const struct dwarves_type *new, struct via via)
{
	struct job job = { { old, new }, from->step, from->via.role ? from->via : via };

	differ_check(walk->differ, vector_push(&walk->queue, job));
}

/* False if this pair has been seen. One that has a name is the same wherever it is met. */
static bool first_visit(struct walk *walk, const struct job *job)
{
	uint64_t key = key_mix((uintptr_t)job->types[OLD], (uintptr_t)job->types[NEW]);

	if (job->types[OLD]->key.kind == DWARVES_TYPEDEF)
		key = key_mix(key, job->behind_pointer);
	else if (!job->types[OLD]->key.name)
		key = key_mix(key, (uintptr_t)job->step);
	return !map_get(&walk->visited, key) &&
	       differ_check(walk->differ, map_put(&walk->visited, key, walk));
}

static bool are_namesakes(const struct differ *differ, const struct job *job)
{
	return job->types[OLD]->key.name &&
	       facts_of(differ, job->types[OLD])->spelling == facts_of(differ, job->types[NEW])->spelling;
}

/* Make the named types of @job the next step of its path. */
static void take_step(struct walk *walk, struct job *job)
{
	struct differ *differ = walk->differ;
	struct abi_step step = *job->step;

	step.previous = job->step;
	step.types[OLD] = job->types[OLD];
	step.types[NEW] = job->types[NEW];
	step.name = type_full_name(differ, job->types[OLD]);
	step.via = job->via.role ? describe(differ, job->via, "") : NULL;
	job->step = differ_keep(differ, &step, sizeof(step)) ?: job->step;
	job->via = (struct via){ 0 };
}

static const struct dwarves_type *definition_for(const struct job *job, enum side side)
{
	const struct dwarves_type *type = job->types[side];

	if (!type_has(type, TRAIT_DECLARATION))
		return type;
	return type_definition(type, job->step->types[side])
		       ?: dwarves_type_definition_in(type, job->step->entities[side]->unit);
}

static void check_passed(struct walk *walk, const struct job *job, const struct dwarves_type *old,
			 const struct dwarves_type *new, struct via via)
{
	const struct job passed = { { type_strip(old), type_strip(new) }, job->step };
	const struct dwarves_type *before = definition_for(&passed, OLD),
				  *after = definition_for(&passed, NEW);

	if (before && after && passing_differs(before, after))
		report_break(walk, job->step, job->via.role ? job->via : via, "is passed in other registers");
	enqueue(walk, job, old, new, via);
}

static void check_prototypes(struct walk *walk, const struct job *job)
{
	const struct dwarves_type *old = job->types[OLD], *new = job->types[NEW];
	uint32_t counts[SIDES] = { 0 };

	for (enum side side = OLD; side < SIDES; side++)
		for (uint32_t i = 0; i < job->types[side]->key.field_count; i++)
			counts[side] += !parameter_is_hidden(job->types[side], i);
	if (counts[OLD] != counts[NEW] || type_has(old, TRAIT_VARIADIC) != type_has(new, TRAIT_VARIADIC))
		report_break(walk, job->step, job->via, "takes other parameters");
	check_passed(walk, job, old->key.target, new->key.target, (struct via){ "result" });
	for (uint32_t i = 0, j = 0, number = 1; i < old->key.field_count && j < new->key.field_count;) {
		if (parameter_is_hidden(old, i))
			i++;
		else if (parameter_is_hidden(new, j))
			j++;
		else
			check_passed(walk, job, old->fields[i++].type, new->fields[j++].type,
				     (struct via){ "parameter", NULL, number++ });
	}
}

/* A member that went, and one that came with its offset and size, are one member under a new name. */
static void pair_renamed(struct differ *differ, part_list lists[SIDES])
{
	struct map places = { 0 };

	for (enum side side = OLD; side < SIDES; side++) {
		for (size_t i = 0; i < lists[side].count; i++) {
			struct paired_part *each = &lists[side].items[i];

			if (each->partner || !each->part.member)
				continue;

			uint64_t key =
				key_mix(part_bit_offset(&each->part), each->part.member->info.bit_size);
			struct paired_part *old = map_get(&places, key);

			if (side == OLD) {
				differ_check(differ, map_put(&places, key, each));
			} else if (old && !old->partner) {
				old->partner = each;
				each->partner = old;
			}
		}
	}
	map_free(&places);
}

static struct via via_part(const struct paired_part *each)
{
	const struct member *member = each->part.member;

	if (member)
		return (struct via){ member_has(member, DWARVES_MEMBER_BASE) ? "base" : "member",
				     each->name };
	return (struct via){ each->part.method ? "virtual method" : "enumerator", each->name };
}

/* Whether @method only fills a slot that @holder has from its bases. */
static bool overrides_in_place(const struct differ *differ, const struct dwarves_type *holder,
			       const struct class_item *method)
{
	/* The first base at offset 0 that is not empty shares its vtable with the class. */
	const struct dwarves_type *base = NULL;

	for (uint32_t i = 0; method && holder->layout && i < holder->layout->count && !base; i++) {
		const struct member *member = &holder->layout->members[i];

		if (member_has(member, DWARVES_MEMBER_BASE) && !member_has(member, DWARVES_MEMBER_VIRTUAL) &&
		    !member->info.bit_offset && member->info.bit_size)
			base = type_strip(member->info.type);
	}
	if (!base)
		return false;
	for (const struct class_item *item = first_virtual(differ, base); item; item = next_virtual(item))
		if (item->vtable_slot == method->vtable_slot && item->name == method->name)
			return true;
	return overrides_in_place(differ, base, method);
}

/* What happened to an old part that callers would notice, or NULL. What it refers to is queued. */
static const char *check_part(struct walk *walk, const struct job *job, const struct paired_part *each)
{
	if (!each->partner)
		return "was removed";

	const struct part *old = &each->part, *new = &each->partner->part;

	if (old->enumerator)
		return enumerator_value(walk->differ, job->types[OLD], old->enumerator) !=
				       enumerator_value(walk->differ, job->types[NEW], new->enumerator)
			       ? "has another value"
			       : NULL;
	if (old->method) {
		enqueue(walk, job, old->method->type, new->method->type, via_part(each));
		return old->method->vtable_slot != new->method->vtable_slot ? "has another slot" : NULL;
	}

	const struct dwarves_member *before = &old->member->info, *after = &new->member->info;
	unsigned either = before->flags | after->flags;

	if (!(either & DWARVES_MEMBER_VTABLE_POINTER))
		enqueue(walk, job, before->type, after->type, via_part(each));
	if ((before->flags ^ after->flags) & DWARVES_MEMBER_VIRTUAL)
		return "is inherited in another way";
	if (!(either & DWARVES_MEMBER_OFFSET_UNKNOWN) && part_bit_offset(old) != part_bit_offset(new))
		return "moved";
	return (either & DWARVES_MEMBER_BITFIELD) && before->bit_size != after->bit_size ? "has another width"
											 : NULL;
}

static void check_bodies(struct walk *walk, const struct job *job)
{
	const struct dwarves_type *old = job->types[OLD], *new = job->types[NEW];
	part_list lists[SIDES] = { 0 };

	if (sizes_differ(old, new))
		report_break(walk, job->step, job->via, "has another size");
	else if (alignments_differ(walk->differ, old, new))
		report_break(walk, job->step, job->via, "has another alignment");
	parts_pair(walk->differ, old, new, lists);
	pair_renamed(walk->differ, lists);
	for (size_t i = 0; i < lists[OLD].count; i++) {
		const char *event = check_part(walk, job, &lists[OLD].items[i]);

		if (event)
			report_break(walk, job->step, via_part(&lists[OLD].items[i]), event);
	}
	/* Old callers leave a new member of a struct unset, even one that fits in a hole. */
	for (size_t i = 0; i < lists[NEW].count; i++) {
		const struct paired_part *each = &lists[NEW].items[i];

		if (!each->partner && !each->part.enumerator && !each->in_union &&
		    !overrides_in_place(walk->differ, new, each->part.method))
			report_break(walk, job->step, via_part(each), "was added");
	}
	vector_free(&lists[OLD]);
	vector_free(&lists[NEW]);
}

static bool is_opaque(const struct differ *differ, const struct job *job)
{
	const struct dwarves_type *type = job->types[OLD];
	const char *path = type->listing ? type->listing->position.file : NULL;

	return job->behind_pointer && type->layout && type->key.name && path && differ->opts.is_public &&
	       !differ->opts.is_public(differ->opts.context, path);
}

static void check_definitions(struct walk *walk, struct job job)
{
	if (!job.types[OLD] || !job.types[NEW] || is_opaque(walk->differ, &job) || !first_visit(walk, &job))
		return;
	if (are_namesakes(walk->differ, &job))
		take_step(walk, &job);
	check_bodies(walk, &job);
}

static void tell_unchecked(struct walk *walk, const void *subject, const char *name)
{
	const struct dwarves_diff_opts *opts = &walk->differ->opts;

	if (opts->unchecked && !map_get(&walk->unchecked, (uintptr_t)subject) &&
	    differ_check(walk->differ, map_put(&walk->unchecked, (uintptr_t)subject, walk)))
		opts->unchecked(opts->context, name);
}

/* In C a bare declaration is a wish to hide the type. In C++ it is mostly the compiler saving space. */
static void note_undefined(struct walk *walk, const struct dwarves_type *type)
{
	const struct scope *outermost = type->key.scope;

	while (outermost && outermost->parent)
		outermost = outermost->parent;
	if ((type->notes & NOTE_CXX) && !(outermost && strcmp(outermost->name, "std") == 0))
		tell_unchecked(walk, type, type_full_name(walk->differ, type));
}

static void check_tagged(struct walk *walk, const struct job *job)
{
	struct job defined = *job;

	defined.types[OLD] = definition_for(job, OLD);
	defined.types[NEW] = definition_for(job, NEW);
	if (defined.types[OLD] && defined.types[NEW]) {
		check_definitions(walk, defined);
	} else if (!are_namesakes(walk->differ, job)) {
		report_break(walk, job->step, job->via, "has another type");
	} else if (defined.types[OLD]) {
		defined.types[NEW] = type_successor(walk->differ, defined.types[OLD]);
		if (!defined.types[NEW])
			note_undefined(walk, job->types[NEW]);
		check_definitions(walk, defined);
	} else if (!job->types[OLD]->definitions) {
		note_undefined(walk, job->types[OLD]);
	} else {
		/* Any of the definitions may be the one that is meant. */
		for (const struct dwarves_type *each = job->types[OLD]->definitions; each;
		     each = each->definitions) {
			defined.types[OLD] = each;
			defined.types[NEW] = type_successor(walk->differ, each);
			check_definitions(walk, defined);
		}
	}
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
		       (differ->has_btf && are_namesakes(differ, job));
	if (is_integer(old) || is_integer(new))
		return old->key.kind == DWARVES_ENUM || new->key.kind == DWARVES_ENUM;
	return spelling_of(differ, old) == spelling_of(differ, new);
}

/* Pass typedefs and qualifiers. False if the rest has been seen. */
static bool pass_names(struct walk *walk, struct job *job)
{
	for (;;) {
		job->types[OLD] = type_unqualified(job->types[OLD]);
		job->types[NEW] = type_unqualified(job->types[NEW]);
		if (job->types[OLD]->key.kind != DWARVES_TYPEDEF || !are_namesakes(walk->differ, job))
			break;
		if (!first_visit(walk, job))
			return false;
		take_step(walk, job);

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

/* Step to the elements of an array of any number of dimensions, and return how many there are. */
static uint64_t pass_dimensions(const struct dwarves_type **type)
{
	uint64_t length = 1;

	for (; type_strip(*type)->key.kind == DWARVES_ARRAY; *type = type_strip(*type)->key.target)
		length *= type_strip(*type)->key.length;
	return length;
}

static void check_job(struct walk *walk, struct job job)
{
	while (pass_names(walk, &job)) {
		unsigned old = job.types[OLD]->key.kind, new = job.types[NEW]->key.kind;

		if (old == DWARVES_ARRAY && new == DWARVES_ARRAY) {
			bool strides_differ = !walk->differ->has_btf &&
					      job.types[OLD]->key.length != job.types[NEW]->key.length;

			if (!walk->differ->has_btf &&
			    type_has(job.types[OLD], TRAIT_VECTOR) != type_has(job.types[NEW], TRAIT_VECTOR))
				report_break(walk, job.step, job.via, "has another type");
			if (pass_dimensions(&job.types[OLD]) != pass_dimensions(&job.types[NEW]) ||
			    strides_differ)
				report_break(walk, job.step, job.via, "has another length");
			continue;
		}
		if (kind_is_pointer(old) && kind_is_pointer(new) &&
		    (old == DWARVES_MEMBER_POINTER) == (new == DWARVES_MEMBER_POINTER) &&
		    !sizes_differ(job.types[OLD], job.types[NEW])) {
			job.types[OLD] = job.types[OLD]->key.target;
			job.types[NEW] = job.types[NEW]->key.target;
			job.behind_pointer = true;
			continue;
		}
		if (old == DWARVES_FUNCTION && new == DWARVES_FUNCTION) {
			if (first_visit(walk, &job))
				check_prototypes(walk, &job);
		} else if ((kind_is_aggregate(old) && kind_is_aggregate(new)) ||
			   (old == DWARVES_ENUM && new == DWARVES_ENUM)) {
			check_tagged(walk, &job);
		} else if (!scalars_agree(walk->differ, &job)) {
			report_break(walk, job.step, job.via, "has another type");
		}
		return;
	}
}

static bool is_data(const struct exported *exported)
{
	if (exported->symbol)
		return exported->symbol->type == STT_OBJECT || exported->symbol->type == STT_TLS;
	return exported->entity->type->key.kind != DWARVES_FUNCTION;
}

/* What happened to a symbol that the dynamic linker or a caller would notice, or NULL. */
static const char *symbol_event(const struct exported *old, const struct exported *new)
{
	if (!new)
		return "is no longer exported";
	if (!old->symbol)
		return NULL;
	if (is_data(old) != is_data(new) || (old->symbol->type == STT_TLS) != (new->symbol->type == STT_TLS))
		return "is another kind of symbol";
	if (old->symbol->place->flags & ~new->symbol->place->flags & DWARVES_PLACE_WRITABLE)
		return "became read-only";
	return is_data(old) && old->symbol->place->size != new->symbol->place->size ? "has another size"
										    : NULL;
}

static bool describes_itself(const struct exported *exported)
{
	const struct dwarves_entity *entity = exported->entity;

	return exported->symbol->type != STT_GNU_IFUNC ||
	       (entity && strcmp(entity->linkage_name ?: entity->name, exported->name) == 0);
}

static void check_symbol(struct walk *walk, const struct exported *old, const struct exported *new)
{
	struct abi_step step = { .symbol = old->name, .entities = { old->entity, new ? new->entity : NULL } };
	const struct abi_step *root = differ_keep(walk->differ, &step, sizeof(step));
	const char *event = symbol_event(old, new);

	if (!root)
		return;
	if (event) {
		struct change *change = symbol_change(walk, root, is_data(old));

		if (change && !change->entities[OLD] && old->symbol) {
			change->info.flags |= new ? 0 : DWARVES_CHANGE_REMOVED;
			change->info.old_size = old->symbol->place->size;
			change->info.new_size = new ? new->symbol->place->size : 0;
		}
		charge(walk, change, root, (struct via){ 0 }, event);
	}
	/* What the debug information has at the address of an indirect function is its resolver. */
	if (new && old->symbol &&
	    (old->symbol->type == STT_GNU_IFUNC || new->symbol->type == STT_GNU_IFUNC) &&
	    !(describes_itself(old) && describes_itself(new)))
		tell_unchecked(walk, old, old->name);
	else if (root->entities[OLD] && root->entities[NEW])
		enqueue(walk, &(struct job){ .step = root }, root->entities[OLD]->type,
			root->entities[NEW]->type, (struct via){ 0 });
}

void abi_check(struct differ *differ)
{
	struct walk walk = { differ };
	struct exports exports[SIDES] = { 0 };

	exports_list(differ, OLD, &exports[OLD]);
	exports_list(differ, NEW, &exports[NEW]);
	for (size_t i = 0; i < exports[OLD].all.count; i++) {
		const struct exported *old = &exports[OLD].all.items[i];
		const struct exported *new = exports_find(&exports[NEW], old->name);
		/* That BTF lacks something does not mean that it is gone. */
		bool may_be_missing =
			!new && differ->has_btf && !map_get(&differ->entity_changes, (uintptr_t)old->entity);

		if (exports_find(&exports[OLD], old->name) == old && !may_be_missing)
			check_symbol(&walk, old, new);
	}
	for (size_t i = 0; i < walk.queue.count && !differ->failed; i++)
		check_job(&walk, walk.queue.items[i]);
	exports_free(&exports[OLD]);
	exports_free(&exports[NEW]);
	vector_free(&walk.queue);
	map_free(&walk.visited);
	map_free(&walk.unchecked);
	map_free(&walk.symbol_changes);
}
