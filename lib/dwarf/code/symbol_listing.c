#include "dwarf/code/symbol_listing.h"

#include "elf/symbol_descriptors.h"

/* The state of a walk over the symbol table that makes the model's symbols. */
struct lister {
	const struct symbol_index *symbol_index;
	struct dwarves_model *model;
	struct arena *arena;
	struct input_record *input;
	const char *file; /* the last STT_FILE, which holds for local symbols; or NULL */
	bool out_of_memory;
};

static const char *intern(struct lister *lister, const char *text)
{
	const char *interned = text && *text ? model_string(lister->model, text, strlen(text)) : NULL;

	lister->out_of_memory |= text && *text && !interned;
	return interned;
}

static void *keep(struct lister *lister, const void *data, size_t size)
{
	void *kept = arena_copy(lister->arena, data, size);

	lister->out_of_memory |= !kept;
	return kept;
}

static const char *only_file_of(const struct symbol_index *symbol_index)
{
	const char *name = NULL;

	for (size_t i = 0; symbol_index->is_relocatable && i < symbol_index->list.symbols.count; i++) {
		if (symbol_index->list.symbols.items[i].type != STT_FILE)
			continue;
		if (name)
			return NULL;
		name = symbol_index->list.symbols.items[i].name;
	}
	return name;
}

/*
 * A local symbol is a static one, unless assembly made it, which gives it no type, or it was hidden. lld
 * keeps a hidden symbol's visibility, while GNU ld lists it after an STT_FILE without a name.
 */
static bool may_be_declared(const struct elf_symbol *symbol, bool is_in_file)
{
	/* ARM's $x and $d, and labels such as .L3, are many, and no source can name them. */
	if (!symbol_names_a_place(symbol) || symbol->is_imported || *symbol->name == '$' ||
	    *symbol->name == '.')
		return false;
	return (symbol->binding != STB_LOCAL || symbol->type == STT_NOTYPE ||
		symbol->visibility == STV_HIDDEN || !is_in_file);
}

static void describe_symbol(struct lister *lister, const struct elf_symbol *from, struct symbol *symbol)
{
	const struct symbol_index *symbol_index = lister->symbol_index;
	uint64_t offset = 0;
	const struct memory_section *section = symbol_index_section_of(symbol_index, from, &offset);
	bool is_static = from->binding == STB_LOCAL && from->visibility != STV_HIDDEN;

	*symbol = (struct symbol){
		.info = { .name = keep(lister, from->name, strlen(from->name) + 1),
			  .place = &symbol->place,
			  .index = from->index,
			  .type = from->type,
			  .binding = from->binding,
			  .is_exported = symbol_index_exports(symbol_index, from),
			  .version = intern(lister, from->version),
			  .is_default_version = from->is_default_version,
			  .is_code = symbol_is_function(from) ||
				     (from->type == STT_NOTYPE && section && section->is_executable),
			  .source = is_static ? lister->file : lister->input->only_file },
		.place = symbol_index_place(symbol_index, section, from->address, offset),
		.input = lister->input,
		.pure_slots = from->pure_slots,
		.is_referenced = from->is_referenced,
		.is_imported = from->is_imported,
	};
	symbol->place.size = from->size;
	if (!from->descriptor)
		return;

	struct elf_symbol descriptor = { .section = DESCRIPTOR_SECTION_NAME, .address = from->descriptor };

	symbol->code = keep(lister, &symbol->place, sizeof(symbol->place));
	section = symbol_index_section_of(symbol_index, &descriptor, &offset);
	symbol->place = symbol_index_place(symbol_index, section, from->descriptor, offset);
	symbol->place.size = from->size;
}

static const struct input_section *list_sections(struct lister *lister)
{
	const section_map *map = &lister->symbol_index->sections;
	struct input_section *sections = arena_alloc(lister->arena, map->count * sizeof(*sections));

	lister->out_of_memory |= !sections;
	for (size_t i = 0; sections && i < map->count; i++)
		sections[i] = (struct input_section){ .name = map->items[i].name,
						      .address = map->items[i].address,
						      .size = map->items[i].size,
						      .is_executable = map->items[i].is_executable,
						      .is_in_ram = map->items[i].is_in_ram,
						      .is_in_flash = map->items[i].is_in_flash };
	return sections;
}

static struct input_record *describe_input(struct lister *lister, unsigned parts, uint64_t rank)
{
	const struct symbol_index *symbol_index = lister->symbol_index;
	struct input_record input = { .name = symbol_index->input,
				      .soname = intern(lister, symbol_index->list.soname),
				      .only_file = intern(lister, only_file_of(symbol_index)),
				      .sections = list_sections(lister),
				      .section_count = symbol_index->sections.count,
				      .lacks_contents = symbol_index->lacks_contents,
				      .rank = rank,
				      .elf_flags = symbol_index->target.flags,
				      .abi_options = symbol_index->target.abi_options,
				      .elf_machine = symbol_index->target.machine,
				      .is_64 = symbol_index->target.is_64,
				      .big_endian = symbol_index->target.big_endian,
				      .is_relocatable = symbol_index->is_relocatable,
				      .parts = parts };

	return keep(lister, &input, sizeof(input));
}

