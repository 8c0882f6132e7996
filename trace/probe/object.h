/*
 * The location evaluator. An object is a variable, or something inside or behind one, at one stop: a type,
 * and the parts that hold its bits. DWARF expressions are run on terms in place of numbers.
 *
 * Functions that give a text return the reason for a refusal, which reads on from the name of the value ("is
 * optimized out"), or NULL. After a failure of the target they return some text too.
 */
#pragma once

#include "probe/stop.h"
#include "probe/term.h"

enum object_part_kind {
	OBJECT_MISSING,
	OBJECT_WORD,   /* the term is the value */
	OBJECT_MEMORY, /* the term is the address */
};

struct object_part {
	enum object_part_kind kind;
	uint64_t bits;
	uint64_t first_bit; /* in the word, or from the address */
	const struct term *term;
	bool is_user;
	const char *reason; /* why it is missing */
};

struct object {
	const struct dwarves_type *type; /* NULL for what has none, such as a register */
	struct object_part parts[FETCH_MOST_PIECES];
	size_t part_count;
	uint64_t bit_offset;  /* of what is meant, within the parts */
	unsigned field_width; /* of a bit-field, or 0 */
	unsigned raw_bits;    /* without a type: its size */
	bool is_raw_signed;
};

/* Where a value is asked for. */
struct evaluation {
	struct probe_target *target;
	const struct stop *stop;
	bool wants_prologue; /* set by a refusal that would not come after the function's prologue */
};

extern const char optimized_out[], in_float_register[], evaluation_failed[];

/* object.c */

struct object object_in_word(const struct dwarves_type *type, const struct term *word);
struct object object_in_memory(const struct dwarves_type *type, const struct term *address, bool is_user);

/* The @width bits, at most 64, from @offset on in what @object means. */
const char *object_read(struct probe_target *target, const struct object *object, uint64_t offset,
			unsigned width, bool is_signed, const struct term **out);
const char *object_address(struct probe_target *target, const struct object *object, const struct term **out,
			   bool *is_user);

/* location.c */

/* Run the expression that @local has at @address and @view. */
const char *locate_local(struct evaluation *evaluation, const struct dwarves_local *local,
			 const struct dwarves_expression *expression, uint64_t address, struct object *out);
/* The canonical frame address, just before the instruction at @address. */
const char *locate_frame(struct evaluation *evaluation, uint64_t address, const struct term **out);

/* parameters.c */

/* A parameter or variable of the stop's instance. At the entry of a copy, the ABI has a say. */
const char *evaluate_local(struct evaluation *evaluation, const struct dwarves_local *local, bool is_in_scope,
			   struct object *out);
/* Parameter @index of the stop's prototype from BTF. */
const char *evaluate_prototype_parameter(struct evaluation *evaluation, size_t index, struct object *out);
/* The word that the ABI passes as argument @index, counting from 0. */
const char *evaluate_argument_word(struct evaluation *evaluation, uint64_t index, struct object *out);
const char *evaluate_result(struct evaluation *evaluation, struct object *out);

/* scopes.c */

enum reach {
	REACH_NO,
	REACH_MAYBE,
	REACH_YES,
};

struct visible_local {
	const struct dwarves_local *local;
	const struct dwarves_scope *scope;
	bool is_doubtful; /* the stop may lie past the end of its block, or before it on its line */
};

typedef VECTOR(struct visible_local) visible_list;

/* The parameters and variables that the source can see at the stop, or those called @name; inner ones last.
 */
void visible_locals(struct probe_target *target, const struct stop *stop, const char *name,
		    visible_list *locals);
bool instance_has_local(const struct dwarves_scope *instance, const char *name);
/* Whether a declaration that the stop's function may see is in scope at the stop. */
enum reach declaration_reach(const struct stop *stop, const struct dwarves_declaration *declaration);

