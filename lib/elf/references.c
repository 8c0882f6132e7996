#include "elf/references.h"

#include <string.h>

#include "base/map.h"
#include "elf/symbol_exports.h"
#include "elf/symbol_table.h"

#define PURE_HANDLER "__cxa_pure_virtual"

struct references {
	const struct object *object;
	struct map targets;    /* the addresses of the symbols that are referred to */
	struct map pure_slots; /* the addresses of the words that point to PURE_HANDLER */
	struct symbol_table table;
	struct span names;
	struct arena arena;
};

/* Unwind tables and debug information refer to every function, used or not. */
static bool tells_of_uses(const struct object *object, const struct section *section)
{
	if ((section->type != SHT_RELA && section->type != SHT_REL) || !section->link ||
	    section->link >= object->section_count)
		return false;
	if (!object->is_relocatable)
		return object->sections[section->link].type == SHT_DYNSYM;

	const struct section *patched =
		&object->sections[section->info < object->section_count ? section->info : 0];

	return (patched->flags & SHF_ALLOC) && !strstr(patched->name, ".eh_frame") &&
	       !strstr(patched->name, ".ARM.exidx");
}

static bool note_relocation(struct references *references, uint64_t index, uint64_t place)
{
	struct symbol_entry entry;

	if (!index || index >= references->table.count ||
	    !symbol_table_read(&references->table, index, &entry))
		return true;

	const char *name = string_in_table(references->names, entry.name);

	if (name && strcmp(name, PURE_HANDLER) == 0 && !map_put(&references->pure_slots, place, name))
		return false;
	/* Bit 0 marks Thumb code. */
	return !entry.section || map_put(&references->targets, entry.address | 1, references);
}

static struct dwarves_error *use_table(struct references *references, const struct section *section)
{
	if (references->table.section == section)
		return NULL;
	symbol_table_close(&references->table);
	return symbol_table_open(references->object, section, &references->table)
		       ?: linked_strings_read(references->object, section, &references->arena,
					      &references->names);
}

static struct dwarves_error *read_section(struct references *references, const struct section *section)
{
	const struct object *object = references->object;
	const struct elf_target *target = &object->target;
	unsigned word = target->is_64 ? 8 : 4, entry_size = word * (section->type == SHT_RELA ? 3 : 2);
	uint64_t origin = object->is_relocatable ? object->sections[section->info].address : 0;
	struct image entries = { 0 };
	struct dwarves_error *error = use_table(references, &object->sections[section->link])
					      ?: object_read_section(object, section, false, &entries);

	for (size_t at = 0; !error && entries.bytes.size - at >= entry_size; at += entry_size) {
		const uint8_t *entry = entries.bytes.data + at;
		uint64_t info = load_unsigned(entry + word, word, target->big_endian);

		if (!note_relocation(references, info >> (target->is_64 ? 32 : 8),
				     origin + load_unsigned(entry, word, target->big_endian)))
			error = error_no_memory();
	}
	image_close(&entries);
	return error;
}

static void mark(const struct references *references, struct elf_symbol *symbol)
{
	enum {
		MOST_SLOTS = 1 << 16
	};
	unsigned word = references->object->target.is_64 ? 8 : 4;

	symbol->is_referenced = map_get(&references->targets, (symbol->descriptor ?: symbol->address) | 1);
	if (!references->pure_slots.count || strncmp(symbol->name, "_ZTV", strlen("_ZTV")) != 0)
		return;
	for (uint64_t slot = 0; slot < min_u64(symbol->size / word, MOST_SLOTS); slot++)
		if (map_get(&references->pure_slots, symbol->address + slot * word))
			symbol->pure_slots |= UINT64_C(1) << slot % 64;
}

static bool has_mangled_name(const struct symbol_list *list)
{
	for (size_t i = 0; i < list->symbols.count; i++)
		if (strncmp(list->symbols.items[i].name, "_Z", 2) == 0)
			return true;
	return false;
}

struct dwarves_error *references_mark(const struct object *loaded, struct symbol_list *list)
{
	struct references references = { .object = loaded };
	struct dwarves_error *error = NULL;

	if (!has_mangled_name(list))
		return NULL;
	for (size_t i = 1; i < loaded->section_count && !error; i++)
		if (tells_of_uses(loaded, &loaded->sections[i]))
			error = read_section(&references, &loaded->sections[i]);
	for (size_t i = 0; i < list->symbols.count && !error; i++)
		if (list->symbols.items[i].is_defined)
			mark(&references, &list->symbols.items[i]);
	symbol_table_close(&references.table);
	map_free(&references.targets);
	map_free(&references.pure_slots);
	arena_free(&references.arena);
	return error;
}
