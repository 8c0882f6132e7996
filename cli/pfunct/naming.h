/* What the names and addresses on the command line stand for. */
#pragma once

#include "dwarves_file.h"
#include "pfunct/options.h"

bool is_glob(const char *name);

/* Whether the debug information has more than a declaration. */
bool function_has_definition(const struct dwarves_function *function);

/* Whether @copy holds --addr. If so, *@address is that in the terms of its place. */
bool copy_holds(const struct dwarves_copy *copy, const struct address *wanted, uint64_t *address);
bool function_holds(const struct dwarves_function *function, const struct address *wanted);

/* Whether @wanted, which may be a glob, is the name of @symbol with or without its version. */
bool symbol_is_called(const char *symbol, const char *wanted);

/* The first symbol of code that is called @name, or that holds @address; or NULL. */
const struct dwarves_symbol *symbol_named(const struct dwarves_model *model, const char *name);
const struct dwarves_symbol *symbol_at(const struct dwarves_model *model, const struct address *address);
