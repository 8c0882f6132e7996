/* The units of one debug file: stepping from header to header, and finding the one that a reference means. */
#pragma once

#include <pthread.h>

#include "base/map.h"
#include "dwarf/format/form.h"
#include "elf/debug_file.h"

struct unit {
	struct container *container;
	struct span bytes;	/* from its header on; less than 4 GiB */
	uint64_t offset;	/* in its section */
	uint64_t linked_offset; /* as DW_FORM_ref_addr counts, which in an object may be across sections */
	uint64_t abbrev_offset;
	uint64_t id;	    /* a type unit's signature, or a split unit's ID if the header has it */
	uint32_t first_die; /* these two count from the header */
	uint32_t type_die;
	uint32_t section;
	uint8_t type; /* DW_UT_*. Before DWARF 5 only DW_UT_compile and DW_UT_type can be told apart. */
	struct unit_format format;
	/* Where its part of each section starts: all zero, except in a .dwp package. */
	const uint64_t *contributions;
};

struct container {
	struct debug_file *file;
	struct container *supplement;
	struct arena arena;
	struct map package_rows; /* a unit's section and offset -> struct package_row */

	/* The directory, made when the first reference leaves its unit. Most files never need one. */
	pthread_mutex_t lock;
	bool has_directory;
	bool lacked_memory; /* so the directory is incomplete */
	VECTOR(struct unit) units;
	VECTOR(const struct unit *) referable; /* those that DW_FORM_ref_addr can mean, by linked_offset */
	struct map type_units, split_units;    /* by ID */
};

/* How far a walk over the units has come. Start zeroed. */
struct unit_walk {
	uint32_t section;
	uint64_t offset;
};

/* Take over @file, even on failure. */
struct dwarves_error *container_new(struct debug_file *file, struct container **out);

/* Closes the file too. Accepts NULL. */
void container_free(struct container *container);

/*
 * Read the next unit's header, or leave unit->container NULL at the end. After an error the walk can go on,
 * with the next unit if the damaged one has a sound length, or else with the next section.
 */
struct dwarves_error *container_next_unit(struct container *container, struct unit_walk *walk,
					  struct unit *unit);

/* These may be called from any thread, and return NULL if there is no such unit. */
const struct unit *container_unit_at(struct container *container, uint64_t info_offset);
const struct unit *container_type_unit(struct container *container, uint64_t signature);
const struct unit *container_split_unit(struct container *container, uint64_t id);

/* Whether one of those may have failed for want of memory, here or in the supplement. */
bool container_lacked_memory(const struct container *container);

/* Whether container_next_unit() has more to read. */
bool container_has_more(const struct container *container, const struct unit_walk *walk);

bool unit_is_type_unit(const struct unit *unit);
