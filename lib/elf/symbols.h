/*
 * The sections and symbols behind a debug_file. Nothing here is read until it is asked for.
 *
 * Addresses are those in the file's DWARF: link-time ones in a linked file, and invented ones, which mean
 * nothing outside it, in a relocatable file. A thread-local variable has instead the operand of its
 * DW_OP_form_tls_address, so lookups say which kind they hold. Names last as long as the file is open.
 * For split DWARF, pass the file that has the skeleton unit.
 */
#pragma once

#include <elf.h>

#include "elf/debug_file.h"

/* Open @source without its DWARF, which it need not have. Only the functions of this header may use it. */
struct dwarves_error *debug_file_open_for_symbols(const struct source *source, struct debug_file **out);

/*
 * Whether `ld -r` has joined plain objects with ones that hold only gcc's intermediate code. The DWARF of
 * those is in sections of its own, which are not read beside the usual ones. *@out is false after an error.
 */
struct dwarves_error *debug_file_hides_lto_units(const struct debug_file *file, bool *out);

/* True for an unlinked object or a kernel module. */
bool debug_file_is_relocatable(const struct debug_file *file);

/* In a linked file, thread-local addresses count from this one, which is that of the first such section. */
uint64_t debug_file_tls_origin(const struct debug_file *file);

/* Whether only a separate debug file is at hand, in which every section looks like .bss. */
bool debug_file_lacks_contents(const struct debug_file *file);

/* A section that takes up memory at run time. The common symbols of an object are in one named COMMON. */
struct memory_section {
	const char *name;
	uint64_t address, size;
	bool is_writable, is_executable, is_tls;
	bool is_in_ram, is_in_flash; /* see symbol_memories.c */
};

typedef VECTOR(struct memory_section) section_map;

/* Fill the empty @map. The caller frees it with vector_free(), also after an error. */
struct dwarves_error *section_map_build(const struct debug_file *file, section_map *map);

/* The section that holds @address or else ends at it, with the offset in *@offset; or NULL. */
const struct memory_section *section_map_find(const section_map *map, uint64_t address, bool is_tls,
					      uint64_t *offset);

struct elf_symbol {
	const char *name;    /* may end in @VERSION or @@VERSION */
	const char *section; /* NULL if undefined or absolute */
	uint64_t address;    /* 0 if undefined. A function's is that of its first instruction. */
	uint64_t descriptor; /* the address that the table has instead, or 0: see symbol_descriptors.h */
	uint64_t size;
	const char *version;		   /* or NULL */
	uint32_t index;			   /* in the symbol table */
	uint8_t type, binding, visibility; /* STT_*, STB_*, STV_* */
	bool is_defined;
	bool is_exported; /* defined in .dynsym, or named by the kernel's EXPORT_SYMBOL() */
	bool is_imported; /* a program's copy of a variable that a shared library defines */
	bool is_default_version;
	/* These two are set by references_mark(). */
	bool is_referenced;  /* the file's own code or data refers to it, or to an alias */
	uint64_t pure_slots; /* of a vtable: bit N % 64 is set if word N stands for a pure virtual method */
};

static inline bool symbol_is_function(const struct elf_symbol *symbol)
{
	return symbol->type == STT_FUNC || symbol->type == STT_GNU_IFUNC;
}

static inline bool symbol_names_a_place(const struct elf_symbol *symbol)
{
	return symbol->is_defined && *symbol->name && symbol->type != STT_SECTION && symbol->type != STT_FILE;
}

/* These two go by the names without their versions. */
uint64_t symbol_name_key(const char *name);
bool symbol_names_equal(const char *a, const char *b);

struct symbol_list {
	VECTOR(struct elf_symbol) symbols; /* in the table's order, without its null entry */
	bool exports_unknown; /* a separate debug file was opened without the file that has .dynsym */
	const char *soname;   /* or NULL */
	struct arena strings;
};

/*
 * Fill the zeroed @list from the .symtab of the debug file or of the stripped one, or failing those from
 * .dynsym. With no table at all it stays empty. The caller frees it, also after an error.
 */
struct dwarves_error *symbol_list_read(const struct debug_file *file, struct symbol_list *list);
void symbol_list_free(struct symbol_list *list);
