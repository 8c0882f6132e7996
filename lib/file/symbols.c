#include "file/symbols.h"

#include "dwarf/code/symbol_index.h"
#include "file/intervals.h"

enum {
	/* To sort a kernel's symbols costs about as much as so many walks over them. */
	MOST_WALKS = 5
};

struct symbol_answers {
	const struct symbol_list *list;
	struct debug_file *bare; /* these two are used if there is no DWARF */
	struct symbol_list bare_list;
	struct chains by_name;
	unsigned walks;
	struct intervals by_address; /* the values are indexes into the list */
};

void symbol_answers_free(struct symbol_answers *answers)
{
	if (!answers)
		return;
	intervals_free(&answers->by_address);
	chains_free(&answers->by_name);
	symbol_list_free(&answers->bare_list);
	debug_file_close(answers->bare);
	free(answers);
}

struct dwarves_error *symbols_sections(struct dwarves_file *file,
				       const struct question *question __attribute__((unused)),
				       struct answer *answer)
{
	const struct object *object = &file->object;
	struct span image = object->image.bytes;
	pointer_list found = { 0 };
	bool is_whole = true;

	for (size_t i = 0; is_whole && i < object->section_count; i++) {
		const struct section *section = &object->sections[i];
		bool has_bytes = section->type != SHT_NOBITS && section->offset <= image.size &&
				 section->size <= image.size - section->offset;
		GElf_Shdr header = { 0 };

		gelf_getshdr(elf_getscn(object->elf, i), &header);

		const struct dwarves_section described = {
			.name = section->name ?: "",
			.bytes = has_bytes ? image.data + section->offset : NULL,
			.address = section->flags & SHF_ALLOC ? section->address : 0,
			.offset = section->offset,
			.size = section->size,
			.alignment = header.sh_addralign,
			.flags = section->flags,
			.type = section->type,
			.link = section->link,
			.info = section->info,
		};
		const void *kept = arena_copy(&file->arena, &described, sizeof(described));

		is_whole = kept && vector_push(&found, kept);
	}
	return answer_from_list(file, &found, is_whole, answer);
}

static struct dwarves_error *read_symbols(struct dwarves_file *file, struct symbol_answers *answers)
{
	const struct open_dwarf *dwarf;
	struct dwarves_error *error = file_dwarf(file, WANT_EVERY_SECTION, &dwarf);

	if (!error) {
		answers->list = symbol_index_symbols(dwarf->symbol_index);
		return NULL;
	}
	if (error->code != DWARVES_ERROR_NO_DEBUG_INFO)
		return error;
	error_free(error);
	answers->list = &answers->bare_list;
	return debug_file_open_for_symbols(&file->source, &answers->bare)
		       ?: symbol_list_read(answers->bare, &answers->bare_list);
}

static struct dwarves_error *prepare(struct dwarves_file *file)
{
	if (file->symbols)
		return NULL;

	struct symbol_answers *answers = calloc(1, sizeof(*answers));
	struct dwarves_error *error = answers ? read_symbols(file, answers) : error_no_memory();

	if (error)
		symbol_answers_free(answers);
	else
		file->symbols = answers;
	return error;
}

static bool is_listed(const struct elf_symbol *symbol)
{
	return symbol_names_a_place(symbol) && symbol->section;
}

/* NULL when out of memory. */
static const struct dwarves_file_symbol *describe(struct dwarves_file *file, const struct elf_symbol *symbol)
{
	const struct dwarves_file_symbol described = { .name = symbol->name,
						       .section = symbol->section,
						       .address = symbol->address,
						       .size = symbol->size,
						       .type = symbol->type,
						       .binding = symbol->binding };

	return arena_copy(&file->arena, &described, sizeof(described));
}

static bool add_symbol(struct dwarves_file *file, const struct elf_symbol *symbol, pointer_list *found)
{
	const struct dwarves_file_symbol *described = describe(file, symbol);

	return described && vector_push(found, described);
}

