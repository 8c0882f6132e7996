/*
 * Two threads at one address prove nothing: free() and malloc() hand memory from one to the next. A line is
 * contended if it also changes hands about as often as it must when they use it at the same time.
 */
#include "advice/sharing.h"

#include "advice/wishes.h"

#define LEAST_HANDOFFS 4
#define LEAST_OVERLAP 0.01
/* A line with true sharing is called false if its falsely shared bytes have this much of its weight. */
#define FALSE_PERCENT 20
/* A line is named after a cell that has a type, unless a plain variable has this many times its weight. */
#define TYPED_CELL_FACTOR 20

typedef VECTOR(struct visit) visit_vector;

struct companion {
	struct visit visit;
	const struct heat_access *access; /* which has its member only after heat_finish() */
};

struct line_group {
	struct contended_line line;
	const struct visit *visits; /* of the line that stands for all */
	size_t visit_count;
	uint64_t most_samples;
	uint64_t minority_samples; /* of all threads but the busiest of each line */
};

struct judging {
	struct sharing *sharing;
	struct store scratch; /* for one line or object */
	visit_vector visits;
	struct map group_of;
	VECTOR(struct line_group *) groups;
};

static bool is_shareable(unsigned flags)
{
	return !(flags & (HEAT_PER_CPU | HEAT_THREAD_LOCAL | HEAT_PREFETCH));
}

static void add_companion(struct sharing *sharing, const struct sample *sample,
			  const struct heat_charge *charge, const struct heat_companion *companion)
{
	const struct heat_access *access = companion->access;
	const struct memory_identity location = companion->location;
	const struct line_history *line = activity_add_access(sharing->activity, sample, location);
	bool is_new;

	if (!line || !line->has_several_threads)
		return;

	uint64_t key = key_of_pair(key_of_pair(location.owner, location.offset),
				   key_of_pair((uintptr_t)access, sample->task->tid));
	struct companion *known =
		store_entry(sharing->store, &sharing->companion_of, key, sizeof(*known), &is_new);

	if (!known)
		return;

	struct visit *visit = &known->visit;

	if (is_new) {
		*visit = (struct visit){
			.memory = location.owner,
			.offset = location.offset,
			.width = access->width,
			.tid = sample->task->tid,
			.code = { .binary = charge->site->binary,
				  .address = access->address,
				  .flags = access->flags },
			.time.start = sample->recorded->time,
		};
		known->access = access;
		store_push(sharing->store, &sharing->companions, known);
	}
	visit->time.end = sample->recorded->time;
	visit->implied_samples++;
	visit->suspect_samples += companion->is_before && (access->flags & charge->flags & HEAT_WRITE);
}

void sharing_add(struct sharing *sharing, const struct sample *sample, const struct heat_charge *charge)
{
	sharing->addressed_samples += charge->has_location;
	if (charge->has_location && is_shareable(charge->flags))
		activity_add_access(sharing->activity, sample, charge->location);
	for (size_t i = 0; i < charge->companion_count; i++)
		if (is_shareable(charge->companions[i].access->flags))
			add_companion(sharing, sample, charge, &charge->companions[i]);
}

static struct visit visit_of_touch(const struct heat_touch *touch)
{
	const struct heat_row *row = touch->row;

	return (struct visit){ .memory = touch->memory,
			       .offset = touch->offset,
			       .width = row->site->access->width,
			       .member = touch->object ? row->member : NULL,
			       .object = touch->object,
			       .variable = row->variable,
			       .tid = row->tid,
			       .code = { .binary = row->site->binary,
					 .address = row->site->access->address,
					 .flags = row->flags,
					 .samples = touch->samples },
			       .other_core_samples = touch->other_core_samples,
			       .time = { .start = touch->first_time, .end = touch->last_time } };
}

static struct visit visit_of_companion(const struct companion *companion)
{
	const struct heat_access *access = companion->access;
	struct visit visit = companion->visit;

	visit.member = access->flags & HEAT_INDEXED ? NULL : access->member;
	visit.object = visit.offset - access->offset;
	visit.variable = access->variable;
	return visit;
}

