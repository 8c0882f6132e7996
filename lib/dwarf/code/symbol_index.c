#include "dwarf/code/symbol_index.h"

#include <elf.h>

struct atlas {
	const char *input;
	section_map sections; /* their names are interned */
	struct symbol_list list;
	const struct elf_symbol **same_address; /* for each symbol, the next one there */
	struct map by_address, globals;
	uint64_t tls_origin;
	bool is_relocatable;
	bool exports_globals; /* a plain object, whose exports the linker has yet to decide */
};

/* How well a symbol fits what is sought. */
enum fit {
	FIT_NONE,
	FIT_LOCAL_ALIAS,
	FIT_GLOBAL_ALIAS,
	FIT_SUFFIXED, /* name.isra.0, name.1, name@VERSION */
	FIT_EXACT,
};

static bool names_a_place(const struct elf_symbol *symbol)
{
	return symbol->is_defined && *symbol->name && symbol->type != STT_SECTION && symbol->type != STT_FILE;
}

/* The default version of a name goes by the name alone. */
static uint64_t name_key(const char *name)
{
	const char *version = strchrnul(name, '@');

	return identity_of(name, *version && version[1] != '@' ? strlen(name) : (size_t)(version - name), 0)
		.low;
}

static bool index_symbols(struct atlas *atlas)
{
	atlas->same_address = calloc(atlas->list.symbols.count + 1, sizeof(void *));
	if (!atlas->same_address)
		return false;
	for (size_t i = atlas->list.symbols.count; i--;) {
		const struct elf_symbol *symbol = &atlas->list.symbols.items[i];

		if (!names_a_place(symbol) || !symbol->section)
			continue;
		atlas->exports_globals &= !symbol->is_exported;
		atlas->same_address[i] = map_get(&atlas->by_address, symbol->address);
		if (!map_put(&atlas->by_address, symbol->address, symbol) ||
		    (symbol->binding != STB_LOCAL &&
		     !map_put(&atlas->globals, name_key(symbol->name), symbol)))
			return false;
	}
	return true;
}

static bool intern_sections(struct atlas *atlas, struct dwarves_model *model)
{
	for (size_t i = 0; i < atlas->sections.count; i++) {
		const char **name = &atlas->sections.items[i].name;

		/* The mark of a kernel module, which exports only what it says. */
		atlas->exports_globals &= strcmp(*name, ".modinfo") != 0;
		*name = model_string(model, *name, strlen(*name));
		if (!*name)
			return false;
	}
	return true;
}

struct dwarves_error *atlas_open(struct dwarves_model *model, const struct debug_file *file,
				 const char *input, struct atlas **out)
{
	struct atlas *atlas = *out = calloc(1, sizeof(*atlas));

	if (!atlas)
		return error_no_memory();
	atlas->input = model_string(model, input, strlen(input));
	atlas->exports_globals = atlas->is_relocatable = debug_file_is_relocatable(file);
	atlas->tls_origin = debug_file_tls_origin(file);

	struct dwarves_error *error =
		section_map_build(file, &atlas->sections) ?: symbol_list_read(file, &atlas->list);

	if (!error && !(atlas->input && intern_sections(atlas, model) && index_symbols(atlas)))
		error = error_no_memory();
	return error;
}

void atlas_free(struct atlas *atlas)
{
	if (!atlas)
		return;
	vector_free(&atlas->sections);
	symbol_list_free(&atlas->list);
	map_free(&atlas->by_address);
	map_free(&atlas->globals);
	free(atlas->same_address);
	free(atlas);
}

const char *atlas_input(const struct atlas *atlas)
{
	return atlas->input;
}

static bool is_exported(const struct atlas *atlas, const struct elf_symbol *symbol)
{
	return symbol->is_exported ||
	       (atlas->exports_globals && symbol->binding != STB_LOCAL &&
		(symbol->visibility == STV_DEFAULT || symbol->visibility == STV_PROTECTED));
}

static struct dwarves_place place_in(const struct atlas *atlas, const struct memory_section *section,
				     uint64_t address, uint64_t offset)
{
	struct dwarves_place place = { .input = atlas->input,
				       .address = address,
				       .flags = atlas->is_relocatable ? DWARVES_PLACE_UNLINKED : 0 };

	if (!section)
		return place;
	place.section = section->name;
	place.offset = offset;
	place.flags |=
		(section->is_writable ? DWARVES_PLACE_WRITABLE : 0) |
		(section->is_tls ? DWARVES_PLACE_THREAD_LOCAL : 0) |
		(strncmp(section->name, ".data..percpu", strlen(".data..percpu")) == 0 ? DWARVES_PLACE_PER_CPU
										       : 0);
	return place;
}

