/*
 * What clang 14 leaves out of a C++ function's scopes, and only the source can tell
 * (test_names_mean_what_they_do_in_the_source).
 */
#include <ctype.h>

#include "probe/object.h"
#include "probe/source.h"

enum {
	LONGEST_BINDING_LINES = 16
};

/* Without lines if it was not found, or may have changed since the build. */
static struct source_text source_of(const struct stop *stop)
{
	struct probe_target *target = stop->body->target;
	const struct dwarves_position *position = function_position(stop->instance->function);
	struct source_text *source = position ? map_get(&target->sources, (uintptr_t)position->file) : NULL;

	if (position && !source && (source = target_alloc(target, 1, sizeof(*source)))) {
		*source = source_read(target, position->file);
		target_has_memory(target, map_put(&target->sources, (uintptr_t)position->file, source));
	}
	return source && !source->is_newer ? *source : (struct source_text){ 0 };
}

static bool is_in_word(char character)
{
	return isalnum((unsigned char)character) || character == '_';
}

/* Where @word first stands alone in @text, or NULL. */
static const char *find_word(const char *text, const char *word)
{
	for (const char *at = text; *word && (at = strstr(at, word)); at++)
		if ((at == text || !is_in_word(at[-1])) && !is_in_word(at[strlen(word)]))
			return at;
	return NULL;
}

bool is_caught_outside_block(const struct stop *stop, const struct dwarves_local *local)
{
	if (!stop->body->is_from_clang || !target_section(stop->body->target, ".gcc_except_table"))
		return false;

	struct source_text source = source_of(stop);
	const char *clause = local->line && local->line <= source.count
				     ? find_word(source.lines[local->line - 1], "catch")
				     : NULL;

	return clause && find_word(clause, local->name);
}

/* Whether the list in brackets that starts on @line has @name; also if that is not known. */
static bool may_bind(const struct stop *stop, uint64_t line, const char *name)
{
	struct source_text source = source_of(stop);
	bool is_open = false;

	for (uint64_t at = line; at && at <= source.count && at - line < LONGEST_BINDING_LINES; at++) {
		const char *text = is_open ? source.lines[at - 1] : strchr(source.lines[at - 1], '[');

		if (!text)
			break;

		const char *found = find_word(text, name), *end = strchr(text, ']');

		if (found || end)
			return found && (!end || found < end);
		is_open = true;
	}
	return true;
}

/* Later versions of clang list the names too. An anonymous union has no name either, but its members do. */
static bool is_nameless_binding(const struct dwarves_scope *scope, const struct dwarves_local *local)
{
	if (local->kind != DWARVES_LOCAL_VARIABLE || local->name || !local->type || !local->line ||
	    dwarves_type_kind(dwarves_type_strip(local->type)) == DWARVES_UNION)
		return false;
	for (size_t i = 0; i < scope->local_count; i++)
		if (scope->locals[i]->kind == DWARVES_LOCAL_VARIABLE && scope->locals[i]->name &&
		    scope->locals[i]->line == local->line && strncmp(scope->locals[i]->name, "__", 2) != 0)
			return false;
	return true;
}

uint64_t line_of_hiding_binding(const struct stop *stop, const char *name, const struct visible_local *hidden)
{
	if (!stop->instance || !stop->body->is_from_clang || stop_is_call(stop) || strstr(name, "::"))
		return 0;
	for (const struct dwarves_scope *scope = stop->instance;
	     scope && scope_is_inside(scope, stop->instance); scope = scope->next) {
		if (scope_instance(scope) != stop->instance || !scope_holds(scope, stop->address) ||
		    (hidden->local && scope_is_inside(hidden->scope, scope)))
			continue;
		for (size_t i = 0; i < scope->local_count; i++) {
			const struct dwarves_local *local = scope->locals[i];

			if (is_nameless_binding(scope, local) && (!stop->line || local->line <= stop->line) &&
			    may_bind(stop, local->line, name))
				return local->line;
		}
	}
	return 0;
}
