/* pahole: show the holes of structs, and how to repack them. */
#include "command.h"
#include "pahole/reports.h"

int main(int argc, char **argv)
{
	struct options options;

	options_parse(&options, argc, argv);

	const struct report_kind *kind = report_choose(&options);
	struct dwarves_model *model = inputs_load(&options.inputs, options.files.items, options.files.count,
						  report_parts(kind, &options));

	report_run(kind, &options, model);
	dwarves_model_free(model);
	options_free(&options);
	return command_status();
}
