/* What callers would notice of a change in the members, enumerators or virtual methods of a type. */
#include "diff/abi/walk.h"

/*
 * Where an unpaired part stands, or 0. Compilers spell the template arguments of a base or of a method's
 * parameters in their own ways, so for these the place may be all that the two builds share.
 */
static uint64_t place_key(const struct differ *differ, const struct paired_part *each)
{
	const struct member *member = each->part.member;
	const struct class_item *method = each->part.method;

	if (method)
		return key_mix(key_of_name(differ->names, method->name), method->vtable_slot);
	if (!member)
		return 0;
	if (member_has(member, DWARVES_MEMBER_BASE)) {
		struct words stem = cxx_name_stem(words_of(each->name ?: ""));

		return key_mix(key_of_bytes(stem.start, words_length(stem)), part_bit_offset(&each->part));
	}
	return key_mix(part_bit_offset(&each->part), member->info.bit_size);
}

static uint64_t extent_key(const struct differ *differ __attribute__((unused)),
			   const struct paired_part *each)
{
	return each->part.member ? key_mix(part_bit_offset(&each->part), each->part.member->info.bit_size)
				 : 0;
}

/* Pair a part that went with one that came and has the same key. Those with one key pair in their order. */
static void pair_by(struct differ *differ, part_list lists[SIDES],
		    uint64_t (*key_of)(const struct differ *, const struct paired_part *))
{
	struct map waiting = { 0 }, next = { 0 }; /* key -> an old part; old part -> the next with its key */

	for (size_t i = lists[OLD].count; i--;) {
		struct paired_part *old = &lists[OLD].items[i];
		uint64_t key = old->partner ? 0 : key_of(differ, old);

		if (key)
			differ_check(differ, map_put(&next, (uintptr_t)old, map_get(&waiting, key) ?: old) &&
						     map_put(&waiting, key, old));
	}
	for (size_t i = 0; i < lists[NEW].count && waiting.count; i++) {
		struct paired_part *new = &lists[NEW].items[i];
		uint64_t key = new->partner ? 0 : key_of(differ, new);
		struct paired_part *old = key ? map_get(&waiting, key) : NULL;

		if (!old || old->partner)
			continue;
		old->partner = new;
		new->partner = old;
		differ_check(differ, map_put(&waiting, key, map_get(&next, (uintptr_t)old)));
	}
	map_free(&waiting);
	map_free(&next);
}

static struct via via_part(const struct paired_part *each)
{
	const struct member *member = each->part.member;

	if (member)
		return (struct via){ .role = member_has(member, DWARVES_MEMBER_BASE) ? "base" : "member",
				     .name = each->name };
	return (struct via){ .role = each->part.method ? "virtual method" : "enumerator",
			     .name = each->name };
}

/* The first base at offset 0 that is not empty shares its vtable with the class. */
static const struct dwarves_type *primary_base(const struct dwarves_type *holder)
{
	for (uint32_t i = 0; holder->layout && i < holder->layout->count; i++) {
		const struct member *member = &holder->layout->members[i];

		if (member_has(member, DWARVES_MEMBER_BASE) && !member_has(member, DWARVES_MEMBER_VIRTUAL) &&
		    !member->info.bit_offset && member->info.bit_size)
			return type_strip(member->info.type);
	}
	return NULL;
}

/* Also true if a base is only declared. @budget bounds the search, since bases may repeat at every level. */
static bool inherits_virtual_destructor(const struct differ *differ, const struct dwarves_type *holder,
					unsigned *budget)
{
	for (uint32_t i = 0; holder->layout && i < holder->layout->count && *budget; i++) {
		const struct dwarves_type *base = type_strip(holder->layout->members[i].info.type);

		if (!member_has(&holder->layout->members[i], DWARVES_MEMBER_BASE))
			continue;
		--*budget;
		for (const struct class_item *item = first_virtual(differ, base); item;
		     item = next_virtual(item))
			if (item->name[0] == '~')
				return true;
		if (!base->layout || inherits_virtual_destructor(differ, base, budget))
			return true;
	}
	return false;
}

/*
 * Whether @method only fills a slot that @holder has from its bases. An implicit destructor does too: g++ 12
 * lists it always, and clang++ 14 only where it is used (test_one_source_passes_however_it_is_built).
 */
static bool overrides_in_place(const struct differ *differ, const struct dwarves_type *holder,
			       const struct class_item *method)
{
	if (method->name[0] == '~')
		return inherits_virtual_destructor(differ, holder, &(unsigned){ 1000 });
	for (const struct dwarves_type *base = holder; (base = primary_base(base));)
		for (const struct class_item *item = first_virtual(differ, base); item;
		     item = next_virtual(item))
			if (item->vtable_slot == method->vtable_slot && item->name == method->name)
				return true;
	return false;
}

