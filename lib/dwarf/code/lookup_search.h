/* What the parts of lookup.h share. Failure is left in the reader. */
#pragma once

#include "dwarf/code/lookup.h"
#include "dwarf/code/origin_chain.h"
#include "dwarf/types/nodes.h"

/* Where a declaration counts. What a `using` brings in has the condition of that `using`. */
struct condition {
	uint64_t first_line, end_line;
	size_t block_number;
	uint32_t flags; /* enum dwarves_declaration_flag */
};

/* One DIE of a namespace, or the root of a unit. */
struct namespace_body {
	struct die_ref die;
	const struct scope *namespace; /* NULL for the global one */
};

/* A `using namespace` that is in force. */
struct directive {
	const struct scope *namespace;
	struct condition condition;
	bool is_searched;
};

struct name_search {
	struct reader *reader;
	struct name_lookup *lookup;
	const char *name; /* the part that is being sought, interned; NULL for any */

	/* For a part before "::", only the first namespace, class or enum counts, and nothing is listed. */
	bool wants_scope;
	struct die_ref found_scope;

	size_t level_start; /* among those found: the first that is as near as what is found next */
	const char
		*file; /* where the function is defined; NULL if the order of declarations does not matter */
	uint64_t line;

	VECTOR(struct view *) views;
	VECTOR(struct namespace_body) bodies;
	VECTOR(struct directive) directives;
};

/* lookup_declarations.c */

/* The DIE that @attribute of @die refers to. False if it has none, but also on failure. */
bool search_follow(struct name_search *search, const struct origin_link *from, enum attribute attribute,
		   struct origin_link *out);
bool search_read(struct name_search *search, struct die_ref place, struct origin_link *out);
bool tag_is_class(unsigned tag);
/* Whether the variable @entry has an address, or a thread-local offset. */
bool has_fixed_address(const struct origin_link *entry);

/* Whether nothing further out can count. */
bool search_is_over(const struct name_search *search);
/* What is found from now on is further out than all before. */
void search_go_out(struct name_search *search);
/* Take @entry, which lies directly in a scope, if it declares the name or brings it in. Returns whether it
 * does. */
bool search_consider(struct name_search *search, const struct origin_link *entry, struct condition condition);
/* Take the enumerator of that name, if @type has one. */
bool search_enumerators(struct name_search *search, const struct origin_link *type,
			struct condition condition);
/* Note that another unit may have a variable of the name in @scope. */
void search_elsewhere(struct name_search *search, const struct scope *scope, struct condition condition);
/* Note that the unit does not define the class @scope. */
void search_lacks_class(struct name_search *search, const struct scope *scope, struct condition condition);

/* lookup_scopes.c */

/* List the namespaces of @view, and of the units that it imports. */
void search_add_view(struct name_search *search, struct view *view);
/* Put the `using namespace` of @entry in force. */
void search_add_directive(struct name_search *search, const struct origin_link *entry,
			  struct condition condition);
/* A class with its bases. */
void search_class(struct name_search *search, const struct origin_link *class, struct condition condition);
/* @namespace and those around it, as for a plain name. */
void search_namespaces_from(struct name_search *search, const struct scope *namespace);
/* What follows "::". For the global namespace, @scope has no view. */
void search_qualified(struct name_search *search, struct die_ref scope);

/* lookup_functions.c */

/*
 * clang 14 puts the types and static variables of a function that is inlined everywhere in a DIE of their
 * own, which has no name and no attributes (test_what_hides_a_global_in_inlined_c).
 */
bool function_is_stand_in(const struct origin_link *function);
/* @file is interned. */
bool lies_in_file(struct name_search *search, const struct origin_link *entry, const char *file);

typedef VECTOR(uint32_t) scope_offsets;

/* The DIEs of the scopes of the copy @function, as struct name_lookup counts them. */
void list_scopes(struct name_search *search, const struct origin_link *function, scope_offsets *scopes);
/* What the copy or inlined call @instance declares, but for the variables that its scopes list. */
void search_own_function(struct name_search *search, const struct origin_chain *instance,
			 const scope_offsets *scopes);
/* What @function declares that the source of its local class @inner can see. */
void search_enclosing_function(struct name_search *search, const struct origin_chain *function,
			       const struct origin_link *inner);
