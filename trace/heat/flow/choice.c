/*
 * Which of the types that reach an address to believe. One value often has several:
 *
 *	struct sock *sk;  struct tcp_sock *tp = tcp_sk(sk);  char *bytes = (char *)sk;
 *
 * Those that the access does not land in drop out. If the rest lie inside each other, the outermost is the
 * answer. If they contradict each other, a variable that is live there wins over one that was, and then the
 * member that the access fits exactly. A tie leaves what they have in common, or nothing.
 */
#include "heat/flow/meaning.h"

enum {
	MOST_CANDIDATES = 16
};

enum standing {
	STANDING_LATER,	  /* a variable further down the block says so */
	STANDING_EARLIER, /* one on every path to here did, or it follows from a load or a call */
	STANDING_LIVE,
};

struct candidate {
	struct pointer pointer;
	enum standing standing;
	struct landing landing;
};

struct candidates {
	struct candidate items[MOST_CANDIDATES];
	unsigned count;
};

static bool is_in_scope(const struct dwarves_local *scope, uint64_t address)
{
	return !scope || dwarves_local_location(scope, address);
}

static bool pointer_in_frame(const struct flow_graph *flow, struct point point, struct meaning meaning,
			     struct pointer *out)
{
	const struct frame_variable *found = NULL;

	if (point.step == NO_INDEX)
		return false;

	uint64_t address = flow->steps.items[point.step].address;

	for (size_t i = 0; i < flow->frame_variables.count; i++) {
		const struct frame_variable *each = &flow->frame_variables.items[i];
		uint64_t offset = wrapping_difference(meaning.pointer.offset, each->start.constant);

		if (each->start.node != meaning.frame || offset >= each->size ||
		    (found && found->size >= each->size) || !range_has(each->range, address) ||
		    (each->range.end == UINT64_MAX && !is_in_scope(each->scope, address)))
			continue;
		found = each;
		*out = (struct pointer){ .shape = each->shape,
					 .offset = (int64_t)(each->offset + offset),
					 .stride = meaning.pointer.stride,
					 .is_start_unknown = meaning.pointer.is_start_unknown };
	}
	return found && meaning.pointer.stride < found->size;
}

static const struct global *global_holding(struct image *image, struct meaning meaning, int64_t offset)
{
	const struct global *global = meaning.flags & HEAT_THREAD_LOCAL ? thread_variable_at(image, offset)
									: global_at(image, offset);

	/* A variable is one object. A stride that leaves it belongs to some other. */
	return global && (uint64_t)offset - global->address < global->size &&
			       meaning.pointer.stride <= global->size &&
			       (global->shape->kind == SHAPE_ARRAY || meaning.pointer.stride < global->size)
		       ? global
		       : NULL;
}

static bool steps_through(struct heat_types *types, const struct global *global, uint64_t stride)
{
	const struct shape *element = global ? global->shape : NULL;

	while (element && element->kind == SHAPE_ARRAY) {
		element = shape_defined(types, shape_target(types, element));
		if (element->size && stride % element->size == 0)
			return true;
	}
	return false;
}

/* For `table[i - 1]`, the address in the code is that of whatever lies before the table. */
static const struct global *find_global(struct image *image, struct meaning meaning, int64_t *offset)
{
	const struct global *global = global_holding(image, meaning, *offset);
	uint64_t stride = meaning.pointer.stride;
	int64_t next_offset = wrapping_sum(*offset, (int64_t)stride);

	if (!stride || !meaning.pointer.is_start_unknown ||
	    (global && (uint64_t)next_offset - global->address < global->size))
		return global;

	const struct global *next = global_holding(image, meaning, next_offset);

	if (!steps_through(image->types, next, stride))
		return global;
	*offset = next_offset;
	return steps_through(image->types, global, stride) ? NULL : next;
}

