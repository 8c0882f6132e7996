#include "probe/variables.h"

#include "probe/trial.h"

struct lister {
	struct probe_target *target;
	const struct stop *stop;
	uint64_t origin; /* the address of the holder */
	VECTOR(struct listed_variable) variables;
};

static struct attempt try_variable(const struct lister *lister, struct argument_spec argument,
				   bool is_for_bpf)
{
	const struct trial trial = { .target = lister->target,
				     .is_for_bpf = is_for_bpf,
				     .arguments = &argument,
				     .argument_count = 1 };

	return trial_attempt(&trial, lister->stop);
}

/* A struct or an array counts if tracefs can read where it starts. */
static void judge(const struct lister *lister, const struct dwarves_type *type,
		  struct listed_variable *variable)
{
	struct argument_spec argument = { .text = variable->name, .root_name = variable->name };
	enum dwarves_kind kind = dwarves_type_kind(dwarves_type_strip(type));
	struct attempt whole = try_variable(lister, argument, true);

	if (kind != DWARVES_BASE && kind != DWARVES_ENUM && kind != DWARVES_POINTER)
		argument.cast = (struct cast_spec){ .format = FETCH_AS_HEX, .bits = 8 };

	struct attempt traced = try_variable(lister, argument, false);

	variable->reason = whole.shortfall && traced.shortfall ? whole.reason : traced.reason;
	if (traced.shortfall)
		variable->availability = whole.shortfall ? UNAVAILABLE : AVAILABLE_TO_BPF;
}

/* NULL if an inner one has the name, or after a failure. */
static struct listed_variable *add_variable(struct lister *lister, const char *name,
					    const struct dwarves_type *type)
{
	for (size_t i = 0; name && i < lister->variables.count; i++)
		if (strcmp(lister->variables.items[i].name, name) == 0)
			return NULL;
	if (!name || !type)
		return NULL;

	struct listed_variable variable = { .name = name, .type = target_type_name(lister->target, type) };

	judge(lister, type, &variable);
	return target_has_memory(lister->target, vector_push(&lister->variables, variable))
		       ? &lister->variables.items[lister->variables.count - 1]
		       : NULL;
}

static void add_ranges(const struct lister *lister, const struct visible_local *visible,
		       struct listed_variable *variable)
{
	const struct dwarves_expression *expression = dwarves_local_expression(visible->local, 0);
	bool is_for_whole_scope = expression && expression->range.end == UINT64_MAX;
	size_t count = is_for_whole_scope ? visible->scope->range_count : 0;

	while (!is_for_whole_scope && dwarves_local_expression(visible->local, count))
		count++;

	struct dwarves_range *ranges = target_alloc(lister->target, count, sizeof(*ranges));

	variable->ranges = ranges;
	for (size_t i = 0; ranges && i < count; i++) {
		struct dwarves_range range = is_for_whole_scope
						     ? visible->scope->ranges[i]
						     : dwarves_local_expression(visible->local, i)->range;

		/* Those in a cold part may lie before the holder. */
		if (range.start >= lister->origin)
			ranges[variable->range_count++] =
				(struct dwarves_range){ .start = range.start - lister->origin,
							.end = range.end - lister->origin };
	}
}

static int compare_variables(const void *left, const void *right)
{
	const struct listed_variable *a = left, *b = right;

	return strcmp(a->type, b->type) ?: strcmp(a->name, b->name);
}

static void add_all(struct lister *lister, bool with_globals)
{
	const struct stop *stop = lister->stop;
	const struct dwarves_model *unit = with_globals ? unit_of_stop(lister->target, stop) : NULL;
	const struct dwarves_variable *global;
	visible_list locals = { 0 };

	visible_locals(lister->target, stop, NULL, &locals);
	for (size_t i = locals.count; i--;) {
		struct listed_variable *variable =
			add_variable(lister, locals.items[i].local->name, locals.items[i].local->type);

		if (variable)
			add_ranges(lister, &locals.items[i], variable);
	}
	vector_free(&locals);
	for (size_t i = 0; stop->prototype && i < stop->prototype->parameter_count; i++)
		add_variable(lister, stop->prototype->parameter_names[i],
			     dwarves_type_parameter(stop->prototype->entity->type, i));
	/* To try each would take a search for each. */
	for (size_t i = 0; unit && (global = dwarves_model_variable(unit, i)); i++) {
		const struct dwarves_entity *entity = global->entity;
		const struct dwarves_place *place = global->place;
		struct listed_variable variable = { .name = entity->qualified_name, .is_global = true };

		if (!entity->name || !entity->type || (entity->flags & DWARVES_IN_FUNCTION) ||
		    !(place || target_symbols(lister->target, entity->linkage_name ?: entity->name).count))
			continue;
		variable.type = target_type_name(lister->target, entity->type);
		if (place && (place->flags & DWARVES_PLACE_THREAD_LOCAL))
			variable = (struct listed_variable){ .name = variable.name,
							     .type = variable.type,
							     .availability = AVAILABLE_TO_BPF,
							     .reason = "is thread-local",
							     .is_global = true };
		if (!place || !(place->flags & DWARVES_PLACE_PER_CPU))
			target_has_memory(lister->target, vector_push(&lister->variables, variable));
	}
}

static void add_site(struct probe_target *target, const struct stop *stop, bool with_globals,
		     struct variable_listing *listing, const char **refusal)
{
	struct attempt bare = trial_attempt(&(struct trial){ .target = target }, stop);
	struct lister lister = { .target = target,
				 .stop = stop,
				 .origin = stop->address - bare.site.holder_offset };

	if (bare.shortfall || (!stop->body && !stop->prototype)) {
		listing->unprobeable++;
		*refusal = bare.shortfall ? target_format(target, "cannot be probed: %s", bare.reason)
					  : target_format(target, "variables need debug information: %s",
							  target->no_dwarf ?: "none describes that code");
		return;
	}
	add_all(&lister, with_globals);
	vector_sort(&lister.variables, compare_variables);

	const struct site_variables site = { .holder = bare.site.holder,
					     .offset = bare.site.holder_offset,
					     .variables = target_keep(target, lister.variables.items,
								      lister.variables.count,
								      sizeof(struct listed_variable)),
					     .count = lister.variables.count };

	target_has_memory(target, vector_push(&listing->sites, site));
	vector_free(&lister.variables);
}

struct dwarves_error *probe_list_variables(struct probe_target *target, const struct point_spec *point,
					   const struct variable_opts *opts, struct variable_listing *listing)
{
	const char *refusal = "nothing matches";
	text_list names = { 0 };

	point_names(target, point, &names);
	for (size_t i = 0; !target->error && i < names.count; i++) {
		struct point_stops found;
		uint64_t line;

		point_find(target, point, names.items[i], !opts->skips_inlined, &found);
		refusal = found.refusal ?: "no statement starts there";
		for (size_t j = 0; !found.refusal && j < found.stops.count; j++)
			add_site(target, &found.stops.items[j], opts->with_globals, listing, &refusal);
		if (!listing->sites.count && point->kind == POINT_LINE &&
		    trial_nearest_line(&(struct trial){ .target = target }, &found.subject, point->number,
				       true, &line))
			refusal = target_format(target, "%s; the nearest line that works is %s", refusal,
						point_at_line(target, point, &found.subject, line));
		point_stops_free(&found);
	}
	vector_free(&names);
	if (target->error || listing->sites.count)
		return target_take_error(target);
	return error_with_code(DWARVES_ERROR_NOT_FOUND, "%s: %s", point->text, refusal);
}
