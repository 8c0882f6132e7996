/*
 * Which locals, and which other declarations, are in scope at a stop.
 *
 * Scopes are ranges of instructions, and a marker may lie outside those of its own block, since it has no
 * instruction. So with markers the lines decide: a block reaches at least to the last line that has code in
 * it, and at most to the next statement that is indented less.
 */
#include "probe/object.h"

/* The least column of the function's statements on the lines from @first to @last; UINT64_MAX for none. */
static uint64_t least_column(const struct stop *stop, uint64_t first, uint64_t last)
{
	const struct dwarves_position *position = function_position(stop->instance->function);
	uint64_t least = UINT64_MAX;

	for (size_t i = 0; position && i < stop->body->row_count; i++) {
		const struct dwarves_line *row = stop->body->rows[i];

		if (row->is_statement && row->line >= first && row->line <= last &&
		    same_source(row->file, position->file))
			least = min_u64(least, row->column);
	}
	return least;
}

static enum reach reach_past(const struct stop *stop, uint64_t first, uint64_t last)
{
	uint64_t indentation = UINT64_MAX;

	if (stop->line <= last)
		return REACH_YES;
	for (uint64_t line = last; line >= first && line && last - line < 64 && indentation == UINT64_MAX;
	     line--)
		indentation = least_column(stop, line, line);
	return indentation != UINT64_MAX && least_column(stop, last + 1, stop->line) < indentation
		       ? REACH_NO
		       : REACH_MAYBE;
}

/* A block without any code is not listed, and its variables join those of the block around it. */
static bool has_earlier_namesake(const struct dwarves_scope *scope, const struct dwarves_local *local)
{
	for (size_t i = 0; i < scope->local_count; i++)
		if (scope->locals[i]->kind != DWARVES_LOCAL_LABEL && scope->locals[i]->line < local->line &&
		    strcmp(scope->locals[i]->name ?: "", local->name) == 0)
			return true;
	return false;
}

static bool has_static_storage(const struct dwarves_local *local)
{
	const struct dwarves_location *location = dwarves_local_location(local, 0);

	return location &&
	       (location->kind == DWARVES_AT_ADDRESS || location->kind == DWARVES_AT_THREAD_OFFSET);
}

/* Of what is declared in the block @scope on @line. */
static enum reach reach_of_block(const struct stop *stop, const struct dwarves_scope *scope, uint64_t line)
{
	if (stop->kind != STOP_LINE || !body_marks_lines(stop->body, stop->instance->function))
		return scope_holds(scope, stop->address) ? REACH_YES : REACH_NO;

	uint64_t last = max_u64(body_last_line(stop->body, scope), line);

	for (const struct dwarves_scope *inner = scope; inner && scope_is_inside(inner, scope);
	     inner = inner->next) {
		if (inner != scope && scope_instance(inner->parent) == stop->instance &&
		    scope_is_instance(inner))
			last = max_u64(last, inner->call_line);
		for (size_t i = 0; scope_instance(inner) == stop->instance && i < inner->local_count; i++)
			last = max_u64(last, inner->locals[i]->line);
	}
	return reach_past(stop, line, last);
}

/* clang 14 lists a static variable directly in its function, whatever its block. */
static bool has_lost_block(const struct stop *stop, const struct dwarves_local *local)
{
	return stop->body->is_from_clang && local->kind == DWARVES_LOCAL_VARIABLE &&
	       has_static_storage(local);
}

static enum reach reach_of(const struct stop *stop, const struct dwarves_scope *scope,
			   const struct dwarves_local *local)
{
	bool is_outermost = scope == stop->instance;

	if (local->kind == DWARVES_LOCAL_PARAMETER)
		return is_outermost ? REACH_YES : REACH_NO;
	if (stop->kind == STOP_ENTRY || stop->kind == STOP_RETURN)
		return is_outermost && has_static_storage(local) ? REACH_YES : REACH_NO;
	if (stop->line && local->line > stop->line)
		return REACH_NO;
	if (stop->kind == STOP_LINE && has_earlier_namesake(scope, local))
		return reach_past(stop, local->line, local->line);

	enum reach reach = is_outermost ? REACH_YES : reach_of_block(stop, scope, local->line);
	/* The line may use a namesake first, and at its start this one has no value yet. */
	bool is_being_declared =
		stop->kind == STOP_LINE && local->line == stop->line && !has_static_storage(local);
	bool may_be_elsewhere =
		(is_outermost && has_lost_block(stop, local)) || is_caught_outside_block(stop, local);

	return reach == REACH_YES && (is_being_declared || may_be_elsewhere) ? REACH_MAYBE : reach;
}

/* Whether an instruction of @scope is on the line of @stop. */
static bool has_instruction_on_line(const struct stop *stop, const struct dwarves_scope *scope)
{
	const struct dwarves_position *position = function_position(stop->instance->function);

	for (size_t i = 0; position && i < stop->body->row_count; i++) {
		const struct dwarves_line *row = stop->body->rows[i];

		if (row->line == stop->line && row->range.start < row->range.end &&
		    scope_holds(scope, row->range.start) && same_source(row->file, position->file))
			return true;
	}
	return false;
}

enum reach declaration_reach(const struct stop *stop, const struct dwarves_declaration *declaration)
{
	bool is_at_edge = stop->kind == STOP_ENTRY || stop->kind == STOP_RETURN;
	bool is_in_some_block = declaration->flags & DWARVES_DECLARED_IN_SOME_BLOCK;