/* What has no size may lie at the very end of its section, where the next one starts. */
static const struct memory_section *section_of(const struct atlas *atlas, const struct elf_symbol *symbol,
					       uint64_t *offset)
{
	const struct memory_section *section =
		symbol->section
			? section_map_find(&atlas->sections, symbol->address, symbol->type == STT_TLS, offset)
			: NULL;

	for (; section && strcmp(section->name, symbol->section) != 0; section--) {
		if (section == atlas->sections.items ||
		    symbol->address - section[-1].address > section[-1].size)
			return NULL;
		*offset = symbol->address - section[-1].address;
	}
	return section;
}

bool atlas_list_symbols(const struct atlas *atlas, struct dwarves_model *model, uint64_t rank)
{
	for (size_t i = 0; i < atlas->list.symbols.count; i++) {
		const struct elf_symbol *from = &atlas->list.symbols.items[i];
		uint64_t offset = 0;

		if (!names_a_place(from))
			continue;

		const struct memory_section *section = section_of(atlas, from, &offset);
		struct symbol symbol = {
			{ from->name, NULL, from->index, from->type, from->binding,
			  is_exported(atlas, from) },
			place_in(atlas, section, from->address, offset),
			rank,
		};

		symbol.place.size = from->size;
		if (!program_add_symbol(model->program, &symbol))
			return false;
	}
	return true;
}

static enum fit fit_of(const struct elf_symbol *symbol, const struct sought *sought)
{
	size_t length = strlen(sought->name);
	bool is_function = symbol->type == STT_FUNC || symbol->type == STT_GNU_IFUNC;

	if ((symbol->type == STT_TLS) != sought->is_tls || (is_function && !sought->is_code))
		return FIT_NONE;
	if (strncmp(symbol->name, sought->name, length) == 0 && strchr(".@", symbol->name[length]))
		return symbol->name[length] ? FIT_SUFFIXED : FIT_EXACT;

	/* clang calls a static variable FUNCTION.NAME. */
	const char *dot = sought->is_code ? NULL : strchr(symbol->name, '.');

	if (dot && strncmp(dot + 1, sought->name, length) == 0 && strchr(".", dot[1 + length]))
		return FIT_SUFFIXED;
	if (sought->is_code ? !is_function : !sought->size || symbol->size != sought->size)
		return FIT_NONE;
	return symbol->binding == STB_LOCAL ? FIT_LOCAL_ALIAS : FIT_GLOBAL_ALIAS;
}

static enum fit choose_symbol(const struct atlas *atlas, const struct sought *sought, struct spot *spot)
{
	enum fit best = FIT_NONE;

	for (const struct elf_symbol *symbol = map_get(&atlas->by_address, sought->address); symbol;
	     symbol = atlas->same_address[symbol - atlas->list.symbols.items]) {
		enum fit fit = fit_of(symbol, sought);

		/* An exported alias makes it reachable as well. */
		if (fit && is_exported(atlas, symbol))
			spot->flags |= DWARVES_EXPORTED;
		if (fit > best) {
			best = fit;
			spot->symbol = symbol;
		}
	}
	if (spot->symbol && (spot->symbol->binding == STB_WEAK || spot->symbol->binding == STB_GNU_UNIQUE))
		spot->flags |= DWARVES_WEAK;
	return best;
}

bool atlas_find(const struct atlas *atlas, const struct sought *sought, struct spot *spot)
{
	uint64_t offset = 0;

	*spot = (struct spot){ .flags = atlas->list.exports_unknown ? DWARVES_EXPORT_UNKNOWN : 0 };

	enum fit fit = choose_symbol(atlas, sought, spot);

	/* With -gsplit-dwarf, gcc 12 gives the address of a thread-local variable in place of its offset. */
	if (sought->is_tls && fit < FIT_SUFFIXED && atlas->tls_origin &&
	    sought->address >= atlas->tls_origin) {
		struct sought rebased = *sought;
		struct spot there = { 0 };

		rebased.address -= atlas->tls_origin;
		if (choose_symbol(atlas, &rebased, &there) > fit)
			return atlas_find(atlas, &rebased, spot);
	}

	const struct memory_section *section =
		spot->symbol ? section_of(atlas, spot->symbol, &offset)
			     : section_map_find(&atlas->sections, sought->address, sought->is_tls, &offset);

	if (!section || (sought->is_code && !section->is_executable))
		return false;
	/* Linkers put what they discard at or near zero, where firmware and per-CPU data have real things. */
	if (!section->address && atlas->list.symbols.count &&
	    (sought->address ? !fit && !sought->is_code : fit < FIT_SUFFIXED && !sought->is_tls))
		return false;
	spot->place = place_in(atlas, section, sought->address, offset);
	spot->place.size = sought->size;
	return true;
}

bool atlas_find_global(const struct atlas *atlas, const struct sought *sought, struct spot *spot)
{
	const struct elf_symbol *symbol = map_get(&atlas->globals, name_key(sought->name));

	if (!symbol || symbol->type == STT_GNU_IFUNC)
		return false;

	struct sought there = { sought->name, symbol->address, symbol->size, sought->is_code,
				symbol->type == STT_TLS };

	return fit_of(symbol, &there) >= FIT_SUFFIXED && atlas_find(atlas, &there, spot);
}
