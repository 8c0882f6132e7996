/*
 * What a name means at a stop. The library tells which declarations the function may see, the nearest first.
 * The first that reaches the stop is meant. If it is not known whether it does, and another would be meant
 * otherwise, the name is refused.
 */
#include <elf.h>
#include <inttypes.h>

#include "probe/object.h"

struct declarations declarations_of(struct probe_target *target, const struct dwarves_scope *instance,
				    const char *name)
{
	struct declarations found = { 0 };

	target_check(target, dwarves_file_declarations(target->info.file, instance, name, &found.items,
						       &found.count));
	return found;
}

/* Whether the function declares @name more than once. One answer serves for all its inlined calls. */
static bool has_namesakes(struct probe_target *target, const struct dwarves_scope *instance, const char *name)
{
	uint64_t key = (uintptr_t)instance->function;
	const struct dwarves_scope *first = map_get(&target->first_instances, key);
	size_t count = 0;

	if (!first && key)
		target_has_memory(target, map_put(&target->first_instances, key, instance));

	struct declarations all = declarations_of(target, first ?: instance, NULL);

	for (size_t i = 0; i < all.count; i++)
		count += strcmp(all.items[i]->name, name) == 0;
	return count > 1;
}

/* Whether @symbol is @name, or that with a suffix such as ".1". */
static bool is_numbered(const char *symbol, const char *name)
{
	return strncmp(symbol, name, strlen(name)) == 0 && strchr(".@", symbol[strlen(name)]);
}

/* A walk over the symbols is much quicker than a search of the DWARF. C++ puts its length before a name. */
static bool may_have_symbol(struct probe_target *target, const char *name)
{
	const char *mangled = target_format(target, "%zu%s", strlen(name), name);
	struct symbols all = target_symbols(target, NULL);

	for (size_t i = 0; i < all.count; i++)
		if ((all.items[i]->type == STT_OBJECT || all.items[i]->type == STT_TLS) &&
		    (strstr(all.items[i]->name, mangled) || is_numbered(all.items[i]->name, name)))
			return true;
	return !all.count;
}

static bool stop_is_in_lambda(const struct stop *stop)
{
	return stop->instance && stop->instance->function &&
	       strncmp(stop->instance->function->entity->name ?: "", "operator()", 10) == 0;
}

static bool exists(struct probe_target *target, const struct dwarves_declaration *declaration)
{
	if (!(declaration->flags & DWARVES_DECLARED_ELSEWHERE))
		return true;

	/* Each class on the way to an inherited member asks this, and hardly any has such a variable. */
	bool is_unlikely =
		!(declaration->flags & DWARVES_DECLARED_PERHAPS) && strstr(declaration->qualified_name, "::");

	return (!is_unlikely || may_have_symbol(target, declaration->name)) &&
	       declared_variable(target, declaration);
}

static bool are_alike(const struct dwarves_declaration *a, const struct dwarves_declaration *b)
{
	if (a->kind != b->kind || a->kind == DWARVES_DECLARES_UNKNOWN)
		return false;
	if (a->kind == DWARVES_DECLARES_CONSTANT)
		return a->value == b->value;
	/* Each instance of a template has its own static variables, which clang may leave without an owner.
	 */
	if (a->kind == DWARVES_DECLARES_STATIC && (a->flags & b->flags & DWARVES_DECLARED_IN_FUNCTION) &&
	    a->line == a->first_line && strstr(a->qualified_name, "::"))
		return false;
	return a->kind != DWARVES_DECLARES_STATIC || (strcmp(a->qualified_name, b->qualified_name) == 0 &&
						      (!a->unit_name || !b->unit_name || a->line == b->line));
}

struct meaning {
	const struct dwarves_declaration *chosen; /* NULL if none reaches the stop */
	const struct dwarves_declaration *rival;  /* that may be meant instead, or NULL */
	bool is_sure;				  /* that `chosen` reaches the stop */
};

/* Without @with_other_units, variables count only if the function's unit declares them. */
static struct meaning choose(struct evaluation *evaluation, const char *name, bool with_other_units)
{
	struct declarations all = declarations_of(evaluation->target, evaluation->stop->instance, name);
	struct meaning meaning = { 0 };
	bool is_settled = false, is_beside_chosen = false;

