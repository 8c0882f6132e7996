/* Which copies of which functions get a probe, and what each is called in the log. */
#include <fnmatch.h>
#include <string.h>

#include "methods/patterns.h"
#include "methods/planner.h"

struct choice {
	struct probe_plan *plan;
	struct pattern_selection selection;
	const name_list *blacklist;
};

static bool method_matches(const char *pattern, void *subject)
{
	const struct probe_method *method = subject;

	return fnmatch(pattern, method->symbol, 0) == 0 ||
	       fnmatch(pattern, method->function->entity->name, 0) == 0;
}

static bool is_blacklisted(const name_list *blacklist, const char *unit)
{
	for (size_t i = 0; i < blacklist->count; i++)
		if (tail_matches(blacklist->items[i], unit, '/'))
			return true;
	return false;
}

/* Whoever writes "net/ipv6" for "net/ipv6/" and a star believes that those units are safe from probes. */
static bool remark_on_idle_line(struct probe_plan *plan, const char *line)
{
	const struct dwarves_unit *unit;

	for (size_t i = 0; (unit = dwarves_model_unit(plan->model, i)); i++)
		if (tail_matches(line, unit->name, '/'))
			return true;
	return plan_add_remark(plan,
			       "the blacklist's line '%s' matches no compile unit: write it like "
			       "net/ipv6/* or net/ipv6/route.c",
			       line);
}

/* Of several pointers to the class, the first that can be found is the object. */
static const char *find_pointer(const struct probe_plan *plan, struct probe_method *method)
{
	const struct dwarves_type *prototype = method->function->entity->type, *type;
	const char *reason = "takes another type of the same name";

	for (; (type = dwarves_type_parameter(prototype, method->parameter)); method->parameter++)
		if (class_is_target(plan, type, method->copy->unit) && !(reason = argument_locate(method)))
			break;
	return reason;
}

static const char *plan_probe(const struct choice *choice, struct probe_method *method, bool is_selected)
{
	const struct dwarves_copy *copy = method->copy;
	const char *reason = safety_objection(method);

	if (reason)
		return reason;
	if (!copy)
		return "has no code of its own, being always inlined, or unused";
	if (!is_selected)
		return "not among the chosen functions";
	if (is_blacklisted(choice->blacklist, copy->unit_name))
		return "its compile unit is blacklisted";
	if (method->image && copy->place->section)
		method->anchor = map_get(&method->image->anchors, (uintptr_t)copy->place->section);
	if (!copy->symbol || !method->anchor || method->anchor->place->offset > copy->place->offset)
		return "no symbol leads to it";
	return find_pointer(choice->plan, method);
}

/* A clone may have been relieved of returning anything, and a struct does not come back in one register. */
static unsigned result_bits(const struct probe_method *method)
{
	const struct dwarves_type *type = dwarves_type_target(method->function->entity->type);
	bool is_changed = method->copy->flags & (DWARVES_COPY_CLONE | DWARVES_COPY_PART);

	return !is_changed && is_word(type) ? 8 * dwarves_type_size(type) : 0;
}

static bool add_method(struct choice *choice, const struct dwarves_function *function,
		       const struct dwarves_copy *copy)
{
	struct probe_plan *plan = choice->plan;
	struct probe_method method = { .function = function,
				       .copy = copy,
				       .symbol = copy && copy->symbol ? copy->symbol : function->entity->name,
				       .image = copy ? image_of(plan, copy->place) : NULL };

	method.reason = plan_probe(choice, &method,
				   pattern_selection_has(&choice->selection, method_matches, &method));
	if (method.reason || !method.image)
		return vector_push(&plan->skipped, method);
	method.image->is_probed = true;
	method.result_bits = result_bits(&method);
	return vector_push(&plan->probed, method);
}

static bool takes_class(const struct probe_plan *plan, const struct dwarves_function *function)
{
	const struct dwarves_type *type;

	for (size_t i = 0; (type = dwarves_type_parameter(function->entity->type, i)); i++)
		if (class_is_target(plan, type, function->entity->unit))
			return true;
	return false;
}

static const char *unit_of(const struct probe_method *method)
{
	return path_base(method->copy ? method->copy->unit_name : method->function->entity->position.unit);
}

static int compare_methods(const void *one, const void *other)
{
	const struct probe_method *a = one, *b = other;
	int order = strcmp(a->symbol, b->symbol);

	if (!order)
		order = strcmp(unit_of(a), unit_of(b));
	if (!order && a->copy && b->copy)
		order = COMPARE(a->image, b->image)
				?: COMPARE(a->copy->place->address, b->copy->place->address);
	return order ? order : COMPARE(!a->copy, !b->copy);
}

/* Namesakes become dst_output@ip_output.c; if even their units are namesakes, dst_output@output.c~2. */
static bool label_methods(struct arena *arena, probe_methods *methods)
{
	unsigned repeats = 0;

	vector_sort(methods, compare_methods);
	for (size_t i = 0; i < methods->count; i++) {
		struct probe_method *method = &methods->items[i];
		bool follows = i && strcmp(method[-1].symbol, method->symbol) == 0;
		bool leads = i + 1 < methods->count && strcmp(method[1].symbol, method->symbol) == 0;

		repeats = follows && strcmp(unit_of(method - 1), unit_of(method)) == 0 ? repeats + 1 : 0;
		if (repeats)
			method->label =
				path_format(arena, "%s@%s~%u", method->symbol, unit_of(method), repeats + 1);
		else if (follows || leads)
			method->label = path_format(arena, "%s@%s", method->symbol, unit_of(method));
		else
			method->label = method->symbol;
		if (!method->label)
			return false;
	}
	return true;
}

/* One without code is added once, to be listed as skipped. */
static bool add_copies(struct choice *choice, const struct dwarves_function *function)
{
	for (size_t i = 0; !i || dwarves_function_copy(function, i); i++)
		if (!add_method(choice, function, dwarves_function_copy(function, i)))
			return false;
	return true;
}

struct dwarves_error *probe_plan_choose_methods(struct probe_plan *plan, const name_list *patterns,
						const name_list *blacklist)
{
	struct choice choice = { .plan = plan, .blacklist = blacklist };
	const struct dwarves_function *function;
	bool has_memory = pattern_selection_start(&choice.selection, patterns);

	for (size_t i = 0; has_memory && i < blacklist->count; i++)
		has_memory = remark_on_idle_line(plan, blacklist->items[i]);
	for (size_t i = 0; has_memory && (function = dwarves_model_function(plan->model, i)); i++)
		if (function->entity->name && takes_class(plan, function))
			has_memory = add_copies(&choice, function);
	has_memory = has_memory && label_methods(&plan->arena, &plan->probed) &&
		     label_methods(&plan->arena, &plan->skipped);
	return pattern_selection_end(&choice.selection, has_memory ? NULL : error_no_memory(), "function",
				     plan->name);
}
