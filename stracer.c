/* stracer: show the system calls of a program or of the whole system, with their arguments decoded. */
#include "command.h"
#include "stracer/modes.h"

int main(int argc, char **argv)
{
	struct options options;
	int status = 0;

	options_parse(&options, argc, argv);
	if (options.input)
		print_file(&options);
	else
		status = trace_live(&options);
	options_free(&options);
	return command_status() ?: status;
}
