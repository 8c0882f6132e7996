/* Putting BTF in a file, whole or not at all. Errors do not name the file. */
#pragma once

#include "elf/object.h"

struct dwarves_error *store_raw(const char *path, struct span btf);

/* Why store_sections() cannot be used on @object, or NULL. */
struct dwarves_error *store_check_object(const struct object *object);

/* Give @object, which is the file @path, the sections .BTF and, unless @outline is empty, .BTF.base. */
struct dwarves_error *store_sections(const char *path, const struct object *object, struct span btf,
				     struct span outline);
