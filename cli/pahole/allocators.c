#include "pahole/allocators.h"

#include "command.h"

#define KEY_ALLOCATOR 0xb90

const struct allocator usual_allocators[2] = { { "kmalloc", DWARVES_KMALLOC }, { "malloc", DWARVES_GLIBC } };

bool allocator_class(const struct allocator *allocator, const struct dwarves_type *type, uint64_t size,
		     struct dwarves_size_class *out)
{
	/* With a flexible array, the program asks for more than the size. */
	return !(dwarves_type_flags(dwarves_type_strip(type)) & DWARVES_TYPE_FLEXIBLE) &&
	       dwarves_size_class(allocator->kind, type, size, out);
}

static void show_class(struct run *run, const struct dwarves_type *type)
{
	uint64_t size = dwarves_type_size(type);
	struct dwarves_size_class class = { 0 };
	bool is_known = allocator_class(run->options->allocator, type, size, &class);

	row_start(run, type);
	row_number_if_known(run, "size", size, !(dwarves_type_flags(type) & DWARVES_TYPE_SIZE_UNKNOWN));
	row_number_if_known(run, "class", class.taken, is_known);
	row_number_if_known(run, "slack", class.usable - size, is_known);
	row_number_if_known(run, "above_class_below", size - class.usable_below,
			    is_known && class.usable_below);
	row_end(run);
}

static void show_heading(struct run *run)
{
	const char *gap = run->options->separator;

	if (run->report.is_json)
		json_string(&run->report.out, "allocator", run->options->allocator->name);
	else if (!(run->options->print.flags & DWARVES_PRINT_QUIET))
		out_format(&run->report.out, "NAME%sSIZE%sCLASS%sSLACK%sABOVE\n", gap, gap, gap, gap);
}

const struct report_kind allocator_report = { .key = KEY_ALLOCATOR,
					      .name = "allocator",
					      .prepare = show_heading,
					      .show = show_class,
					      .reads_only_selected = true };

static const struct allocator *allocator_called(const char *name)
{
	static const struct allocator others[] = { { "jemalloc", DWARVES_JEMALLOC },
						   { "jemalloc8", DWARVES_JEMALLOC_8 } };

	name = strcmp(name, "glibc") == 0 ? "malloc" : name;
	for (size_t i = 0; i < ARRAY_SIZE(usual_allocators); i++)
		if (strcmp(name, usual_allocators[i].name) == 0)
			return &usual_allocators[i];
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		if (strcmp(name, others[i].name) == 0)
			return &others[i];
	return NULL;
}

static error_t parse(int key, char *argument, struct argp_state *state)
{
	struct options *options = state->input;

	if (key != KEY_ALLOCATOR)
		return ARGP_ERR_UNKNOWN;
	options->allocator = allocator_called(argument);
	if (!options->allocator)
		argp_error(state, "--allocator takes kmalloc, glibc, jemalloc or jemalloc8, not '%s'",
			   argument);
	return 0;
}

const struct argp allocator_argp = {
	(const struct argp_option[]){
		{ "allocator", KEY_ALLOCATOR, "NAME", 0,
		  "Size class, slack and distance to the class below, in kmalloc, glibc, jemalloc or "
		  "jemalloc8" },
		{ 0 },
	},
	parse,
};
