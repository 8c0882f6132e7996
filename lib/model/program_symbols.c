/*
 * Every symbol is described, or has a reason why it is not. Given
 *
 *	long getpid_(void) { ... }
 *	long getpid(void) __attribute__((alias("getpid_")));
 *	extern char heap_start[];				(from the linker script)
 *
 * the debug information has code for getpid_, a declaration of heap_start, and nothing of getpid. So a symbol
 * is looked up by its place and name, then by its place alone, and only then judged by what surrounds it.
 */
#include "model/program_symbols.h"

#include <elf.h>
#include <string.h>

#include "base/bisect.h"
#include "base/path.h"

#define NEARBY_EXTENTS 16

/* What places are ordered by. An extent has a copy, so that sorting and searching follow no pointer. */
struct place_key {
	uintptr_t input;
	uint64_t space, address;
};

/* The code of a function, or the storage of a variable. */
struct extent {
	struct place_key key;
	const struct dwarves_place *place;
	const struct dwarves_entity *entity;
	const struct dwarves_function *function;
	const struct dwarves_variable *variable;
	const char *symbol, *unit_name;
	size_t number; /* in the order of the model */
};

struct accountant {
	struct program *program;
	VECTOR(struct extent) extents; /* by place */
	struct map unit_files;	       /* file_key() -> a struct unit_range */
	struct map unplaced;	       /* see goes_by_name(): key_in() -> a struct extent */
	size_t last_found;
	struct arena arena;
};

/* The key for the name with @key in the interned @input, or for NULL in any. */
static uint64_t key_in(uint64_t key, const char *input)
{
	return key ^ (uintptr_t)input;
}

static const char *linker_name(const struct dwarves_entity *entity)
{
	return entity->linkage_name ?: entity->name;
}

static bool add_declared_place(struct program *program, struct merged_entity *merged,
			       const struct linkable *symbol)
{
	struct dwarves_entity *info = &merged->whole.entity.info;
	struct placement *placement = placement_new(&program->arena,
						    &(struct placement){ .place = symbol->place,
									 .symbol = linker_name(info),
									 .unit_name = info->position.unit,
									 .rank = merged->whole.entity.rank,
									 .is_from_symbol = true },
						    merged->is_function);

	if (!placement)
		return false;
	merged_add_placement(merged, placement);
	info->declarations += merged->whole.info.definitions - 1;
	merged->whole.info.definitions = 1;
	info->flags = (info->flags & ~DWARVES_UNDEFINED) | DWARVES_FROM_DECLARATION |
		      (symbol->is_exported ? DWARVES_EXPORTED : 0) |
		      (symbol->binding == STB_WEAK ? DWARVES_WEAK : 0);
	return true;
}

/* A symbol of the file that has the declaration comes first. Of other files, only a global one will do. */
static const struct linkable *definition_of(const struct merged_entity *merged, const struct map *symbols)
{
	const struct dwarves_entity *info = &merged->whole.entity.info;
	uint64_t key = linkable_key(linker_name(info));

	return map_get(symbols, key_in(key, info->input)) ?: map_get(symbols, key_in(key, NULL));
}

static bool is_only_declared(const struct merged_entity *merged)
{
	return !merged->merged_into && (merged->whole.entity.info.flags & DWARVES_UNDEFINED);
}

/* Of several symbols with one name, a strong one beats a weak one, and that a local one. */
static unsigned strength(const struct linkable *symbol)
{
	if (symbol->binding == STB_LOCAL)
		return 0;
	return symbol->binding == STB_WEAK ? 1 : 2;
}

static bool offer(struct map *symbols, uint64_t key, const struct linkable *symbol)
{
	const struct linkable *known = map_get(symbols, key);

	return (known && strength(known) >= strength(symbol)) || map_put(symbols, key, symbol);
}

/* Add to @symbols those of @input whose keys are @wanted. */
static bool offer_wanted(const struct input_record *input, const struct map *wanted, struct map *symbols)
{
	for (size_t i = 0; i < input->linkable_count; i++) {
		const struct linkable *symbol = &input->linkables[i];

		if (!map_get(wanted, symbol->key))
			continue;
		if (!offer(symbols, key_in(symbol->key, input->name), symbol) ||
		    (symbol->binding != STB_LOCAL && !offer(symbols, key_in(symbol->key, NULL), symbol)))
			return false;
	}
	return true;
}

