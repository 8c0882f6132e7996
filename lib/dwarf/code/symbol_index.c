#include "dwarf/code/symbol_index.h"

#include "base/bisect.h"
#include "base/radix_sort.h"

/* How well a symbol fits what is sought. */
enum fit {
	FIT_NONE,
	FIT_LOCAL_ALIAS,
	FIT_GLOBAL_ALIAS,
	FIT_SUFFIXED, /* name.isra.0, name.1, name@VERSION */
	FIT_EXACT,
};

static bool index_symbols(struct symbol_index *symbol_index)
{
	size_t count = symbol_index->list.symbols.count;

	if (!chains_start(&symbol_index->by_address, count) || !chains_start(&symbol_index->by_name, count))
		return false;
	for (size_t i = count; i--;) {
		const struct elf_symbol *symbol = &symbol_index->list.symbols.items[i];

		if (!symbol_names_a_place(symbol) || !symbol->section)
			continue;
		symbol_index->exports_globals &= !symbol->is_exported;
		chains_add(&symbol_index->by_address, symbol->address, i);
		if (symbol->binding != STB_LOCAL || symbol->type == STT_FUNC)
			chains_add(&symbol_index->by_name, symbol_name_key(symbol->name), i);
		if (symbol_is_function(symbol) && !vector_push(&symbol_index->entries, symbol->address))
			return false;
	}
	return radix_sort(symbol_index->entries.items, symbol_index->entries.count, sizeof(uint64_t));
}

static bool intern_sections(struct symbol_index *symbol_index, struct dwarves_model *model)
{
	for (size_t i = 0; i < symbol_index->sections.count; i++) {
		const char **name = &symbol_index->sections.items[i].name;

		/* The mark of a kernel module, which exports only what it says. */
		symbol_index->exports_globals &= strcmp(*name, ".modinfo") != 0;
		*name = model_string(model, *name, strlen(*name));
		if (!*name)
			return false;
	}
	return true;
}

struct dwarves_error *symbol_index_open(struct dwarves_model *model, const struct debug_file *file,
					const char *input, struct symbol_index **out)
{
	struct symbol_index *symbol_index = *out = calloc(1, sizeof(*symbol_index));

	if (!symbol_index)
		return error_no_memory();
	symbol_index->input = model_string(model, input, strlen(input));
	symbol_index->exports_globals = symbol_index->is_relocatable = debug_file_is_relocatable(file);
	symbol_index->target = file->target;
	symbol_index->lacks_contents = debug_file_lacks_contents(file);
	symbol_index->tls_origin = debug_file_tls_origin(file);

	struct dwarves_error *error = section_map_build(file, &symbol_index->sections)
					      ?: symbol_list_read(file, &symbol_index->list);

	if (!error &&
	    !(symbol_index->input && intern_sections(symbol_index, model) && index_symbols(symbol_index)))
		error = error_no_memory();
	return error;
}

void symbol_index_free(struct symbol_index *symbol_index)
{
	if (!symbol_index)
		return;
	vector_free(&symbol_index->sections);
	symbol_list_free(&symbol_index->list);
	chains_free(&symbol_index->by_address);
	chains_free(&symbol_index->by_name);
	vector_free(&symbol_index->entries);
	free(symbol_index);
}

const struct symbol_list *symbol_index_symbols(const struct symbol_index *symbol_index)
{
	return &symbol_index->list;
}

const char *symbol_index_input(const struct symbol_index *symbol_index)
{
	return symbol_index->input;
}

bool symbol_index_exports(const struct symbol_index *symbol_index, const struct elf_symbol *symbol)
{
	return symbol->is_exported ||
	       (symbol_index->exports_globals && symbol->binding != STB_LOCAL &&
		(symbol->visibility == STV_DEFAULT || symbol->visibility == STV_PROTECTED));
}

