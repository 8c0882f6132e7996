/* Lists of names that users type, or keep in a file. */
#pragma once

#include "base/out.h"
#include "base/vector.h"

typedef VECTOR(char *) name_list;

/*
 * Add the names in @text: a list with commas, which do not count inside brackets, or file://PATH for a file
 * with a name on each line. Exits if that cannot be read.
 */
void names_add(name_list *names, const char *text);

void names_free(name_list *names);

/* The first of @wanted in @text that lies outside all brackets, or the end. */
const char *find_outside_brackets(const char *text, const char *wanted);

/* Append a file of the size of a text to @text, unchanged. */
struct dwarves_error *read_bytes(const char *path, struct out *text);

/* The whole of a text file that a person wrote, as UTF-8 with '\n' for every line end; to be freed. Exits on
 * failure. */
char *read_text_file(const char *path);

/* Whether an operand is meant as a file, and not as the name of something in one. */
bool operand_is_file(const char *operand, bool is_only_operand);
