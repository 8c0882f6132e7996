/* Finding the BTF in a file: all of a raw one, or the .BTF section of an ELF object. */
#pragma once

#include "btf/format/blob.h"
#include "elf/object.h"

/* A zeroed one is closed. Errors do not repeat the file's name. */
struct btf_file {
	struct blob blob;
	struct blob distilled;	  /* .BTF.base: an outline of the base types that the blob uses; or empty */
	struct elf_target target; /* zero for a raw file */
	/* What the blob borrows its bytes from, after btf_file_map_base(). */
	struct object object;
	struct image section;
};

/* Whether @path is to be read as BTF rather than as DWARF. It reads nothing from a pipe. */
bool btf_file_is_preferred(const char *path, enum dwarves_formats formats);

/* Split BTF is left for the caller to link. Close the file even if this fails. */
struct dwarves_error *btf_file_open(const char *path, struct btf_file *file);

/* Likewise, for a file that must not be split. The error names it. */
struct dwarves_error *btf_file_open_base(const char *path, struct btf_file *file);

/* Likewise, but the blob is neither copied nor linked: its type numbers and string offsets may be wrong. */
struct dwarves_error *btf_file_map_base(const char *path, struct btf_file *file);

/* Fill the empty @blob from the section @name. It stays empty if there is none. */
struct dwarves_error *btf_section_parse(const struct object *object, const char *name, struct blob *blob);

void btf_file_close(struct btf_file *file);
