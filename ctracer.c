/* ctracer: trace the functions that take a pointer to one struct, at once with BPF or by a generated module.
 */
#include "command.h"
#include "ctracer/tracer.h"

int main(int argc, char **argv)
{
	struct options options = { 0 };
	struct probe_plan plan = { 0 };
	int status = 0;

	options_parse(&options, argc, argv);
	if (uses_bpf(&options)) {
		status = record(&options);
	} else {
		plan_probes(&plan, &options, NULL);
		files_write(&plan, options.output);
		probe_plan_free(&plan);
	}
	options_free(&options);
	return status ?: command_status();
}
