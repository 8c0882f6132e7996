/* Putting the symbols of a file in the model. */
#pragma once

#include "dwarf/code/symbol_index.h"

/*
 * Add the input to the program of @model, with as many of its symbols as @parts needs. That is enum
 * dwarves_load_part. False when out of memory.
 */
bool symbol_index_list_symbols(const struct symbol_index *symbol_index, struct dwarves_model *model,
			       unsigned parts, uint64_t rank);

/*
 * The same for a @source whose DWARF could not be opened, with the error @cause and *@lacks_dwarf as
 * debug_file_open() left them. Returns the error that is left: @cause, another one, or none if @parts allows
 * that.
 */
struct dwarves_error *symbols_load_without_dwarf(struct dwarves_model *model, const struct source *source,
						 unsigned parts, uint64_t rank, struct dwarves_error *cause,
						 bool *lacks_dwarf);

/* With DWARVES_LOAD_WITHOUT_DWARF, the same for those of @paths that are ELF files: their types are BTF. */
struct dwarves_error *symbols_load_beside_btf(struct dwarves_model *model, const char *const *paths,
					      size_t count, unsigned parts);

/* Add a remark to @model if the symbols of @file, called @name, show that a part of it will not be read. */
struct dwarves_error *remark_hidden_units(struct dwarves_model *model, const struct debug_file *file,
					  const char *name);
