#include "pglobal/reports.h"

#include <inttypes.h>

#include "command.h"
#include "entities.h"
#include "report.h"
#include "symbol_report.h"

/* A variable or a function. */
struct global {
	const struct dwarves_entity *entity;
	const struct dwarves_variable *variable;
	const struct dwarves_function *function;
	const struct dwarves_place *place; /* or NULL */
	uint64_t size;
	size_t number; /* in the model */
};

typedef VECTOR(struct global) global_list;

static struct global variable_global(const struct dwarves_variable *variable, size_t number)
{
	return (struct global){ variable->entity,
				variable,
				NULL,
				variable->place,
				variable->place ? variable->place->size : 0,
				number };
}

/* Its place is that of the copy which callers reach by its name. */
static struct global function_global(const struct dwarves_function *function, size_t number)
{
	const struct dwarves_copy *chosen = dwarves_function_copy(function, 0), *copy;

	for (size_t i = 1; chosen && chosen->flags && (copy = dwarves_function_copy(function, i)); i++)
		chosen = copy->flags ? chosen : copy;
	return (struct global){ function->entity,    NULL,  function, chosen ? chosen->place : NULL,
				function->code_size, number };
}

static int compare_names(const void *left, const void *right)
{
	const struct global *a = left, *b = right;

	return strcmp(a->entity->qualified_name, b->entity->qualified_name) ?: COMPARE(a->number, b->number);
}

static int compare_sizes(const void *left, const void *right)
{
	return COMPARE(((const struct global *)right)->size, ((const struct global *)left)->size)
		       ?: compare_names(left, right);
}

static int compare_addresses(const void *left, const void *right)
{
	const struct dwarves_place *a = ((const struct global *)left)->place,
				   *b = ((const struct global *)right)->place;

	if (!a || !b)
		return COMPARE(!a, !b) ?: compare_names(left, right);
	return strcmp(a->input, b->input) ?: COMPARE(a->flags & DWARVES_PLACE_THREAD_LOCAL, b->flags & DWARVES_PLACE_THREAD_LOCAL) ?:
	       COMPARE(a->address, b->address) ?: compare_names(left, right);
}

/* What has no place was left out by the compiler or the linker, unless the input has no places at all. */
static bool is_listed(const struct options *options, const struct global *global, bool has_places)
{
	unsigned flags = global->entity->flags;
	bool is_global = (flags & DWARVES_EXTERNAL) && !(flags & DWARVES_IN_FUNCTION);

	if (!filter_keeps_entity(&options->filter, global->entity))
		return false;
	if (flags & DWARVES_UNDEFINED)
		return options->undefined;
	return (is_global || options->statics) &&
	       (global->place || (!has_places && (flags & DWARVES_EXTERNAL)));
}

static void narrow(const struct options *options, global_list *list)
{
	bool has_places = false;
	size_t kept = 0;

	for (size_t i = 0; i < list->count; i++)
		has_places |= list->items[i].place != NULL;
	for (size_t i = 0; i < list->count; i++)
		if (is_listed(options, &list->items[i], has_places))
			list->items[kept++] = list->items[i];
	list->count = kept;
}

static void out_details(struct out *out, const struct options *options, const struct global *global)
{
	const struct dwarves_place *place = global->place;

	out_text(out, " /* ");
	if (place) {
		out_format(out, "size: %" PRIu64 ", ", global->size);
		out_place(out, place);
		out_text(out, place->flags & DWARVES_PLACE_THREAD_LOCAL ? ", thread-local, "
			      : place->flags & DWARVES_PLACE_PER_CPU	? ", per-CPU, "
									: ", ");
	}
	if (global->entity->flags & DWARVES_FROM_DECLARATION)
		out_text(out, "defined without debug info, declared at ");
	out_source(out, &global->entity->position);
	if (options->files.count > 1 || strcmp(global->entity->input, options->files.items[0]) != 0) {
		out_text(out, ", in ");
		out_name(out, global->entity->input);
	}
	out_text(out, " */");
}

static void out_global(struct out *out, const struct options *options, const struct global *global)
{
	const struct dwarves_entity *entity = global->entity;
	unsigned place_flags = global->place ? global->place->flags : 0;
	char *text = NULL;

	if (global->function)
		text = prototype_line(global->function, 0);
	else
		exit_on(dwarves_type_declaration(entity->type, entity->qualified_name, NULL, &text));
	out_text(out, entity->flags & DWARVES_UNDEFINED	 ? "extern "
		      : entity->flags & DWARVES_EXTERNAL ? ""
							 : "static ");
	out_text(out, place_flags & DWARVES_PLACE_THREAD_LOCAL ? "__thread " : "");
	out_text(out, text);
	out_char(out, ';');
	if (global->variable)
		out_format(out, " /* %" PRIu32 " */", entity->declarations);
	if (options->verbose)
		out_details(out, options, global);
	else if (place_flags & DWARVES_PLACE_PER_CPU)
		out_text(out, " /* per-CPU */");
	out_text(out, "\n\n");
	free(text);
}

static void json_global(struct out *out, const struct global *global)
{
	if (global->variable) {
		json_open_variable(out, global->variable);
	} else {
		json_open_function(out, global->function, 0);
		json_copies(out, global->function);
	}
	json_close_object(out);
}

