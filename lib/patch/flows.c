/*
 * Following untyped pointers through the whole program.
 *
 *	static void put(const void *data, size_t size) { fwrite(data, 1, size, out); }
 *	put(&header, HEADER_SIZE);
 *
 * One unit finds that a struct header enters `data`. Another finds that `data` flows into a buffer of a
 * function which nobody defines. So the struct is written as bytes. Such uses spread backward along the
 * flows, and the arrival of bytes spreads forward. Order and conditions play no part.
 *
 * A list's `void *value` holds strings here and structs there, and following it would tie every struct to
 * every string. So nothing spreads through a member, a global or a result that is ever taken for a struct,
 * except that it holds bytes from outside the program.
 */
#include "model/program.h"
#include "patch/patch.h"

/* Those up to MARK_INDEXED spread backward, and the others forward. */
enum mark {
	MARK_TO_SUBJECT,
	MARK_BYTES_USED,
	MARK_INDEXED,
	MARK_OUTSIDE_BYTES,
	MARK_PROGRAM_BYTES,
	MARK_FROM_SUBJECT,
	MARKS
};

struct link {
	struct pointer *pointer;
	const struct link *next;
};

struct pointer {
	uint64_t key;
	const struct link *sources, *targets;
	const struct finding *marks[MARKS]; /* what each came from */
	bool leads_to_structs;
};

struct flows {
	struct dwarves_patch *patch;
	struct map pointers;
	struct map functions;	   /* the keys of those that a parsed unit defines */
	struct map function_names; /* the keys of the names of those that the debug info has source for */
	VECTOR(struct pointer *) pending;
};

static struct pointer *pointer_of(struct flows *flows, uint64_t key)
{
	struct pointer *pointer = map_get(&flows->pointers, key);

	if (!pointer && (pointer = pool_alloc(&flows->patch->pool, sizeof(*pointer)))) {
		pointer->key = key;
		pool_put(&flows->patch->pool, &flows->pointers, key, pointer);
	}
	return pointer;
}

static void add_link(struct flows *flows, const struct link **list, struct pointer *pointer)
{
	struct link *link = pool_alloc(&flows->patch->pool, sizeof(*link));

	if (link) {
		*link = (struct link){ .pointer = pointer, .next = *list };
		*list = link;
	}
}

static void build_graph(struct flows *flows)
{
	struct dwarves_patch *patch = flows->patch;
	const struct program *program = patch->model->program;

	for (size_t i = 0; i < patch->findings.count; i++) {
		const struct finding *finding = patch->findings.items[i];
		bool is_flow = finding->kind == FINDING_FLOW;
		struct pointer *from = is_flow ? pointer_of(flows, finding->a) : NULL;
		struct pointer *to = is_flow ? pointer_of(flows, finding->b) : NULL;

		if (finding->kind == FINDING_FUNCTION)
			pool_put(&patch->pool, &flows->functions, finding->a, finding);
		if (from && to) {
			add_link(flows, &from->targets, to);
			add_link(flows, &to->sources, from);
		}
	}
	for (size_t i = 0; program && i < program->functions.count; i++) {
		const struct dwarves_entity *entity = program->functions.items[i]->info.entity;

		if (entity->name && (entity->flags & DWARVES_EXTERNAL) &&
		    !(entity->flags & (DWARVES_UNDEFINED | DWARVES_ASSEMBLY)))
			pool_put(&patch->pool, &flows->function_names, key_of_string(entity->name, 0),
				 entity);
	}
}

/* Whatever flows into a pointer that is converted to a struct holds structs too. */
static void spread_structs(struct flows *flows, struct pointer *start)
{
	flows->pending.count = 0;
	if (start && !start->leads_to_structs && pool_push(&flows->patch->pool, &flows->pending, start))
		start->leads_to_structs = true;
	while (flows->pending.count) {
		for (const struct link *link = flows->pending.items[--flows->pending.count]->sources; link;
		     link = link->next) {
			if (!link->pointer->leads_to_structs)
				pool_push(&flows->patch->pool, &flows->pending, link->pointer);
			link->pointer->leads_to_structs = true;
		}
	}
}

static bool takes_mark(const struct pointer *pointer, enum mark mark)
{
	if (pointer->marks[mark])
		return false;
	if (mark == MARK_TO_SUBJECT && !(pointer->key & POINTER_IS_SHARED))
		return true;
	/* A function that returns part of an array of its own is an allocator. */
	if (mark == MARK_PROGRAM_BYTES && (pointer->key & POINTER_IS_RESULT))
		return false;
	return mark == MARK_OUTSIDE_BYTES || !(pointer->key & (POINTER_IS_SHARED | POINTER_IS_RESULT)) ||
	       !pointer->leads_to_structs;
}

