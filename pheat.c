/* pheat: from a profile to the members of structs that are hot or contended. */
#include <errno.h>
#include <stdlib.h>

#include "pheat/subcommands.h"

static const struct subcommand {
	const char *name;
	int (*run)(int argc, char **argv);
	const char *summary;
} subcommands[] = {
	{ "record", pheat_record, "Sample a command, processes or the whole system" },
	{ "report", pheat_report, "Show where the samples fell, by member or by other keys" },
	{ "layout", pheat_layout, "Show a struct with the samples of each member" },
	{ "sharing", pheat_sharing, "Show contended cachelines, and whether they are falsely shared" },
	{ "repack", pheat_repack, "Find a faster order of members, and patch the source" },
	{ "archive", pheat_archive, "Bundle the binaries that a profile needs" },
	{ "info", pheat_info, "Show a profile's events, losses and build IDs" },
};

void subcommand_start(const struct argp *argp, int argc, char **argv, void *input)
{
	static char name[64];
	char *own_name = program_invocation_short_name;

	snprintf(name, sizeof(name), "%s %s", own_name, argv[0]);
	program_invocation_short_name = name;
	command_start_in_order(argp, argc, argv, input);
	program_invocation_short_name = own_name;
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	if (key == ARGP_KEY_ARG)
		usage_error(state, "there is no subcommand '%s'", argument);
	if (key == ARGP_KEY_NO_ARGS)
		usage_error(state, "name a subcommand, such as record or report");
	return ARGP_ERR_UNKNOWN;
}

/* Without a subcommand there are only --help, --version and mistakes, which all end the program. */
static void explain_usage(int argc, char **argv)
{
	struct argp_option options[ARRAY_SIZE(subcommands) + 2] = { { .doc = "Subcommands:", .group = 1 } };

	for (size_t i = 0; i < ARRAY_SIZE(subcommands); i++)
		options[i + 1] = (struct argp_option){ .name = subcommands[i].name,
						       .flags = OPTION_DOC | OPTION_NO_USAGE,
						       .doc = subcommands[i].summary,
						       .group = 1 };

	const struct argp argp = {
		.options = options,
		.parser = parse_option,
		.args_doc = "SUBCOMMAND [OPTION...]",
		.doc = "Find the members of structs that are hot or contended.\v"
		       "`pheat SUBCOMMAND --help` lists the options of each.",
		.children = (const struct argp_child[]){ { .argp = &version_argp }, { 0 } },
	};

	command_start(&argp, argc, argv, NULL);
}

int main(int argc, char **argv)
{
	for (size_t i = 0; argc > 1 && i < ARRAY_SIZE(subcommands); i++)
		if (strcmp(argv[1], subcommands[i].name) == 0)
			return subcommands[i].run(argc - 1, argv + 1);
	explain_usage(argc, argv);
	return command_status();
}
