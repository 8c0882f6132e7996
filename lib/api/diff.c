/* The entry to comparing two models. */
#include "print/diff.h"
#include "base/deep_stack.h"
#include "base/options.h"
#include "diff/differ.h"

static struct dwarves_diff_opts read_options(const struct dwarves_diff_opts *opts)
{
	struct dwarves_diff_opts options;

	options_read(&options, opts);
	options.parts = options.parts ?: DWARVES_DIFF_TYPES | DWARVES_DIFF_FUNCTIONS | DWARVES_DIFF_VARIABLES;
	return options;
}

unsigned dwarves_diff_needs(const struct dwarves_diff_opts *opts)
{
	struct dwarves_diff_opts options = read_options(opts);
	unsigned needs = DWARVES_LOAD_UNITS | DWARVES_LOAD_METHODS;

	if (options.parts & DWARVES_DIFF_FUNCTIONS)
		needs |= DWARVES_LOAD_FUNCTIONS;
	if (options.parts & DWARVES_DIFF_VARIABLES)
		needs |= DWARVES_LOAD_VARIABLES;
	if (options.check_abi)
		needs |= DWARVES_LOAD_FUNCTIONS | DWARVES_LOAD_VARIABLES | DWARVES_LOAD_SYMBOLS |
			 DWARVES_LOAD_LOCATIONS;
	return needs | (options.check_abi && options.is_public ? DWARVES_LOAD_POSITIONS : 0);
}

static struct dwarves_error *compare_models(const struct dwarves_model *old_model,
					    const struct dwarves_model *new_model,
					    const struct dwarves_diff_opts *opts, struct dwarves_diff **out)
{
	struct differ differ = { .models = { old_model, new_model },
				 .opts = read_options(opts),
				 .diff = calloc(1, sizeof(*differ.diff)) };
	struct dwarves_error *error = differ.diff ? differ_run(&differ) : error_no_memory();

	if (error)
		dwarves_diff_free(differ.diff);
	else
		*out = differ.diff;
	return error;
}

DEEP_STACK_WRAPPER(compare_models, const struct dwarves_model *, const struct dwarves_model *,
		   const struct dwarves_diff_opts *, struct dwarves_diff **)

struct dwarves_error *dwarves_diff_models(const struct dwarves_model *old_model,
					  const struct dwarves_model *new_model,
					  const struct dwarves_diff_opts *opts, struct dwarves_diff **out)
{
	return compare_models_on_deep_stack(old_model, new_model, opts, out);
}

void dwarves_diff_free(struct dwarves_diff *diff)
{
	if (!diff)
		return;
	vector_free(&diff->changes);
	vector_free(&diff->findings);
	vector_free(&diff->unused_waivers);
	arena_free(&diff->arena);
	free(diff);
}

const struct dwarves_change *dwarves_diff_change(const struct dwarves_diff *diff, size_t index)
{
	return index < diff->changes.count ? &diff->changes.items[index]->info : NULL;
}

int64_t dwarves_diff_uncounted_bytes(const struct dwarves_diff *diff)
{
	return diff->uncounted;
}

static struct dwarves_error *print_diff(const struct dwarves_diff *diff,
					const struct dwarves_diff_print_opts *opts, FILE *stream)
{
	struct printer printer;
	struct dwarves_diff_print_opts options = diff_printer_start(&printer, opts, stream);

	diff_text(&printer, diff, &options);
	return printer_finish(&printer, NULL);
}

DEEP_STACK_WRAPPER(print_diff, const struct dwarves_diff *, const struct dwarves_diff_print_opts *, FILE *)

struct dwarves_error *dwarves_diff_print(const struct dwarves_diff *diff,
					 const struct dwarves_diff_print_opts *opts, FILE *stream)
{
	return print_diff_on_deep_stack(diff, opts, stream);
}

struct dwarves_error *dwarves_change_print_json(const struct dwarves_change *change,
						const struct dwarves_diff_print_opts *opts, FILE *stream)
{
	struct printer printer;

	diff_printer_start(&printer, opts, stream);
	diff_json(&printer, (const struct change *)change);
	return printer_finish(&printer, NULL);
}