static int compare_by_address(const void *left, const void *right)
{
	const struct visit *a = left, *b = right;
	int by_address = COMPARE(a->memory, b->memory) ?: COMPARE(a->offset, b->offset);

	return by_address ?: COMPARE(a->tid, b->tid) ?: COMPARE(a->code.address, b->code.address) ?: COMPARE(a->code.samples, b->code.samples);
}

static void gather_visits(struct judging *judging, struct heat *heat)
{
	struct sharing *sharing = judging->sharing;
	struct heat_touch touch;

	for (size_t i = 0; heat_touch(heat, i, &touch); i++)
		if (is_shareable(touch.row->flags) && !vector_push(&judging->visits, visit_of_touch(&touch)))
			sharing->store->has_failed = true;
	for (size_t i = 0; i < sharing->companions.count; i++)
		if (is_shareable(sharing->companions.items[i]->access->flags) &&
		    !vector_push(&judging->visits, visit_of_companion(sharing->companions.items[i])))
			sharing->store->has_failed = true;
	for (size_t i = 0; i < judging->visits.count; i++) {
		struct visit *visit = &judging->visits.items[i];
		struct memory_identity location = { .owner = visit->memory, .offset = visit->offset };

		if (!visit->member)
			visit->member = heat_member_at(heat, location, &visit->object);
	}
	vector_sort(&judging->visits, compare_by_address);
}

/* The samples of each thread at some cells. */
struct tally {
	VECTOR(struct tally_entry {
		const struct thread *thread;
		uint64_t samples;
	})
	entries;
	uint64_t samples, most;
};

static struct tally tally_threads(struct judging *judging, const cell_vector *cells)
{
	struct tally tally = { 0 };

	for (const struct cell *cell = cells->items; cell && cell < cells->items + cells->count; cell++) {
		for (size_t i = 0; i < cell->users.count; i++) {
			const struct cell_user *user = &cell->users.items[i];
			const struct thread *thread = activity_thread(judging->sharing->activity, user->tid);
			size_t at = 0;

			while (at < tally.entries.count && tally.entries.items[at].thread != thread)
				at++;
			if (!thread || !user->is_user ||
			    (at == tally.entries.count &&
			     !store_push(&judging->scratch, &tally.entries,
					 (struct tally_entry){ .thread = thread })))
				continue;
			tally.entries.items[at].samples += user->reads + user->writes;
			tally.samples += user->reads + user->writes;
			tally.most = max_u64(tally.most, tally.entries.items[at].samples);
		}
	}
	return tally;
}

static bool some_coexist(const struct tally *tally)
{
	for (size_t i = 0; i < tally->entries.count; i++)
		for (size_t j = 0; j < i; j++)
			if (threads_coexist(tally->entries.items[i].thread, tally->entries.items[j].thread))
				return true;
	return false;
}

/* False if nothing is shared that anybody writes. */
static bool find_verdict(const cell_vector *cells, enum sharing_verdict *verdict, uint64_t *weight)
{
	uint64_t false_weight = 0;
	bool has_true = false, has_false = false;

	*weight = 0;
	for (size_t i = 0; i < cells->count; i++) {
		const struct cell *cell = &cells->items[i];

		*weight += cell->weight;
		false_weight += cell->is_falsely_shared ? cell->weight : 0;
		has_true |= cell->is_truly_shared;
		has_false |= cell->is_falsely_shared;
	}
	*verdict = has_false && (!has_true || (false_weight && 100 * false_weight >= FALSE_PERCENT * *weight))
			   ? SHARING_FALSE
			   : SHARING_TRUE;
	return has_true || has_false;
}

static const struct cell *main_cell_of(const cell_vector *cells)
{
	const struct cell *best = cells->items, *heaviest = cells->items;

	for (size_t i = 1; i < cells->count; i++) {
		const struct cell *cell = &cells->items[i];

		if ((COMPARE(!!cell->member, !!best->member) ?: COMPARE(cell->weight, best->weight)) > 0)
			best = cell;
		if (cell->weight > heaviest->weight)
			heaviest = cell;
	}
	return best->weight * TYPED_CELL_FACTOR < heaviest->weight && heaviest->variable ? heaviest : best;
}

