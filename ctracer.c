/* ctracer: generate a kernel module that traces the functions which take a pointer to one struct. */
#include "command.h"
#include "ctracer/tracer.h"

int main(int argc, char **argv)
{
	struct options options = { 0 };
	struct probe_plan plan = { 0 };

	options_parse(&options, argc, argv);
	plan_probes(&plan, &options);
	files_write(&plan, options.output);
	probe_plan_free(&plan);
	options_free(&options);
	return command_status();
}
