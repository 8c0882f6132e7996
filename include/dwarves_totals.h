/* Where the bytes of a program go: every allocated byte, by section, source file and symbol. */
#ifndef DWARVES_TOTALS_H
#define DWARVES_TOTALS_H

#include "dwarves.h"

#ifdef __cplusplus
extern "C" {
#endif

/**
 * What to load for totals. Only DWARVES_LOAD_SYMBOLS is needed for the sums; the rest tells what the debug
 * information describes, and which source file it comes from. DWARVES_LOAD_WITHOUT_DWARF may be added.
 */
#define DWARVES_TOTALS_PARTS (DWARVES_LOAD_SYMBOLS | DWARVES_LOAD_FUNCTIONS | DWARVES_LOAD_VARIABLES)

/** The totals of all the ELF files of a model. They must not outlive it. */
struct dwarves_totals;

/** The ways to divide the bytes. The rows of each add up to dwarves_totals_sum(). */
enum dwarves_totals_key {
	DWARVES_BY_SECTION, /**< by address; sections of one name are one row */
	DWARVES_BY_FILE,    /**< by compile unit, the largest first */
	DWARVES_BY_SYMBOL,  /**< the largest first. Of several names for the same bytes, one is listed. */
};

/** Some bytes. Those of initialized data are in both RAM and flash, and those of an EEPROM in neither. */
struct dwarves_total {
	/** Of the section, file or symbol. NULL for the sum, and for bytes that have no file, or no symbol.
	 */
	const char *name;
	uint64_t size;
	uint64_t ram;	/**< writable, zeroed, or copied there at start-up */
	uint64_t flash; /**< stored in the program's image */
	/* These three add up to the size. */
	uint64_t described;   /**< in functions and variables that the debug information defines */
	uint64_t undescribed; /**< in other symbols */
	uint64_t remainder;   /**< in no symbol: literals, padding, the linker's tables */
	/* These are for DWARVES_BY_SYMBOL, where all but the first two may be NULL. */
	const char *input, *section, *file;
	const struct dwarves_symbol *symbol;
	const struct dwarves_entity *entity;
};

/** Fails with DWARVES_ERROR_BAD_ARGUMENT if @model was loaded without DWARVES_LOAD_SYMBOLS. */
DWARVES_API struct dwarves_error *dwarves_totals_new(const struct dwarves_model *model,
						     struct dwarves_totals **out);
/** Accepts NULL. */
DWARVES_API void dwarves_totals_free(struct dwarves_totals *totals);

DWARVES_API const struct dwarves_total *dwarves_totals_sum(const struct dwarves_totals *totals);
DWARVES_API size_t dwarves_totals_count(const struct dwarves_totals *totals, enum dwarves_totals_key key);
/** NULL past the last. */
DWARVES_API const struct dwarves_total *dwarves_totals_row(const struct dwarves_totals *totals,
							   enum dwarves_totals_key key, size_t index);

/** What had to be guessed or could not be counted, a line each; NULL past the last. */
DWARVES_API const char *dwarves_totals_remark(const struct dwarves_totals *totals, size_t index);

#ifdef __cplusplus
}
#endif

#endif
