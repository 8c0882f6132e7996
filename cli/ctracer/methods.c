/* Which copies of which functions get a probe, and what each is called in the log. */
#include <fnmatch.h>

#include "command.h"
#include "tracer.h"

static bool method_matches(const char *pattern, const void *subject)
{
	const struct method *method = subject;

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
static void remark_on_idle_lines(const struct tracer *tracer)
{
	const name_list *blacklist = &tracer->options.blacklist;

	for (size_t i = 0; i < blacklist->count; i++) {
		const struct dwarves_unit *unit;

		for (size_t j = 0; (unit = dwarves_model_unit(tracer->model, j)); j++)
			if (tail_matches(blacklist->items[i], unit->name, '/'))
				break;
		if (!unit)
			remark("the blacklist's line '%s' matches no compile unit: write it like "
			       "net/ipv6/* or net/ipv6/route.c",
			       blacklist->items[i]);
	}
}

/* Of several pointers to the class, the first that can be found is the object. */
static const char *find_pointer(const struct tracer *tracer, struct method *method)
{
	const struct dwarves_type *prototype = method->function->entity->type, *type;
	const char *reason = "takes another type of the same name";

	for (; (type = dwarves_type_parameter(prototype, method->parameter)); method->parameter++)
		if (class_is_target(tracer, type, method->copy->unit) && !(reason = argument_locate(method)))
			break;
	return reason;
}

static const char *plan_probe(struct tracer *tracer, struct method *method, bool is_selected)
{
	const struct dwarves_copy *copy = method->copy;
	const char *reason = safety_objection(method);

	if (reason)
		return reason;
	if (!copy)
		return "has no code of its own, being always inlined, or unused";
	if (!is_selected)
		return "not among the chosen functions";
	if (is_blacklisted(&tracer->options.blacklist, copy->unit_name))
		return "its compile unit is blacklisted";
	if (method->image && copy->place->section)
		method->anchor = map_get(&method->image->anchors, (uintptr_t)copy->place->section);
	if (!copy->symbol || !method->anchor || method->anchor->place->offset > copy->place->offset)
		return "no symbol leads to it";
	return find_pointer(tracer, method);
}

static void add_method(struct tracer *tracer, struct selection *selection,
		       const struct dwarves_function *function, const struct dwarves_copy *copy)
{
	struct method method = { .function = function,
				 .copy = copy,
				 .symbol = copy && copy->symbol ? copy->symbol : function->entity->name,
				 .image = copy ? image_of(tracer, copy->place) : NULL };

	method.reason = plan_probe(tracer, &method, selection_has(selection, method_matches, &method));
	if (!method.reason && method.image)
		method.image->is_probed = true;
	require_memory(vector_push(method.reason ? &tracer->skipped : &tracer->probed, method));
}

static bool takes_class(const struct tracer *tracer, const struct dwarves_function *function)
{
	const struct dwarves_type *type;

	for (size_t i = 0; (type = dwarves_type_parameter(function->entity->type, i)); i++)
		if (class_is_target(tracer, type, function->entity->unit))
			return true;
	return false;
}

static const char *unit_of(const struct method *method)
{
	return basename(method->copy ? method->copy->unit_name : method->function->entity->position.unit);
}

static int compare_methods(const void *one, const void *other)
{
	const struct method *a = one, *b = other;
	int order = strcmp(a->symbol, b->symbol);

	if (!order)
		order = strcmp(unit_of(a), unit_of(b));
	if (!order && a->copy && b->copy)
		order = a->image != b->image ? COMPARE(a->image, b->image)
					     : COMPARE(a->copy->place->address, b->copy->place->address);
	return order ? order : COMPARE(!a->copy, !b->copy);
}

/* Namesakes become dst_output@ip_output.c; if even their units are namesakes, dst_output@output.c~2. */
static void label_methods(method_vector *methods)
{
	unsigned repeats = 0;

	vector_sort(methods, compare_methods);
	for (size_t i = 0; i < methods->count; i++) {
		struct method *method = &methods->items[i];
		bool follows = i && strcmp(method[-1].symbol, method->symbol) == 0;
		bool leads = i + 1 < methods->count && strcmp(method[1].symbol, method->symbol) == 0;

		repeats = follows && strcmp(unit_of(method - 1), unit_of(method)) == 0 ? repeats + 1 : 0;
		if (repeats)
			method->label = text_format("%s@%s~%u", method->symbol, unit_of(method), repeats + 1);
		else if (follows || leads)
			method->label = text_format("%s@%s", method->symbol, unit_of(method));
		else
			method->label = text_format("%s", method->symbol);
	}
}

void methods_choose(struct tracer *tracer)
{
	const struct dwarves_function *function;
	struct selection selection;

	remark_on_idle_lines(tracer);
	selection_start(&selection, &tracer->options.functions);
	for (size_t i = 0; (function = dwarves_model_function(tracer->model, i)); i++) {
		if (!function->entity->name || !takes_class(tracer, function))
			continue;
		for (size_t j = 0; !j || dwarves_function_copy(function, j); j++)
			add_method(tracer, &selection, function, dwarves_function_copy(function, j));
	}
	selection_end(&selection, tracer, "function");
	label_methods(&tracer->probed);
	label_methods(&tracer->skipped);
}
