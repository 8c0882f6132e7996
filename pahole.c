/* pahole: show the holes of structs and how to repack them, and write BTF. */
#include "command.h"
#include "pahole/loading.h"
#include "pahole/members.h"

static void show_types(struct options *options)
{
	const struct report_kind *kind = report_choose(options);
	bool has_shown_first = show_first_type_early(options, kind);
	struct dwarves_model *model = load_for_report(options, kind);

	questions_drop_missing_files(&options->questions, model);
	if (options->questions.count)
		kind = &members_report;
	remark_unused_by_report(options, kind);

	bool needs_types = !(kind->parts & DWARVES_LOAD_WITHOUT_DWARF);

	if (needs_types && !dwarves_model_type(model, 0) && !complaint(0) &&
	    !inputs_are_filtered(&options->inputs))
		complain("%s%s: the debug info has no types: compile with -g, not -g1",
			 options->files.count ? options->files.items[0] : "the running kernel",
			 options->files.count > 1 ? " and the other files" : "");
	report_run(kind, options, model, has_shown_first);
	if (!options->files.count && complaint(0))
		remark("no operand is a file, so the running kernel's types were read");
	dwarves_model_free(model);
}

int main(int argc, char **argv)
{
	struct options options;

	options_parse(&options, argc, argv);
	if (options.btf.is_wanted) {
		remark_unused_by_btf();
		btf_request_run(&options.btf, &options.inputs, options.files.items, options.files.count,
				options.verbose);
	} else {
		show_types(&options);
	}
	options_free(&options);
	return command_status();
}
