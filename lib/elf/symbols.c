#include "elf/symbols.h"

#include "elf/backing.h"
#include "elf/symbol_descriptors.h"
#include "elf/symbol_table.h"

typedef VECTOR(const char *) name_list;

static struct dwarves_error *read_strings(const struct symbol_table *table, struct arena *arena,
					  struct span *out)
{
	const struct object *object = table->object;
	struct image strings;

	if (table->section->link >= object->section_count)
		return error_new("section %s is damaged", table->section->name);

	struct dwarves_error *error =
		object_read_section(object, &object->sections[table->section->link], false, &strings);

	*out = strings.bytes;
	if (strings.heap && !(out->data = arena_copy(arena, out->data, out->size)))
		error = error_no_memory();
	image_close(&strings);
	return error;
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
	if ((object->target.machine == EM_ARM || object->target.machine == EM_MIPS) &&
	    symbol_is_function(&symbol))
		symbol.address &= ~UINT64_C(1);
	return symbol;
}

static struct dwarves_error *read_entries(const struct symbol_table *table, struct symbol_list *list)
{
	struct span strings = { 0 };
	struct dwarves_error *error = read_strings(table, &list->strings, &strings);

	if (error)
		return error;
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
static struct dwarves_error *read_table(const struct object *object, uint32_t type, struct symbol_list *list)
{
	const struct section *section = object_section_of_type(object, type);
	struct symbol_table table;

	if (!section || list->symbols.count)
		return NULL;

	struct dwarves_error *error = symbol_table_open(object, section, &table);

	if (!error)
		error = read_entries(&table, list);
	symbol_table_close(&table);
	return error;
}

/* The symbol that @marker exports, or NULL. Since Linux 6.5 an unlinked object uses the second form. */
static const char *kernel_export(const char *marker)
{
	static const char *const prefixes[] = { "__ksymtab_", "__export_symbol_" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (!strncmp(marker, prefixes[i], strlen(prefixes[i])))
			return marker + strlen(prefixes[i]);
	return NULL;
}

static bool is_visible_definition(const struct elf_symbol *symbol)
{
	return symbol->is_defined && symbol->binding != STB_LOCAL;
}

static bool collect_exports(const struct symbol_list *all, const struct symbol_list *dynamic,
			    name_list *names)
{
	for (size_t i = 0; i < dynamic->symbols.count; i++) {
		const struct elf_symbol *symbol = &dynamic->symbols.items[i];

		if (is_visible_definition(symbol) && !vector_push(names, symbol->name))
			return false;
	}
	for (size_t i = 0; i < all->symbols.count; i++) {
		const char *name = kernel_export(all->symbols.items[i].name);

		if (name && !vector_push(names, name))
			return false;
	}
	return true;
}

/* .symtab spells out a version after '@', where .dynsym keeps it elsewhere. */
static int compare_unversioned(const void *first, const void *second)
{
	const char *a = *(const char *const *)first, *b = *(const char *const *)second;

	while (*a == *b && *a && *a != '@')
		a++, b++;
	return COMPARE(*a == '@' ? 0 : (uint8_t)*a, *b == '@' ? 0 : (uint8_t)*b);
}

static struct dwarves_error *mark_exports(const struct object *loaded, struct symbol_list *list)
{
	struct symbol_list dynamic = { 0 };
	name_list names = { 0 };
	struct dwarves_error *error = read_table(loaded, SHT_DYNSYM, &dynamic);

	if (!error && !collect_exports(list, &dynamic, &names))
		error = error_no_memory();
	vector_sort(&names, compare_unversioned);
	for (size_t i = 0; names.count && i < list->symbols.count; i++) {
		struct elf_symbol *symbol = &list->symbols.items[i];

		symbol->is_exported =
			is_visible_definition(symbol) && bsearch(&symbol->name, names.items, names.count,
								 sizeof(*names.items), compare_unversioned);
	}
	vector_free(&names);
	symbol_list_free(&dynamic);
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
	struct dwarves_error *error = read_table(&backing->object, SHT_SYMTAB, list);

	if (!error)
		error = read_table(loaded, SHT_SYMTAB, list);
	if (!error)
		error = read_table(loaded, SHT_DYNSYM, list);
	if (!error)
		error = symbol_list_follow_descriptors(loaded, list);
	list->exports_unknown = has_emptied_dynamic_symbols(loaded);
	return error ? error : mark_exports(loaded, list);
}

void symbol_list_free(struct symbol_list *list)
{
	vector_free(&list->symbols);
	arena_free(&list->strings);
}