	for (size_t i = 0; i < all.count && !meaning.rival; i++) {
		const struct dwarves_declaration *each = all.items[i];

		if (is_settled && !(each->flags & DWARVES_DECLARED_BESIDE))
			break;
		is_beside_chosen &= (each->flags & DWARVES_DECLARED_BESIDE) != 0;

		enum reach reach = declaration_reach(evaluation->stop, each);
		bool is_in_unit = !(each->flags & DWARVES_DECLARED_ELSEWHERE);

		if (reach == REACH_NO || !(is_in_unit || with_other_units) ||
		    !exists(evaluation->target, each))
			continue;
		/* Side by side they would make the name ambiguous, so one that is sure rules out one that is
		 * not. */
		bool is_sure = reach == REACH_YES;

		if (!meaning.chosen || (is_beside_chosen && is_sure && !meaning.is_sure)) {
			meaning = (struct meaning){ .chosen = each, .is_sure = is_sure };
			is_beside_chosen = true;
		} else if (!are_alike(meaning.chosen, each) && (is_sure || !is_settled)) {
			meaning.rival = each;
		}
		is_settled |= is_sure;
	}
	return meaning;
}

const struct dwarves_declaration *declaration_in_class(struct evaluation *evaluation,
						       const struct dwarves_type *type, const char *name)
{
	struct probe_target *target = evaluation->target;

	if (!evaluation->stop->instance || !dwarves_type_name(type))
		return NULL;

	char *class = dwarves_type_qualified_name(type);
	struct meaning meaning =
		target_has_memory(target, class)
			? choose(evaluation, target_format(target, "::%s::%s", class, name), true)
			: (struct meaning){ 0 };

	free(class);
	return meaning.is_sure && !meaning.rival ? meaning.chosen : NULL;
}

/* The object that the function is a method of. In a lambda, clang's `this` is the closure, which may hold it.
 */
static const char *evaluate_this(struct evaluation *evaluation, struct object *out)
{
	struct own_variable own = find_own_variable(evaluation, "this");
	const char *refusal =
		own.is_found ? evaluate_own_variable(evaluation, &own, out) : "this function lacks";

	if (refusal || !stop_is_in_lambda(evaluation->stop))
		return refusal;

	struct object captured = *out;
	bool is_captured;

	refusal = object_member(evaluation, &captured, "this", false, &is_captured);
	if (!is_captured)
		return NULL;
	*out = captured;
	return refusal;
}

static const char *evaluate_member(struct evaluation *evaluation, const char *name, struct object *out)
{
	bool is_found;
	struct own_variable own = find_own_variable(evaluation, "this");
	const char *refusal =
		own.is_found ? evaluate_own_variable(evaluation, &own, out) : "this function lacks";

	if (refusal)
		return target_format(evaluation->target, "is a member of 'this', which %s", refusal);
	refusal = object_member(evaluation, out, name, false, &is_found);
	if (is_found || !stop_is_in_lambda(evaluation->stop))
		return refusal;
	return evaluate_this(evaluation, out) ?: object_member(evaluation, out, name, false, &is_found);
}

const char *evaluate_declared(struct evaluation *evaluation, const struct dwarves_declaration *declaration,
			      const char *name, struct object *out)
{
	struct probe_target *target = evaluation->target;

	switch (declaration->kind) {
	case DWARVES_DECLARES_STATIC:
		return evaluate_variable(target, declared_variable(target, declaration), out);
	case DWARVES_DECLARES_CONSTANT:
		*out = object_in_word(declaration->type,
				      term_leaf(&target->arena, FETCH_CONSTANT, declaration->value));
		return target_has_memory(target, out->parts[0].term) ? NULL : evaluation_failed;
	case DWARVES_DECLARES_MEMBER:
		return evaluate_member(evaluation, name, out);
	case DWARVES_DECLARES_AUTOMATIC:
		/* After LTO, the declaration of a static variable does not say that it is one. */
		if (may_have_symbol(target, declaration->name) && declared_variable(target, declaration))
			return evaluate_variable(target, declared_variable(target, declaration), out);
		return declaration->flags & DWARVES_DECLARED_IN_FUNCTION
			       ? optimized_out
			       : "belongs to the function around this one, and is not captured";
	case DWARVES_DECLARES_FUNCTION:
		return "is a function, and no variable";
	default:
		return target_format(target,
				     "may be a member of '%s', which the debug information does not define",
				     declaration->qualified_name);
	}
}

static const char *title_of(struct probe_target *target, const struct dwarves_declaration *declaration)
{
	if (declaration->kind == DWARVES_DECLARES_UNKNOWN)
		return target_format(target, "a member of the undefined '%s'", declaration->qualified_name);
	if (declaration->kind == DWARVES_DECLARES_AUTOMATIC ||
	    (declaration->kind == DWARVES_DECLARES_CONSTANT &&
	     (declaration->flags & DWARVES_DECLARED_IN_FUNCTION)))
		return target_format(target, "what line %" PRIu64 " declares",
				     declaration->first_line ?: declaration->line);
	return target_format(target, "%s%s", strstr(declaration->qualified_name, "::") ? "" : "::",
			     declaration->qualified_name);
}

