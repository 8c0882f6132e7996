#include "elf/symbol_table.h"

/*
 * Where the undefined symbols of a relocatable object go: in no section, and too far for a reference to
 * another object's debug info (gcc's LTO partitions make those) to pass for a reference into this one's.
 */
#define UNDEFINED_ADDRESS UINT64_C(0xf0000000)

static size_t entry_size(const struct object *object)
{
	return object->target.is_64 ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
}

struct dwarves_error *symbol_table_open(const struct object *object, const struct section *section,
					struct symbol_table *table)
{
	const struct section *indexes = object_section_of_type(object, SHT_SYMTAB_SHNDX);

	*table = (struct symbol_table){ object, section };

	struct dwarves_error *error = object_read_section(object, section, false, &table->entries);

	if (!error && indexes && indexes->link == section - object->sections)
		error = object_read_section(object, indexes, false, &table->large_indexes);
	table->count = table->entries.bytes.size / entry_size(object);
	return error;
}

void symbol_table_close(struct symbol_table *table)
{
	image_close(&table->entries);
	image_close(&table->large_indexes);
	*table = (struct symbol_table){ 0 };
}

static void decode_entry(const struct symbol_table *table, size_t index, struct symbol_entry *out)
{
	const struct elf_target *target = &table->object->target;
	struct cursor cursor =
		cursor_at(table->entries.bytes, index * entry_size(table->object), target->big_endian);

	*out = (struct symbol_entry){ .name = cursor_unsigned(&cursor, 4) };
	if (!target->is_64) {
		out->address = cursor_unsigned(&cursor, 4);
		out->size = cursor_unsigned(&cursor, 4);
	}
	out->info = cursor_unsigned(&cursor, 1);
	out->other = cursor_unsigned(&cursor, 1);
	out->short_index = cursor_unsigned(&cursor, 2);
	if (target->is_64) {
		out->address = cursor_unsigned(&cursor, 8);
		out->size = cursor_unsigned(&cursor, 8);
	}
}

static uint64_t invented_address(const struct symbol_table *table, size_t index,
				 const struct symbol_entry *entry)
{
	if (entry->section)
		return entry->section->address + entry->address;
	if (!index || entry->short_index == SHN_ABS)
		return entry->address;
	if (entry->short_index == SHN_UNDEF)
		return max_u64(UNDEFINED_ADDRESS, table->object->end_address + table->count + 1);
	return table->object->end_address + index;
}

bool symbol_table_read(const struct symbol_table *table, size_t index, struct symbol_entry *out)
{
	const struct object *object = table->object;

	decode_entry(table, index, out);

	uint64_t section_index = out->short_index < SHN_LORESERVE ? out->short_index : 0;

	if (out->short_index == SHN_XINDEX) {
		struct cursor cursor =
			cursor_at(table->large_indexes.bytes, index * 4, object->target.big_endian);

		section_index = cursor_unsigned(&cursor, 4);
		if (!section_index)
			return false;
	}
	if (section_index >= object->section_count)
		return false;
	out->section = section_index ? &object->sections[section_index] : NULL;
	if (object->is_relocatable)
		out->address = invented_address(table, index, out);
	return true;
}
