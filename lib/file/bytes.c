#include "file/bytes.h"

/* A stretch of the file that is loaded. */
struct extent {
	uint64_t offset, address, size;
};

/* libelf reads program headers on first use, without a lock. So they are read here. */
static bool read_segment(const struct object *object, size_t index, struct extent *extent)
{
	bool is_64 = object->target.is_64, big_endian = object->target.big_endian;
	unsigned word = is_64 ? 8 : 4;
	struct cursor cursor =
		cursor_at(object->image.bytes,
			  is_64 ? offsetof(Elf64_Ehdr, e_phoff) : offsetof(Elf32_Ehdr, e_phoff), big_endian);
	uint64_t table = cursor_unsigned(&cursor, word);

	cursor_skip(&cursor, word + 4 + 2); /* e_shoff, e_flags, e_ehsize */

	uint64_t entry_size = cursor_unsigned(&cursor, 2), count = cursor_unsigned(&cursor, 2);

	cursor = cursor_at(object->image.bytes, table, big_endian);
	cursor_skip(&cursor, index * entry_size);

	bool is_loaded = cursor_unsigned(&cursor, 4) == PT_LOAD;

	cursor_skip(&cursor, is_64 ? 4 : 0); /* p_flags */
	extent->offset = cursor_unsigned(&cursor, word);
	extent->address = cursor_unsigned(&cursor, word);
	cursor_skip(&cursor, word); /* p_paddr */
	extent->size = is_loaded ? cursor_unsigned(&cursor, word) : 0;
	return index < count && !cursor.overrun;
}

/* False past the last. An extent that is not loaded has no size. */
static bool read_extent(const struct object *object, bool by_section, size_t index, struct extent *extent)
{
	if (!by_section)
		return read_segment(object, index, extent);
	if (index >= object->section_count)
		return false;

	const struct section *section = &object->sections[index];
	bool is_loaded = (section->flags & SHF_ALLOC) && section->type != SHT_NOBITS;

	*extent = (struct extent){ .offset = section->offset,
				   .address = section->address,
				   .size = is_loaded ? section->size : 0 };
	return true;
}

struct span bytes_at(const struct object *object, uint64_t address)
{
	struct span file = object->image.bytes;
	struct extent extent;

	for (size_t i = 0; read_extent(object, object->section_count, i, &extent); i++) {
		uint64_t skipped = address - extent.address;

		if (skipped < extent.size && extent.offset <= file.size &&
		    extent.size <= file.size - extent.offset)
			return (struct span){ file.data + extent.offset + skipped, extent.size - skipped };
	}
	return (struct span){ 0 };
}

bool bytes_are_code(const struct object *object, uint64_t address)
{
	for (size_t i = 1; i < object->section_count; i++)
		if ((object->sections[i].flags & SHF_EXECINSTR) &&
		    address - object->sections[i].address < object->sections[i].size)
			return true;
	return false;
}

bool bytes_address_of_offset(const struct object *object, uint64_t offset, uint64_t *address)
{
	struct extent extent;

	for (size_t i = 0; read_extent(object, object->is_relocatable, i, &extent); i++) {
		if (offset - extent.offset < extent.size) {
			*address = extent.address + (offset - extent.offset);
			return true;
		}
	}
	return false;
}

bool bytes_offset_of_address(const struct object *object, uint64_t address, uint64_t *offset)
{
	struct extent extent;

	for (size_t i = 0; read_extent(object, object->is_relocatable, i, &extent); i++) {
		if (address - extent.address < extent.size) {
			*offset = extent.offset + (address - extent.address);
			return true;
		}
	}
	return false;
}

bool bytes_section_address(const struct object *object, const char *name, uint64_t *address)
{
	for (size_t i = 1; i < object->section_count; i++) {
		if ((object->sections[i].flags & SHF_ALLOC) && strcmp(object->sections[i].name, name) == 0) {
			*address = object->sections[i].address;
			return true;
		}
	}
	return false;
}
