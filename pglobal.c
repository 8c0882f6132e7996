/* pglobal: list the global variables and functions of a program. */
#include "command.h"
#include "pglobal/reports.h"

static void (*const reports[])(const struct options *, const struct dwarves_model *) = {
	[REPORT_GLOBALS] = report_globals,	  [REPORT_CACHELINES] = report_cachelines,
	[REPORT_SYMBOLS] = report_global_symbols, [REPORT_UNDESCRIBED] = report_global_symbols,
	[REPORT_TOTALS] = report_totals,
};

int main(int argc, char **argv)
{
	struct options options;

	options_parse(&options, argc, argv);

	struct dwarves_model *model = inputs_load(&options.inputs, options.files.items, options.files.count,
						  options_parts(&options));

	reports[options.report](&options, model);
	dwarves_model_free(model);
	options_free(&options);
	return command_status();
}
