/* Putting BTF in an ELF file, whole or not at all. Errors do not name the file. */
#pragma once

#include <sys/stat.h>

#include "elf/object.h"

/* Why store_sections() cannot be used on @object, or NULL. */
struct dwarves_error *store_check_object(const struct object *object);

/*
 * Give @object, which is the file @path, the sections .BTF and, unless @outline is empty, .BTF.base. It fails
 * if the file is no longer as stat() found it, in @as_read, before it was opened.
 */
struct dwarves_error *store_sections(const char *path, const struct stat *as_read,
				     const struct object *object, struct span btf, struct span outline);
