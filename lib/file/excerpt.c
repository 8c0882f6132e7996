/*
 * An excerpt is made in rounds. The first reads the units that mention the wanted names, or hold the wanted
 * addresses. What it finds may depend on other names: g++ describes a member's class by name alone if another
 * unit has its vtable, and the symbol tcp_sendmsg.cold leads to a function that other units declare. Then the
 * next round reads the units that mention those as well.
 */
#include "file/excerpt.h"

#include "base/cxx_name.h"
#include "dwarf/code/entities.h"
#include "file/mentions.h"
#include "file/unit_table.h"
#include "model/names.h"

enum {
	SHORT_ROUND_BYTES = 1 << 20,
	MOST_ROUNDS = 2,      /* after which reading everything is quicker */
	MOST_EARLY_UNITS = 4, /* that are tried for a first definition */
};

struct maker {
	struct dwarves_file *file;
	const struct open_dwarf *dwarf;
	const struct dwarves_excerpt_opts *wanted;
	const struct dwarves_load_opts *opts;
	bool has_cxx; /* types are wanted, and some unit may be C++ */
	struct stems stems;
	struct arena mentions;
	struct unit_choice choice;
	struct map visited; /* types, in one round */
	VECTOR(const struct dwarves_type *) to_visit;
};

static void maker_free(struct maker *maker)
{
	stems_free(&maker->stems);
	arena_free(&maker->mentions);
	vector_free(&maker->choice.units);
	map_free(&maker->visited);
	vector_free(&maker->to_visit);
}

/* Whether @typed, such as `a::b::` or `::`, names the last of the scopes that end in @scope, but for inline
 * namespaces. */
static bool scopes_read_as(const struct scope *scope, struct words typed)
{
	if (!words_length(typed) || (!scope && words_are(typed, "::")))
		return true;
	if (!scope || words_length(typed) < strlen("::"))
		return false;

	struct words last = cxx_name_last_part((struct words){ typed.start, typed.end - strlen("::") });

	if (words_length(last) && cxx_name_reads_as(words_of(scope->name), last))
		return scopes_read_as(scope->parent, (struct words){ typed.start, last.start });
	return scope->kind == SCOPE_INLINE_NAMESPACE && scopes_read_as(scope->parent, typed);
}

bool function_is_called(const struct function *function, const char *name)
{
	const struct dwarves_entity *entity = &function->entity.info;
	struct words qualified = words_of(entity->qualified_name), last = cxx_name_last_part(words_of(name));

	/* As in the source, std::list::clear stands for std::__cxx11::list::clear. */
	if (last.start != name && cxx_name_reads_as(words_of(entity->name ?: ""), last) &&
	    scopes_read_as(function->entity.scope, (struct words){ name, last.start }))
		return true;
	if (strncmp(name, "::", 2) == 0)
		return cxx_name_reads_as(qualified, words_of(name + 2));
	for (struct words tail = qualified; tail.start; tail = cxx_name_inner_parts(tail))
		if (cxx_name_reads_as(tail, words_of(name)))
			return true;
	for (size_t i = 0; i < function->instance_count; i++)
		if (function->instances[i]->info.symbol &&
		    strcmp(function->instances[i]->info.symbol, name) == 0)
			return true;
	return entity->linkage_name && strcmp(entity->linkage_name, name) == 0;
}

static bool section_holds(struct span section, const char *text)
{
	return section.size && memmem(section.data, section.size, text, strlen(text));
}

/* What a C++ unit tells of a struct also counts for the C units that share it. */
static bool may_have_cxx(const struct open_dwarf *dwarf)
{
	struct span strings = dwarf->main->file->sections[DEBUG_STR];

	return section_holds(strings, "GNU C++") ||
	       (section_holds(strings, "clang version") && section_holds(strings, "_Z"));
}

static bool visit_later(struct maker *maker, const struct dwarves_type *type)
{
	return map_get(&maker->visited, (uintptr_t)type) ||
	       (map_put(&maker->visited, (uintptr_t)type, type) && vector_push(&maker->to_visit, type));
}

/*
 * Add the names of what the types of @name hold by value, where other units may tell more: of a declaration,
 * and in C++ of every class, whose layout depends on methods that only some units list.
 */