static void spread(struct flows *flows, const struct finding *finding, enum mark mark)
{
	struct pointer *start = pointer_of(flows, finding->a);

	flows->pending.count = 0;
	if (start && takes_mark(start, mark) && pool_push(&flows->patch->pool, &flows->pending, start))
		start->marks[mark] = finding;
	while (flows->pending.count) {
		const struct pointer *pointer = flows->pending.items[--flows->pending.count];

		for (const struct link *link = mark <= MARK_INDEXED ? pointer->sources : pointer->targets;
		     link; link = link->next)
			if (takes_mark(link->pointer, mark) &&
			    pool_push(&flows->patch->pool, &flows->pending, link->pointer))
				link->pointer->marks[mark] = finding;
	}
}

static void spread_all(struct flows *flows)
{
	const struct dwarves_patch *patch = flows->patch;

	for (size_t i = 0; i < patch->findings.count; i++) {
		const struct finding *finding = patch->findings.items[i];

		if (finding->kind == FINDING_TAKEN_FOR_STRUCT)
			spread_structs(flows, pointer_of(flows, finding->a));
	}
	for (size_t i = 0; i < patch->findings.count; i++) {
		const struct finding *finding = patch->findings.items[i];

		if (finding->kind == FINDING_BYTES_USED ||
		    (finding->kind == FINDING_EXTERNAL_BUFFER && !map_get(&flows->functions, finding->b)))
			spread(flows, finding, MARK_BYTES_USED);
		else if (finding->kind == FINDING_ENTERS || finding->kind == FINDING_LEAVES)
			spread(flows, finding,
			       finding->kind == FINDING_ENTERS ? MARK_FROM_SUBJECT : MARK_TO_SUBJECT);
		else if (finding->kind == FINDING_INDEXED)
			spread(flows, finding, MARK_INDEXED);
		else if (finding->kind == FINDING_BYTES_ARRIVE)
			spread(flows, finding,
			       finding->b == BYTES_FROM_OUTSIDE ? MARK_OUTSIDE_BYTES : MARK_PROGRAM_BYTES);
	}
}

static void decline_for(struct dwarves_patch *patch, struct subject *subject, const struct finding *finding,
			const char *what, const struct finding *cause)
{
	struct use use = use_of_finding(finding);
	bool is_elsewhere = cause->line != finding->line || strcmp(cause->file, finding->file) != 0;

	use.text = pool_format(&patch->pool, "%s %s", finding->text, what);
	if (is_elsewhere)
		use.text = pool_format(&patch->pool, "%s (%s:%u)", use.text,
				       patch_short_path(patch, cause->file), cause->line);
	subject_decline(patch, subject, use);
}

static void judge_subject(struct flows *flows, struct subject *subject)
{
	struct dwarves_patch *patch = flows->patch;
	bool has_offset_table = false;

	for (size_t i = 0; i < subject->findings.count; i++)
		has_offset_table |= subject->findings.items[i]->kind == FINDING_OFFSET_TABLE;
	for (size_t i = 0; i < subject->findings.count && subject->is_open; i++) {
		const struct finding *finding = subject->findings.items[i];
		bool leaves = finding->kind == FINDING_LEAVES;
		const struct pointer *pointer = leaves || finding->kind == FINDING_ENTERS
							? map_get(&flows->pointers, finding->a)
							: NULL;
		bool is_foreign = finding->kind == FINDING_PASSED &&
				  !map_get(&flows->functions, finding->a) &&
				  !map_get(&flows->function_names, finding->b);

		if (is_foreign || (finding->kind == FINDING_VARIABLE_OFFSET && !has_offset_table))
			subject_decline(patch, subject, use_of_finding(finding));
		if (!pointer)
			continue;

		const struct finding *bytes =
			pointer->marks[MARK_OUTSIDE_BYTES] ?: pointer->marks[MARK_PROGRAM_BYTES];

		if (pointer->marks[MARK_BYTES_USED])
			decline_for(patch, subject, finding, "that is read or written as bytes",
				    pointer->marks[MARK_BYTES_USED]);
		else if (leaves && bytes)
			decline_for(patch, subject, finding, "that leads to bytes, whose format may be fixed",
				    bytes);
		else if (pointer->marks[MARK_INDEXED] && !has_offset_table)
			decline_for(patch, subject, finding, "that gets offsets which no offsetof gives",
				    pointer->marks[MARK_INDEXED]);
	}
}

/* Up to two views that have some key. Two are enough to find one that is not the view at hand. */
struct view_pair {
	const struct finding *views[2];
};

