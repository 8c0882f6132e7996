#include "file/named.h"

#include "dwarf/code/symbol_index.h"
#include "file/code.h"
#include "file/excerpt.h"
#include "file/intervals.h"
#include "model/binding.h"
#include "model/names.h"
#include "model/sameness.h"

enum {
	/* On a kernel, so many searches cost about as much as reading everything. */
	MOST_SEARCHES = 8
};

#define TYPE_PARTS (DWARVES_LOAD_POSITIONS | DWARVES_LOAD_METHODS)

/* Questions of one kind get an excerpt each, until there have been enough to share a model of everything. */
struct supply {
	unsigned searches;
	const struct dwarves_model *whole;
};

struct named_answers {
	struct supply types, types_with_units, functions, variables;
	struct intervals all_variables; /* of variables.whole; the values are their indexes */
};

static struct named_answers *answers_of(struct dwarves_file *file)
{
	if (!file->named)
		file->named = calloc(1, sizeof(*file->named));
	return file->named;
}

void named_answers_free(struct named_answers *answers)
{
	if (answers)
		intervals_free(&answers->all_variables);
	free(answers);
}

/* A model that lasts as long as the file. A NULL @wanted asks for the whole one. */
static struct dwarves_error *supply_model(struct dwarves_file *file, struct supply *supply, unsigned parts,
					  const struct dwarves_excerpt_opts *wanted,
					  const struct dwarves_model **out)
{
	const struct dwarves_load_opts opts = { .parts = parts };
	bool has_entities = parts & (DWARVES_LOAD_FUNCTIONS | DWARVES_LOAD_VARIABLES);
	bool has_searched_much = supply->searches >= MOST_SEARCHES ||
				 (supply->searches && !has_entities && file->searched_share >= 1);
	bool takes_all = !wanted || has_searched_much;
	struct dwarves_model *model;

	*out = supply->whole;
	if (supply->whole)
		return NULL;

	struct dwarves_error *error =
		takes_all ? excerpt_load_all(file, has_entities ? READ_ENTITIES : READ_WHOLE_UNIT, &opts,
					     &model)
			  : excerpt_load(file, wanted, &opts, &model);

	if (!error)
		error = file_keep(file, model);
	/* Damage in a unit that has no bearing on the question must not fail it. */
	if (error && takes_all && wanted && error->code != DWARVES_ERROR_NO_MEMORY) {
		error_free(error);
		supply->searches = 0;
		file->searched_share = 0;
		return supply_model(file, supply, parts, wanted, out);
	}
	if (error)
		return error;
	supply->searches++;
	supply->whole = takes_all ? model : NULL;
	*out = model;
	return NULL;
}

static struct dwarves_error *model_of_types(struct dwarves_file *file, const char *name, bool with_units,
					    const struct dwarves_model **out)
{
	const struct dwarves_excerpt_opts wanted = { .type_names = &name, .type_name_count = 1 };
	struct named_answers *answers = answers_of(file);

	if (!answers)
		return error_no_memory();
	return supply_model(file, with_units ? &answers->types_with_units : &answers->types,
			    TYPE_PARTS | (with_units ? DWARVES_LOAD_UNITS : 0), &wanted, out);
}

struct dwarves_error *named_types(struct dwarves_file *file, const struct question *question,
				  struct answer *answer)
{
	const struct dwarves_model *model = NULL;
	struct dwarves_error *error = model_of_types(file, question->text, false, &model);
	pointer_list found = { 0 };
	bool is_whole = true;

	if (error)
		return error;
	for (const struct dwarves_type *type = NULL;
	     is_whole && (type = names_find(model, question->text, type));)
		is_whole = vector_push(&found, type);
	return answer_from_list(file, &found, is_whole, answer);
}

/* Strings are interned only within one model. */
static bool are_same_scopes(const struct scope *a, const struct scope *b)
{
	while (a && b && strcmp(a->name, b->name) == 0) {
		a = a->parent;
		b = b->parent;
	}
	return !a && !b;
}

static bool have_same_fields(const struct dwarves_type *a, const struct dwarves_type *b)
{
	if (a->key.size != b->key.size || a->key.field_count != b->key.field_count ||
	    a->key.enumerator_count != b->key.enumerator_count)
		return false;
	for (uint32_t i = 0; i < a->key.field_count; i++)
		if (a->fields[i].bit_offset != b->fields[i].bit_offset ||
		    strcmp(a->fields[i].name ?: "", b->fields[i].name ?: "") != 0)
			return false;
	return true;
}

static bool may_define(const struct dwarves_type *candidate, const struct dwarves_type *type)
{
	if (type_has(candidate, TRAIT_DECLARATION) || strcmp(candidate->key.name, type->key.name) != 0 ||
	    declaration_key(&candidate->key).kind != declaration_key(&type->key).kind ||
	    !are_same_scopes(candidate->key.scope, type->key.scope))
		return false;
	return type_has(type, TRAIT_DECLARATION) || have_same_fields(candidate, type);
}

