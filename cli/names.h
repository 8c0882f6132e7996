/* Names on the command line, where file://PATH stands for a file of them. */
#pragma once

#include "base/name_list.h"
#include "base/text_file.h"

/* Add the names in @text, which are separated by commas. Exits if a file cannot be read. */
void names_add(name_list *names, const char *text);

/* Add a name from each line of a file. Exits if that cannot be read. */
void names_add_file(name_list *names, const char *path);

/* Whether an operand is meant as a file, and not as the name of something in one. */
bool operand_is_file(const char *operand, bool is_only_operand);

/* Append a file of the size of a text to @text, unchanged. */
struct dwarves_error *read_bytes(const char *path, struct out *text);
