#include "elf/symbols.h"

#include "arch/arch.h"
#include "base/hash.h"
#include "elf/backing.h"
#include "elf/dwarf_sections.h"
#include "elf/references.h"
#include "elf/symbol_descriptors.h"
#include "elf/symbol_exports.h"
#include "elf/symbol_table.h"

uint64_t symbol_name_key(const char *name)
{
	return hash_bytes(name, strchrnul(name, '@') - name).low;
}

bool symbol_names_equal(const char *a, const char *b)
{
	size_t length = strchrnul(a, '@') - a;

	return strncmp(a, b, length) == 0 && (!b[length] || b[length] == '@');
}

static struct elf_symbol describe(const struct object *object, const struct symbol_entry *entry)
{
	struct elf_symbol symbol = { .section = entry->section ? entry->section->name : NULL,
				     .size = entry->size,
				     .type = GELF_ST_TYPE(entry->info),
				     .binding = GELF_ST_BIND(entry->info),
				     .visibility = GELF_ST_VISIBILITY(entry->other),
				     .is_defined = entry->short_index != SHN_UNDEF };

	if (symbol.is_defined)
		symbol.address = entry->address;
	if (symbol.is_defined && !entry->section && entry->short_index != SHN_ABS)
		symbol.section = COMMON_SECTION_NAME;
	/* The lowest bit chooses the instruction set: Thumb, MIPS16 or microMIPS. */
	if ((entry->address & 1) && arch_of(object->target.machine)->marks_code_in_bit_0 &&
	    symbol_is_function(&symbol))
		symbol.address &= ~UINT64_C(1);
	return symbol;
}

static struct dwarves_error *read_entries(const struct symbol_table *table, struct arena *arena,
					  struct symbol_list *list)
{
	struct span strings = { 0 };
	struct dwarves_error *error = linked_strings_read(table->object, table->section, arena, &strings);

	if (error)
		return error;
	if (!vector_reserve(&list->symbols, table->count))
		return error_no_memory();
	for (size_t i = 1; i < table->count; i++) {
		struct symbol_entry entry;
		bool is_sound = symbol_table_read(table, i, &entry);
		struct elf_symbol symbol = describe(table->object, &entry);

		symbol.index = i;
		symbol.name = string_in_table(strings, entry.name);
		if (!is_sound || !symbol.name)
			return error_new("section %s: symbol %zu is damaged", table->section->name, i);
		if (!vector_push(&list->symbols, symbol))
			return error_no_memory();
	}
	return NULL;
}

/* Does nothing if @list has symbols already, or @object has no table of @type. */
static struct dwarves_error *read_table(const struct object *object, uint32_t type, struct arena *arena,
					struct symbol_list *list)
{
	const struct section *section = object_section_of_type(object, type);
	struct symbol_table table;

	if (!section || list->symbols.count)
		return NULL;

	struct dwarves_error *error = symbol_table_open(object, section, &table);

	if (!error)
		error = read_entries(&table, arena, list);
	symbol_table_close(&table);
	return error;
}

static bool has_emptied_dynamic_symbols(const struct object *object)
{
	for (size_t i = 1; i < object->section_count; i++)
		if (object->sections[i].type == SHT_NOBITS && !strcmp(object->sections[i].name, ".dynsym"))
			return true;
	return false;
}

struct dwarves_error *symbol_list_read(const struct debug_file *file, struct symbol_list *list)
{
	const struct debug_backing *backing = file->backing;
	const struct object *loaded = backing->stripped.section_count ? &backing->stripped : &backing->object;
	struct symbol_list dynamic = { 0 };
	struct dwarves_error *error = read_table(&backing->object, SHT_SYMTAB, &list->strings, list)
					      ?: read_table(loaded, SHT_SYMTAB, &list->strings, list);

	if (!error)
		error = read_table(loaded, SHT_DYNSYM, &list->strings, list)
				?: read_table(loaded, SHT_DYNSYM, &list->strings, &dynamic);
	if (!error)
		error = symbol_list_mark_exports(loaded, &dynamic, list)
				?: symbol_list_follow_descriptors(loaded, list) ?: references_mark(loaded, list);
	list->exports_unknown = has_emptied_dynamic_symbols(loaded);
	symbol_list_free(&dynamic);
	return error;
}

struct dwarves_error *debug_file_open_for_symbols(const struct source *source, struct debug_file **out)
{
	struct debug_backing *backing = backing_new(source);

	if (!backing)
		return error_no_memory();

	struct dwarves_error *error = object_open_source(&backing->source, &backing->object);

	backing->file.target = backing->object.target;
	if (error)
		debug_file_close(&backing->file);
	else
		*out = &backing->file;
	return error;
}

struct dwarves_error *debug_file_hides_lto_units(const struct debug_file *file, bool *out)
{
	const struct object *object = &file->backing->object;
	struct symbol_list list = { 0 };

	*out = false;
	if (!object->is_relocatable || !dwarf_sections_present(object, FAMILY_LTO) ||
	    dwarf_sections_best(object) == FAMILY_LTO)
		return NULL;

	/* With -ffat-lto-objects both kinds of section describe the same code, and this symbol is absent. */
	struct dwarves_error *error = read_table(object, SHT_SYMTAB, &list.strings, &list);

	for (size_t i = 0; !error && i < list.symbols.count; i++)
		*out |= strcmp(list.symbols.items[i].name, "__gnu_lto_slim") == 0;
	symbol_list_free(&list);
	return error;
}

void symbol_list_free(struct symbol_list *list)
{
	vector_free(&list->symbols);
	arena_free(&list->strings);
}
