/*
 * One pass over the members that leaves no holes but those that the size can spare.
 *
 * First, from the last member to the first, we count for each member and phase how many of the members
 * from there on must be taken out for the others to leave no hole. Then we walk forward and do as those
 * counts say. Members taken out wait in hand, and each goes back in at the first place where it does not
 * raise the count. Often it lowers it: the member fills a hole, and spares another from being taken out.
 * So the last few in hand are held back for such holes. What is still in hand at the end goes last.
 */
#include "reorganize/search/order_sweep.h"

#include "reorganize/search/order_forecast.h"

enum {
	LONGEST_PERIOD = 128,
	HELD_BACK = 64,
	MOST_CLASSES_TRIED = 32, /* of those in hand, at each place */
};

/* The members of one class that are in hand. */
struct queue {
	uint32_t first, last, count;
};

struct sweep {
	const struct order_problem *problem;
	const struct shape_classes *classes;
	struct phases phases;
	uint8_t *losses;      /* [member][phase]: members to take out, above the least of any phase */
	struct queue *queues; /* by class */
	uint32_t *behind;     /* by member: the next in its queue */
	uint32_t *in_hand;    /* the classes whose queue is not empty */
	size_t in_hand_count, turn;
	uint32_t *order;
	size_t placed;
	uint64_t position;
	uint64_t spare; /* bits that may be left as holes */
};

static unsigned losses_at(const struct sweep *sweep, size_t member, uint64_t position)
{
	return sweep->losses[member * sweep->phases.count + phase_of(&sweep->phases, position)];
}

static void count_losses(struct sweep *sweep, size_t member)
{
	struct shape shape = shape_within(&sweep->phases, sweep->problem->shapes[member]);
	unsigned losses[LONGEST_PERIOD], least = UINT8_MAX;

	for (size_t phase = 0; phase < sweep->phases.count; phase++) {
		uint64_t position = phase << sweep->phases.shift;
		unsigned if_kept = losses_at(sweep, member + 1, position + shape.bits);

		losses[phase] = losses_at(sweep, member + 1, position) + 1;
		if (!hole_before(&shape, position))
			losses[phase] = min_u64(losses[phase], if_kept);
		least = min_u64(least, losses[phase]);
	}
	for (size_t phase = 0; phase < sweep->phases.count; phase++)
		sweep->losses[member * sweep->phases.count + phase] =
			min_u64(losses[phase] - least, UINT8_MAX);
}

static void append(struct sweep *sweep, uint32_t member)
{
	sweep->order[sweep->placed++] = member;
	sweep->position = end_after(&sweep->problem->shapes[member], sweep->position);
}

static void take_out(struct sweep *sweep, uint32_t member)
{
	uint32_t class = sweep->classes->class_of[member];
	struct queue *queue = &sweep->queues[class];

	if (queue->count++) {
		sweep->behind[queue->last] = member;
	} else {
		queue->first = member;
		sweep->in_hand[sweep->in_hand_count++] = class;
	}
	queue->last = member;
}

/* Append the first member of the class at @index of those in hand. */
static void put_back(struct sweep *sweep, size_t index)
{
	struct queue *queue = &sweep->queues[sweep->in_hand[index]];

	append(sweep, queue->first);
	if (--queue->count)
		queue->first = sweep->behind[queue->first];
	else
		sweep->in_hand[index] = sweep->in_hand[--sweep->in_hand_count];
}

/* Put back the member in hand that does the most good before @member, unless all do harm. */
static bool put_back_best(struct sweep *sweep, size_t member)
{
	unsigned least = losses_at(sweep, member, sweep->position);
	size_t best = SIZE_MAX;
	/* While few are in hand, no size is enough to win a tie. */
	uint64_t widest = member - sweep->placed > HELD_BACK ? 0 : UINT64_MAX;

	for (size_t tries = min_u64(sweep->in_hand_count, MOST_CLASSES_TRIED); tries; tries--) {
		sweep->turn = sweep->turn + 1 < sweep->in_hand_count ? sweep->turn + 1 : 0;

		const struct shape *shape = &sweep->classes->items[sweep->in_hand[sweep->turn]].shape;
		unsigned losses = losses_at(sweep, member, sweep->position + shape->bits);

		if (hole_before(shape, sweep->position) || losses > least ||
		    (losses == least && shape->bits < widest))
			continue;
		least = losses;
		widest = shape->bits;
		best = sweep->turn;
	}
	if (best != SIZE_MAX)
		put_back(sweep, best);
	return best != SIZE_MAX;
}

static void visit(struct sweep *sweep, uint32_t member)
{
	const struct shape *shape = &sweep->problem->shapes[member];

	while (put_back_best(sweep, member))
		;

	uint64_t hole = hole_before(shape, sweep->position);
	unsigned if_kept = losses_at(sweep, member + 1, end_after(shape, sweep->position));
	bool pays_to_take_out = losses_at(sweep, member + 1, sweep->position) + 1 < if_kept;

	if (hole > sweep->spare || (pays_to_take_out && sweep->spare < sweep->phases.period)) {
		take_out(sweep, member);
	} else {
		sweep->spare -= hole;
		append(sweep, member);
	}
}

static bool prepare(struct sweep *sweep, struct arena *arena)
{
	size_t count = sweep->problem->count, classes = sweep->classes->count;

	sweep->phases = order_phases(sweep->problem, LONGEST_PERIOD);
	sweep->losses = arena_zalloc(arena, (count + 1) * sweep->phases.count);
	sweep->queues = arena_zalloc(arena, classes * sizeof(*sweep->queues));
	sweep->behind = arena_alloc(arena, count * sizeof(*sweep->behind));
	sweep->in_hand = arena_alloc(arena, classes * sizeof(*sweep->in_hand));
	return sweep->losses && sweep->queues && sweep->behind && sweep->in_hand;
}

bool order_sweep(const struct order_problem *problem, const struct shape_classes *classes, uint64_t spare,
		 struct arena *arena, uint32_t *order)
{
	struct sweep sweep = { .problem = problem,
			       .classes = classes,
			       .order = order,
			       .position = problem->start,
			       .spare = spare };

	if (!prepare(&sweep, arena))
		return false;
	order_reset(problem, order);
	for (size_t i = movable_count(problem); i-- > 0;)
		count_losses(&sweep, i);
	for (size_t i = 0; i < movable_count(problem); i++)
		visit(&sweep, i);
	while (sweep.in_hand_count)
		put_back(&sweep, 0);
	return true;
}
