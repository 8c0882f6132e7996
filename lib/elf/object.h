/* One ELF object: its header, its sections and their contents. */
#pragma once

#include <gelf.h>

#include "elf/debug_file.h"
#include "elf/format.h"
#include "elf/image.h"

struct section {
	const char *name;
	uint32_t type, link, info;
	uint64_t flags, offset, size;
	/*
	 * In a relocatable object it is invented: distinct and nonzero if SHF_ALLOC. A debug section has the
	 * offset at which it follows others of its name.
	 */
	uint64_t address;
};

/* A zeroed object is closed. */
struct object {
	struct image image;
	Elf *elf;
	struct elf_target target;
	bool is_relocatable;
	struct span build_id;	  /* empty if there is none */
	struct section *sections; /* by ELF index */
	size_t section_count;
	uint64_t end_address; /* past every invented address */
	uint64_t size_limit;  /* inflate_limit() of the file as it is stored */
};

/* A section's bytes as they are stored, and what they turn into. */
struct packed_section {
	struct span bytes;
	enum format format; /* FORMAT_UNKNOWN if not compressed */
	uint64_t size;
};

/* Take over @image, which may be compressed as a whole. Close the object even if this fails. */
struct dwarves_error *object_open(struct image *image, struct object *object);
struct dwarves_error *object_open_source(const struct source *source, struct object *object);
void object_close(struct object *object);

/* The first section with contents that has this name, or this type; or NULL. */
const struct section *object_section_named(const struct object *object, const char *name);
const struct section *object_section_of_type(const struct object *object, uint32_t type);

struct dwarves_error *object_locate_section(const struct object *object, const struct section *section,
					    struct packed_section *out);

/*
 * The decompressed contents of @section, which the caller closes before the object. They are on the heap
 * if they were compressed or @writable is set, and borrowed otherwise. Safe to call from several threads.
 */
struct dwarves_error *object_read_section(const struct object *object, const struct section *section,
					  bool writable, struct image *out);

/* The string at @offset of @table, or NULL if it does not end inside. */
const char *string_in_table(struct span table, uint64_t offset);
