/*
 * Members that are declared in another way over the same bytes, as when libuv 1.46 turned
 *
 *	void *queue[2];		into		struct uv__queue { struct uv__queue *next, *prev; } queue;
 *
 * Each side is a stack of pieces, the lowest address on top. While the two tops do not correspond, the larger
 * is taken apart into its elements or members. The bytes are the same if both stacks run out together. The
 * pairs that were found on the way, here two pointers, are then checked like any others.
 */
#include "diff/abi/walk.h"

/* Arrays are compared as runs, so real types take a few dozen. Past this, the change counts as a break. */
#define MOST_STEPS 100000

/* @count values of one type, one after the other. */
struct piece {
	const struct dwarves_type *type;
	const char *name; /* of the innermost member that it is, or is part of; may be NULL */
	uint64_t bit_offset, count;
	uint64_t bit_field_width;
};

struct matcher {
	struct differ *differ;
	VECTOR(struct piece) stacks[SIDES];
	VECTOR(struct job) pairs;
	struct map names[SIDES]; /* a name's key -> the sum of the places where it stands */
	VECTOR(uint64_t) old_names;
};

static const struct dwarves_type *shape_of(const struct piece *piece)
{
	return type_strip(piece->type);
}

static uint64_t bits_of(const struct piece *piece)
{
	return piece->bit_field_width ?: 8 * piece->type->key.size;
}

static bool is_divisible(const struct dwarves_type *shape)
{
	if (shape->key.kind == DWARVES_ARRAY)
		return !type_has(shape, TRAIT_VECTOR) && shape->key.length;
	return shape->layout && shape->key.kind != DWARVES_UNION && !shape->layout->is_dynamic &&
	       !type_has(shape, TRAIT_VARIANTS);
}

static struct piece *top_of(const struct matcher *matcher, enum side side)
{
	return &matcher->stacks[side].items[matcher->stacks[side].count - 1];
}

static void take(struct matcher *matcher, enum side side, uint64_t count)
{
	struct piece *top = top_of(matcher, side);

	top->bit_offset += count * bits_of(top);
	top->count -= count;
	matcher->stacks[side].count -= !top->count;
}

/* False if the place or the size of @member is not known. */
static bool push_member(struct matcher *matcher, enum side side, const struct member *member, uint64_t start)
{
	struct piece piece = {
		.type = member->info.type,
		.name = member->info.name,
		.bit_offset = start + member->info.bit_offset,
		.count = 1,
		.bit_field_width = member_has(member, DWARVES_MEMBER_BITFIELD) ? member->info.bit_size : 0,
	};

	if (member_has(member, DWARVES_MEMBER_OFFSET_UNKNOWN | DWARVES_MEMBER_SIZE_UNKNOWN |
				       DWARVES_MEMBER_VIRTUAL | DWARVES_MEMBER_VTABLE_POINTER))
		return false;
	return member->weightless ||
	       differ_check(matcher->differ, vector_push(&matcher->stacks[side], piece));
}

/* Put the elements or members of the first value on top of @side in its place. */
static bool divide(struct matcher *matcher, enum side side)
{
	struct piece whole = *top_of(matcher, side);
	const struct dwarves_type *shape = shape_of(&whole);

	if (shape->key.kind == DWARVES_ARRAY) {
		top_of(matcher, side)->type = shape->key.target;
		return !__builtin_mul_overflow(whole.count, shape->key.length, &top_of(matcher, side)->count);
	}
	take(matcher, side, 1);
	for (uint32_t i = shape->layout->count; i--;)
		if (!push_member(matcher, side, &shape->layout->members[i], whole.bit_offset))
			return false;
	return true;
}

/* The arm of the union on top of the new side that has the old top's type, by preference its name; or NULL.
 */
static const struct member *arm_for_old(const struct matcher *matcher)
{
	const struct differ *differ = matcher->differ;
	const struct piece *old = top_of(matcher, OLD);
	const struct dwarves_type *new = shape_of(top_of(matcher, NEW));
	const struct member *arm = NULL;

	if (new->key.kind != DWARVES_UNION || !new->layout || shape_of(old)->key.kind == DWARVES_UNION)
		return NULL;
	for (uint32_t i = 0; i < new->layout->count; i++) {
		const struct dwarves_member *each = &new->layout->members[i].info;

		if (content_of(differ, type_strip(each->type)) == content_of(differ, shape_of(old)) &&
		    (!arm || key_of_name(differ->names, each->name) == key_of_name(differ->names, old->name)))
			arm = &new->layout->members[i];
	}
	return arm;
}

static void note_name(struct matcher *matcher, enum side side, const struct piece *piece)
{
	uint64_t key = key_of_name(matcher->differ->names, piece->name),
		 *places = map_get(&matcher->names[side], key);

	if (!piece->name)
		return;
	if (!places) {
		places = differ_scratch(matcher->differ, &(uint64_t){ 0 }, sizeof(*places));
		differ_check(matcher->differ, places && map_put(&matcher->names[side], key, places));
		differ_check(matcher->differ, side == NEW || vector_push(&matcher->old_names, key));
	}
	if (places)
		*places += key_mix(0, piece->bit_offset);
}

