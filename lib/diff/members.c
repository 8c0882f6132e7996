/* What changed inside a type, and whether the change began there. */
#include "base/out.h"
#include "diff/parts.h"

/* The start of a longer path to a member is left out, or deep nesting would take quadratic space. */
#define LONGEST_PREFIX 200

struct comparison {
	struct differ *differ;
	struct change *change;
	struct detail **last_link;
	struct map opened; /* pairs of unnamed types, so that each is looked into once */
	bool began_here;
};

/* Two bodies that are being compared: the change's own, or unnamed ones inside them. */
struct level {
	const struct dwarves_type *types[SIDES];
	const char *prefix;
	uint64_t offsets[SIDES];	  /* in bits */
	bool is_disturbed;		  /* a member's size or alignment changed, which may move others */
	const struct paired_part *latest; /* of the old parts whose partners have been passed */
};

static void compare_bodies(struct comparison *comparison, struct level *level);

bool sizes_differ(const struct dwarves_type *old, const struct dwarves_type *new)
{
	return !type_has(old, TRAIT_SIZE_UNKNOWN) && !type_has(new, TRAIT_SIZE_UNKNOWN) &&
	       old->key.size != new->key.size;
}

bool alignments_differ(const struct differ *differ, const struct dwarves_type *old,
		       const struct dwarves_type *new)
{
	return !differ->has_btf &&
	       !((old->notes | new->notes) & (NOTE_ALIGNMENT_UNRECORDED | NOTE_HOLDS_DECLARATION)) &&
	       old->alignment != new->alignment;
}

static void add_origin(struct change *change, const struct change *origin)
{
	for (unsigned i = 0; i < change->cause_count; i++)
		if (change->causes[i] == origin)
			return;
	if (change->cause_count < MOST_CAUSES)
		change->causes[change->cause_count++] = origin;
}

/* @type without qualifiers and dimensions, of which BTF may have fewer than DWARF. */
static const struct dwarves_type *named_element(const struct dwarves_type *type)
{
	while (kind_wraps_target(type->key.kind) && type->key.kind != DWARVES_TYPEDEF)
		type = type->key.target;
	return type;
}

/* Find the named type that gave two types of one spelling different sizes or alignments, and blame it. */
static const struct change *inherit(struct comparison *comparison, const struct dwarves_type *old,
				    const struct dwarves_type *new)
{
	struct differ *differ = comparison->differ;
	const struct change *cause = NULL;

	while (!cause) {
		old = named_element(old);
		new = named_element(new);
		if (old->key.name && new->key.name && old->key.kind != DWARVES_BASE)
			cause = types_compare(differ, old, new);
		if (!kind_wraps_target(old->key.kind) || old->key.kind != new->key.kind)
			break;
		old = old->key.target;
		new = new->key.target;
	}
	if (!cause) {
		comparison->began_here = true;
		return NULL;
	}
	if (!(cause->info.flags & DWARVES_CHANGE_EFFECT))
		add_origin(comparison->change, cause);
	for (unsigned i = 0; i < cause->cause_count; i++)
		add_origin(comparison->change, cause->causes[i]);
	return cause;
}

static const char *join(struct differ *differ, const char *prefix, const char *name, const char *suffix)
{
	struct out out = { 0 };
	size_t length = strlen(prefix);

	out_text(&out, length > LONGEST_PREFIX ? "..." : "");
	out_text(&out, prefix + (length > LONGEST_PREFIX ? length - LONGEST_PREFIX : 0));
	out_text(&out, name ?: "");
	out_text(&out, suffix);
	return differ_keep_text(differ, &out);
}

/* @old or @new may be NULL. */
static void add_detail(struct comparison *comparison, const struct level *level,
		       const struct paired_part *old, const struct paired_part *new, unsigned aspects,
		       const struct change *cause)
{
	const struct paired_part *parts[SIDES] = { old, new };
	struct detail detail = { .aspects = aspects, .cause = cause };

	for (enum side side = OLD; side < SIDES; side++) {
		if (!parts[side])
			continue;
		detail.name = parts[side]->name;
		detail.parts[side] = parts[side]->part;
		detail.parts[side].holder_offset += level->offsets[side];
	}
	detail.name = join(comparison->differ, level->prefix, detail.name, "");
	comparison->change->aspects |= aspects;
	*comparison->last_link = differ_keep(comparison->differ, &detail, sizeof(detail));
	if (*comparison->last_link)
		comparison->last_link = &(*comparison->last_link)->next;
}

