#include "elf/symbol_exports.h"

#include "base/map.h"
#include "elf/symbol_chains.h"

enum {
	VERSION_HIDDEN = 0x8000, /* in .gnu.version: name@VERSION, and not name@@VERSION */
};

/* A name by which other files can reach something. */
struct export
{
	const char *name;
	const struct elf_symbol *dynamic; /* NULL for one of the kernel's */
	bool is_taken;
};

typedef VECTOR(struct export) export_list;

struct dwarves_error *linked_strings_read(const struct object *object, const struct section *section,
					  struct arena *arena, struct span *out)
{
	struct image strings;

	if (section->link >= object->section_count)
		return error_new("section %s is damaged", section->name);

	struct dwarves_error *error =
		object_read_section(object, &object->sections[section->link], false, &strings);

	*out = strings.bytes;
	if (strings.heap && !(out->data = arena_copy(arena, out->data, out->size)))
		error = error_no_memory();
	image_close(&strings);
	return error;
}

/* Both stay empty if there is no section of @type. Close @contents even if this fails. */
static struct dwarves_error *read_with_strings(const struct object *object, uint32_t type,
					       struct arena *arena, struct image *contents,
					       struct span *strings)
{
	const struct section *section = object_section_of_type(object, type);

	*contents = (struct image){ 0 };
	*strings = (struct span){ 0 };
	if (!section)
		return NULL;
	return object_read_section(object, section, false, contents)
		       ?: linked_strings_read(object, section, arena, strings);
}

/* Fill @names from .gnu.version_d: the number of a version -> its name. */
static struct dwarves_error *read_version_names(const struct object *object, struct arena *arena,
						struct map *names)
{
	bool big_endian = object->target.big_endian;
	struct image contents;
	struct span strings;
	struct dwarves_error *error = read_with_strings(object, SHT_GNU_verdef, arena, &contents, &strings);

	/* The records have one form in 32-bit and 64-bit files. */
	for (uint64_t offset = 0, step = contents.bytes.size; !error && step; offset += step) {
		struct cursor cursor =
			cursor_at(contents.bytes, offset + offsetof(GElf_Verdef, vd_flags), big_endian);
		unsigned flags = cursor_unsigned(&cursor, 2), number = cursor_unsigned(&cursor, 2);

		cursor_skip(&cursor, offsetof(GElf_Verdef, vd_aux) - offsetof(GElf_Verdef, vd_cnt));

		struct cursor auxiliary =
			cursor_at(contents.bytes, offset + cursor_unsigned(&cursor, 4), big_endian);
		const char *name = string_in_table(strings, cursor_unsigned(&auxiliary, 4));

		step = cursor_unsigned(&cursor, 4);
		if (cursor.overrun || auxiliary.overrun || !name)
			error = error_new("section .gnu.version_d is damaged");
		else if (!(flags & VER_FLG_BASE) && !map_put(names, number, name))
			error = error_no_memory();
	}
	image_close(&contents);
	return error;
}

static struct dwarves_error *read_versions(const struct object *object, struct arena *arena,
					   struct symbol_list *dynamic)
{
	const struct section *section = object_section_of_type(object, SHT_GNU_versym);
	struct image numbers = { 0 };
	struct map names = { 0 };

	if (!section)
		return NULL;

	struct dwarves_error *error = read_version_names(object, arena, &names)
					      ?: object_read_section(object, section, false, &numbers);

	for (size_t i = 0; !error && i < dynamic->symbols.count; i++) {
		struct elf_symbol *symbol = &dynamic->symbols.items[i];
		struct cursor cursor =
			cursor_at(numbers.bytes, UINT64_C(2) * symbol->index, object->target.big_endian);
		unsigned number = cursor_unsigned(&cursor, 2);

		symbol->version = map_get(&names, number & ~VERSION_HIDDEN);
		symbol->is_default_version = symbol->version && !(number & VERSION_HIDDEN);
	}
	map_free(&names);
	image_close(&numbers);
	return error;
}

/* Sets list->soname. *@is_program tells a position-independent executable from a library. */
static struct dwarves_error *read_dynamic_section(const struct object *object, struct symbol_list *list,
						  bool *is_program)
{
	unsigned word = object->target.is_64 ? 8 : 4;
	struct image contents;
	struct span strings;
	GElf_Ehdr header;
	struct dwarves_error *error =
		read_with_strings(object, SHT_DYNAMIC, &list->strings, &contents, &strings);
	struct cursor cursor = cursor_at(contents.bytes, 0, object->target.big_endian);

	*is_program = gelf_getehdr(object->elf, &header) && header.e_type == ET_EXEC;
	for (uint64_t tag; !error && (tag = cursor_unsigned(&cursor, word)) != DT_NULL;) {
		uint64_t value = cursor_unsigned(&cursor, word);

		if (tag == DT_SONAME)
			list->soname = string_in_table(strings, value);
		*is_program |= tag == DT_FLAGS_1 && (value & DF_1_PIE);
	}
	image_close(&contents);
	return error;
}

/*
 * A program that uses a library's variable, such as `stdout`, reserves room for it and has it copied there.
 * Each machine has its own number for that relocation, but in a program no other one is aimed at the very
 * symbol that it names. @copied gets the address of each.
 */
