/* What the ELF file of a binary tells beyond its symbols and its DWARF. Errors are as in types/shapes.h. */
#pragma once

#include <libelf.h>

#include "heat/decode/instruction.h"
#include "heat/types/shapes.h"

/* What the loader puts in an entry of the global offset table. */
enum got_kind {
	GOT_ADDRESS,
	GOT_THREAD_OFFSET, /* of a thread-local variable, from the thread pointer */
	GOT_THREAD_LOOKUP, /* the argument of a call that finds one */
};

struct got_entry {
	uint64_t address;
	enum got_kind kind;
	uint64_t target; /* an ELF address, or an offset in the thread-local block; or that of an import */
};

/* What a module's code needs filled in. */
struct code_relocation {
	uint64_t address, target;
	unsigned type;
};

struct thread_symbol {
	uint64_t offset, size;
	const char *name;
};

struct described_range {
	struct dwarves_range range;
	struct function_code *function;
	size_t serial;
};

enum {
	/* What another binary defines gets a made-up address, with this much room. */
	IMPORT_SPAN = 0x10000
};

/* What changes when an image is asked something. */
struct image_questions {
	struct map globals, stubs; /* from addresses */
	VECTOR(uint64_t) wanted_code;
	VECTOR(struct global *) wanted_globals;
	uint64_t misses;
	struct recall *recall; /* NULL until it has decoded enough for one to pay */
	size_t decoded_count;
};

struct image {
	struct heat_types *types;
	struct binary *binary;
	struct dwarves_file *dwarf;	   /* NULL if there is none */
	const struct instruction_set *set; /* NULL if there is no decoder */
	bool is_unlinked;

	/* Code that is not position-independent has addresses as constants: those in this range. */
	struct dwarves_range absolute;
	uint64_t absolute_bias; /* to take from them */

	int64_t thread_pointer; /* in a program, as an offset in its thread-local block */
	VECTOR(struct thread_symbol) thread_symbols;
	VECTOR(struct got_entry) got;		    /* by address */
	VECTOR(struct code_relocation) relocations; /* by address */
	uint64_t first_import;
	VECTOR(const char *) imports;
	uint64_t frame_table; /* the address of .eh_frame_hdr, or 0 */

	/* See globals.h. */
	VECTOR(struct described_range) functions; /* by address */
	struct map sought_code;			  /* from addresses */
	VECTOR(struct dwarves_model *) excerpts;

	struct image *principal; /* NULL unless it is a deputy; see deputy.h */
	struct image_questions own;
};

void image_open(struct image *image, struct heat_types *types, struct binary *binary);
void image_close(struct image *image);
void image_questions_free(struct image_questions *own);

/* Like image.set->decode(). */
void image_decode(struct image *image, const uint8_t *bytes, size_t size, uint64_t address,
		  struct instruction *out);

static inline const struct shape *image_shape(struct image *image, const char *unit_name,
					      const struct dwarves_type *type)
{
	return shape_of(image->types, (struct origin){ .file = image->dwarf, .unit_name = unit_name }, type);
}

/* Empty if there are none. */
struct span image_bytes(struct image *image, uint64_t address);
const struct symbol *image_symbol_at(struct image *image, uint64_t address);

/* Whether the @constant of an instruction is an address in the image, and which. */
bool image_is_absolute(const struct image *image, int64_t constant, uint64_t *address);

/* The code around @address, by its symbol or else by the table for unwinding. */
bool image_function_range(struct image *image, uint64_t address, struct dwarves_range *out);

/* ---- relocations.c ---- */

void image_read_relocations(struct image *image, Elf *elf);

/* These give NULL if there is none. */
const struct got_entry *image_got_entry(const struct image *image, uint64_t address);
const char *image_import_at(const struct image *image, uint64_t address);

/* Fill in the relocations of a module's code, of which @bytes is a copy from @address on. */
void image_relocate(const struct image *image, uint64_t address, uint8_t *bytes, size_t size);
