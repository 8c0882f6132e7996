#include "probe/body.h"

#include <dwarf.h>

#include "base/bisect.h"

bool scope_is_instance(const struct dwarves_scope *scope)
{
	return !scope->local || scope->local->kind == DWARVES_LOCAL_INLINED_CALL;
}

const struct dwarves_scope *scope_instance(const struct dwarves_scope *scope)
{
	while (!scope_is_instance(scope))
		scope = scope->parent;
	return scope;
}

bool scope_holds(const struct dwarves_scope *scope, uint64_t address)
{
	for (size_t i = 0; i < scope->range_count; i++)
		if (address >= scope->ranges[i].start && address < scope->ranges[i].end)
			return true;
	return false;
}

bool scope_is_inside(const struct dwarves_scope *scope, const struct dwarves_scope *outer)
{
	while (scope && scope != outer)
		scope = scope->parent;
	return scope;
}

const struct dwarves_position *function_position(const struct dwarves_function *function)
{
	return function && function->entity->position.file ? &function->entity->position : NULL;
}

bool same_function_source(const struct dwarves_function *a, const struct dwarves_function *b)
{
	const struct dwarves_position *here = function_position(a), *there = function_position(b);

	if (a == b || !here || !there)
		return a == b;
	return here->line == there->line && same_source(here->file, there->file);
}

static int compare_ranges(const void *left, const void *right)
{
	return COMPARE(((const struct dwarves_range *)left)->start,
		       ((const struct dwarves_range *)right)->start);
}

typedef VECTOR(const struct dwarves_line *) row_vector;

static void add_rows(struct probe_target *target, struct dwarves_range range, row_vector *all)
{
	const struct dwarves_line *const *rows;
	size_t count = 0, first = 0;

	target_check(target, dwarves_file_lines_in(target->info.file, range, &rows, &count));
	/* Rows that follow the last instruction of another function have this address too. The views start
	 * anew. */
	for (size_t i = 1; i < count && rows[i]->range.start <= range.start; i++)
		first = rows[i]->view ? first : i;
	for (size_t i = first; i < count; i++)
		target_has_memory(target, vector_push(all, rows[i]));
}

/* Even without markers, gcc has an empty row where a function or its cold part starts. */
static bool opens_code(const struct body *body, const struct dwarves_line *row)
{
	for (size_t i = 0; !row->view && i < body->root->range_count; i++)
		if (row->range.start == body->ranges[i].start)
			return true;
	return row == body->rows[0];
}

static void study_rows(struct body *body)
{
	uint64_t entry = body->root->entry_address;
	size_t first = body_row_from(body, entry);
	bool has_empty_statement = false;

	body->first_described = body->prologue_end = entry;
	for (size_t i = 0; i < body->row_count; i++) {
		const struct dwarves_line *row = body->rows[i];

		if (row->ends_prologue && !body->is_from_clang)
			body->prologue_end = row->range.start;
		body->is_from_clang |= row->ends_prologue;
		has_empty_statement |=
			row->is_statement && row->range.start == row->range.end && !opens_code(body, row);
	}
	body->has_markers = has_empty_statement && !body->is_from_clang;
	if (first == body->row_count || body->is_from_clang)
		return;
	/* gcc 12 for arm64 describes a function from after the NOPs of -fpatchable-function-entry. */
	if (body->rows[first]->range.start - entry <= 16)
		body->first_described = body->prologue_end = body->rows[first]->range.start;
	if (!body->has_markers && first + 1 < body->row_count)
		body->prologue_end = body->rows[first + 1]->range.start;
}

static bool fill(struct body *body)
{
	struct probe_target *target = body->target;
	const struct dwarves_scope *root = body->root;
	struct dwarves_range *ranges = target_keep(target, root->ranges, root->range_count, sizeof(*ranges));
	VECTOR(const struct dwarves_scope *) instances = { 0 };
	row_vector rows = { 0 };

	if (!ranges)
		return false;
	qsort(ranges, root->range_count, sizeof(*ranges), compare_ranges);
	for (size_t i = 0; i < root->range_count; i++)
		add_rows(target, ranges[i], &rows);
	for (const struct dwarves_scope *scope = root; scope; scope = scope->next)
		target_has_memory(target, !scope_is_instance(scope) || vector_push(&instances, scope));
	body->ranges = ranges;
	body->rows = target_keep(target, rows.items, rows.count, sizeof(void *));
	body->row_count = rows.count;
	body->instances = target_keep(target, instances.items, instances.count, sizeof(void *));
	body->instance_count = instances.count;
	vector_free(&rows);
	vector_free(&instances);
	if (!target->error)
		study_rows(body);
	return !target->error;
}

struct body *body_of(struct probe_target *target, const struct dwarves_scope *scope)
{
	while (scope->parent)
		scope = scope->parent;

	struct body *body = map_get(&target->bodies, (uintptr_t)scope);

	if (body || !(body = target_alloc(target, 1, sizeof(*body))))
		return body;
	*body = (struct body){ .target = target, .root = scope };
	return fill(body) && target_has_memory(target, map_put(&target->bodies, (uintptr_t)scope, body))
		       ? body
		       : NULL;
}

const struct flow *body_flow(struct body *body)
{
	if (!body->has_tried_flow)
		body->flow = flow_build(body->target, body->ranges, body->root->range_count,
					body->root->entry_address);
	body->has_tried_flow = true;
	return body->flow;
}

