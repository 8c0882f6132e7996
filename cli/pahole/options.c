/* The command line as a whole, and its operands. */
#include "pahole/options.h"

#include <string.h>
#include <unistd.h>

#include "command.h"
#include "operands.h"
#include "pahole/members.h"
#include "pahole/selection.h"
#include "running_kernel.h"

enum {
	KEY_NUMERIC_VERSION = 0x300,
	KEY_RUNNING_KERNEL_VMLINUX,
};

static const struct argp_option own_options[] = {
	{ "numeric_version", KEY_NUMERIC_VERSION, NULL, 0, "Print what --version does as one number", -1 },
	{ "running_kernel_vmlinux", KEY_RUNNING_KERNEL_VMLINUX, NULL, 0,
	  "Print where the running kernel's vmlinux is", -1 },
	{ 0 },
};

static bool is_among_files(const struct options *options, const char *operand)
{
	for (size_t i = 0; i < options->files.count; i++)
		if (strcmp(options->files.items[i], operand) == 0)
			return true;
	return false;
}

static bool may_be_question(const struct options *options, const char *operand)
{
	return !options->report && !options->selection.packable && operand_is_question(operand) &&
	       access(operand, F_OK) != 0;
}

/* `main.o` can only be a question if there is a file to ask, and no type to show. */
static void sort_out_missing_files(struct options *options, struct argp_state *state)
{
	bool can_ask = options->files.count && !options->selection.by_name;
	size_t kept = 0;

	for (size_t i = 0; i < options->questions.count; i++) {
		struct question question = options->questions.items[i];

		if (can_ask || !question_may_be_file(&question)) {
			options->questions.items[kept++] = question;
			continue;
		}
		require_memory(vector_push(&options->files, question.operand));
		free(question.type_name);
	}
	options->questions.count = kept;
	if (kept && options->selection.by_name)
		argp_error(state,
			   "'%s' is no file, and a member cannot be asked for together with whole types",
			   options->questions.items[0].operand);
}

/* Without -C, an operand that is not a file is a type. So is the second in `pahole cheese cheese`. */
static void sort_operands(struct options *options, struct argp_state *state)
{
	size_t count = options->files.count;
	bool all_are_files = options->selection.by_name;

	options->files.count = 0;
	for (size_t i = 0; i < count; i++) {
		const char *operand = options->files.items[i];
		bool repeats_a_bare_name = !strpbrk(operand, "/.") && is_among_files(options, operand);

		if (!all_are_files && may_be_question(options, operand)) {
			questions_add(state, &options->questions, operand);
		} else if (all_are_files || (operand_is_file(operand, count == 1) && !repeats_a_bare_name)) {
			options->files.items[options->files.count++] = operand;
		} else {
			names_add(&options->selection.names, operand);
			options->selection.by_name = true;
		}
	}
	sort_out_missing_files(options, state);
}

static void check_encoding(const struct options *options, struct argp_state *state)
{
	if (!options->files.count)
		argp_error(state, "no input file");
	if (options->btf.detached && options->files.count > 1)
		argp_error(state, "--btf_encode_detached takes one input file");
	if (options->report || options->selection.by_name)
		argp_error(state, "writing BTF cannot be combined with a report or with -C");
	if (options->inputs.load.formats == DWARVES_BTF_ONLY)
		argp_error(state, "BTF is made from DWARF: leave out -F");
}

static void print_running_kernel_vmlinux(void)
{
	char *path = running_kernel_vmlinux();

	if (!path)
		exit_on(error_new(
			"no vmlinux has the running kernel's build ID: install the kernel's debug package"));
	puts(path);
	free(path);
}

static error_t parse(int key, char *argument, struct argp_state *state)
{
	struct options *options = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = state->child_inputs[1] = options;
		state->child_inputs[2] = state->child_inputs[3] = options;
		state->child_inputs[4] = &options->inputs;
		state->child_inputs[5] = &options->btf;
		return 0;
	case KEY_NUMERIC_VERSION:
		puts(COMPATIBLE_NUMERIC_VERSION);
		exit(EXIT_SUCCESS);
	case KEY_RUNNING_KERNEL_VMLINUX:
		print_running_kernel_vmlinux();
		exit(EXIT_SUCCESS);
	case ARGP_KEY_ARG:
		require_memory(vector_push(&options->files, argument));
		return 0;
	case ARGP_KEY_END:
		if (options->btf.is_wanted)
			check_encoding(options, state);
		else
			sort_operands(options, state);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

void options_parse(struct options *options, int argc, char **argv)
{
	static const struct argp_child children[] = {
		{ &selection_argp, 0, "Which types:", 1 },
		{ &report_argp, 0, "Reports (default: layouts):", 2 },
		{ &repacking_argp, 0, "What a new order must keep:", 3 },
		{ &format_argp, 0, "How to print it:", 4 },
		{ &inputs_argp, 0, "How to read the files:", 5 },
		{ &btf_argp, 0, "Writing BTF:", 6 },
		{ &version_argp },
		{ 0 },
	};
	static const struct argp argp = {
		own_options,
		parse,
		"[FILE...] [TYPE...]\n[FILE...] TYPE+OFFSET|TYPE.MEMBER...",
		"Show the holes and padding of structs, and how to repack them.\v"
		"Examples:\n"
		"  pahole prog cheese        the layout of struct cheese\n"
		"  pahole -kV prog cheese    the fewest moves that make it smallest\n"
		"  pahole --packable prog    every struct that can shrink\n"
		"  pahole prog cheese+0x28   the member at that offset\n"
		"  pahole task_struct        a type of the running kernel",
		children,
	};

	*options = (struct options){
		.print = { .size = sizeof(options->print), .cacheline_size = host_cacheline_size() },
		.separator = "\t",
	};
	command_start(&argp, argc, argv, options);
}

void options_free(struct options *options)
{
	inputs_free(&options->inputs);
	patch_options_free(&options->patching);
	selection_free(&options->selection);
	questions_free(&options->questions);
	vector_free(&options->files);
}