/* Whether the declarator that leads from @type to an unnamed type has no pointer in it. */
static bool holds_unnamed(const struct differ *differ, const struct dwarves_type *type)
{
	return type_element(type) == facts_of(differ, type)->unnamed;
}

/* Compare the unnamed types that two members, variables or typedefs are declared with, if both are. */
static void compare_unnamed(struct comparison *comparison, const struct dwarves_type *old,
			    const struct dwarves_type *new, struct level *level)
{
	struct differ *differ = comparison->differ;

	level->types[OLD] = facts_of(differ, old)->unnamed;
	level->types[NEW] = facts_of(differ, new)->unnamed;

	uint64_t pair = key_mix((uintptr_t)level->types[OLD], (uintptr_t)level->types[NEW]);

	if (!map_get(&comparison->opened, pair) &&
	    differ_check(differ, map_put(&comparison->opened, pair, old)))
		compare_bodies(comparison, level);
}

static bool unnamed_types_differ(const struct differ *differ, const struct dwarves_type *old,
				 const struct dwarves_type *new)
{
	old = facts_of(differ, old)->unnamed;
	new = facts_of(differ, new)->unnamed;
	return old && new &&facts_of(differ, old)->fingerprint != facts_of(differ, new)->fingerprint;
}

static void compare_inside_member(struct comparison *comparison, const struct level *level,
				  const struct paired_part *old, const struct paired_part *new)
{
	const struct dwarves_type *type = new->part.member->info.type;
	bool is_held = holds_unnamed(comparison->differ, type);
	const char *link = !is_held ? "->" : type_unqualified(type)->key.kind == DWARVES_ARRAY ? "[]." : ".";
	struct level inner = { .prefix = join(comparison->differ, level->prefix, new->name, link) };

	if (is_held) {
		inner.offsets[OLD] = level->offsets[OLD] + part_bit_offset(&old->part);
		inner.offsets[NEW] = level->offsets[NEW] + part_bit_offset(&new->part);
	}
	compare_unnamed(comparison, old->part.member->info.type, type, &inner);
}

/* How the declarations of two members differ. */
static unsigned declared_aspects(const struct differ *differ, const struct member *old,
				 const struct member *new)
{
	unsigned either = old->info.flags | new->info.flags, aspects = 0;

	if (either & DWARVES_MEMBER_VTABLE_POINTER)
		return 0;
	if (written_key(differ, old->info.type) != written_key(differ, new->info.type) ||
	    ((old->info.flags ^ new->info.flags) & DWARVES_MEMBER_VIRTUAL))
		aspects |= ASPECT_TYPE;
	if ((either & DWARVES_MEMBER_BITFIELD) && old->info.bit_size != new->info.bit_size)
		aspects |= ASPECT_BIT_SIZE;
	if (!differ->has_btf && old->info.alignment != new->info.alignment &&
	    old->recorded_alignment != new->recorded_alignment &&
	    old->info.type->alignment == new->info.type->alignment &&
	    !((old->info.type->notes | new->info.type->notes) & NOTE_ALIGNMENT_UNRECORDED))
		aspects |= ASPECT_ALIGNMENT;
	return aspects;
}

static unsigned place_aspects(const struct part *old, const struct part *new)
{
	unsigned either = old->member->info.flags | new->member->info.flags;

	if ((either & DWARVES_MEMBER_OFFSET_UNKNOWN) || part_bit_offset(old) == part_bit_offset(new))
		return 0;
	if (!(either & DWARVES_MEMBER_BITFIELD))
		return ASPECT_OFFSET;

	uint64_t old_unit = old->holder_offset + 8 * member_unit_offset(old->member);
	uint64_t new_unit = new->holder_offset + 8 * member_unit_offset(new->member);

	return (old_unit != new_unit ? ASPECT_OFFSET : 0) |
	       (part_bit_offset(old) - old_unit != part_bit_offset(new) - new_unit ? ASPECT_BIT_OFFSET : 0);
}