static bool add_parts_of(struct maker *maker, const struct dwarves_model *model, const char *name)
{
	const struct dwarves_type *type = NULL;
	bool sound = true;

	while (sound && (type = names_find(model, name, type)))
		sound = visit_later(maker, type);
	while (sound && maker->to_visit.count) {
		type = maker->to_visit.items[--maker->to_visit.count];

		bool is_aggregate = kind_is_aggregate(type->key.kind);
		bool is_cxx = maker->has_cxx || (type->notes & NOTE_CXX);

		if (type->key.name && (type_has(type, TRAIT_DECLARATION) || (is_aggregate && is_cxx)))
			sound = stems_add(&maker->stems, type->key.name);
		if (kind_wraps_target(type->key.kind))
			sound = sound && visit_later(maker, type->key.target);
		for (uint32_t i = 0; sound && is_aggregate && i < type->key.field_count; i++)
			sound = visit_later(maker, type->fields[i].type);
	}
	return sound;
}

static bool has_code_at(const struct function *function, uint64_t address)
{
	for (size_t i = 0; i < function->instance_count; i++)
		if (address - function->instances[i]->info.place->address <
		    function->instances[i]->info.place->size)
			return true;
	return false;
}

/* Assembly has its prototype from the units that declare it. */
static bool needs_other_units(const struct dwarves_excerpt_opts *wanted, const struct function *function)
{
	for (size_t i = 0; i < wanted->function_name_count; i++)
		if (function_is_called(function, wanted->function_names[i]))
			return true;
	if (wanted->only_at_count) /* a declaration has no address */
		return false;
	for (size_t i = 0; (function->entity.info.flags & DWARVES_ASSEMBLY) && i < wanted->address_count; i++)
		if (has_code_at(function, wanted->addresses[i]))
			return true;
	return false;
}

/* False when out of memory. */
static bool add_needed_names(struct maker *maker, const struct dwarves_model *model)
{
	const struct dwarves_excerpt_opts *wanted = maker->wanted;
	bool sound = true;

	map_free(&maker->visited);
	for (size_t i = 0; sound && i < wanted->type_name_count; i++)
		sound = add_parts_of(maker, model, wanted->type_names[i]);
	for (size_t i = 0; sound && model->program && i < model->program->functions.count; i++) {
		const struct function *function = model->program->functions.items[i];

		sound = !needs_other_units(wanted, function) ||
			stems_add(&maker->stems, function->entity.info.name);
	}
	return sound;
}

/* A symbol such as f.isra.0, or an alias, need not be mentioned by any unit. */
static struct dwarves_error *choose_by_symbol(struct maker *maker, const char *name)
{
	const struct symbol_list *list = symbol_index_symbols(maker->dwarf->symbol_index);
	struct dwarves_error *error = NULL;

	for (size_t i = 0; !error && i < list->symbols.count; i++) {
		const struct elf_symbol *symbol = &list->symbols.items[i];

		if (symbol->is_defined && symbol_is_function(symbol) && strcmp(symbol->name, name) == 0)
			error = unit_table_choose(maker->file, symbol->address + symbol->size / 2,
						  &maker->choice);
	}
	return error;
}

static uint64_t chosen_size(const struct unit_choice *choice)
{
	uint64_t size = 0;

	for (size_t i = 0; i < choice->units.count; i++)
		size += choice->units.items[i].unit.bytes.size;
	return size;
}

static uint64_t whole_size(const struct open_dwarf *dwarf)
{
	return dwarf->main->file->unit_sections[0].bytes.size;
}

/* A C++ class mostly takes another round. If the first is long, to read everything once is quicker. */
static bool would_read_much_twice(const struct maker *maker)
{
	uint64_t size = chosen_size(&maker->choice);

	return maker->has_cxx && size > SHORT_ROUND_BYTES && size > whole_size(maker->dwarf) / 8;
}

/* Of a C unit, only the mentioned types are read, which costs little. */
static void count_search(const struct maker *maker)
{
	if (maker->wanted->type_name_count && maker->choice.takes_all)
		maker->file->searched_share += 1;
	else if (maker->has_cxx)
		maker->file->searched_share +=
			(double)chosen_size(&maker->choice) / (double)max_u64(whole_size(maker->dwarf), 1);
}

static struct dwarves_error *choose_units(struct maker *maker)
{
	const struct dwarves_excerpt_opts *wanted = maker->wanted;
	struct unit_choice *choice = &maker->choice;

	choice->units.count = 0;
	if (maker->stems.texts.count && (maker->opts->parts & PROGRAM_PARTS))
		choice->takes_all |=
			abbrevs_have_far_origins(maker->dwarf->main->file->sections[DEBUG_ABBREV]);