bool body_is_unoptimized(const struct body *body)
{
	bool has_frame_slot = false;

	for (const struct dwarves_scope *scope = body->root; scope; scope = scope->next) {
		for (size_t i = 0; i < scope->local_count; i++) {
			const struct dwarves_expression *home = dwarves_local_expression(scope->locals[i], 0);
			unsigned code = home && home->count ? home->operations[0].code : DW_OP_nop;
			bool is_register = (code >= DW_OP_reg0 && code <= DW_OP_reg31) || code == DW_OP_regx;

			if (home ? home->range.end != UINT64_MAX || is_register
				 : scope->locals[i]->kind == DWARVES_LOCAL_PARAMETER)
				return false;
			has_frame_slot |= code == DW_OP_fbreg;
		}
	}
	return has_frame_slot && !body->has_markers;
}

size_t body_row_from(const struct body *body, uint64_t address)
{
	return BISECT(i, 0, body->row_count, body->rows[i]->range.start < address);
}

const struct dwarves_line *body_row_at(const struct body *body, uint64_t address)
{
	size_t after = body_row_from(body, address + 1);

	return after && body->rows[after - 1]->range.end > address ? body->rows[after - 1] : NULL;
}

const struct dwarves_line *body_statement_at(const struct body *body, uint64_t address)
{
	const struct dwarves_line *first = NULL;

	for (size_t i = body_row_from(body, address);
	     i < body->row_count && body->rows[i]->range.start == address; i++) {
		const struct dwarves_line *row = body->rows[i];

		if (row->is_statement &&
		    same_function_source(body_function_of(body, row), body->root->function))
			return row;
		first = first || !row->is_statement ? first : row;
	}
	return first ?: body_row_at(body, address);
}

const struct dwarves_scope *body_instance_at(const struct body *body, uint64_t address)
{
	for (size_t i = body->instance_count; i--;)
		if (scope_holds(body->instances[i], address))
			return body->instances[i];
	return body->root;
}

static bool may_hold_line(const struct dwarves_function *function, const struct dwarves_line *row)
{
	const struct dwarves_position *position = function_position(function);

	return position && position->line <= row->line && same_source(position->file, row->file);
}

uint64_t body_last_line(const struct body *body, const struct dwarves_scope *scope)
{
	const struct dwarves_scope *instance = scope_instance(scope);
	uint64_t last = 0;

	for (size_t i = 0; i < scope->range_count; i++) {
		for (size_t j = body_row_from(body, scope->ranges[i].start);
		     j < body->row_count && body->rows[j]->range.start < scope->ranges[i].end; j++) {
			const struct dwarves_line *row = body->rows[j];

			if (row->line > last && row->range.start < row->range.end &&
			    may_hold_line(scope->function, row) &&
			    body_instance_at(body, row->range.start) == instance)
				last = row->line;
		}
	}
	return last;
}

/* The text of a lambda lies within that of another function, which goes on after it. */
static bool is_nested(const struct dwarves_function *function)
{
	return (function->entity->flags & DWARVES_IN_FUNCTION) ||
	       strncmp(function->entity->name ?: "", "operator()", 10) == 0;
}

const struct dwarves_function *body_function_of(const struct body *body, const struct dwarves_line *row)
{
	const struct dwarves_function *best = NULL;

	for (size_t i = 0; i < body->instance_count; i++) {
		const struct dwarves_function *function = body->instances[i]->function;

		if (!function_position(function) ||
		    (best && best->entity->position.line >= function->entity->position.line) ||
		    !may_hold_line(function, row))
			continue;
		if (i && is_nested(function) && row->line > body_last_line(body, body->instances[i]))
			continue;
		best = function;
	}
	/* Some of its text may come from an #include. */
	return best || row->range.start == row->range.end
		       ? best
		       : body_instance_at(body, row->range.start)->function;
}

bool body_marks_lines(const struct body *body, const struct dwarves_function *function)
{
	const struct dwarves_position *position = function_position(function);

	if (!body->has_markers || !position || !strchr(function->entity->qualified_name, '<'))
		return body->has_markers;
	for (size_t i = 0; i < body->row_count; i++) {
		const struct dwarves_line *row = body->rows[i];

		if (row->is_statement && row->line > position->line &&
		    same_source(row->file, position->file) && !opens_code(body, row) &&
		    same_function_source(body_function_of(body, row), function))
			return true;
	}
	return false;
}

/* Try the rows at the address of the one before @end, from there on back. */
static bool stops_at_address(const struct body *body, size_t end, uint64_t address, row_test *stops,
			     void *context)
{
	while (end-- && body->rows[end]->range.start == address)
		if (stops(body->rows[end], context))
			return true;
	return false;
}

bool body_walk_back(struct body *body, size_t index, row_test *stops, void *context)
{
	uint64_t address = body->rows[index]->range.start;
	const struct flow *flow = body_flow(body);
	uint32_t start = flow ? flow_find(flow, address) : FLOW_NONE;
	struct flow_walk walk;

	if (start == FLOW_NONE) {
		while (index--)
			if (stops(body->rows[index], context))
				return false;
		return true;
	}
	if (stops_at_address(body, index, address, stops, context))
		return false;

	bool has_open_path = start == flow->entry || !flow_degree(&flow->predecessors, start);

	if (flow_walk_start(body->target, flow, &flow->predecessors, &walk))
		flow_walk_add_neighbours(&walk, start);
	for (uint32_t at; (at = flow_walk_next(&walk)) != FLOW_NONE;) {
		address = flow->instructions[at].address;
		if (stops_at_address(body, body_row_from(body, address + 1), address, stops, context))
			continue;
		has_open_path |= at == flow->entry || !flow_degree(&flow->predecessors, at);
		flow_walk_add_neighbours(&walk, at);
	}
	flow_walk_end(&walk);
	return has_open_path;
}
