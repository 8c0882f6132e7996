/* Pairing the types of two builds, and making a change of each pair that differs. */
#include "base/out.h"
#include "diff/pairing.h"

#define MOST_SCOPES_SHOWN 64

struct collector {
	struct pairing pairing;
	struct map enumerators; /* a constant's name -> the key of the unnamed enums that have it */
	struct map firsts;	/* a key and a side -> the first type that has them */
	struct map ambiguous;	/* the keys that one build has different types for */
};

static void write_scope(struct out *out, const struct scope *scope, unsigned room)
{
	if (!scope)
		return;
	if (room)
		write_scope(out, scope->parent, room - 1);
	out_text(out, room ? scope->name : "...");
	out_text(out, "::");
}

const char *type_full_name(struct differ *differ, const struct dwarves_type *type)
{
	struct out out = { 0 };

	write_scope(&out, type->key.scope, MOST_SCOPES_SHOWN);
	if (type->key.name)
		out_text(&out, type->key.name);
	else if (type->key.enumerator_count)
		out_format(&out, "{%s%s}", type->enumerators[0].name,
			   type->key.enumerator_count > 1 ? ", ..." : "");
	return differ_keep_text(differ, &out);
}

const char *type_kind_word(const struct dwarves_type *type)
{
	static const char *const words[] = { [DWARVES_TYPEDEF] = "typedef",
					     [DWARVES_STRUCT] = "struct",
					     [DWARVES_CLASS] = "class",
					     [DWARVES_UNION] = "union",
					     [DWARVES_ENUM] = "enum" };

	return type_has(type, TRAIT_VARIANTS) && type_has(type, TRAIT_RUST) ? "enum" : words[type->key.kind];
}

static bool is_comparable(const struct dwarves_type *type)
{
	return type->key.kind == DWARVES_TYPEDEF ||
	       (kind_is_tagged(type->key.kind) && !type_has(type, TRAIT_DECLARATION));
}

static uint64_t version_key(const struct differ *differ, const struct dwarves_type *type)
{
	return type ? key_mix(facts_of(differ, type)->spelling, facts_of(differ, type)->fingerprint) : 0;
}

static void compare_typedefs(struct differ *differ, struct change *change, const struct dwarves_type *old,
			     const struct dwarves_type *new)
{
	if (!differ->has_btf && old->key.alignment != new->key.alignment &&
	    old->alignment != new->alignment && old->key.target->alignment == new->key.target->alignment &&
	    !((old->notes | new->notes) & NOTE_ALIGNMENT_UNRECORDED))
		change->aspects = ASPECT_ALIGNMENT;
	members_compare_use(differ, change, old->key.target, new->key.target);
}

static struct change start_change(const struct dwarves_type *old, const struct dwarves_type *new)
{
	return (struct change){ .info = { .part = DWARVES_DIFF_TYPES,
					  .old_type = old,
					  .new_type = new,
					  .old_size = old ? old->key.size : 0,
					  .new_size = new ? new->key.size : 0 },
				.keyword = type_kind_word(new ?: old) };
}

static struct change *add_change(struct differ *differ, struct change *change)
{
	const struct dwarves_type *shown = change->info.new_type ?: change->info.old_type;

	change->info.name = type_full_name(differ, shown);
	change->info.unit = shown->listing ? shown->listing->position.unit : NULL;
	return differ_add(differ, change);
}

static struct change *make_change(struct differ *differ, const struct dwarves_type *old,
				  const struct dwarves_type *new)
{
	struct change change = start_change(old, new);

	if (!old || !new)
		change.info.flags = old ? DWARVES_CHANGE_REMOVED : DWARVES_CHANGE_ADDED;
	else if (old->key.kind == DWARVES_TYPEDEF)
		compare_typedefs(differ, &change, old, new);
	else
		members_compare(differ, &change, old, new);
	return old && new && !change.aspects ? NULL : add_change(differ, &change);
}

struct change *types_compare(struct differ *differ, const struct dwarves_type *old,
			     const struct dwarves_type *new)
{
	uint64_t old_key = version_key(differ, old), new_key = version_key(differ, new);

	if (old_key == new_key || (old && !is_comparable(old)) || (new && !is_comparable(new)))
		return NULL;

	void *known = map_get(&differ->type_changes, key_mix(old_key, new_key));

	if (!known) {
		known = (void *)make_change(differ, old, new) ?: differ;
		differ_check(differ, map_put(&differ->type_changes, key_mix(old_key, new_key), known));
	}
	return known == differ ? NULL : known;
}

