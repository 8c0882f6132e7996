/*
 * What a name means at a stop.
 *
 * Scopes are ranges of instructions, and a marker may lie outside those of its own block, since it has no
 * instruction. So with markers the lines decide: a block reaches at least to the last line that has code in
 * it, and at most to the next statement that is indented less.
 */
#include "probe/object.h"

enum reach {
	REACH_NO,
	REACH_MAYBE,
	REACH_YES,
};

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
	if (is_outermost)
		return REACH_YES;
	if (stop->kind != STOP_LINE || !stop->body->has_markers)
		return scope_holds(scope, stop->address) ? REACH_YES : REACH_NO;

	uint64_t last = max_u64(body_last_line(stop->body, scope), local->line);

	for (const struct dwarves_scope *inner = scope; inner && scope_is_inside(inner, scope);
	     inner = inner->next) {
		if (inner != scope && scope_instance(inner->parent) == stop->instance &&
		    scope_is_instance(inner))
			last = max_u64(last, inner->call_line);
		for (size_t i = 0; scope_instance(inner) == stop->instance && i < inner->local_count; i++)
			last = max_u64(last, inner->locals[i]->line);
	}
	return reach_past(stop, local->line, last);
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

static bool has_local(const struct dwarves_scope *instance, const char *name)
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

/* Sets *@is_found if the name is that of a parameter, or of a variable in scope. */
static const char *evaluate_own(struct evaluation *evaluation, const char *name, bool *is_found,
				struct object *out)
{
	const struct stop *stop = evaluation->stop;
	size_t index = parameter_index(stop->instance ? stop->instance->function : stop->prototype, name);
	visible_list locals = { 0 };
	struct visible_local chosen = { 0 };

	visible_locals(evaluation->target, stop, name, &locals);
	*is_found = locals.count || index != SIZE_MAX;

	const char *refusal = locals.count ? choose_local(&locals, &chosen) : optimized_out;

	vector_free(&locals);
	if (*is_found && !stop->instance)
		return evaluate_prototype_parameter(evaluation, index, out);
	if (refusal)
		return refusal;
	if (chosen.is_doubtful && stop_sees_global(evaluation, name))
		return "is the name of a local and of a global variable, and the debug information does not "
		       "tell which is in scope";
	return evaluate_local(evaluation, chosen.local, scope_holds(chosen.scope, stop->address), out);
}

/* In a method, a member hides any global of its name. */
static const char *evaluate_own_member(struct evaluation *evaluation, const char *name, bool *is_found,
				       struct object *out)
{
	const struct dwarves_function *function =
		evaluation->stop->instance ? evaluation->stop->instance->function : NULL;
	size_t index = parameter_index(function, "this");
	bool has_this;

	if (index == SIZE_MAX)
		return NULL;

	const char *refusal = evaluate_own(evaluation, "this", &has_this, out);

	if (refusal)
		*out = object_in_word(dwarves_type_parameter(function->entity->type, index),
				      term_leaf(&evaluation->target->arena, FETCH_CONSTANT, 0));

	const char *member_refusal = object_member(evaluation, out, name, false, is_found);

	return refusal ? target_format(evaluation->target, "is a member of 'this', which %s", refusal)
		       : member_refusal;
}

/*
 * Whether something that we do not see could hide a global at @stop. In C++ that is a `using`, a constant
 * member or a lambda's parameter. clang lists a local that came to nothing only in the origin of an inlined
 * function.
 */
static bool may_hide_globals(const struct stop *stop)
{
	if (!stop->instance || !stop->body)
		return false;

	const struct dwarves_function *function = stop->instance->function;
	const char *suffix = strrchr(stop->body->root->copy->unit_name ?: "", '.');
	bool is_inlined = !function || function->entity->flags & DWARVES_INLINED;

	return !suffix || strcmp(suffix, ".c") != 0 || (is_inlined && !stop->body->has_markers);
}

/* Whether some function of the stop's unit declares an enumerator called @name. */
static bool has_local_enumerator(struct probe_target *target, const struct stop *stop, const char *name)
{
	const struct dwarves_model *unit = stop->instance && stop->body ? unit_of_stop(target, stop) : NULL;
	const struct dwarves_enumerator *each;
	const struct dwarves_type *type;

	for (size_t i = 0; unit && (type = dwarves_model_type(unit, i)); i++)
		for (size_t j = 0; dwarves_type_flags(type) & DWARVES_TYPE_LOCAL &&
				   (each = dwarves_type_enumerator(type, j));
		     j++)
			if (strcmp(each->name ?: "", name) == 0)
				return true;
	return false;
}

const char *evaluate_name(struct evaluation *evaluation, const char *name, const char *source,
			  struct object *out)
{
	struct probe_target *target = evaluation->target;
	const struct stop *stop = evaluation->stop;
	const char *refusal = NULL;
	bool is_found = false;

	if (stop->body && !stop->instance && !source)
		return "belongs to one of several inlined calls, and the debug information does not tell "
		       "which";
	if (!source)
		refusal = evaluate_own(evaluation, name, &is_found, out);
	if (!source && !is_found)
		refusal = evaluate_own_member(evaluation, name, &is_found, out);
	/* Code without DWARF may have a parameter of that name. */
	if (!is_found && (stop->instance || stop->kind == STOP_MARKER || source)) {
		refusal = evaluate_global(evaluation, name, source, &is_found, out);
		if (is_found && !source && !strstr(name, "::") &&
		    (may_hide_globals(stop) || has_local_enumerator(target, stop, name)))
			return target_format(target,
					     "is the name of a global, but something else may hide it there: "
					     "for the global, give its scope, as in ::%s",
					     name);
	}
	if (is_found)
		return refusal;
	if (stop->prototype)
		return target_format(target, "is no parameter of %s, and other variables need DWARF",
				     stop->symbol);
	if (!stop->instance && stop->kind != STOP_MARKER)
		return target_format(target, "needs debug information, which %s lacks%s%s",
				     stop->symbol ?: "that code", target->no_dwarf ? ": " : "",
				     target->no_dwarf ?: "");
	return stop->instance && has_local(stop->instance, name) ? "is not in scope"
								 : "names no variable there";
}