static struct dwarves_error *find_copied(const struct object *object, const struct section *relocations,
					 const struct symbol_list *dynamic, struct map *copied)
{
	unsigned word = object->target.is_64 ? 8 : 4;
	struct image contents;
	struct dwarves_error *error = object_read_section(object, relocations, false, &contents);
	struct cursor cursor = cursor_at(contents.bytes, 0, object->target.big_endian);

	while (!error && cursor_left(&cursor) && !cursor.overrun) {
		uint64_t address = cursor_unsigned(&cursor, word), info = cursor_unsigned(&cursor, word);
		/* The list lacks the null entry. */
		uint64_t index = (object->target.is_64 ? ELF64_R_SYM(info) : ELF32_R_SYM(info)) - 1;
		const struct elf_symbol *symbol =
			index < dynamic->symbols.count ? &dynamic->symbols.items[index] : NULL;

		cursor_skip(&cursor, relocations->type == SHT_RELA ? word : 0);
		if (symbol && symbol->is_defined && symbol->address == address &&
		    !map_put(copied, address, symbol))
			error = error_no_memory();
	}
	image_close(&contents);
	return error;
}

static struct dwarves_error *mark_imports(const struct object *object, const struct symbol_list *dynamic,
					  struct symbol_list *list)
{
	struct dwarves_error *error = NULL;
	struct map copied = { 0 };

	for (size_t i = 1; !error && i < object->section_count; i++) {
		const struct section *section = &object->sections[i];

		if ((section->type == SHT_RELA || section->type == SHT_REL) && (section->flags & SHF_ALLOC))
			error = find_copied(object, section, dynamic, &copied);
	}
	for (size_t i = 0; copied.count && i < list->symbols.count; i++) {
		struct elf_symbol *symbol = &list->symbols.items[i];

		symbol->is_imported =
			symbol->type == STT_OBJECT && symbol->size && map_get(&copied, symbol->address);
	}
	map_free(&copied);
	return error;
}

/* The symbol that @marker exports, or NULL. Since Linux 6.5 an unlinked object uses the second form. */
static const char *kernel_export(const char *marker)
{
	static const char *const prefixes[] = { "__ksymtab_", "__export_symbol_" };

	for (size_t i = 0; *marker == '_' && i < ARRAY_SIZE(prefixes); i++)
		if (!strncmp(marker, prefixes[i], strlen(prefixes[i])))
			return marker + strlen(prefixes[i]);
	return NULL;
}

static bool is_visible_definition(const struct elf_symbol *symbol)
{
	return symbol->is_defined && symbol->binding != STB_LOCAL;
}

static bool collect_exports(const struct symbol_list *all, const struct symbol_list *dynamic,
			    export_list *exports)
{
	for (size_t i = 0; i < dynamic->symbols.count; i++) {
		const struct elf_symbol *symbol = &dynamic->symbols.items[i];

		if (is_visible_definition(symbol) &&
		    !vector_push(exports, (struct export){ .name = symbol->name, .dynamic = symbol }))
			return false;
	}
	for (size_t i = 0; i < all->symbols.count; i++) {
		const char *name = kernel_export(all->symbols.items[i].name);

		if (name && !vector_push(exports, (struct export){ .name = name }))
			return false;
	}
	return true;
}

static bool index_exports(const export_list *exports, struct chains *by_name)
{
	if (!chains_start(by_name, exports->count))
		return false;
	for (size_t i = exports->count; i--;)
		chains_add(by_name, symbol_name_key(exports->items[i].name), i);
	return true;
}

/* A library may export one name in several versions: the address tells which of them @symbol is. */
static void match_export(export_list *exports, const struct chains *by_name, struct elf_symbol *symbol)
{
	for (uint32_t i = chains_first(by_name, symbol_name_key(symbol->name)); i < exports->count;
	     i = chains_next(by_name, i)) {
		struct export *export = &exports->items[i];
		const struct elf_symbol *dynamic = export->dynamic;

		if (!symbol_names_equal(export->name, symbol->name))
			continue;
		symbol->is_exported = true;
		if (symbol->version || !dynamic || export->is_taken || dynamic->address != symbol->address)
			continue;
		export->is_taken = true;
		symbol->version = dynamic->version;
		symbol->is_default_version = dynamic->is_default_version;
		return;
	}
}

/* .symtab may spell out a version after '@', where .dynsym keeps it elsewhere. */
static void read_spelled_version(struct elf_symbol *symbol)
{
	const char *at = strchr(symbol->name, '@');

	if (!at)
		return;
	symbol->is_default_version = at[1] == '@';
	symbol->version = at + strspn(at, "@");
}

struct dwarves_error *symbol_list_mark_exports(const struct object *loaded, struct symbol_list *dynamic,
					       struct symbol_list *list)
{
	export_list exports = { 0 };
	struct chains by_name = { 0 };
	bool is_program = false;
	struct dwarves_error *error = read_versions(loaded, &list->strings, dynamic)
					      ?: read_dynamic_section(loaded, list, &is_program);

	if (!error && is_program && dynamic->symbols.count)
		error = mark_imports(loaded, dynamic, list);
	if (!error && !(collect_exports(list, dynamic, &exports) && index_exports(&exports, &by_name)))
		error = error_no_memory();
	for (size_t i = 0; !error && i < list->symbols.count; i++) {
		struct elf_symbol *symbol = &list->symbols.items[i];

		if (!is_visible_definition(symbol))
			continue;
		read_spelled_version(symbol);
		match_export(&exports, &by_name, symbol);
	}
	chains_free(&by_name);
	vector_free(&exports);
	return error;
}