enum view_key {
	VIEW_NAMED_START,
	VIEW_UNNAMED_START,
	VIEW_UNNAMED_WHOLE
};

static uint64_t key_of_view(const struct finding *view, enum view_key kind, uint32_t last)
{
	return (uint64_t)kind << 48 | (uint64_t)last << 32 |
	       view->numbers[2 * last + (kind != VIEW_NAMED_START)];
}

static void put_view(struct pool *pool, struct map *views, uint64_t key, const struct finding *view)
{
	struct view_pair *pair = map_get(views, key) ?: pool_alloc(pool, sizeof(*pair));

	if (pool_put(pool, views, key, pair) && !pair->views[1] &&
	    (!pair->views[0] || pair->views[0]->a != view->a))
		pair->views[pair->views[0] != NULL] = view;
}

static const struct finding *other_view(const struct map *views, const struct finding *view,
					enum view_key kind, uint32_t last)
{
	const struct view_pair *pair = map_get(views, key_of_view(view, kind, last));

	return pair ? pair->views[pair->views[0] && pair->views[0]->a == view->a] : NULL;
}

/*
 * Two structs that both go untyped, and start alike, may be taken for each other: `struct any { int type;
 * long serial; }` for any event. They start alike if names and types agree, or if all the types of one start
 * the other.
 */
static void keep_common_starts(struct dwarves_patch *patch)
{
	struct map views = { 0 };

	for (size_t i = 0; i < patch->findings.count; i++) {
		const struct finding *view = patch->findings.items[i];

		for (uint32_t last = 1; view->kind == FINDING_VIEW && last < view->number_count / 2; last++) {
			put_view(&patch->pool, &views, key_of_view(view, VIEW_NAMED_START, last), view);
			put_view(&patch->pool, &views, key_of_view(view, VIEW_UNNAMED_START, last), view);
			if (last + 1 == view->number_count / 2)
				put_view(&patch->pool, &views, key_of_view(view, VIEW_UNNAMED_WHOLE, last),
					 view);
		}
	}
	for (size_t i = 0; i < patch->findings.count; i++) {
		const struct finding *view = patch->findings.items[i];
		uint32_t count = view->kind == FINDING_VIEW && view->subject != UINT32_MAX
					 ? view->number_count / 2
					 : 0;

		for (uint32_t last = 1; last < count; last++) {
			const struct finding *other =
				other_view(&views, view, VIEW_NAMED_START, last)
					?: other_view(&views, view,
						      last + 1 == count ? VIEW_UNNAMED_START
									: VIEW_UNNAMED_WHOLE,
						      last);
			struct use use = use_of_finding(view);

			if (!other)
				continue;
			use.text = pool_format(&patch->pool,
					       "its address goes through an untyped pointer, and so does "
					       "that of %s, which starts alike",
					       other->text);
			for (uint32_t member = 0; member <= last; member++)
				demand_add(patch, patch->subjects.items[view->subject], DWARVES_FENCE, member,
					   use);
		}
	}
	map_free(&views);
}

static void flows_free(struct flows *flows)
{
	map_free(&flows->pointers);
	map_free(&flows->functions);
	map_free(&flows->function_names);
}

void flows_need_units(struct dwarves_patch *patch)
{
	struct flows flows = { .patch = patch };
	struct map wanted = { 0 };

	build_graph(&flows);
	spread_all(&flows);
	for (size_t i = 0; i < patch->findings.count; i++) {
		const struct finding *finding = patch->findings.items[i];
		const struct pointer *pointer =
			finding->kind == FINDING_ELSEWHERE ? map_get(&flows.pointers, finding->a) : NULL;
		const struct dwarves_entity *function =
			pointer ? map_get(&flows.function_names, finding->b) : NULL;

		if (function && function->unit < patch->model->units.count &&
		    (pointer->marks[MARK_FROM_SUBJECT] || pointer->marks[MARK_TO_SUBJECT]))
			pool_put(&patch->pool, &wanted, (uintptr_t)patch->unit_sources[function->unit],
				 function);
	}
	for (size_t i = 0; i < patch->units.count; i++)
		patch->units.items[i].is_needed |=
			map_get(&wanted, (uintptr_t)patch->units.items[i].source) != NULL;
	map_free(&wanted);
	flows_free(&flows);
}

void flows_resolve(struct dwarves_patch *patch)
{
	struct flows flows = { .patch = patch };

	build_graph(&flows);
	spread_all(&flows);
	for (size_t i = 0; i < patch->inner_first.count; i++)
		judge_subject(&flows, patch->inner_first.items[i]);
	keep_common_starts(patch);
	flows_free(&flows);
}
