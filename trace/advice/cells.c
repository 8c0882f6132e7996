#include "advice/cells.h"

/* A thread that sets a member up, or reads it once a second, is no party to its sharing. */
#define LEAST_PERCENT 2
/* Fewer samples than this do not tell when a thread began and ceased to use a cell. */
#define LEAST_TIMED_SAMPLES 16

static struct cell_user *user_of(const struct cell *cell, uint32_t tid)
{
	for (size_t i = 0; i < cell->users.count; i++)
		if (cell->users.items[i].tid == tid)
			return &cell->users.items[i];
	return NULL;
}

/* The part of a visit that lies in one scalar. */
struct piece {
	uint64_t offset, end;
	const struct visit *visit;
	bool is_first;
};

typedef VECTOR(struct piece) piece_vector;

static bool cut_visit(piece_vector *pieces, const struct visit *visit, uint64_t start, uint64_t end)
{
	uint64_t visit_end = min_u64(visit->offset + max_u64(visit->width, 1), end);
	struct piece piece = { .end = max_u64(visit->offset, start), .visit = visit, .is_first = true };
	struct route route;

	while ((piece.offset = piece.end) < visit_end) {
		route.is_unused = route.is_lock = false;
		piece.end = visit_end;
		if (visit->member) {
			route_find(visit->member->type, piece.offset - visit->object, visit->member->path,
				   &route);
			piece.end = min_u64(visit->object + route.start + route.size, visit_end);
		}
		if (route.is_lock) {
			piece.offset = max_u64(visit->object + route.start, start);
			piece.end = min_u64(visit->object + route.start + route.size, end);
		}
		if (route.is_unused && !piece.is_first)
			continue;
		if (!vector_push(pieces, piece))
			return false;
		piece.is_first = false;
	}
	return true;
}

static int compare_pieces(const void *left, const void *right)
{
	const struct piece *a = left, *b = right;

	return COMPARE(a->offset, b->offset) ?: COMPARE(a->visit->tid, b->visit->tid) ?: COMPARE(a->visit, b->visit);
}

static void add_piece(struct store *store, struct cell *cell, const struct piece *piece)
{
	const struct visit *visit = piece->visit;
	struct cell_user *user =
		user_of(cell, visit->tid)
			?: store_push(store, &cell->users,
				      (struct cell_user){ .tid = visit->tid, .time = visit->time });
	struct user_code code = visit->code;
	bool is_write = code.flags & HEAT_WRITE;

	if (!user)
		return;
	user->time.start = min_u64(user->time.start, visit->time.start);
	user->time.end = max_u64(user->time.end, visit->time.end);
	cell->size = max_u64(cell->size, piece->end - cell->offset);
	cell->variable = cell->variable ?: visit->variable;
	if (visit->member && (!cell->member || visit->member->type->size > cell->member->type->size)) {
		cell->member = visit->member;
		cell->object = visit->object;
	}
	code.samples = piece->is_first ? code.samples : 0;
	*(is_write ? &user->writes : &user->reads) += code.samples;
	*(is_write ? &user->implied_writes : &user->implied_reads) +=
		visit->implied_samples + visit->code.samples - code.samples;
	cell->weight += code.samples + visit->suspect_samples;
	user_code_add(store, &user->code, code);
}

static uint64_t writes_of(const struct cell_user *user)
{
	return user->writes + user->implied_writes;
}

static uint64_t uses_of(const struct cell_user *user)
{
	return user->reads + user->implied_reads + writes_of(user);
}

/* From the time of its samples to that in which it may have used the cell. */
static void widen_time(struct cell_user *user, const struct activity *activity)
{
	const struct thread *thread = activity ? activity_thread(activity, user->tid) : NULL;
	uint64_t margin = (user->time.end - user->time.start) / 4;

	if (!thread) {
		user->time = (struct interval){ .end = UINT64_MAX };
	} else if (uses_of(user) < LEAST_TIMED_SAMPLES) {
		user->time = (struct interval){ .start = thread->runs.items[0].start,
						.end = thread->runs.items[thread->runs.count - 1].end };
	} else {
		user->time.start -= min_u64(margin, user->time.start);
		user->time.end += min_u64(margin, UINT64_MAX - user->time.end);
	}
}

static bool users_meet(const struct cell_user *a, const struct cell_user *b)
{
	return a->tid != b->tid && a->time.start <= b->time.end && b->time.start <= a->time.end;
}

