/*
 * Stops from gcc's markers. A marker is copied with its code when a loop is unrolled or a jump is threaded,
 * so each one is a stop. Three things get in the way:
 *
 * - All the statements of a macro have one line and column. Only the one that follows another line counts.
 * - A marker does not say which inlined call it is of. That is the one whose entry marker comes before it.
 * - A statement without instructions, at the end of a branch or before a loop, has the address of the label
 *   that follows. A probe there would fire for the other paths too.
 */
#include "probe/stop.h"

static bool is_entry_of(const struct dwarves_scope *instance, const struct dwarves_line *row)
{
	return instance->parent && instance->entry_address == row->range.start &&
	       instance->entry_view == row->view;
}

static bool is_statement_on(const struct dwarves_line *row, const char *file, uint64_t line)
{
	return row->line == line && row->is_statement && same_source(row->file, file);
}

/* The marker of an inlined call lies on the name of the function. NULL if gcc has lost it. */
static const struct dwarves_line *entry_marker(const struct body *body, const struct dwarves_scope *instance)
{
	const struct dwarves_position *position = function_position(instance->function);

	for (size_t i = body_row_from(body, instance->entry_address);
	     position && i < body->row_count && body->rows[i]->range.start == instance->entry_address; i++)
		if (is_entry_of(instance, body->rows[i]) &&
		    is_statement_on(body->rows[i], position->file, position->line))
			return body->rows[i];
	return NULL;
}

/* The instances of one function in a body. */
struct namesakes {
	struct body *body;
	const struct dwarves_function *function;
	VECTOR(const struct dwarves_scope *) instances;
	const struct dwarves_line *marker; /* of any that is inlined, or NULL */

	/* Of a walk back: */
	const struct dwarves_scope *found;
	bool is_unclear;
};

static struct namesakes find_namesakes(struct body *body, const struct dwarves_function *function)
{
	struct namesakes namesakes = { .body = body, .function = function };

	for (size_t i = 0; i < body->instance_count; i++) {
		const struct dwarves_scope *instance = body->instances[i];

		if (!same_function_source(instance->function, function))
			continue;
		target_has_memory(body->target, vector_push(&namesakes.instances, instance));
		namesakes.marker = namesakes.marker ?: entry_marker(body, instance);
	}
	return namesakes;
}

static bool is_entry_marker(const struct namesakes *namesakes, const struct dwarves_line *row)
{
	const struct dwarves_line *marker = namesakes->marker;
	bool opens_body = !row->view && (row->range.start == namesakes->body->first_described ||
					 !body_row_at(namesakes->body, row->range.start - 1));

	/* The first row of a clone, or of a cold part, lies on the name too. */
	return marker && row->column == marker->column && is_statement_on(row, marker->file, marker->line) &&
	       (row == marker || !opens_body);
}

/* The innermost that has the instruction at @address, or else the one before it. NULL if there is none. */
static const struct dwarves_scope *instance_around(const struct namesakes *namesakes, uint64_t address)
{
	for (uint64_t back = 0; back <= 1; back++)
		for (size_t i = namesakes->instances.count; i--;)
			if (scope_holds(namesakes->instances.items[i], address - back))
				return namesakes->instances.items[i];
	return NULL;
}

static const struct dwarves_scope *instance_entered_at(const struct namesakes *namesakes,
						       const struct dwarves_line *row)
{
	for (size_t i = 0; i < namesakes->instances.count; i++)
		if (is_entry_of(namesakes->instances.items[i], row))
			return namesakes->instances.items[i];
	return NULL;
}

