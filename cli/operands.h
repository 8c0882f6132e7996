/* Telling files from names, for commands that take both as operands. */
#pragma once

#include <stdbool.h>

/* Whether an operand is meant as a file, and not as the name of something in one. */
bool operand_is_file(const char *operand, bool is_only_operand);
