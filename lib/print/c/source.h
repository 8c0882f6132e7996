/*
 * Writing types as C that compiles to the same layouts.
 *
 * Each type is first translated into one that C can spell, with a name that nothing else has (c_types.c,
 * c_scalars.c, c_names.c). A struct gets the attributes and padding that put its members where they are
 * (c_layout.c). Then what is needed is put in order (c_order.c) and printed (c_print.c).
 */
#pragma once

#include "base/arena.h"
#include "base/vector.h"
#include "model/binding.h"
#include "print/printer.h"

struct c_member {
	const struct field *field;
	const char *name;
	struct c_type *type;
	uint64_t padding_from; /* in bits; the member's own offset if it needs none */
	uint32_t aligned;      /* the attribute, or 0 */
	bool packed;
};

enum c_progress {
	C_UNTOUCHED,
	C_BUSY,
	C_DONE,
};

struct c_type {
	struct dwarves_type spelled; /* for print/declarator.h; every type that it leads to is a c_type */
	const struct dwarves_type *source;
	const struct binding *holder; /* whose units settle what the pointers of a body lead to */
	const char *refusal;	      /* why it cannot be defined, or NULL */
	bool is_unspeakable;	      /* nor can it be mentioned */
	struct c_type *alias;	      /* of a body without a tag: the first typedef of it */

	struct c_member *members;
	uint32_t member_count;
	uint64_t padding_from; /* in bits: where the padding at the end starts; the size if there is none */
	uint32_t aligned;      /* these three are attributes */
	bool packed;
	const char *mode;

	enum c_progress layout, definition;
	bool is_declared;
	bool is_held;  /* by value, in a struct or union */
	unsigned uses; /* of a body without a tag: how often it would be printed, counted up to a few */
};

/* A declaration at file scope. */
struct c_step {
	struct c_type *type;
	bool is_forward;
	const char *function_name; /* if not NULL, `type` is its prototype */
	const struct dwarves_function *function;
};

enum c_namespace {
	C_TAGS,
	C_ORDINARY,
};

struct c_source {
	struct printer printer;
	struct dwarves_emit_opts opts;
	struct arena arena;
	struct map translations, interned, names, holders;
	VECTOR(struct c_step) steps;
	const struct c_type *current; /* the struct whose members are being put in order */
	uint64_t guesses;	      /* how often a declaration had several definitions */
	uint32_t macros_used;	      /* a bit for each predefined macro that is a name here */
	unsigned depth, pads;
	struct c_type failure; /* stands for any type once memory has run out */
};

static inline struct c_type *c_of(const struct dwarves_type *spelled)
{
	return (struct c_type *)spelled;
}

static inline struct c_type *c_target(const struct c_type *type)
{
	return c_of(type->spelled.key.target);
}

/* Whether @type is a struct, union or enum that is written out where it is used. */
static inline bool c_is_inline(const struct c_type *type)
{
	return kind_is_tagged(type->spelled.key.kind) && !type->spelled.key.name;
}

/* ---- c_names.c. Strings last as long as @source. Without memory they are "", and the printer has failed. */

void c_out_of_memory(struct c_source *source);
const char *c_format(struct c_source *source, const char *format, ...) PRINTF_LIKE(2, 3);

bool c_is_identifier(const char *name);

/* The identifier @name, with a suffix if it is reserved or was claimed before. */
const char *c_claim_name(struct c_source *source, enum c_namespace space, const char *name);

/* The same for a member or a parameter, which can clash only with what is reserved. */
const char *c_local_name(struct c_source *source, const char *name);

/* Get rid of the predefined macros, such as `linux`, that are names here. */
void c_print_undefs(struct c_source *source);

/* "struct ns::x", safe to print. */
const char *c_describe(struct c_source *source, const struct dwarves_type *type);

/* ---- c_scalars.c. These return a refusal, or NULL. */

const char *c_spell_base(struct type_key *key);
const char *c_spell_enum(struct c_source *source, struct c_type *type);

/* ---- c_types.c. None returns NULL. @holder is the definition that uses @type. */

/* The first binding of @type, as the holder of its own members. It has others where units disagree on them.
 */
const struct binding *c_holder(struct c_source *source, const struct dwarves_type *type);

struct c_type *c_translate(struct c_source *source, const struct dwarves_type *type,
			   const struct binding *holder);

/* The struct or union @type without its tag, for a member that has no name. */
struct c_type *c_translate_body(struct c_source *source, const struct dwarves_type *type,
				const struct binding *holder);

/* ---- c_layout.c */

/* Work out all that an object of @type needs, its alignment included. Returns a refusal, or NULL. */
const char *c_complete(struct c_source *source, struct c_type *type);

/* ---- c_order.c. These add steps, and return a refusal or NULL. */

const char *c_order_type(struct c_source *source, struct c_type *type);
const char *c_order_function(struct c_source *source, const struct dwarves_function *function);

/* ---- c_print.c */

void c_print(struct c_source *source);