/* The entry address names only one copy of a marker. For the others, the code that follows has to tell. */
static const struct dwarves_scope *instance_of_entry(const struct namesakes *namesakes,
						     const struct dwarves_line *row)
{
	const struct dwarves_scope *instance = instance_entered_at(namesakes, row), *only = NULL;
	size_t inlined = 0;

	for (size_t i = 0; !instance && i < namesakes->instances.count; i++) {
		if (namesakes->instances.items[i]->parent) {
			only = namesakes->instances.items[i];
			inlined++;
		}
	}
	if (instance || inlined == 1)
		return instance ?: only;

	/* The code there may be that of another call, which starts at the same address. */
	const struct body *body = namesakes->body;

	for (size_t i = body_row_from(body, row->range.start);
	     i < body->row_count && body->rows[i]->range.start == row->range.start; i++)
		if (body->rows[i] != row && is_entry_marker(namesakes, body->rows[i]))
			return NULL;
	instance = instance_around(namesakes, row->range.start);
	return instance && instance->parent && scope_holds(instance, row->range.start) ? instance : NULL;
}

static bool stops_at_entry(const struct dwarves_line *row, void *context)
{
	struct namesakes *namesakes = context;

	if (!is_entry_marker(namesakes, row))
		return false;

	const struct dwarves_scope *instance = instance_of_entry(namesakes, row);

	namesakes->is_unclear |= !instance || (namesakes->found && namesakes->found != instance);
	namesakes->found = instance;
	return true;
}

static bool is_recursive(const struct namesakes *namesakes)
{
	for (size_t i = 1; i < namesakes->instances.count; i++)
		if (!namesakes->instances.items[i]->is_continuation &&
		    scope_is_inside(namesakes->instances.items[i], namesakes->instances.items[i - 1]))
			return true;
	return false;
}

static const struct dwarves_scope *instance_of_statement(struct namesakes *namesakes, size_t index)
{
	const struct dwarves_line *row = namesakes->body->rows[index];

	if (namesakes->instances.count == 1)
		return namesakes->instances.items[0];
	namesakes->found = NULL;
	namesakes->is_unclear = false;

	bool has_open_path = stops_at_entry(row, namesakes)
				     ? false
				     : body_walk_back(namesakes->body, index, stops_at_entry, namesakes);
	const struct dwarves_scope *found = namesakes->found,
				   *around = instance_around(namesakes, row->range.start);

	if (!found && !namesakes->is_unclear && !namesakes->instances.items[0]->parent)
		return namesakes->instances.items[0];
	if (found && !namesakes->is_unclear && !has_open_path &&
	    (found == around || !is_recursive(namesakes)))
		return found;

	/* Otherwise only a statement that has the next instruction can be placed. */
	const struct dwarves_line *code = body_row_at(namesakes->body, row->range.start);

	return code && code->line == row->line && same_source(code->file, row->file) ? around : NULL;
}

/* The row of the jump back to @instruction, or NULL if it does not head a loop. */
static const struct dwarves_line *loop_closer(const struct body *body, uint32_t instruction)
{
	const struct flow *flow = body->flow;
	const struct flow_edges *edges = &flow->predecessors;
	struct flow_walk walk;
	const struct dwarves_line *closer = NULL;
	bool jumps_back = false;

	for (uint32_t i = edges->starts[instruction]; i < edges->starts[instruction + 1]; i++)
		jumps_back |= edges->items[i] >= instruction;
	if (!jumps_back)
		return NULL;
	/* Code that was moved out of line jumps back too. In a loop, the jump cannot be reached but by the
	 * head. */
	if (flow_walk_start(body->target, flow, &flow->successors, &walk) && instruction != flow->entry)
		flow_walk_add(&walk, flow->entry);
	for (uint32_t at; (at = flow_walk_next(&walk)) != FLOW_NONE;)
		if (at != instruction)
			flow_walk_add_neighbours(&walk, at);
	for (uint32_t i = edges->starts[instruction]; walk.is_met && i < edges->starts[instruction + 1]; i++)
		if (edges->items[i] >= instruction && !walk.is_met[edges->items[i]])
			closer = body_row_at(body, flow->instructions[edges->items[i]].address);
	flow_walk_end(&walk);
	return closer;
}

/* Without optimization no code is out of line, and gcc enters a loop at its test, which is at the bottom. */
static const struct dwarves_line *last_jump_back(const struct body *body, uint32_t instruction)
{
	const struct flow_edges *edges = &body->flow->predecessors;
	uint32_t last = instruction;

	for (uint32_t i = edges->starts[instruction]; i < edges->starts[instruction + 1]; i++)
		last = max_u64(last, edges->items[i]);
	return last == instruction ? NULL : body_row_at(body, body->flow->instructions[last].address);
}

