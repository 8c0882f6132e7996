#include "pfunct/reports.h"

#include <elf.h>
#include <inttypes.h>
#include <search.h>

#include "base/map.h"
#include "command.h"
#include "entities.h"
#include "pfunct/body.h"
#include "pfunct/compile.h"
#include "report.h"
#include "symbol_report.h"
#include "unused_options.h"

struct run {
	const struct options *options;
	struct report report;
	struct out *out;
	struct map shown_types;
	void *shown_names;	 /* a tree of tsearch() */
	size_t shown_type_count; /* for this function */
};

static void out_prototype(struct run *run, const struct dwarves_function *function)
{
	char *text = prototype_line(function, run->options->print_flags);

	out_text(run->out, function->entity->flags & DWARVES_DECLARED_INLINE ? "inline " : "");
	out_text(run->out, text);
	out_text(run->out, ";\n");
	free(text);
}

static void show_type(struct run *run, const struct dwarves_type *type)
{
	const struct dwarves_print_opts opts = { sizeof(opts), run->options->json ? DWARVES_PRINT_JSON : 0 };

	/* The library writes to the stream itself, so the JSON writer cannot know of the type before. */
	out_text(run->out, run->options->json && run->shown_type_count++ ? "," : "");
	report_flush(&run->report);
	exit_on(dwarves_type_print(type, &opts, stdout));
	out_text(run->out, run->options->json ? "" : "\n");
}

/* Define the named types in @type, each after those that its own name needs, and once only. */
static void show_types_in(struct run *run, const struct dwarves_type *type, size_t unit)
{
	type = dwarves_type_definition_in(type, unit);
	if (!type || map_get(&run->shown_types, (uintptr_t)type))
		return;
	require_memory(map_put(&run->shown_types, (uintptr_t)type, type));

	enum dwarves_kind kind = dwarves_type_kind(type);

	if (dwarves_type_target(type) && kind != DWARVES_ENUM)
		show_types_in(run, dwarves_type_target(type), unit);
	for (size_t i = 0; dwarves_type_parameter(type, i); i++)
		show_types_in(run, dwarves_type_parameter(type, i), unit);
	if (dwarves_type_name(type) &&
	    (kind == DWARVES_TYPEDEF || (kind >= DWARVES_STRUCT && kind <= DWARVES_ENUM)))
		show_type(run, type);
}

static void json_function(struct run *run, const struct dwarves_function *function)
{
	json_open_function(run->out, function, run->options->print_flags);
	json_copies(run->out, function);
	if (run->options->variables)
		json_body(run->out, function, run->options->inlined_calls);
	if (run->options->expand_types) {
		json_open_array(run->out, "types");
		run->shown_type_count = 0;
		show_types_in(run, function->entity->type, function->entity->unit);
		json_close_array(run->out);
	}
	json_close_object(run->out);
}

static void text_function(struct run *run, const struct dwarves_function *function)
{
	const struct options *options = run->options;
	const struct dwarves_position *position = &function->entity->position;

	if (options->expand_types)
		show_types_in(run, function->entity->type, function->entity->unit);
	if (options->position) {
		out_text(run->out, "/* Used at: ");
		out_name(run->out, position->unit);
		out_format(run->out, " */\n/* <%" PRIx64 "> ", position->entry_offset);
		out_source(run->out, position);
		out_text(run->out, " */\n");
	}
	out_prototype(run, function);
	if (options->variables)
		text_body(run->out, function, options->inlined_calls);
	if (options->verbose || options->variables)
		out_format(run->out, "/* definitions: %" PRIu64 " */\n\n", function->definitions);
}

static int compare_text(const void *left, const void *right)
{
	return strcmp(left, right);
}

/* Overloads, and static functions of different files, would repeat a line that tells nothing new. */
static void text_name(struct run *run, const char *name)
{
	if (!run->options->all && tfind(name, &run->shown_names, compare_text))
		return;
	require_memory(tsearch(name, &run->shown_names, compare_text));
	out_name(run->out, name);
	out_char(run->out, '\n');
}