struct change *types_change(struct differ *differ, const struct dwarves_type *old,
			    const struct dwarves_type *new)
{
	/* It has a key of its own, so that nothing takes it for the cause of a change in layout. */
	uint64_t key = ~key_mix(version_key(differ, old), version_key(differ, new));
	struct change *change = types_compare(differ, old, new) ?: map_get(&differ->type_changes, key);

	if (!change) {
		struct change bare = start_change(old, new);

		change = add_change(differ, &bare);
		differ_check(differ, change && map_put(&differ->type_changes, key, change));
	}
	return change;
}

const struct dwarves_type *type_successor(const struct differ *differ, const struct dwarves_type *old)
{
	return map_get(&differ->successors, version_key(differ, old));
}

static void compare_pair(struct differ *differ, const void *old, const void *new)
{
	if ((types_compare(differ, old, new) || !type_successor(differ, old)) && old && new)
		differ_check(differ, map_put(&differ->successors, version_key(differ, old), new));
}

/* An unnamed type is otherwise compared as a part of the member, typedef or variable that has it. */
static bool is_reported(const struct dwarves_type *type)
{
	return is_comparable(type) &&
	       (type->key.name || (type_stands_alone(type) && type->key.enumerator_count));
}

/* Unnamed enums are namesakes if they share a constant. */
static uint64_t unnamed_enum_key(struct collector *collector, const struct dwarves_type *type)
{
	struct differ *differ = collector->pairing.differ;
	uint64_t own = key_mix(key_of_name(differ->names, type->enumerators[0].name), DWARVES_ENUM);
	const uint64_t *key = NULL;

	for (uint32_t i = 0; i < type->key.enumerator_count && !key; i++)
		key = map_get(&collector->enumerators, key_of_name(differ->names, type->enumerators[i].name));
	key = key ?: differ_scratch(differ, &own, sizeof(own));
	for (uint32_t i = 0; i < type->key.enumerator_count && key; i++) {
		uint64_t name = key_of_name(differ->names, type->enumerators[i].name);

		if (!map_get(&collector->enumerators, name))
			differ_check(differ, map_put(&collector->enumerators, name, key));
	}
	return key ? *key : own;
}

static struct candidate candidate_for(struct collector *collector, const struct dwarves_type *type,
				      enum side side)
{
	const struct facts *facts = facts_of(collector->pairing.differ, type);
	const char *first = type->key.field_count	 ? type->fields[0].name
			    : type->key.enumerator_count ? type->enumerators[0].name
							 : NULL;

	return (struct candidate){ .key = type->key.name ? facts->spelling
							 : unnamed_enum_key(collector, type),
				   .fingerprint = facts->fingerprint,
				   .signature = key_of_name(collector->pairing.differ->names, first),
				   .item = type,
				   .side = side };
}

static void note_namesakes(struct collector *collector, struct candidate candidate)
{
	struct differ *differ = collector->pairing.differ;
	uint64_t key = key_mix(candidate.key, candidate.side);
	const struct dwarves_type *first = map_get(&collector->firsts, key);

	if (!first)
		differ_check(differ, map_put(&collector->firsts, key, candidate.item));
	else if (facts_of(differ, first)->fingerprint != candidate.fingerprint)
		differ_check(differ, map_put(&collector->ambiguous, candidate.key, first));
}

/* Only where a name is ambiguous do units matter. There a type stands once for each that defines it. */
static void add_candidates(struct collector *collector, struct candidate candidate)
{
	const struct dwarves_type *type = candidate.item;
	const struct unit_link *link = type->listing->units;

	if (!map_get(&collector->ambiguous, candidate.key)) {
		if (map_get(&collector->firsts, key_mix(candidate.key, candidate.side)) == type)
			pairing_add(&collector->pairing, candidate);
		return;
	}
	if (!link || collector->pairing.differ->has_btf) {
		/* Not knowing their units is no sign that two types are in the same one. */
		candidate.unit = key_mix(candidate.fingerprint, candidate.side);
		pairing_add(&collector->pairing, candidate);
		return;
	}
	for (; link; link = link->next) {
		candidate.unit = unit_key(collector->pairing.differ, candidate.side, link->unit);
		pairing_add(&collector->pairing, candidate);
	}
}

static void visit_types(struct collector *collector, void (*visit)(struct collector *, struct candidate))
{
	for (enum side side = OLD; side < SIDES; side++) {
		const type_list *types = &collector->pairing.differ->models[side]->listed;

		for (size_t i = 0; i < types->count; i++)
			if (is_reported(types->items[i]))
				visit(collector, candidate_for(collector, types->items[i], side));
	}
}

void types_compare_all(struct differ *differ)
{
	struct collector collector = { { .differ = differ, .compare = compare_pair, .are_shared = true } };

	visit_types(&collector, note_namesakes);
	visit_types(&collector, add_candidates);
	map_free(&collector.enumerators);
	map_free(&collector.firsts);
	map_free(&collector.ambiguous);
	pairing_run(&collector.pairing);
}