static const char *check_method(struct walk *walk, const struct job *job, const struct paired_part *each)
{
	const struct class_item *old = each->part.method, *new = each->partner->part.method;

	walk_enqueue(walk, job, old->type, new->type, via_part(each));
	if (old->vtable_slot != new->vtable_slot)
		return "has another slot";
	return purity_differs(job->types[OLD], old, job->types[NEW], new) && (new->flags &ITEM_PURE)
		       ? "became pure"
		       : NULL;
}

/* An empty base or a [[no_unique_address]] member has no bytes, and compilers disagree on its offset. */
static bool is_empty_class(const struct paired_part *each)
{
	const struct layout *layout = each->part.member ? layout_behind(each->part.member->info.type) : NULL;

	return layout && layout->is_empty && !member_has(each->part.member, DWARVES_MEMBER_VIRTUAL);
}

/* An enum that gains a negative constant makes its bit-fields signed, so that 2 in two bits reads as -2. */
static bool reads_with_another_sign(const struct dwarves_member *old, const struct dwarves_member *new)
{
	const struct dwarves_type *type = type_strip(old->type);
	bool uses_top_bit = type->key.kind != DWARVES_ENUM;

	for (uint32_t i = 0; i < type->key.enumerator_count && old->bit_size - 1 < 64; i++)
		uses_top_bit |= type->enumerators[i].value >> (old->bit_size - 1) != 0;
	return uses_top_bit && type_is_signed(old->type) != type_is_signed(new->type);
}

static const char *check_member(struct walk *walk, const struct job *job, const struct paired_part *each)
{
	const struct part *old = &each->part, *new = &each->partner->part;
	const struct dwarves_member *before = &old->member->info, *after = &new->member->info;
	unsigned either = before->flags | after->flags;

	if (!(either & DWARVES_MEMBER_VTABLE_POINTER))
		walk_enqueue(walk, job, before->type, after->type, via_part(each));
	if ((before->flags ^ after->flags) & DWARVES_MEMBER_VIRTUAL)
		return "is inherited in another way";
	if (is_empty_class(each) && is_empty_class(each->partner))
		return NULL;
	if (!(either & DWARVES_MEMBER_OFFSET_UNKNOWN) && part_bit_offset(old) != part_bit_offset(new))
		return "moved";
	if ((either & DWARVES_MEMBER_BITFIELD) && before->bit_size != after->bit_size)
		return "has another width";
	if ((either & DWARVES_MEMBER_BITFIELD) && !walk->differ->has_btf &&
	    reads_with_another_sign(before, after))
		return "is read with another sign";
	if (each->key != each->partner->key && !(either & DWARVES_MEMBER_BASE))
		report_same_bytes(walk, job->step, via_part(each), "has another name");
	return NULL;
}

/* What happened to an old part that callers would notice, or NULL. What it refers to is queued. */
static const char *check_pair(struct walk *walk, const struct job *job, const struct paired_part *each)
{
	if (each->part.method)
		return check_method(walk, job, each);
	if (each->part.member)
		return check_member(walk, job, each);

	uint64_t old = enumerator_value(walk->differ, job->types[OLD], each->part.enumerator);
	uint64_t new = enumerator_value(walk->differ, job->types[NEW], each->partner->part.enumerator);

	return old != new ? "has another value" : NULL;
}

/* Whether callers would miss a part of the old type, or leave one of the new type unset. */
static bool loner_matters(const struct differ *differ, const struct job *job, const struct paired_part *each,
			  enum side side)
{
	if (each->part.method)
		return (side == NEW && (each->part.method->flags & ITEM_PURE)) ||
		       !overrides_in_place(differ, job->types[side], each->part.method);
	/* A new member of a struct matters even in a hole. */
	return side == OLD || (each->part.member && !each->in_union);
}

void check_bodies(struct walk *walk, const struct job *job)
{
	const struct dwarves_type *old = job->types[OLD], *new = job->types[NEW];
	struct differ *differ = walk->differ;
	part_list lists[SIDES] = { 0 };

	if (sizes_differ(old, new))
		report_break(walk, job->step, job->via, "has another size");
	else if (alignments_differ(differ, old, new))
		report_break(walk, job->step, job->via, "has another alignment");
	parts_pair(differ, old, new, lists);
	pair_by(differ, lists, place_key);

	bool are_regrouped = members_keep_bytes(walk, job, lists);

	if (!are_regrouped)
		pair_by(differ, lists, extent_key);
	for (enum side side = OLD; side < SIDES; side++) {
		for (size_t i = 0; i < lists[side].count; i++) {
			const struct paired_part *each = &lists[side].items[i];
			const char *event = NULL;

			if (each->partner && side == OLD)
				event = check_pair(walk, job, each);
			else if (!each->partner && !(each->part.member && are_regrouped) &&
				 loner_matters(differ, job, each, side))
				event = side == OLD ? "was removed" : "was added";
			if (event && !each->partner && is_empty_class(each))
				report_same_bytes(walk, job->step, via_part(each), event);
			else if (event)
				report_break(walk, job->step, via_part(each), event);
		}
	}
	vector_free(&lists[OLD]);
	vector_free(&lists[NEW]);
}