static void show_function(struct run *run, const struct dwarves_function *function)
{
	report_item(&run->report);
	if (run->options->json)
		json_function(run, function);
	else if (run->options->prototypes)
		text_function(run, function);
	else
		text_name(run, function->entity->qualified_name);
}

/* "name: 1 2". @second_key is NULL if there is only one number. */
static void show_numbers(struct run *run, const struct dwarves_function *function, const char *key,
			 uint64_t value, const char *second_key, uint64_t second)
{
	report_item(&run->report);
	if (run->options->json) {
		json_open_named(run->out, function->entity->qualified_name);
		json_string(run->out, "unit", function->entity->position.unit);
		json_number(run->out, key, value);
		if (second_key)
			json_number(run->out, second_key, second);
		json_close_object(run->out);
		return;
	}
	out_name(run->out, function->entity->qualified_name);
	out_format(run->out, ": %" PRIu64, value);
	if (second_key)
		out_format(run->out, " %" PRIu64, second);
	out_char(run->out, '\n');
}

static void show_unless_zero(struct run *run, const struct dwarves_function *function, const char *key,
			     uint64_t value)
{
	if (value)
		show_numbers(run, function, key, value, NULL, 0);
}

static void show_size(struct run *run, const struct dwarves_function *function)
{
	show_unless_zero(run, function, "size", function->code_size);
}

static void show_parameter_count(struct run *run, const struct dwarves_function *function)
{
	show_numbers(run, function, "parameters", function->parameter_count, NULL, 0);
}

static void show_name_length(struct run *run, const struct dwarves_function *function)
{
	show_numbers(run, function, "length", strlen(function->entity->name), NULL, 0);
}

static void show_variable_count(struct run *run, const struct dwarves_function *function)
{
	show_unless_zero(run, function, "variables", body_tally(function).variables);
}

static void show_label_count(struct run *run, const struct dwarves_function *function)
{
	show_unless_zero(run, function, "labels", body_tally(function).labels);
}

static void show_inlined_into(struct run *run, const struct dwarves_function *function)
{
	struct tally tally = body_tally(function);

	if (tally.inlined_calls)
		show_numbers(run, function, "calls", tally.inlined_calls, "size", tally.inlined_bytes);
}

static void show_inlined_totals(struct run *run, const struct dwarves_function *function)
{
	uint64_t start = out_position(run->out);

	if (!function->inlined_calls)
		return;
	if (run->options->json) {
		show_numbers(run, function, "calls", function->inlined_calls, "size",
			     function->inlined_bytes);
		return;
	}
	out_name(run->out, function->entity->qualified_name);
	out_repeat(run->out, ' ', 32 - min_u64(out_position(run->out) - start, 32));
	out_format(run->out, " %6" PRIu64 " / %5" PRIu64 " = %5" PRIu64 " %5" PRIu64 "\n",
		   function->inlined_bytes, function->inlined_calls,
		   function->inlined_bytes / function->inlined_calls, function->definitions);
}

static void text_copy(struct run *run, const struct dwarves_copy *copy, uint64_t address)
{
	struct dwarves_place place = *copy->place;
	uint64_t offset = address - place.address;

	place.address += offset;
	place.offset += offset;
	out_text(run->out, "/* ");
	out_name(run->out, copy->symbol ? copy->symbol : copy->function->entity->qualified_name);
	if (offset)
		out_format(run->out, "+0x%" PRIx64, offset);
	out_text(run->out, " at ");
	out_place(run->out, &place);
	out_text(run->out, ", from ");
	out_name(run->out, copy->unit_name);
	out_text(run->out, " */\n");
	/* A clone, or a copy that has lost a parameter, has a good reason. */
	if (!offset && copy->flags == DWARVES_COPY_PARAMETER_MOVED)
		out_text(run->out, "/* These are not the ABI's registers: the compiler may mean where the "
				   "prologue puts them. */\n");
	text_locations(run->out, copy, address);
}

