/* pprobe: probe any variable at any line of the kernel or a program. */
#include "command.h"
#include "pprobe/actions.h"

static int (*const actions[])(struct targets *) = {
	[ACTION_ADD] = add_events,	     [ACTION_DEFINE] = show_definitions,
	[ACTION_WATCH] = watch_events,	     [ACTION_DELETE] = delete_events,
	[ACTION_LIST] = list_events,	     [ACTION_LINES] = show_lines,
	[ACTION_VARIABLES] = show_variables, [ACTION_FUNCTIONS] = show_functions,
};

int main(int argc, char **argv)
{
	struct options options;
	struct targets targets = { .options = &options };

	options_parse(&options, argc, argv);

	int status = actions[options.action](&targets);

	targets_close(&targets);
	options_free(&options);
	return status ?: command_status();
}