static bool is_defined_in(const struct dwarves_model *model, const struct dwarves_type *type,
			  const char *unit_name)
{
	for (const struct unit_link *link = type->listing->units; link; link = link->next)
		if (strcmp(model->units.items[link->unit].unit.name, unit_name) == 0)
			return true;
	return false;
}

/*
 * Set *@out to the only one of @found that may define @type, or to NULL. With @with_units, a model that knows
 * which units define the same types in the same order, only those of @unit_name count.
 */
static size_t choose_definition(const struct answer *found, const struct dwarves_type *type,
				const struct dwarves_model *with_units, const char *unit_name,
				const struct dwarves_type **out)
{
	const struct dwarves_type *const *candidates = found->items, *twin = NULL;
	size_t choices = 0;

	*out = NULL;
	for (size_t i = 0; i < found->count; i++) {
		if (with_units && !(twin = names_find(with_units, type->key.name, twin)))
			break;
		if (!may_define(candidates[i], type) || (twin && !is_defined_in(with_units, twin, unit_name)))
			continue;
		choices += type_first_alike(candidates[i]) != *out;
		*out = type_first_alike(candidates[i]);
	}
	*out = choices == 1 ? *out : NULL;
	return choices;
}

struct dwarves_error *named_definition(struct dwarves_file *file, const struct question *question,
				       struct answer *answer)
{
	const struct dwarves_type *type = question->type, *definition = NULL;
	const struct dwarves_model *with_units = NULL;
	struct answer found;
	struct dwarves_error *error = memo_ask_locked(
		file, &(struct question){ .answer = named_types, .text = type->key.name }, &found);

	if (!error && choose_definition(&found, type, NULL, NULL, &definition) > 1 && question->text &&
	    !(error = model_of_types(file, type->key.name, true, &with_units)))
		choose_definition(&found, type, with_units, question->text, &definition);
	answer->items = definition || type_has(type, TRAIT_DECLARATION) ? definition : type;
	return error;
}

static struct dwarves_error *functions_called(struct dwarves_file *file, const struct question *question,
					      struct answer *answer)
{
	const struct dwarves_excerpt_opts wanted = { .function_names = &question->text,
						     .function_name_count = 1 };
	struct named_answers *answers = answers_of(file);
	const struct dwarves_model *model;
	pointer_list found = { 0 };
	bool is_whole = true;

	if (!answers)
		return error_no_memory();

	struct dwarves_error *error =
		supply_model(file, &answers->functions, DWARVES_LOAD_FUNCTIONS | DWARVES_LOAD_DECLARATIONS,
			     &wanted, &model);

	if (error)
		return error;
	for (size_t i = 0; is_whole && i < model->program->functions.count; i++) {
		const struct function *function = model->program->functions.items[i];

		is_whole =
			!function_is_called(function, question->text) || vector_push(&found, &function->info);
	}
	return answer_from_list(file, &found, is_whole, answer);
}

static bool has_copy_at(const struct function *function, uint64_t address)
{
	for (size_t i = 0; i < function->instance_count; i++)
		if (function->instances[i]->info.place->address == address)
			return true;
	return false;
}

static bool add_once(pointer_list *list, const void *item)
{
	for (size_t i = 0; i < list->count; i++)
		if (list->items[i] == item)
			return true;
	return vector_push(list, item);
}

/* Add the function that starts at @address, unless @name is its own, under which it was found already. */
static struct dwarves_error *add_aliased(struct dwarves_file *file, const char *name, uint64_t address,
					 pointer_list *found)
{
	struct answer there, namesakes;
	struct dwarves_error *error = memo_ask_locked(
		file, &(struct question){ .answer = code_copy_at, .number = address }, &there);
	const struct dwarves_copy *copy = there.items;

	if (!copy || function_is_called((const struct function *)copy->function, name))
		return error;
	error = memo_ask_locked(
		file, &(struct question){ .answer = functions_called, .text = copy->function->entity->name },
		&namesakes);

	const struct function *const *functions = namesakes.items;

	for (size_t i = 0; i < namesakes.count; i++)
		if (has_copy_at(functions[i], address) && !add_once(found, functions[i]))
			return error_no_memory();
	return error;
}

/* glibc's printf is only a symbol: the function is called __printf. */
struct dwarves_error *named_functions(struct dwarves_file *file, const struct question *question,
				      struct answer *answer)
{
	const char *name = question->text;
	struct answer called;
	struct dwarves_error *error = memo_ask_locked(
		file, &(struct question){ .answer = functions_called, .text = name }, &called);