bool symbols_define_declared(struct program *program)
{
	struct map wanted = { 0 }, symbols = { 0 };
	bool has_memory = true;

	for (size_t i = 0; has_memory && i < program->merged.count; i++) {
		const struct merged_entity *merged = program->merged.items[i];

		if (is_only_declared(merged))
			has_memory = map_put(&wanted, linkable_key(linker_name(&merged->whole.entity.info)),
					     merged);
	}
	for (size_t i = 0; has_memory && i < program->inputs.count; i++)
		has_memory = offer_wanted(program->inputs.items[i], &wanted, &symbols);
	for (size_t i = 0; has_memory && symbols.count && i < program->merged.count; i++) {
		struct merged_entity *merged = program->merged.items[i];
		const struct linkable *symbol =
			is_only_declared(merged) ? definition_of(merged, &symbols) : NULL;

		has_memory = !symbol || add_declared_place(program, merged, symbol);
	}
	map_free(&wanted);
	map_free(&symbols);
	return has_memory;
}

/* Thread-local places count from zero, and absolute symbols are in no section: each has its own space. */
static struct place_key key_of_place(const struct dwarves_place *place)
{
	bool is_absolute = !place->section, is_thread_local = place->flags & DWARVES_PLACE_THREAD_LOCAL;

	return (struct place_key){ .input = (uintptr_t)place->input,
				   .space = 2 * is_absolute + is_thread_local,
				   .address = place->address };
}

static int compare_places(const struct place_key *a, const struct place_key *b)
{
	return COMPARE(a->input, b->input) ?: COMPARE(a->space, b->space) ?: COMPARE(a->address, b->address);
}

static bool is_defined_there(const struct extent *extent)
{
	return !(extent->entity->flags & DWARVES_FROM_DECLARATION);
}

static int compare_extents(const void *left, const void *right)
{
	const struct extent *a = left, *b = right;

	return compare_places(&a->key, &b->key) ?: COMPARE(a->number, b->number);
}

static int compare_unit_ranges(const void *left, const void *right)
{
	const struct unit_range *a = left, *b = right;

	return COMPARE((uintptr_t)a->input, (uintptr_t)b->input) ?: COMPARE(a->start, b->start) ?:
	       COMPARE(a->end, b->end) ?: strcmp(a->name, b->name);
}

/* BTF has no addresses, and a separate debug file no descriptors to lead from a symbol to the code. */
static bool goes_by_name(const struct extent *extent)
{
	if (extent->function && extent->place)
		return !extent->symbol;
	return (extent->entity->type->notes & NOTE_FROM_BTF) && !(extent->entity->flags & DWARVES_UNDEFINED);
}

static bool add_extent(struct accountant *accountant, struct extent extent)
{
	extent.number = accountant->extents.count;
	if (extent.place)
		extent.key = key_of_place(extent.place);
	if (extent.place && !vector_push(&accountant->extents, extent))
		return false;
	if (!goes_by_name(&extent))
		return true;

	const struct extent *kept = arena_copy(&accountant->arena, &extent, sizeof(extent));

	return kept && map_put(&accountant->unplaced,
			       key_in(linkable_key(linker_name(extent.entity)), extent.entity->input), kept);
}

static bool add_function(struct accountant *accountant, const struct function *function)
{
	struct extent extent = { .entity = &function->entity.info, .function = &function->info };

	for (size_t i = 0; i < function->instance_count; i++) {
		extent.place = function->instances[i]->info.place;
		extent.symbol = function->instances[i]->info.symbol;
		extent.unit_name = function->instances[i]->info.unit_name;
		if (!add_extent(accountant, extent))
			return false;
	}
	return function->instance_count || add_extent(accountant, extent);
}

/* A symbol table names a file without its directory, and an assembler may call x.S x.o. */
static uint64_t file_key(const char *path, const char *input)
{
	const char *base = path_base(path), *dot = strrchr(base, '.');

	return identity_of(base, dot ? (size_t)(dot - base) : strlen(base), (uintptr_t)input).low;
}

static bool prepare(struct accountant *accountant)
{
	struct program *program = accountant->program;

	for (size_t i = 0; i < program->functions.count; i++)
		if (!add_function(accountant, program->functions.items[i]))
			return false;
	for (size_t i = 0; i < program->variables.count; i++) {
		const struct dwarves_variable *variable = &program->variables.items[i]->info;

		if (!add_extent(accountant, (struct extent){ .place = variable->place,
							     .entity = variable->entity,
							     .variable = variable,
							     .symbol = variable->symbol,
							     .unit_name = variable->entity->position.unit }))
			return false;
	}
	vector_sort(&accountant->extents, compare_extents);
	vector_sort(&program->unit_ranges, compare_unit_ranges);
	for (size_t i = 0; i < program->unit_ranges.count; i++) {
		const struct unit_range *range = &program->unit_ranges.items[i];

		if (!map_put(&accountant->unit_files, file_key(range->name, range->input), range))
			return false;
	}
	for (size_t i = 0; i < program->inputs.count; i++) {
		struct input_record *input = program->inputs.items[i];
		const struct unit_range *unit =
			input->only_file
				? map_get(&accountant->unit_files, file_key(input->only_file, input->name))
				: NULL;

		if (unit)
			input->only_file = unit->name;
	}
	return true;
}

