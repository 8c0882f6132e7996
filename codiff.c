/* codiff: show what changed between two builds. */
#include "codiff/builds.h"
#include "codiff/findings.h"
#include "codiff/gates.h"
#include "codiff/options.h"
#include "codiff/page.h"
#include "command.h"
#include "report.h"

static bool is_shown(const struct options *options, const struct dwarves_change *change)
{
	return options->shows_breaks ? change->flags & DWARVES_CHANGE_BREAKS_ABI : !options->shows_unchecked;
}

static void print_json(const struct options *options, const struct dwarves_diff *diff, unsigned tripped)
{
	struct report report;

	report_start(&report, true, "codiff", "changes");
	json_string(&report.out, "old", options->paths[0]);
	json_string(&report.out, "new", options->paths[1]);
	json_number(&report.out, "cacheline_size", options->print.cacheline_size);
	gates_json(&report.out, tripped);
	if (diff && options->diff.check_abi) {
		json_key(&report.out, "abi");
		report_flush(&report);
		exit_on(dwarves_diff_print_abi_json(diff, stdout));
	}
	for (size_t i = 0; diff && dwarves_diff_change(diff, i); i++) {
		if (!is_shown(options, dwarves_diff_change(diff, i)))
			continue;
		report_item(&report);
		exit_on(dwarves_change_print_json(dwarves_diff_change(diff, i), &options->print, stdout));
	}
	report_end(&report);
}

static bool has_public_type(const struct dwarves_diff_opts *opts, const struct dwarves_model *model)
{
	const struct dwarves_type *type;

	for (size_t i = 0; (type = dwarves_model_type(model, i)); i++) {
		const struct dwarves_position *position = dwarves_type_position(type);

		if (position && position->file && opts->is_public(opts->context, position->file))
			return true;
	}
	return false;
}

int main(int argc, char **argv)
{
	struct options options;
	struct dwarves_model *models[2];
	struct dwarves_diff *diff = NULL;

	options_parse(&options, argc, argv);
	builds_load(&options.inputs, options.paths, dwarves_diff_needs(&options.diff), models);
	/* Whatever could not be read would pass for added or removed. */
	if (command_status() == EXIT_SUCCESS)
		exit_on(dwarves_diff_models(models[0], models[1], &options.diff, &diff));

	unsigned tripped = diff ? gates_tripped(diff) & options.gates : 0;

	if (options.is_json)
		print_json(&options, diff, tripped);
	else if (diff && options.page_path)
		write_page(&options, diff);
	else if (diff && (options.shows_breaks || options.shows_unchecked))
		findings_print(&options, diff);
	else if (diff)
		exit_on(dwarves_diff_print(diff, &options.print, stdout));
	if (diff && options.diff.is_public && !has_public_type(&options.diff, models[0]))
		remark("--public_headers matches no file that defines a type, so nothing behind a pointer "
		       "was checked");
	if (diff && options.diff.check_abi)
		findings_remark(&options, diff);
	gates_explain(diff, tripped);
	dwarves_diff_free(diff);
	dwarves_model_free(models[0]);
	dwarves_model_free(models[1]);
	options_free(&options);
	if (tripped)
		trip_gate();
	return command_status();
}