/*
 * A line whose users never met is judged as if they had. Its handoffs then show that they took turns, unless
 * a PMU tells otherwise.
 */
static cell_vector cells_of_line(const struct sharing *sharing, struct store *store,
				 const struct visit *visits, size_t count, uint64_t line)
{
	uint64_t end = line + sharing->activity->line_size, weight;
	enum sharing_verdict verdict;

	if (sharing->activity->has_times && !sharing->counts_turns) {
		cell_vector cells = cells_make(store, sharing->activity, visits, count, line, end);

		if (find_verdict(&cells, &verdict, &weight))
			return cells;
	}
	return cells_make(store, NULL, visits, count, line, end);
}

/* Lines are alike if they are the same part of a type or variable, or else are used by the same code. */
static uint64_t likeness_of(const cell_vector *cells, uint64_t line)
{
	const struct cell *cell = main_cell_of(cells);
	const user_code_vector *code = &cell->users.items[0].code;

	if (cell->member)
		return key_of_pair((uintptr_t)cell->member->type,
				   cell->object < line ? line - cell->object : 0);
	if (cell->variable)
		return key_of_text(cell->variable, 0);
	return key_of_pair((uintptr_t)code->items[0].binary, code->items[0].address);
}

static void forget_scratch(struct judging *judging)
{
	judging->sharing->store->has_failed |= judging->scratch.has_failed;
	arena_reset(&judging->scratch.arena);
}

static void judge_line(struct judging *judging, const struct visit *visits, size_t count, uint64_t line)
{
	struct sharing *sharing = judging->sharing;
	const struct line_history *history = activity_line(sharing->activity, visits->memory, line);

	if (!history || !history->has_several_threads)
		return;

	cell_vector cells = cells_of_line(sharing, &judging->scratch, visits, count, line);
	struct tally tally = tally_threads(judging, &cells);
	enum sharing_verdict verdict;
	uint64_t weight;
	bool is_new;

	if (judging->scratch.has_failed || !find_verdict(&cells, &verdict, &weight) ||
	    !(some_coexist(&tally) || sharing->counts_turns))
		return;

	struct line_group *group =
		store_entry(sharing->store, &judging->group_of,
			    key_of_pair(likeness_of(&cells, line), verdict), sizeof(*group), &is_new);

	if (!group || (is_new && !store_push(sharing->store, &judging->groups, group)))
		return;
	if (is_new || weight > group->most_samples) {
		group->most_samples = weight;
		group->visits = visits;
		group->visit_count = count;
		group->line.memory = visits->memory;
		group->line.offset = line;
	}
	group->line.verdict = verdict;
	group->line.lines++;
	group->line.samples += tally.samples;
	group->line.handoffs += history->handoffs;
	group->minority_samples += tally.samples - tally.most;
	for (size_t i = 0; i < count; i++)
		group->line.other_core_samples += visits[i].other_core_samples;
}

/*
 * While two threads use a line at once, nearly each sample of the less busy one is a handoff. Threads that
 * run in short bursts show no overlap, but as many handoffs.
 */
static bool is_contended(const struct line_group *group)
{
	const struct contended_line *line = &group->line;
	double handoffs = (double)line->handoffs, minority = (double)group->minority_samples;

	if (line->other_core_samples >= LEAST_HANDOFFS || line->overlap < 0)
		return true;
	if (line->handoffs < LEAST_HANDOFFS)
		return false;
	return handoffs >= minority / 2 ||
	       (line->overlap >= LEAST_OVERLAP && handoffs >= line->overlap * minority / 4);
}

static int compare_threads(const void *left, const void *right)
{
	return COMPARE((*(const struct thread *const *)left)->tid,
		       (*(const struct thread *const *)right)->tid);
}

