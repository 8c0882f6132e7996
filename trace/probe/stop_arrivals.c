/*
 * Stops where there are no markers, only the line and the scope of each instruction. The instructions of one
 * statement or inlined call may lie in many stretches:
 *
 *	mov  %rbx,%rdi		line 7	<- the stop
 *	inc  %r14		line 6
 *	call f			line 7
 *
 * The stops are those of its instructions that can be reached without passing another. If the compiler has
 * copied the code, as in an unrolled loop, that misses the later copies. We look for signs of it, and say so.
 */
#include "probe/stop.h"

enum {
	/* To look for copies among more instructions takes long, and there are some for sure. */
	MOST_COMPARED = 4096
};

struct search {
	struct body *body;
	const struct flow *flow;
	bool *is_marked, *is_first; /* by instruction */
	struct stop model;
};

static void find_first(struct search *search)
{
	const struct flow *flow = search->flow;
	struct flow_walk walk;
	bool has_any = false;

	if (flow_walk_start(search->body->target, flow, &flow->successors, &walk))
		flow_walk_add(&walk, flow->entry);
	/* Exception handlers have no edges to them. They are tried if nothing else leads there. */
	for (uint32_t orphan = 0; !search->body->target->error; orphan++) {
		for (uint32_t at; (at = flow_walk_next(&walk)) != FLOW_NONE;) {
			has_any |= search->is_first[at] = search->is_marked[at];
			if (!search->is_marked[at])
				flow_walk_add_neighbours(&walk, at);
		}
		if ((has_any && !orphan) || orphan == flow->count)
			break;
		if (!flow_degree(&flow->predecessors, orphan) &&
		    flow->instructions[orphan].kind != INSTRUCTION_PADDING)
			flow_walk_add(&walk, orphan);
	}
	flow_walk_end(&walk);
}

/* A call that other code jumps past may well not return. */
static bool is_call_before_label(const struct flow *flow, uint32_t at)
{
	return flow->instructions[at].kind == INSTRUCTION_CALL && at + 1 < flow->count &&
	       flow_is_join(flow, at + 1);
}

/*
 * rustc puts the call of a panic in the middle of a later line, whose rest then seems to be reached from
 * there. Without optimization a statement has one way in, so a stop that only such a call leads to first, and
 * that follows another stop, is none (test_a_line_around_a_call_that_does_not_return).
 */
static void drop_stops_behind_calls(struct search *search)
{
	const struct flow *flow = search->flow;
	struct flow_walk sure, after;
	bool has_memory = flow_walk_start(search->body->target, flow, &flow->successors, &sure);

	if (flow_walk_start(search->body->target, flow, &flow->successors, &after) && has_memory) {
		flow_walk_add(&sure, flow->entry);
		for (uint32_t at; (at = flow_walk_next(&sure)) != FLOW_NONE;) {
			if (search->is_first[at])
				flow_walk_add(&after, at);
			else if (!is_call_before_label(flow, at))
				flow_walk_add_neighbours(&sure, at);
		}
		/* Not round a loop, which may come to another statement of the line. */
		for (uint32_t at; (at = flow_walk_next(&after)) != FLOW_NONE;) {
			search->is_first[at] &= sure.is_met[at];
			for (uint32_t i = flow->successors.starts[at]; i < flow->successors.starts[at + 1];
			     i++)
				if (flow->successors.items[i] > at)
					flow_walk_add(&after, flow->successors.items[i]);
		}
	}
	flow_walk_end(&sure);
	flow_walk_end(&after);
}

static bool are_copies(const struct search *search, uint32_t one, uint32_t other)
{
	const struct instruction *a = &search->flow->instructions[one],
				 *b = &search->flow->instructions[other];

	if (a->work != b->work || a->destination != b->destination)
		return false;

	const struct dwarves_line *here = body_row_at(search->body, a->address),
				  *there = body_row_at(search->body, b->address);

	if (!here || !there || here->line != there->line || here->column != there->column ||
	    here->file != there->file)
		return false;
	/* One assignment may well take two stores in a row. */
	return (here != there || a->kind == INSTRUCTION_CALL) &&
	       body_instance_at(search->body, a->address) == body_instance_at(search->body, b->address);
}

/*
 * Whether one pass through the code can meet @from and then a copy of it that has no stop, or from a stop
 * another stop. A pass ends where a jump leads back to a stop.
 */
static bool leads_to_copy(const struct search *search, uint32_t from)
{
	const struct flow *flow = search->flow;
	const struct flow_edges *edges = &flow->successors;
	struct flow_walk walk;
	bool is_found = false;

	if (flow_walk_start(search->body->target, flow, edges, &walk))
		flow_walk_add(&walk, from);
	for (uint32_t at; !is_found && (at = flow_walk_next(&walk)) != FLOW_NONE;) {
		if (at != from && search->is_marked[at])
			is_found = search->is_first[at]
					   ? search->is_first[from]
					   : flow->instructions[from].work && are_copies(search, from, at);
		for (uint32_t i = edges->starts[at]; i < edges->starts[at + 1]; i++)
			if (edges->items[i] > at ||
			    (!search->is_first[from] && !search->is_first[edges->items[i]]))
				flow_walk_add(&walk, edges->items[i]);
	}
	flow_walk_end(&walk);
	return is_found;
}

