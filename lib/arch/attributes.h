/* Build attributes: the sections, such as .ARM.attributes, in which an object tells what it was built for. */
#pragma once

#include "arch/arch.h"

/* The number that @vendor's part gives to @tag for the whole file. 0 if there is none, as the format says. */
uint64_t attributes_number(const struct abi_marks *marks, const char *vendor, unsigned tag);