/* A base can grow into its own tail padding, which its size does not show. */
static bool is_resized(const struct member *old, const struct member *new)
{
	unsigned either = old->info.flags | new->info.flags;
	bool extent_counts = (either & DWARVES_MEMBER_BASE) && !(either & DWARVES_MEMBER_SIZE_UNKNOWN) &&
			     !((old->info.type->notes | new->info.type->notes) & NOTE_HOLDS_DECLARATION);

	return sizes_differ(old->info.type, new->info.type) ||
	       (extent_counts && old->info.bit_size != new->info.bit_size);
}

static void compare_members(struct comparison *comparison, struct level *level, const struct paired_part *old,
			    const struct paired_part *new)
{
	struct differ *differ = comparison->differ;
	const struct dwarves_type *old_type = old->part.member->info.type;
	const struct dwarves_type *new_type = new->part.member->info.type;
	unsigned declared = declared_aspects(differ, old->part.member, new->part.member);
	unsigned moved = place_aspects(&old->part, &new->part);
	bool resized = is_resized(old->part.member, new->part.member);
	bool is_reordered = level->latest && old < level->latest;
	const struct change *cause = NULL;

	comparison->began_here |= declared || (moved && (is_reordered || !level->is_disturbed));
	level->is_disturbed |= resized;
	level->latest = is_reordered ? level->latest : old;
	if (!(declared & ASPECT_TYPE) && !holds_unnamed(differ, new_type) &&
	    (resized || alignments_differ(differ, old_type, new_type)))
		cause = inherit(comparison, old_type, new_type);
	if (resized && !(declared & ASPECT_TYPE))
		declared |= ASPECT_MEMBER_SIZE;
	if (declared | moved)
		add_detail(comparison, level, old, new, declared | moved, cause);
	if (unnamed_types_differ(differ, old_type, new_type))
		compare_inside_member(comparison, level, old, new);
}

static unsigned constant_aspects(const struct differ *differ, const struct level *level,
				 const struct part *old, const struct part *new)
{
	if (old->enumerator)
		return enumerator_value(differ, level->types[OLD], old->enumerator) !=
				       enumerator_value(differ, level->types[NEW], new->enumerator)
			       ? ASPECT_VALUE
			       : 0;
	/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a constant is an enumerator or a method */
	return (old->method->vtable_slot != new->method->vtable_slot ? ASPECT_VTABLE : 0) |
	       (written_key(differ, old->method->type) != written_key(differ, new->method->type) ? ASPECT_TYPE
												 : 0);
}

/* @old or @new may be NULL. */
static void compare_parts(struct comparison *comparison, struct level *level, const struct paired_part *old,
			  const struct paired_part *new)
{
	const struct part *either = old ? &old->part : &new->part;
	unsigned aspects = either->method ? ASPECT_VTABLE : ASPECT_MEMBERS;

	if (old && new && either->member) {
		compare_members(comparison, level, old, new);
		return;
	}
	if (old && new)
		aspects = constant_aspects(comparison->differ, level, &old->part, &new->part);
	if (aspects) {
		add_detail(comparison, level, old, new, aspects, NULL);
		comparison->began_here = true;
	}
}

static bool any_is_realigned(const struct differ *differ, const part_list *parts)
{
	for (size_t i = 0; i < parts->count; i++) {
		const struct paired_part *old = &parts->items[i];

		if (old->partner && old->part.member &&
		    alignments_differ(differ, old->part.member->info.type,
				      old->partner->part.member->info.type))
			return true;
	}
	return false;
}

