/* Which copies of which functions get a probe, and what each is called in the log. */
#include <dwarf.h>
#include <elf.h>
#include <fnmatch.h>
#include <string.h>

#include "dwarves_types.h"
#include "methods/kallsyms.h"
#include "methods/patterns.h"
#include "methods/planner.h"

/* Another public name for a function of a program, as fputs is for glibc's _IO_fputs. */
struct alias {
	const char *name;
	const struct alias *next;
};

struct choice {
	struct probe_plan *plan;
	struct pattern_selection selection;
	const name_list *blacklist;
	/* In programs, by place_key(). */
	struct map taken;     /* the places that have a probe */
	struct map described; /* those of the methods that have debug information of their own */
	struct map aliases;
};

struct candidate {
	const struct method *method;
	const struct alias *aliases;
};

static uint64_t place_key(const struct probe_plan *plan, const struct probe_image *image,
			  const struct dwarves_place *place)
{
	return place->address ^ (uint64_t)(image - plan->images.items) << 48;
}

/* Mangled names are left out: they spell the parameters too, which a pattern is not meant to match. */
static bool add_aliases(struct choice *choice, const struct probe_image *image)
{
	struct arena *arena = &choice->plan->arena;

	for (size_t i = 0; i < image->symbols.count; i++) {
		const struct dwarves_symbol *symbol = image->symbols.items[i];
		bool is_alias =
			symbol->status == DWARVES_SYMBOL_ALIAS || symbol->status == DWARVES_SYMBOL_DECLARED;

		if (!is_alias || symbol->type != STT_FUNC || symbol->binding == STB_LOCAL ||
		    strncmp(symbol->name, "_Z", 2) == 0)
			continue;

		uint64_t key = place_key(choice->plan, image, symbol->place);
		struct alias alias = { .name = path_format(arena, "%.*s", (int)strcspn(symbol->name, "@"),
							   symbol->name),
				       .next = map_get(&choice->aliases, key) };
		const struct alias *kept = alias.name ? arena_copy(arena, &alias, sizeof(alias)) : NULL;

		if (!kept || !map_put(&choice->aliases, key, kept))
			return false;
	}
	return true;
}

