/* Names on the command line, where file://PATH stands for a file of them. */
#pragma once

#include "base/name_list.h"
#include "base/out.h"

/* Add the names in @text, which are separated by commas. Exits if a file cannot be read. */
void names_add(name_list *names, const char *text);

/* Add a name from each line of a file. Exits if that cannot be read. */
void names_add_file(name_list *names, const char *path);

/* Whether @text starts with file://. */
bool is_file_of_names(const char *text);