static void finish_group(struct judging *judging, struct line_group *group)
{
	struct sharing *sharing = judging->sharing;
	struct contended_line *line = &group->line;
	struct interval window = { .start = UINT64_MAX };

	line->cells = cells_of_line(sharing, sharing->store, group->visits, group->visit_count, line->offset);

	struct tally tally = tally_threads(judging, &line->cells);

	for (size_t i = 0; i < tally.entries.count; i++)
		store_push(sharing->store, &line->threads, tally.entries.items[i].thread);
	vector_sort(&line->threads, compare_threads);
	for (size_t i = 0; i < group->visit_count; i++) {
		window.start = min_u64(window.start, group->visits[i].time.start);
		window.end = max_u64(window.end, group->visits[i].time.end);
	}
	if (line->lines > 1)
		window = (struct interval){ .end = UINT64_MAX };
	line->overlap = sharing->activity->has_times
				? activity_overlap(sharing->activity, line->threads.items,
						   line->threads.count, window)
				: -1;
	line->is_in_turns = !is_contended(group);
	if (sharing->store->has_failed)
		return;
	if (line->is_in_turns && !sharing->counts_turns) {
		sharing->lines_in_turns += line->lines;
		return;
	}
	line->main_cell = main_cell_of(&line->cells);
	store_push(sharing->store, &sharing->lines, line);
	sharing->unexplained_samples -= line->other_core_samples;
	wishes_of_line(sharing->usages, line);
}

static int compare_lines(const void *left, const void *right)
{
	const struct contended_line *a = *(struct contended_line *const *)left;
	const struct contended_line *b = *(struct contended_line *const *)right;
	int by_weight = COMPARE(b->samples, a->samples) ?: COMPARE(b->handoffs, a->handoffs);

	return by_weight ?: COMPARE(a->memory, b->memory) ?: COMPARE(a->offset, b->offset);
}

static void judge_lines(struct judging *judging)
{
	const struct visit *visits = judging->visits.items;
	const uint64_t line_mask = -judging->sharing->activity->line_size;

	for (size_t first = 0, end = 0; first < judging->visits.count; first = end) {
		uint64_t line = visits[first].offset & line_mask;

		while (end < judging->visits.count && visits[end].memory == visits[first].memory &&
		       (visits[end].offset & line_mask) == line)
			end++;
		judge_line(judging, visits + first, end - first, line);
		forget_scratch(judging);
	}
	for (size_t i = 0; i < judging->groups.count; i++) {
		finish_group(judging, judging->groups.items[i]);
		forget_scratch(judging);
	}
	vector_sort(&judging->sharing->lines, compare_lines);
}

/* Members that are apart now must not be brought together, if that would make them falsely shared. */
static void judge_objects(struct judging *judging)
{
	const struct visit *visits = judging->visits.items;

	for (size_t first = 0, end = 0; first < judging->visits.count; first = end) {
		const struct visit *visit = &visits[first];
		uint64_t object_end = visit->member ? visit->object + visit->member->type->size : 0;
		bool has_several_threads = false;

		for (end = first + 1; end < judging->visits.count && visits[end].memory == visit->memory &&
				      visits[end].offset < object_end;
		     end++) {
			has_several_threads |= visits[end].tid != visit->tid;
			if (visits[end].member)
				object_end = max_u64(object_end,
						     visits[end].object + visits[end].member->type->size);
		}
		if (!has_several_threads)
			continue;

		cell_vector cells =
			cells_make(&judging->scratch, NULL, visit, end - first, visit->offset, object_end);
		struct tally tally = tally_threads(judging, &cells);

		if (some_coexist(&tally) || judging->sharing->counts_turns)
			wishes_of_object(judging->sharing->usages, &cells,
					 judging->sharing->activity->line_size);
		forget_scratch(judging);
	}
}

void sharing_judge(struct sharing *sharing, struct heat *heat)
{
	struct judging judging = { .sharing = sharing };

	for (size_t i = 0; heat_row(heat, i); i++)
		sharing->unexplained_samples += heat_row(heat, i)->levels[HEAT_LEVEL_OTHER_CORE];
	if (sharing->activity->threads.count < 2)
		return;
	gather_visits(&judging, heat);
	judge_lines(&judging);
	judge_objects(&judging);
	vector_free(&judging.visits);
	map_free(&judging.group_of);
	arena_free(&judging.scratch.arena);
}

void sharing_free(struct sharing *sharing)
{
	map_free(&sharing->companion_of);
}