static void compare_bodies(struct comparison *comparison, struct level *level)
{
	struct differ *differ = comparison->differ;
	const struct dwarves_type *old = level->types[OLD], *new = level->types[NEW];
	part_list lists[SIDES] = { 0 };

	parts_pair(differ, old, new, lists);
	level->is_disturbed = any_is_realigned(differ, &lists[OLD]);
	for (size_t i = 0; i < lists[OLD].count; i++)
		if (!lists[OLD].items[i].partner)
			compare_parts(comparison, level, &lists[OLD].items[i], NULL);
	for (size_t i = 0; i < lists[NEW].count; i++)
		compare_parts(comparison, level, lists[NEW].items[i].partner, &lists[NEW].items[i]);
	vector_free(&lists[OLD]);
	vector_free(&lists[NEW]);

	unsigned aspects = (body_kind(differ, old) != body_kind(differ, new) ? ASPECT_KIND : 0) |
			   (alignments_differ(differ, old, new) ? ASPECT_ALIGNMENT : 0);

	comparison->change->aspects |=
		aspects | (*level->prefix && sizes_differ(old, new) ? ASPECT_MEMBER_SIZE : 0);
	comparison->began_here |=
		(aspects & ASPECT_KIND) || (!level->is_disturbed && (aspects || sizes_differ(old, new)));
}

static unsigned summary_aspects(const struct dwarves_summary *old, const struct dwarves_summary *new)
{
	return (old->padding != new->padding ? ASPECT_PADDING : 0) |
	       (old->holes != new->holes ? ASPECT_HOLES : 0) |
	       (old->bit_holes != new->bit_holes ? ASPECT_BIT_HOLES : 0);
}

static void finish(struct comparison *comparison)
{
	struct change *change = comparison->change;
	const struct dwarves_type *old = change->bodies[OLD], *new = change->bodies[NEW];
	int64_t gained = 0;

	map_free(&comparison->opened);
	for (const struct detail *detail = change->details; detail; detail = detail->next)
		if (detail->aspects & ASPECT_MEMBERS)
			gained += part_exists(&detail->parts[NEW]) ? 1 : -1;
	if (gained)
		change->aspects = (change->aspects & ~ASPECT_MEMBERS) | ASPECT_MEMBER_COUNT;
	if (change->cause_count && !comparison->began_here)
		change->info.flags |= DWARVES_CHANGE_EFFECT;
	if (!change->aspects || !old || !old->layout || !new->layout)
		return;
	change->aspects |= summary_aspects(&old->layout->summary, &new->layout->summary);
	if (facts_of(comparison->differ, new)->hole_bits > facts_of(comparison->differ, old)->hole_bits)
		change->info.flags |= DWARVES_CHANGE_MORE_HOLES;
}

void members_compare(struct differ *differ, struct change *change, const struct dwarves_type *old,
		     const struct dwarves_type *new)
{
	struct comparison comparison = { differ, change, &change->details };

	change->bodies[OLD] = old;
	change->bodies[NEW] = new;
	change->aspects |= sizes_differ(old, new) ? ASPECT_SIZE : 0;
	compare_bodies(&comparison, &(struct level){ .types = { old, new }, .prefix = "" });
	finish(&comparison);
}

void members_compare_use(struct differ *differ, struct change *change, const struct dwarves_type *old,
			 const struct dwarves_type *new)
{
	struct comparison comparison = { differ, change, &change->details, .began_here = change->aspects };
	bool is_typedef = change->info.part == DWARVES_DIFF_TYPES;
	bool is_retyped = written_key(differ, old) != written_key(differ, new);
	bool is_inside = unnamed_types_differ(differ, old, new) &&
			 (is_typedef || !type_stands_alone(facts_of(differ, new)->unnamed));

	if (is_retyped) {
		change->aspects |= ASPECT_TYPE;
		change->is_retyped = comparison.began_here = true;
	}
	if (is_inside) {
		struct level level = { .prefix = "" };

		compare_unnamed(&comparison, old, new, &level);
		change->bodies[OLD] = level.types[OLD];
		change->bodies[NEW] = level.types[NEW];
	}
	/* Another name for a type that grew is no news, but a variable of it takes more memory. */
	if (sizes_differ(old, new) && (!is_typedef || is_inside || change->aspects)) {
		change->aspects |= ASPECT_SIZE;
		if (!is_retyped && !is_inside)
			inherit(&comparison, old, new);
	}
	finish(&comparison);
}