	if (error)
		return error;

	const struct symbol_list *list = symbol_index_symbols(file->for_code.dwarf.symbol_index);
	size_t length = strlen(name);
	pointer_list found = { 0 };
	bool is_whole = true;

	for (size_t i = 0; is_whole && i < called.count; i++)
		is_whole = vector_push(&found, ((const void *const *)called.items)[i]);
	for (size_t i = 0; !error && i < list->symbols.count; i++) {
		const struct elf_symbol *symbol = &list->symbols.items[i];

		if (symbol->is_defined && symbol->type == STT_FUNC &&
		    strncmp(symbol->name, name, length) == 0 && strchr("@", symbol->name[length]))
			error = add_aliased(file, name, symbol->address, &found);
	}
	if (!error)
		return answer_from_list(file, &found, is_whole, answer);
	vector_free(&found);
	return error;
}

/* How many addresses @variable has. */
static uint64_t extent_of(const struct variable *variable)
{
	return variable->info.place && !(variable->place.flags & DWARVES_PLACE_THREAD_LOCAL)
		       ? variable->place.size
		       : 0;
}

static const struct dwarves_variable *find_variable(const struct dwarves_model *model, uint64_t address)
{
	for (size_t i = 0; i < model->program->variables.count; i++) {
		const struct variable *variable = model->program->variables.items[i];

		if (address - variable->place.address < extent_of(variable))
			return &variable->info;
	}
	return NULL;
}

/* Static variables in a function are called NAME.1 by gcc, and FUNCTION.NAME by clang. Add each part. */
static bool add_symbol_names(const struct elf_symbol *symbol, struct arena *arena, pointer_list *names)
{
	char *name = arena_copy(arena, symbol->name, strlen(symbol->name) + 1), *rest = NULL;

	if (!name)
		return false;
	name[strcspn(name, "@")] = '\0';
	for (const char *part = strtok_r(name, ".", &rest); part; part = strtok_r(NULL, ".", &rest))
		if (!strchr("0123456789", *part) && !vector_push(names, part))
			return false;
	return true;
}

/* Try the units that mention the names of the symbols at @address. */
static struct dwarves_error *find_by_symbol(struct dwarves_file *file, const struct symbol_list *list,
					    uint64_t address, struct answer *answer)
{
	struct arena arena = { 0 };
	pointer_list names = { 0 };
	struct dwarves_error *error = NULL;

	for (size_t i = 0; !error && i < list->symbols.count; i++) {
		const struct elf_symbol *symbol = &list->symbols.items[i];

		if (symbol->type == STT_OBJECT && address - symbol->address < symbol->size &&
		    !add_symbol_names(symbol, &arena, &names))
			error = error_no_memory();
	}

	const struct dwarves_excerpt_opts wanted = { .variable_names = (const char *const *)names.items,
						     .variable_name_count = names.count };
	const struct dwarves_model *model;

	if (!error && names.count &&
	    !(error = supply_model(file, &file->named->variables, DWARVES_LOAD_VARIABLES, &wanted, &model)))
		answer->items = find_variable(model, address);
	vector_free(&names);
	arena_free(&arena);
	return error;
}

static struct dwarves_error *find_among_all(struct dwarves_file *file, uint64_t address,
					    struct answer *answer)
{
	struct intervals *index = &file->named->all_variables;
	const struct dwarves_model *model;
	struct dwarves_error *error =
		supply_model(file, &file->named->variables, DWARVES_LOAD_VARIABLES, NULL, &model);

	if (error)
		return error;

	struct variable *const *variables = model->program->variables.items;
	size_t count = model->program->variables.count, first = count;

	if (!index->items.count) {
		if (!vector_reserve(&index->items, count))
			return error_no_memory();
		for (size_t i = 0; i < count; i++)
			intervals_add(index, variables[i]->place.address,
				      variables[i]->place.address + extent_of(variables[i]), i);
		if (!intervals_make_ready(index))
			return error_no_memory();
	}

	struct interval_walk covering = intervals_overlapping(index, address, address);

	for (const struct interval *each; (each = interval_next(&covering));)
		first = min_u64(first, each->value);
	answer->items = first < count ? &variables[first]->info : NULL;
	return NULL;
}

struct dwarves_error *named_variable_at(struct dwarves_file *file, const struct question *question,
					struct answer *answer)
{
	const struct open_dwarf *dwarf;
	struct dwarves_error *error = file_dwarf(file, WANT_EVERY_SECTION, &dwarf);

	if (error || !answers_of(file))
		return error ?: error_no_memory();
	if (!file->named->variables.whole)
		error = find_by_symbol(file, symbol_index_symbols(dwarf->symbol_index), question->number,
				       answer);
	return error || answer->items ? error : find_among_all(file, question->number, answer);
}