/* Counts in *@shown the copies of the function that have been shown. */
static void show_copy(struct run *run, const struct dwarves_copy *copy, uint64_t address, size_t *shown)
{
	report_item(&run->report);
	if (run->options->json) {
		json_open_copy(run->out, copy);
		json_string(run->out, "function", copy->function->entity->qualified_name);
		json_number(run->out, "at", address - copy->place->address);
		json_locations(run->out, copy, address);
		json_close_object(run->out);
		return;
	}
	if (!(*shown)++)
		out_prototype(run, copy->function);
	text_copy(run, copy, address);
}

static void show_locations(struct run *run, const struct dwarves_function *function)
{
	const struct options *options = run->options;
	const struct dwarves_copy *copy;
	size_t shown = 0;

	if (!dwarves_function_copy(function, 0) && options->names.count)
		remark("'%s' has no code of its own; --addr shows it where it was inlined",
		       function->entity->qualified_name);
	for (size_t i = 0; (copy = dwarves_function_copy(function, i)); i++) {
		uint64_t address;

		if (!options->addresses.count && !(copy->flags & DWARVES_COPY_COLD))
			show_copy(run, copy, copy->place->address, &shown);
		for (size_t j = 0; j < options->addresses.count; j++)
			if (copy_holds(copy, &options->addresses.items[j], &address))
				show_copy(run, copy, address, &shown);
	}
	out_text(run->out, shown ? "\n" : "");
}

static bool is_wanted_symbol(const void *context, const struct dwarves_symbol *symbol)
{
	const struct options *options = context;
	bool is_named = !options->names.count;

	for (size_t i = 0; i < options->names.count; i++)
		is_named |= symbol_is_called(symbol->name, options->names.items[i]);
	return is_named && symbol->is_code && filter_keeps_symbol(&options->filter, symbol) &&
	       (!options->externals || symbol->binding != STB_LOCAL);
}

static bool is_in_symtab(const struct options *options, const struct dwarves_symbol *symbol)
{
	return (symbol->type == STT_FUNC || symbol->type == STT_GNU_IFUNC) &&
	       is_wanted_symbol(options, symbol) && (!options->only_exported_symbols || symbol->is_exported);
}

static void show_symbol(struct run *run, const struct dwarves_symbol *symbol)
{
	const struct dwarves_place *place = symbol->place;

	report_item(&run->report);
	if (run->options->json) {
		json_open_named(run->out, symbol->name);
		json_number(run->out, "index", symbol->index);
		json_string(run->out, "input", place->input);
		json_place(run->out, place);
		json_close_object(run->out);
		return;
	}
	out_format(run->out, "%2" PRIu32 ": ", symbol->index);
	out_name(run->out, symbol->name);
	out_format(run->out, " %#" PRIx64 " %5" PRIu64 "\n",
		   place->flags & DWARVES_PLACE_UNLINKED ? place->offset : place->address, place->size);
}

#define WITH_BODIES (DWARVES_LOAD_FUNCTIONS | DWARVES_LOAD_BODIES)

static const struct report_kind {
	int key;
	unsigned parts;
	const char *name;
	void (*show)(struct run *run, const struct dwarves_function *function);
} kinds[] = {
	{ 0, DWARVES_LOAD_FUNCTIONS, "functions", show_function },
	{ 's', DWARVES_LOAD_FUNCTIONS, "sizes", show_size },
	{ 'p', DWARVES_LOAD_FUNCTIONS, "nr_parms", show_parameter_count },
	{ 'N', DWARVES_LOAD_FUNCTIONS, "function_name_len", show_name_length },
	{ 'S', WITH_BODIES, "nr_variables", show_variable_count },
	{ 'g', WITH_BODIES, "goto_labels", show_label_count },
	{ 'I', WITH_BODIES, "inline_expansions_stats", show_inlined_into },
	{ 't', WITH_BODIES, "total_inline_stats", show_inlined_totals },
	{ KEY_LOCATIONS, WITH_BODIES | DWARVES_LOAD_LOCATIONS, "locations", show_locations },
	{ KEY_SYMTAB, DWARVES_LOAD_SYMBOLS | DWARVES_LOAD_WITHOUT_DWARF, "symtab" },
	{ KEY_SYMBOLS, SYMBOL_REPORT_PARTS, "symbols" },
	{ KEY_UNDESCRIBED, SYMBOL_REPORT_PARTS, "undescribed" },
	{ KEY_COMPILE, DWARVES_LOAD_FUNCTIONS | DWARVES_LOAD_UNITS, "compile" },
};

