#include "probe/arguments.h"

#include "probe/resolve.h"

static bool has_name(const char *const *names, size_t count, const char *name)
{
	for (size_t i = 0; i < count; i++)
		if (strcmp(names[i], name) == 0)
			return true;
	return false;
}

static void add_name(struct probe_target *target, text_list *names, const char *name)
{
	target_has_memory(target,
			  !name || has_name(names->items, names->count, name) || vector_push(names, name));
}

static void add_variable_names(struct probe_target *target, const struct stop *stop, bool only_parameters,
			       text_list *names)
{
	visible_list locals = { 0 };

	for (size_t i = 0; stop->prototype && i < stop->prototype->parameter_count; i++)
		add_name(target, names, stop->prototype->parameter_names[i]);
	visible_locals(target, stop, NULL, &locals);
	for (size_t i = 0; i < locals.count; i++)
		if (!only_parameters || locals.items[i].local->kind == DWARVES_LOCAL_PARAMETER)
			add_name(target, names, locals.items[i].local->name);
	vector_free(&locals);
}

/* One variable must not cost an event its sites: for tracefs it needs a value at all of them, for BPF at any.
 */
static const char *objection_to(const struct trial *trial, const stop_list *stops,
				const struct argument_spec *variable)
{
	const struct trial alone = { .target = trial->target,
				     .is_for_bpf = trial->is_for_bpf,
				     .arguments = variable,
				     .argument_count = 1 };
	const char *objection = NULL;

	for (size_t i = 0; i < stops->count; i++) {
		struct attempt attempt = trial_attempt(&alone, &stops->items[i]);

		if (trial->is_for_bpf && !attempt.shortfall)
			return NULL;
		if (attempt.shortfall == SHORTFALL_NO_VALUE)
			objection = objection ?: attempt.reason;
	}
	return objection;
}

static void add_spec(struct probe_target *target, struct event_arguments *arguments,
		     struct argument_spec spec)
{
	target_has_memory(target, vector_push(&arguments->specs, spec));
}

static void expand(const struct trial *trial, const stop_list *stops, bool only_parameters,
		   struct event_arguments *arguments)
{
	struct probe_target *target = trial->target;
	text_list names = { 0 };
	bool is_described = false;

	for (size_t i = 0; i < stops->count; i++) {
		add_variable_names(target, &stops->items[i], only_parameters, &names);
		is_described |= stops->items[i].body || stops->items[i].prototype;
	}
	if (!is_described)
		arguments->left_out = "all, since no debug information describes the function";
	for (size_t i = 0; i < names.count; i++) {
		const char *name = names.items[i];
		const struct argument_spec variable = { .text = name,
							.name = identifier_from(&target->arena, name,
										LONGEST_ARGUMENT_NAME),
							.root_name = name };

		if (!target_has_memory(target, variable.name))
			break;

		const char *objection = arguments->specs.count + trial->argument_count > MOST_ARGUMENTS
						? "is one too many for an event"
						: objection_to(trial, stops, &variable);

		if (objection)
			arguments->left_out = target_format(target, "%s%s'%s' %s", arguments->left_out ?: "",
							    arguments->left_out ? "; " : "", name, objection);
		else
			add_spec(target, arguments, variable);
	}
	vector_free(&names);
}

/* Without arguments, a marker has all its own. */
static void add_marker_arguments(struct probe_target *target, const struct stop *stop,
				 struct event_arguments *arguments)
{
	for (size_t i = 1; i <= min_u64(marker_argument_count(stop->marker_arguments), MOST_ARGUMENTS); i++)
		add_spec(target, arguments,
			 (struct argument_spec){ .text = target_format(target, "$arg%zu", i),
						 .root = ROOT_ARGUMENT,
						 .number = (int64_t)i });
}

/* Every event has fields with these names already. */
static bool is_reserved(const char *name)
{
	static const char *const reserved[] = { "common_type",	  "common_flags", "common_preempt_count",
						"common_pid",	  "common_tgid",  "__probe_ip",
						"__probe_ret_ip", "__probe_func" };

	return has_name(reserved, ARRAY_SIZE(reserved), name);
}

static void name_arguments(struct probe_target *target, struct event_arguments *arguments)
{
	const char **names = arguments->names = target_alloc(target, arguments->specs.count, sizeof(*names));

	arguments->texts = target_alloc(target, arguments->specs.count, sizeof(*names));
	for (size_t i = 0; !target->error && i < arguments->specs.count; i++) {
		const struct argument_spec *spec = &arguments->specs.items[i];
		const char *wanted = spec->name ?: target_format(target, "arg%zu", i + 1);

		names[i] = wanted;
		for (unsigned number = 1;
		     !target->error && (is_reserved(names[i]) || has_name(names, i, names[i])); number++)
			names[i] = numbered_name(target, wanted, number, LONGEST_ARGUMENT_NAME);
		arguments->texts[i] = spec->is_named ? spec->name : spec->text;
	}
}

struct event_arguments event_arguments_make(const struct trial *trial, const stop_list *stops)
{
	struct event_arguments arguments = { 0 };
	const struct stop *marker = stops->count && stops->items[0].kind == STOP_MARKER ? stops->items : NULL;

	if (marker && !trial->argument_count)
		add_marker_arguments(trial->target, marker, &arguments);
	for (size_t i = 0; i < trial->argument_count; i++) {
		enum root_kind root = trial->arguments[i].root;

		if (root == ROOT_PARAMETERS || root == ROOT_VARIABLES)
			expand(trial, stops, root == ROOT_PARAMETERS, &arguments);
		else
			add_spec(trial->target, &arguments, trial->arguments[i]);
	}
	name_arguments(trial->target, &arguments);
	return arguments;
}
