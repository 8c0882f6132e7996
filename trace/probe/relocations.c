#include "probe/relocations.h"

#include <elf.h>

static const struct dwarves_section *section_numbered(const struct probe_target *target, uint64_t index)
{
	return index && index < target->section_count ? target->sections[index] : NULL;
}

/* Add the symbol with @index in @table to the value. */
static void add_symbol(const struct probe_target *target, const struct dwarves_section *table, uint64_t index,
		       struct relocation *relocation)
{
	relocation->is_defined = !index;
	if (!index || !table || !table->bytes || index >= table->size / sizeof(Elf64_Sym))
		return;

	const uint8_t *symbol = table->bytes + index * sizeof(Elf64_Sym);
	const struct dwarves_section *section =
		section_numbered(target, load_unsigned(symbol + offsetof(Elf64_Sym, st_shndx), 2, false));

	relocation->is_defined = section;
	relocation->value += load_unsigned(symbol + offsetof(Elf64_Sym, st_value), 8, false);
	if (section && target->info.kind == PROBE_MODULE)
		relocation->value += section->address;
}

static bool read_section(const struct probe_target *target, const struct dwarves_section *section,
			 struct relocation_table *table)
{
	bool is_module = target->info.kind == PROBE_MODULE;
	const struct dwarves_section *patched = is_module ? section_numbered(target, section->info) : section;
	size_t count = section->size / sizeof(Elf64_Rela);

	if (section->type != SHT_RELA || !section->bytes || !patched || !(patched->flags & SHF_ALLOC))
		return true;
	if (!vector_reserve(&table->items, table->items.count + count))
		return false;

	struct cursor cursor = cursor_at((struct span){ section->bytes, section->size }, 0, false);

	while (count--) {
		uint64_t offset = cursor_unsigned(&cursor, 8), info = cursor_unsigned(&cursor, 8);
		struct relocation relocation = { .address = offset + (is_module ? patched->address : 0),
						 .value = cursor_unsigned(&cursor, 8),
						 .type = ELF64_R_TYPE(info) };

		add_symbol(target, section_numbered(target, section->link), ELF64_R_SYM(info), &relocation);
		table->items.items[table->items.count++] = relocation;
	}
	return true;
}

static int compare_addresses(const void *left, const void *right)
{
	return COMPARE(((const struct relocation *)left)->address,
		       ((const struct relocation *)right)->address);
}

/* NULL when out of memory. */
static const struct relocation_table *table_of(struct probe_target *target)
{
	if (target->relocations)
		return target->relocations;

	struct relocation_table *table = calloc(1, sizeof(*table));
	bool has_memory = table, is_sorted = true;

	for (size_t i = 0; has_memory && i < target->section_count; i++)
		has_memory = read_section(target, target->sections[i], table);
	if (!has_memory) {
		relocation_table_free(table);
		target_check(target, error_no_memory());
		return NULL;
	}
	for (size_t i = 1; i < table->items.count; i++)
		is_sorted &= table->items.items[i - 1].address <= table->items.items[i].address;
	if (!is_sorted)
		vector_sort(&table->items, compare_addresses);
	return target->relocations = table;
}

void relocation_table_free(struct relocation_table *table)
{
	if (table)
		vector_free(&table->items);
	free(table);
}

const struct relocation *relocation_at(struct probe_target *target, uint64_t address)
{
	const struct relocation_table *table = table_of(target);
	const struct relocation key = { .address = address };

	return table && table->items.count
		       ? bsearch(&key, table->items.items, table->items.count, sizeof(key), compare_addresses)
		       : NULL;
}

const struct relocation *relocation_with(struct probe_target *target, unsigned type,
					 struct dwarves_range values)
{
	const struct relocation_table *table = table_of(target);

	for (size_t i = 0; table && i < table->items.count; i++) {
		const struct relocation *relocation = &table->items.items[i];

		if (relocation->type == type && relocation->is_defined && relocation->value >= values.start &&
		    relocation->value < values.end)
			return relocation;
	}
	return NULL;
}

static uint64_t stored_number(const struct probe_target *target, uint64_t address, unsigned size)
{
	size_t left;
	const uint8_t *bytes = dwarves_file_bytes(target->info.file, address, &left);

	return bytes && left >= size ? load_unsigned(bytes, size, false) : 0;
}

static uint64_t value_at(struct probe_target *target, uint64_t address)
{
	const struct relocation *relocation = relocation_at(target, address);

	return relocation && relocation->is_defined ? relocation->value : 0;
}

uint64_t relocated_pointer(struct probe_target *target, uint64_t address)
{
	return stored_number(target, address, 8) ?: value_at(target, address);
}

uint64_t relocated_distance(struct probe_target *target, uint64_t address)
{
	if (target->info.kind == PROBE_MODULE)
		return value_at(target, address);
	return address + (int32_t)stored_number(target, address, 4);
}
