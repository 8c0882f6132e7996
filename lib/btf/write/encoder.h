/*
 * From a model to BTF records.
 *
 * No record is written that the kernel would reject, since it then rejects the whole. What BTF cannot express
 * is left out or made plainer, and the account says so: see docs/btf.md for the list.
 *
 * Records are numbered in an order that depends only on the input. After a failure the functions here do
 * nothing and return 0, so callers check `error` once, at the end.
 */
#pragma once

#include "btf/format/blob.h"
#include "btf/format/numbers.h"
#include "btf/write/account.h"
#include "dwarves.h"
#include "elf/object.h"
#include "model/annotation.h"
#include "model/binding.h"

/* A named struct or union that has its number, and room for its record. */
struct promise {
	const struct dwarves_type *type;
	const struct unit_link *units;
	uint32_t id;
};

/* A member on its way into a record. */
struct pending_member {
	const struct field *field;
	uint32_t name, type; /* a string offset and a number */
};

/* The caller sets the first group, and zeroes the rest. */
struct encoder {
	const struct dwarves_model *model;
	const struct object *object;
	const struct blob *base; /* that the result will be merged with, or NULL */
	const struct dwarves_btf_opts *opts;
	struct blob *blob; /* empty; gets BTF that is not split */
	struct account *account;

	unsigned pointer_size;
	struct unit_link *lone_units; /* for each unit, a list of just itself */

	struct map strings;    /* address -> offset */
	struct map ids;	       /* type or binding -> number */
	struct map by_content; /* hash of a record -> number */
	struct map made_names; /* name_key() -> a name that the input does not have, in the arena */
	struct map searched;   /* the unnamed types that number_held_types() has been through */
	struct arena arena;
	word_list stack; /* the records that are being put together */
	VECTOR(struct pending_member)
	members; /* a stack too: those of an unnamed struct lie above its holder's */
	VECTOR(struct promise) promises;
	const char *subject; /* the name of what is being encoded, for the account */
	struct dwarves_error *error;
};

/* Fill the blob and the account, which is left open, and free all else. It needs the stack of a worker. */
struct dwarves_error *encoder_run(struct encoder *encoder);

/* An error if @blob, with its base, has more types or names than the kernel can number. */
struct dwarves_error *check_limits(const struct blob *blob);

/* encoder.c */

static inline bool encoder_has(const struct encoder *encoder, unsigned features)
{
	return encoder->opts->features & features;
}

/* The list of just the unit with this index, which may be SIZE_MAX for none. */
static inline const struct unit_link *encoder_unit(const struct encoder *encoder, size_t unit)
{
	return unit < encoder->model->units.count ? &encoder->lone_units[unit] : NULL;
}

/* Keep @error if it is the first. */
uint32_t encoder_fail(struct encoder *encoder, struct dwarves_error *error);
void encoder_check_memory(struct encoder *encoder, bool succeeded);

/* Put in the account what was lost of the subject. */
void encoder_note(struct encoder *encoder, const char *format, ...) PRINTF_LIKE(2, 3);
/* The same for a loss that the user has asked for, or that nothing in the program suffers from. */
void encoder_note_exclusion(struct encoder *encoder, const char *reason);
/* Put in the account what became of a symbol. */
void encoder_settle(struct encoder *encoder, const char *symbol, uint64_t address, struct verdict verdict);

/* The offset of @text, which may be NULL and must outlast the encoder. */
uint32_t encode_string(struct encoder *encoder, const char *text);

/* Put a record together on the stack: start it, push what follows its head, and finish it. */
size_t record_start(struct encoder *encoder, const char *name, uint32_t info, uint32_t size_or_type);
void record_push(struct encoder *encoder, uint32_t word);
/* Equal records get one number, unless @is_distinct. */
uint32_t record_finish(struct encoder *encoder, size_t start, bool is_distinct);
/* A record that is only a head. */
uint32_t encode_head(struct encoder *encoder, const char *name, uint32_t info, uint32_t size_or_type);

/* The record @id without typedefs, qualifiers and tags. It moves when another record is added. */
const struct btf_type *encoded_bare(const struct encoder *encoder, uint32_t id);
/* False if the type @id has no size: it is void, a prototype, or only declared. */
bool encoded_size(const struct encoder *encoder, uint32_t id, uint64_t *size);

/* Such as a long double of 12 bytes. The kernel takes none in an array, or beside a bit-field. */
static inline bool record_is_odd_integer(const struct btf_type *record)
{
	return btf_is_int(record) && !is_power_of_two(record->size);
}

void encode_decl_tag(struct encoder *encoder, const char *text, uint32_t id, uint32_t component);
/* An annotation of the record @id itself, which is not a pointer. */
void encode_own_tag(struct encoder *encoder, const struct dwarves_enumerator *tag, uint32_t id);
/* The tags that the typedef or prototype @annotated carries, for the record @id. */
void encode_decl_tags(struct encoder *encoder, const struct dwarves_type *annotated, uint32_t id);

/* names.c */

/* @name, which may be NULL, or if the kernel would not take it one that is made from it. */
const char *valid_name(struct encoder *encoder, const char *name);
/* The same for the parameter of a function, which must have one: the first is arg1 if need be. */
const char *parameter_name(struct encoder *encoder, const char *name, uint32_t index);

/* A function or variable is found by its name, so it cannot have another. Without ENCODE_FORCE, that fails.
 */
bool encoder_accepts_name(struct encoder *encoder, const char *name);
#define INVALID_NAME "its name is not valid in BTF"

/* Whether @symbol is @name, perhaps with a suffix that starts with a dot. */
bool symbol_has_stem(const char *symbol, const char *name);

/* encode_types.c */

/* The number of @type as it is used in @units. It is 0, for void, if BTF can say nothing of it. */
uint32_t encode_type(struct encoder *encoder, const struct dwarves_type *type, const struct unit_link *units);

uint32_t encode_integer(struct encoder *encoder, const char *name, uint32_t size, uint32_t encoding);
/* unsigned char[@size], which stands for what BTF has no kind for. */
uint32_t encode_bytes(struct encoder *encoder, uint32_t size);

/* What a function adds to its type. */
struct signature {
	bool is_definition;
	const char *const *names; /* of the parameters, or NULL */
	unsigned in_arena;	  /* bit 0 for the result, bits 1 and 2 for the first two parameters */
};

#define BAD_PROTOTYPE "it passes a type of unknown size, or has more than 65,535 parameters"

/* 0 if the kernel would not take it, for that reason. */
uint32_t encode_prototype(struct encoder *encoder, const struct dwarves_type *type,
			  const struct unit_link *units, const struct signature *signature);
void encode_listed_types(struct encoder *encoder);

/* encode_members.c */

static inline unsigned aggregate_kind(const struct dwarves_type *type)
{
	return type->key.kind == DWARVES_UNION ? BTF_KIND_UNION : BTF_KIND_STRUCT;
}

uint32_t encode_unnamed_aggregate(struct encoder *encoder, const struct dwarves_type *type,
				  const struct unit_link *units);
/* Number a named one. Its members wait, which ends cycles and keeps the recursion as shallow as the model. */
uint32_t promise_aggregate(struct encoder *encoder, const struct dwarves_type *type,
			   const struct unit_link *units);
/* Write the records that have only their numbers so far. */
void keep_promises(struct encoder *encoder);

/* encode_functions.c and encode_variables.c */

void encode_functions(struct encoder *encoder);
void encode_variables(struct encoder *encoder);
