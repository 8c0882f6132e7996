/* Loading the files, and finding the struct to trace. */
#include <string.h>

#include "base/cxx_name.h"
#include "dwarves_types.h"
#include "methods/planner.h"

#define PARTS (DWARVES_LOAD_UNITS | DWARVES_LOAD_FUNCTIONS | DWARVES_LOAD_LOCATIONS | DWARVES_LOAD_SYMBOLS)

/* The context of the loader's callbacks. */
struct loading {
	const struct probe_request *request;
	const char *wanted_name;
};

static bool is_transparent(const struct dwarves_type *type)
{
	return dwarves_type_strip(type) != type;
}

static bool is_pointer_or_reference(const struct dwarves_type *type)
{
	enum dwarves_kind kind = dwarves_type_kind(type);

	return kind == DWARVES_POINTER || kind == DWARVES_REFERENCE || kind == DWARVES_RVALUE_REFERENCE;
}

static bool may_point_to_class(const struct dwarves_type *type, const char *wanted_name)
{
	type = dwarves_type_strip(type);
	if (!is_pointer_or_reference(type))
		return false;
	do {
		type = dwarves_type_target(type);

		const char *name = dwarves_type_name(type);

		if (name && *name == *wanted_name && cxx_name_reads_as(words_of(name), words_of(wanted_name)))
			return true;
	} while (is_transparent(type));
	return false;
}

static bool keep_function(void *context, const char *name __attribute__((unused)),
			  const struct dwarves_type *prototype)
{
	const struct loading *loading = context;

	for (size_t i = 0; dwarves_type_parameter(prototype, i); i++)
		if (may_point_to_class(dwarves_type_parameter(prototype, i), loading->wanted_name))
			return true;
	return false;
}

static void pass_on_progress(void *context, double done)
{
	const struct probe_request *request = ((const struct loading *)context)->request;

	request->progress(request->context, done);
}

static bool have_same_members(const struct dwarves_type *one, const struct dwarves_type *other)
{
	for (size_t i = 0;; i++) {
		const struct dwarves_member *a = dwarves_type_member(one, i),
					    *b = dwarves_type_member(other, i);

		if (!a || !b)
			return a == b;
		if (a->bit_offset != b->bit_offset || a->bit_size != b->bit_size ||
		    strcmp(a->name ?: "", b->name ?: "") != 0)
			return false;
	}
}

/*
 * The files of a program see one struct in slightly different ways, and still pass it to each other: in
 * glibc, what the `_lock` of a FILE points to is void in some compile units.
 */
static bool is_same_class(const struct probe_plan *plan, const struct dwarves_type *one,
			  const struct dwarves_type *other)
{
	if (one == other || !one || !other || plan->source != FROM_PROGRAMS)
		return one == other;
	return dwarves_type_name(one) && dwarves_type_name(other) &&
	       strcmp(dwarves_type_name(one), dwarves_type_name(other)) == 0 &&
	       dwarves_type_scope(one) == dwarves_type_scope(other) &&
	       dwarves_type_size(one) == dwarves_type_size(other) && have_same_members(one, other);
}

bool class_is_target(const struct probe_plan *plan, const struct dwarves_type *type, size_t unit)
{
	type = dwarves_type_strip(type);
	if (!is_pointer_or_reference(type))
		return false;
	type = dwarves_type_strip(dwarves_type_target(type));

	const struct dwarves_type *definition = dwarves_type_definition_in(type, unit);

	/* A unit that only declares it may mean any of the definitions, which must then agree. */
	if (!definition && plan->source == FROM_PROGRAMS) {
		while ((definition = dwarves_type_next_definition(type, definition)))
			if (!is_same_class(plan, definition, plan->class))
				return false;
		return dwarves_type_next_definition(type, NULL);
	}
	return is_same_class(plan, definition, plan->class);
}

static size_t count_methods(const struct probe_plan *plan)
{
	const struct dwarves_function *function;
	size_t count = 0;

	for (size_t i = 0; (function = dwarves_model_function(plan->model, i)); i++)
		for (size_t j = 0; j < function->parameter_count; j++)
			count += class_is_target(plan, dwarves_type_parameter(function->entity->type, j),
						 function->entity->unit);
	return count;
}

