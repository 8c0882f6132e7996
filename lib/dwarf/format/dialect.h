/* What a unit's language and compiler mean for the way in which it describes types. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct dialect {
	uint16_t language;     /* DW_LANG_* */
	uint16_t traits;       /* enum type_trait, for every type of the unit that depends on the language */
	uint16_t notes;	       /* enum type_note */
	uint8_t clang_version; /* the major one, or 0 */
	uint8_t first_index;   /* of an array that does not say */
	/* Whether a constructor that is defaulted or deleted keeps a class from being POD for layout. */
	bool declaring_ends_pod;
};

/* @producer may be NULL. */
struct dialect dialect_of(unsigned language, const char *producer, unsigned dwarf_version);