bool stop_heads_loop(const struct stop *stop)
{
	const struct dwarves_position *position =
		stop->instance ? function_position(stop->instance->function) : NULL;
	const struct flow *flow = position && stop->kind == STOP_LINE ? body_flow(stop->body) : NULL;
	bool is_unoptimized = flow && body_is_unoptimized(stop->body);

	for (size_t i = 0; flow && i < stop->body->row_count; i++) {
		const struct dwarves_line *row = stop->body->rows[i];
		bool is_from_there_on = row->line >= stop->line && row->range.start < row->range.end &&
					same_source(row->file, position->file);
		uint32_t instruction = is_from_there_on ? flow_find(flow, row->range.start) : FLOW_NONE;

		if (instruction == FLOW_NONE)
			continue;

		const struct dwarves_line *closer = is_unoptimized ? last_jump_back(stop->body, instruction)
								   : loop_closer(stop->body, instruction);

		if (closer && closer->line == stop->line && same_source(closer->file, position->file))
			return true;
	}
	return false;
}

/*
 * Whether the statement at @index comes before the label at its address. Nothing records that, but the
 * statements that follow at that address tell: after a branch they are indented less, and in a loop more.
 */
static bool statement_precedes_label(const struct body *body, size_t index, const struct dwarves_line *closer)
{
	const struct dwarves_line *row = body->rows[index];
	const struct dwarves_function *function = body_function_of(body, row);
	bool closes_own_loop = closer && same_function_source(body_function_of(body, closer), function);

	if (closes_own_loop && row->line > closer->line)
		return false;
	for (size_t i = index + 1; i < body->row_count && body->rows[i]->range.start == row->range.start;
	     i++) {
		const struct dwarves_line *later = body->rows[i];

		if (!later->is_statement || later->line == row->line ||
		    body_function_of(body, later) != function)
			continue;
		if (closes_own_loop ? later->column > row->column || later->line == closer->line
				    : later->column < row->column && later->line > row->line)
			return true;
	}
	return false;
}

/* The last statement of @function at the address of the row at @index, up to that row; or SIZE_MAX. */
static size_t statement_up_to(const struct body *body, size_t index, const struct dwarves_function *function)
{
	uint64_t address = body->rows[index]->range.start;

	for (size_t i = index + 1; i-- && body->rows[i]->range.start == address;)
		if (body->rows[i]->is_statement &&
		    same_function_source(body_function_of(body, body->rows[i]), function))
			return i;
	return SIZE_MAX;
}

static bool precedes_label(struct body *body, size_t index, const struct dwarves_scope *instance,
			   bool is_entry)
{
	const struct flow *flow = body_flow(body);
	uint32_t instruction = flow ? flow_find(flow, body->rows[index]->range.start) : FLOW_NONE;

	if (instruction == FLOW_NONE || !flow_is_join(flow, instruction))
		return false;

	const struct dwarves_line *closer = loop_closer(body, instruction);

	/* An entry is in a loop only if the loop is not the callee's own. */
	if (is_entry && closer && instance &&
	    scope_is_inside(body_instance_at(body, closer->range.start), instance))
		return true;
	if (!is_entry && statement_precedes_label(body, index, closer))
		return true;
	for (; instance && instance->parent; instance = scope_instance(instance->parent)) {
		size_t call = statement_up_to(body, index, instance->parent->function);

		if (call != SIZE_MAX && body->rows[call]->line == instance->call_line &&
		    statement_precedes_label(body, call, closer))
			return true;
	}
	return false;
}