/* The modes are the names of the kinds. */
static const struct option_scope scopes[] = {
	{ "verbose variables inline_expansions decl_info", "functions" },
	{ "prototypes no_parm_names", "functions locations" },
	{ "expand_types", "functions compile" },
};

static const struct report_kind *kind_of(const struct options *options)
{
	const struct report_kind *kind = kinds;

	while (kind->key != options->report)
		kind++;
	return kind;
}

void remark_unused_by_report(const struct options *options)
{
	char option[64];

	snprintf(option, sizeof(option), "--%s", kind_of(options)->name);
	remark_unused_options(scopes, ARRAY_SIZE(scopes), kind_of(options)->name, option);
}

static bool shows_prototypes(const struct options *options)
{
	return options->report ? options->report == KEY_LOCATIONS : options->prototypes || options->json;
}

unsigned report_parts(const struct options *options)
{
	/* Only declarations tell the prototypes of functions in assembly. */
	unsigned parts = kind_of(options)->parts | DWARVES_LOAD_DECLARATIONS;

	if (shows_prototypes(options))
		parts |= DWARVES_LOAD_DECL_TAGS;
	if (!options->report && options->variables)
		parts |= DWARVES_LOAD_BODIES;
	if (!options->report && options->expand_types)
		parts |= DWARVES_LOAD_UNITS;
	return parts;
}

static size_t count_untyped(const struct selection *selection)
{
	size_t count = 0;

	for (size_t i = 0; i < selection->functions.count; i++)
		count += (selection->functions.items[i]->entity->flags & DWARVES_UNTYPED) != 0;
	return count;
}

static void keep_name(void *name __attribute__((unused)))
{
}

void report_run(const struct options *options, const struct selection *selection)
{
	const struct report_kind *kind = kind_of(options);
	const struct dwarves_symbol *symbol;
	struct run run = { options, .out = &run.report.out };

	if (shows_prototypes(options) || options->report == 'p' || options->report == KEY_COMPILE)
		remark_untyped(count_untyped(selection));
	if (options->report == KEY_SYMBOLS || options->report == KEY_UNDESCRIBED) {
		remark_filtered_units(&options->inputs);
		report_symbols(
			&(struct symbol_report){ .command = "pfunct",
						 .is_json = options->json,
						 .only_undescribed = options->report == KEY_UNDESCRIBED,
						 .is_wanted = is_wanted_symbol,
						 .options = options },
			selection->model);
		return;
	}
	if (options->report == KEY_COMPILE) {
		compile_functions(options, selection);
		return;
	}
	report_start(&run.report, options->json, "pfunct", kind->name);
	if (options->report == 't' && !options->json)
		out_format(run.out, "%-32s %6s / %5s = %5s %5s\n", "name", "totsz", "exp#", "avgsz", "src#");
	for (size_t i = 0; i < selection->functions.count; i++)
		kind->show(&run, selection->functions.items[i]);
	for (size_t i = 0;
	     options->report == KEY_SYMTAB && (symbol = dwarves_model_symbol(selection->model, i)); i++)
		if (is_in_symtab(options, symbol))
			show_symbol(&run, symbol);
	report_end(&run.report);
	map_free(&run.shown_types);
	tdestroy(run.shown_names, keep_name);
}
