/*
 * The walk over one unit. It runs in a child process that ends with it, so it frees nothing, and it ends the
 * process when memory runs out.
 *
 * Each declaration is copied into a tree of nodes, since judging a use takes its parents as well as its
 * children. Release 14 does not tell which operator an expression has, so operators are told by their types
 * where that will do: a unary one that turns a T into a T * is `&`. For the rest, see operators.c.
 */
#pragma once

#include "patch/clang/libclang.h"
#include "patch/patch.h"

struct node {
	CXCursor cursor;
	enum CXCursorKind kind;
	struct node *parent, *first, *last, *next;
	CXType type;	     /* see type_of() */
	const char *symbols; /* see operator_of() */
	bool has_type;
};

struct record_field {
	CXCursor cursor;
	CXType type;	       /* canonical */
	struct record *record; /* that it is, or is an array of; or NULL */
};

/* A struct, class or union that the unit defines. */
struct record {
	CXCursor cursor;
	CXType type;
	struct record *next;		    /* with the same hash */
	const struct subject *subject;	    /* NULL unless this is the definition of an open one */
	VECTOR(struct record_field) fields; /* without unnamed bit-fields */
	VECTOR(struct record *) bases;
	VECTOR(const struct subject *) held; /* by value at any depth, itself included */
	uint64_t least_size;		     /* see record_least_size() */
	bool has_unnamed_bitfield;
	bool is_walked, is_frozen, is_untyped, is_given;
	uint8_t conduct; /* for construction.c */
};

/* A data member, by its index among the fields. The record is NULL for none. */
struct member_place {
	struct record *record;
	uint32_t index;
};

struct instance {
	CXCursor function;
	CXCursor user; /* the program's own code that asked for it */
	bool only_lists;
};

struct walker {
	struct libclang cx;
	struct dwarves_patch *patch;
	const struct build_unit *unit;
	CXTranslationUnit parsed;
	int pointer_size;
	struct pool *pool;
	struct arena nodes; /* of the declaration at hand */
	struct out *answer;
	struct map records, told, system_files, instances_seen, linked;
	struct map moving_constants;	   /* the hashes of those that are worked out of a subject's size */
	struct premise premise;		   /* of all that is told for now */
	VECTOR(struct instance) instances; /* of templates: they are walked once the unit's own text is */
	bool is_verifying;
	bool is_peeking; /* see nodes_peek() */
	bool in_instance;
	CXCursor instance_user;
	bool only_lists; /* in the standard library's code, whose casts are its own business */
};

/* ---- nodes.c ---- */

/* @memory, unless it is NULL. */
void *walker_need(void *memory) __attribute__((returns_nonnull));
struct node *nodes_build(struct walker *walker, CXCursor cursor);
/* A tree beside the one at hand, which stays. What is in it does not count as walked. */
struct node *nodes_peek(struct walker *walker, CXCursor cursor);
const char *walker_text(struct walker *walker, CXString string);
const char *name_of(struct walker *walker, CXCursor cursor);
/* The same for a declaration in every unit. */
uint64_t key_of_declaration(struct walker *walker, CXCursor cursor);
bool is_null_cursor(CXCursor cursor);
bool is_function(enum CXCursorKind kind);
/* A file under the root is the program's own, even if -isystem leads to it. */
bool is_in_system_header(struct walker *walker, CXCursor cursor);
bool is_system_location(struct walker *walker, CXSourceLocation location);
/* Whether @name is one of @words, which have a space between them. */
bool is_among(const char *name, const char *words);

struct spot {
	CXFile file;
	unsigned line, offset;
};

/* For text that a macro makes, where the macro is used. */
struct spot spot_of(struct walker *walker, CXSourceLocation location);
struct spot start_of(struct walker *walker, CXCursor cursor);

/* The canonical type, or of a reference the type that it refers to. */
CXType type_of(struct walker *walker, struct node *node);
CXType plain_type(struct walker *walker, CXType type);
bool is_array(CXType type);
bool is_integer(CXType type);
bool is_inside(const struct node *node, enum CXCursorKind kind);
bool is_cast(const struct node *node);
/* The expression that a cast or parentheses hold, or NULL if @node is neither. */
struct node *operand_of(struct walker *walker, struct node *node);
struct node *without_casts(struct walker *walker, struct node *node);
struct node *without_parentheses(struct node *node);
/* The nearest node around @node that is no cast. *@operand, unless NULL, becomes its child on the way there.
 */
struct node *user_of(struct walker *walker, struct node *node, struct node **operand);
bool constant_value(struct walker *walker, struct node *node, int64_t *value);

/* Send @finding, with the place of @where if that is not NULL, unless one like it has been sent. */
void tell(struct walker *walker, struct finding finding, const struct node *where);

