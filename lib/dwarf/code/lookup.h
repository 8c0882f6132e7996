/*
 * Name lookup: which declarations a name may mean in the source of a function, by the rules of C and C++.
 *
 *	int n;
 *	namespace a { int n; }
 *	void f() { { using a::n; g(n); } g(n); }
 *
 * For `n` in f() it finds a::n, which counts only in that block from that line on, and then ::n. It runs on
 * the DIEs of one unit, as a part of its load, since only then are split units open.
 */
#pragma once

#include "dwarf/types/reader.h"
#include "dwarves_file.h"

struct found_declaration {
	struct dwarves_declaration info; /* without its `block`. Its strings and type are the model's. */
	size_t block_number;		 /* counted as `scope_number` is; 0 for none */
};

struct name_lookup {
	const char *name; /* NULL to list what the function itself declares */

	/* The copy that has code there. If it is empty, the name is `::CLASS::MEMBER`, and only a unit that
	 * defines the class answers. */
	struct dwarves_range code;
	/* Its scopes are counted from 0, its own, in the order of their DIEs. */
	size_t scope_count, scope_number;

	bool is_answered; /* later units are then passed over. They must be read by one thread. */
	VECTOR(struct found_declaration) found; /* the nearest first */
};

/* Answer @lookup if the home view, which has its nodes and lists, can. False on failure. */
bool lookup_in_home(struct reader *reader, struct name_lookup *lookup);

/* Whether the source surely sees @declaration, so that none further out counts. */
static inline bool declaration_is_sure(const struct dwarves_declaration *declaration)
{
	const uint32_t unsure =
		DWARVES_DECLARED_IN_SOME_BLOCK | DWARVES_DECLARED_PERHAPS | DWARVES_DECLARED_ELSEWHERE;

	return declaration->kind != DWARVES_DECLARES_UNKNOWN && !declaration->first_line &&
	       !(declaration->flags & unsure);
}
