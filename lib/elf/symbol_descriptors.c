#include "elf/symbol_descriptors.h"

#include "arch/arch.h"
#include "elf/symbol_table.h"

/* Store the address of each function's code in @contents, which are those of an unlinked .opd. */
static void apply_relocations(const struct symbol_table *symbols, struct span relocations,
			      struct image *contents)
{
	bool big_endian = symbols->object->target.big_endian;
	struct cursor cursor = cursor_at(relocations, 0, big_endian);

	while (cursor_left(&cursor) >= sizeof(Elf64_Rela)) {
		uint64_t offset = cursor_unsigned(&cursor, 8), info = cursor_unsigned(&cursor, 8);
		uint64_t addend = cursor_unsigned(&cursor, 8);
		struct symbol_entry target;

		if (ELF64_R_TYPE(info) != R_PPC64_ADDR64 || ELF64_R_SYM(info) >= symbols->count ||
		    offset > contents->bytes.size || contents->bytes.size - offset < 8 ||
		    !symbol_table_read(symbols, ELF64_R_SYM(info), &target))
			continue;

		uint64_t word =
			big_endian ? htobe64(target.address + addend) : htole64(target.address + addend);

		memcpy((uint8_t *)contents->heap + offset, &word, sizeof(word));
	}
}

static struct dwarves_error *relocate(const struct object *object, const struct section *descriptors,
				      struct image *contents)
{
	const struct section *relocations = object_section_named(object, ".rela" DESCRIPTOR_SECTION_NAME);
	const struct section *symbols = object_section_of_type(object, SHT_SYMTAB);
	struct symbol_table table;
	struct image entries = { 0 };

	if (!relocations || !symbols || relocations->info != descriptors - object->sections)
		return NULL;

	struct dwarves_error *error = symbol_table_open(object, symbols, &table)
					      ?: object_read_section(object, relocations, false, &entries);

	if (!error)
		apply_relocations(&table, entries.bytes, contents);
	image_close(&entries);
	symbol_table_close(&table);
	return error;
}

static bool holds_code_at(const struct section *section, uint64_t address)
{
	return (section->flags & SHF_EXECINSTR) && address - section->address < section->size;
}

/* Functions come in the order of their sections, so the search starts at *@last. NULL if there is none. */
static const struct section *code_section_at(const struct object *object, uint64_t address, size_t *last)
{
	for (size_t i = 0; i < object->section_count; i++) {
		size_t index = (*last + i) % object->section_count;

		if (holds_code_at(&object->sections[index], address)) {
			*last = index;
			return &object->sections[index];
		}
	}
	return NULL;
}

struct dwarves_error *symbol_list_follow_descriptors(const struct object *object, struct symbol_list *list)
{
	const struct section *descriptors = arch_of(object->target.machine)->may_have_function_descriptors
						    ? object_section_named(object, DESCRIPTOR_SECTION_NAME)
						    : NULL;
	struct image contents;
	size_t last_section = 0;

	if (!descriptors)
		return NULL;

	struct dwarves_error *error =
		object_read_section(object, descriptors, object->is_relocatable, &contents);

	if (!error && object->is_relocatable)
		error = relocate(object, descriptors, &contents);
	for (size_t i = 0; !error && i < list->symbols.count; i++) {
		struct elf_symbol *symbol = &list->symbols.items[i];

		if (!symbol_is_function(symbol) || !symbol->section ||
		    strcmp(symbol->section, DESCRIPTOR_SECTION_NAME) != 0)
			continue;

		struct cursor cursor = cursor_at(contents.bytes, symbol->address - descriptors->address,
						 object->target.big_endian);
		uint64_t entry = cursor_unsigned(&cursor, 8);
		const struct section *code =
			cursor.overrun ? NULL : code_section_at(object, entry, &last_section);

		if (!code)
			continue;
		symbol->descriptor = symbol->address;
		symbol->address = entry;
		symbol->section = code->name;
	}
	image_close(&contents);
	return error;
}
