/* pdwtags: print the types, functions and variables of each compile unit. */
#include <inttypes.h>

#include "base/map.h"
#include "command.h"
#include "entities.h"
#include "inputs.h"

struct options {
	struct inputs inputs;
	VECTOR(const char *) files;
	bool verbose;
};

/* A function, or else a variable. */
struct entry {
	const struct dwarves_entity *entity;
	const struct dwarves_function *function;
	size_t order;
};

struct dump {
	struct out out;
	bool verbose;
	struct map texts; /* a type -> its definition, which most units repeat */
	VECTOR(char *) to_free;
	VECTOR(struct entry) entries;
	size_t next_entry;
};

static error_t parse(int key, char *argument, struct argp_state *state)
{
	struct options *options = state->input;

	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = &options->inputs;
	else if (key == 'V')
		options->verbose = true;
	else if (key == ARGP_KEY_ARG)
		require_memory(vector_push(&options->files, argument));
	else if (key == ARGP_KEY_NO_ARGS)
		argp_error(state, "no input file");
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static const struct argp argp = {
	(const struct argp_option[]){ { "verbose", 'V', NULL, 0, "Add source positions" }, { 0 } },
	parse,
	"FILE...",
	"Print the types, functions and variables of each compile unit.",
	(const struct argp_child[]){
		{ &inputs_argp, 0, "How to read the files:", 1 }, { &version_argp }, { 0 } },
};

static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	return COMPARE(a->entity->unit, b->entity->unit) ?: COMPARE(a->order, b->order);
}

/* By unit, and in each the functions before the variables. */
static void gather_entries(struct dump *dump, const struct dwarves_model *model)
{
	const struct dwarves_function *function;
	const struct dwarves_variable *variable;
	size_t order = 0;

	for (size_t i = 0; (function = dwarves_model_function(model, i)); i++)
		require_memory(
			vector_push(&dump->entries, (struct entry){ function->entity, function, order++ }));
	for (size_t i = 0; (variable = dwarves_model_variable(model, i)); i++)
		require_memory(
			vector_push(&dump->entries, (struct entry){ variable->entity, NULL, order++ }));
	vector_sort(&dump->entries, compare_entries);
}

static const char *definition_of(struct dump *dump, const struct dwarves_type *type)
{
	char *text = map_get(&dump->texts, (uintptr_t)type);
	struct out printed = { 0 };

	if (text)
		return text;

	FILE *stream = out_open_stream(&printed);

	require_memory(stream);
	exit_on(dwarves_type_print(type, NULL, stream));
	require_memory(fclose(stream) == 0);
	printed.length -= out_last(&printed) == '\n';
	text = strdup(require_text(&printed));
	out_discard(&printed);
	require_memory(text && vector_push(&dump->to_free, text) &&
		       map_put(&dump->texts, (uintptr_t)type, text));
	return text;
}

static void show_position(struct dump *dump, const struct dwarves_position *position)
{
	if (!dump->verbose || !position || !position->file)
		return;
	out_text(&dump->out, "/* ");
	out_source(&dump->out, position);
	out_text(&dump->out, " */\n");
}

static void show_size_of(struct out *out, const struct dwarves_type *type)
{
	if (dwarves_type_flags(type) & DWARVES_TYPE_SIZE_UNKNOWN)
		out_text(out, " /* size: ? */\n\n");
	else
		out_format(out, " /* size: %" PRIu64 " */\n\n", dwarves_type_size(type));
}

static void show_entry(struct dump *dump, const struct entry *entry)
{
	const struct dwarves_entity *entity = entry->entity;
	char *text = entry->function ? prototype_line(entry->function, 0)
				     : declaration_line(entity->type, entity->qualified_name);

	show_position(dump, &entity->position);
	out_text(&dump->out, entity->flags & DWARVES_EXTERNAL ? "" : "static ");
	out_text(&dump->out, text);
	out_char(&dump->out, ';');
	if (entry->function)
		out_format(&dump->out, " /* size: %" PRIu64 " */\n\n", entry->function->code_size);
	else
		show_size_of(&dump->out, entity->type);
	free(text);
}

static void show_entries(struct dump *dump, size_t unit, bool functions)
{
	out_text(&dump->out, functions ? "/* Functions: */\n\n" : "/* Variables: */\n\n");
	for (; dump->next_entry < dump->entries.count; dump->next_entry++) {
		const struct entry *entry = &dump->entries.items[dump->next_entry];

		if (entry->entity->unit != unit || (entry->function != NULL) != functions)
			break;
		show_entry(dump, entry);
	}
}

static void show_unit(struct dump *dump, const struct dwarves_unit *unit, size_t index)
{
	out_text(&dump->out, "/* Unit: ");
	out_name(&dump->out, unit->name);
	out_text(&dump->out, " */\n\n/* Types: */\n\n");
	for (size_t i = 0; i < unit->type_count; i++) {
		out_format(&dump->out, "/* %zu */\n", i + 1);
		show_position(dump, dwarves_type_position(unit->types[i]));
		if (dwarves_type_kind(unit->types[i]) == DWARVES_BASE)
			out_name(&dump->out, dwarves_type_name(unit->types[i]));
		else
			out_text(&dump->out, definition_of(dump, unit->types[i]));
		show_size_of(&dump->out, unit->types[i]);
	}
	show_entries(dump, index, true);
	show_entries(dump, index, false);
}

int main(int argc, char **argv)
{
	const unsigned parts =
		DWARVES_LOAD_UNITS | DWARVES_LOAD_METHODS | DWARVES_LOAD_FUNCTIONS | DWARVES_LOAD_VARIABLES;
	struct options options = { 0 };
	const struct dwarves_unit *unit;

	command_start(&argp, argc, argv, &options);

	struct dwarves_model *model = inputs_load(&options.inputs, options.files.items, options.files.count,
						  parts | (options.verbose ? DWARVES_LOAD_POSITIONS : 0));
	struct dump dump = { { .stream = stdout }, options.verbose };

	gather_entries(&dump, model);
	for (size_t i = 0; !dump.out.failure && (unit = dwarves_model_unit(model, i)); i++)
		show_unit(&dump, unit, i);
	/* What no unit claims sorts last. */
	if (dump.next_entry < dump.entries.count)
		show_unit(&dump, &(struct dwarves_unit){ "(none)" }, SIZE_MAX);
	exit_on(out_finish(&dump.out));
	for (size_t i = 0; i < dump.to_free.count; i++)
		free(dump.to_free.items[i]);
	vector_free(&dump.to_free);
	vector_free(&dump.entries);
	map_free(&dump.texts);
	dwarves_model_free(model);
	inputs_free(&options.inputs);
	vector_free(&options.files);
	return command_status();
}