static const char *refuse_rivals(struct probe_target *target, const char *one,
				 const struct dwarves_declaration *other)
{
	return target_format(target,
			     "may be %s or %s, and the debug information does not tell which is in scope: "
			     "give it with its scope",
			     one, title_of(target, other));
}

/* Whether @declaration hides the local wherever both are in scope. */
static bool is_declared_inside(const struct dwarves_declaration *declaration,
			       const struct visible_local *visible)
{
	if (!(declaration->flags & DWARVES_DECLARED_IN_FUNCTION))
		return false;
	if (declaration->first_line && declaration->first_line != visible->local->line)
		return declaration->first_line > visible->local->line;
	return declaration->block ? declaration->block != visible->scope &&
					    scope_is_inside(declaration->block, visible->scope)
				  : declaration->flags & DWARVES_DECLARED_IN_SOME_BLOCK;
}

/* Something else that the function declares may hide a variable, and one that is in doubt may hide anything.
 */
static const char *evaluate_unless_hidden(struct evaluation *evaluation, const struct own_variable *own,
					  const char *name, struct object *out)
{
	struct probe_target *target = evaluation->target;
	const struct stop *stop = evaluation->stop;
	bool is_at_edge = stop->kind == STOP_ENTRY || stop->kind == STOP_RETURN;

	if (own->refusal || !own->visible.local || is_at_edge ||
	    !(own->visible.is_doubtful || has_namesakes(target, stop->instance, name)))
		return evaluate_own_variable(evaluation, own, out);

	struct meaning meaning = choose(evaluation, name, own->has_lost_block);
	uint64_t line = own->visible.local->line;
	bool is_nearer = meaning.chosen && is_declared_inside(meaning.chosen, &own->visible);

	if (is_nearer && meaning.is_sure)
		return evaluate_declared(evaluation, meaning.chosen, name, out);
	if (is_nearer ||
	    (meaning.chosen && own->visible.is_doubtful && meaning.chosen->kind != DWARVES_DECLARES_UNKNOWN))
		return refuse_rivals(target, target_format(target, "the variable of line %" PRIu64, line),
				     meaning.chosen);
	return evaluate_own_variable(evaluation, own, out);
}

static const char *refuse_unknown(struct evaluation *evaluation, const char *name)
{
	struct probe_target *target = evaluation->target;
	const struct stop *stop = evaluation->stop;

	if (stop->prototype)
		return target_format(target, "is no parameter of %s, and other variables need DWARF",
				     stop->symbol);
	if (!stop->instance && stop->kind != STOP_MARKER)
		return target_format(target, "needs debug information, which %s lacks%s%s",
				     stop->symbol ?: "that code", target->no_dwarf ? ": " : "",
				     target->no_dwarf ?: "");
	return stop->instance && instance_has_local(stop->instance, name) ? "is not in scope"
									  : "names no variable there";
}

const char *evaluate_name(struct evaluation *evaluation, const char *name, const char *source,
			  struct object *out)
{
	struct probe_target *target = evaluation->target;
	const struct stop *stop = evaluation->stop;
	bool is_found = false;

	if (stop->body && !stop->instance && !source)
		return "belongs to one of several inlined calls, and the debug information does not tell "
		       "which";

	struct own_variable own = source ? (struct own_variable){ 0 } : find_own_variable(evaluation, name);
	uint64_t binding_line =
		source || strcmp(name, "this") == 0 ? 0 : line_of_hiding_binding(stop, name, &own.visible);

	if (binding_line)
		return target_format(target,
				     "may be a name of the structured binding on line %" PRIu64
				     ", which the debug information leaves out",
				     binding_line);
	if (own.is_found)
		return strcmp(name, "this") == 0 ? evaluate_this(evaluation, out)
						 : evaluate_unless_hidden(evaluation, &own, name, out);

	struct meaning meaning =
		stop->instance && !source ? choose(evaluation, name, true) : (struct meaning){ 0 };

	if (meaning.rival)
		return refuse_rivals(target, title_of(target, meaning.chosen), meaning.rival);
	if (meaning.chosen)
		return evaluate_declared(evaluation, meaning.chosen, name, out);

	/* The source sees nothing of that name. Code without DWARF may have such a parameter, though. */
	const char *refusal = stop->instance || stop->kind == STOP_MARKER || source
				      ? evaluate_global(evaluation, name, source, &is_found, out)
				      : NULL;

	return is_found ? refusal : refuse_unknown(evaluation, name);
}