/* Store those that may be declared in @linkables, unless that is NULL, and return how many there are. */
static size_t list_linkables(const struct symbol_index *symbol_index, struct linkable *linkables)
{
	bool is_in_file = false;
	size_t count = 0;

	for (size_t i = 0; i < symbol_index->list.symbols.count; i++) {
		const struct elf_symbol *from = &symbol_index->list.symbols.items[i];
		uint64_t offset = 0;

		if (from->type == STT_FILE)
			is_in_file = *from->name;
		if (!may_be_declared(from, is_in_file))
			continue;
		if (linkables) {
			const struct memory_section *section =
				symbol_index_section_of(symbol_index, from, &offset);

			linkables[count] =
				(struct linkable){ .key = linkable_key(from->name),
						   .place = symbol_index_place(symbol_index, section,
									       from->address, offset),
						   .binding = from->binding,
						   .is_exported = symbol_index_exports(symbol_index, from) };
			linkables[count].place.size = from->size;
		}
		count++;
	}
	return count;
}

/* Likewise for all that name a place. */
static size_t list_symbols(struct lister *lister, struct symbol *symbols)
{
	const struct symbol_list *list = &lister->symbol_index->list;
	size_t count = 0;

	for (size_t i = 0; i < list->symbols.count && !lister->out_of_memory; i++) {
		const struct elf_symbol *from = &list->symbols.items[i];

		if (symbols && from->type == STT_FILE)
			lister->file = intern(lister, from->name);
		if (!symbol_names_a_place(from))
			continue;
		if (symbols)
			describe_symbol(lister, from, &symbols[count]);
		count++;
	}
	return count;
}

bool symbol_index_list_symbols(const struct symbol_index *symbol_index, struct dwarves_model *model,
			       unsigned parts, uint64_t rank)
{
	struct program *program = model->program;
	struct lister lister = { .symbol_index = symbol_index, .model = model, .arena = &program->arena };
	size_t symbol_count = parts & DWARVES_LOAD_SYMBOLS ? list_symbols(&lister, NULL) : 0;
	size_t linkable_count = parts & DWARVES_LOAD_DECLARATIONS ? list_linkables(symbol_index, NULL) : 0;

	pthread_mutex_lock(&program->lock);

	struct symbol *symbols = arena_alloc(lister.arena, symbol_count * sizeof(*symbols));
	struct linkable *linkables = arena_alloc(lister.arena, linkable_count * sizeof(*linkables));

	lister.input = describe_input(&lister, parts, rank);
	lister.out_of_memory |= !symbols || !linkables;
	if (symbol_count)
		list_symbols(&lister, symbols);
	pthread_mutex_unlock(&program->lock);
	if (lister.out_of_memory)
		return false;
	lister.input->linkables = linkables;
	lister.input->linkable_count = linkable_count ? list_linkables(symbol_index, linkables) : 0;
	return program_add_input(program, lister.input, symbols, symbol_count);
}

static struct dwarves_error *load_symbols_alone(struct dwarves_model *model, const struct source *source,
						unsigned parts, uint64_t rank)
{
	struct symbol_index *symbol_index = NULL;
	struct debug_file *file = NULL;
	struct dwarves_error *error = debug_file_open_for_symbols(source, &file)
					      ?: symbol_index_open(model, file, source->name, &symbol_index);

	if (!error && !symbol_index_list_symbols(symbol_index, model, parts, rank))
		error = error_no_memory();
	symbol_index_free(symbol_index);
	debug_file_close(file);
	return error;
}

struct dwarves_error *symbols_load_without_dwarf(struct dwarves_model *model, const struct source *source,
						 unsigned parts, uint64_t rank, struct dwarves_error *cause,
						 bool *lacks_dwarf)
{
	bool is_allowed = (parts & DWARVES_LOAD_WITHOUT_DWARF) && (parts & DWARVES_LOAD_SYMBOLS) &&
			  (*lacks_dwarf || cause->code == DWARVES_ERROR_NO_DEBUG_INFO);

	if (!model->program || !(is_allowed || (*lacks_dwarf && source->in_archive)))
		return cause;

	struct dwarves_error *error = load_symbols_alone(model, source, parts, rank);

	if (!error && !is_allowed)
		return cause;
	if (!error && !source->in_archive && (parts & (DWARVES_LOAD_FUNCTIONS | DWARVES_LOAD_VARIABLES)) &&
	    !model_add_remark(model, "%s: %s", source->name, cause->message))
		error = error_no_memory();
	error_free(cause);
	*lacks_dwarf = false;
	return error;
}

struct dwarves_error *symbols_load_beside_btf(struct dwarves_model *model, const char *const *paths,
					      size_t count, unsigned parts)
{
	if (!count || !(parts & DWARVES_LOAD_WITHOUT_DWARF) || !(parts & DWARVES_LOAD_SYMBOLS))
		return NULL;
	if (!model->program && !program_start(model))
		return error_no_memory();
	for (size_t i = 0; i < count; i++) {
		struct source source = { .name = paths[i], .path = paths[i] };
		struct dwarves_error *error =
			load_symbols_alone(model, &source, parts, UINT64_MAX - count + i);
		bool has_memory =
			!error || (error->code != DWARVES_ERROR_NO_MEMORY &&
				   model_add_remark(model, "%s: has no symbol table to read", paths[i]));

		error_free(error);
		if (!has_memory)
			return error_no_memory();
	}
	return NULL;
}

struct dwarves_error *remark_hidden_units(struct dwarves_model *model, const struct debug_file *file,
					  const char *name)
{
	bool hides_units;
	struct dwarves_error *error = debug_file_hides_lto_units(file, &hides_units);

	if (hides_units &&
	    !model_add_remark(model,
			      "%s: the parts of it that were compiled with -flto are left out: "
			      "link it first, or compile them with -ffat-lto-objects",
			      name))
		return error_no_memory();
	return error;
}
