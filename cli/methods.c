#include "methods.h"

#include "command.h"
#include "lookup.h"

struct candidate {
	const struct dwarves_function *function;
	const struct candidate *next;
};

/* What a typedef or qualifier wraps; NULL for any other type. */
static const struct dwarves_type *unwrap(const struct dwarves_type *type)
{
	return dwarves_type_strip(type) == type ? NULL : dwarves_type_target(type);
}

static const struct dwarves_type *pointee(const struct dwarves_type *parameter)
{
	const struct dwarves_type *pointer = dwarves_type_strip(parameter);
	enum dwarves_kind kind = dwarves_type_kind(pointer);

	return kind == DWARVES_POINTER || kind == DWARVES_REFERENCE || kind == DWARVES_RVALUE_REFERENCE
		       ? dwarves_type_target(pointer)
		       : NULL;
}

/* All the typedefs of a struct mean one class, which goes by its innermost name. `u32` is not any integer. */
static const struct dwarves_type *proper_name(const struct dwarves_type *class)
{
	enum dwarves_kind kind = dwarves_type_kind(dwarves_type_strip(class));

	if (kind < DWARVES_STRUCT || kind > DWARVES_ENUM)
		return class;
	for (const struct dwarves_type *inner = class; inner; inner = unwrap(inner))
		class = dwarves_type_name(inner) ? inner : class;
	return class;
}

int method_parameter(const struct dwarves_type *prototype, const struct dwarves_type *class)
{
	const struct dwarves_type *parameter;

	class = proper_name(class);
	for (int i = 0; (parameter = dwarves_type_parameter(prototype, i)); i++)
		for (const struct dwarves_type *type = pointee(parameter); type; type = unwrap(type))
			if (types_are_namesakes(type, class))
				return i;
	return -1;
}

/* Within a model, equal names are one pointer. */
static void add_candidate(struct method_index *index, const char *name,
			  const struct dwarves_function *function)
{
	struct candidate candidate = { function, map_get(&index->by_name, (uintptr_t)name) };

	if (!name || (candidate.next && candidate.next->function == function))
		return;

	const struct candidate *kept = arena_copy(&index->arena, &candidate, sizeof(candidate));

	require_memory(kept && map_put(&index->by_name, (uintptr_t)name, kept));
}

void method_index_build(struct method_index *index, const struct dwarves_model *model)
{
	const struct dwarves_function *function;
	const struct dwarves_type *parameter;

	*index = (struct method_index){ 0 };
	for (size_t i = 0; (function = dwarves_model_function(model, i)); i++)
		for (size_t j = 0; (parameter = dwarves_type_parameter(function->entity->type, j)); j++)
			for (const struct dwarves_type *type = pointee(parameter); type; type = unwrap(type))
				add_candidate(index, dwarves_type_name(type), function);
}

size_t method_count(const struct method_index *index, const struct dwarves_type *class)
{
	size_t count = 0;

	for (const struct candidate *each =
		     map_get(&index->by_name, (uintptr_t)dwarves_type_name(proper_name(class)));
	     each; each = each->next)
		count += method_parameter(each->function->entity->type, class) >= 0;
	return count;
}

void method_index_free(struct method_index *index)
{
	map_free(&index->by_name);
	arena_free(&index->arena);
}