/* How many extents start before @key. A symbol often lies close to the one before, so that is tried first. */
static size_t extents_before(struct accountant *accountant, const struct place_key *key)
{
	const struct extent *extents = accountant->extents.items;
	size_t low = 0, high = accountant->extents.count;
	size_t near_low = accountant->last_found - min_u64(accountant->last_found, NEARBY_EXTENTS);
	size_t near_high = accountant->last_found + NEARBY_EXTENTS;

	if (near_low < high && compare_places(&extents[near_low].key, key) < 0)
		low = near_low + 1;
	if (near_high < high && compare_places(&extents[near_high].key, key) >= 0)
		high = near_high;
	return accountant->last_found = BISECT(i, low, high, compare_places(&extents[i].key, key) < 0);
}

static bool is_called(const struct extent *extent, const char *symbol)
{
	const char *name = linker_name(extent->entity);
	/* gcc numbers the static variables of functions, as in count.3. */
	size_t length = strcspn(symbol, extent->variable ? "@." : "@");

	return (extent->symbol && strcmp(extent->symbol, symbol) == 0) ||
	       (strncmp(name, symbol, length) == 0 && !name[length]);
}

/* Whether @symbol, which starts where @extent does, stands for all of it. `_stext` does not. */
static bool is_alias_of(const struct symbol *symbol, const struct extent *extent)
{
	if (extent->function && symbol->info.type == STT_FUNC)
		return true;
	return symbol->place.size && symbol->place.size == extent->place->size &&
	       symbol->info.type != STT_GNU_IFUNC;
}

/* What @symbol is to @extent, which starts at the same place. */
static enum dwarves_symbol_status relation(const struct symbol *symbol, const struct extent *extent)
{
	if (is_called(extent, symbol->info.name))
		return is_defined_there(extent) ? DWARVES_SYMBOL_DESCRIBED : DWARVES_SYMBOL_DECLARED;
	return is_defined_there(extent) && is_alias_of(symbol, extent) ? DWARVES_SYMBOL_ALIAS
								       : DWARVES_SYMBOL_NO_DEBUG_INFO;
}

static bool holds(const struct extent *extent, const struct dwarves_place *place)
{
	const struct dwarves_place *whole = extent->place;

	/* Common symbols have no neighbours until they are linked. */
	return whole->input == place->input && whole->section == place->section && whole->section &&
	       strcmp(whole->section, COMMON_SECTION_NAME) != 0 &&
	       place->address - whole->address < whole->size &&
	       place->size <= whole->size - (place->address - whole->address);
}

static void refer_to(struct symbol *symbol, const struct extent *extent, enum dwarves_symbol_status status)
{
	symbol->info.status = status;
	symbol->info.function = extent->function;
	symbol->info.variable = extent->variable;
	/* A declaration says nothing of where the definition is. */
	if (is_defined_there(extent) && extent->unit_name)
		symbol->info.source = extent->unit_name;
}

/* The statuses that tell more come first in their enum. */
static void find_description(struct accountant *accountant, struct symbol *symbol)
{
	const struct dwarves_place *place = symbol_own_place(symbol);
	const struct extent *extents = accountant->extents.items;
	const struct place_key key = key_of_place(place);
	size_t next = extents_before(accountant, &key);

	for (; next < accountant->extents.count && !compare_places(&extents[next].key, &key); next++) {
		enum dwarves_symbol_status status = relation(symbol, &extents[next]);

		if (status < symbol->info.status)
			refer_to(symbol, &extents[next], status);
		if (status == DWARVES_SYMBOL_DESCRIBED)
			return;
	}

	const struct extent *named = accountant->unplaced.count
					     ? map_get(&accountant->unplaced,
						       key_in(linkable_key(symbol->info.name), place->input))
					     : NULL;
	const struct extent *around = next ? &extents[next - 1] : NULL;
	bool may_be_part = symbol->info.status == DWARVES_SYMBOL_NO_DEBUG_INFO &&
			   symbol->info.type != STT_GNU_IFUNC &&
			   (place->size || symbol->info.type == STT_FUNC);

	if (named && (!named->place || named->place->size == place->size))
		refer_to(symbol, named, DWARVES_SYMBOL_DESCRIBED);
	else if (may_be_part && around && is_defined_there(around) && holds(around, place))
		refer_to(symbol, around, DWARVES_SYMBOL_INSIDE);
}

