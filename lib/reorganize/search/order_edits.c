/*
 * The fewest moves, as a shortest path.
 *
 * Walk through the members in their present order, writing the new order as we go. At each member we may
 * keep it, take it out, or first put in a member of any class. Taking out and putting in are edits, and
 * a move is one of each for the same class, in either order: putting in first borrows a member that must
 * be taken out further on, which is a move up. Which member that is stays undecided until then, so the
 * search itself finds the one whose absence does the most good.
 *
 * A draft is such a walk up to some member. Its future depends only on its unmatched edits and on its
 * slack, so of two drafts with the same unmatched edits, the one with less slack and more edits is
 * dropped. A draft needs at least one more edit for each unmatched one, and at least as many as the
 * forecast says; if that exceeds the limit of moves, it is dropped as well. With a tight limit few drafts
 * survive even in a large struct, and the result is exact.
 *
 * When too many survive, only the most promising are pursued at each member: a beam search. The forecast
 * is what makes them comparable, as it charges each draft for the holes that it has yet to face.
 *
 * Among drafts of equally many edits, the one of least annoyance wins: see annoyance_of_moving().
 */
#include "reorganize/search/order_edits.h"

#include <string.h>

#include "reorganize/search/order_queue.h"

enum {
	MOST_UNMATCHED = 14,
	TAKE_OUT = 0,
	NONE = -1,
	/* Annoyance, in units of one member passed over by a move. */
	PER_DOUBLING_OF_SIZE = 64,
	PER_MOVE_DOWN = 2 * PER_DOUBLING_OF_SIZE,
	PER_MARKER = 1 << 20,
};

/* A token is a class's index plus one: positive for a member borrowed, negative for one in hand. */
typedef int16_t token_t;

struct edit {
	int32_t previous; /* in the trail, or NONE */
	uint32_t member;  /* the edit is just before this member, or takes it out */
	token_t token;	  /* of the class put in, or TAKE_OUT */
};

struct draft {
	uint64_t position, slack;
	uint64_t annoyance;
	uint32_t edits;
	uint32_t hash;	   /* of the unmatched edits */
	int32_t trail;	   /* its last edit, or NONE */
	int32_t same_slot; /* the draft pursued before it with the same hash slot, or NONE */
	uint16_t unmatched_count;
	token_t unmatched[MOST_UNMATCHED]; /* sorted */
};

struct layer {
	VECTOR(struct draft) drafts; /* those pursued */
	lead_heap leads; /* whose step is a token to put in, TAKE_OUT, or NONE to keep the member */
};

struct walk {
	const struct edit_problem *task;
	struct edit_limits limits;
	struct layer layers[2]; /* of even and odd members */
	VECTOR(struct edit) trail;
	uint32_t *ahead; /* by class, the members from the current one on */
	int32_t *slots;
	size_t slot_count;
	size_t member;
	struct draft leader; /* the most promising draft of those that got furthest */
	uint64_t cutoff;     /* no lead of a higher rank will get its turn at this member */
	bool exhaustive, out_of_memory;
};

static unsigned count_tokens(const struct draft *draft, int token)
{
	unsigned count = 0;

	for (size_t i = 0; i < draft->unmatched_count; i++)
		count += draft->unmatched[i] == token;
	return count;
}

/* Cancel the opposite token, or else add this one. True if it was added. */
static bool match_token(struct draft *draft, int token)
{
	token_t *tokens = draft->unmatched;
	uint32_t square = (uint32_t)(token * token) * 0x9e3779b1;
	size_t at = 0;

	draft->hash += (square ^ square >> 15) * (uint32_t)token;
	while (at < draft->unmatched_count && tokens[at] != -token)
		at++;
	if (at < draft->unmatched_count) {
		for (draft->unmatched_count--; at < draft->unmatched_count; at++)
			tokens[at] = tokens[at + 1];
		return false;
	}
	for (draft->unmatched_count++; at && tokens[at - 1] > token; at--)
		tokens[at] = tokens[at - 1];
	tokens[at] = (token_t)token;
	return true;
}