/* The parameter or local that a name means at a stop, unless something else hides it. */
struct own_variable {
	bool is_found;
	bool has_lost_block; /* the compiler has not recorded in which block it is */
	const char *refusal;
	size_t parameter_index; /* SIZE_MAX if the function has none of the name */
	struct visible_local visible;
};

struct own_variable find_own_variable(struct evaluation *evaluation, const char *name);
const char *evaluate_own_variable(struct evaluation *evaluation, const struct own_variable *own,
				  struct object *out);

/* unrecorded.c */

/* Whether @local is the parameter of a `catch`, which clang lists in the block around the `try`. */
bool is_caught_outside_block(const struct stop *stop, const struct dwarves_local *local);
/*
 * The line of a structured binding in scope that may declare @name, although clang lists no names for it; or
 * 0. @hidden is what the name would mean otherwise, and is zeroed if that is no local.
 */
uint64_t line_of_hiding_binding(const struct stop *stop, const char *name,
				const struct visible_local *hidden);

/* names.c */

struct declarations {
	const struct dwarves_declaration *const *items;
	size_t count;
};

/* See dwarves_file_declarations(). */
struct declarations declarations_of(struct probe_target *target, const struct dwarves_scope *instance,
				    const char *name);
/* What @name means at the stop: a local, a member of `this`, a constant or a global. @source may be NULL. */
const char *evaluate_name(struct evaluation *evaluation, const char *name, const char *source,
			  struct object *out);

/* What `Class::name` means for the class @type; NULL if that is not known for sure. */
const struct dwarves_declaration *declaration_in_class(struct evaluation *evaluation,
						       const struct dwarves_type *type, const char *name);
/* @name is how the user wrote it. */
const char *evaluate_declared(struct evaluation *evaluation, const struct dwarves_declaration *declaration,
			      const char *name, struct object *out);

/* globals.c */

/* The variable that @declaration, of static storage, stands for; NULL if the file has none. */
const struct dwarves_variable *declared_variable(struct probe_target *target,
						 const struct dwarves_declaration *declaration);
/* @variable may be NULL. */
const char *evaluate_variable(struct probe_target *target, const struct dwarves_variable *variable,
			      struct object *out);
/* A variable that the stop's source need not see. Sets *@is_found if there is one, even if it is refused. */
const char *evaluate_global(struct evaluation *evaluation, const char *name, const char *source,
			    bool *is_found, struct object *out);
const char *evaluate_symbol(struct probe_target *target, const char *name, const struct term **address);
/* The thread-local variable at @offset in the target's block. */
const char *locate_thread_local(struct probe_target *target, uint64_t offset, const struct term **out);
/* What the compile unit of @stop defines and declares; NULL without DWARF. */
const struct dwarves_model *unit_of_stop(struct probe_target *target, const struct stop *stop);
/* @type without typedefs, and defined if it was only declared; NULL if no definition is known. */
const struct dwarves_type *define_type(struct evaluation *evaluation, const struct dwarves_type *type);

/* access.c */

const char *object_member(struct evaluation *evaluation, struct object *object, const char *name,
			  bool is_user, bool *is_found);
const char *object_access(struct evaluation *evaluation, struct object *object,
			  const struct access_spec *access, bool is_user);
/* What a reference refers to. Any other object stays as it is. */
const char *object_follow_reference(struct evaluation *evaluation, struct object *object);

/* value.c */

/* The whole of an argument. A refusal is left in the value. */
struct fetch_value evaluate_argument(struct evaluation *evaluation, const struct argument_spec *argument);

/* marker_arguments.c */

/* The operand with @index, counting from 0, of an SDT marker. */
const char *evaluate_marker_argument(struct evaluation *evaluation, uint64_t index, struct object *out);
size_t marker_argument_count(const char *arguments);
/* A register as an assembler or tracefs writes it, without the '%'. */
const char *evaluate_register(struct probe_target *target, const char *name, struct object *out);