static bool may_be_copied(const struct search *search)
{
	size_t compared = 0;

	for (uint32_t i = 0; i < search->flow->count; i++)
		if (search->is_marked[i] && (search->is_first[i] || search->flow->instructions[i].work) &&
		    (++compared > MOST_COMPARED || leads_to_copy(search, i)))
			return true;
	return false;
}

static void add_stop(struct search *search, uint64_t address, stop_list *stops)
{
	struct stop stop = search->model;

	stop.address = address;
	stop.view = 0;

	const struct dwarves_line *row = body_row_at(search->body, address);

	if (row && row->range.start == address)
		stop.view = row->view;
	stops_add(search->body->target, stops, stop);
}

/* Whether the instruction at @address is one of those sought. */
typedef bool instruction_test(const struct search *search, uint64_t address, const char *file);

/* Without instructions to go by, the lowest address has to do. */
static void add_lowest(struct search *search, instruction_test *is_sought, const char *file, stop_list *stops)
{
	const struct body *body = search->body;
	size_t stretches = 0;
	uint64_t lowest = 0;
	bool is_inside = false;

	for (size_t i = 0; i < body->row_count; i++) {
		const struct dwarves_range *range = &body->rows[i]->range;
		bool was_inside = is_inside;

		if (range->start == range->end)
			continue;
		is_inside = is_sought(search, range->start, file);
		if (is_inside && !was_inside && !stretches++)
			lowest = range->start;
	}
	if (stretches > 1)
		search->model.doubt = "its code lies in several stretches, and could not be decoded";
	if (stretches)
		add_stop(search, lowest, stops);
}

static void add_arrivals(struct search *search, instruction_test *is_sought, const char *file,
			 stop_list *stops)
{
	struct body *body = search->body;
	const struct flow *flow = search->flow = body_flow(body);

	if (!flow) {
		add_lowest(search, is_sought, file, stops);
		return;
	}
	search->is_marked = calloc(2, flow->count * sizeof(bool));
	if (!search->is_marked) {
		target_has_memory(body->target, false);
		return;
	}
	search->is_first = search->is_marked + flow->count;
	for (uint32_t i = 0; i < flow->count; i++)
		search->is_marked[i] = (flow->instructions[i].kind != INSTRUCTION_PADDING ||
					body_row_at(body, flow->instructions[i].address - 1) !=
						body_row_at(body, flow->instructions[i].address)) &&
				       is_sought(search, flow->instructions[i].address, file);
	find_first(search);
	if (body_is_unoptimized(body))
		drop_stops_behind_calls(search);
	else if (may_be_copied(search))
		search->model.doubt = "the compiler seems to have copied its code, as when it unrolls a loop";
	for (uint32_t i = 0; i < flow->count; i++)
		if (search->is_first[i])
			add_stop(search, flow->instructions[i].address, stops);
	free(search->is_marked);
}

static bool is_in_instance(const struct search *search, uint64_t address,
			   const char *file __attribute__((unused)))
{
	return scope_holds(search->model.instance, address);
}

void arrivals_in_instance(struct body *body, const struct dwarves_scope *instance, stop_list *stops)
{
	const struct dwarves_position *position = function_position(instance->function);
	struct search search = { .body = body,
				 .model = { .kind = STOP_ENTRY,
					    .line = position ? position->line : 0,
					    .body = body,
					    .instance = instance } };
	size_t before = stops->count;

	add_arrivals(&search, is_in_instance, NULL, stops);
	if (stops->count == before) {
		search.model.obstacle = "the inlined call has no instruction of its own";
		add_stop(&search, instance->entry_address, stops);
	}
}

/* An inlined call belongs to the line that makes it. */
static bool is_on_line(const struct search *search, uint64_t address, const char *file)
{
	const struct dwarves_scope *instance = search->model.instance;

	if (!scope_holds(instance, address))
		return false;

	const struct dwarves_scope *inner = body_instance_at(search->body, address);

	if (inner == instance) {
		const struct dwarves_line *row = body_row_at(search->body, address);

		return row && row->line == search->model.line && same_source(row->file, file);
	}
	while (inner->parent && scope_instance(inner->parent) != instance)
		inner = scope_instance(inner->parent);
	return inner->call_line == search->model.line && same_source(inner->call_file, file);
}

static bool mentions_line(const struct body *body, uint64_t line)
{
	for (size_t i = 0; i < body->row_count; i++)
		if (body->rows[i]->line == line)
			return true;
	for (size_t i = 0; i < body->instance_count; i++)
		if (body->instances[i]->call_line == line)
			return true;
	return false;
}

void arrivals_at_line(struct body *body, const struct dwarves_scope *instance, const char *file,
		      uint64_t line, stop_list *stops)
{
	struct search search = {
		.body = body, .model = { .kind = STOP_LINE, .line = line, .body = body, .instance = instance }
	};

	if (mentions_line(body, line))
		add_arrivals(&search, is_on_line, file, stops);
}