bool pointer_of(struct flow_graph *flow, struct point point, struct meaning meaning, struct pointer *out,
		const struct global **global)
{
	int64_t offset = meaning.pointer.offset;

	*global = NULL;
	switch (meaning.kind) {
	case MEANS_POINTER:
		*out = meaning.pointer;
		return true;
	case MEANS_FRAME:
		return pointer_in_frame(flow, point, meaning, out);
	case MEANS_THREAD_BASE:
		offset = wrapping_sum(offset, flow->image->thread_pointer);
		break;
	case MEANS_CPU_BASE: /* x86-64 links per-CPU variables at 0, so they look like numbers */
		if (flow->image->binary->kind != BINARY_KERNEL || meaning.pointer.stride == 1)
			return false;
		break;
	case MEANS_GLOBAL:
	case MEANS_THREAD_DATA:
		break;
	default:
		return false;
	}
	if (!(*global = find_global(flow->image, meaning, &offset)))
		return false;
	*out = (struct pointer){ .shape = (*global)->shape,
				 .offset = (int64_t)((uint64_t)offset - (*global)->address),
				 .stride = meaning.pointer.stride,
				 .is_start_unknown = meaning.pointer.is_start_unknown };
	return true;
}

static void add_candidate(struct candidates *all, struct pointer pointer, enum standing standing)
{
	struct candidate *weakest = all->items;

	for (unsigned i = 0; i < all->count; i++) {
		struct candidate *each = &all->items[i];

		if (each->pointer.shape == pointer.shape && each->pointer.offset == pointer.offset &&
		    each->pointer.stride == pointer.stride) {
			each->standing = standing > each->standing ? standing : each->standing;
			return;
		}
		weakest = each->standing < weakest->standing ? each : weakest;
	}
	if (all->count < MOST_CANDIDATES)
		weakest = &all->items[all->count++];
	else if (weakest->standing >= standing)
		return;
	weakest->pointer = pointer;
	weakest->standing = standing;
}

/* Add the facts about @node, to which @rest has been added. */
static void add_facts(const struct flow_graph *flow, struct point point, uint32_t node, struct pointer rest,
		      struct candidates *all)
{
	enum node_kind kind = flow->nodes.items[node].kind;
	/* Every variable there has the same node, and slots are used again. */
	bool is_region = kind >= NODE_IMAGE && kind <= NODE_FRAME && kind != NODE_TASK;
	uint64_t address = point.step == NO_INDEX ? 0 : flow->steps.items[point.step].address;

	for (uint32_t i = flow->nodes.items[node].first_fact; i != NO_INDEX; i = flow->facts.items[i].next) {
		const struct fact *fact = &flow->facts.items[i];
		uint32_t block = flow->steps.items[fact->step].block;
		enum standing standing = range_has(fact->range, address) ? STANDING_LIVE : STANDING_EARLIER;

		if (!flow_dominates(flow, block, point.block))
			continue;
		if (block == point.block && fact->step > point.step)
			standing = STANDING_LATER;

		const struct pointer pointer = { .shape = fact->shape,
						 .offset = wrapping_sum(fact->offset, rest.offset),
						 .stride = rest.stride,
						 .is_start_unknown = rest.is_start_unknown };

		if (is_region && (standing != STANDING_LIVE || fact->shape->kind < SHAPE_RECORD ||
				  (uint64_t)pointer.offset >= shape_defined(flow->types, fact->shape)->size))
			continue;
		add_candidate(all, pointer, standing);
	}
}

/* `p + 8 * i + 16` has the facts about p, and those about `p + 8 * i`. */
static void add_all_facts(struct flow_graph *flow, struct point point, struct value value,
			  struct candidates *all)
{
	struct terms terms;

	terms_of(flow, value.node, &terms);
	for (unsigned chosen = (1U << terms.count) - 1; chosen && point.block != NO_INDEX; chosen--) {
		struct terms parts[2];

		parts[0].count = parts[1].count = 0;
		for (unsigned i = 0; i < terms.count; i++) {
			struct terms *part = &parts[chosen >> i & 1];

			part->items[part->count++] = terms.items[i];
		}

		uint32_t node = node_of_terms(flow, &parts[1]);

		if (node == NO_INDEX || flow->nodes.items[node].first_fact == NO_INDEX)
			continue;

		struct meaning rest = meaning_of_terms(flow, &parts[0], value.constant);

		if (rest.kind == MEANS_NUMBER || rest.kind == MEANS_CPU_BASE)
			add_facts(flow, point, node, rest.pointer, all);
	}
}

