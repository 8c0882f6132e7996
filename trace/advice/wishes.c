/*
 * Two cells are parted in the innermost struct that holds both. For `dev->stats.rx` and `dev->stats.tx` that
 * is the type of `stats`, and for `dev->queue[0].head` and `dev->queue[1].head` no order helps: the type of
 * the elements needs cachelines of its own.
 */
#include "advice/wishes.h"

/* The search places each wish at every step. Those of the busiest lines come first. */
#define MOST_WISHES 512

/* Where the routes to two cells part. */
struct fork {
	const struct heat_type *type; /* that holds both; NULL if none is known to */
	struct route routes[2];
	size_t step; /* the last that both have */
};

static bool holds(const struct cell *holder, const struct cell *cell)
{
	return holder->member && cell->offset - holder->object < max_u64(holder->member->type->size, 1);
}

static void find_fork(const struct cell *a, const struct cell *b, struct fork *fork)
{
	const struct cell *cells[] = { a, b }, *holder = NULL;

	for (size_t i = 0; i < 2; i++)
		if (cells[i]->member &&
		    (holds(cells[i], cells[!i]) || cells[i]->object == cells[!i]->object) &&
		    (!holder || cells[i]->member->type->size > holder->member->type->size))
			holder = cells[i];
	fork->type = NULL;
	if (!holder)
		return;
	for (size_t i = 0; i < 2; i++) {
		route_find(holder->member->type, cells[i]->offset - holder->object,
			   cells[i]->member ? cells[i]->member->path : NULL, &fork->routes[i]);
		if (!fork->routes[i].count)
			return;
	}
	fork->type = holder->member->type;
	for (fork->step = 0; fork->step + 1 < min_u64(fork->routes[0].count, fork->routes[1].count);
	     fork->step++) {
		const struct route_step *first = &fork->routes[0].steps[fork->step + 1];
		const struct route_step *second = &fork->routes[1].steps[fork->step + 1];

		if (first[-1].member != second[-1].member || first->start != second->start)
			break;
	}
}

static void add_wish(struct usages *usages, struct usage *usage, struct wish wish)
{
	for (size_t i = 0; i < usage->wishes.count; i++) {
		const struct wish *known = &usage->wishes.items[i];

		if (known->kind == wish.kind && memcmp(known->spans, wish.spans, sizeof(wish.spans)) == 0)
			return;
	}
	if (usage->wishes.count < MOST_WISHES)
		store_push(usages->store, &usage->wishes, wish);
	else
		usage->has_more_wishes = true;
}

static bool parts_at_members(const struct fork *fork)
{
	return fork->routes[0].steps[fork->step].member != fork->routes[1].steps[fork->step].member;
}

/* The usage that got the wish; NULL if no struct that has a name decides on the two cells. */
static struct usage *wish_at_fork(struct usages *usages, const struct fork *fork, enum dwarves_goal_kind kind)
{
	struct usage *usage = fork->type && parts_at_members(fork)
				      ? usage_on_route(usages, fork->type, &fork->routes[0], fork->step)
				      : NULL;
	struct wish wish = { .kind = kind };

	for (size_t i = 0; usage && i < 2; i++) {
		const struct route *route = &fork->routes[i];

		wish.spans[i] = (struct wish_span){ .member = route->steps[fork->step].member,
						    .offset = route->start - route->steps[fork->step].start,
						    .size = route->size };
	}
	if (usage)
		add_wish(usages, usage, wish);
	return usage;
}

static struct usage *wish_own_lines(struct usages *usages, const struct heat_type *type,
				    const struct route *route, size_t step)
{
	struct usage *usage = step < route->count ? usage_on_route(usages, type, route, step) : NULL;

	if (usage)
		add_wish(usages, usage, (struct wish){ .kind = DWARVES_GOAL_OWN_LINES });
	return usage;
}

