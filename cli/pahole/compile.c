/* --compile and --vmlinux_h. */
#include "command.h"
#include "pahole/reports.h"
#include "pahole/selection.h"

enum {
	KEY_COMPILE = 0xa00,
	KEY_VMLINUX_H,
	KEY_SKIP_ATOMIC_TYPEDEFS,
};

static const struct argp_option compile_options[] = {
	{ "compile", KEY_COMPILE, NULL, 0, "C that compiles to the same layouts, with all that they need" },
	{ "vmlinux_h", KEY_VMLINUX_H, NULL, 0, "Like --compile, as a header for BPF programs" },
	{ "skip_emitting_atomic_typedefs", KEY_SKIP_ATOMIC_TYPEDEFS, NULL, 0,
	  "With --compile, leave out the typedefs of <stdatomic.h>" },
	{ 0 },
};

static unsigned emit_flags;

/* Unlike other reports, a header has the enums, the typedefs and the local types too. */
static type_vector every_type(const struct dwarves_model *model)
{
	const struct dwarves_type *type;
	type_vector types = { 0 };

	for (size_t i = 0; (type = dwarves_model_type(model, i)); i++)
		if (dwarves_type_kind(type) == DWARVES_ENUM ||
		    (dwarves_type_name(type) && dwarves_type_kind(type) != DWARVES_BASE))
			require_memory(vector_push(&types, type));
	return types;
}

/* A type that was asked for by name must be there. A whole file is of use without some of its types. */
static void tell_left_out(void *context, const char *message)
{
	const struct run *run = context;

	(run->options->selection.by_name ? complain : remark)("%s", message);
}

static void compile(struct run *run)
{
	const struct options *options = run->options;
	type_vector types = selection_takes_all(&options->selection)
				    ? every_type(run->model)
				    : selection_apply(&options->selection, run->model);
	const struct dwarves_emit_opts opts = {
		.size = sizeof(opts),
		.flags = emit_flags,
		.print_flags = options->print.flags,
		.types = types.items,
		.type_count = types.count,
		.left_out = tell_left_out,
		.context = run,
	};

	if (types.count || !complaint(0))
		exit_on(dwarves_emit(&opts, stdout));
	vector_free(&types);
}

static const struct report_kind compile_kind = { KEY_COMPILE, DWARVES_LOAD_UNITS, "compile", compile, NULL };

static error_t parse(int key, char *argument __attribute__((unused)), struct argp_state *state)
{
	const unsigned unfit = DWARVES_PRINT_JSON | DWARVES_PRINT_EXPAND_TYPES |
			       DWARVES_PRINT_EXPAND_POINTERS | DWARVES_PRINT_NO_ALIGNED |
			       DWARVES_PRINT_NO_PACKED | DWARVES_PRINT_NO_FILLERS;
	struct options *options = state->input;

	switch (key) {
	case KEY_VMLINUX_H:
	case KEY_COMPILE:
		emit_flags |= key == KEY_VMLINUX_H ? DWARVES_EMIT_VMLINUX_H : 0;
		report_select(state, &compile_kind, NULL);
		return 0;
	case KEY_SKIP_ATOMIC_TYPEDEFS:
		emit_flags |= DWARVES_EMIT_NO_ATOMIC_TYPEDEFS;
		return 0;
	case ARGP_KEY_END:
		if (options->report == &compile_kind && (options->print.flags & unfit))
			argp_error(state, "--compile cannot be combined with --json, -E, -p or --suppress_*: "
					  "the result would not compile to the same layouts");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

const struct argp compile_argp = { compile_options, parse };
