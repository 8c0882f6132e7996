/*
 * Choosing an object's DWARF sections, and making their bytes ready.
 *
 * They come from dwfl_module_getdwarf() wherever it can give them: for a linked file, and for an x86-64
 * object or module, which it relocates. We make them ready ourselves if one is compressed (see inflate.h),
 * and in the objects of other machines (see relocate.h). We also list them ourselves: libdw ignores those in
 * COMDAT groups and all but one of each name, which is where an unlinked object keeps its type units.
 *
 * armcc gives each function its own .debug_info, .debug_line, .debug_loc and so on. We treat such sections as
 * a linker would: each gets the offset at which it follows its namesakes, before relocations are applied.
 */
#pragma once

#include "elf/backing.h"

/* An object may hold several sets of DWARF sections, told apart by their names. */
enum dwarf_family {
	FAMILY_NONE,
	FAMILY_PLAIN, /* .debug_info */
	FAMILY_SPLIT, /* .debug_info.dwo */
	FAMILY_LTO,   /* .gnu.debuglto_.debug_info, in gcc's objects for link-time optimization */
};

bool dwarf_sections_present(const struct object *object, enum dwarf_family family);

/* The first family, in the order above, that has units. */
enum dwarf_family dwarf_sections_best(const struct object *object);

/* Fill backing->file from backing->object. */
struct dwarves_error *dwarf_sections_load(struct debug_backing *backing, enum dwarf_family family,
					  const struct debug_open_opts *opts);

/*
 * Open @module on the object of @backing, with the sections that were loaded in place of the stored ones, and
 * no others. False when out of memory; close the module even then.
 */
bool dwarf_sections_lend(const struct debug_backing *backing, struct module *module);

/* libdw's view of the sections that were loaded. One thread at a time may ask for it, or use it. */
struct dwarves_error *debug_file_libdw(const struct debug_file *file, Dwarf **out);
