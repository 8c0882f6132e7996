/* pglobal: list the global variables and functions of a program. */
#include "command.h"
#include "pglobal/reports.h"

int main(int argc, char **argv)
{
	struct options options;

	options_parse(&options, argc, argv);

	struct dwarves_model *model = inputs_load(&options.inputs, options.files.items, options.files.count,
						  options_parts(&options));

	(options.shared_cachelines ? report_cachelines : report_globals)(&options, model);
	dwarves_model_free(model);
	options_free(&options);
	return command_status();
}
