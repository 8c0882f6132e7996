/* From a line of a source file to the functions that have code there. */
#include "base/cxx_name.h"
#include "probe/subject.h"

/* Whether the subject has the function of @row already. @bodies are those of its instances. */
static bool has_owner(const struct subject *subject, const struct map *bodies, const struct dwarves_line *row)
{
	for (size_t i = subject->instances.count; i--;) {
		const struct dwarves_scope *instance = subject->instances.items[i];
		const struct body *body = map_get(bodies, (uintptr_t)instance);

		if (scope_holds(body->root, row->range.start) &&
		    same_function_source(body_function_of(body, row), instance->function))
			return true;
	}
	return false;
}

static bool has_instance(const struct subject *subject, const struct dwarves_scope *instance)
{
	for (size_t i = 0; i < subject->instances.count; i++) {
		const struct dwarves_scope *other = subject->instances.items[i];

		if (other->copy->place->address == instance->copy->place->address &&
		    other->copy != instance->copy &&
		    same_function_source(other->function, instance->function))
			return true;
	}
	return false;
}

/* Add every instance of the function in whose source @row lies: the others need not have a row on this line.
 */
static void add_owner(struct probe_target *target, const struct dwarves_line *row, struct map *bodies,
		      struct subject *subject)
{
	const struct dwarves_scope *root = root_at(target, row->range.start);
	const struct body *body = root ? body_of(target, root) : NULL;
	const struct dwarves_function *function = body ? body_function_of(body, row) : NULL;

	if (!function)
		return;

	/* What is not inlined anywhere, and is private to a C file, needs no search. */
	const struct dwarves_entity *entity = function->entity;
	bool is_alone = function == root->function && !(entity->flags & DWARVES_INLINED) &&
			same_source(entity->position.file, root->copy->unit_name) && !entity->linkage_name;
	/* The other instances of a template have the line too. */
	struct words stem = cxx_name_stem(words_of(entity->name));
	const char *name = words_length(stem)
				   ? target_format(target, "%.*s", (int)words_length(stem), stem.start)
				   : entity->name;
	struct scopes namesakes =
		is_alone ? (struct scopes){ .items = &root, .count = 1 } : scopes_called(target, name);

	subject->name = subject->name ?: name;
	for (size_t i = 0; i < namesakes.count; i++) {
		const struct dwarves_scope *instance = namesakes.items[i];
		const struct body *holder = same_function_source(instance->function, function) &&
							    !map_get(bodies, (uintptr_t)instance) &&
							    !has_instance(subject, instance)
						    ? body_of(target, instance)
						    : NULL;

		target_has_memory(target, !holder || (map_put(bodies, (uintptr_t)instance, holder) &&
						      vector_push(&subject->instances, instance)));
	}
}

static uint64_t distance_to(uint64_t line, uint64_t first, uint64_t last)
{
	return line < first ? first - line : line - min_u64(line, last);
}

const char *subject_of_lines(struct probe_target *target, const char *file, uint64_t first, uint64_t last,
			     bool with_inlined, struct subject *subject)
{
	const struct dwarves_line *const *rows;
	size_t count = 0, kept = 0;
	uint64_t nearest = UINT64_MAX;
	struct map bodies = { 0 }; /* by instance */

	*subject = (struct subject){ .file = file };
	if (target->no_dwarf)
		return target_format(target, "lines need DWARF: %s", target->no_dwarf);
	if (first == last)
		target_check(target,
			     dwarves_file_line_addresses(target->info.file, file, first, &rows, &count));
	if (!count)
		target_check(target, dwarves_file_line_addresses(target->info.file, file, 0, &rows, &count));
	for (size_t i = 0; i < count; i++)
		if (rows[i]->line)
			nearest = min_u64(nearest, distance_to(rows[i]->line, first, last));
	for (size_t i = 0; i < count; i++)
		if (rows[i]->line && distance_to(rows[i]->line, first, last) == nearest && !target->error &&
		    !has_owner(subject, &bodies, rows[i]))
			add_owner(target, rows[i], &bodies, subject);
	map_free(&bodies);
	for (size_t i = 0; i < subject->instances.count; i++)
		if (with_inlined || !subject->instances.items[i]->parent)
			subject->instances.items[kept++] = subject->instances.items[i];

	bool has_any = subject->instances.count;

	subject->instances.count = kept;
	if (kept)
		return NULL;
	return has_any ? "that code is inlined everywhere"
		       : target_format(target, "%s has no code from %s", target->info.path, file);
}