/* Of several structs with one name, the one that most functions take. Stores their number in *@candidates. */
static struct dwarves_error *choose_class(struct probe_plan *plan, const char *name, size_t *candidates)
{
	const struct dwarves_type *best = NULL;
	struct map seen = { 0 };
	size_t most = 0;
	bool has_memory = true;

	if (!dwarves_model_find(plan->model, name, NULL))
		return error_with_code(DWARVES_ERROR_NOT_FOUND, "type '%s' not found", name);
	for (const struct dwarves_type *type = NULL;
	     has_memory && (type = dwarves_model_find(plan->model, name, type));) {
		plan->class = dwarves_type_definition(dwarves_type_strip(type), NULL);
		if (!plan->class || !dwarves_type_summary(plan->class) ||
		    map_get(&seen, (uintptr_t)plan->class) || is_same_class(plan, plan->class, best))
			continue;

		size_t count = count_methods(plan);

		if (!best || count > most) {
			best = plan->class;
			most = count;
		}
		has_memory = map_put(&seen, (uintptr_t)plan->class, plan->class);
	}
	plan->class = best;
	*candidates = seen.count;
	map_free(&seen);
	if (!has_memory)
		return error_no_memory();
	return best ? NULL : error_new("'%s' is not a struct or union that these files define", plan->name);
}

/* Only the functions that take a pointer to something called @wanted_name are loaded. */
static struct dwarves_error *load(struct probe_plan *plan, const struct probe_request *request,
				  const char *wanted_name, size_t *candidates)
{
	static const unsigned parts[] = {
		[FROM_KERNEL_DWARF] = PARTS,
		[FROM_KERNEL_BTF] = DWARVES_LOAD_UNITS | DWARVES_LOAD_FUNCTIONS,
		[FROM_PROGRAMS] = PARTS | DWARVES_LOAD_DECLARATIONS | DWARVES_LOAD_BODIES,
	};
	struct loading loading = { .request = request, .wanted_name = wanted_name };
	const struct dwarves_load_opts opts = {
		.size = sizeof(opts),
		.parts = parts[request->source],
		.formats = request->source == FROM_KERNEL_BTF ? DWARVES_BTF_ONLY : DWARVES_DWARF_ONLY,
		.keep_function = keep_function,
		.progress = request->progress ? pass_on_progress : NULL,
		.context = &loading,
	};

	dwarves_model_free(plan->model);
	plan->model = NULL;

	struct dwarves_error *error =
		dwarves_model_load(request->paths, request->path_count, &opts, &plan->model);
	const struct dwarves_error *problem = error ? NULL : dwarves_model_error(plan->model, 0);

	/* A plan for part of a kernel would pass for the whole. */
	if (problem)
		return error_with_code(dwarves_error_code(problem), "%s", dwarves_error_message(problem));
	return error ?: choose_class(plan, request->class_name, candidates);
}

struct dwarves_error *class_load(struct probe_plan *plan, const struct probe_request *request)
{
	static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
	const char *given = request->class_name, *space = strrchr(given, ' ');
	size_t candidates = 0;
	struct words name = words_of(given);
	bool is_program = plan->source == FROM_PROGRAMS;

	cxx_name_take_keyword(&name);
	plan->name = space && !is_program ? space + 1 : name.start;
	if (!*plan->name || (!is_program && plan->name[strspn(plan->name, letters)]))
		return error_with_code(DWARVES_ERROR_BAD_ARGUMENT, "'%s' is not the name of a struct", given);

	const char *bare_name = cxx_name_last_part(words_of(plan->name)).start;
	struct dwarves_error *error = load(plan, request, bare_name, &candidates);
	const char *tag = error ? NULL : dwarves_type_name(plan->class);

	/* The user named a typedef, and functions that go by the struct's own name were passed over. */
	if (tag && !cxx_name_reads_as(words_of(tag), words_of(bare_name))) {
		tag = path_format(&plan->arena, "%s", tag);
		error = tag ? load(plan, request, tag, &candidates) : error_no_memory();
	}
	if (!error && candidates > 1 &&
	    !plan_add_remark(
		    plan,
		    "%zu different types are called %s: tracing the one of %s, which most functions take",
		    candidates, plan->name, dwarves_type_position(plan->class)->unit))
		return error_no_memory();
	return error;
}
