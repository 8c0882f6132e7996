#include "patching.h"

#include <inttypes.h>

static bool has_details(const struct patch_options *options)
{
	return options->source_directory || options->compile_commands || options->libclang ||
	       options->public_headers.count || options->frozen.count;
}

static error_t parse_option(int key, char *argument __attribute__((unused)), struct argp_state *state)
{
	struct patching *patching = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &patching->options;
		return 0;
	case ARGP_KEY_END:
		if (has_details(&patching->options) && !patching->options.is_wanted)
			usage_error(state, "--source_dir, --compile_commands, --libclang, --public_headers "
					   "and --frozen go with --patch");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

const struct argp patching_argp = {
	.parser = parse_option,
	.children = (const struct argp_child[]){ { .argp = &patch_options_argp }, { 0 } },
};

static bool defines_advised_type(struct dwarves_file *file, const repack_vector *repacks)
{
	for (const struct repack *repack = repacks->items; repack < repacks->items + repacks->count;
	     repack++) {
		const struct dwarves_type *const *types = NULL;
		size_t count = 0;

		if (repack->outcome != REPACK_ADVISED)
			continue;
		if (repack->usage->file == file)
			return true;
		dwarves_error_free(dwarves_file_types(file, repack->usage->qualified_name, &types, &count));
		for (size_t i = 0; i < count; i++)
			if (layout_key(type_body(types[i])) == layout_key(repack->usage->type))
				return true;
	}
	return false;
}

/* A program and its libraries may all use a struct, so each binary with samples that defines it is loaded. */
static void load_model(struct patching *patching, const struct analysis *analysis,
		       const repack_vector *repacks)
{
	const struct dwarves_load_opts opts = { .size = sizeof(opts), .parts = DWARVES_PATCH_NEEDS };
	VECTOR(const char *) paths = { 0 };
	struct binary *binary;

	for (size_t i = 0; (binary = system_binary(analysis->input.profile->system, i)); i++) {
		struct dwarves_file *file = NULL;

		if (binary->samples)
			exit_on(binary_dwarf(binary, &file));
		if (file && defines_advised_type(file, repacks))
			require_memory(vector_push(&paths, dwarves_file_info(file)->path));
	}
	exit_on(dwarves_model_load(paths.items, paths.count, &opts, &patching->model));
	for (size_t i = 0; dwarves_model_problem(patching->model, i); i++)
		complain("%s", dwarves_model_problem(patching->model, i));
	vector_free(&paths);
}

static const struct dwarves_type *type_in_model(const struct dwarves_model *model, const struct usage *usage)
{
	const struct dwarves_type *type = NULL;

	while ((type = dwarves_model_find(model, usage->qualified_name, type)))
		if (layout_key(dwarves_type_strip(type)) == layout_key(usage->type) &&
		    (dwarves_type_kind(type) == DWARVES_TYPEDEF) == !dwarves_type_name(usage->type))
			break;
	return type;
}

static void make_patch(struct patching *patching, const struct analysis *analysis,
		       const repack_vector *repacks, const struct repack_opts *opts)
{
	struct progress progress;
	struct dwarves_patch_opts patch_opts = patch_start(&patching->options, patching->frozen, &progress);

	exit_on(dwarves_patch_new(patching->model, &patch_opts, &patching->patch));
	for (size_t i = 0; i < repacks->count; i++) {
		const struct usage *usage = repacks->items[i].usage;

		if (repacks->items[i].outcome != REPACK_ADVISED)
			continue;

		const struct dwarves_type *type = type_in_model(patching->model, usage);

		if (!type) {
			complain("%s: no patch: its definition was not found again", usage->qualified_name);
			continue;
		}
		patching->results[i].goals = goals_make(&analysis->advice->store, usage, type, opts);
		require_memory(patching->results[i].goals);
		exit_on(dwarves_patch_add_goals(patching->patch, type,
						&patching->results[i].goals->locality));
	}

	struct dwarves_error *error = dwarves_patch_make(patching->patch);

	progress_end(&progress);
	exit_on(error);
}

void patching_run(struct patching *patching, const struct analysis *analysis, const repack_vector *repacks,
		  const struct repack_opts *opts)
{
	struct store *store = &analysis->advice->store;
	bool has_advice = false;

	patching->outcomes = store_array(store, const struct dwarves_patch_outcome *, repacks->count);
	patching->results = store_array(store, struct repack, repacks->count);
	require_memory(!store->has_failed);
	for (size_t i = 0; i < repacks->count; i++)
		has_advice |= repacks->items[i].outcome == REPACK_ADVISED;
	if (!has_advice)
		return;
	load_model(patching, analysis, repacks);
	patching->frozen = patch_frozen_types(&patching->options, patching->model);
	make_patch(patching, analysis, repacks, opts);
	for (size_t i = 0, added = 0; i < repacks->count; i++) {
		struct repack *result = &patching->results[i];

		if (!result->goals)
			continue;

		const struct dwarves_plan *plan = dwarves_patch_plan(patching->patch, added);

		patching->outcomes[i] = dwarves_patch_outcome(patching->patch, added++);
		if (!plan)
			continue;
		*result = repack_weigh(repacks->items[i].usage, result->goals, plan);
		result->outcome = REPACK_ADVISED;
	}
}

static void describe(struct out *out, const struct patching *patching, const struct analysis *analysis,
		     size_t index)
{
	const struct dwarves_patch_outcome *outcome = patching->outcomes[index];

	if (outcome->state != DWARVES_PATCH_EDITED) {
		out_format(out, "no patch: %s", outcome->message);
		if (outcome->state == DWARVES_PATCH_NO_SOURCE && !patching->options.source_directory)
			out_text(out, "; --source_dir names another tree");
		return;
	}

	note_vector notes = plan_notes(analysis, &patching->results[index]);

	out_plan_summary(out, &patching->results[index]);
	if (*outcome->message)
		out_format(out, " %s", outcome->message);
	for (size_t i = 0; i < notes.count; i++)
		out_format(out, " %s", notes.items[i]);
	if (!outcome->is_compiler_checked)
		out_text(out, " No compiler checked all its uses.");
}

void patching_tell(const struct patching *patching, const struct analysis *analysis,
		   const repack_vector *repacks)
{
	size_t edited = 0, declined = 0;

	for (size_t i = 0; i < repacks->count; i++) {
		const struct dwarves_patch_outcome *outcome = patching->outcomes[i];
		const struct repack *repack = &repacks->items[i];
		struct out line = { 0 };

		if (plan_refusal(repack))
			remark("%s: no advice: %s", repack->usage->qualified_name, plan_refusal(repack));
		if (!outcome)
			continue;

		const struct dwarves_position *position =
			dwarves_type_position(dwarves_type_strip(outcome->type));
		bool is_edited = outcome->state == DWARVES_PATCH_EDITED;

		if (position && position->file)
			out_format(&line, "%s:%" PRIu64 ": ", position->file, position->line);
		out_format(&line, "%s: ", outcome->name);
		describe(&line, patching, analysis, i);
		(!is_edited && analysis->type_name ? complain : remark)("%s", require_text(&line));
		out_discard(&line);
		edited += is_edited;
		declined += !is_edited;
	}
	for (size_t i = 0; patching->patch && dwarves_patch_remark(patching->patch, i); i++)
		remark("%s", dwarves_patch_remark(patching->patch, i));
	if (edited)
		patch_sum_up(patching->patch, edited, declined);
}

void patching_free(struct patching *patching)
{
	dwarves_patch_free(patching->patch);
	dwarves_frozen_free(patching->frozen);
	dwarves_model_free(patching->model);
	patch_options_free(&patching->options);
}