/* An author would rather move a small member than a large one, and a marker of no size least of all. */
static uint64_t annoyance_of_moving(const struct shape *shape)
{
	return shape->bits ? PER_DOUBLING_OF_SIZE * (64 - __builtin_clzll(shape->bits)) : PER_MARKER;
}

static int token_of(const struct walk *walk, size_t member)
{
	return (int)walk->task->classes.class_of[member] + 1;
}

static const struct shape *shape_of(const struct walk *walk, int token)
{
	return &walk->task->classes.items[token - 1].shape;
}

static void append(struct draft *draft, const struct shape *shape)
{
	draft->slack -= hole_before(shape, draft->position);
	draft->position = end_after(shape, draft->position);
}

static struct draft follow_lead(const struct walk *walk, struct lead lead)
{
	size_t member = walk->member - (lead.step <= TAKE_OUT);
	struct draft draft = walk->layers[member % 2].drafts.items[lead.parent];

	if (lead.step > TAKE_OUT) {
		append(&draft, shape_of(walk, lead.step));
		match_token(&draft, lead.step);
	} else if (lead.step == TAKE_OUT) {
		draft.annoyance += annoyance_of_moving(&walk->task->problem->shapes[member]);
		if (match_token(&draft, -token_of(walk, member)))
			draft.annoyance += PER_MOVE_DOWN;
	} else {
		append(&draft, shape_of(walk, token_of(walk, member)));
		draft.annoyance += draft.unmatched_count;
	}
	draft.edits += lead.step != NONE;
	return draft;
}

static bool is_cheaper(const struct draft *a, const struct draft *b)
{
	return a->edits != b->edits ? a->edits < b->edits : a->annoyance < b->annoyance;
}

static int32_t *slot_of(const struct walk *walk, const struct draft *draft)
{
	return &walk->slots[(draft->hash ^ draft->hash >> 16) & (walk->slot_count - 1)];
}

static bool is_outdone(const struct walk *walk, const struct draft *draft)
{
	const struct draft *drafts = walk->layers[walk->member % 2].drafts.items;

	for (int32_t i = *slot_of(walk, draft); i != NONE; i = drafts[i].same_slot) {
		const struct draft *rival = &drafts[i];

		if (rival->hash == draft->hash && rival->slack >= draft->slack && !is_cheaper(draft, rival) &&
		    rival->unmatched_count == draft->unmatched_count &&
		    !memcmp(rival->unmatched, draft->unmatched, draft->unmatched_count * sizeof(token_t)))
			return true;
	}
	return false;
}

/*
 * The edits that a draft is expected to end with. The forecast counts double, because the filler of any
 * size that it assumes takes about two real edits. Caution makes the beam settle its debts early.
 */
static uint64_t expected_edits(const struct walk *walk, uint64_t edits, uint64_t forecast, uint64_t unmatched)
{
	return edits + (walk->limits.cautious ? 4 * forecast + 3 * unmatched : 2 * forecast + unmatched);
}

/* Queue @step after the draft @parent, unless it cannot lead to a solution within the limits. */
static void offer(struct walk *walk, uint32_t parent, int step)
{
	const struct draft *draft = &walk->layers[walk->member % 2].drafts.items[parent];
	size_t member = walk->member + (step <= TAKE_OUT), edits = draft->edits + (step != NONE);
	int token = step > TAKE_OUT ? step : token_of(walk, walk->member);
	uint64_t position = draft->position, slack = draft->slack, unmatched = draft->unmatched_count;

	if (step != NONE)
		unmatched += count_tokens(draft, step == TAKE_OUT ? token : -token) ? -1 : 1;
	if (edits + unmatched > 2 * walk->limits.moves)
		return;
	if (step != TAKE_OUT) {
		uint64_t hole = hole_before(shape_of(walk, token), position);
		bool in_hand = unmatched < draft->unmatched_count;

		if (hole > slack || (!in_hand && count_tokens(draft, token) >= walk->ahead[token - 1]))
			return;
		slack -= hole;
		position = end_after(shape_of(walk, token), position);
	}

	uint64_t needed = forecast_edits(&walk->task->forecast, member, position, slack);

	if (edits + needed > 2 * walk->limits.moves)
		return;
	if (unmatched > MOST_UNMATCHED) {
		walk->exhaustive = false;
		return;
	}

	uint64_t rank = expected_edits(walk, edits, needed, unmatched) << 40 |
			min_u64(walk->task->goal.slack - slack, 0xffff) << 24 |
			min_u64(draft->annoyance, 0xffffff);

	if (step <= TAKE_OUT || rank <= walk->cutoff)
		walk->out_of_memory |=
			!lead_heap_push(&walk->layers[member % 2].leads, (struct lead){ rank, parent, step });
}