struct dwarves_place symbol_index_place(const struct symbol_index *symbol_index,
					const struct memory_section *section, uint64_t address,
					uint64_t offset)
{
	struct dwarves_place place = { .input = symbol_index->input,
				       .address = address,
				       .flags = symbol_index->is_relocatable ? DWARVES_PLACE_UNLINKED : 0 };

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
const struct memory_section *symbol_index_section_of(const struct symbol_index *symbol_index,
						     const struct elf_symbol *symbol, uint64_t *offset)
{
	const struct memory_section *section =
		symbol->section ? section_map_find(&symbol_index->sections, symbol->address,
						   symbol->type == STT_TLS, offset)
				: NULL;

	for (; section && strcmp(section->name, symbol->section) != 0; section--) {
		if (section == symbol_index->sections.items ||
		    symbol->address - section[-1].address > section[-1].size)
			return NULL;
		*offset = symbol->address - section[-1].address;
	}
	return section;
}

static enum fit fit_of(const struct elf_symbol *symbol, const struct symbol_query *query)
{
	size_t length = strlen(query->name);
	bool is_function = symbol_is_function(symbol);

	if ((symbol->type == STT_TLS) != query->is_tls || (is_function && !query->is_code))
		return FIT_NONE;
	if (strncmp(symbol->name, query->name, length) == 0 && strchr(".@", symbol->name[length]))
		return symbol->name[length] ? FIT_SUFFIXED : FIT_EXACT;

	/* clang calls a static variable FUNCTION.NAME. */
	const char *dot = query->is_code ? NULL : strchr(symbol->name, '.');

	if (dot && strncmp(dot + 1, query->name, length) == 0 && strchr(".", dot[1 + length]))
		return FIT_SUFFIXED;
	if (query->is_code ? !is_function : !query->size || symbol->size != query->size)
		return FIT_NONE;
	return symbol->binding == STB_LOCAL ? FIT_LOCAL_ALIAS : FIT_GLOBAL_ALIAS;
}

static enum fit choose_symbol(const struct symbol_index *symbol_index, const struct symbol_query *query,
			      struct symbol_match *match)
{
	enum fit best = FIT_NONE;

	for (uint32_t i = chains_first(&symbol_index->by_address, query->address); i != CHAIN_END;
	     i = chains_next(&symbol_index->by_address, i)) {
		const struct elf_symbol *symbol = &symbol_index->list.symbols.items[i];
		enum fit fit = symbol->address == query->address ? fit_of(symbol, query) : FIT_NONE;

		/* An exported alias makes it reachable as well. */
		if (fit && symbol_index_exports(symbol_index, symbol))
			match->flags |= DWARVES_EXPORTED;
		if (fit > best) {
			best = fit;
			match->symbol = symbol;
		}
	}
	if (match->symbol && (match->symbol->binding == STB_WEAK || match->symbol->binding == STB_GNU_UNIQUE))
		match->flags |= DWARVES_WEAK;
	return best;
}

bool symbol_index_find(const struct symbol_index *symbol_index, const struct symbol_query *query,
		       struct symbol_match *match)
{
	uint64_t offset = 0;

	*match = (struct symbol_match){ .flags = symbol_index->list.exports_unknown ? DWARVES_EXPORT_UNKNOWN
										    : 0 };

	enum fit fit = choose_symbol(symbol_index, query, match);

	/* With -gsplit-dwarf, gcc 12 gives the address of a thread-local variable in place of its offset. */
	if (query->is_tls && fit < FIT_SUFFIXED && symbol_index->tls_origin &&
	    query->address >= symbol_index->tls_origin) {
		struct symbol_query rebased = *query;
		struct symbol_match there = { 0 };

		rebased.address -= symbol_index->tls_origin;
		if (choose_symbol(symbol_index, &rebased, &there) > fit)
			return symbol_index_find(symbol_index, &rebased, match);
	}

	const struct memory_section *section =
		match->symbol
			? symbol_index_section_of(symbol_index, match->symbol, &offset)
			: section_map_find(&symbol_index->sections, query->address, query->is_tls, &offset);

	if (!section || (query->is_code && !section->is_executable))
		return false;
	/* Linkers put what they discard at or near zero, where firmware and per-CPU data have real things. */
	if (!section->address && symbol_index->list.symbols.count &&
	    (query->address ? !fit && !query->is_code : fit < FIT_SUFFIXED && !query->is_tls))
		return false;
	match->place = symbol_index_place(symbol_index, section, query->address, offset);
	match->place.size = query->size;
	return true;
}

/* How many function symbols lie below @address. */
static size_t entries_below(const struct symbol_index *symbol_index, uint64_t address)
{
	return BISECT(i, 0, symbol_index->entries.count, symbol_index->entries.items[i] < address);
}

/*
 * Whether a function symbol at @entry stands for the code of @query, which starts elsewhere. The two must
 * overlap. A symbol of another name must also end where the code does, give or take the Thumb bit.
 */
static enum fit fit_of_entry(const struct symbol_index *symbol_index, const struct symbol_query *query,
			     uint64_t entry, struct symbol_match *match)
{
	struct symbol_query there = *query;
	uint64_t end = query->address + query->size;

	there.address = entry;
	*match = (struct symbol_match){ 0 };

	enum fit fit = choose_symbol(symbol_index, &there, match);

	if (!fit)
		return FIT_NONE;

	uint64_t symbol_end = entry + match->symbol->size;
	bool overlaps = entry < end && (query->address < symbol_end || !match->symbol->size);

	return overlaps && (fit >= FIT_SUFFIXED || end - symbol_end <= 1) ? fit : FIT_NONE;
}

bool symbol_index_find_function(const struct symbol_index *symbol_index, const struct symbol_query *query,
				struct symbol_match *match)
{
	bool is_found = symbol_index_find(symbol_index, query, match);
	enum fit best = is_found && match->symbol ? fit_of(match->symbol, query) : FIT_NONE;

	/* Linkers leave zero as the address of what they discard. */
	if (best >= FIT_SUFFIXED || !query->address)
		return is_found;

	const size_t neighbours[] = { entries_below(symbol_index, query->address) - 1,
				      entries_below(symbol_index, query->address + 1) };
	struct symbol_query moved = *query;

	for (size_t i = 0; i < ARRAY_SIZE(neighbours); i++) {
		if (neighbours[i] >= symbol_index->entries.count)
			continue;

		uint64_t entry = symbol_index->entries.items[neighbours[i]];
		struct symbol_match there;
		enum fit fit = fit_of_entry(symbol_index, query, entry, &there);

		if (fit <= best)
			continue;
		best = fit;
		moved.address = entry;
		moved.size = query->address + query->size - entry;
		if (moved.size == there.symbol->size + 1)
			moved.size--;
	}
	return moved.address == query->address ? is_found : symbol_index_find(symbol_index, &moved, match);
}

/* The next symbol called @name after @previous, which is NULL for the first. Of its versions, only the
 * default. */
static const struct elf_symbol *next_named(const struct symbol_index *symbol_index, const char *name,
					   bool is_static, const struct elf_symbol *previous)
{
	const struct elf_symbol *symbols = symbol_index->list.symbols.items;
	const struct chains *by_name = &symbol_index->by_name;
	size_t length = strlen(name);

	for (uint32_t i = previous ? chains_next(by_name, previous - symbols)
				   : chains_first(by_name, symbol_name_key(name));
	     i != CHAIN_END; i = chains_next(by_name, i)) {
		const char *own = symbols[i].name;

		if ((symbols[i].binding == STB_LOCAL) == is_static && strncmp(own, name, length) == 0 &&
		    (!own[length] || strncmp(own + length, "@@", 2) == 0))
			return &symbols[i];
	}
	return NULL;
}

bool symbol_index_find_global(const struct symbol_index *symbol_index, const struct symbol_query *query,
			      struct symbol_match *match)
{
	const struct elf_symbol *symbol = next_named(symbol_index, query->name, false, NULL);

	if (!symbol || symbol->type == STT_GNU_IFUNC)
		return false;

	struct symbol_query there = { query->name, symbol->address, symbol->size, query->is_code,
				      symbol->type == STT_TLS };

	return fit_of(symbol, &there) >= FIT_SUFFIXED && symbol_index_find(symbol_index, &there, match);
}

const struct elf_symbol *symbol_index_next_static(const struct symbol_index *symbol_index, const char *name,
						  const struct elf_symbol *previous)
{
	return next_named(symbol_index, name, true, previous);
}
