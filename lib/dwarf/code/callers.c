#include "dwarf/code/callers.h"

#include <fnmatch.h>

#include "base/cxx_name.h"
#include "dwarf/code/origin_chain.h"

bool name_has_stem(const char *name, const char *stem)
{
	if (!name || (*name != *stem && !strchr("*?[", *stem)))
		return false;
	return words_are(cxx_name_stem(words_of(name)), stem) ||
	       (strpbrk(stem, "*?[") && fnmatch(stem, name, 0) == 0);
}

/* Mostly the name is in the DIE or in its origin, which saves reading the whole chain. */
static bool has_sought_name(struct reader *reader, struct view *view, const struct die *die)
{
	const struct scanner *scanner = &view->scanner;
	const char *name = die_string(scanner, die, AT_name);
	struct die_ref origin = { 0 };
	struct origin_chain chain;
	struct die abstract;

	if (!name && die_has(die, AT_abstract_origin))
		origin = reader_follow(reader, view, die, die_value(scanner, die, AT_abstract_origin));
	if (origin.view && reader_die(reader, origin, &abstract))
		name = die_string(&origin.view->scanner, &abstract, AT_name);
	if (!name && !origin_chain_read(reader, view, die, &chain))
		return true;
	return name_has_stem(name ?: origin_chain_name(reader, &chain) ?: origin_chain_linkage_name(&chain), reader->entities->callee_stem);
}

bool function_has_callee(struct reader *reader, struct view *view, const struct die *die)
{
	size_t depth = die->abbrev->has_children && (die_has(die, AT_low_pc) || die_has(die, AT_ranges));
	struct die inner;

	if (has_sought_name(reader, view, die))
		return true;
	for (size_t offset = die->next; depth; offset = inner.next) {
		if (!die_read(&view->scanner, offset, &inner))
			return true;
		depth += inner.abbrev ? inner.abbrev->has_children : -1;
		if (inner.abbrev && inner.abbrev->tag == DW_TAG_inlined_subroutine &&
		    has_sought_name(reader, view, &inner))
			return true;
	}
	return false;
}