static unsigned score_of(const struct candidate *candidate)
{
	const struct landing *landing = &candidate->landing;

	if (!landing->record_count)
		return 0;
	return landing->fit == FIT_STORAGE ? 1 : 2 + 4 * candidate->standing + landing->fit;
}

/* The outermost record of @landing that each of the candidates with the top @score agrees with. */
static bool find_agreement(struct heat_types *types, const struct candidates *all, unsigned score,
			   const struct landing *landing, size_t *index)
{
	for (*index = 0; *index < landing->record_count; ++*index) {
		bool is_agreed = true;

		for (unsigned i = 0; is_agreed && i < all->count; i++) {
			const struct landing *other = &all->items[i].landing;

			is_agreed = score_of(&all->items[i]) != score ||
				    landing_has(types, other, landing->records[*index]) ||
				    (*index == 0 && landing_has(types, landing, other->records[0]));
		}
		if (is_agreed)
			return true;
	}
	return false;
}

/* The outermost of the candidates that hold @inner, unless two of those contradict each other. */
static const struct candidate *outermost_around(struct heat_types *types, const struct candidates *all,
						const struct candidate *inner, unsigned least_score)
{
	const struct candidate *outer = inner;

	for (unsigned i = 0; i < all->count; i++) {
		const struct candidate *each = &all->items[i];

		if (each == inner || score_of(each) < least_score ||
		    !landing_has(types, &each->landing, inner->landing.records[0]) ||
		    landing_has(types, &outer->landing, each->landing.records[0]))
			continue;
		if (!landing_has(types, &each->landing, outer->landing.records[0]))
			return inner;
		outer = each;
	}
	return outer;
}

struct verdict {
	const struct candidate *winner; /* NULL if none lands in a record */
	const struct candidate *inner;	/* what the winner holds, and stands highest */
	size_t record;			/* of the winner's landing; SIZE_MAX for a conflict */
};

static struct verdict judge(struct heat_types *types, struct candidates *all, unsigned width)
{
	struct verdict verdict = { .winner = NULL };
	unsigned best = 0;

	for (unsigned i = 0; i < all->count; i++) {
		struct candidate *each = &all->items[i];

		land(types, each->pointer, width, &each->landing);
		if (score_of(each) > best) {
			best = score_of(each);
			verdict.inner = each;
		}
	}
	if (!verdict.inner)
		return verdict;
	verdict.winner = outermost_around(types, all, verdict.inner, best);
	if (!find_agreement(types, all, best, &verdict.winner->landing, &verdict.record))
		verdict.record = SIZE_MAX;
	if (verdict.record == 0)
		verdict.winner = outermost_around(types, all, verdict.winner, 1);
	return verdict;
}

/* The pointer that the best of those candidates sees which are in no record, or in @record. */
static const struct shape *loaded_by_any(struct heat_types *types, const struct candidates *all,
					 const struct landing *record)
{
	const struct candidate *best = NULL;

	for (unsigned i = 0; i < all->count; i++) {
		const struct candidate *each = &all->items[i];
		const struct landing *landing = &each->landing;

		if (landing->loaded && shape_target(types, landing->loaded)->kind != SHAPE_VOID &&
		    (!best || each->standing > best->standing) &&
		    (!landing->record_count || (record && landing_has(types, record, landing->records[0]))))
			best = each;
	}
	return best ? best->landing.loaded : NULL;
}

static enum heat_reason reason_of(const struct candidates *all, const struct choice *choice)
{
	enum heat_reason reason = choice->meaning.is_conflict ? HEAT_CONFLICT : HEAT_UNTYPED_POINTER;

