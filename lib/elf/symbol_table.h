/* The entries of an ELF symbol table, with the addresses that relocation gives them. */
#pragma once

#include "elf/object.h"

#define COMMON_SECTION_NAME "COMMON"

/* A zeroed table is empty. */
struct symbol_table {
	const struct object *object;
	const struct section *section;
	struct image entries;
	struct image large_indexes; /* SHT_SYMTAB_SHNDX, for objects with over 65,279 sections */
	size_t count;
};

struct symbol_entry {
	uint32_t name; /* offset in the linked string table */
	uint8_t info, other;
	uint16_t short_index;	       /* st_shndx as stored */
	const struct section *section; /* NULL if undefined, absolute or common */
	uint64_t address, size;
};

/* Close the table even if this fails. */
struct dwarves_error *symbol_table_open(const struct object *object, const struct section *section,
					struct symbol_table *table);
void symbol_table_close(struct symbol_table *table);

/*
 * Read entry @index, which is below table->count. False if it names a section that does not exist.
 * In a relocatable object, a common symbol gets the address end_address + @index.
 */
bool symbol_table_read(const struct symbol_table *table, size_t index, struct symbol_entry *out);