static void add_marker(struct body *body, size_t index, enum stop_kind kind,
		       const struct dwarves_scope *instance, stop_list *stops)
{
	const struct dwarves_line *row = body->rows[index];
	struct stop stop = { .kind = kind,
			     .address = row->range.start,
			     .view = row->view,
			     .line = row->line,
			     .column = row->column,
			     .body = body,
			     .instance = instance };

	if (precedes_label(body, index, instance, kind == STOP_ENTRY))
		stop.obstacle = "it has no instruction of its own, and other paths share the next one";
	stops_add(body->target, stops, stop);
}

bool has_entry_markers(const struct body *body)
{
	for (size_t i = 1; body->has_markers && i < body->instance_count; i++)
		if (entry_marker(body, body->instances[i]))
			return true;
	return false;
}

static bool has_stop_in(const stop_list *stops, size_t first, const struct dwarves_scope *instance)
{
	for (size_t i = first; i < stops->count; i++)
		if (stops->items[i].instance == instance || !stops->items[i].instance)
			return true;
	return false;
}

void marked_entries(struct body *body, const struct dwarves_function *function, stop_list *stops)
{
	struct namesakes namesakes = find_namesakes(body, function);
	size_t first = stops->count;

	for (size_t i = 0; namesakes.marker && i < body->row_count; i++) {
		const struct dwarves_scope *instance = instance_entered_at(&namesakes, body->rows[i]);

		if (instance ? body->rows[i] != entry_marker(body, instance)
			     : !is_entry_marker(&namesakes, body->rows[i]))
			continue;
		instance = instance ?: instance_of_entry(&namesakes, body->rows[i]);
		if (!instance || (instance->function == function && !instance->is_continuation))
			add_marker(body, i, STOP_ENTRY, instance, stops);
	}
	for (size_t i = 0; i < namesakes.instances.count; i++) {
		const struct dwarves_scope *instance = namesakes.instances.items[i];

		if (instance->parent && instance->function == function && !instance->is_continuation &&
		    instance->range_count && !has_stop_in(stops, first, instance))
			stops_add(body->target, stops,
				  (struct stop){ .kind = STOP_ENTRY,
						 .address = instance->ranges[0].start,
						 .body = body,
						 .instance = instance,
						 .obstacle = "the compiler has not recorded where the "
							     "inlined call starts" });
	}
	vector_free(&namesakes.instances);
}

struct line_search {
	const struct body *body;
	const struct dwarves_function *function;
	const struct dwarves_line *row;
	bool follows_other_line;
};

static bool stops_at_own_statement(const struct dwarves_line *row, void *context)
{
	struct line_search *search = context;

	if (!row->is_statement || !same_source(row->file, search->row->file))
		return false;
	if (row->line == search->row->line)
		return true;
	if (!same_function_source(body_function_of(search->body, row), search->function))
		return false;
	search->follows_other_line = true;
	return true;
}

static bool starts_line(struct body *body, size_t index, const struct dwarves_function *function)
{
	struct line_search search = { .body = body, .function = function, .row = body->rows[index] };

	return body_walk_back(body, index, stops_at_own_statement, &search) || search.follows_other_line;
}

void marked_lines(struct body *body, const struct dwarves_function *function, const char *file, uint64_t line,
		  stop_list *stops)
{
	struct namesakes namesakes = find_namesakes(body, function);
	uint64_t first_column = UINT64_MAX;
	size_t count = 0;

	for (size_t i = 0; i < body->row_count; i++) {
		const struct dwarves_line *row = body->rows[i];

		if (!is_statement_on(row, file, line) || row->column > first_column ||
		    !same_function_source(body_function_of(body, row), function))
			continue;
		count = row->column == first_column ? count + 1 : 1;
		first_column = row->column;
	}
	for (size_t i = 0; count && namesakes.instances.count && i < body->row_count; i++) {
		const struct dwarves_line *row = body->rows[i];

		if (!is_statement_on(row, file, line) || row->column != first_column ||
		    (count > 1 && !is_entry_marker(&namesakes, row) && !starts_line(body, i, function)))
			continue;

		const struct dwarves_scope *instance = instance_of_statement(&namesakes, i);

		if (!instance || instance->function == function)
			add_marker(body, i, STOP_LINE, instance, stops);
	}
	vector_free(&namesakes.instances);
}