	for (unsigned i = 0; i < all->count; i++) {
		const struct landing *landing = &all->items[i].landing;

		if (landing->fit)
			return HEAT_NOT_IN_STRUCT;
		if (landing->failure != HEAT_UNTYPED_POINTER)
			reason = landing->failure;
	}
	/* A literal, a jump table, the stack's canary. */
	if (!all->count && choice->meaning.kind > MEANS_POINTER && !choice->meaning.pointer.stride)
		return HEAT_NOT_IN_STRUCT;
	return reason;
}

void choose(struct flow_graph *flow, struct point point, struct value address, unsigned width,
	    struct choice *out)
{
	struct heat_types *types = flow->types;
	struct candidates all;
	struct pointer derived;

	*out = (struct choice){ .meaning = meaning_of(flow, address) };
	all.count = 0;
	if (pointer_of(flow, point, out->meaning, &derived, &out->global))
		add_candidate(&all, derived,
			      out->meaning.kind == MEANS_POINTER ? STANDING_EARLIER : STANDING_LIVE);
	add_all_facts(flow, point, address, &all);

	struct verdict verdict = judge(types, &all, width);

	if (!verdict.winner || verdict.record == SIZE_MAX) {
		out->failure = verdict.winner ? HEAT_CONFLICT : reason_of(&all, out);
		out->loaded = verdict.winner ? NULL : loaded_by_any(types, &all, NULL);
		return;
	}
	out->record = verdict.winner->landing.records[verdict.record];
	out->is_indexed = verdict.winner->landing.is_indexed;
	out->loaded = verdict.inner->landing.loaded;
	if (!out->loaded || shape_target(types, out->loaded)->kind == SHAPE_VOID)
		out->loaded = loaded_by_any(types, &all, &verdict.winner->landing);
}

/* A pointer may lie outside its object, as one past the end does, and still be the base of accesses to it. */
static const struct candidate *best_outside_records(const struct candidates *all)
{
	const struct candidate *best = NULL;
	unsigned best_score = 0;

	for (unsigned i = 0; i < all->count; i++) {
		const struct candidate *each = &all->items[i];
		bool is_record = each->pointer.shape->kind >= SHAPE_ARRAY;
		bool is_scalar_itself =
			each->landing.fit && !each->pointer.offset && each->pointer.shape->size > 1;
		bool walks_array = is_record && each->pointer.stride > 1 && each->pointer.is_start_unknown;
		unsigned score = 1 + is_record + 2 * (is_scalar_itself || walks_array);

		if (score > best_score) {
			best = each;
			best_score = score;
		}
	}
	return best;
}

static bool has_record(const struct candidates *all)
{
	for (unsigned i = 0; i < all->count; i++)
		if (all->items[i].pointer.shape->kind >= SHAPE_ARRAY)
			return true;
	return false;
}

struct meaning best_meaning(struct flow_graph *flow, struct point point, struct value value)
{
	struct meaning meaning = meaning_of(flow, value);
	struct candidates all;

	if (meaning.kind > MEANS_POINTER)
		return meaning;
	all.count = 0;
	if (meaning.kind == MEANS_POINTER)
		add_candidate(&all, meaning.pointer, STANDING_EARLIER);
	add_all_facts(flow, point, value, &all);
	/* `long *p` would go round a loop, and shut out the array that p has yet to turn out to walk. */
	if (!all.count || (meaning.kind == MEANS_NOTHING && !has_record(&all)))
		return meaning;
	meaning = (struct meaning){ .kind = MEANS_POINTER,
				    .flags = meaning.flags,
				    .pointer = all.items[0].pointer };
	if (all.count == 1)
		return meaning;

	struct verdict verdict = judge(flow->types, &all, 0);

	if (!verdict.winner)
		meaning.pointer = best_outside_records(&all)->pointer;
	else if (verdict.record == SIZE_MAX)
		return (struct meaning){ .kind = MEANS_NUMBER,
					 .pointer = { .stride = 1, .is_start_unknown = true },
					 .is_conflict = true };
	else
		meaning.pointer = verdict.record ? verdict.winner->landing.records[verdict.record]
						 : verdict.winner->pointer;
	return meaning;
}
