/*
 * Candidates pair only with their namesakes. Where there are several, a series of rules goes from the surest
 * evidence to the weakest, and each takes its pairs out of the running.
 */
#include "diff/pairing.h"

enum clue {
	BY_UNIT = 1 << 0,
	BY_FINGERPRINT = 1 << 1,
	BY_SIGNATURE = 1 << 2,
};

/* Candidates that agree in some clues: first the old ones, then the new ones. */
struct run {
	struct candidate *start, *middle, *end;
};

struct rule {
	unsigned clues;
	void (*apply)(struct pairing *pairing, struct run run);
};

void pairing_add(struct pairing *pairing, struct candidate candidate)
{
	candidate.order = pairing->candidates.count;
	candidate.tag = candidate.key;
	differ_check(pairing->differ, vector_push(&pairing->candidates, candidate));
}

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	if (a->tag != b->tag)
		return COMPARE(a->tag, b->tag);
	return COMPARE(a->side, b->side) ?: COMPARE(a->order, b->order);
}

static struct candidate *first_free(struct candidate *from, const struct candidate *end)
{
	while (from < end && from->is_taken)
		from++;
	return from;
}

static size_t count_free(const struct candidate *from, const struct candidate *end)
{
	size_t count = 0;

	for (; from < end; from++)
		count += !from->is_taken;
	return count;
}

static void pair_in_order(struct pairing *pairing, struct run run)
{
	struct candidate *old = first_free(run.start, run.middle), *new = first_free(run.middle, run.end);

	for (; old < run.middle && new < run.end;
	     old = first_free(old, run.middle), new = first_free(new, run.end)) {
		old->is_taken = new->is_taken = true;
		/* A type that stays as it is still has a successor to note. */
		if (pairing->are_shared || old->fingerprint != new->fingerprint)
			pairing->compare(pairing->differ, old->item, new->item);
	}
}

static void pair_the_last_two(struct pairing *pairing, struct run run)
{
	if (count_free(run.start, run.middle) == 1 && count_free(run.middle, run.end) == 1)
		pair_in_order(pairing, run);
}

static void pair_the_only_two(struct pairing *pairing, struct run run)
{
	if (run.end - run.start == 2)
		pair_in_order(pairing, run);
}

static void take_all(struct candidate *from, const struct candidate *end)
{
	for (; from < end; from++)
		from->is_taken = true;
}

/* A type that both builds have did not come or go, whichever units use it. */
static void take_if_in_both(struct pairing *pairing, struct run run)
{
	if (run.start == run.middle || run.middle == run.end)
		return;
	pairing->compare(pairing->differ, run.start->item, run.middle->item);
	take_all(run.start, run.end);
}

/* Leave one candidate for each type that has no partner in any unit. */
static void take_copies(struct pairing *pairing __attribute__((unused)), struct run run)
{
	bool has_partner = count_free(run.start, run.end) < (size_t)(run.end - run.start);

	take_all(run.start + !has_partner, run.end);
}

static void leave_unpaired(struct pairing *pairing, struct run run)
{
	for (const struct candidate *each = run.start; each < run.end; each++)
		if (!each->is_taken)
			pairing->compare(pairing->differ, each->side == OLD ? each->item : NULL,
					 each->side == NEW ? each->item : NULL);
}

static const struct rule rules_for_shared[] = {
	{ BY_UNIT | BY_FINGERPRINT, pair_in_order },
	{ BY_UNIT, pair_the_only_two },
	{ BY_FINGERPRINT, take_if_in_both },
	{ BY_UNIT | BY_SIGNATURE, pair_in_order },
	{ BY_UNIT, pair_the_last_two },
	{ BY_FINGERPRINT, take_copies },
	{ BY_SIGNATURE, pair_the_last_two },
	{ 0, pair_the_last_two },
	{ 0, leave_unpaired },
	{ 0 },
};

static const struct rule rules_for_single[] = {
	{ BY_UNIT | BY_SIGNATURE | BY_FINGERPRINT, pair_in_order },
	{ BY_UNIT | BY_FINGERPRINT, pair_in_order },
	{ BY_UNIT | BY_SIGNATURE, pair_in_order },
	{ BY_FINGERPRINT, pair_in_order },
	{ BY_SIGNATURE, pair_the_last_two },
	{ BY_UNIT, pair_in_order },
	{ 0, pair_the_last_two },
	{ 0, leave_unpaired },
	{ 0 },
};

/* Sort by tag, and call @apply for each run of equal ones. */
static void for_each_run(struct pairing *pairing, struct candidate *start, struct candidate *end,
			 void (*apply)(struct pairing *, struct run))
{
	qsort(start, end - start, sizeof(*start), compare_candidates);
	for (struct run run = { .end = start }; run.end < end;) {
		run.start = run.middle = run.end;
		for (; run.end < end && run.end->tag == run.start->tag; run.end++)
			run.middle += run.end->side == OLD;
		apply(pairing, run);
	}
}

static void pair_namesakes(struct pairing *pairing, struct run namesakes)
{
	const struct rule *rule = pairing->are_shared ? rules_for_shared : rules_for_single;

	pair_the_only_two(pairing, namesakes);
	for (; rule->apply && count_free(namesakes.start, namesakes.end); rule++) {
		for (struct candidate *each = namesakes.start; each < namesakes.end; each++)
			each->tag = key_mix(key_mix(rule->clues & BY_UNIT ? each->unit : 0,
						    rule->clues & BY_SIGNATURE ? each->signature : 0),
					    rule->clues & BY_FINGERPRINT ? each->fingerprint : 0);
		for_each_run(pairing, namesakes.start, namesakes.end, rule->apply);
	}
}

void pairing_run(struct pairing *pairing)
{
	struct candidate *all = pairing->candidates.items;

	if (all)
		for_each_run(pairing, all, all + pairing->candidates.count, pair_namesakes);
	vector_free(&pairing->candidates);
}
