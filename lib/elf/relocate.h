/*
 * Relocation of the debug sections of an unlinked object or a kernel module.
 *
 * libdwfl relocates those of x86-64. In elfutils 0.188 it skips without a word what it does not know (TLS
 * offsets, undefined symbols, everything on AVR and MSP430), and fails on mips64el and on zstd sections. So
 * this applies what it has left, and serves the other machines and compressed sections.
 */
#pragma once

#include "elf/symbol_table.h"

/* A zeroed relocator can be closed. */
struct relocator {
	const struct object *object;
	struct symbol_table symbols;
};

/* Close the relocator even if this fails. */
struct dwarves_error *relocator_open(const struct object *object, struct relocator *relocator);
void relocator_close(struct relocator *relocator);

/* LLVM's compact encoding, which `clang -Wa,--crel` writes. */
#define SECTION_TYPE_CREL 0x40000014

static inline bool section_is_relocations(const struct section *section)
{
	return section->type == SHT_REL || section->type == SHT_RELA || section->type == SECTION_TYPE_CREL;
}

/* Apply the uncompressed @entries, which are some of the section @relocations, to the writable @contents. */
struct dwarves_error *relocator_apply_some(const struct relocator *relocator,
					   const struct section *relocations, struct span entries,
					   struct span contents);

/* Apply the section @relocations to @contents, which is on the heap. */
struct dwarves_error *relocator_apply(const struct relocator *relocator, const struct section *relocations,
				      struct image *contents);
