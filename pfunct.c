/* pfunct: show the functions of a program. */
#include "command.h"
#include "pfunct/reports.h"

int main(int argc, char **argv)
{
	struct options options;
	struct selection selection;

	options_parse(&options, argc, argv);
	remark_unused_by_report(&options);
	selection_load(&selection, &options, report_parts(&options));
	report_run(&options, &selection);
	selection_free(&selection);
	options_free(&options);
	return command_status();
}
