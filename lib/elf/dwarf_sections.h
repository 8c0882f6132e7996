/*
 * Choosing an object's DWARF sections, and making their bytes ready. libdw would ignore those in COMDAT
 * groups and all but one of each name, which is where an unlinked object keeps its type units.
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