static void offer_steps(struct walk *walk, uint32_t parent)
{
	const struct draft *draft = &walk->layers[walk->member % 2].drafts.items[parent];
	bool at_end = walk->member == movable_count(walk->task->problem);

	if (!at_end) {
		offer(walk, parent, NONE);
		offer(walk, parent, TAKE_OUT);
	}
	if (!at_end && draft->edits + draft->unmatched_count < 2 * walk->limits.moves) {
		for (size_t i = 0; i < walk->task->classes.count; i++)
			offer(walk, parent, (int)i + 1);
		return;
	}
	for (size_t i = 0; i < draft->unmatched_count && draft->unmatched[i] < 0; i++)
		if (!i || draft->unmatched[i] != draft->unmatched[i - 1])
			offer(walk, parent, -draft->unmatched[i]);
}

static void pursue(struct walk *walk, struct draft *draft, int step)
{
	struct layer *layer = &walk->layers[walk->member % 2];
	struct edit edit = { draft->trail, walk->member - (step == TAKE_OUT), (token_t)step };

	if (step != NONE)
		draft->trail = (int32_t)walk->trail.count;
	draft->same_slot = *slot_of(walk, draft);
	if ((step != NONE && !vector_push(&walk->trail, edit)) || !vector_push(&layer->drafts, *draft)) {
		walk->out_of_memory = true;
		return;
	}
	*slot_of(walk, draft) = (int32_t)layer->drafts.count - 1;
	offer_steps(walk, layer->drafts.count - 1);
}

/* Once the beam is full, the drafts that just keep their member fill it again unless others rank better. */
static uint64_t find_cutoff(const struct walk *walk, const struct layer *layer)
{
	uint64_t worst = 0;
	size_t keepers = 0;

	for (size_t i = 0; i < layer->leads.count && !walk->exhaustive; i++) {
		if (layer->leads.items[i].step == NONE) {
			worst = max_u64(worst, layer->leads.items[i].rank);
			keepers++;
		}
	}
	return keepers < walk->limits.width ? UINT64_MAX : worst;
}

/* Pursue the best leads at the current member. */
static void work_off_layer(struct walk *walk)
{
	struct layer *layer = &walk->layers[walk->member % 2];

	walk->cutoff = find_cutoff(walk, layer);
	while (layer->leads.count && layer->drafts.count < walk->limits.width && !walk->out_of_memory) {
		struct lead lead = lead_heap_pop(&layer->leads);
		struct draft draft = follow_lead(walk, lead);

		if (!is_outdone(walk, &draft))
			pursue(walk, &draft, lead.step);
	}
	walk->exhaustive &= !layer->leads.count;
	layer->leads.count = 0;
	if (layer->drafts.count)
		walk->leader = layer->drafts.items[0];
	for (size_t i = 0; i < layer->drafts.count; i++)
		*slot_of(walk, &layer->drafts.items[i]) = NONE;
}

/* The best finished draft, or NULL. */
static const struct draft *walk_members(struct walk *walk)
{
	const struct edit_problem *task = walk->task;
	struct draft empty = { .position = task->problem->start, .slack = task->goal.slack, .trail = NONE };
	const struct draft *best = NULL;

	pursue(walk, &empty, NONE);
	work_off_layer(walk);
	while (walk->member < movable_count(task->problem)) {
		walk->ahead[task->classes.class_of[walk->member++]]--;
		walk->layers[walk->member % 2].drafts.count = 0;
		work_off_layer(walk);
	}

	const struct layer *last = &walk->layers[walk->member % 2];

	for (size_t i = 0; i < last->drafts.count; i++) {
		const struct draft *draft = &last->drafts.items[i];

		if (!draft->unmatched_count && (!best || is_cheaper(draft, best)))
			best = draft;
	}
	return best;
}

