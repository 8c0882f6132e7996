/* The methods and static members of a class. Units list different subsets of them. */
#pragma once

#include "dwarf/types/template_names.h"
#include "dwarf/types/types.h"

/* The class that is being read. */
struct class_die {
	struct view *view;
	const struct die *die;
	const struct type_key *key; /* with its name and scope */
	size_t stem_length;	    /* of that name, up to its template arguments; 0 until it is needed */
};

unsigned special_method_notes(struct reader *reader, struct class_die *class, const struct die *method,
			      struct span name);

/*
 * What @method says of its class: whether it is POD, and how it is passed. An enum type_note. Every copy of a
 * class is asked, so that the answer does not depend on which came first; most methods are dismissed by one
 * letter.
 */
static ALWAYS_INLINE unsigned method_notes(struct reader *reader, struct class_die *class,
					   const struct die *method)
{
	const struct scanner *scanner = &class->view->scanner;
	struct span name = scanner_string_bytes(scanner, die_value(scanner, method, AT_name));
	int letter = name.size ? name.data[0] : '~';
	bool may_be_special =
		letter == '~' || !class->key->name || letter == (unsigned char)class->key->name[0] ||
		(letter == 'o' && name.size > strlen("operator") && name.data[strlen("operator")] == '=');

	return may_be_special || die_has(method, AT_artificial)
		       ? special_method_notes(reader, class, method, name)
		       : 0;
}

/* Set where a named C++ class or enum, or a declaration of one, stands, if that matters: see struct
 * class_site. */
void class_site_read(const struct reader *reader, const struct view *view, const struct die *die,
		     struct type_key *key);

/* Add the methods of a definition to its site, with the @notes that they gave. An unnamed class gets one
 * here. */
void class_site_read_methods(struct reader *reader, struct view *view, const struct die *die, unsigned notes,
			     struct type_key *key);

/* Before DWARF 5, and with clang after it, a static member is a member that is only declared. */
static ALWAYS_INLINE bool is_static_member(const struct view *view, const struct die *die)
{
	return die->abbrev->tag == DW_TAG_variable ||
	       (die->abbrev->tag == DW_TAG_member && (die_flag(&view->scanner, die, AT_declaration) ||
						      die_flag(&view->scanner, die, AT_external)));
}