/* ---- operators.c ---- */

/* These three take NULL too. */
bool is_operator(const struct node *node);
bool takes_address(struct walker *walker, struct node *node);
bool is_assignment(struct walker *walker, struct node *node);
/* Such as "+=", or "" if that cannot be told. */
const char *operator_of(struct walker *walker, struct node *node);
/* Whether it is known to be one of @operators, which have a space between them. */
bool has_operator(struct walker *walker, struct node *node, const char *operators);
/* Whether @node decides a branch or a loop. */
bool is_condition(const struct node *node);
/* Whether the two are written alike, but for casts. */
bool is_same_expression(struct walker *walker, struct node *one, struct node *other);

/* ---- records.c ---- */

/* The record that @type is, or is an array of; NULL if it is none, or is only declared. */
struct record *record_of(struct walker *walker, CXType type);
struct record *record_at(struct walker *walker, CXCursor declaration);
/* The member that @reference names. */
struct member_place member_named_by(struct walker *walker, CXCursor reference);
/* For a member of an anonymous struct or union, that as a member of its holder. */
struct member_place member_around(struct walker *walker, struct member_place member);
const char *record_name(struct walker *walker, const struct record *record);
/* No order of the subjects in @record makes it smaller than this. */
uint64_t record_least_size(struct walker *walker, struct record *record);

/* @predicate goes on from "it", or from the name of a holder: "is read or written as bytes". */
void record_freeze(struct walker *walker, struct record *record, const struct node *where,
		   const char *predicate);
/* Send @finding for each subject that @record holds. Its text, if it has one, is a predicate as well. */
void record_tell(struct walker *walker, const struct record *record, struct finding finding,
		 const struct node *where);
/* Send a finding of @kind for @member, and for the anonymous members around it. */
void member_tell(struct walker *walker, struct member_place member, enum finding_kind kind,
		 const struct node *where, const char *text);
/* @member keeps its offset, and so all before it keep their sizes. */
void member_pin(struct walker *walker, struct member_place member, const struct node *where,
		const char *text);
/* If @record ends in an array at any depth, that stays last. Returns whether it does. */
bool record_keep_last_array(struct walker *walker, struct record *record, const struct node *where);
/* A pointer to @record has lost its type, or has been given it, and we cannot tell all that happens to it. */
void records_note_untyped(struct walker *walker, struct record *record, const struct node *where);
/* A pointer to @record, which may be NULL, is converted to an untyped one. */
void records_note_given(struct walker *walker, struct record *record);

#define MOST_RECORDS_AT_START 16

/* Fill @keys with those of @record, its bases, and the structs that it starts with. Returns how many. */
uint32_t records_at_start(struct walker *walker, const struct record *record, uint32_t *keys);
/* These two are the same in every unit. */
uint32_t record_key(struct walker *walker, const struct record *record);
uint32_t record_key_of_types(struct walker *walker, const struct record *record);

/* ---- The judges, each for its kinds of node ---- */

/* definitions.c */
const struct subject *definition_match(struct walker *walker, struct record *record);
void judge_definition(struct walker *walker, struct node *node);

/* constants.c */
void judge_sizeof(struct walker *walker, struct node *node);
void judge_offsetof(struct walker *walker, struct node *node);
bool is_offsetof(struct walker *walker, struct node *node);
/* The record that @node is the sizeof of, or NULL. */
struct record *measured_record(struct walker *walker, struct node *node);
enum {
	HAS_SIZEOF = 1,
	HAS_OFFSETOF = 2
};
unsigned measures_in(struct walker *walker, struct node *node);

/* initializers.c */
void judge_initializer_list(struct walker *walker, struct node *node);
void judge_binding(struct walker *walker, struct node *node);
/* Whether evaluating @node may change anything, and whether it reads anything that may change. */
bool has_effects(struct walker *walker, struct node *node);
bool reads_state(struct walker *walker, struct node *node);

/* construction.c */
void judge_members_of_class(struct walker *walker, struct node *definition, struct record *record);
void judge_constructor(struct walker *walker, struct node *node);
void judge_comparison_operator(struct walker *walker, struct node *node);
/* Whether making, copying and destroying an object of @type does nothing that others could see. */
bool is_quiet(struct walker *walker, CXType type);

/* calls.c */
void judge_call(struct walker *walker, struct node *node);
/* functions.c */
/* @node names @function. Unless it calls it, the function may be called through a pointer. */
void note_callback(struct walker *walker, struct node *node, CXCursor function);
void note_function(struct walker *walker, struct node *node);
void note_instance(struct walker *walker, CXCursor function, const struct node *where);