struct dwarves_error *symbols_all(struct dwarves_file *file,
				  const struct question *question __attribute__((unused)),
				  struct answer *answer)
{
	struct dwarves_error *error = prepare(file);
	pointer_list found = { 0 };
	bool is_whole = true;

	if (error)
		return error;

	const struct symbol_list *list = file->symbols->list;

	for (size_t i = 0; is_whole && i < list->symbols.count; i++)
		is_whole = !is_listed(&list->symbols.items[i]) ||
			   add_symbol(file, &list->symbols.items[i], &found);
	return answer_from_list(file, &found, is_whole, answer);
}

static bool index_names(struct symbol_answers *answers)
{
	const struct symbol_list *list = answers->list;

	if (!chains_start(&answers->by_name, list->symbols.count))
		return false;
	for (size_t i = list->symbols.count; i--;)
		if (is_listed(&list->symbols.items[i]))
			chains_add(&answers->by_name, symbol_name_key(list->symbols.items[i].name), i);
	return true;
}

struct dwarves_error *symbols_named(struct dwarves_file *file, const struct question *question,
				    struct answer *answer)
{
	struct dwarves_error *error = prepare(file);
	struct symbol_answers *answers = file->symbols;
	pointer_list found = { 0 };
	bool is_whole = true;

	if (error)
		return error;
	if (!answers->by_name.heads && !index_names(answers))
		return error_no_memory();
	for (uint32_t i = chains_first(&answers->by_name, symbol_name_key(question->text));
	     is_whole && i != CHAIN_END; i = chains_next(&answers->by_name, i)) {
		const struct elf_symbol *symbol = &answers->list->symbols.items[i];

		is_whole =
			!symbol_names_equal(symbol->name, question->text) || add_symbol(file, symbol, &found);
	}
	return answer_from_list(file, &found, is_whole, answer);
}

static bool has_extent(const struct elf_symbol *symbol)
{
	return symbol->size && symbol->type != STT_TLS && is_listed(symbol);
}

/* The innermost, then one that is not local, then the first. @best may be NULL. */
static const struct elf_symbol *better_of(const struct elf_symbol *best, const struct elf_symbol *other)
{
	if (!best)
		return other;

	int order = COMPARE(other->address, best->address) ?: COMPARE(best->size, other->size);

	order = order ?: COMPARE(other->binding != STB_LOCAL, best->binding != STB_LOCAL);
	return (order ?: COMPARE(best, other)) > 0 ? other : best;
}

static bool index_addresses(struct symbol_answers *answers)
{
	const struct symbol_list *list = answers->list;

	if (!vector_reserve(&answers->by_address.items, list->symbols.count))
		return false;
	for (size_t i = 0; i < list->symbols.count; i++) {
		const struct elf_symbol *symbol = &list->symbols.items[i];

		if (has_extent(symbol))
			intervals_add(&answers->by_address, symbol->address, symbol->address + symbol->size,
				      i);
	}
	return intervals_make_ready(&answers->by_address);
}

struct dwarves_error *symbols_at(struct dwarves_file *file, const struct question *question,
				 struct answer *answer)
{
	struct dwarves_error *error = prepare(file);
	struct symbol_answers *answers = file->symbols;
	const struct elf_symbol *best = NULL;
	uint64_t address = question->number;

	if (error)
		return error;

	const struct elf_symbol *symbols = answers->list->symbols.items;

	if (answers->by_address.items.count || answers->walks >= MOST_WALKS) {
		if (!answers->by_address.items.count && !index_addresses(answers))
			return error_no_memory();

		struct interval_walk covering = intervals_overlapping(&answers->by_address, address, address);

		for (const struct interval *each; (each = interval_next(&covering));)
			best = better_of(best, &symbols[each->value]);
	} else {
		answers->walks++;
		for (size_t i = 0; i < answers->list->symbols.count; i++)
			if (address - symbols[i].address < symbols[i].size && has_extent(&symbols[i]))
				best = better_of(best, &symbols[i]);
	}
	return !best || (answer->items = describe(file, best)) ? NULL : error_no_memory();
}