/* Match the edits of @draft somehow: borrow the last members that stay, and put those in hand at the end. */
static void force_matches(struct walk *walk, struct draft *draft, bool *moved)
{
	for (size_t i = 0; i < draft->unmatched_count; i++) {
		int token = draft->unmatched[i];
		const struct shape_class *class = &walk->task->classes.items[abs(token) - 1];

		if (token > 0) {
			size_t last = class->count - 1;

			while (moved[class->members[last]])
				last--;
			moved[class->members[last]] = true;
		} else if (vector_push(&walk->trail, (struct edit){ draft->trail, walk->member, -token })) {
			draft->trail = (int32_t)walk->trail.count - 1;
		} else {
			walk->out_of_memory = true;
		}
	}
}

static void mark_taken_out(const struct walk *walk, const struct draft *draft, bool *moved)
{
	const struct edit *trail = walk->trail.items;

	memset(moved, 0, movable_count(walk->task->problem) * sizeof(*moved));
	for (int32_t i = draft->trail; i != NONE; i = trail[i].previous)
		if (trail[i].token == TAKE_OUT)
			moved[trail[i].member] = true;
}

/* Write the order from its end. Members of a class that move keep their order among themselves. */
static void replay(struct walk *walk, const struct draft *draft, uint32_t *order, const bool *moved)
{
	const struct edit *trail = walk->trail.items;
	const struct shape_class *classes = walk->task->classes.items;
	size_t member = movable_count(walk->task->problem), place = member;
	uint32_t *used = walk->ahead; /* all zero by now */

	for (int32_t i = draft->trail; place;) {
		if (i == NONE || trail[i].member < member) {
			if (!moved[--member])
				order[--place] = member;
			continue;
		}
		if (trail[i].token != TAKE_OUT) {
			const struct shape_class *class = &classes[trail[i].token - 1];

			place--;
			do
				order[place] = class->members[class->count - ++used[trail[i].token - 1]];
			while (!moved[order[place]]);
		}
		i = trail[i].previous;
	}
}

static bool prepare(struct walk *walk)
{
	const struct shape_classes *classes = &walk->task->classes;

	walk->slot_count = 256;
	while (walk->slot_count < min_u64(walk->limits.width, 4096))
		walk->slot_count *= 2;
	walk->slots = malloc(walk->slot_count * sizeof(*walk->slots));
	walk->ahead = calloc(classes->count, sizeof(*walk->ahead));
	if (!walk->slots || !walk->ahead)
		return false;
	memset(walk->slots, NONE, walk->slot_count * sizeof(*walk->slots));
	for (size_t i = 0; i < classes->count; i++)
		walk->ahead[i] = classes->items[i].count;
	return true;
}

bool order_search_edits(const struct edit_problem *task, struct edit_limits limits, uint32_t *order,
			bool *moved, struct edit_outcome *outcome)
{
	struct walk walk = { .task = task, .limits = limits, .cutoff = UINT64_MAX, .exhaustive = true };

	walk.out_of_memory = !prepare(&walk);

	const struct draft *best = walk.out_of_memory ? NULL : walk_members(&walk);

	*outcome = (struct edit_outcome){ best, !best && !walk.exhaustive, walk.exhaustive };
	if (!walk.out_of_memory && (outcome->found || outcome->sketched)) {
		struct draft draft = best ? *best : walk.leader;

		mark_taken_out(&walk, &draft, moved);
		force_matches(&walk, &draft, moved);
		if (!walk.out_of_memory)
			replay(&walk, &draft, order, moved);
	}
	for (size_t i = 0; i < ARRAY_SIZE(walk.layers); i++) {
		vector_free(&walk.layers[i].drafts);
		vector_free(&walk.layers[i].leads);
	}
	vector_free(&walk.trail);
	free(walk.slots);
	free(walk.ahead);
	return !walk.out_of_memory;
}
