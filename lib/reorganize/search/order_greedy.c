/*
 * Best-fit packing, one alignment at a time.
 *
 * Call the largest alignment among the members that are left the level. Its multiples cut the struct
 * into bins. Each bin is opened by a member of that alignment, and what it leaves of the bin is filled
 * with whatever fits best. A filler counts only with its size modulo the level: an array of 100 bytes
 * closes a gap of 36 in bins of 64, since the next bin may as well start one further on. When the
 * members of the level run out, the next lower alignment becomes the level.
 *
 * Classes of one alignment and unit share a shelf, sorted by size, so that the best fit is one binary
 * search on each of a few shelves.
 */
#include "reorganize/search/order_greedy.h"

#include <stdlib.h>

#include "base/bisect.h"

struct stock {
	const struct shape_class *class;
	uint64_t size; /* how much of a bin it takes */
	uint32_t taken;
	uint32_t next; /* itself while members are left; otherwise a later stock to try */
};

struct shelf {
	uint32_t first, end;
};

struct packer {
	struct stock *stocks; /* and one more, which ends every chain of next */
	struct shelf *shelves;
	size_t stock_count, shelf_count;
	size_t openers; /* members left whose alignment is the level */
	uint64_t level, position;
	enum filler_rule rule;
};

static int compare_shelves(const struct stock *a, const struct stock *b)
{
	const struct shape *first = &a->class->shape, *second = &b->class->shape;

	return first->align != second->align ? COMPARE(second->align, first->align)
					     : COMPARE(first->unit, second->unit);
}

static int compare_stocks(const void *left, const void *right)
{
	const struct stock *a = left, *b = right;
	int result = compare_shelves(a, b);

	if (result)
		return result;
	return a->size != b->size ? COMPARE(b->size, a->size) : COMPARE(a->class, b->class);
}

/* Drop the stocks that are used up, and find the level of the others. */
static void choose_level(struct packer *packer)
{
	size_t kept = 0;

	packer->level = 1;
	for (size_t i = 0; i < packer->stock_count; i++) {
		struct stock stock = packer->stocks[i];

		if (stock.taken == stock.class->count)
			continue;
		packer->level = max_u64(packer->level, stock.class->shape.align);
		packer->stocks[kept++] = stock;
	}
	packer->stock_count = kept;
}

static void fill_shelves(struct packer *packer)
{
	struct stock *stocks = packer->stocks;

	for (size_t i = 0; i < packer->stock_count; i++) {
		const struct shape *shape = &stocks[i].class->shape;

		stocks[i].size = shape->unit ? shape->bits : ((shape->bits - 1) & (packer->level - 1)) + 1;
		if (shape->align == packer->level)
			packer->openers += stocks[i].class->count - stocks[i].taken;
	}
	qsort(stocks, packer->stock_count, sizeof(*stocks), compare_stocks);
	packer->shelf_count = 0;
	for (size_t i = 0; i < packer->stock_count; i++) {
		if (!i || compare_shelves(&stocks[i - 1], &stocks[i]))
			packer->shelves[packer->shelf_count++].first = i;
		packer->shelves[packer->shelf_count - 1].end = i + 1;
		stocks[i].next = i;
	}
	stocks[packer->stock_count].next = packer->stock_count;
}

/* The largest stock on @shelf that has members left and a size of at most @limit, or NULL. */
static struct stock *largest_within(struct stock *stocks, const struct shelf *shelf, uint64_t limit)
{
	uint32_t low = BISECT(i, shelf->first, shelf->end, stocks[i].size > limit);

	while (stocks[low].next != low) {
		stocks[low].next = stocks[stocks[low].next].next;
		low = stocks[low].next;
	}
	return low < shelf->end ? &stocks[low] : NULL;
}

/* The best of @shelf for the @room bits that are left of the bin, or NULL. */
static struct stock *best_on_shelf(struct packer *packer, const struct shelf *shelf, uint64_t room)
{
	const struct shape *shape = &packer->stocks[shelf->first].class->shape;
	uint64_t offset = packer->position & (shape->align - 1);
	uint64_t hole = -offset & (shape->align - 1);
	struct stock *stock = NULL;

	if (shape->unit > offset)
		stock = largest_within(packer->stocks, shelf, shape->unit - offset);
	return stock ? stock : largest_within(packer->stocks, shelf, room - hole);
}

/* Among fillers that leave the same hole, the one of highest merit goes first. */
static uint64_t merit(const struct packer *packer, const struct stock *stock)
{
	const struct shape *shape = &stock->class->shape;

	if (packer->rule == LARGEST_FILLER)
		return stock->size;
	if (packer->rule == STRICTEST_FILLER)
		return shape->align;
	return shape->unit ? 100 * shape->bits / shape->unit : 50;
}

static bool fills_better(const struct packer *packer, const struct stock *a, const struct stock *b)
{
	uint64_t hole_a = hole_before(&a->class->shape, packer->position);
	uint64_t hole_b = hole_before(&b->class->shape, packer->position);

	if (hole_a != hole_b)
		return hole_a < hole_b;
	return merit(packer, a) > merit(packer, b);
}

static struct stock *choose_stock(struct packer *packer)
{
	uint64_t room = -packer->position & (packer->level - 1);
	struct stock *best = NULL;

	for (size_t i = 0; room && i < packer->shelf_count; i++) {
		struct stock *stock = best_on_shelf(packer, &packer->shelves[i], room);

		if (stock && (!best || fills_better(packer, stock, best)))
			best = stock;
	}
	for (size_t i = 0; !best; i++)
		best = largest_within(packer->stocks, &packer->shelves[i], UINT64_MAX);
	return best;
}

static uint32_t take_member(struct packer *packer, struct stock *stock)
{
	const struct shape_class *class = stock->class;

	packer->position = end_after(&class->shape, packer->position);
	packer->openers -= class->shape.align == packer->level;
	if (++stock->taken == class->count)
		stock->next++;
	return class->members[stock->taken - 1];
}

bool order_greedily(const struct shape_classes *classes, uint64_t start, enum filler_rule rule,
		    struct arena *arena, uint32_t *order)
{
	struct packer packer = { .stock_count = classes->count, .position = start, .rule = rule };

	packer.stocks = arena_alloc(arena, (classes->count + 1) * sizeof(*packer.stocks));
	packer.shelves = arena_alloc(arena, classes->count * sizeof(*packer.shelves));
	if (!packer.stocks || !packer.shelves)
		return false;
	for (size_t i = 0; i < classes->count; i++)
		packer.stocks[i] = (struct stock){ .class = &classes->items[i] };
	for (choose_level(&packer); packer.stock_count; choose_level(&packer)) {
		fill_shelves(&packer);
		while (packer.openers)
			*order++ = take_member(&packer, choose_stock(&packer));
	}
	return true;
}