	struct dwarves_error *error = maker->stems.texts.count
					      ? mentions_choose(maker->file, maker->dwarf, &maker->stems, 0,
								&maker->mentions, choice)
					      : NULL;

	for (size_t i = 0; !error && !choice->takes_all && i < wanted->function_name_count; i++)
		error = choose_by_symbol(maker, wanted->function_names[i]);
	for (size_t i = 0; !error && !choice->takes_all && i < wanted->address_count; i++)
		error = unit_table_choose(maker->file, wanted->addresses[i], choice);
	unit_choice_sort(choice);
	choice->takes_all |= would_read_much_twice(maker);
	return error;
}

/* Sets *@is_final unless the choice has been widened for another round. */
static struct dwarves_error *judge_round(struct maker *maker, const struct dwarves_model *model,
					 unsigned round, bool *is_final)
{
	struct unit_choice *choice = &maker->choice;
	size_t known = maker->stems.texts.count;

	*is_final = choice->takes_all;
	if (*is_final)
		return NULL;
	if (choice->met_partial_unit && known) {
		choice->takes_all = true;
	} else if (model->problems.count && choice->depth == READ_MENTIONED_TYPES) {
		choice->depth = READ_WHOLE_UNIT;
	} else if (!add_needed_names(maker, model)) {
		return error_no_memory();
	} else {
		*is_final = maker->stems.texts.count == known;
		choice->takes_all = !*is_final && round >= MOST_ROUNDS;
	}
	return NULL;
}

static struct dwarves_error *load_in_rounds(struct maker *maker, struct dwarves_model **out)
{
	for (unsigned round = 1;; round++) {
		struct dwarves_model *model = NULL;
		bool is_final = false;
		struct dwarves_error *error =
			choose_units(maker)
				?: file_load(maker->file, maker->dwarf, &maker->choice, maker->opts, &model);

		count_search(maker);
		if (!error)
			error = judge_round(maker, model, round, &is_final);
		if (!error && is_final) {
			*out = model;
			return NULL;
		}
		model_free(model);
		if (error)
			return error;
	}
}

static bool add_names(struct stems *stems, const char *const *names, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!stems_add(stems, names[i]))
			return false;
	return true;
}

static enum unit_depth depth_for(const struct dwarves_excerpt_opts *wanted, unsigned parts)
{
	if (parts & DWARVES_LOAD_UNITS)
		return READ_WHOLE_UNIT;
	if (!wanted->type_name_count)
		return READ_ENTITIES;
	return parts & PROGRAM_PARTS ? READ_WHOLE_UNIT : READ_MENTIONED_TYPES;
}

/* Not mangled, nor a symbol such as f.part.0, and spelt in only one way. */
static bool is_source_name(const char *name)
{
	return strncmp(name, "_Z", 2) != 0 && strncmp(name, "_R", 2) != 0 && !strpbrk(name, ". ");
}

static unsigned sections_for(unsigned parts)
{
	return parts & PROGRAM_PARTS ? WANT_EVERY_SECTION : dwarf_wanted_sections(parts);
}

static struct dwarves_error *make(struct dwarves_file *file, const struct dwarves_excerpt_opts *wanted,
				  const struct dwarves_load_opts *opts, bool wants_callers,
				  struct dwarves_model **out)
{
	struct dwarves_load_opts options = *opts;
	struct maker maker = { .file = file, .wanted = wanted, .opts = &options };

	options.parts |= wanted->function_name_count || wanted->address_count ? DWARVES_LOAD_FUNCTIONS : 0;
	options.parts |= wanted->variable_name_count ? DWARVES_LOAD_VARIABLES : 0;
	maker.choice.depth = depth_for(wanted, options.parts);
	maker.choice.filter =
		(struct address_filter){ .addresses = wanted->only_at, .count = wanted->only_at_count };
	maker.choice.takes_all = options.name_prefix || options.first_unit_only;

	struct dwarves_error *error = file_dwarf(file, sections_for(options.parts), &maker.dwarf);

	maker.has_cxx = !error && wanted->type_name_count && may_have_cxx(maker.dwarf);
	if (!error && !(add_names(&maker.stems, wanted->type_names, wanted->type_name_count) &&
			add_names(&maker.stems, wanted->function_names, wanted->function_name_count) &&
			add_names(&maker.stems, wanted->variable_names, wanted->variable_name_count)))
		error = error_no_memory();
	if (!error && wants_callers && is_source_name(wanted->function_names[0]))
		maker.choice.callee_stem = maker.stems.texts.items[0];
	if (!error)
		error = load_in_rounds(&maker, out);
	maker_free(&maker);
	return error;
}

