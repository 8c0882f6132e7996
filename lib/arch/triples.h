/* What clang calls each machine. */
#pragma once

#include <stdbool.h>

/* The value for clang's -target, or NULL if it has none. */
const char *arch_triple(unsigned elf_machine, unsigned pointer_size, bool big_endian);