/* `int x, y` and `struct { int y, x; } at` have the same scalars in the same places, with other meanings. */
static bool names_stay(const struct matcher *matcher)
{
	for (size_t i = 0; i < matcher->old_names.count; i++) {
		const uint64_t *old = map_get(&matcher->names[OLD], matcher->old_names.items[i]);
		const uint64_t *new = map_get(&matcher->names[NEW], matcher->old_names.items[i]);

		if (old && new &&*old != *new)
			return false;
	}
	return true;
}

static bool pair_tops(struct matcher *matcher)
{
	const struct piece *old = top_of(matcher, OLD), *new = top_of(matcher, NEW);
	uint64_t count = min_u64(old->count, new->count);

	if (old->bit_offset != new->bit_offset || bits_of(old) != bits_of(new))
		return false;
	differ_check(matcher->differ,
		     vector_push(&matcher->pairs, (struct job){ .types = { old->type, new->type } }));
	for (enum side side = OLD; side < SIDES; side++) {
		note_name(matcher, side, top_of(matcher, side));
		take(matcher, side, count);
	}
	return true;
}

/* Pair the two tops, or take one of them apart. False if they cannot correspond. */
static bool match_step(struct matcher *matcher)
{
	const struct piece *tops[SIDES] = { top_of(matcher, OLD), top_of(matcher, NEW) };
	const struct dwarves_type *old = shape_of(tops[OLD]), *new = shape_of(tops[NEW]);
	bool are_namesakes =
		old->layout && job_has_namesakes(matcher->differ, &(struct job){ .types = { old, new } });
	const struct member *arm = arm_for_old(matcher);

	/* A member that has become one arm of a union is still there. */
	if (arm) {
		uint64_t start = tops[NEW]->bit_offset;

		take(matcher, NEW, 1);
		return push_member(matcher, NEW, arm, start);
	}
	if (!are_namesakes && (is_divisible(old) || is_divisible(new))) {
		bool new_is_larger = new->key.size > old->key.size;

		return divide(matcher,
			      !is_divisible(old) || (is_divisible(new) && new_is_larger) ? NEW : OLD);
	}
	/* Another kind of whole would only come back here. */
	if ((old->key.kind == DWARVES_ARRAY) != (new->key.kind == DWARVES_ARRAY) ||
	    !old->layout != !new->layout ||
	    (old->key.kind == DWARVES_UNION) != (new->key.kind == DWARVES_UNION))
		return false;
	return (old->key.kind != DWARVES_ARRAY || old->key.length == new->key.length) && pair_tops(matcher);
}

/* Run the stacks out, queue the pairs if the bytes are the same, and free the matcher. */
static bool match(struct walk *walk, struct matcher *matcher, const struct job *job, struct via via,
		  bool is_same)
{
	for (unsigned steps = 0; is_same && matcher->stacks[OLD].count && matcher->stacks[NEW].count; steps++)
		is_same = steps < MOST_STEPS && match_step(matcher);
	is_same =
		is_same && !matcher->stacks[OLD].count && !matcher->stacks[NEW].count && names_stay(matcher);
	for (size_t i = 0; is_same && i < matcher->pairs.count; i++) {
		const struct dwarves_type *const *types = matcher->pairs.items[i].types;
		/* Taking `struct node { struct node *next; }` apart leads back to it. */
		uint64_t key =
			key_mix(key_mix((uintptr_t)types[OLD], (uintptr_t)types[NEW]), ~(uintptr_t)job->step);

		if (!map_get(&walk->round->visited, key) &&
		    differ_check(walk->differ, map_put(&walk->round->visited, key, walk)))
			walk_enqueue(walk, job, types[OLD], types[NEW], via);
	}
	if (is_same)
		report_same_bytes(walk, job->step, via, "is declared in another way");
	for (enum side side = OLD; side < SIDES; side++) {
		vector_free(&matcher->stacks[side]);
		map_free(&matcher->names[side]);
	}
	vector_free(&matcher->pairs);
	vector_free(&matcher->old_names);
	return is_same;
}

bool members_keep_bytes(struct walk *walk, const struct job *job, const part_list lists[SIDES])
{
	struct matcher matcher = { .differ = walk->differ };
	struct via via = { .role = "member" };
	bool is_known = true;

	for (enum side side = OLD; side < SIDES; side++) {
		for (size_t i = lists[side].count; i-- && is_known;) {
			const struct paired_part *each = &lists[side].items[i];

			/* A new arm of a union harms nobody. */
			if (each->partner || !each->part.member || (side == NEW && each->in_union))
				continue;
			is_known = push_member(&matcher, side, each->part.member, each->part.holder_offset);
			via.name = side == OLD ? each->name : via.name;
		}
	}
	return match(walk, &matcher, job, via, is_known && matcher.stacks[OLD].count);
}

bool types_keep_bytes(struct walk *walk, const struct job *job)
{
	struct matcher matcher = { .differ = walk->differ };
	const struct dwarves_type *old = job_definition(walk, job, OLD),
				  *new = job_definition(walk, job, NEW);

	/* Code for the new type may count on an alignment that old callers do not give. */
	if (!old || !new || old->key.size != new->key.size || new->alignment > old->alignment ||
	    !(is_divisible(old) || is_divisible(new) || new->key.kind == DWARVES_UNION))
		return false;

	bool is_pushed = vector_push(&matcher.stacks[OLD], (struct piece){ .type = old, .count = 1 }) &&
			 vector_push(&matcher.stacks[NEW], (struct piece){ .type = new, .count = 1 });

	return match(walk, &matcher, job, job->via, differ_check(walk->differ, is_pushed));
}