static bool method_matches(const char *pattern, void *subject)
{
	const struct candidate *candidate = subject;
	const struct method *method = candidate->method;

	for (const struct alias *alias = candidate->aliases; alias; alias = alias->next)
		if (fnmatch(pattern, alias->name, 0) == 0)
			return true;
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
static const char *find_pointer(const struct probe_plan *plan, struct method *method)
{
	const struct dwarves_type *prototype = method->function->entity->type, *type;
	const char *reason = "takes another type of the same name";
	const char *(*locate)(struct method *) = method->copy ? argument_locate : argument_deduce;
	size_t unit = method->copy ? method->copy->unit : method->function->entity->unit;

	for (; (type = dwarves_type_parameter(prototype, method->parameter)); method->parameter++)
		if (class_is_target(plan, type, unit) && !(reason = locate(method)))
			break;
	return reason;
}

/* BTF has one prototype for a name, and it describes only the copy that the compiler has not renamed. */
static const char *find_running_symbol(const struct probe_plan *plan, const struct method *method)
{
	const char *name = method->function->entity->name;
	size_t count;

	if (strcmp(method->symbol, name) != 0)
		return "a clone, whose parameters only DWARF tells";
	if (!method->image || !kallsyms_find(plan->kallsyms, method->image->module, name, &count))
		return "the running kernel has no symbol of that name";
	return count > 1 ? "several functions have this name, and only DWARF tells them apart" : NULL;
}

static const char *find_anchor(struct method *method)
{
	const struct dwarves_place *place = method->copy->place;

	if (method->image && place->section)
		method->anchor = map_get(&method->image->anchors, (uintptr_t)place->section);
	if (!method->copy->symbol || !method->anchor || method->anchor->place->offset > place->offset)
		return "no symbol leads to it";
	return NULL;
}

static const char *find_code(const struct choice *choice, struct method *method)
{
	if (choice->plan->source == FROM_KERNEL_BTF)
		return find_running_symbol(choice->plan, method);
	if (choice->plan->source == FROM_KERNEL_DWARF)
		return find_anchor(method);
	if (!method->image)
		return "its code is in no file that is traced";
	if (map_get(&choice->taken, place_key(choice->plan, method->image, method->copy->place)))
		return "shares its code with another method, under whose name its calls are logged";
	return NULL;
}

static const char *plan_probe(const struct choice *choice, struct method *method)
{
	const struct dwarves_copy *copy = method->copy;
	const char *reason = safety_objection(choice->plan, method);

	if (reason)
		return reason;
	if (!copy && (method->function->entity->flags & DWARVES_UNDEFINED))
		return "is defined in another file";
	if (!copy && choice->plan->source != FROM_KERNEL_BTF)
		return "has no code of its own, being always inlined, or unused";
	if (!method->is_chosen)
		return "not among the chosen functions";
	if (copy && is_blacklisted(choice->blacklist, copy->unit_name))
		return "its compile unit is blacklisted";
	return find_code(choice, method) ?: find_pointer(choice->plan, method);
}

/* A clone may have been relieved of returning anything, and a struct does not come back in one register. */
static unsigned result_bits(const struct probe_plan *plan, const struct method *method)
{
	const struct dwarves_type *type = dwarves_type_target(method->function->entity->type);
	unsigned changes = DWARVES_COPY_CLONE | DWARVES_COPY_PART;
	unsigned encoding = dwarves_type_encoding(dwarves_type_strip(type));

	if (plan->source == FROM_PROGRAMS)
		changes |= DWARVES_COPY_NOCALL;

	bool is_changed = method->copy && (method->copy->flags & changes);
	bool is_float = encoding == DW_ATE_float || encoding == DW_ATE_complex_float ||
			encoding == DW_ATE_decimal_float;

	return !is_changed && !is_float && is_word(type) ? 8 * dwarves_type_size(type) : 0;
}

static bool add_method(struct choice *choice, struct method method)
{
	struct probe_plan *plan = choice->plan;
	struct candidate candidate = { .method = &method };
	bool has_place = plan->source == FROM_PROGRAMS && method.copy && method.image;
	uint64_t place = has_place ? place_key(plan, method.image, method.copy->place) : 0;

	if (!method.symbol)
		return false;
	if (has_place) {
		bool is_declared = method.function->entity->flags & DWARVES_FROM_DECLARATION;

		/* Then it is an alias, and no method of its own. */
		if (is_declared && map_get(&choice->described, place))
			return true;
		if (!is_declared && !map_put(&choice->described, place, method.copy))
			return false;
		candidate.aliases = map_get(&choice->aliases, place);
	}
	method.is_chosen = pattern_selection_has(&choice->selection, method_matches, &candidate);
	method.reason = plan_probe(choice, &method);
	if (method.reason || !method.image)
		return vector_push(&plan->skipped, method);
	method.image->is_probed = true;
	method.result_bits = result_bits(plan, &method);
	if (has_place && !map_put(&choice->taken, place, method.copy))
		return false;
	return vector_push(&plan->probed, method);
}

/* In a program, the name as people write it, with the suffix of a clone. NULL when out of memory. */
static const char *symbol_of(struct probe_plan *plan, const struct dwarves_function *function,
			     const struct dwarves_copy *copy)
{
	const unsigned renamed = DWARVES_COPY_CLONE | DWARVES_COPY_PART | DWARVES_COPY_COLD;
	const char *symbol = copy ? copy->symbol : NULL;

	if (plan->source != FROM_PROGRAMS)
		return symbol ?: function->entity->name;
	return path_format(&plan->arena, "%s%s", function->entity->qualified_name,
			   symbol && (copy->flags & renamed) ? strchrnul(symbol, '.') : "");
}

static bool add_copy(struct choice *choice, const struct dwarves_function *function,
		     const struct dwarves_copy *copy)
{
	struct probe_plan *plan = choice->plan;

	return add_method(choice,
			  (struct method){ .function = function,
					   .copy = copy,
					   .symbol = symbol_of(plan, function, copy),
					   .image = copy ? image_of(plan, copy->place->input) : NULL });
}

/* The function, and to be listed as skipped, its clones in the running kernel. */
static bool add_from_btf(struct choice *choice, const struct dwarves_function *function)
{
	struct method method = { .function = function,
				 .symbol = function->entity->name,
				 .image = image_of(choice->plan, function->entity->input) };
	bool has_memory = add_method(choice, method);
	const char *module = method.image ? method.image->module : NULL;

	for (const struct kallsym *relative = kallsyms_relatives(choice->plan->kallsyms, method.symbol);
	     has_memory && relative; relative = relative->next_relative) {
		method.symbol = relative->name;
		if (relative->is_code && strchr(relative->name, '.') && !strstr(relative->name, ".cold") &&
		    strcmp(relative->module ?: "", module ?: "") == 0)
			has_memory = add_method(choice, method);
	}
	return has_memory;
}

static bool takes_class(const struct probe_plan *plan, const struct dwarves_function *function)
{
	const struct dwarves_type *type;

	for (size_t i = 0; (type = dwarves_type_parameter(function->entity->type, i)); i++)
		if (class_is_target(plan, type, function->entity->unit))
			return true;
	return false;
}

static const char *unit_of(const struct method *method)
{
	return path_base(method->copy ? method->copy->unit_name : method->function->entity->position.unit);
}

static int compare_methods(const void *one, const void *other)
{
	const struct method *a = one, *b = other;
	int order = strcmp(a->symbol, b->symbol);

	if (!order)
		order = strcmp(unit_of(a), unit_of(b));
	if (!order && a->copy && b->copy)
		order = COMPARE(a->image, b->image)
				?: COMPARE(a->copy->place->address, b->copy->place->address);
	return order ? order : COMPARE(!a->copy, !b->copy);
}

/* Namesakes become dst_output@ip_output.c; if even their units are namesakes, dst_output@output.c~2. */
static bool label_methods(struct arena *arena, method_list *methods)
{
	unsigned repeats = 0;

	vector_sort(methods, compare_methods);
	for (size_t i = 0; i < methods->count; i++) {
		struct method *method = &methods->items[i];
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
	if (choice->plan->source == FROM_KERNEL_BTF)
		return add_from_btf(choice, function);
	for (size_t i = 0; !i || dwarves_function_copy(function, i); i++)
		if (!add_copy(choice, function, dwarves_function_copy(function, i)))
			return false;
	return true;
}

/* @origin is DWARVES_FROM_DECLARATION or 0. */
static bool add_functions(struct choice *choice, unsigned origin)
{
	const struct dwarves_function *function;

	for (size_t i = 0; (function = dwarves_model_function(choice->plan->model, i)); i++)
		if (function->entity->name &&
		    (function->entity->flags & DWARVES_FROM_DECLARATION) == origin &&
		    takes_class(choice->plan, function) && !add_copies(choice, function))
			return false;
	return true;
}

struct dwarves_error *probe_plan_choose_methods(struct probe_plan *plan, const name_list *patterns,
						const name_list *blacklist)
{
	struct choice choice = { .plan = plan, .blacklist = blacklist };
	bool has_memory = pattern_selection_start(&choice.selection, patterns);

	for (size_t i = 0; has_memory && i < blacklist->count; i++)
		has_memory = remark_on_idle_line(plan, blacklist->items[i]);
	for (size_t i = 0; has_memory && plan->source == FROM_PROGRAMS && i < plan->images.count; i++)
		has_memory = add_aliases(&choice, &plan->images.items[i]);
	/* The second kind are mostly aliases of the first. */
	has_memory =
		has_memory && add_functions(&choice, 0) && add_functions(&choice, DWARVES_FROM_DECLARATION);
	has_memory = has_memory && label_methods(&plan->arena, &plan->probed) &&
		     label_methods(&plan->arena, &plan->skipped);
	map_free(&choice.taken);
	map_free(&choice.described);
	map_free(&choice.aliases);
	return pattern_selection_end(&choice.selection, has_memory ? NULL : error_no_memory(), "function",
				     plan->name);
}