/* Empties @list. Returns how many of those that it shows have no type. */
static size_t report_list(struct report *report, const struct options *options, global_list *list)
{
	size_t untyped = 0;

	narrow(options, list);
	vector_sort(list, options->order == BY_SIZE	 ? compare_sizes
			  : options->order == BY_ADDRESS ? compare_addresses
							 : compare_names);
	for (size_t i = 0; i < list->count; i++) {
		untyped += (list->items[i].entity->flags & DWARVES_UNTYPED) != 0;
		report_item(report);
		if (options->json)
			json_global(&report->out, &list->items[i]);
		else
			out_global(&report->out, options, &list->items[i]);
	}
	vector_free(list);
	return untyped;
}

void report_globals(const struct options *options, const struct dwarves_model *model)
{
	global_list list = { 0 };
	struct report report;
	size_t untyped = 0;

	report_start(&report, options->json, "pglobal", "globals");
	for (size_t i = 0; options->variables && dwarves_model_variable(model, i); i++)
		require_memory(vector_push(&list, variable_global(dwarves_model_variable(model, i), i)));
	untyped += report_list(&report, options, &list);
	for (size_t i = 0; options->functions && dwarves_model_function(model, i); i++)
		require_memory(vector_push(&list, function_global(dwarves_model_function(model, i), i)));
	untyped += report_list(&report, options, &list);
	report_end(&report);
	remark_untyped(untyped);
}

static bool is_wanted_symbol(const void *context, const struct dwarves_symbol *symbol)
{
	const struct options *options = context;

	return (symbol->is_code ? options->functions : options->variables) &&
	       filter_keeps_symbol(&options->filter, symbol);
}

void report_global_symbols(const struct options *options, const struct dwarves_model *model)
{
	remark_filtered_units(&options->inputs);
	report_symbols(&(struct symbol_report){ .command = "pglobal",
						.is_json = options->json,
						.only_undescribed = options->report == REPORT_UNDESCRIBED,
						.is_wanted = is_wanted_symbol,
						.options = options },
		       model);
}

/* Whether several CPUs can write to it while the program runs. */
static bool can_be_contended(const struct dwarves_place *place)
{
	/* Common symbols have no neighbours until they are linked. */
	static const char *const settled[] = { ".data.rel.ro", ".data..ro_after_init", ".init", ".rodata",
					       "COMMON" };

	if (!place || !place->size || !place->section ||
	    (place->flags & ~DWARVES_PLACE_UNLINKED) != DWARVES_PLACE_WRITABLE)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(settled); i++)
		if (strncmp(place->section, settled[i], strlen(settled[i])) == 0)
			return false;
	return true;
}

/* The cacheline that holds byte @offset of @place, as the place where it starts. */
static struct dwarves_place line_at(const struct dwarves_place *place, uint64_t offset, uint64_t line_size)
{
	struct dwarves_place line = *place;
	uint64_t start = place->flags & DWARVES_PLACE_UNLINKED ? place->offset : place->address;
	uint64_t step = offset - (start + offset) % line_size;

	line.address += step;
	/* The first line of a section may start before it. */
	line.offset = (int64_t)(line.offset + step) < 0 ? 0 : line.offset + step;
	line.size = line_size;
	return line;
}

static bool starts_in(const struct dwarves_place *place, const struct dwarves_place *line)
{
	return place->input == line->input && place->address - line->address < line->size &&
	       (!(place->flags & DWARVES_PLACE_UNLINKED) ||
		place->address - place->offset == line->address - line->offset);
}

static void text_cacheline(struct out *out, const struct options *options, const struct dwarves_place *line,
			   const struct global *first, const struct global *end)
{
	out_text(out, "/* cacheline at ");
	out_place(out, line);
	out_text(out, ": ");
	out_count(out, end - first, "writable variable");
	out_text(out, " */\n");
	for (const struct global *each = first; each < end; each++) {
		char *text = declaration_line(each->entity->type, each->entity->qualified_name);

		out_format(out, "\t%s;%*s /* %5" PRId64 " %5" PRIu64 " */", text,
			   (int)(55 - min_u64(strlen(text), 55)), "",
			   (int64_t)(each->place->address - line->address), each->size);
		if (options->verbose)
			out_details(out, options, each);
		out_char(out, '\n');
		free(text);
	}
	out_char(out, '\n');
}

static void json_cacheline(struct out *out, const struct dwarves_place *line, const struct global *first,
			   const struct global *end)
{
	json_open_object(out, NULL);
	json_string(out, "input", line->input);
	json_place(out, line);
	json_open_array(out, "variables");
	for (const struct global *each = first; each < end; each++)
		json_global(out, each);
	json_close_array(out);
	json_close_object(out);
}

void report_cachelines(const struct options *options, const struct dwarves_model *model)
{
	const struct dwarves_variable *variable;
	global_list list = { 0 };
	struct report report;

	for (size_t i = 0; (variable = dwarves_model_variable(model, i)); i++)
		if (can_be_contended(variable->place) &&
		    filter_keeps_entity(&options->filter, variable->entity))
			require_memory(vector_push(&list, variable_global(variable, i)));
	vector_sort(&list, compare_addresses);
	report_start(&report, options->json, "pglobal", "shared_cachelines");
	/* A shared line is the last one of its first variable. Its last variable may reach into the next. */
	for (size_t first = 0, end; first < list.count; first = max_u64(first + 1, end - 1)) {
		const struct global *items = list.items;
		struct dwarves_place line =
			line_at(items[first].place, items[first].size - 1, options->cacheline_size);

		for (end = first + 1; end < list.count && starts_in(items[end].place, &line);)
			end++;
		if (items[end - 1].place->address == items[first].place->address)
			continue;
		report_item(&report);
		if (options->json)
			json_cacheline(&report.out, &line, &items[first], &items[end]);
		else
			text_cacheline(&report.out, options, &line, &items[first], &items[end]);
	}
	report_end(&report);
	vector_free(&list);
}
