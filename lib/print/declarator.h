/*
 * Spelling a type as C does: a specifier, then what stands to the left of the name, then what stands to its
 * right. In `const int (*grid)[4]` those are "const int", "(*" and ")[4]".
 */
#pragma once

#include "base/options.h"
#include "print/printer.h"

struct declaration {
	const struct dwarves_type *type;
	const char *name;		   /* may be NULL */
	const struct dwarves_type *holder; /* the aggregate that it is a member of, or NULL */
	const struct unit_link *units;	/* in which its pointers are understood; NULL for those of `holder` */
	bool expand;			/* as far as the printer's flags ask for it */
	bool may_be_flexible;		/* [0] can be written as [] here */
	const struct field *parameters; /* for a function: in place of its type's, to give them names */
};

/* The type at the heart of a declaration. */
struct specifier {
	const struct dwarves_type *type;
	unsigned qualifiers; /* 1 << kind, for each */
	bool by_value;	     /* no pointer or function lies on the way to it */
	bool has_body;	     /* it has no name to go by, or is to be expanded */
	bool is_ambiguous;   /* it was to be expanded, but the units do not tell which definition is meant */
	const struct unit_link *units; /* for the declarations in its body */
	const void
		*body; /* what printer->expanded knows that by: its binding, if it has several; else NULL */
};

struct specifier declaration_specifier(struct printer *printer, const struct declaration *declaration);

/* The typedefs that expansion sees through, as a comment and a space; nothing if there are none. */
void print_expanded_typedefs(struct printer *printer, const struct declaration *declaration);

/* The qualifiers, the keyword and the name, without any body. */
void print_specifier(struct printer *printer, const struct specifier *specifier);

/*
 * All that follows the specifier. The name, or the parenthesis before it, starts no earlier than
 * @name_position, which is a value of out_position().
 */
void print_declarator(struct printer *printer, const struct declaration *declaration, uint64_t name_position);

/* A whole declaration on one line, without the semicolon. A body that has no name becomes "{...}". */
void print_declaration(struct printer *printer, const struct declaration *declaration, unsigned type_width);

/* The same as a JSON string. */
void print_declaration_json(struct printer *printer, const struct declaration *declaration);

/* "struct", "class", "union" or "enum". */
const char *type_keyword(const struct printer *printer, const struct dwarves_type *type);

/* The list in parentheses that follows the name of a function. */
void print_parameters(struct printer *printer, const struct dwarves_type *function,
		      const struct field *parameters);

/* Each tag of a parameter, or for ANNOTATES_WHOLE of the function itself, and a space. */
void print_tags(struct printer *printer, const struct dwarves_type *function, uint64_t component);

/* Like type_is_deep(). A chain of pointers leads through any number of types. */
static inline bool printing_is_deep(const struct dwarves_type *type, const struct dwarves_print_opts *opts)
{
	struct dwarves_print_opts options;

	options_read(&options, opts);
	return type_is_deep(type) || (options.flags & DWARVES_PRINT_EXPAND_POINTERS);
}