/* Whether the name is one that compilers and linkers make up, and that no source has. */
static bool is_generated(const struct dwarves_symbol *symbol)
{
	static const char *const prefixes[] = {
		/* C++: tables, type information, thunks, guards, temporaries, initializers. */
		"_ZT",
		"_ZG",
		"_GLOBAL__",
		"DW.ref.",
		"GCC_except_table",
		"__clang_call_terminate",
		/* Literals, tables for switches, and pieces that several functions share. */
		".L",
		"__func__.",
		"__FUNCTION__.",
		"__PRETTY_FUNCTION__.",
		"CSWTCH.",
		"__compound_literal.",
		"__const.",
		"switch.table.",
		"OUTLINED_FUNCTION_",
		"__x86.get_pc_thunk.",
		/* Padding and type hashes before a function. */
		"__pfx_",
		"__cfi_",
	};

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (strncmp(symbol->name, prefixes[i], strlen(prefixes[i])) == 0)
			return true;
	/* ld adds a symbol for each version. */
	return symbol->version && strcmp(symbol->name, symbol->version) == 0;
}

const struct unit_range *program_unit_at(const struct program *program, const char *input, uint64_t address)
{
	const struct unit_range *ranges = program->unit_ranges.items;
	size_t low = BISECT(i, 0, program->unit_ranges.count,
			    (COMPARE((uintptr_t)ranges[i].input, (uintptr_t)input)
				     ?: COMPARE(ranges[i].start, address)) <= 0);

	return low && ranges[low - 1].input == input && address < ranges[low - 1].end ? &ranges[low - 1]
										      : NULL;
}

static const struct unit_range *unit_of(const struct accountant *accountant, const struct symbol *symbol)
{
	const struct dwarves_place *place = symbol_own_place(symbol);
	const struct unit_range *unit =
		symbol->info.is_code ? program_unit_at(accountant->program, place->input, place->address)
				     : NULL;

	if (unit || !symbol->info.source)
		return unit;
	return map_get(&accountant->unit_files, file_key(symbol->info.source, place->input));
}

/* Why nothing describes @symbol, which lies in @unit, or in none if that is NULL. */
static enum dwarves_symbol_status reason(const struct symbol *symbol, const struct unit_range *unit)
{
	if (symbol->is_imported)
		return DWARVES_SYMBOL_IMPORTED;
	if (symbol->info.type == STT_GNU_IFUNC)
		return DWARVES_SYMBOL_INDIRECT;
	if (is_generated(&symbol->info))
		return DWARVES_SYMBOL_GENERATED;
	if (!symbol->place.section || (!symbol->place.size && symbol->info.type == STT_NOTYPE))
		return DWARVES_SYMBOL_LABEL;
	if (!unit)
		return DWARVES_SYMBOL_NO_DEBUG_INFO;
	return unit->is_assembly ? DWARVES_SYMBOL_ASSEMBLY : DWARVES_SYMBOL_OMITTED;
}

static void account(struct accountant *accountant, struct symbol *symbol)
{
	struct dwarves_symbol *info = &symbol->info;
	unsigned needs = info->is_code ? DWARVES_LOAD_FUNCTIONS : DWARVES_LOAD_VARIABLES;

	info->status = DWARVES_SYMBOL_NO_DEBUG_INFO;
	find_description(accountant, symbol);
	if (info->status != DWARVES_SYMBOL_NO_DEBUG_INFO && info->status != DWARVES_SYMBOL_DECLARED)
		return;

	const struct unit_range *unit = unit_of(accountant, symbol);

	if (unit)
		info->source = unit->name;
	if (info->status == DWARVES_SYMBOL_NO_DEBUG_INFO)
		info->status = symbol->input->parts & needs ? reason(symbol, unit) : DWARVES_SYMBOL_UNJUDGED;
}

bool symbols_account(struct program *program)
{
	struct accountant accountant = { .program = program };
	bool has_memory = !program->symbols.count || prepare(&accountant);

	for (size_t i = 0; has_memory && i < program->symbols.count; i++)
		account(&accountant, program->symbols.items[i]);
	vector_free(&accountant.extents);
	map_free(&accountant.unit_files);
	map_free(&accountant.unplaced);
	arena_free(&accountant.arena);
	return has_memory;
}