	/* As for a static variable that the function lists. */
	if (is_at_edge && (declaration->flags & DWARVES_DECLARED_IN_FUNCTION)) {
		bool is_own_static = declaration->kind == DWARVES_DECLARES_STATIC &&
				     declaration->line == declaration->first_line;
		bool is_outermost = !declaration->block && !is_in_some_block &&
				    !(declaration->flags & DWARVES_DECLARED_PERHAPS);

		return is_own_static && is_outermost ? REACH_MAYBE : REACH_NO;
	}
	if (stop->line && (declaration->first_line > stop->line ||
			   (declaration->end_line && declaration->end_line <= stop->line)))
		return REACH_NO;
	/* gcc leaves out only the blocks that have no instruction. */
	if (is_in_some_block && !stop->body->is_from_clang && has_instruction_on_line(stop, stop->instance))
		return REACH_NO;
	/* Without a line of its own, the stop may come before its block. */
	if (declaration->block && !declaration->first_line && has_instruction_on_line(stop, stop->instance) &&
	    !has_instruction_on_line(stop, declaration->block))
		return REACH_NO;

	enum reach reach = declaration->block
				   ? reach_of_block(stop, declaration->block, declaration->first_line)
				   : REACH_YES;
	bool is_unsure = is_in_some_block || (declaration->flags & DWARVES_DECLARED_PERHAPS) ||
			 declaration->kind == DWARVES_DECLARES_UNKNOWN ||
			 (!stop->line && declaration->first_line);

	return reach == REACH_YES && is_unsure ? REACH_MAYBE : reach;
}

void visible_locals(struct probe_target *target, const struct stop *stop, const char *name,
		    visible_list *locals)
{
	for (const struct dwarves_scope *scope = stop->instance;
	     scope && scope_is_inside(scope, stop->instance); scope = scope->next) {
		for (size_t i = 0; scope_instance(scope) == stop->instance && i < scope->local_count; i++) {
			const struct dwarves_local *local = scope->locals[i];

			if (local->kind == DWARVES_LOCAL_LABEL || !local->name || !local->type ||
			    (name && strcmp(local->name, name) != 0))
				continue;

			enum reach reach = reach_of(stop, scope, local);
			const struct visible_local visible = { .local = local,
							       .scope = scope,
							       .is_doubtful = reach == REACH_MAYBE };

			target_has_memory(target, reach == REACH_NO || vector_push(locals, visible));
		}
	}
}

bool instance_has_local(const struct dwarves_scope *instance, const char *name)
{
	for (const struct dwarves_scope *scope = instance; scope && scope_is_inside(scope, instance);
	     scope = scope->next)
		for (size_t i = 0; scope_instance(scope) == instance && i < scope->local_count; i++)
			if (scope->locals[i]->kind != DWARVES_LOCAL_LABEL &&
			    strcmp(scope->locals[i]->name ?: "", name) == 0)
				return true;
	return false;
}

/* SIZE_MAX if it has none of that name. @function may be NULL. */
static size_t parameter_index(const struct dwarves_function *function, const char *name)
{
	for (size_t i = 0; function && i < function->parameter_count; i++)
		if (strcmp(function->parameter_names[i] ?: "", name) == 0)
			return i;
	return SIZE_MAX;
}

/* The one that is declared last. One whose reach is in doubt counts only if it hides no other. */
static const char *choose_local(const visible_list *locals, struct visible_local *chosen)
{
	bool is_ambiguous = false;

	*chosen = locals->items[0];
	for (size_t i = 1; i < locals->count; i++) {
		const struct visible_local *other = &locals->items[i];

		if (other->local->line < chosen->local->line)
			continue;
		/* Macros declare many on one line. Those in blocks side by side cannot be told apart. */
		is_ambiguous = other->is_doubtful ||
			       (other->local->line == chosen->local->line &&
				(is_ambiguous || !scope_is_inside(other->scope, chosen->scope)));
		*chosen = *other;
	}
	return is_ambiguous ? "is the name of several variables, and the debug information does not tell "
			      "which is in scope"
			    : NULL;
}

/* After LTO, gcc 12 lists a static variable directly in its function, and only its declaration has the block.
 */
static void drop_misplaced_statics(struct probe_target *target, const struct stop *stop, visible_list *locals)
{
	size_t kept = 0;

	for (size_t i = 0; i < locals->count; i++) {
		const struct dwarves_local *local = locals->items[i].local;
		struct declarations all = has_static_storage(local)
						  ? declarations_of(target, stop->instance, local->name)
						  : (struct declarations){ 0 };
		bool is_in_scope = true;

		for (size_t j = 0; j < all.count; j++)
			is_in_scope &= !all.items[j]->block || all.items[j]->line != local->line ||
				       declaration_reach(stop, all.items[j]) != REACH_NO;
		if (is_in_scope)
			locals->items[kept++] = locals->items[i];
	}
	locals->count = kept;
}

struct own_variable find_own_variable(struct evaluation *evaluation, const char *name)
{
	const struct stop *stop = evaluation->stop;
	struct own_variable own = { .parameter_index = parameter_index(
					    stop->instance ? stop->instance->function : stop->prototype,
					    name) };
	visible_list locals = { 0 };

	visible_locals(evaluation->target, stop, name, &locals);
	drop_misplaced_statics(evaluation->target, stop, &locals);
	own.is_found = locals.count || own.parameter_index != SIZE_MAX;
	own.refusal = locals.count ? choose_local(&locals, &own.visible) : optimized_out;
	own.has_lost_block = locals.count && has_lost_block(stop, own.visible.local);
	vector_free(&locals);
	return own;
}

const char *evaluate_own_variable(struct evaluation *evaluation, const struct own_variable *own,
				  struct object *out)
{
	if (!evaluation->stop->instance)
		return evaluate_prototype_parameter(evaluation, own->parameter_index, out);
	return own->refusal
		       ?: evaluate_local(evaluation, own->visible.local,
					 scope_holds(own->visible.scope, evaluation->stop->address), out);
}