struct dwarves_error *excerpt_load(struct dwarves_file *file, const struct dwarves_excerpt_opts *wanted,
				   const struct dwarves_load_opts *opts, struct dwarves_model **out)
{
	return make(file, wanted, opts, false, out);
}

struct dwarves_error *excerpt_load_callers(struct dwarves_file *file, const char *name,
					   const struct dwarves_load_opts *opts, struct dwarves_model **out)
{
	const struct dwarves_excerpt_opts wanted = { .function_names = &name, .function_name_count = 1 };

	return make(file, &wanted, opts, true, out);
}

struct dwarves_error *excerpt_load_matching(struct dwarves_file *file, const char *glob,
					    const struct dwarves_load_opts *opts, struct dwarves_model **out)
{
	const struct open_dwarf *dwarf;
	struct dwarves_error *error = file_dwarf(file, sections_for(opts->parts), &dwarf);

	if (error)
		return error;

	/* A star may stand for scopes, which the loader does not compare. Names in C have none. */
	struct unit_choice choice = { .takes_all = true,
				      .depth = READ_ENTITIES,
				      .callee_stem = strchr(glob, ':') || may_have_cxx(dwarf) ? NULL : glob };

	return file_load(file, dwarf, &choice, opts, out);
}

struct dwarves_error *excerpt_load_all(struct dwarves_file *file, enum unit_depth depth,
				       const struct dwarves_load_opts *opts, struct dwarves_model **out)
{
	struct unit_choice choice = { .takes_all = true, .depth = depth };
	const struct open_dwarf *dwarf;

	return file_dwarf(file, sections_for(opts->parts), &dwarf)
		       ?: file_load(file, dwarf, &choice, opts, out);
}

/* Whether later units can add nothing to the first type of @name, nor put another before it. */
static bool has_final_type(const struct dwarves_model *model, const char *name)
{
	const struct dwarves_type *type = names_find(model, name, NULL);

	if (!type || model->problems.count || type_has(type, TRAIT_FOREIGN) ||
	    (type->notes & (NOTE_CXX | NOTE_HOLDS_DECLARATION)))
		return false;
	/* `typedef struct x x` is of no interest beside a struct x, which may yet come. */
	return type->key.kind != DWARVES_TYPEDEF || type_strip(type)->key.name != type->key.name;
}

/* Read the first of the chosen units, then the first two, and so on, until they define the type. */
static struct dwarves_error *load_early_units(struct maker *maker, const char *name,
					      struct dwarves_model **out)
{
	struct unit_choice *choice = &maker->choice;
	size_t count = choice->takes_all ? 0 : min_u64(choice->units.count, MOST_EARLY_UNITS);
	struct dwarves_error *error = NULL;

	for (size_t i = 1; i <= count && !error && !*out; i++) {
		struct dwarves_model *model = NULL;

		choice->units.count = i;
		error = file_load(maker->file, maker->dwarf, choice, maker->opts, &model);
		if (!error && !choice->met_partial_unit && has_final_type(model, name))
			*out = model;
		else
			model_free(model);
	}
	return error;
}

struct dwarves_error *excerpt_load_first(struct dwarves_file *file, const char *name,
					 const struct dwarves_load_opts *opts, struct dwarves_model **out)
{
	struct maker maker = { .file = file, .opts = opts, .choice.depth = READ_MENTIONED_TYPES };
	struct dwarves_error *error = file_dwarf(file, sections_for(opts->parts), &maker.dwarf);

	*out = NULL;
	if (error || opts->name_prefix || opts->first_unit_only ||
	    (opts->parts & (PROGRAM_PARTS | DWARVES_LOAD_UNITS)) || may_have_cxx(maker.dwarf))
		return error;

	/* The search may stop early only if no unit before can mention the name by an index. */
	size_t most = maker.dwarf->main->file->sections[DEBUG_STR_OFFSETS].size ? 0 : MOST_EARLY_UNITS;

	error = stems_add(&maker.stems, name) ? mentions_choose(file, maker.dwarf, &maker.stems, most,
								&maker.mentions, &maker.choice)
					      : error_no_memory();
	unit_choice_sort(&maker.choice);
	if (!error)
		error = load_early_units(&maker, name, out);
	maker_free(&maker);
	return error;
}
