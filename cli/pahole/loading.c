#include "pahole/loading.h"

#include "command.h"
#include "pahole/members.h"
#include "pahole/selection.h"

static bool needs_only_named_types(const struct options *options, const struct report_kind *kind)
{
	const unsigned inner_positions = DWARVES_PRINT_EXPAND_TYPES | DWARVES_PRINT_POSITION;
	unsigned flags = options->print.flags;

	return kind->reads_only_selected && !options->short_names &&
	       !(flags & DWARVES_PRINT_EXPAND_POINTERS) && (flags & inner_positions) != inner_positions;
}

bool show_first_type_early(struct options *options, const struct report_kind *kind)
{
	struct selection filters = options->selection;

	filters.by_name = false;
	if (!options->selection.names.count || options->report ||
	    (options->print.flags & DWARVES_PRINT_JSON) || !report_is_default(kind) ||
	    !needs_only_named_types(options, kind) || !selection_takes_all(&filters) || filters.sorted)
		return false;

	const char *name = options->selection.names.items[0];
	struct dwarves_model *model =
		inputs_try_first_type(&options->inputs, options->files.items, options->files.count,
				      report_parts(kind, options), name);
	const struct dwarves_type *first = model ? dwarves_model_find(model, name, NULL) : NULL;
	/* A typedef may yet give way to a struct of its name. */
	bool is_final = first && dwarves_type_summary(first);

	if (is_final) {
		exit_on(dwarves_type_print(first, &options->print, stdout));
		putchar('\n');
		fflush(stdout);
	}
	dwarves_model_free(model);
	return is_final;
}

struct dwarves_model *load_for_report(struct options *options, const struct report_kind *kind)
{
	const char *const *paths = options->files.items;
	unsigned parts = report_parts(kind, options);
	name_list names = { 0 };

	for (size_t i = 0; i < options->selection.names.count; i++)
		require_memory(vector_push(&names, options->selection.names.items[i]));
	for (size_t i = 0; i < options->questions.count; i++)
		require_memory(vector_push(&names, options->questions.items[i].type_name));

	/* An operand such as `main.o` may turn out to be a missing file, and then every type is shown. */
	bool is_enough = names.count && needs_only_named_types(options, kind);

	for (size_t i = 0; i < options->questions.count; i++)
		is_enough &= !question_may_be_file(&options->questions.items[i]);

	struct dwarves_model *model =
		is_enough ? inputs_load_types(&options->inputs, paths, options->files.count, parts, &names)
			  : inputs_load(&options->inputs, paths, options->files.count, parts);

	vector_free(&names);
	return model;
}
