#include "base/bisect.h"
#include "elf/backing.h"
#include "elf/symbol_memories.h"
#include "elf/symbol_table.h"
#include "elf/symbols.h"

bool debug_file_is_relocatable(const struct debug_file *file)
{
	return file->backing->object.is_relocatable;
}

/* Empty sections come first, so that a search ends on the one with contents at the same address. */
static int compare_sections(const void *first, const void *second)
{
	const struct memory_section *a = first, *b = second;

	if (a->is_tls != b->is_tls)
		return COMPARE(a->is_tls, b->is_tls);
	if (a->address != b->address)
		return COMPARE(a->address, b->address);
	return a->size != b->size ? COMPARE(a->size, b->size) : strcmp(a->name, b->name);
}

uint64_t debug_file_tls_origin(const struct debug_file *file)
{
	const struct object *object = &file->backing->object;
	uint64_t lowest = UINT64_MAX;

	for (size_t i = 1; i < object->section_count; i++)
		if ((object->sections[i].flags & SHF_TLS) && (object->sections[i].flags & SHF_ALLOC))
			lowest = min_u64(lowest, object->sections[i].address);
	return object->is_relocatable ? 0 : lowest;
}

static struct dwarves_error *add_common_section(const struct object *object, section_map *map)
{
	const struct section *symbols = object_section_of_type(object, SHT_SYMTAB);
	struct symbol_table table;

	if (!symbols)
		return NULL;

	struct dwarves_error *error = symbol_table_open(object, symbols, &table);
	struct memory_section common = { .name = COMMON_SECTION_NAME,
					 .address = object->end_address,
					 .size = table.count,
					 .is_writable = true,
					 .is_in_ram = true };

	symbol_table_close(&table);
	return error || vector_push(map, common) ? error : error_no_memory();
}

/* A separate debug file has the sections of its program, at the same addresses, but no contents. */
static const struct object *object_with_sections(const struct debug_file *file)
{
	const struct object *stripped = &file->backing->stripped;

	return stripped->section_count && !stripped->is_relocatable ? stripped : &file->backing->object;
}

bool debug_file_lacks_contents(const struct debug_file *file)
{
	return memory_plan_of(object_with_sections(file)).lacks_contents;
}

struct dwarves_error *section_map_build(const struct debug_file *file, section_map *map)
{
	const struct object *object = object_with_sections(file);
	struct memory_plan plan = memory_plan_of(object);
	uint64_t origin = debug_file_tls_origin(file);

	for (size_t i = 1; i < object->section_count; i++) {
		const struct section *section = &object->sections[i];
		struct memory_section entry = { .name = section->name,
						.address = section->address,
						.size = section->size,
						.is_writable = section->flags & SHF_WRITE,
						.is_executable = section->flags & SHF_EXECINSTR,
						.is_tls = section->flags & SHF_TLS };

		if (!(section->flags & SHF_ALLOC))
			continue;
		if (entry.is_tls)
			entry.address -= origin;
		memory_plan_apply(&plan, section, &entry);
		if (!vector_push(map, entry))
			return error_no_memory();
	}

	struct dwarves_error *error = object->is_relocatable ? add_common_section(object, map) : NULL;

	vector_sort(map, compare_sections);
	return error;
}

const struct memory_section *section_map_find(const section_map *map, uint64_t address, bool is_tls,
					      uint64_t *offset)
{
	const struct memory_section *all = map->items;
	size_t low = BISECT(i, 0, map->count, all[i].is_tls != is_tls ? is_tls : all[i].address <= address);
	const struct memory_section *found = low ? &map->items[low - 1] : NULL;

	if (!found || found->is_tls != is_tls || address - found->address > found->size)
		return NULL;
	/* Common symbols have no place until they are linked. */
	*offset = strcmp(found->name, COMMON_SECTION_NAME) ? address - found->address : 0;
	return found;
}
