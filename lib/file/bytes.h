/* What an object has at an address. Any thread may ask. */
#pragma once

#include "elf/object.h"

/* Up to the end of the section or, in a file without sections, of the segment. Empty if there are none. */
struct span bytes_at(const struct object *object, uint64_t address);

/* Whether @address is in a section of code, even if the object holds no bytes of that. */
bool bytes_are_code(const struct object *object, uint64_t address);

bool bytes_address_of_offset(const struct object *object, uint64_t offset, uint64_t *address);
bool bytes_offset_of_address(const struct object *object, uint64_t address, uint64_t *offset);
bool bytes_section_address(const struct object *object, const char *name, uint64_t *address);