/* Of two objects one is enough: the one that is written, if it is a struct. */
static struct usage *part_objects(struct usages *usages, const struct cell *a, const struct cell *b)
{
	const struct cell *cell = a->member && (a->is_written || !b->member) ? a : b;
	struct route route;

	if (!cell->member)
		return NULL;
	route_find(cell->member->type, cell->offset - cell->object, cell->member->path, &route);
	return wish_own_lines(usages, cell->member->type, &route, 0);
}

/* Returns the usage that got a wish, or NULL. */
static struct usage *part_cells(struct usages *usages, const struct cell *a, const struct cell *b,
				unsigned *cures)
{
	struct usage *usage = NULL;
	struct fork fork;

	find_fork(a, b, &fork);
	if (!fork.type) {
		usage = part_objects(usages, a, b);
		*cures |= usage ? CURE_ALIGN_OBJECTS : CURE_BY_HAND;
	} else if (parts_at_members(&fork)) {
		usage = wish_at_fork(usages, &fork, DWARVES_GOAL_APART);
		*cures |= usage ? CURE_SEPARATE_MEMBERS : CURE_BY_HAND;
	} else if (fork.step + 1 < fork.routes[0].count) {
		usage = wish_own_lines(usages, fork.type, &fork.routes[0], fork.step + 1);
		*cures |= usage ? CURE_ALIGN_OBJECTS : CURE_BY_HAND;
	} else {
		*cures |= fork.routes[0].steps[fork.step].is_array ? CURE_PAD_ELEMENTS : CURE_BY_HAND;
	}
	return usage;
}

static void count_sharing(struct usages *usages, struct usage *usage, const struct contended_line *line)
{
	if (!usage || !line ||
	    (usage->contended.count && usage->contended.items[usage->contended.count - 1] == line))
		return;
	store_push(usages->store, &usage->contended, line);
	usage->false_lines += line->verdict == SHARING_FALSE;
	usage->true_lines += line->verdict == SHARING_TRUE;
}

/* On a line of true sharing, whatever is written stays together, and not only what two threads were seen at.
 */
static bool belong_together(const struct contended_line *line, const struct cell *a, const struct cell *b)
{
	if (line->verdict == SHARING_TRUE)
		return (a->is_truly_shared && b->is_written) || (b->is_truly_shared && a->is_written);
	return a->is_truly_shared && b->is_truly_shared && !cells_share_falsely(a, b);
}

void wishes_of_line(struct usages *usages, struct contended_line *line)
{
	const struct cell *cells = line->cells.items, *main = line->main_cell;
	struct route route;
	struct fork fork;

	for (const struct cell *b = cells; b < cells + line->cells.count; b++) {
		for (const struct cell *a = cells; a < b; a++) {
			if (belong_together(line, a, b)) {
				find_fork(a, b, &fork);
				count_sharing(usages, wish_at_fork(usages, &fork, DWARVES_GOAL_UNSPLIT),
					      line->verdict == SHARING_TRUE ? line : NULL);
			} else if (line->verdict == SHARING_FALSE && cells_share_falsely(a, b)) {
				count_sharing(usages, part_cells(usages, a, b, &line->cures), line);
			}
		}
	}
	if (!main->member)
		return;
	route_find(main->member->type, main->offset - main->object, main->member->path, &route);
	if (route.count)
		count_sharing(usages, usage_on_route(usages, main->member->type, &route, 0), line);
}

void wishes_of_object(struct usages *usages, const cell_vector *cells, uint64_t line_size)
{
	struct fork fork;

	for (size_t j = 0; j < cells->count; j++) {
		for (size_t i = 0; i < j; i++) {
			const struct cell *a = &cells->items[i], *b = &cells->items[j];

			if (a->offset / line_size == b->offset / line_size || !cells_share_falsely(a, b))
				continue;
			find_fork(a, b, &fork);
			wish_at_fork(usages, &fork, DWARVES_GOAL_NO_CLOSER);
		}
	}
}
