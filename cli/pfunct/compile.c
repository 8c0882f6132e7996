#include "pfunct/compile.h"

#include "command.h"

/* A function that was asked for by name must be there. A whole file is of use without some of them. */
static void tell_left_out(void *is_named, const char *message)
{
	(*(bool *)is_named ? complain : remark)("%s", message);
}

void compile_functions(const struct options *options, const struct selection *selection)
{
	bool is_named = options->names.count;
	const struct dwarves_emit_opts opts = {
		.size = sizeof(opts),
		.functions = selection->functions.items,
		.function_count = selection->functions.count,
		.left_out = tell_left_out,
		.context = &is_named,
	};

	exit_on(dwarves_emit(&opts, stdout));
}
