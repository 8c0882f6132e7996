/*
 * Finding the units that mention a name, without decoding any.
 *
 * A DIE holds its name in place, or as an offset into .debug_str. So for "tcp_sock" we find every offset at
 * which that section has the name (the linker may have made it the tail of "to_tcp_sock"), and then search
 * the bytes of each unit for the name and for those offsets. A match by chance only costs the reading of a
 * unit. 31 of a kernel's 2,171 units are left. clang's DWARF 5 holds an index instead, which is too short to
 * search for; there the offset is sought in each unit's part of .debug_str_offsets.
 */
#pragma once

#include "file/file.h"

/* Names without scopes and template arguments. A zeroed set is empty. */
struct stems {
	VECTOR(const char *) texts;
	struct map known;
	struct arena arena;
	bool has_unsearchable; /* one that a compiler may have spelt otherwise, such as "unsigned long" */
};

/* Add the stem of a name as a user or a compiler writes it: `map` of `class std::map<int, a::b>`. */
bool stems_add(struct stems *stems, const char *name);
void stems_free(struct stems *stems);

/*
 * Add the units that may mention one of @stems to @choice, in any order; or set its `takes_all` if the search
 * cannot tell. With @most, the search ends once it has so many. The mentions are allocated in @arena. It
 * needs the file's lock.
 */
struct dwarves_error *mentions_choose(struct dwarves_file *file, const struct open_dwarf *dwarf,
				      const struct stems *stems, size_t most, struct arena *arena,
				      struct unit_choice *choice);