static bool is_written_during(const struct cell *cell, const struct cell_user *user)
{
	for (size_t i = 0; i < cell->users.count; i++)
		if (cell->users.items[i].is_writer && users_meet(&cell->users.items[i], user))
			return true;
	return false;
}

static bool meets_any(const struct cell_user *user, const cell_vector *cells)
{
	for (size_t i = 0; i < cells->count; i++)
		for (size_t j = 0; j < cells->items[i].users.count; j++)
			if (cells->items[i].users.items[j].is_user &&
			    users_meet(user, &cells->items[i].users.items[j]))
				return true;
	return false;
}

/* A thread that was done before the others began, as one that sets the object up, is no party. */
static void dismiss_lone_users(struct cell *cell, const cell_vector *cells)
{
	for (size_t i = 0; i < cell->users.count; i++) {
		struct cell_user *user = &cell->users.items[i];

		if (!meets_any(user, cells))
			user->is_user = user->is_writer = false;
	}
}

/*
 * Each is measured against the busiest. A write that misses takes far longer than a read that hits, so a
 * reader also counts if this is a fair part of all that it does here.
 */
static void judge_cell(struct cell *cell, const struct cell *cells, size_t count)
{
	uint64_t most = 0;

	for (size_t i = 0; i < cell->users.count; i++)
		most = max_u64(most, uses_of(&cell->users.items[i]));
	for (size_t i = 0; i < cell->users.count; i++) {
		struct cell_user *user = &cell->users.items[i];
		uint64_t own_most = 0;

		for (size_t j = 0; j < count; j++)
			if (user_of(&cells[j], user->tid))
				own_most = max_u64(own_most, uses_of(user_of(&cells[j], user->tid)));
		user->is_user = 100 * uses_of(user) >= LEAST_PERCENT * most ||
				(uses_of(user) >= 8 && 4 * uses_of(user) >= own_most);
		user->is_writer = writes_of(user) && 100 * writes_of(user) >= LEAST_PERCENT * most;
		cell->is_written |= user->is_writer;
		user_code_sort(&user->code);
	}
	for (size_t i = 0; i < cell->users.count; i++)
		cell->is_truly_shared |=
			cell->users.items[i].is_user && is_written_during(cell, &cell->users.items[i]);
}

static bool disturbs(const struct cell *written, const struct cell *other)
{
	for (size_t i = 0; i < other->users.count; i++) {
		const struct cell_user *victim = &other->users.items[i],
				       *there = user_of(written, victim->tid);

		if (!victim->is_user || (there && there->is_user && other->is_written))
			continue;
		if (is_written_during(written, victim))
			return true;
	}
	return false;
}

bool cells_share_falsely(const struct cell *a, const struct cell *b)
{
	return disturbs(a, b) || disturbs(b, a);
}

/* Of a truly shared cell and a private one, only the second has anything to gain. */
static void judge_pair(struct cell *a, struct cell *b)
{
	if (!cells_share_falsely(a, b))
		return;
	a->is_falsely_shared |= !a->is_truly_shared || b->is_truly_shared;
	b->is_falsely_shared |= !b->is_truly_shared || a->is_truly_shared;
}

cell_vector cells_make(struct store *store, const struct activity *activity, const struct visit *visits,
		       size_t count, uint64_t start, uint64_t end)
{
	piece_vector pieces = { 0 };
	cell_vector cells = { 0 };
	struct cell *cell = NULL;

	for (size_t i = 0; i < count; i++)
		store->has_failed |= !cut_visit(&pieces, &visits[i], start, end);
	vector_sort(&pieces, compare_pieces);
	for (size_t i = 0; i < pieces.count; i++) {
		if (!cell || pieces.items[i].offset >= cell->offset + cell->size)
			cell = store_push(store, &cells, (struct cell){ .offset = pieces.items[i].offset });
		if (cell)
			add_piece(store, cell, &pieces.items[i]);
	}
	vector_free(&pieces);
	for (size_t i = 0; i < cells.count; i++)
		for (size_t j = 0; j < cells.items[i].users.count; j++)
			widen_time(&cells.items[i].users.items[j], activity);
	for (size_t i = 0; i < cells.count; i++)
		judge_cell(&cells.items[i], cells.items, cells.count);
	for (size_t i = 0; activity && i < cells.count; i++)
		dismiss_lone_users(&cells.items[i], &cells);
	for (size_t i = 0; i < cells.count; i++)
		for (size_t j = 0; j < i; j++)
			judge_pair(&cells.items[i], &cells.items[j]);
	return cells;
}
